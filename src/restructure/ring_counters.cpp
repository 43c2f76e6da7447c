// The event graph has each address as a formula in the loop's count of trips. If adding the number of slots to that
// count leaves the formula as it was, the first few trips tell the address in all.
#include "restructure/ring_counters.h"

#include <fmt/core.h>

#include "domain/substitution.h"
#include "restructure/lane_code.h"

namespace syncprove::restructure {
namespace {

using domain::Value;
using values::Event;

constexpr int64_t kMostSlots = 8;

/// An access that goes round a ring.
struct Rotation {
  const Event* event = nullptr;
  const Event* turn = nullptr;
  const Step* step = nullptr;
  uint32_t variable = kNone;
  int64_t slots = 0;
  int64_t phase = 0;  ///< Its slot in the first trip
  int64_t stride = 0;
  ThreadSum lowest;  ///< Its offsets in slot 0
};

class RingFinder {
 public:
  RingFinder(const Traced& kernel, const check::EditBasis& basis)
      : kernel_(kernel),
        code_(basis.subject->kernel),
        analysis_(*basis.analyses[0]),
        events_(analysis_.graph.events),
        algebra_(analysis_.algebra) {}

  std::optional<CountedRings> run() {
    std::map<ir::ValueId, unsigned> occurrences;
    for (const Event& event : events_) {
      if (event.kind != Event::Kind::Access || event.access.space != ir::Space::Shared) continue;
      ++occurrences[event.instruction];
      for (const Event& turn : events_) {
        if (turn.kind != Event::Kind::Turn || turn.steps.empty() ||
            !domain::mentions(event.access.address, turn.steps[0].symbol))
          continue;
        if (!add_rotation(event, turn)) return std::nullopt;
        break;
      }
    }
    // A trip that the analysis took apart would shift the count.
    const auto is_whole = [&](const Rotation& one) { return occurrences[one.event->instruction] == 1; };
    if (rotations_.empty() || !std::ranges::all_of(rotations_, is_whole)) return std::nullopt;
    return CountedRings{rewrite(), find_sure_blocks()};
  }

 private:
  Value in_trip(Value value, const Event& turn, Value trip) {
    return domain::substitute(algebra_, value, turn.steps[0].symbol, trip);
  }

  /// Null unless the instruction is the only access on its line of text.
  const Step* step_of(const Event& event) const {
    const uint32_t text_line = code_.sites[code_[event.instruction].site].input_line;
    const Step* found = nullptr;
    for (const Step& step : kernel_.trace.steps) {
      if (step.touches.empty() || kernel_.listing[step.line].front().ptx_line != text_line) continue;
      if (found != nullptr || step.touches.size() > 1 || step.touches[0].is_matrix || step.touches[0].is_generic)
        return nullptr;
      found = &step;
    }
    return found != nullptr && kernel_.listing[found->line].statements.size() == 1 ? found : nullptr;
  }

  bool add_rotation(const Event& event, const Event& turn) {
    const Value address = event.access.address, count = turn.steps[0].symbol->value;
    Rotation one{.event = &event, .turn = &turn, .step = step_of(event), .slots = 2};
    while (one.slots <= kMostSlots && in_trip(address, turn, algebra_.add(count, one.slots)) != address) ++one.slots;
    const std::vector<Value>& bases = analysis_.graph.addresses;
    const Value first = in_trip(address, turn, algebra_.zero());
    one.variable =
        std::ranges::find_if(
            bases, [&](Value base) { return base != nullptr && algebra_.subtract(first, base)->is_concrete(); }) -
        bases.begin();
    if (one.step == nullptr || one.slots > kMostSlots || one.variable == bases.size()) return false;
    std::vector<int64_t> distances;
    for (int64_t trip = 0; trip < one.slots; ++trip) {
      const auto distance = algebra_.subtract(in_trip(address, turn, algebra_.constant(trip)), first)->scalar();
      if (!distance) return false;
      distances.push_back(*distance);
    }
    const int64_t least = std::ranges::min(distances);
    one.stride = (std::ranges::max(distances) - least) / (one.slots - 1);
    one.phase = one.stride == 0 ? 0 : -least / one.stride;
    for (int64_t trip = 0; trip < one.slots; ++trip) {
      if (one.stride == 0 || distances[trip] - least != (one.phase + trip) % one.slots * one.stride) return false;
    }
    std::vector<int32_t> offsets;
    const Value offset = algebra_.subtract(first, bases[one.variable]);
    while (offsets.size() < kernel_.machine.threads())
      offsets.push_back(static_cast<int32_t>(offset->constant[offsets.size()] + least));
    const std::optional<ThreadSum> lowest = AddressCode::fitting(one.step->touches[0].lanes, offsets);
    if (lowest) one.lowest = *lowest, rotations_.push_back(std::move(one));
    return lowest.has_value() && header_of(rotations_.back()) != kNone && has_one_loop(turn);
  }

  /// A loop within would have the counter advance too often.
  bool has_one_loop(const Event& turn) const {
    return std::ranges::none_of(events_, [&](const Event& other) {
      return other.kind == Event::Kind::Turn && other.number > turn.number && &other < &turn;
    });
  }

  BlockId header_of(const Rotation& one) const {
    const BlockId block = block_of(kernel_.flow, one.step->line);
    for (BlockId header = block + 1; header-- > 0;) {
      if (kernel_.flow[header].loop_end != kNone && kernel_.flow[header].loop_end > block) return header;
    }
    return kNone;
  }

