#include "witness/grid_run.h"

#include <algorithm>
#include <deque>

#include "ir/async.h"
#include "witness/block_watcher.h"

namespace syncprove::witness {
namespace {

using ir::Op;

constexpr uint64_t kWordBytes = 4;
constexpr size_t kMaxRecordsPerWord = 8;

/// The time of each warp that is known, and then for each block the barriers that it had passed, plus 1.
using Knowledge = std::vector<uint32_t>;

void learn(Knowledge& into, const Knowledge& other) {
  for (size_t i = 0; i < other.size(); ++i) into[i] = std::max(into[i], other[i]);
}

class BlockOrder {
 public:
  BlockOrder(const ir::Kernel& kernel, const Inputs& inputs, const std::vector<bool>& watched, Races& races)
      : kernel_(kernel),
        watched_(watched),
        races_(races),
        shape_(inputs.blocks),
        has_result_(kernel.instructions.size()),
        warps_per_block_((inputs.block.threads() + ir::kWarpSize - 1) / ir::kWarpSize),
        blocks_(inputs.blocks.threads()),
        nothing_(blocks_.size() * (warps_per_block_ + 1)),
        warps_(blocks_.size() * warps_per_block_, {nothing_, nothing_, nothing_, nothing_}) {
    for (size_t warp = 0; warp < warps_.size(); ++warp) warps_[warp].ordered[warp] = warps_[warp].observed[warp] = 1;
    for (const ir::Instruction& step : kernel.instructions) {
      if (step.op == Op::Element) has_result_[step.operands[0]] = true;
    }
  }

  void touch(const Touch& touch) {
    const ir::Instruction& step = kernel_[touch.instruction];
    const size_t index = warp_of(touch.block, touch.thread);
    const bool is_strong = step.memory.strength != ir::Strength::Weak,
               is_ordered = step.memory.strength == ir::Strength::Ordered;
    const bool has_scope = step.memory.scope != ir::Scope::Block;
    Warp& warp = warps_[index];
    Block& block = blocks_[touch.block];
    if (const auto word = is_strong && has_result_[touch.instruction] ? words_.find(touch.place.address) : words_.end();
        word != words_.end()) {
      learn(warp.observed, word->second.observed);
      if (has_scope)
        learn(is_ordered && (step.op != Op::Atomic || (step.immediate & ir::kAcquires) != 0) ? warp.ordered
                                                                                             : warp.unfenced,
              word->second.released);
    }
    if (watched_[touch.instruction])
      compare({touch, warp.ordered[index], block.barriers, block.last_read != ir::kNone, block.signals.size()});
    if (is_strong && has_result_[touch.instruction]) block.last_read = touch.instruction;
    if (!is_strong || !touch.writes) return;
    Word& word = words_.try_emplace(touch.place.address, Word{nothing_, nothing_}).first->second;
    warp.observed[warps_.size() + touch.block] = block.barriers + 1;
    learn(word.observed, warp.observed);
    if (has_scope)
      learn(word.released, is_ordered && (step.op != Op::Atomic || (step.immediate & ir::kReleases) != 0)
                               ? warp.ordered
                               : warp.fenced);
    if (block.signals.empty() || block.signals.back() != touch.instruction) block.signals.push_back(touch.instruction);
    tick(index);
  }

  void fence(unsigned block, unsigned thread, const ir::Instruction& step) {
    if (step.op != Op::Fence || step.memory.scope == ir::Scope::Block) return;
    const size_t index = warp_of(block, thread);
    Warp& warp = warps_[index];
    if ((step.detail & ir::kAcquires) != 0) learn(warp.ordered, warp.unfenced);
    if ((step.detail & ir::kReleases) != 0) learn(warp.fenced, warp.ordered);
    tick(index);
  }

  void barrier(unsigned block) {
    const std::span<Warp> own = warps_of(block);
    for (Knowledge Warp::*part : {&Warp::ordered, &Warp::fenced, &Warp::unfenced, &Warp::observed}) {
      for (const Warp& warp : own) learn(own[0].*part, warp.*part);
      for (Warp& warp : own.subspan(1)) warp.*part = own[0].*part;
    }
    for (size_t warp = 0; warp < own.size(); ++warp) tick(block * warps_per_block_ + warp);
    ++blocks_[block].barriers;
  }

