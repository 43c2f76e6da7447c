// The barrier of cooperative groups, `grid.sync()`. It is known by the word in which the blocks meet, whose address
// only the driver has, and is trusted as `bar.sync` is.
#pragma once

#include "global/rounds.h"

namespace syncprove::global {

class GridBarriers {
 public:
  GridBarriers(const Source& source, const Paths& paths);

  /// Whether a barrier lies between the two, whichever blocks run them.
  bool separate(ir::ValueId first, ir::ValueId second) const;
  bool is_used() const { return !intervals_.empty(); }

  Marks is_own;      ///< The accesses that make up the barriers
  Marks is_pending;  ///< What a block does between its arrival and the end of its wait
  std::optional<Rounds> rounds;
  std::vector<values::Problem> problems;

 private:
  std::vector<Marks> intervals_;
};

}  // namespace syncprove::global
