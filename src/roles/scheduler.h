// The first phase for kernels whose warps have different roles. It runs one schedule of the whole cluster on abstract
// values, for every input and trip count, and records it as an event graph.
//
// One schedule is enough if arrivals and waits pair up the same way in all of them. The second phase checks that
// (ordering/phases.h), and then finds any two accesses that the pairing leaves unordered.
#pragma once

#include "roles/channels.h"
#include "roles/checkpoints.h"
#include "roles/input_bounds.h"
#include "roles/pacing.h"
#include "values/interpreter.h"

namespace syncprove::roles {

/// Thrown when a state cannot go on, after any problem has been reported.
struct DeadEnd {};

class Scheduler {
 public:
  Scheduler(values::Context& context, InputBounds& input_bounds);

  values::EventGraph run();

 private:
  /// What a step leaves the strand free to do.
  enum class Step : uint8_t {
    Done,
    Interrupted,  ///< It waits, or the strands have changed and must be looked at anew
  };

  // scheduler.cpp
  void look_again();
  /// Returns false if it stopped at `last_step_`, with states left to explore.
  bool explore_all(bool thorough);
  uint64_t work() const { return context_.steps + context_.solver.work(); }
  void explore(State state);
  Strand& strand() { return state_.strands[current_]; }
  bool has_whole_warps() { return (strand().lanes().whole_warps() & state_.living(strand().rank)) == strand().lanes(); }
  Focus* focus_on(const LaneMask& lanes);
  void set_lanes(Strand& strand, const LaneMask& lanes);
  void insert(Strand strand);
  void take_viewpoint();
  values::World world();
  void record(values::Event event, const Strand& by);
  [[noreturn]] void fail(values::Problem::Kind kind, std::vector<ir::SiteId> sites, std::string reason);
  ir::ValueId instruction_at(const Strand& waiting) const;

  // control.cpp
  void run_strand();
  Step execute(ir::ValueId id);
  Step leave_block();
  Step take_branch(size_t side);
  Step follow_edge(ir::BlockId target);
  Step enter_block();
  /// Makes the running strand one with another that is at the same instruction.
  void merge_with(const Strand& sibling);
  Step wait_for_warp();
  Step run_quietly(ir::BlockId first, ir::BlockId end);
  void split(const std::vector<LaneMask>& parts, ir::BlockId join);
  /// Splits the strand, or gives it symbols of its own, so that these values become the same in all its threads.
  Step make_uniform(const std::vector<Value>& values, ir::SiteId site, ir::BlockId join, bool as_indices = false);
  bool release_rejoining();
  void exit();
  Value operand(ir::ValueId id) { return (*strand().focus)(evaluator_.value_of(strand().group, id)); }
  /// The same in all runs that the state stands for, but for the origins of rings.
  Value settled_place(ir::ValueId id) { return decider_.settle(state_, operand(id)); }
  Value settled(ir::ValueId id) {
    const Value value = settled_place(id);
    rings_.require_absolute(value);
    return value;
  }

  // positions.cpp
  /// For the test by which the running strand leaves the loop over a tile's steps.
  void land_positions(ir::Loop loop, Value test);
  /// The length of that loop less the turns that it has made, which is now known to be 0; or null.
  Value closed_gap(Value test);
  void land_positions(Strand& holder, Value zero);

  // preconditions.cpp
  Step assume(ir::ValueId id);
  /// Takes note that a block lies in the grid, in each dimension whose size the precondition speaks of.
  void place_in_grid(ir::ValueId precondition);

