#pragma once

#include <map>

#include "domain/arithmetic.h"
#include "domain/solver.h"
#include "values/launch.h"
#include "values/slice.h"
#include "values/transfers.h"
#include "values/world.h"

namespace syncprove::values {

/// What all parts of one run of the first phase share.
struct Context {
  const ir::Kernel& kernel;
  const ir::ControlFlow& flow;
  const Slice& slice;
  const Launch& launch;
  domain::Algebra& algebra;
  domain::Solver& solver;
  /// False once a shuffle or vote has named lanes that are elsewhere: they pair up by count, so any may be out of step.
  bool exchanges_in_step = true;
  Transfers* transfers = nullptr;  ///< Filled in if it is given
  Recorder recorder;
  Splits splits{algebra};
  uint64_t steps = 0;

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
  Value value_of(const Group& group, ir::ValueId id);
  /// The value, simplified by what the group knows.
  Value current_value(const Group& group, ir::ValueId id);
  /// A new symbol for any contents of a register.
  Value unknown(unsigned width, Level level, domain::Provenance provenance = {});
  /// The arithmetic, using what this group knows.
  domain::Arithmetic& arithmetic_for(const Group& group);
  Reliance reliance() const;

 private:
  Value compute(const World& world, const Group& group, ir::ValueId id);
  Value compute_arithmetic(const Group& group, ir::ValueId id);
  Value compute_opaque(const Group& group, const ir::Instruction& instruction);
  Value parameter(const ir::Instruction& instruction);
  Value builtin(const ir::Instruction& instruction);
  Value window();
  Value address_of(uint32_t variable);
  Value in_space(const Group& group, const ir::Instruction& instruction);
  Value loaded(const Group& group, const ir::Instruction& element);
  Value shuffle(const Group& group, const ir::Instruction& instruction);
  Value ballot(const Group& group, const ir::Instruction& instruction);
  /// The lanes that are in the group whenever any lane of their warp is.
  LaneMask converged_lanes(const Group& group);

  // accesses.cpp
  /// Fills in `Context::transfers` for a load or store that has just run, with its events from `first_event` on.
  void note_access(const World& world, const Group& group, ir::ValueId id, size_t first_event);
  void access(World& world, const Group& group, ir::ValueId id);
  void generic_access(World& world, Event event, int depth);
  void shared_access(World& world, Event event);
  void global_access(World& world, Event event);
  void check_bounds(Event& event);
  void check_alignment(const Event& copy);
  bool may_be_shared(Value generic_address) const;

  Context& context_;
  const ir::Kernel& kernel_;
  domain::Algebra& algebra_;
  const Group* group_ = nullptr;
  domain::Arithmetic arithmetic_;
  Reliance reliance_;
  std::vector<Value> constants_;
  std::vector<Value> addresses_;
  std::map<std::tuple<ir::Op, uint32_t, int64_t, unsigned>, Value> inputs_;
  uint64_t roots_ = 0;
  uint64_t shared_regions_ = 0;
};

}  // namespace syncprove::values
