// Turns loads, stores and copies into events in shared or global memory.
#include <fmt/core.h>

#include "domain/substitution.h"
#include "values/evaluator.h"

namespace syncprove::values {
namespace {

using domain::Atom;
using domain::Provenance;
using ir::Op;
using ir::Space;

/// A generic pointer is followed through this many choices between spaces.
constexpr int kMaxPointerChoices = 3;
constexpr int kMaxVariableChoices = 6;

/// Whether some outcome of the choices in a shared address leaves a parameter in it, but no variable. A parameter is
/// otherwise taken for an offset into the variable.
bool may_be_parameter(domain::Algebra& algebra, Value address, int depth = 0) {
  bool has_parameter = false;
  domain::for_each_atom(address, [&](const Atom* atom) { has_parameter |= atom->pointer_if_unscaled; });
  if (!has_parameter || address->provenance.shared == 0) return has_parameter;
  const Atom* condition = deciding_condition(address, {0, address->provenance.shared});
  if (condition == nullptr || depth == kMaxVariableChoices) return condition != nullptr;
  return std::ranges::any_of(std::array{algebra.zero(), algebra.one()}, [&](Value outcome) {
    return may_be_parameter(algebra, domain::substitute(algebra, address, condition, outcome), depth + 1);
  });
}

/// Spells each `x - 16 * (x / 16)` that differs between threads as a remainder, whose range is plain to see.
Value with_remainders(domain::Algebra& algebra, Value address) {
  for (const auto& [atom, factor] : address->terms) {
    if (atom->kind != domain::Atom::Kind::Quotient || atom->level == Level::Block || !factor.is_uniform() ||
        factor.offset % atom->modulus != 0)
      continue;
    const Value dividend = atom->operands[0];
    const int64_t scale = -factor.offset / atom->modulus;
    const Value rest =
        algebra.add_multiple(algebra.add_multiple(address, atom->value, {-factor.offset}), dividend, {-scale});
    if (rest->terms.size() + dividend->terms.size() + 1 == address->terms.size())
      return with_remainders(algebra, algebra.add_multiple(rest, algebra.remainder(dividend, atom->modulus), {scale}));
  }
  return address;
}

}  // namespace

bool Evaluator::may_be_shared(Value generic_address) const {
  const uint64_t loaded = context_.slice.shared_pointer_escapes ? Provenance::kLoaded : 0;
  return (generic_address->provenance.other & (Provenance::kWindow | loaded)) != 0;
}

void Evaluator::access(World& world, const Group& group, ir::ValueId id) {
  const ir::Instruction& instruction = kernel_[id];
  const ir::Memory& memory = instruction.memory;
  const bool is_copy = instruction.op == Op::AsyncCopy;
  if ((memory.read_only && !context_.launch.is_strict) ||
      (memory.space != Space::Generic && memory.space != Space::Shared && memory.space != Space::Global))
    return;
  const Value predicate = current_value(group, instruction.operands[1]);
  Event event{Event::Kind::Access,
              id,
              0,
              algebra_.both(group.guard(), predicate),
              group.known,
              {memory.space, strength_of(instruction), instruction.op != Op::Load, memory.by_warp, is_copy,
               memory.bytes, current_value(group, instruction.operands[0])}};
  event.access.read_only = memory.read_only;
  event.access.is_collective = memory.is_collective;
  if (event.access.address->has_choice && !predicate->is_concrete()) {
    domain::Substitution under_predicate(algebra_);
    under_predicate.assume({predicate});
    event.access.address = under_predicate(event.access.address);
  }
  if (is_copy) {
    Event source = event;
    source.access.writes = false;
    source.access.address = current_value(group, instruction.operands[2]);
    const Value bytes = current_value(group, instruction.operands[3]);
    source.guard = algebra_.both(
        event.guard, algebra_.negate(arithmetic_.apply({Op::Eq, 1, 32}, std::array{bytes, algebra_.zero()})));
    global_access(world, std::move(source));
  }
  const Value guard = event.guard;
  // A transfer names its load by one event.
  if (memory.unused == 0 || context_.transfers != nullptr) {
    route(world, std::move(event));
  } else {
    for (const auto& [offset, bytes] : ir::used_runs(memory)) {
      Event run = event;
      run.access.address = algebra_.add(event.access.address, offset);
      run.access.bytes = bytes;
      route(world, std::move(run));
    }
  }
  if (memory.space == Space::Global) return;
  // A flag in shared memory can hand over global memory, in a way that no walk follows.
  const bool is_flag = memory.strength == ir::Strength::Ordered ||
                       (memory.strength != ir::Strength::Weak && context_.recorder.graph.blocks > 1);
  if (is_flag) publish(world, group, id, guard);
}

void Evaluator::route(World& world, Event event) {
  switch (event.access.space) {
    case Space::Global: return global_access(world, std::move(event));
    case Space::Shared: return cluster_access(world, std::move(event));
    default: return generic_access(world, std::move(event), 0);
  }
}

void Evaluator::publish(World& world, const Group& group, ir::ValueId id, Value guard) {
  if (algebra_.possible_lanes(guard).empty()) return;
  context_.recorder.add(world,
                        {Event::Kind::Access, id, 0, guard, group.known, {Space::Global, ir::Strength::Ordered, true}});
}

void Evaluator::note_access(const Group& group, ir::ValueId id, size_t first_event) {
  const ir::Instruction& instruction = kernel_[id];
  if ((instruction.op != Op::Store && instruction.op != Op::Atomic) || instruction.memory.space != Space::Shared ||
      first_event == context_.recorder.graph.events.size())
    return;
  Transfers::Stored stored{value_of(group, instruction.operands[0])};
  const auto parts = std::span(instruction.operands).subspan(2);
  for (const ir::ValueId part : parts) stored.values.push_back(value_of(group, part));
  const auto has_its_share = [&](ir::ValueId part) {
    return kernel_[part].width * parts.size() == size_t{8} * instruction.memory.bytes;
  };
  if (!std::all_of(parts.begin(), parts.end(), has_its_share)) stored.values.clear();
  context_.transfers->stores[first_event] = std::move(stored);
}

void Evaluator::generic_access(World& world, Event event, int depth) {
  const Value address = event.access.address;
  if (!may_be_shared(address)) {
    const uint64_t provenance = address->provenance.other;
    if (provenance == Provenance::kLocal || provenance == Provenance::kReadOnly) return;
    if (context_.slice.has_shared_memory) rely(Premise::PointersNotShared);
    return global_access(world, std::move(event));
  }
  const Value offset = algebra_.subtract(address, window());
  if ((offset->provenance.other & Provenance::kWindow) == 0) {
    event.access.address = offset;
    return cluster_access(world, std::move(event));
  }
  if (const Atom* condition =
          depth < kMaxPointerChoices ? deciding_condition(address, {Provenance::kWindow}) : nullptr) {
    for (const bool holds : {true, false}) {
      Event one_case = event;
      one_case.guard = algebra_.both(event.guard, holds ? condition->value : algebra_.negate(condition->value));
      one_case.access.address = domain::substitute(algebra_, address, condition, algebra_.constant(holds ? 1 : 0));
      generic_access(world, std::move(one_case), depth + 1);
    }
    return;
  }
  global_access(world, event);
  const bool is_loaded =
      context_.slice.shared_pointer_escapes && (address->provenance.other & Provenance::kLoaded) != 0;
  event.access.address = unknown(32, Level::Thread, {0, is_loaded ? 0 : address->provenance.shared});
  if ((address->provenance.other & Provenance::kPeer) != 0)
    throw GiveUp{kernel_[event.instruction].site, "it is not known where in the cluster this address is"};
  cluster_access(world, std::move(event));
}

void Evaluator::global_access(World& world, Event event) {
  if (algebra_.possible_lanes(event.guard).empty()) return;
  event.access.space = Space::Global;
  // A pointer plus an offset that passes 64 bits is no address of anything, so this sum need not be shown to fit.
  const auto always = [](const domain::Fit&) { return true; };
  event.access.address = domain::Arithmetic(algebra_, nullptr, always).as_signed(event.access.address, 64);
  context_.recorder.add(world, std::move(event));
}

void Evaluator::shared_access(World& world, Event event) {
  if (algebra_.possible_lanes(event.guard).empty()) return;
  event.access.space = Space::Shared;
  event.access.address = with_remainders(algebra_, as_address(event.access.address));
  if (const Value address = event.access.address;
      address->provenance.shared != 0 && address->size > address->terms.size() && may_be_parameter(algebra_, address))
    event.access.address = unknown(32, Level::Thread);
  if (event.access.is_async && event.access.queue == ir::Queue::Copy) check_alignment(event);
  const Provenance origin = event.access.address->provenance;
  if (origin.shared != 0 && (!context_.slice.shared_address_escapes || (origin.other & Provenance::kLoaded) == 0))
    event.access.variables = origin.shared;
  context_.recorder.add(world, std::move(event));
}

/// Reports a destination that is misaligned for every input.
void Evaluator::check_alignment(const Event& copy) {
  const Value excess = algebra_.remainder(copy.access.address, copy.access.bytes);
  if (excess->is(0)) return;
  const LaneMask lanes = algebra_.possible_lanes(copy.guard) - algebra_.possible_lanes(algebra_.is_zero(excess));
  if (lanes.empty() || (lanes & context_.solver.possible_lanes(copy.known, copy.guard)).empty()) return;
  context_.recorder.report(
      {Problem::Kind::MisalignedCopy,
       {kernel_[copy.instruction].site},
       fmt::format("a copy of {} bytes goes to an address that is not a multiple of that", copy.access.bytes)});
}

}  // namespace syncprove::values
