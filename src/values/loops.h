// Loops. One with a short, known trip count is run out. Any other is summarised: its body is analysed for an unknown
// iteration q >= 0, with each carried value described as induction.h says, and the back edge records q := q + 1.
//
// If threads can leave in different iterations, those that remain are still all in iteration q. After the loop each
// thread has its own copy of q and of everything else that was born inside.
#pragma once

#include <map>

#include "values/induction.h"
#include "values/interpreter.h"

namespace syncprove::values {

/// What has been learned about a loop, for all entries into it. It gets coarser until a pass confirms it.
struct LoopPlan {
  bool summarised = false;
  Level divergence = Level::Block;  ///< Among which threads the trip count is the same
  bool leavers_wait = false;        ///< Threads that leave early go on living
  std::vector<uint32_t> slots;
  std::vector<Induction> carried;
};

class Loops {
 public:
  Loops(Context& context, Interpreter& interpreter, Evaluator& evaluator)
      : context_(context), interpreter_(interpreter), evaluator_(evaluator) {}

  /// Takes a group from a loop's header to its exits. The world's other groups wait.
  std::vector<World> run(World world, Group group, bool may_peel = true);
  /// A loop that an unknown condition can end is not worth running out.
  void note_unknown_branch(const ir::Block& block);

 private:
  struct Unrolling {
    ir::Loop loop;
    bool abandoned = false;
  };

  LoopPlan& plan_for(ir::BlockId header);
  std::optional<std::vector<World>> unroll(const World& entry, ir::Loop loop);
  /// Whether it carries a register that its first iteration may be the one to set.
  bool starts_unset(const Group& entry, ir::Loop loop, const LoopPlan& plan) const;
  /// Runs the first iteration by itself, and then the rest.
  std::vector<World> peel(const World& entry, ir::Loop loop);
  std::vector<World> summarise(const World& entry, ir::Loop loop, LoopPlan& plan);

  Context& context_;
  Interpreter& interpreter_;
  Evaluator& evaluator_;
  std::map<ir::BlockId, LoopPlan> plans_;
  std::vector<Unrolling> unrollings_;
  int peeling_ = 0;
};

/// One pass over a loop's body. Returns the worlds after the loop, or nothing if the plan had to change.
std::optional<std::vector<World>> try_summary(Context& context, Interpreter& interpreter, Evaluator& evaluator,
                                              LoopPlan& plan, const World& entry, ir::Loop loop,
                                              const domain::Atom* counter);

/// Takes the group that is at the loop's back edge out of a world.
std::optional<Group> take_returning_group(World& world, ir::Loop loop);

/// What holds at the top of every iteration, found among the conditions under which the loop goes round.
Conditions find_invariants(Context& context, const Group& entry, const std::vector<Group>& returning,
                           const domain::Atom* counter);

/// The one world in which all threads have left a loop that they leave in different iterations.
World join_divergent_exits(Context& context, Interpreter& interpreter, const World& entry, std::vector<World> exits,
                           const domain::Atom* counter, Level level, bool some_exit_inside);

}  // namespace syncprove::values
