// Warps that have nothing left to do exit, and a barrier counts only the warps that are busy on either side of it.
//
// Every order survives. A warp that is busy in an epoch takes part in the barriers at both its ends, and each epoch has
// a warp that counts as busy, so any two accesses in different epochs are still joined by a row of barriers.
#include <fmt/core.h>

#include <bit>

#include "restructure/lane_code.h"
#include "restructure/rewrites.h"

namespace syncprove::restructure {
namespace {

using Warps = uint32_t;  ///< A bit for each

/// An exit costs an instruction itself.
constexpr unsigned kMinSkippedInstructions = 12;
/// Barrier ids are a resource of the multiprocessor too, and more than these could keep blocks from being resident.
constexpr unsigned kIdsPerMultiprocessor = 32, kThreadsPerMultiprocessor = 2048, kMaxIds = 16;

LaneMask threads_of(Warps warps) {
  LaneMask threads;
  for (unsigned warp = 0; warp < LaneMask::kWarps; ++warp) threads.set_warp(warp, (warps >> warp & 1) != 0 ? ~0U : 0);
  return threads;
}

class Releaser {
 public:
  Releaser(const Traced& kernel, bool counts)
      : kernel_(kernel),
        epochs_(kernel.trace.epochs),
        all_(~0U >> (LaneMask::kWarps - kernel.machine.threads() / ir::kWarpSize)),
        counts_(counts),
        busy_(epochs_.size()),
        patch_(kernel.listing) {
    for (const Step& step : kernel.trace.steps) {
      for (unsigned warp = 0; warp < LaneMask::kWarps; ++warp)
        busy_[step.epoch] |= step.lanes.warp(warp) != 0 ? 1U << warp : 0;
    }
    for (uint32_t epoch = 0; epoch < epochs_.size(); ++epoch) {
      if (epochs_[epoch].opener != kNone) last_opened_ = epoch;
    }
  }

  std::optional<Rewrite> run() {
    for (uint32_t first = 0, last = 0; first <= last_opened_; first = ++last) {
      while (epochs_[last].closer != kNone) ++last;
      release_in_chain(first, last);
    }
    if (notes_.empty()) return std::nullopt;
    return Rewrite{patch_.apply(), std::move(notes_)};
  }

 private:
  void release_in_chain(uint32_t first, uint32_t last) {
    const bool ends_kernel = last == last_opened_ && epochs_[last].loop == kNone;
    // At its ends, a chain stands for all that comes before and after it.
    if (first != 0) busy_[first] = all_;
    for (uint32_t later = last + 1; later < epochs_.size(); ++later) busy_[last] |= busy_[later];
    if (!ends_kernel) busy_[last] = all_;
    std::vector<Warps> busy_from(last + 2);
    for (uint32_t epoch = last + 1; epoch-- > first;) {
      if (busy_[epoch] == 0) busy_[epoch] = 1;
      busy_from[epoch] = busy_from[epoch + 1] | busy_[epoch];
    }
    Warps alive = all_;
    for (uint32_t epoch = first; epoch <= last; ++epoch) {
      if (epoch > first && counts_) count_barrier(epochs_[epoch].opener, busy_[epoch - 1] | busy_[epoch], alive);
      const bool may_exit = epochs_[epoch].opener != kNone && (counts_ || epoch == last);
      if (may_exit && busy_from[epoch] != alive && is_worth_an_exit(epochs_[epoch].start)) {
        add_exit(epochs_[epoch], alive & ~busy_from[epoch], busy_from[epoch]);
        alive = busy_from[epoch];
      }
    }
  }

  bool is_worth_an_exit(LineId from) const {
    unsigned instructions = 0;
    for (LineId line = from; line < kernel_.listing.size(); ++line)
      instructions += kernel_.listing[line].is_code() ? 1 : 0;
    return instructions >= kMinSkippedInstructions;
  }

  std::string test_for(Warps yes, Warps no, Code& code) {
    return ThreadTest::separating(threads_of(yes), threads_of(no)).value().emit(patch_, kernel_.launch.block, code);
  }

  void add_exit(const Epoch& epoch, Warps leaving, Warps staying) {
    Code code;
    const std::string leaves = test_for(leaving, staying, code);
    code.push_back(fmt::format("@{} ret;", leaves));
    patch_.insert(epoch.start, code);
    notes_.push_back(
        {kernel_.listing.input_line(epoch.opener),
         fmt::format("{} of the warps have nothing to do after this barrier, and exit", std::popcount(leaving))});
  }

  /// Warps that skip a barrier can wait at a later one meanwhile, so each set of warps has an id of its own.
  void count_barrier(LineId line, Warps wanted, Warps alive) {
    const unsigned spare_ids =
        std::min(kMaxIds, kIdsPerMultiprocessor * kernel_.machine.threads() / kThreadsPerMultiprocessor);
    // Sparing a few warps loses time, and racecheck has reported hazards across barriers of scattered warps.
    const bool is_worth_it = std::has_single_bit(wanted + 1) && 2 * std::popcount(wanted) <= std::popcount(alive);
    const Warps warps = is_worth_it && (ids_.contains(wanted) || ids_.size() + 2 <= spare_ids) ? wanted : alive;
    if (warps == all_) return;
    const size_t id = warps == alive ? 0 : ids_.try_emplace(warps, ids_.size() + 1).first->second;
    Code code;
    const std::string guard = warps == alive ? "" : fmt::format("@{} ", test_for(warps, alive & ~warps, code));
    code.push_back(fmt::format("{}bar.sync {}, {};", guard, id, std::popcount(warps) * ir::kWarpSize));
    patch_.replace(line, code);
    notes_.push_back({kernel_.listing.input_line(line),
                      fmt::format("only {} of the warps are busy beside this barrier, so it counts just those",
                                  std::popcount(warps))});
  }

  const Traced& kernel_;
  const std::vector<Epoch>& epochs_;
  const Warps all_;
  const bool counts_;
  std::vector<Warps> busy_;  ///< By epoch
  uint32_t last_opened_ = 0;
  std::map<Warps, size_t> ids_;
  Patch patch_;
  std::vector<Rewrite::Note> notes_;
};

}  // namespace

std::optional<Rewrite> release_idle_warps(const Traced& kernel, bool counts) {
  if (!kernel.trace.is_in_step || kernel.machine.threads() % ir::kWarpSize != 0) return std::nullopt;
  // The ids above 0 must be free.
  for (const Epoch& epoch : kernel.trace.epochs) {
    if (epoch.opener == kNone) continue;
    if (epoch.members != LaneMask::first(kernel.machine.threads())) return std::nullopt;
    counts &= kernel.listing[epoch.opener].front().operands[0].value == 0;
  }
  return Releaser(kernel, counts).run();
}

}  // namespace syncprove::restructure
