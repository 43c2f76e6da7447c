// Values for some symbols with which two threads may well meet their conditions. Nothing trusts them: they only say
// where a concrete run should look.
#pragma once

#include "domain/solver.h"

namespace syncprove::domain {

/// Two threads, each with what must hold in it.
struct Scenario {
  std::array<Party, 2> parties;
  std::array<unsigned, 2> threads{};
};

using Model = std::vector<std::pair<const Atom*, int64_t>>;

/// Fixes the symbols one by one, each to its preferred value if that can be, or else to the smallest that can,
/// positive ones first. Symbols that the scenario does not mention are left out.
std::optional<Model> find_model(Algebra& algebra, Solver& solver, Scenario scenario, const Model& preferred);

}  // namespace syncprove::domain
