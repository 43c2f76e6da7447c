#pragma once

#include <map>

#include "domain/arithmetic.h"
#include "domain/solver.h"
#include "domain/substitution.h"
#include "ir/tensor_memory.h"
#include "values/agreement.h"
#include "values/equal_values.h"
#include "values/launch.h"
#include "values/slice.h"
#include "values/world.h"

namespace syncprove::values {

/// Columns of tensor memory that a block holds.
struct Allocation {
  unsigned rank = 0;
  Value base = nullptr;
  int64_t columns = 0;
  unsigned slot = 0;  ///< Its byte in `Access::variables`
  ir::ValueId instruction = ir::kNone;

  uint64_t bands(uint8_t which) const { return uint64_t{which} << ir::kBands * slot; }

  static constexpr unsigned kSlots = 8;
};

/// Before the columns lie two that stand for the block's right to allocate, and for an allocation's being there.
inline constexpr int64_t kPermitColumn = -2, kPresenceColumn = -1;

/// Where warps have roles: whose values are being computed.
struct Viewpoint {
  unsigned rank = 0;
  /// An equal value in the lanes that are running, which is uniform if it is the same in all of those.
  std::function<Value(Value)> focus;
  /// An equal value, by what is known on this path.
  std::function<Value(Value)> simplify;
  /// What is known on this path. It is not set while values that have been checked are only computed again.
  std::function<const Conditions&()> facts;
  const std::vector<bool>* stable_loads = nullptr;  ///< By value: it gives the same each time, in every role
  uint32_t peers_present = 0;                       ///< A bit for each block that has surely started and not yet ended
  const std::vector<Allocation>* allocations = nullptr;
};

/// One part of a bulk copy.
struct Transfer {
  Value guard = nullptr;
  Value bytes = nullptr;
  uint32_t channel = 0;
  std::optional<unsigned> rank;  ///< Of a multicast: the block that this part goes to
  bool sets_cell = false;
};

/// What earlier runs of the first phase have found out, at the price of starting again.
struct Lessons {
  /// False once a shuffle or vote has named lanes that are elsewhere: they pair up by count, so any may be out of step.
  bool exchanges_in_step = true;
  std::vector<bool> may_wrap;  ///< By value: a sum that it reads could not be shown to fit
};

/// What all parts of one run of the first phase share.
struct Context {
  const ir::Kernel& kernel;
  const ir::ControlFlow& flow;
  const Slice& slice;
  const Launch& launch;
  domain::Algebra& algebra;
  domain::Solver& solver;
  const Lessons& lessons;
  Transfers* transfers = nullptr;  ///< If it is given, it is filled in, with what is stored too
  Recorder recorder;
  Splits splits{algebra};
  uint64_t steps = 0;
  std::optional<Viewpoint> viewpoint;
  uint64_t steps_on_terms = 0;  ///< They have a limit of their own, and do not decide whether a loop is run out

  const LaneMask& lanes(const Group& group) { return algebra.possible_lanes(group.guard()); }
  /// The lanes of the group in which the condition may hold.
  LaneMask lanes_where(const Group& group, Value condition) {
    return lanes(group) & solver.possible_lanes(group.known, condition);
  }
  /// Counts work, and gives up past the limits.
  void spend(uint64_t amount, ir::SiteId site);
};

/// Gives each instruction that is not a barrier its abstract value and its events.
class Evaluator {
 public:
  explicit Evaluator(Context& context);
  Evaluator(const Evaluator&) = delete;
  Evaluator& operator=(const Evaluator&) = delete;

  void execute(World& world, Group& group, ir::ValueId id);
  /// Records that the lanes of each warp in `guard` wait for each other.
  void exchange(World& world, ir::ValueId id, Value guard, bool is_aligned);
  /// Gives an instruction its value, and no events.
  void recompute(Group& group, ir::ValueId id);
  Value value_of(const Group& group, ir::ValueId id);
  /// The value, simplified by what the group knows.
  Value current_value(const Group& group, ir::ValueId id);
  /// For a branch that decides who meets: an equal condition in the group's threads, as uniform as can be shown.
  Value sharpen(const World& world, const Group& group, Value condition);
  /// Whether the value may be that of a register that nothing has set.
  bool may_be_unset(Value value) const;
  /// From now on, the launch's parameters and sizes are given in these terms.
  void rewrite_inputs(domain::Substitution& substitution);
  /// A new symbol for any contents of a register.
  Value unknown(unsigned width, Level level, domain::Provenance provenance = {});
  /// The arithmetic for an instruction, using what this group knows.
  domain::Arithmetic& arithmetic_for(const Group& group, ir::ValueId id);
  /// For a mask that lanes have voted on or asked the hardware for: a condition that holds in exactly the lanes that
  /// are in their own mask. Those that it names agree on it. Null for any other value.
  Value named_by(Value mask);

