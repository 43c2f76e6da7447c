#pragma once

#include "fuzz/blackwell/builder.h"

namespace syncprove::fuzz::blackwell {

/// The loop over tiles that every role runs: one tile, a counted number, or as many as cluster launch control grants.
class Tiles {
 public:
  enum class Schedule : uint8_t { Single, Counted, Stolen };

  /// All threads of the cluster must follow a stolen schedule.
  Tiles(Builder& builder, Schedule schedule);

  /// One warp of the cluster's first block asks for the next tile: the one in which `asks` holds.
  Block repeat(Block body, const Expr& asks = 0) const;

  const Schedule schedule;

 private:
  Block request(const Cursor& cursor) const;
  /// The variable after `has_more` gets the tile.
  Block receive(const Cursor& cursor, const Expr& has_more) const;

  Builder& builder_;
  int slots_;
};

}  // namespace syncprove::fuzz::blackwell
