// Who holds which columns of tensor memory. The second phase is shown each change as a write, so that it finds any
// schedule in which they come in another order, or in which an access comes too late.
#include "domain/substitution.h"
#include "roles/scheduler.h"

namespace syncprove::roles {

using values::Allocation;

void Scheduler::replace_everywhere(domain::Substitution& substitution, std::optional<unsigned> rank) {
  for (Strand& holder : state_.strands) {
    if (rank.value_or(holder.rank) != holder.rank) continue;
    for (Value& value : holder.group.values) value = value != nullptr ? substitution(value) : nullptr;
  }
  for (auto& [channel, phase] : state_.phases) {
    if (rank == channels_[channel].block) phase.bytes = substitution(phase.bytes);
  }
}

int64_t Scheduler::columns_of(const Strand& warp) {
  const ir::Instruction& step = kernel_[instruction_at(warp)];
  const Value columns =
      state_.knowledge->simplify((*warp.focus)(evaluator_.value_of(warp.group, step.operands.back())));
  if (!columns->scalar())
    throw values::GiveUp{step.site, "how many columns it allocates is not known" + evaluator_.fixing_hint(columns, {})};
  if (!ir::is_allocation_size(columns->constant.offset))
    fail(values::Problem::Kind::TensorMisuse, {step.site}, "the columns are not a power of two from 32 to 512");
  return columns->constant.offset;
}

void Scheduler::allocate(const Strand& warp, Value base) {
  Allocation added{warp.rank, base, columns_of(warp), 0, instruction_at(warp)};
  int64_t held = added.columns;
  unsigned taken = 0;
  for (const Allocation& other : state_.allocations) {
    if (other.rank != warp.rank) continue;
    held += other.columns;
    taken |= 1U << other.slot;
  }
  added.slot = std::countr_one(taken);
  if (added.slot == Allocation::kSlots)
    throw values::GiveUp{kernel_[added.instruction].site, "a block holds more than 8 allocations of tensor memory"};
  int64_t& permit = state_.permits.try_emplace(warp.rank, ir::kTensorColumns).first->second;
  const bool is_held = std::ranges::any_of(
      state_.allocations, [&](const Allocation& other) { return other.rank == warp.rank && other.base == base; });
  if (held > ir::kTensorColumns || added.columns > permit || is_held) {
    fail(values::Problem::Kind::TensorMisuse, {kernel_[added.instruction].site},
         "a block may ask for more tensor memory than it can still get");
  }
  permit = added.columns;
  state_.allocations.push_back(added);
}

void Scheduler::free(const Strand& warp) {
  const ir::Instruction& step = kernel_[instruction_at(warp)];
  const auto running = std::exchange(context_.viewpoint->rank, warp.rank);
  const auto [found, rest] =
      evaluator_.find_allocation((*warp.focus)(evaluator_.value_of(warp.group, step.operands[0])), step.site);
  context_.viewpoint->rank = running;
  if (found == nullptr || !state_.knowledge->simplify(rest)->is(0) || found->columns != columns_of(warp))
    fail(values::Problem::Kind::TensorMisuse, {step.site}, "what is freed may not be what was allocated");
  const Allocation freed = *found;
  state_.allocations.erase(state_.allocations.begin() + (found - state_.allocations.data()));
  if (context_.flow.loop_depth[context_.slice.block_of[freed.instruction]] == 0) return;
  // The next turn's allocation has the same symbol, which an address that is kept must not pass for.
  if (freed_base_ == nullptr)
    freed_base_ =
        algebra_.lasting_symbol({{0, ir::kTensorColumns}, domain::Level::Block, {domain::Provenance::kTensor}});
  domain::Substitution expire(algebra_);
  expire.replace(freed.base->terms[0].atom, freed_base_);
  replace_everywhere(expire, warp.rank);
}

Scheduler::Step Scheduler::manage_tensor_memory(ir::ValueId id) {
  const ir::Instruction& step = kernel_[id];
  Strand& own = strand();
  const LaneMask first_warp = own.lanes().where([&](unsigned lane) { return lane / 32 == own.lanes().front() / 32; });
  if (first_warp != own.lanes() && step.op != ir::Op::Relinquish) {
    split({first_warp, own.lanes() - first_warp}, context_.flow.post_dominator[own.group.block]);
    return Step::Interrupted;
  }
  const bool is_paired = ir::is_for_pair(step);
  if (step.op == ir::Op::Relinquish) {
    state_.permits[own.rank] = 0;
  } else if (!std::exchange(own.has_met_pair, false)) {
    // A pair's warps may wait for each other, but need not. So they do in this schedule, and no event says so.
    std::vector<Strand*> warps{&own};
    for (Strand& other : state_.strands) {
      if (is_paired && warps.size() == 1 && other.rank == (own.rank ^ 1) && other.status == Strand::Status::AtPair &&
          kernel_[instruction_at(other)].op == step.op)
        warps.push_back(&other);
    }
    if (is_paired) evaluator_.check_peer(own.rank ^ 1, step.site);
    if (is_paired && warps.size() == 1) {
      own.status = Strand::Status::AtPair;
      return Step::Interrupted;
    }
    const int64_t columns = columns_of(own);
    if (columns != columns_of(*warps.back()))
      fail(values::Problem::Kind::TensorMisuse, {step.site}, "the blocks of a pair may disagree about the columns");
    Value& base = tensor_bases_[{id, is_paired ? own.rank & ~1U : own.rank, own.lanes().front() << 16 | columns}];
    if (base == nullptr) {
      const domain::SymbolSpec spec{{0, (ir::kTensorColumns - columns) / ir::kLeastAllocation},
                                    domain::Level::Block,
                                    {domain::Provenance::kTensor}};
      base = algebra_.scale(algebra_.lasting_symbol(spec), {ir::kLeastAllocation});
    }
    for (Strand* warp : warps) {
      step.op == ir::Op::Allocate ? allocate(*warp, base) : free(*warp);
      if (const ir::ValueId result = instruction_at(*warp); context_.slice.contains(result))
        warp->group.values[context_.slice.slot[result]] = base;
      warp->status = Strand::Status::Running;
      warp->has_met_pair = warp != &own;
    }
    if (is_paired) context_.recorder.rely(values::Premise::PairedColumns, step.site);
  }
  // The two releases of a pair are one, so they are not in conflict.
  values::Access change{.space = ir::Space::Tensor,
                        .strength = step.op == ir::Op::Allocate ? ir::Strength::Weak : ir::Strength::Relaxed,
                        .writes = true,
                        .bytes = step.op == ir::Op::Allocate ? 2U : 1U,
                        .address = algebra_.constant(values::kPermitColumn),
                        .is_collective = true};
  if (step.op == ir::Op::Free) {
    // With no address from the allocation, nothing shows that the warp comes after it.
    const bool is_fixed =
        (evaluator_.value_of(own.group, step.operands[0])->provenance.other & domain::Provenance::kTensor) == 0;
    change.bytes = ir::kTensorColumns + (is_fixed ? 1 : 0);
    change.address = algebra_.constant(is_fixed ? values::kPresenceColumn : 0);
    for (const Allocation& kept : state_.allocations)
      change.variables &= kept.rank == own.rank ? ~kept.bands(ir::kAllBands) : ~uint64_t{0};
    if (change.variables == 0) change.variables = ~uint64_t{0};
  }
  const LaneMask first_lanes = own.lanes().where([](unsigned lane) { return lane % ir::kWarpSize == 0; });
  for (const unsigned other : {0U, 1U}) {
    change.block = own.rank ^ other;
    if (!first_lanes.empty() && (other == 0 || (is_paired && step.op == ir::Op::Free)))
      record({.kind = values::Event::Kind::Access,
              .instruction = id,
              .guard = focus_on(first_lanes)->guard(),
              .access = change},
             own);
  }
  return Step::Done;
}

}  // namespace syncprove::roles
