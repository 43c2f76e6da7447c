// A gate is a test of a word in global memory that a thread gets past only once the word has had some value: the end
// of a poll, or the branch on a ticket.
#pragma once

#include "global/paths.h"

namespace syncprove::global {

/// A block, and a way out of it.
using Edge = std::pair<ir::BlockId, size_t>;

struct Gate {
  enum class Test : uint8_t { Equal, AtLeast, Unequal };

  /// Makes it a gate that either of the two lets through.
  void join(const Gate& other);

  Value address = nullptr;
  Test test = Test::Equal;
  Value target = nullptr;
  bool is_polled = false;  ///< Reading it leaves the word as it is
  std::vector<ir::ValueId> reads;
  /// Those on which the test has held, each with the read that it is about; kNone for any earlier one.
  std::map<Edge, ir::ValueId> edges;
  std::set<Edge> shortcuts;   ///< On these the target is below 1, which the word meets from the start
  std::set<Edge> misses;      ///< On these a ticket has failed the test
  bool is_forwarded = false;  ///< The thread that tests need not be the one that read
};

/// Whether the access is a load, or an atomic that stands for one, as `atomicAdd(word, 0)` does.
bool only_reads(const ir::Kernel& kernel, ir::ValueId access);
bool is_atomic(const ir::Instruction& step, ir::AtomicOp kind);
/// Whether it is strong for all threads of the grid.
bool is_signal(const ir::Instruction& access);
/// Whether the module itself gives no reason to doubt that the word of this access is zero at launch.
bool may_start_at_zero(const ir::Kernel& kernel, ir::ValueId access);

/// The value that a load from a shared word gives, if one thread has surely stored it before a barrier; else kNone.
ir::ValueId stored_for(const Source& source, const Paths& paths, const ir::Instruction& element);

std::vector<Gate> find_gates(const Source& source, const Paths& paths, Translator& translator,
                             Polynomials& polynomials);

}  // namespace syncprove::global
