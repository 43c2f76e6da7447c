// Answers questions about a state by forking it: the state goes on with one answer, and a copy of it is kept for each
// other one. A copy repeats the step that asked, so a step must ask all its questions before it changes anything.
#pragma once

#include <memory>

#include "roles/state.h"
#include "values/evaluator.h"

namespace syncprove::roles {

class Decider {
 public:
  explicit Decider(values::Context& context) : context_(context), algebra_(context.algebra) {}

  /// Whether a value is a known number, or a known place in shared memory or in a ring.
  bool is_fixed(Value value) const;
  Knowledge* knowledge_of(const Conditions& facts);
  void assume(State& state, Value condition);
  /// The condition must be the same in all threads.
  bool decide(State& state, Value condition);
  /// Either answer, for what no value of the kernel decides. It must be the last question of its step.
  bool toss(State& state);
  /// The condition with every part decided that is the same in all threads.
  Value resolve(State& state, Value condition);
  /// The value with every such condition decided that it has as a number.
  Value resolve_choices(State& state, Value value);
  /// The value with its stages, phases and choices made concrete, as far as those are the same in all threads.
  Value settle(State& state, Value value);
  /// Settles those of the values that this makes fixed.
  void settle_stages(State& state, std::vector<Value*> stages);

  static bool is_compound(Value condition);
  /// Functions of the launch with few values that decide how the roles go together: the sign of an unsigned count, or
  /// the remainder of a trip count. States that are known to differ in one are not joined.
  const std::vector<Value>& modes() const { return modes_; }
  void add_mode(Value mode);
  /// Those that some stage has been computed from, as in Summary::symbols.
  uint64_t stage_symbols() const { return stage_symbols_; }

  std::vector<State> forks;
  /// A test whose outcome follows from the facts is added to them, for a search for invariants to find.
  bool leaves_traces = false;
  /// Each tile has a length of its own, whose sign is then no mode.
  bool lengths_vary = false;

 private:
  /// The conditions must cover all cases.
  void fork(State& state, const std::vector<Value>& conditions);
  Value sharpen(Knowledge& knowledge, Value condition);
  bool split_residue(State& state, const domain::Atom& remainder);

  values::Context& context_;
  domain::Algebra& algebra_;
  std::vector<Value> modes_;
  uint64_t stage_symbols_ = 0;
  std::unordered_map<std::vector<uint32_t>, std::unique_ptr<Knowledge>, SequenceHash> known_;
};

}  // namespace syncprove::roles