 private:
  struct Warp {
    Knowledge ordered;   ///< What happens before it
    Knowledge fenced;    ///< What a write of it would release
    Knowledge unfenced;  ///< What a fence would acquire
    Knowledge observed;  ///< What has come before it in this run, by the values that were read
  };
  struct Word {
    Knowledge released;
    Knowledge observed;
  };
  struct Block {
    uint32_t barriers = 0;
    ir::ValueId last_read = ir::kNone;
    std::vector<ir::ValueId> signals;
  };
  struct Record {
    Touch touch;
    uint32_t time;
    uint32_t barriers;
    bool follows_read;
    size_t signals;
  };

  size_t warp_of(unsigned block, unsigned thread) const { return block * warps_per_block_ + thread / ir::kWarpSize; }
  std::span<Warp> warps_of(unsigned block) {
    return std::span(warps_).subspan(block * warps_per_block_, warps_per_block_);
  }
  void tick(size_t index) { warps_[index].observed[index] = ++warps_[index].ordered[index]; }

  /// Blocks that differ along two axes also meet in a correct kernel, if the grid is wider than it is meant to be.
  bool are_in_line(unsigned first, unsigned second) const {
    return std::ranges::count_if(std::array{0U, 1U, 2U}, [&](unsigned axis) {
             return shape_.coordinate(first, axis) != shape_.coordinate(second, axis);
           }) == 1;
  }

  bool are_morally_strong(const Touch& first, const Touch& second) const {
    const ir::Memory &a = kernel_[first.instruction].memory, &b = kernel_[second.instruction].memory;
    return a.strength != ir::Strength::Weak && b.strength != ir::Strength::Weak && a.scope != ir::Scope::Block &&
           b.scope != ir::Scope::Block;
  }

  /// The first strong write after the access that the reader may have seen: one with a result, a store, or the last.
  ir::ValueId signal_after(const Record& record) const {
    const std::vector<ir::ValueId>& signals = blocks_[record.touch.block].signals;
    for (size_t i = record.signals; i < signals.size(); ++i) {
      if (has_result_[signals[i]] || kernel_[signals[i]].op == Op::Store) return signals[i];
    }
    return signals.empty() ? ir::kNone : signals.back();
  }

  void note(const Record& earlier, const Record& later) {
    const size_t from = warp_of(earlier.touch.block, earlier.touch.thread);
    const Warp& warp = warps_[warp_of(later.touch.block, later.touch.thread)];
    const auto has_observed = [&](const Warp& one) { return one.observed[from] >= earlier.time; };
    const auto has_heard = [&](const Warp& one) {
      return one.observed[warps_.size() + earlier.touch.block] == earlier.barriers + 1;
    };
    // The last block to add to a counter has seen all the other additions.
    if (warp.ordered[from] >= earlier.time ||
        (kernel_[earlier.touch.instruction].memory.strength != ir::Strength::Weak &&
         has_result_[earlier.touch.instruction] && has_observed(warp)))
      return;
    const Link missing = warp.unfenced[from] >= earlier.time                              ? Link::Acquire
                         : has_observed(warp)                                             ? Link::Release
                         : std::ranges::any_of(warps_of(later.touch.block), has_observed) ? Link::BarrierAfter
                         : std::ranges::any_of(warps_of(later.touch.block), has_heard)    ? Link::BarrierBefore
                                                                                          : Link::Everything;
    // What a block does after a look at a flag or count may only be due to a made-up start of that word.
    if (missing == Link::Everything && (earlier.follows_read || later.follows_read)) return;
    const Race race{.first = earlier.touch,
                    .second = later.touch,
                    .missing = missing,
                    .signal = missing == Link::Everything ? ir::kNone
                              : missing >= Link::Acquire  ? blocks_[later.touch.block].last_read
                                                          : signal_after(earlier)};
    const auto [entry, is_new] = races_.try_emplace({earlier.touch.instruction, later.touch.instruction, false}, race);
    // Of the links that different threads lack, the first in the chain is named.
    if (!is_new && (entry->second.stores_agree() ||
                    (missing != Link::Everything && missing < entry->second.missing && !race.stores_agree())))
      entry->second = race;
  }

