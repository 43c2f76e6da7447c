// The first phase: runs a kernel on abstract values and records what its threads do, for every input and trip count.
//
// Threads advance in lockstep, always the group that is earliest in the block order, so that groups reconverge.
// Loaded data is unknown, so no value depends on a barrier, and one graph serves every choice of barriers.
// A loop with a short known trip count is run out; any other is summarised (loops.h).
#pragma once

#include <memory>
#include <optional>

#include "values/agreement.h"
#include "values/evaluator.h"

namespace syncprove::values {

class Loops;

/// Thrown to start again without `Lessons::exchanges_in_step`.
struct ExchangeOutOfStep {};
/// Thrown at a barrier for only some of the block's threads, which lockstep cannot follow.
struct PartialBarrier {};

class Interpreter {
 public:
  explicit Interpreter(Context& context);
  ~Interpreter();
  Interpreter(const Interpreter&) = delete;
  Interpreter& operator=(const Interpreter&) = delete;

  EventGraph run();
  /// Calls a function that fills the graph, and notes there what it relied on, or why it gave up.
  void guard(const std::function<void()>& explore);
  /// Runs an instruction that cannot hold the group up.
  void execute(World& world, Group& group, ir::ValueId id);
  /// Whether all the lanes that these threads name in a mask are among them, or have exited.
  bool is_converged(const World& world, Value guard, Value members);
  /// Takes a condition that every run meets from its start, and narrows the inputs by it. Nothing but the group may
  /// have been computed from them yet.
  void learn_for_good(Group& group, Value condition);

  Evaluator& evaluator() { return evaluator_; }
  bool has_met_precondition() const { return met_precondition_; }

  /// Runs the worlds until every group has exited, left the region or reached its back edge.
  std::vector<World> run_region(std::vector<World> worlds, ir::Loop region);
  /// Adds a group to a world, joining it with one that is at the same place.
  void insert(World& world, Group group);

 private:
  std::optional<size_t> next_group(const World& world, ir::Loop region) const;
  void advance(World world, size_t index, ir::Loop region, std::vector<World>& out);
  void run_block(World world, Group group, std::vector<World>& out);
  void follow_edge(World& world, Group group, ir::BlockId target);
  std::array<bool, 2> possible_sides(const Group& group, const std::array<Value, 2>& sides);
  void branch(World world, Group group, std::vector<World>& out);
  /// Takes a condition as a precondition. Returns false if the world cannot meet it.
  bool require(World& world, Group& group, Value condition);

  // preconditions.cpp
  void learn(World& world, Group& group, Value condition);
  void rewrite_by(World& world, Group& group, Value condition, bool may_rename);

  // merging.cpp
  void merge_worlds(std::vector<World>& worlds);
  bool can_merge(const World& a, const World& b, bool forced) const;
  void merge(World& into, World other);

  // barriers.cpp
  void require_whole_block(const Group& group, const ir::Instruction& barrier);

  void pass_warp_barrier(World& world, Value guard, Value members, const std::vector<ir::ValueId>& instructions);
  void check_exchange(const World& world, const Group& group, const ir::Instruction& exchange);
  bool release_warp_barrier(World& world);
  bool release_barrier(World& world);
  void report_meeting(const World& world, const std::vector<Group>& met);
  std::vector<Group> take_groups(World& world, Group::State state);
  ir::ValueId instruction_at(const Group& group) const { return kernel_.blocks[group.block].body[group.offset]; }

  // collectives.cpp
  /// Why the lanes of an Op::Meet may not meet, or null.
  const char* doubt_meeting(const World& world, const Group& group, ir::ValueId id);
  bool is_carried_mask(ir::ValueId mask, ir::BlockId user);
  /// Also notes what that rests on.
  bool agree_on(const std::vector<ir::ValueId>& conditions, const Agreement::Pairs& pairs);
  const char* doubt_voted_mask(const Group& group, ir::ValueId id, Value guard, Value members);
  /// Whether the lanes in each mask take the same way at each branch that leads to it, or else are bound to exit.
  bool come_together(ir::ValueId meet, const LaneMask& lanes, domain::Lanes masks, bool may_exit);

  Context& context_;
  const ir::Kernel& kernel_;
  const Slice& slice_;
  domain::Algebra& algebra_;
  Recorder& recorder_;
  Evaluator evaluator_;
  std::unique_ptr<Loops> loops_;
  /// Lanes that ran a warp-wide instruction while others of their warp stood at a barrier. They may be waiting there
  /// still, so it does not count that they have since exited.
  LaneMask ahead_;
  std::map<ir::BlockId, uint64_t> wasted_on_branch_;
  std::map<std::tuple<ir::BlockId, ir::ValueId, bool, Agreement::Pairs>, bool> together_;
  std::map<std::pair<ir::ValueId, ir::BlockId>, bool> carried_masks_;
  Conditions stated_;  ///< By the user
  bool met_precondition_ = false;
};

/// Whether each of the lanes is in its own mask, and has the same mask as those of them that it names.
bool masks_are_sound(const LaneMask& lanes, domain::Lanes masks);

/// Calls `explore` until it learns no more Lessons.
EventGraph build_event_graph(const ir::Kernel& kernel, const ir::ControlFlow& flow, const Slice& slice,
                             const Launch& launch, domain::Algebra& algebra, domain::Solver& solver,
                             const std::function<EventGraph(Context&)>& explore);

}  // namespace syncprove::values
