// One more slot for a ring of buffers, at the same prefetch distance, so that a refill need not wait for the readers of
// the tile before.
//
// The edit is a guess: counters that wrap to 0 wrap one step later, and what lies above a ring moves up. Two checks
// make it sound. The counters must flow into nothing but shared addresses, and a replay must show that every load still
// receives its value.
#include <fmt/core.h>

#include <numeric>
#include <set>

#include "restructure/patch.h"
#include "restructure/replay.h"
#include "restructure/rewrites.h"
#include "restructure/ring_counters.h"

namespace syncprove::restructure {
namespace {

using Form = ptx::Operand::Kind;

constexpr int64_t kMaxSlots = 8;
constexpr int64_t kDescriptorUnit = 16;

/// The operands that say where a line's shared accesses are, in their order.
std::vector<size_t> place_operands(const Line& line) {
  const std::vector<ptx::Operand>& operands = line.front().operands;
  if (line.is("wgmma.mma_async"))
    return operands[1].kind == Form::Vector ? std::vector<size_t>{2} : std::vector<size_t>{1, 2};
  if (!line.is(ptx::Statement::Kind::Instruction) || ptx::Opcode(line.front().text).space() != ir::Space::Shared)
    return {};
  for (size_t i = 0; i < operands.size(); ++i) {
    if (operands[i].kind == Form::Address) return {i};
  }
  return {};
}

/// The registers that are computed from the result of `start`. Nothing if it reaches more than shared addresses.
std::optional<Names> follow(const Listing& listing, LineId start) {
  Names names{listing[start].front().operands[0].name};
  for (size_t known = 0; known != names.size();) {
    known = names.size();
    for (LineId id = 0; id < listing.size(); ++id) {
      const Line& line = listing[id];
      const std::vector<size_t> places = place_operands(line);
      bool uses = false;
      for (const ptx::Statement& statement : line.statements) {
        uses |= names.contains(statement.guard);
        for (size_t i = line.is_arithmetic() ? 1 : 0; i < statement.operands.size(); ++i)
          uses |= std::find(places.begin(), places.end(), i) == places.end() && mentions(statement.operands[i], names);
      }
      if (!uses) continue;
      if (!line.is_arithmetic()) return std::nullopt;

      add_names(line.front().operands[0], names);
    }
  }
  return names;
}

/// Whether the line compares with a small constant, for a `selp` later in its block that may give 0.
bool tests_for_wrap(const Listing& listing, LineId line, LineId end) {
  const std::vector<ptx::Operand>& test = listing[line].front().operands;
  if (!listing[line].is("setp") || test.size() != 3 || test[0].kind != Form::Name || test[2].kind != Form::Integer ||
      test[2].value < 1 || test[2].value > kMaxSlots)
    return false;
  const auto is_zero = [](const ptx::Operand& operand) { return operand.kind == Form::Integer && operand.value == 0; };
  for (LineId later = line + 1; later < end; ++later) {
    const std::vector<ptx::Operand>& choice = listing[later].front().operands;
    if (listing[later].is("selp") && choice[3].name == test[0].name && (is_zero(choice[1]) || is_zero(choice[2])))
      return true;
  }
  return false;
}

class RingWidener {
 public:
  RingWidener(const Traced& kernel, std::set<BlockId> sure)
      : kernel_(kernel), listing_(kernel.listing), sure_(std::move(sure)) {}

  std::optional<Rewrite> run(std::optional<uint64_t> dynamic_bytes) {
    find_counters();
    const auto observe = [&](size_t, LineId line, size_t number, const Touch& touch) {
      note_place(line, number, touch);
    };
    if (counters_.empty() || !loads_the_same(kernel_, listing_, followed_, sure_, observe) || !find_rings())
      return std::nullopt;
    // What follows the loop often reuses the whole array, and then stays where it is.
    for (const bool moves_epilogue : {false, true}) {
      std::optional<Rewrite> rewrite = widen(moves_epilogue, dynamic_bytes);
      uint64_t extent = 0;
      const auto measure = [&](size_t side, LineId, size_t, const Touch& touch) {
        if (side == 1 && touch.variable != kNone) extent = std::max<uint64_t>(extent, touch.span().second);
      };
      if (!rewrite || !loads_the_same(kernel_, rewrite->listing, followed_, sure_, measure)) continue;
      // A static array's bounds are part of the replay; a dynamic one must cover what it saw.
      if (rewrite->dynamic_bytes) rewrite->dynamic_bytes = std::max(*rewrite->dynamic_bytes, extent);
      return rewrite;
    }
    return std::nullopt;
  }

 private:
  /// Where one access goes, over all iterations.
  struct Places {
    std::string variable;
    std::set<int64_t> starts;
    size_t first_seen = 0;
  };
  struct Ring {
    std::string variable;
    int64_t start;
    int64_t stride;
    int64_t slots;
    LineId line;
  };

  void find_counters() {
    for (BlockId header = 0; header < kernel_.flow.size(); ++header) {
      const BlockId end = kernel_.flow[header].loop_end;
      for (BlockId block = header; end != kNone && block < end; ++block) {
        for (LineId line = kernel_.flow[block].first; line < kernel_.flow[block].end; ++line) {
          const auto names =
              tests_for_wrap(listing_, line, kernel_.flow[block].end) ? follow(listing_, line) : std::nullopt;
          if (!names) continue;
          counters_.insert(line);
          followed_.insert(names->begin(), names->end());
        }
      }
    }
  }

