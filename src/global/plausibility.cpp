#include "global/plausibility.h"

#include <algorithm>

#include "ir/async.h"
#include "ir/closure.h"
#include "ir/effects.h"
#include "ordering/strides.h"

namespace syncprove::global {
namespace {

using ir::Op;
using ir::ValueId;
using values::Event;

constexpr uint64_t kMaxKnownOffset = uint64_t{1} << 20;

/// The values that an address is computed from, also by way of shared memory.
std::vector<bool> sources_of_address(const ir::Kernel& kernel, ValueId access) {
  const ir::Instruction& step = kernel[access];
  const std::vector<ValueId> addresses = step.op == Op::AsyncCopy  ? std::vector{step.operands[2]}
                                         : step.op == Op::BulkCopy ? std::vector{step.operands[0], step.operands[1]}
                                                                   : std::vector{step.operands[0]};
  const auto variable_of = [&](const ir::Instruction& use) {
    const ir::Instruction& base = kernel[ir::split_offset(kernel, use.operands[0]).first];
    return base.op == Op::AddressOf ? base.index : ir::kNone;
  };
  return ir::closure(kernel, addresses, [&](ValueId id, auto& work) {
    const ir::Instruction& part = kernel[id];
    if (!ir::is_access(part.op)) return void(work.insert(work.end(), part.operands.begin(), part.operands.end()));
    for (const ir::Instruction& write : kernel.instructions) {
      const bool may_feed = part.memory.space == ir::Space::Shared && write.op != Op::Load && ir::is_access(write.op) &&
                            write.memory.space == ir::Space::Shared &&
                            (variable_of(part) == ir::kNone || variable_of(part) == variable_of(write));
      if (may_feed) work.insert(work.end(), write.operands.begin() + 2, write.operands.end());
    }
  });
}

template <class Test>
bool has_source(const ir::Kernel& kernel, ValueId access, Test test) {
  const std::vector<bool> sources = sources_of_address(kernel, access);
  for (ValueId id = 0; id < sources.size(); ++id) {
    if (sources[id] && test(id)) return true;
  }
  return false;
}

}  // namespace

bool Plausibility::rests_on_data() const {
  const ir::Kernel& kernel = source_.kernel;
  const auto is_data = [&](ValueId id) {
    const ir::Instruction& step = kernel[id];
    return step.op == Op::Unknown || (step.op == Op::Load && step.memory.space != ir::Space::Shared &&
                                      step.memory.strength == ir::Strength::Weak);
  };
  return has_source(kernel, first_.instruction, is_data) || has_source(kernel, second_.instruction, is_data);
}

std::set<const Atom*> Plausibility::parameters_in(Value value) const {
  std::set<const Atom*> found;
  domain::for_each_atom(value, [&](const Atom* atom) {
    const auto read = source_.graph.sources.find(atom);
    if (read != source_.graph.sources.end() && source_.kernel[read->second].op == Op::Parameter) found.insert(atom);
  });
  return found;
}

bool Plausibility::differ_by_known_offsets(bool between_blocks) const {
  const Value a = first_.access.address, b = second_.access.address;
  // Wherever a thread's own copy reads, that is where it then writes.
  if (a == b && !between_blocks && (first_.access.is_async || second_.access.is_async)) return true;
  if (a->provenance != b->provenance || a->has_data || b->has_data) return false;
  const auto is_known = [&](const domain::Term& term) {
    const Atom& atom = *term.atom;
    const bool is_counter = atom.kind == Atom::Kind::Symbol && atom.range == domain::Range{0, INT64_MAX};
    const bool is_periodic = atom.kind != Atom::Kind::Symbol && atom.range.largest_magnitude() < kMaxKnownOffset;
    const auto read = source_.graph.sources.find(&atom);
    const bool is_index =
        read != source_.graph.sources.end() && is_builtin(source_.kernel[read->second], ir::Builtin::BlockIndex);
    return (is_counter || is_periodic || is_index) && atom.provenance == domain::Provenance();
  };
  // What cancels within a block need not between two.
  const auto is_alike_everywhere = [&](const domain::Term& term) {
    bool holds = true;
    domain::for_each_atom(term.atom->value, [&](const Atom* atom) {
      const auto read = source_.graph.sources.find(atom);
      holds &= atom->kind != Atom::Kind::Symbol ||
               (read != source_.graph.sources.end() && source_.uniformity.is_constant(read->second));
    });
    return holds || (is_known(term) && parameters_in(term.atom->value).empty());
  };
  // What cancels within one turn of a loop need not between two.
  const auto has_stride = [&](const domain::Term& term) {
    return term.atom->birth != 0 && !parameters_in(term.atom->value).empty();
  };
  return std::ranges::none_of(a->terms, has_stride) &&
         std::ranges::all_of(ordering::leftover_terms(a, b, domain::Level::Block), is_known) &&
         (!between_blocks ||
          (std::ranges::all_of(a->terms, is_alike_everywhere) && std::ranges::all_of(b->terms, is_alike_everywhere)));
}

/// As in `if (splits == 1) store else atomicAdd`, where the argument has to match the grid.
bool Plausibility::is_one_of_two_modes(std::span<const values::EventId> buffer) const {
  bool has_mode = false;
  domain::for_each_atom(first_.access.address, [&](const Atom* atom) {
    has_mode |= atom->kind == Atom::Kind::Zero && atom->birth == 0 && !parameters_in(atom->value).empty();
  });
  return has_mode || std::ranges::any_of(first_.known, [&](Value fact) {
           const auto takes_other_side = [&](values::EventId id) {
             const Event& other = source_.graph.events[id];
             return other.access.strength != ir::Strength::Weak &&
                    domain::holds(other.known, source_.algebra.negate(fact));
           };
           return fact->birth == 0 && !parameters_in(fact).empty() && std::ranges::any_of(buffer, takes_other_side);
         });
}

/// A kernel that reads no block index may be meant for one block, and use an atomic only to hand out slots.
bool Plausibility::may_be_one_block() const {
  const ir::Kernel& kernel = source_.kernel;
  const auto is_ticket = [&](ValueId id) {
    return kernel[id].op == Op::Atomic && kernel[id].memory.space != ir::Space::Shared;
  };
  const auto knows_grid = [](const ir::Instruction& step) {
    return is_builtin(step, ir::Builtin::BlockIndex) || is_builtin(step, ir::Builtin::GridSize) ||
           is_builtin(step, ir::Builtin::BlockInCluster);
  };
  return !source_.launch.grid && patterns_.polls().empty() && std::ranges::none_of(kernel.instructions, knows_grid) &&
         !has_source(kernel, first_.instruction, is_ticket) && !has_source(kernel, second_.instruction, is_ticket);
}

/// A plain read that only spares an atomic update, or starts a loop of them, may be stale with no harm.
bool Plausibility::is_mere_guess(const Event& read, const Event& update) const {
  const ir::Kernel& kernel = source_.kernel;
  return kernel[read.instruction].op == Op::Load && kernel[update.instruction].op == Op::Atomic &&
         read.access.address == update.access.address &&
         std::ranges::count(patterns_.reads_behind(update.instruction), read.instruction) > 0;
}

Proof Plausibility::proof(bool between_blocks, bool has_layout, std::span<const values::EventId> buffer) const {
  const ir::Kernel& kernel = source_.kernel;
  const bool are_strong =
      first_.access.strength != ir::Strength::Weak && second_.access.strength != ir::Strength::Weak &&
      (!between_blocks || std::min(kernel[first_.instruction].memory.scope, kernel[second_.instruction].memory.scope) ==
                              ir::Scope::Device);
  if (are_strong || is_mere_guess(first_, second_) || is_mere_guess(second_, first_) ||
      (between_blocks && (is_one_of_two_modes(buffer) || may_be_one_block())))
    return Proof::None;
  if (differ_by_known_offsets(between_blocks)) return Proof::AnyLayout;
  // A division by multiplication and a shift needs arguments that no run can guess.
  const auto is_magic = [&](ValueId id) {
    const ir::Instruction& step = kernel[id];
    const bool is_shift = step.op == Op::LShr || step.op == Op::AShr || step.op == Op::Shl || step.op == Op::And;
    const auto is_argument = [&](ValueId operand) {
      return !kernel.constant(operand) && source_.uniformity.is_constant(operand);
    };
    return step.op == Op::MulHighUnsigned || step.op == Op::MulHighSigned || step.op == Op::Float ||
           (is_shift && source_.uniformity.varies[id] && std::ranges::any_of(step.operands, is_argument));
  };
  if (rests_on_data() || has_source(kernel, first_.instruction, is_magic) ||
      has_source(kernel, second_.instruction, is_magic))
    return Proof::None;
  // An argument that only one address has, and that bounds neither, is likely the distance between two parts.
  const std::set<const Atom*> own = parameters_in(first_.access.address), other = parameters_in(second_.access.address);
  std::vector<const Atom*> unshared;
  std::ranges::set_symmetric_difference(own, other, std::back_inserter(unshared));
  const auto is_limit = [&](const Atom* parameter) {
    const auto limits = [&](Value fact) {
      if (fact->size <= 1 || !parameters_in(fact).contains(parameter) || fact->level == domain::Level::Block)
        return false;
      // In `i + distance < n`, only `n` is one.
      const Value room = natural_number_of(source_.algebra, fact);
      return room == nullptr || std::ranges::any_of(room->terms, [&](const domain::Term& term) {
               return term.coefficient.range().high > 0 && parameters_in(term.atom->value).contains(parameter);
             });
    };
    return std::ranges::any_of(first_.known, limits) || std::ranges::any_of(second_.known, limits);
  };
  return has_layout && std::ranges::all_of(unshared, is_limit) ? Proof::AnyLayout : Proof::SameThreads;
}

}  // namespace syncprove::global
