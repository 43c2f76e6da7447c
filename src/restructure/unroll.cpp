// A loop becomes a row of copies of its body, each with all of its exits. The trace has shown that no thread takes the
// back edge of the last one. Branches that no thread can take then go, and ptxas folds the counters.
#include <fmt/core.h>

#include <list>

#include "restructure/contraction.h"
#include "restructure/fold.h"
#include "restructure/patch.h"
#include "restructure/rewrites.h"

namespace syncprove::restructure {
namespace {

using Kind = ptx::Statement::Kind;

/// About 64 KiB of machine code, which the instruction cache still holds.
constexpr uint32_t kMaxAddedLines = 4096;
/// For a loop that only serves a barrier's neighbours.
constexpr uint32_t kFewTrips = 8, kMaxTripsWithBarrier = 64;

class Unroller {
 public:
  Unroller(const Traced& kernel, BlockId header, Patch& patch)
      : listing_(kernel.listing), flow_(kernel.flow), header_(header), patch_(patch) {
    for (BlockId block = header; block < flow_[header].loop_end; ++block) place_ = std::max(place_, flow_[block].end);
  }

  void add_copies(uint32_t trips) {
    for (uint32_t trip = 0; trip < trips; ++trip) {
      for (BlockId block = header_; block < flow_[header_].loop_end; ++block) copy(block, trip);
    }
    patch_.insert(place_, {label_of(header_, trips) + ":", "trap;"});
    patch_.insert(flow_[header_].first + 1, {fmt::format("bra {};", label_of(header_, 0))});
  }

  /// An exit's label goes after the copies of any loop that ends there.
  void add_exits() {
    for (const auto& [block, label] : exits_) patch_.insert(flow_[block].first, {label + ":"});
  }

 private:
  const std::string& label_of(BlockId block, uint32_t trip) {
    const bool is_inside = block >= header_ && block < flow_[header_].loop_end;
    std::string& label = is_inside ? copies_[{block, trip}] : exits_[block];
    if (label.empty()) label = patch_.new_label();
    return label;
  }

  void copy(BlockId id, uint32_t trip) {
    const Block& block = flow_[id];
    const auto branch_to = [&](BlockId target) {
      return fmt::format("bra {};", label_of(target, target == header_ ? trip + 1 : trip));
    };
    patch_.insert(place_, {label_of(id, trip) + ":"});
    for (LineId at = block.first; at < block.end; ++at) {
      const Line& line = listing_[at];
      patch_.insert_copy(place_, at,
                         line.is("bra")   ? guard_of(line.front()) + branch_to(block.taken)
                         : line.is_code() ? std::string(listing_.text(line.span))
                                          : "");
    }
    if (block.next != kNone) patch_.insert(place_, {branch_to(block.next)});
  }

  const Listing& listing_;
  const Flow& flow_;
  const BlockId header_;
  Patch& patch_;
  LineId place_ = 0;
  std::map<std::pair<BlockId, uint32_t>, std::string> copies_;
  std::map<BlockId, std::string> exits_;
};

struct Choice {
  uint32_t trips;
  Rewrite::Note note;
};

std::optional<Choice> choose(const Traced& kernel, BlockId header, Unrolling wanted) {
  const Listing& listing = kernel.listing;
  const auto first = [&](auto test) {
    LineId found = kNone;
    any_line_in_loop(kernel.flow, header, [&](LineId line) { return test(line) && (found = line, true); });
    return found;
  };
  const LineId barrier = first([&](LineId line) { return listing[line].is_block_barrier(); }),
               shared = first([&](LineId line) { return kernel.machine.may_touch_shared(line); }),
               load = first([&](LineId line) { return listing[line].is("ld.global"); });
  const LineId cause = barrier != kNone ? barrier : wanted == Unrolling::Loads ? std::min(shared, load) : shared;
  const bool is_any = barrier != kNone && wanted == Unrolling::Barriers;
  const std::optional<Trips> trips = cause == kNone ? std::nullopt : count_trips(kernel, header, !is_any);
  if (!trips) return std::nullopt;
  const uint32_t most = is_any                                        ? kMaxTripsWithBarrier
                        : barrier != kNone                            ? 1
                        : wanted == Unrolling::Loads && load != kNone ? UINT32_MAX
                                                                      : kFewTrips;
  if (trips->most > most) return std::nullopt;
  return Choice{trips->most,
                {listing.input_line(cause),
                 fmt::format("the loop round this {} runs at most {}", barrier != kNone ? "barrier" : "access",
                             trips->most == 1 ? "once" : fmt::format("{} times", trips->most))}};
}

/// Unrolls the outermost loops that are wanted, and folds the result. Null if there are none.
std::unique_ptr<Traced> unroll_outermost(const Traced& kernel, Unrolling wanted, uint64_t most_lines,
                                         std::vector<Rewrite::Note>& notes) {
  Patch patch(kernel.listing);
  std::list<Unroller> loops;
  Correspondence correspondence;
  std::vector<Rewrite::Note> more = notes;
  uint64_t lines = kernel.listing.size();
  BlockId end = 0;
  for (const auto& [header, entry] : kernel.trace.entries) {
    const std::optional<Choice> choice = header < end ? std::nullopt : choose(kernel, header, wanted);
    const uint64_t added =
        choice ? uint64_t{count_instructions(kernel.listing, kernel.flow, header)} * (choice->trips - 1) : 0;
    if (!choice || lines + added > most_lines) continue;
    lines += added;
    end = kernel.flow[header].loop_end;
    loops.emplace_back(kernel, header, patch).add_copies(choice->trips);
    correspondence.unrolled.insert(header);
    if (std::ranges::count(more, choice->note.input_line, &Rewrite::Note::input_line) == 0)
      more.push_back(choice->note);
  }
  for (Unroller& loop : loops) loop.add_exits();
  const auto unrolled = loops.empty() ? nullptr : Traced::of(patch.apply(), kernel.launch);
  auto folded = unrolled ? Traced::of(fold(*unrolled), kernel.launch) : nullptr;
  if (folded == nullptr || !keeps_values(kernel, *folded, correspondence)) return nullptr;
  notes = std::move(more);
  return folded;
}

}  // namespace

std::optional<Rewrite> unroll_loops(const Traced& kernel, Unrolling wanted) {
  const auto is_wanted = [&](const auto& entry) { return choose(kernel, entry.first, wanted).has_value(); };
  if (std::ranges::none_of(kernel.trace.entries, is_wanted)) return std::nullopt;
  std::vector<Rewrite::Note> notes;
  std::unique_ptr<Traced> latest = Traced::of(pin_rounding(kernel.listing), kernel.launch);
  while (auto next = unroll_outermost(*latest, wanted, kernel.listing.size() + kMaxAddedLines, notes))
    latest = std::move(next);
  if (notes.empty()) return std::nullopt;
  return Rewrite{.listing = latest->listing, .notes = std::move(notes), .keeps_values = true};
}

}  // namespace syncprove::restructure
