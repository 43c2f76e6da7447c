// What an edit may rest on. A verdict may print assumptions, but nobody reads those of an edit once it has shipped. So
// the kernel is analysed again with none: sums wrap, an access that is not proved in bounds may touch any shared
// variable, and a plain global load, or a shared one that may race, gives each thread a value of its own.
//
// That analysis need not be free of conflicts. An edit keeps the order of every pair that may collide in it.
#pragma once

#include <memory>
#include <span>

#include "check/analysis.h"

namespace syncprove::check {

enum class Allowance : uint8_t { Nothing, IdleBarriers, Everything };

struct EditBasis {
  std::unique_ptr<Subject> subject;
  std::vector<std::unique_ptr<Analysis>> analyses;
  Allowance allowance = Allowance::Nothing;

  /// Whether no two threads can collide in shared memory, but to store one value.
  bool is_race_free() const;
};

/// The launches of a proof, under every election: the few that stand for all in a verdict do not in an edit, which must
/// also keep the orders of accesses that may race. None if that is too much.
std::vector<values::Launch> launches_for_edits(std::span<const std::unique_ptr<Analysis>> analyses);

/// It allows everything if each launch's graph is faithful.
EditBasis analyse_strictly(ir::Kernel kernel, std::span<const values::Launch> launches);

/// With no analysis, for a kernel that is not proved.
EditBasis basis_for_idle_barriers(ir::Kernel kernel);

}  // namespace syncprove::check