  // mbarriers.cpp
  uint32_t locate(Value address, const LaneMask& lanes, ir::SiteId site, std::optional<unsigned> rank = {});
  Phase& phase_of(uint32_t channel, ir::ValueId id);
  Value total(Value amount, const LaneMask& lanes, ir::SiteId site);
  void contribute(uint32_t channel, ir::ValueId id, const LaneMask& lanes, values::Contribution kind);
  void complete_if_due(uint32_t channel, ir::ValueId id);
  void complete(uint32_t channel, ir::ValueId id);
  /// Ends the phases whose bytes are only now known to have all come.
  void complete_overdue();
  void require_known_end(const Phase& phase, ir::SiteId site);
  void expire_tokens(uint32_t channel, bool parity);
  Value parity_of_token(Value token, uint32_t channel, ir::SiteId site);
  void touch(ir::ValueId id, const LaneMask& lanes, const values::Access& access);
  void end_mbarrier(uint32_t channel, ir::ValueId id);
  void report_narrow_waits();
  void signal(ir::ValueId id, uint32_t channel, const LaneMask& lanes, Value amount);
  Step signal(ir::ValueId id);
  /// Nothing once `channel` and `parity` of the strand are those that the instruction names.
  std::optional<Step> aim_at_phase(ir::ValueId id);
  Step peek_phase(ir::ValueId id);
  Step await_phase(ir::ValueId id);
  Step bulk_copy(ir::ValueId id);
  Value infer_box(ir::ValueId id, uint32_t channel, const LaneMask& lanes);

  // cells.cpp
  std::optional<uint32_t> find_cell(const ir::Instruction& access, int64_t offset = 0);
  Value cell_address(const ir::Instruction& access);
  /// Returns whether the strand's warps use different cells, and have been split.
  bool split_by_cell(const ir::Instruction& access);
  /// Null unless its contents are known.
  Phase* contents_of(std::optional<uint32_t> cell);
  /// Nothing if it is to be run as an ordinary access.
  std::optional<Step> use_cell(ir::ValueId id);
  std::optional<Step> load_cells(ir::ValueId id, const LaneMask& lanes);
  std::optional<Step> store_cells(ir::ValueId id, const LaneMask& lanes);
  void set_cell(ir::ValueId id, uint32_t cell, const LaneMask& lanes, Value value, bool is_choice);
  void read_cell(ir::ValueId element);
  void touch_cell(ir::ValueId id, uint32_t cell, const LaneMask& lanes, values::Event::Kind kind,
                  ir::Strength strength);
  bool clear_bits(ir::ValueId id, uint32_t cell, const LaneMask& lanes, Value kept);
  Step count_down(ir::ValueId id);
  Step meet_in_word(ir::ValueId id);
  void leave_word(const Strand& waiting);

  // allocations.cpp
  Step manage_tensor_memory(ir::ValueId id);
  /// Changes the state for one block. Its events are left to its own strand.
  void allocate(const Strand& warp, Value base);
  void free(const Strand& warp);
  int64_t columns_of(const Strand& warp);
  void replace_everywhere(domain::Substitution& substitution, std::optional<unsigned> rank = {});

  // barriers.cpp
  Step arrive_at_barrier(ir::ValueId id);
  /// Adds the strand to a round of a barrier that counts this many threads, or all if 0.
  void join_round(ir::ValueId id, uint32_t channel, int64_t threads);
  void count_arrival(ir::ValueId id, uint32_t channel);
  void release_named(uint32_t channel, ir::ValueId id);
  void release_block(uint32_t channel);
  void resume_from_barrier(const std::vector<Strand*>& waiting);
  Step cluster_barrier(ir::ValueId id);
  void complete_cluster_barrier();
  [[noreturn]] void report_deadlock();

  values::Context& context_;
  const ir::Kernel& kernel_;
  domain::Algebra& algebra_;
  InputBounds& input_bounds_;
  values::Interpreter interpreter_;
  values::Evaluator& evaluator_;
  QuietRegions quiet_;
  Registers registers_;
  const bool has_positions_ = registers_.has_positions();
  Pacing pacing_;
  Lengths lengths_;
  Decider decider_;
  Channels channels_;
  Rings rings_;
  Checkpoints checkpoints_;
  std::map<LaneMask, Focus> focuses_;
  std::map<std::tuple<ir::ValueId, unsigned, unsigned>, Value> tensor_bases_;
  Value freed_base_ = nullptr;
  State state_;
  size_t current_ = 0;
  uint64_t last_step_ = UINT64_MAX;
  bool some_state_ends_ = false;
  bool met_precondition_ = false;
};

/// The first phase for any kernel: in lockstep where that can follow it, else by a schedule.
values::EventGraph build_event_graph(const ir::Kernel& kernel, const ir::ControlFlow& flow, const values::Slice& slice,
                                     const values::Launch& launch, domain::Algebra& algebra, domain::Solver& solver);

}  // namespace syncprove::roles