  void note_place(LineId line, size_t number, const Touch& touch) {
    if (touch.variable == kNone) return;

    const Places fresh{kernel_.machine.variables()[touch.variable].name, {}, places_.size()};
    places_.try_emplace({line, number}, fresh).first->second.starts.insert(touch.span().first);
  }

  bool find_rings() {
    std::vector<Ring> moving;
    for (const auto& [access, places] : places_) {
      const auto slots = static_cast<int64_t>(places.starts.size()), start = *places.starts.begin();
      if (slots == 1) continue;
      moving.push_back({places.variable, start, (*places.starts.rbegin() - start) / (slots - 1), slots, access.first});
      last_in_ring_ = std::max(last_in_ring_, places.first_seen);
    }
    std::sort(moving.begin(), moving.end(), [](const Ring& a, const Ring& b) {
      return std::tie(a.variable, a.start, a.line) < std::tie(b.variable, b.start, b.line);
    });
    for (const Ring& ring : moving) {
      if (rings_.empty() || rings_.back().variable != ring.variable ||
          ring.start >= rings_.back().start + rings_.back().stride)
        rings_.push_back(ring);
    }
    // Moving by whole rows of 16 bytes keeps every access aligned.
    return !rings_.empty() && std::all_of(rings_.begin(), rings_.end(),
                                          [](const Ring& ring) { return ring.stride % kDescriptorUnit == 0; });
  }

  /// The new slots below this place.
  int64_t shift_at(const std::string& variable, int64_t offset) const {
    return std::accumulate(rings_.begin(), rings_.end(), int64_t{0}, [&](int64_t sum, const Ring& ring) {
      return sum + (ring.variable == variable && ring.start + ring.slots * ring.stride <= offset ? ring.stride : 0);
    });
  }

  bool move_accesses(bool moves_epilogue, Patch& patch) const {
    for (LineId line = 0; line < listing_.size(); ++line) {
      ptx::Statement statement = listing_[line].front();
      Code code;
      std::array<std::string, 2> descriptors;
      bool moves = false;
      for (auto at = places_.lower_bound({line, 0}); at != places_.end() && at->first.first == line; ++at) {
        const auto& [variable, starts, first_seen] = at->second;
        const int64_t shift = first_seen > last_in_ring_ && !moves_epilogue ? 0 : shift_at(variable, *starts.begin());
        const std::vector<size_t> operands = place_operands(listing_[line]);
        const size_t number = at->first.second;
        if (shift == 0) continue;
        if (number >= operands.size()) return false;
        moves = true;
        ptx::Operand& place = statement.operands[operands[number]];
        if (place.kind == Form::Address) {
          place.value += shift;
          continue;
        }
        descriptors[number] = patch.new_register(64);
        code.push_back(fmt::format("add.s64 {}, {}, {};", descriptors[number], print(place), shift / kDescriptorUnit));
        place = {.name = descriptors[number]};
      }
      code.push_back(print(statement));
      if (moves) patch.replace(line, code);
    }
    return true;
  }

  std::optional<Rewrite> widen(bool moves_epilogue, std::optional<uint64_t> dynamic_bytes) const {
    Patch patch(listing_);
    for (const LineId line : counters_) {
      ptx::Statement test = listing_[line].front();
      ++test.operands[2].value;
      patch.replace(line, {print(test)});
    }
    if (!move_accesses(moves_epilogue, patch)) return std::nullopt;
    Rewrite result{.listing = listing_, .keeps_values = true};
    for (const ir::Variable& array : kernel_.machine.variables()) {
      const int64_t growth = array.space == ir::Space::Shared ? shift_at(array.name, INT64_MAX) : 0;
      if (growth == 0) continue;
      if (array.bytes == 0) {
        result.dynamic_bytes = dynamic_bytes.value_or(0) + growth;
      } else {
        patch.enlarge(array.name, array.bytes + growth);
        result.more_static_bytes += growth;
      }
    }
    for (const Ring& ring : rings_) {
      result.notes.push_back(
          {listing_.input_line(ring.line), fmt::format("this ring of {}-byte slots goes from {} slots to {}",
                                                       ring.stride, ring.slots, ring.slots + 1)});
    }
    result.listing = patch.apply();
    return result;
  }

  const Traced& kernel_;
  const Listing& listing_;
  const std::set<BlockId> sure_;
  std::set<LineId> counters_;  ///< The lines that test them
  Names followed_;
  std::map<std::pair<LineId, size_t>, Places> places_;
  std::vector<Ring> rings_;
  size_t last_in_ring_ = 0;
};

}  // namespace

std::optional<Rewrite> add_ring_slot(const Traced& kernel, const check::EditBasis& basis,
                                     std::optional<uint64_t> dynamic_bytes) {
  const std::optional<CountedRings> counted = count_slots(kernel, basis);
  const std::unique_ptr<Traced> traced = counted ? Traced::of(counted->listing, kernel.launch) : nullptr;
  if (traced == nullptr || traced->flow.size() != kernel.flow.size()) return RingWidener(kernel, {}).run(dynamic_bytes);
  return RingWidener(*traced, counted->sure).run(dynamic_bytes);
}

}  // namespace syncprove::restructure