  Agreement& agreement() { return agreement_; }

  // async_accesses.cpp
  /// Null for a tensor copy whose box is not known.
  Value copy_bytes(const Group& group, ir::ValueId id);
  /// The reason to give up then, with the flags to add.
  std::string missing_boxes() const;
  void bulk_copy(World& world, const Group& group, ir::ValueId id, const Transfer& transfer);
  /// Records an access that the schedule has resolved to one place in the running block.
  void touch(World& world, const Group& group, ir::ValueId id, Value guard, const Access& access);

  // clusters.cpp
  /// An address within its own block, and that block's rank, which is null if it cannot be told.
  std::pair<Value, Value> place_in_cluster(Value address);
  /// Reports a block that is not in the cluster, or may not be running.
  void check_peer(int64_t rank, ir::SiteId site);

  /// What an arrival gives in a phase of this parity. Only a wait on the same mbarrier can read it.
  Value token(uint32_t channel, bool parity);
  /// Whether it is one in each lane.
  bool is_token(Value value) const;
  /// What a test of this phase gives: a symbol that is 1 in the threads that have seen it end.
  Value peek(uint32_t channel, bool parity, ir::Ordering ordering);
  /// Whether all that is unknown in it are such symbols, and whether any is.
  bool is_peek(Value value) const;
  bool has_peek(Value value) const;
  /// Replaces the tokens and peeks of a phase by ones that fit none. Returns whether there are any.
  bool expire(uint32_t channel, bool parity, domain::Substitution& into);
  /// Replaces those of each phase by those of the channel and parity that `renamed` gives for it.
  void rename_phases(const std::function<std::pair<uint32_t, bool>(uint32_t, bool)>& renamed,
                     domain::Substitution& into);

  // tensor_accesses.cpp
  /// The allocation of the running block that an address is in, and the rest of the address.
  std::pair<const Allocation*, Value> find_allocation(Value address, ir::SiteId site);

  /// An address as one in shared memory, given the space that the group's next instruction names.
  Value in_shared_space(const Group& group, Value address, ir::Space space);
  /// If the value is a parameter plus a constant, words that name the flag that fixes it; else nothing.
  std::string fixing_hint(Value value, std::optional<int64_t> wanted) const;

 private:
  Value compute(const World& world, const Group& group, ir::ValueId id);
  Value compute_arithmetic(const Group& group, ir::ValueId id);
  Value compute_opaque(const Group& group, ir::ValueId id);
  Value unify(Value value, const Group& group, ir::ValueId id);
  Value across_warps(Value value, ir::ValueId id);
  Value match(const Group& group, Value mask, ir::ValueId id);
  Value parameter(const ir::Instruction& instruction);
  Value builtin(const ir::Instruction& instruction);
  Value window();
  Value address_of(uint32_t variable);
  Value in_space(const Group& group, const ir::Instruction& instruction);
  Value loaded(const World& world, const Group& group, const ir::Instruction& element);
  ir::Strength strength_of(const ir::Instruction& access) const;
  Value shuffle(const Group& group, const ir::Instruction& instruction);
  Value ballot(const Group& group, const ir::Instruction& instruction);
  Value reduce_in_warp(const Group& group, const ir::Instruction& instruction);
  /// Notes what a value that has just been computed stands for.
  void note_source(const Group& group, ir::ValueId id, Value value);
  void rely(Premise premise) { context_.recorder.rely(premise, kernel_[current_].site); }
  /// The lanes that are in the group whenever any lane of their warp is.
  LaneMask converged_lanes(const Group& group);

