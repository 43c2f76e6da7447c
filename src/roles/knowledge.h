// What follows from the conditions that hold on a path. Equalities are applied as changes of variable: once a loop has
// ended with n = 8 q + 5, the stage `n % 4` at which the next one starts is plainly 1.
#pragma once

#include <deque>

#include "domain/solver.h"
#include "domain/substitution.h"
#include "roles/bounds.h"

namespace syncprove::roles {

/// A number is `offset` plus a multiple of `modulus`, which may be 0.
struct Congruence {
  Value number = nullptr;
  int64_t offset = 0;
  int64_t modulus = 0;
};

class Knowledge {
 public:
  Knowledge(domain::Algebra& algebra, domain::Solver& solver, Conditions facts);

  const Conditions& facts() const { return facts_; }
  const Bounds& bounds() const { return bounds_; }
  /// An equal value that is as simple as the facts make it.
  Value simplify(Value value);
  /// Replaces the conditions, minima, maxima and wraparounds in a value that the facts about their own symbols settle.
  Value settle_choices(Value value);
  /// Nothing if both outcomes may be possible. The condition must be the same in all threads.
  std::optional<bool> decide(Value condition);
  bool proves(Value condition);
  /// Whether no input meets the facts. Each was possible when it was added, as far as a quicker test could tell.
  bool is_contradictory();
  /// The same as `decide`, but only by what the facts say outright.
  std::optional<bool> look_up(Value condition);
  /// As far as the facts say outright.
  domain::Range range_of(Value value);
  /// What is left of its equalities when their other unknowns are forgotten.
  const std::vector<Congruence>& congruences();

 private:
  void solve_equalities();
  bool solve(Value zero);
  Value settle_choice(const domain::Atom& atom);
  /// The value itself, if the facts show that taking it modulo a register's size changes nothing; else null.
  Value unwrap(Value number, int64_t modulus);
  std::optional<bool> decide_locally(Value condition);
  bool refutes(Value simple);

  domain::Algebra& algebra_;
  domain::Solver& solver_;
  Conditions facts_;
  Bounds bounds_;
  std::optional<Bounds> simple_bounds_;
  Conditions simple_facts_;
  std::vector<Congruence> congruences_;
  std::deque<domain::Substitution> rules_;  ///< To be applied in order
  std::unordered_map<Value, Value> settled_;
  std::unordered_map<Value, Value> simplified_;
};

}  // namespace syncprove::roles
