// The one notion behind all protocols. A write to a word *releases* the accesses that a fence, and for other threads
// a block barrier, has put before it. A thread *acquires* those once it is past a gate on that word and a fence.
#pragma once

#include "global/gates.h"

namespace syncprove::global {

/// By the two ways in which fences make an order (PTX ISA, "Release and Acquire Patterns", "Fence-SC Order"). Either
/// each is in the thread that writes or reads the word, or each is a `fence.sc`, as `__threadfence()` is, anywhere on
/// its side of the word. Both sides of a handover must use the same.
using Fenced = std::array<Marks, 2>;

inline bool is_either(const Fenced& marks, ir::ValueId id) { return marks[0][id] || marks[1][id]; }
inline bool hands_over(const Fenced& released, ir::ValueId from, const Fenced& acquired, ir::ValueId to) {
  return (released[0][from] && acquired[0][to]) || (released[1][from] && acquired[1][to]);
}

/// After what a gate has to be passed again.
struct Lapse {
  std::vector<ir::BlockId> headers = {};  ///< Each turn of these loops
  std::vector<ir::ValueId> writes = {};   ///< Made by the threads that read
  bool starts_passed = false;
};

struct Passed {
  Marks gate;       ///< The block is past the gate
  Marks on_entry;   ///< The same by block, for the thread that reads
  Fenced acquired;  ///< It is also ordered after what was released to the word
};

/// With `by_thread`, only a thread's own test counts.
Passed find_passed(const Source& source, const Paths& paths, const Gate& gate, const Lapse& lapse, bool by_thread);

/// The gate without the tests whose value may have been read before the last of these writes.
Gate read_anew(const Paths& paths, Gate gate, std::span<const ir::ValueId> writes);

/// The accesses that the next of these writes releases, if one follows: those of the block if only one thread writes,
/// and otherwise, or with `by_thread`, the writer's own.
Fenced find_released(const Source& source, const Paths& paths, std::span<const ir::ValueId> writes, bool by_thread);

/// The accesses of a block that are released by this write of one thread, in the same turn of each loop around both.
Fenced find_released_in_turn(const Source& source, const Paths& paths, ir::ValueId write);

}  // namespace syncprove::global