  /// For each thread, the lanes of its warp that take part in an exchange; nothing unless all that are named are here.
  std::optional<domain::Lanes> lanes_in_exchange(const Group& group, Value members);
  Value elect(const Group& group, const ir::Instruction& instruction);
  Value block_builtin(const ir::Instruction& instruction);
  unsigned rank() const { return context_.viewpoint ? context_.viewpoint->rank : 0; }

  // async_accesses.cpp
  void specialised_effect(World& world, const Group& group, ir::ValueId id);
  void matrix_read(World& world, const Group& group, ir::ValueId id);
  void product_access(World& world, Event event);
  /// A descriptor with the masks taken off that kept only the address bits that matter; null if they may drop more.
  Value unmask(const Group& group, Value descriptor);
  /// The upper fields of a matrix descriptor and its start address, unless they cannot be told apart.
  std::optional<std::pair<uint64_t, Value>> split_descriptor(const Group& group, ir::ValueId descriptor);
  /// The start of the first row that is read, and how many bytes are taken as read from each tile.
  std::pair<Value, uint32_t> align_to_rows(Value start, const ir::MatrixLayout& layout);

  // tensor_accesses.cpp
  std::optional<uint32_t> product_shape(const Group& group, ir::ValueId descriptor);
  void tensor_access(World& world, const Group& group, ir::ValueId id);
  void operand_read(World& world, const Group& group, ir::ValueId id);
  void not_modelled(std::string reason) {
    context_.recorder.report({Problem::Kind::NotModelled, {kernel_[current_].site}, std::move(reason)});
  }

  // clusters.cpp
  Value peer_distance();
  Value in_peer(const Group& group, const ir::Instruction& instruction);
  /// Like `shared_access`, for an address that may be in any block.
  void cluster_access(World& world, Event event);

  // voted_matches.cpp
  /// Null unless the instruction gives the lanes that agree with the thread's own in some votes.
  Value match_by_votes(const Group& group, ir::ValueId id);

  // sharpening.cpp
  /// Settles, by what is known, the choices by which a value may be unset.
  Value without_unset(const Group& group, Value value);
  /// What the group knows, and that each block lies in the grid.
  Conditions facts_with_grid(const World& world, const Group& group);

  // accesses.cpp
  /// Fills in `Context::transfers` for a store that has just run, with its events from `first_event` on.
  void note_access(const Group& group, ir::ValueId id, size_t first_event);
  void access(World& world, const Group& group, ir::ValueId id);
  /// Records that the instruction may publish or acquire any of global memory.
  void publish(World& world, const Group& group, ir::ValueId id, Value guard);
  void route(World& world, Event event);
  void generic_access(World& world, Event event, int depth);
  void shared_access(World& world, Event event);
  Value as_address(Value value);
  void global_access(World& world, Event event);
  void check_alignment(const Event& copy);
  bool may_be_shared(Value generic_address) const;

  Context& context_;
  const ir::Kernel& kernel_;
  domain::Algebra& algebra_;
  const Group* group_ = nullptr;
  ir::ValueId current_ = 0;
  domain::Arithmetic arithmetic_;
  EqualValues equal_values_{context_};
  Agreement agreement_{kernel_, context_.flow, context_.launch.block, algebra_.pool()};
  std::map<ir::ValueId, ir::ValueId> uniform_loads_;  ///< What `find_uniform_load` gave for a value
  std::vector<const domain::Atom*> unset_;
  uint64_t unset_symbols_ = 0;
  std::map<const domain::Atom*, Value> masks_;
  std::vector<Value> constants_;
  std::map<std::tuple<ir::Op, uint32_t, int64_t, unsigned>, Value> inputs_;
  std::map<std::tuple<uint64_t, uint32_t, uint8_t, size_t>, Value> tile_offsets_;
  std::vector<Access> batch_;
  Value batch_guard_ = nullptr;
  int64_t batch_kind_ = 0;  ///< Of the last product into tensor memory
  EventId batch_end_ = ir::kNone;
  ir::ValueId batch_instruction_ = ir::kNone;
  std::map<std::pair<uint32_t, bool>, Value> tokens_;
  std::map<std::tuple<uint32_t, bool, ir::Ordering>, Value> peeks_;
  const bool writes_maps_ = ir::writes_tensor_maps(kernel_);
  uint64_t roots_ = 0;
  uint64_t shared_regions_ = 0;
};

}  // namespace syncprove::values