  /// The trips from a write to the read of its tile.
  static int64_t lead_of(const Rotation& write, const Rotation& read) {
    const int64_t lead = (write.phase - read.phase + write.slots) % write.slots;
    return lead == 0 && read.event < write.event ? write.slots : lead;
  }

  Listing rewrite() const {
    Patch patch(kernel_.listing);
    AddressCode addresses(patch, kernel_.launch.block);
    std::map<std::tuple<BlockId, int64_t, int64_t>, std::string> counters;
    std::map<LineId, const Rotation*> by_line;
    for (const Rotation& one : rotations_) by_line[one.step->line] = &one;
    for (const auto& [line, one] : by_line) {
      // A refill of the slot that was just read must move on to the new slot.
      int64_t start = one->phase;
      for (const Rotation& read : rotations_) {
        if (one->event->access.writes && !read.event->access.writes && read.turn == one->turn && read.phase == 0)
          start = lead_of(*one, read);
      }
      std::string& counter = counters[{header_of(*one), one->slots, start}];
      if (counter.empty()) counter = add_counter(header_of(*one), one->slots, start, patch);
      Code code;
      const auto [base, offset] =
          addresses.emit(block_of(kernel_.flow, line), code_.variables[one->variable].name, one->lowest, code);
      const std::string address = patch.new_register(32);
      code.push_back(fmt::format("mad.lo.u32 {}, {}, {}, {};", address, counter, one->stride, base));
      ptx::Statement access = kernel_.listing[line].front();
      *std::ranges::find(access.operands, ptx::Operand::Kind::Address, &ptx::Operand::kind) = {
          .kind = ptx::Operand::Kind::Address, .name = address, .value = offset};
      code.push_back(print(access));
      patch.replace(line, code);
    }
    return patch.apply();
  }

  std::string add_counter(BlockId header, int64_t slots, int64_t start, Patch& patch) const {
    std::string counter = patch.new_register(32);
    const std::string next = patch.new_register(32), wraps = patch.new_register(1);
    for (const BlockId id : entries_of(kernel_.flow, header)) {
      const Block& entry = kernel_.flow[id];
      patch.insert(entry.end - (entry.taken != kNone ? 1 : 0), {fmt::format("mov.u32 {}, {};", counter, start - 1)});
    }
    patch.insert(start_of(kernel_.listing, kernel_.flow[header]),
                 {fmt::format("add.s32 {}, {}, 1;", next, counter),
                  fmt::format("setp.gt.s32 {}, {}, {};", wraps, next, slots - 1),
                  fmt::format("selp.b32 {}, 0, {}, {};", counter, next, wraps)});
    return counter;
  }

  /// Whether a trip makes the write whenever a later one makes the read of its tile.
  bool is_made_for(const Rotation& write, const Rotation& read) {
    const Event& turn = *write.turn;
    domain::Substitution later(algebra_);
    later.replace(turn.steps[0].symbol, algebra_.add(turn.steps[0].symbol->value, lead_of(write, read)));
    later.replace_born_since(turn.number, [&](const domain::Atom* symbol) {
      return algebra_.fresh_symbol(domain::Algebra::spec_of(*symbol));
    });
    domain::Conditions known;
    for (const Value condition : read.event->known) {
      if (condition->level == domain::Level::Block) domain::add_condition(known, later(condition));
    }
    if (!analysis_.solver.proves(known, write.step->touches[0].lanes, write.event->guard)) return false;
    std::set<values::EventId> seen;
    for (std::vector<values::EventId> work = turn.next; !work.empty();) {
      const values::EventId id = work.back();
      work.pop_back();
      const Event& event = events_[id];
      if (event.kind == Event::Kind::Turn && event.number == turn.number) return false;
      domain::Conditions both = known;
      for (const Value condition : event.known) domain::add_condition(both, condition);
      const bool is_excluded = event.kind == Event::Kind::Assume && analysis_.solver.possible_lanes(both).empty();
      // Past the Turn of an outer loop, this one has ended.
      if (&event != write.event && !is_excluded && (event.kind != Event::Kind::Turn || event.number > turn.number) &&
          seen.insert(id).second)
        work.insert(work.end(), event.next.begin(), event.next.end());
    }
    return true;
  }

  std::set<BlockId> find_sure_blocks() {
    std::set<const Step*> sure_steps;
    for (const Rotation& write : rotations_) {
      const auto is_served = [&](const Rotation& read) {
        return read.event->access.writes ||
               (read.turn->number == write.turn->number && read.slots == write.slots && is_made_for(write, read));
      };
      if (write.event->access.writes && std::ranges::all_of(rotations_, is_served)) sure_steps.insert(write.step);
    }
    std::set<BlockId> sure;
    for (const Step* step : sure_steps) sure.insert(block_of(kernel_.flow, step->line));
    for (const Step& step : kernel_.trace.steps) {
      if (std::ranges::any_of(step.touches, &Touch::writes) && !sure_steps.contains(&step))
        sure.erase(block_of(kernel_.flow, step.line));
    }
    return sure;
  }

  const Traced& kernel_;
  const ir::Kernel& code_;
  check::Analysis& analysis_;
  const std::vector<Event>& events_;
  domain::Algebra& algebra_;
  std::vector<Rotation> rotations_;
};

}  // namespace

std::optional<CountedRings> count_slots(const Traced& kernel, const check::EditBasis& basis) {
  return basis.analyses.size() == 1 ? RingFinder(kernel, basis).run() : std::nullopt;
}

}  // namespace syncprove::restructure
