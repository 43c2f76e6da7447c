// In a programmatic dependent launch the grid before may still be writing, until `griddepcontrol.wait`.
#pragma once

#include "global/sharing.h"

namespace syncprove::global {

struct Source;

struct EarlyAccess {
  ir::ValueId access = ir::kNone;
  ir::ParameterField pointer;
  bool is_non_coherent = false;  ///< It follows the wait, but may give what the bytes held before
  bool overwrites = false;       ///< The grid before only reads the bytes
};

struct EarlyAccesses {
  std::vector<EarlyAccess> known;    ///< To what the grid before is known to use
  ir::ValueId doubtful = ir::kNone;  ///< One to what it may use
  bool rests_on_order = false;       ///< Some access may follow only another thread's wait
};

/// The accesses that are not shown to come after those of the grid before.
EarlyAccesses find_early_accesses(const Source& source, const Sharings& sharings);

bool awaits_grid(const ir::Instruction& step);

}  // namespace syncprove::global