  void compare(const Record& record) {
    const Touch& touch = record.touch;
    const uint64_t begin = touch.place.address, end = begin + touch.bytes;
    for (uint64_t word = begin / kWordBytes; word * kWordBytes < end; ++word) {
      std::vector<Record>& records = records_[word];
      bool is_new = records.size() < kMaxRecordsPerWord;
      for (const Record& old : records) {
        const Touch& first = old.touch;
        is_new &= first.block != touch.block || first.instruction != touch.instruction ||
                  first.place.address != begin || first.thread / ir::kWarpSize != touch.thread / ir::kWarpSize;
        if (are_in_line(first.block, touch.block) && (first.writes || touch.writes) && first.place.address < end &&
            begin < first.place.address + first.bytes && !are_morally_strong(first, touch))
          note(old, record);
      }
      if (is_new) records.push_back(record);
    }
  }

  const ir::Kernel& kernel_;
  const std::vector<bool>& watched_;
  Races& races_;
  ir::Shape shape_;
  std::vector<bool> has_result_;
  size_t warps_per_block_;
  std::vector<Block> blocks_;
  const Knowledge nothing_;
  std::vector<Warp> warps_;
  std::unordered_map<uint64_t, Word> words_;
  std::unordered_map<uint64_t, std::vector<Record>> records_;
};

class GridWatcher : public BlockWatcher {
 public:
  GridWatcher(const ir::Kernel& kernel, const Inputs& inputs, Hazards& hazards, unsigned block, BlockOrder& order,
              GridRun& run)
      : BlockWatcher(hazards),
        kernel_(kernel),
        block_(block),
        order_(order),
        run_(run),
        is_informed_(inputs.block.threads()) {}

  void touch(const Touch& touch) override {
    if (touch.place.space != ir::Space::Global) return;
    BlockWatcher::touch(touch);
    order_.touch(touch);
    run_.made.try_emplace(touch.instruction, touch);
    if (!is_informed_[touch.thread]) run_.early.try_emplace(touch.instruction, touch);
  }

  void barrier() override {
    BlockWatcher::barrier();
    order_.barrier(block_);
    if (std::ranges::count(is_informed_, true) > 0) is_informed_.assign(is_informed_.size(), true);
  }

  void warp_barrier(unsigned warp, uint32_t lanes) override {
    BlockWatcher::warp_barrier(warp, lanes);
    const auto first = is_informed_.begin() + std::ptrdiff_t{warp} * ir::kWarpSize,
               end = first + std::min<std::ptrdiff_t>(ir::kWarpSize, is_informed_.end() - first);
    if (std::count(first, end, true) > 0) std::fill(first, end, true);
  }

  void fence(unsigned thread, ir::ValueId instruction, uint64_t step) override {
    BlockWatcher::fence(thread, instruction, step);
    order_.fence(block_, thread, kernel_[instruction]);
    if (kernel_[instruction].op == Op::Fence && (kernel_[instruction].index & ir::kAwaitsGrids) != 0)
      is_informed_[thread] = true;
  }

 private:
  const ir::Kernel& kernel_;
  unsigned block_;
  BlockOrder& order_;
  GridRun& run_;
  std::vector<bool> is_informed_;
};

}  // namespace

GridRun::GridRun(const ir::Kernel& kernel, const ir::ControlFlow& flow, const Inputs& inputs,
                 const std::vector<bool>& watched, uint64_t max_steps) {
  BlockOrder order(kernel, inputs, watched, between_blocks);
  std::deque<Hazards> detectors;
  std::deque<GridWatcher> blocks;
  std::vector<Observer*> observers(inputs.blocks.threads());
  for (Observer*& observer : observers)
    observer = &blocks.emplace_back(kernel, inputs, detectors.emplace_back(kernel, watched, inputs.block.threads()),
                                    blocks.size(), order, *this);
  outcome = run_blocks(kernel, flow, inputs, observers, max_steps);
  for (const Hazards& block : detectors) in_blocks.insert(block.races().begin(), block.races().end());
}

}  // namespace syncprove::witness
