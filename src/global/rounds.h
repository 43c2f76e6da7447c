// Grid barriers cut a run into rounds. All blocks come to them in the same order, so two accesses of one round are
// also in the same turn of the loops around them, or in neighbouring turns.
#pragma once

#include "global/paths.h"

namespace syncprove::global {

class Rounds {
 public:
  /// Every block runs the arrivals if any does: in its `leader`, or without one in all threads.
  Rounds(const Source& source, const Paths& paths, std::vector<ir::ValueId> arrivals, std::optional<unsigned> leader);

  /// A way for two accesses to be in one round.
  struct Case {
    std::vector<ir::BlockId> same;    ///< They are in the same turn of these loops, the outermost first
    ir::BlockId shifted = ir::kNone;  ///< In this one, the next within, one of them is a turn ahead
    size_t ahead = 0;
  };

  /// For accesses that are never made while their block is at a barrier.
  std::vector<Case> cases(ir::ValueId first, ir::ValueId second);

 private:
  /// One turn of a loop, or all of the kernel.
  struct Turn {
    std::vector<Marks> rounds;  ///< What follows its start, and then each arrival, before the next arrival
    Marks tail;                 ///< What may follow its last arrival
    bool always_arrives = false;
  };

  Paths::Spread spread(Paths::Route route) const;
  const Turn& turn_of(ir::BlockId header);

  const Source& source_;
  const Paths& paths_;
  std::vector<ir::ValueId> arrivals_;
  std::optional<unsigned> leader_;
  std::map<ir::BlockId, Turn> turns_;
};

}  // namespace syncprove::global
