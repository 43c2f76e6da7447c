#include "roles/ring_registers.h"

#include "ir/async.h"
#include "ir/closure.h"
#include "ir/ring_skips.h"

namespace syncprove::roles {
namespace {

using ir::kNone;
using ir::Op;
using ir::ValueId;

constexpr int64_t kMaxSlots = 16;
/// A slot or a phase is moved on by no longer a chain of instructions.
constexpr int kMaxStepDepth = 5;

bool is_plain_arithmetic(const ir::Instruction& step) { return ir::is_arithmetic(step.op) && step.op != Op::Float; }

}  // namespace

ValueId mbarrier_of(const ir::Instruction& step) {
  if (step.op == Op::BulkCopy) return ir::BulkCopy(step).signals() ? ir::BulkCopy(step).mbarrier : kNone;
  return step.op == Op::Signal || step.op == Op::PeekPhase || step.op == Op::AwaitPhase ? step.operands[0] : kNone;
}

RingRegisters::RingRegisters(const ir::Kernel& kernel, const values::Slice& slice)
    : kernel_(kernel),
      slice_(slice),
      parent_(kernel.instructions.size(), kNone),
      before_step_(parent_),
      partner_(parent_) {
  std::map<ValueId, int64_t> steps;
  for (const ValueId id : slice.value_in) {
    if (const int64_t slots = find_step(id)) steps[id] = slots;
    if (steps.contains(id) || ir::skip_modulus(kernel, id) != 0) parent_[id] = id;
  }
  for (bool changed = !steps.empty(); std::exchange(changed, false);) {
    for (const ValueId id : slice.value_in) {
      for (const ValueId source : sources_of(id)) changed |= join(id, source);
    }
  }
  for (const auto& [id, slots] : steps) lengths_[web_of(id)] = slots;
  // An offset may come from another one, which a later block carries.
  for (size_t known = SIZE_MAX; std::exchange(known, offsets_.size()) != offsets_.size();) {
    for (const ir::Block& block : kernel.blocks) find_offsets(block);
  }
  for (const ir::Block& block : kernel.blocks) {
    for (const ValueId id : block.body) {
      const ir::Instruction& wait = kernel[id];
      if (!steps.empty() && (wait.op == Op::AwaitPhase || wait.op == Op::PeekPhase) && wait.detail == 0)
        pair(wait.operands[1], slot_in(wait.operands[0]));
    }
  }
}

void RingRegisters::find_offsets(const ir::Block& block) {
  for (const ValueId slot : block.phis) {
    for (const ValueId offset : block.phis) {
      if (parent_[slot] == kNone || !slice_.contains(offset) || parent_[offset] != kNone || partner_[offset] != kNone)
        continue;
      for (size_t i = 0; i < block.predecessors.size(); ++i) {
        const ValueId next = kernel_[offset].operands[i], next_slot = kernel_[slot].operands[i];
        if (parent_[next_slot] == kNone || kernel_[next].width < 32) continue;
        const auto first = evaluate(next, next_slot, 0, 0), second = evaluate(next, next_slot, 1, 0);
        const auto stride = static_cast<int32_t>(static_cast<uint64_t>(second.value_or(0)) - first.value_or(0));
        const bool is_copy = offsets_.contains(next) && partner_[next] == next_slot;
        if (!is_copy && (!first || !second || stride <= 1)) continue;
        offsets_[offset] = is_copy ? offsets_[next] : Offset{stride, next, next_slot};
        partner_[offset] = slot;
      }
    }
  }
}

std::optional<int64_t> RingRegisters::evaluate(ValueId id, ValueId slot, int64_t number, std::optional<int64_t> others,
                                               int depth) const {
  if (id == slot) return number;
  if (!is_plain_arithmetic(kernel_[id]) || depth == kMaxStepDepth)
    return kernel_.constant(id) ? kernel_.constant(id) : others;
  std::vector<int64_t> parts;
  for (const ValueId operand : kernel_[id].operands) {
    const auto part = evaluate(operand, slot, number, others, depth + 1);
    if (!part) return std::nullopt;
    parts.push_back(*part);
  }
  return ir::evaluate(kernel_[id], parts);
}

int64_t RingRegisters::find_step(ValueId id) {
  const ir::Instruction& step = kernel_[id];
  if ((step.op != Op::Select && step.op != Op::And && step.op != Op::URem) || !slice_.places_shared[slice_.slot[id]])
    return 0;
  for (const ValueId sum : step.operands) {
    if (kernel_[sum].op != Op::Add || kernel_.constant(kernel_[sum].operands[1]) != 1) continue;
    const ValueId slot = kernel_[sum].operands[0];
    int64_t last = 0;
    while (last < kMaxSlots && evaluate(id, slot, last) == last + 1) ++last;
    if (last == 0 || last == kMaxSlots || evaluate(id, slot, last) != 0) continue;
    before_step_[id] = slot;
    return last + 1;
  }
  return 0;
}

std::vector<ValueId> RingRegisters::sources_of(ValueId id) const {
  const ir::Instruction& step = kernel_[id];
  if (before_step_[id] != kNone) return {before_step_[id]};
  if (step.op == Op::Select) return {step.operands[1], step.operands[2]};
  if (ir::skip_modulus(kernel_, id) != 0) return members_in(step.operands[0]);
  if (step.op == Op::URem && step.width == 64) return {step.operands[0]};
  const bool copies = step.op == Op::Phi || step.op == Op::ZExt || step.op == Op::SExt || step.op == Op::Trunc;
  return copies && step.width > 1 ? step.operands : std::vector<ValueId>();
}

ValueId RingRegisters::web_of(ValueId id) const {
  while (parent_[id] != kNone && parent_[id] != id) id = parent_[id];
  return parent_[id];
}

bool RingRegisters::join(ValueId a, ValueId b) {
  const ValueId first = web_of(a), second = web_of(b);
  if (first == second || kernel_.constant(b) || kernel_[b].op == Op::Unknown) return false;
  if (first == kNone) {
    parent_[a] = second;
  } else {
    parent_[second == kNone ? b : second] = first;
  }
  return true;
}

std::vector<ValueId> RingRegisters::members_in(ValueId value) const {
  std::vector<ValueId> slots;
  ir::closure(kernel_, {value}, [&](ValueId id, auto& work) {
    if (parent_[id] != kNone) {
      slots.push_back(id);
    } else if (offsets_.contains(id)) {
      work.push_back(partner_[id]);
    } else if (kernel_[id].op == Op::InPeer) {
      work.push_back(kernel_[id].operands[0]);
    } else if (is_plain_arithmetic(kernel_[id])) {
      std::ranges::copy(kernel_[id].operands, std::back_inserter(work));
    }
  });
  return slots;
}

ValueId RingRegisters::slot_in(ValueId address) const {
  const std::vector<ValueId> slots = members_in(address);
  return slots.size() == 1 ? slots[0] : kNone;
}

bool RingRegisters::depends_only_on_slots(ValueId id, int depth) const {
  return parent_[id] != kNone || kernel_.constant(id) ||
         (is_plain_arithmetic(kernel_[id]) && depth < kMaxStepDepth &&
          std::ranges::all_of(kernel_[id].operands,
                              [&](ValueId part) { return depends_only_on_slots(part, depth + 1); }));
}

/// Goes back from a wait along both, since a phase is moved on where its slot is.
void RingRegisters::pair(ValueId phase, ValueId slot) {
  if (slot == kNone || parent_[slot] == kNone || partner_[phase] != kNone || depends_only_on_slots(phase)) return;
  const ir::Instruction &own = kernel_[phase], &other = kernel_[slot];
  if (other.op == Op::ZExt || other.op == Op::SExt) return pair(phase, other.operands[0]);
  partner_[phase] = slot;
  const bool choose_alike = own.op == other.op && before_step_[slot] == kNone &&
                            (own.op == Op::Phi ? slice_.block_of[phase] == slice_.block_of[slot]
                                               : own.op == Op::Select && own.operands[0] == other.operands[0]);
  if (!choose_alike && !is_plain_arithmetic(own)) return;
  const bool flips_with_step = before_step_[slot] != kNone && std::ranges::any_of(own.operands, [&](ValueId part) {
                                 return !kernel_.constant(part) && depends_only_on_slots(part);
                               });
  for (size_t i = 0; i < own.operands.size(); ++i)
    pair(own.operands[i], choose_alike ? other.operands[i] : flips_with_step ? before_step_[slot] : slot);
}

std::vector<ir::BlockId> RingRegisters::starts_of(ValueId web) const {
  std::vector<ir::BlockId> starts;
  for (const ValueId id : slice_.value_in) {
    if (kernel_[id].op != Op::Phi || web_of(id) != web) continue;
    for (size_t i = 0; i < kernel_[id].operands.size(); ++i) {
      if (kernel_.constant(kernel_[id].operands[i]))
        starts.push_back(kernel_.blocks[slice_.block_of[id]].predecessors[i]);
    }
  }
  return starts;
}

}  // namespace syncprove::roles
