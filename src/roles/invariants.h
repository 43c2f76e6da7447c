// Which facts hold in all the states that a checkpoint stands for. Guesses come from each state's own facts, put in
// terms of the checkpoint's variables; only those that every state proves are kept.
#pragma once

#include "roles/knowledge.h"
#include "roles/lattice.h"

namespace syncprove::roles {

/// One of the states: what it knows, and what the checkpoint's variables are in it.
struct Instance {
  Knowledge* knowledge = nullptr;
  Row variables;
  Row lengths;
};

/// Maps each atom that is one of the first lengths, give or take a constant, to what the same register holds among the
/// second. Substituting a tile's number into an intricate length seldom gives the form that computing it anew does.
void pair_lengths(domain::Algebra& algebra, const Row& from, const Row& to, domain::Substitution& substitution);

class InvariantFinder {
 public:
  /// `stand_ins` are symbols like `variables` that occur nowhere else: a state may hold earlier values of those.
  InvariantFinder(domain::Algebra& algebra, const Lattice& lattice, Row variables, Row stand_ins, Row lengths,
                  std::vector<Instance> instances, bool thorough);

  /// Guesses those facts of the earliest instance, or the latest, that are wanted.
  void guess_facts(const std::function<bool(Value)>& is_wanted, bool of_latest = false);
  /// Guesses all the facts of each instance, and lines through them.
  void guess_widely();
  /// For the distance from a counter to what it is compared with.
  void guess_signs(Value gap);
  void guess_remainder(Value gap, int64_t modulus);
  /// A loop that looks some turns ahead knows that far how near its end is.
  void guess_distance(Value gap);
  /// Guesses that `difference` is the number that it seems to be in the latest instance, if need be with `skipped` as
  /// 0.
  void guess_constant(Value difference, Value skipped);
  /// A loop that has ended leaves its length known up to whole turns of the ring.
  void guess_congruences();
  /// Returns whether it holds.
  bool guess(Value condition);
  Conditions invariants() const { return Bounds(algebra_, invariants_).tightened(); }

 private:
  /// The facts in terms of the stand-ins, and the sums that are 0 in this state but tie a variable to no symbol.
  std::pair<Conditions, Row> translated(const Instance& instance, Conditions facts);
  /// Null if the value mentions a symbol that the checkpoint forgets.
  Value in_variables(Value value);
  void extrapolate(size_t instance, Value fact, Value zero, const Lattice::Column& column);

  domain::Algebra& algebra_;
  const Lattice& lattice_;
  Row variables_;
  Row stand_ins_;
  Row lengths_;
  std::vector<Instance> instances_;
  bool thorough_;  ///< Otherwise a sign is taken only if the facts state it outright
  std::deque<domain::Substitution> in_instance_;
  Conditions invariants_;
  std::unordered_map<Value, bool> tried_;
};

}  // namespace syncprove::roles
