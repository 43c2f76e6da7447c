#include "global/handover.h"

#include <algorithm>

#include "ir/async.h"

namespace syncprove::global {
namespace {

using ir::BlockId;
using ir::Instruction;
using ir::Op;
using ir::ValueId;

enum Fencing : uint8_t { kPatterns, kSequential };

bool is_device_fence(const Instruction& step, ir::FenceSide side, Fencing fencing) {
  return step.op == Op::Fence && (step.detail & side) != 0 && step.memory.scope == ir::Scope::Device &&
         (step.index & ir::kOnlyShared) == 0 && (fencing == kPatterns || (step.index & ir::kSequential) != 0);
}

/// Whether the access is a release or an acquire in itself.
bool is_ordered(const Instruction& access, ir::FenceSide side, Fencing fencing) {
  return fencing == kPatterns && access.memory.strength == ir::Strength::Ordered &&
         (access.op != Op::Atomic || (access.immediate & side) != 0);
}

/// What surely holds before an instruction.
enum State : uint8_t {
  kPassed = 1,
  kFenced = 2,       ///< The thread has fenced since it last read the word, or that read has failed the test
  kMet = 4,          ///< The reader has met its block since
  kBlockFenced = 8,  ///< And the order has reached this thread
  kTested = 16,      ///< It has passed by its own test, and not by a barrier
  kEverything = 31,
};

struct States {
  std::vector<uint8_t> before;
  std::vector<uint8_t> on_entry;
};

/// `step` changes the state at an instruction, and the gate's edges add kPassed.
template <class Step>
States propagate(const Source& source, const Paths& paths, const Gate& gate, const Lapse& lapse,
                 std::optional<unsigned> thread, Step step) {
  const ir::Kernel& kernel = source.kernel;
  std::vector<uint8_t> before(kernel.instructions.size(), kEverything), on_entry(kernel.blocks.size(), kEverything);
  Marks is_reached(kernel.blocks.size());
  on_entry[0] = lapse.starts_passed ? kEverything : kFenced;
  is_reached[0] = true;
  for (bool changed = true; std::exchange(changed, false);) {
    for (BlockId id = 0; id < kernel.blocks.size(); ++id) {
      const ir::Block& block = kernel.blocks[id];
      uint8_t state = is_among(lapse.headers, id) ? on_entry[id] & kFenced : on_entry[id];
      for (size_t i = 0; is_reached[id] && i < block.body.size(); ++i) {
        state = step(block.body[i], before[block.body[i]] = state);
        if (is_among(lapse.writes, block.body[i])) state &= kFenced;
      }
      for (size_t side = 0; is_reached[id] && side < block.successors.size(); ++side) {
        const BlockId next = block.successors[side];
        const bool passes = gate.edges.contains({id, side}) || gate.shortcuts.contains({id, side});
        const bool misses = gate.reads.size() == 1 && gate.misses.contains({id, side});
        const uint8_t met = on_entry[next] & (state | (passes ? kPassed | kTested : 0) | (misses ? kFenced : 0));
        if (!paths.may_take(id, side, thread) || (is_reached[next] && met == on_entry[next])) continue;
        on_entry[next] = met;
        is_reached[next] = changed = true;
      }
    }
  }
  return {std::move(before), std::move(on_entry)};
}

/// With `cut`, other threads need only have met the writer within the present turn of that loop.
Fenced find_fenced(const Source& source, const Paths& paths, std::span<const ValueId> writes, bool by_thread,
                   BlockId cut) {
  const ir::Kernel& kernel = source.kernel;
  const std::optional<unsigned> writer = paths.sole_thread(writes);
  const Marks beside = paths.beside(writes, writer, cut);
  Fenced released;
  for (const Fencing fencing : {kPatterns, kSequential}) {
    const auto is_fence = [&](ValueId id) { return is_device_fence(kernel[id], ir::kReleases, fencing); };
    std::vector<ValueId> relaxed(writes.begin(), writes.end());
    std::erase_if(relaxed, [&](ValueId id) { return is_ordered(kernel[id], ir::kReleases, fencing); });
    const Marks unfenced = paths.spread({.starts = relaxed, .forwards = false, .thread = writer}, is_fence).reached;
    // Other threads come before the writer only by a barrier, and with a fence on one side of that.
    const std::vector<ValueId> barriers = paths.barriers_among(unfenced);
    const Marks hasty =
        paths
            .spread({.starts = barriers, .forwards = false},
                    [&](ValueId id) { return paths.is_barrier(id) || (fencing == kSequential && is_fence(id)); })
            .reached;
    Marks& marks = released[fencing] = Marks(unfenced.size());
    for (ValueId id = 0; id < marks.size(); ++id) {
      const bool is_own = by_thread || !writer || paths.sole_thread(id) == writer;
      marks[id] = is_own ? !unfenced[id] : !beside[id] && !hasty[id];
    }
  }
  return released;
}

}  // namespace

Passed find_passed(const Source& source, const Paths& paths, const Gate& gate, const Lapse& lapse, bool by_thread) {
  const ir::Kernel& kernel = source.kernel;
  const std::optional<unsigned> reader = paths.sole_thread(gate.reads);
  const size_t count = kernel.instructions.size();
  const Marks beside_lapse = by_thread ? Marks(count) : paths.beside(lapse.writes, reader);
  Passed passed{Marks(count), Marks(kernel.blocks.size()), {Marks(count), Marks(count)}};
  for (const Fencing fencing : {kPatterns, kSequential}) {
    const auto fence = [&](ValueId id, uint8_t state) -> uint8_t {
      if (is_among(gate.reads, id))
        return state & ~(kMet | kBlockFenced | (is_ordered(kernel[id], ir::kAcquires, fencing) ? 0 : kFenced));
      return is_device_fence(kernel[id], ir::kAcquires, fencing) ? state | kFenced : state;
    };
    const States own = propagate(source, paths, gate, lapse, reader, fence);
    const States any = propagate(source, paths, gate, lapse, {}, [&](ValueId id, uint8_t state) -> uint8_t {
      if (paths.is_barrier(id) && !by_thread)
        return state | kMet | (own.before[id] & kPassed) | ((own.before[id] & kFenced) != 0 ? kBlockFenced : 0);
      if (fencing == kSequential && (state & kMet) != 0 && is_device_fence(kernel[id], ir::kAcquires, fencing))
        state |= kBlockFenced;
      return fence(id, state);
    });
    for (ValueId id = 0; id < count; ++id) {
      const bool is_reader = reader && paths.sole_thread(id) == reader;
      const uint8_t state = is_reader ? own.before[id] | any.before[id] : beside_lapse[id] ? 0 : any.before[id];
      const bool has_read = is_reader || (!gate.is_forwarded && (state & kTested) != 0);
      passed.gate[id] = (state & kPassed) != 0;
      passed.acquired[fencing][id] =
          passed.gate[id] && ((state & kBlockFenced) != 0 || ((state & kFenced) != 0 && has_read));
    }
    for (BlockId id = 0; id < kernel.blocks.size(); ++id) passed.on_entry[id] = (own.on_entry[id] & kPassed) != 0;
  }
  return passed;
}

Gate read_anew(const Paths& paths, Gate gate, std::span<const ValueId> writes) {
  std::erase_if(gate.edges, [&](const auto& entry) -> bool {
    const ValueId read = entry.second;
    std::vector<ValueId> others(writes.begin(), writes.end());
    std::erase(others, read);
    return paths.spread({.starts = others}, [&](ValueId id) { return id == read; }).is_left[entry.first.first];
  });
  return gate;
}

Fenced find_released(const Source& source, const Paths& paths, std::span<const ValueId> writes, bool by_thread) {
  return find_fenced(source, paths, writes, by_thread, ir::kNone);
}

Fenced find_released_in_turn(const Source& source, const Paths& paths, ValueId write) {
  const std::vector<BlockId> loops = paths.loops_around(write);
  Fenced released = find_fenced(source, paths, {&write, 1}, false, loops.empty() ? ir::kNone : loops.back());
  const Marks later = paths.after(write);
  for (Marks& marks : released) {
    for (ValueId id = 0; id < marks.size(); ++id) {
      if (later[id] && !paths.is_written_before(id, write)) marks[id] = false;
    }
  }
  return released;
}

}  // namespace syncprove::global
