// One comparison of a kernel's global accesses, with some things about its launch taken as given.
#pragma once

#include "global/buffers.h"
#include "global/grid_barriers.h"
#include "global/races.h"
#include "ir/access_patterns.h"

namespace syncprove::global {

/// What all attempts share.
struct Facts {
  Facts(const Source& from, ordering::Walker& walks, Memory& kept);

  Givens with_known(Givens givens) const;
  /// Leaves later attempts not much more than this work.
  void expect_little(uint64_t work);
  const Paths& paths() { return known_paths ? *known_paths : known_paths.emplace(source); }

  const Source& source;
  ordering::Walker& walker;
  Memory& memory;
  const ir::AccessPatterns patterns;
  const Multiples known_sizes;
  uint64_t work_limit = 0;    ///< For each attempt
  bool is_walk_lost = false;  ///< It has been too much for one attempt, and would be for the next
  std::optional<Paths> known_paths;
  std::optional<GridBarriers> barriers;
  std::optional<Buffers> buffers;
  Tickets tickets;
};

struct Attempted {
  Races races;
  size_t cleared = 0;  ///< The first buffers, in which nothing is suspected
  Multiples divisors;  ///< See Translator::divisors
};

Attempted attempt(Facts& facts, Givens givens, std::span<const std::vector<values::EventId>> buffers, Aim aim);

std::vector<Access> accesses_of(const Source& source, std::span<const values::EventId> buffer);

}  // namespace syncprove::global
