// A gate is a test of a word in global memory that a block gets past only once the word has had some value: the end of
// a poll, or the branch on a ticket.
#pragma once

#include "global/paths.h"

namespace syncprove::global {

struct Gate {
  enum class Test : uint8_t { Equal, AtLeast, NotZero };

  Value address = nullptr;
  Test test = Test::Equal;
  Value target = nullptr;
  bool is_polled = false;  ///< Reading it leaves the word as it is
  std::vector<ir::ValueId> reads;
  std::set<std::pair<ir::BlockId, size_t>> edges;  ///< A block, and the way out of it on which the test has held
  bool is_forwarded = false;                       ///< The thread that tests need not be the one that read
};

/// Whether the access is a load, or an atomic that stands for one, as `atomicAdd(word, 0)` does.
bool only_reads(const ir::Kernel& kernel, ir::ValueId access);

std::vector<Gate> find_gates(const Source& source, const Paths& paths, Translator& translator,
                             Polynomials& polynomials);

/// The two ways in which fences make an order (PTX ISA, "Release and Acquire Patterns", "Fence-SC Order").
enum class Fencing : uint8_t {
  Patterns,    ///< Each is in the thread that writes or reads the word
  Sequential,  ///< Each is a `fence.sc`, as `__threadfence()` is, anywhere on its side of the word
};

struct Passed {
  Marks gate;      ///< The block is past the gate
  Marks acquired;  ///< And is ordered after what was released to the word
};

Passed find_passed(const Source& source, const Paths& paths, const Gate& gate, Fencing fencing);

/// The accesses of a block that are released by this write, which one thread makes once.
Marks find_released(const Source& source, const Paths& paths, ir::ValueId write, Fencing fencing);

}  // namespace syncprove::global
