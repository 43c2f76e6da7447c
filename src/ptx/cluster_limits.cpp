#include "ptx/cluster_limits.h"

#include <algorithm>
#include <string>

#include "ir/async.h"
#include "ir/closure.h"

namespace syncprove::ptx {
namespace {

using ir::Instruction;
using ir::Kernel;
using ir::Op;
using ir::ValueId;

/// The bits of a shared address from this one up name a block of the cluster.
constexpr int64_t kFirstRankBit = 24;

bool passes_address_on(Op op) { return ir::is_arithmetic(op) || op == Op::Phi || op == Op::InPeer; }

std::vector<bool> derived_from_shared_variables(const Kernel& kernel) {
  std::vector<std::vector<ValueId>> users(kernel.instructions.size());
  std::vector<ValueId> variables;
  for (ValueId id = 0; id < users.size(); ++id) {
    const Instruction& step = kernel[id];
    if (step.op == Op::AddressOf && kernel.variables[step.index].space == ir::Space::Shared) variables.push_back(id);
    if (!passes_address_on(step.op) || step.width == 1) continue;
    for (const ValueId operand : step.operands) {
      if (operand < users.size()) users[operand].push_back(id);
    }
  }
  return ir::closure(kernel, std::move(variables),
                     [&](ValueId id, auto& work) { work.insert(work.end(), users[id].begin(), users[id].end()); });
}

std::vector<ValueId> addresses_used(const Kernel& kernel) {
  std::vector<ValueId> addresses;
  for (const Instruction& step : kernel.instructions) {
    if (step.operands.empty()) continue;
    if (step.op == Op::Load || step.op == Op::Store || step.op == Op::Atomic || step.op == Op::Signal)
      addresses.push_back(step.operands[0]);
    if (step.op != Op::BulkCopy) continue;
    const ir::BulkCopy copy(step);
    addresses.insert(addresses.end(), {copy.destination, copy.mbarrier});
  }
  return addresses;
}

/// Whether combining an address with this operand plainly reaches its rank bits.
bool touches_rank(const Kernel& kernel, Op op, ValueId operand) {
  const auto is_large = [](int64_t value) { return value >> kFirstRankBit != 0 && value >> kFirstRankBit != -1; };
  if (const auto value = kernel.constant(operand)) {
    const auto low = static_cast<int32_t>(*value);
    return op == Op::And ? low >> kFirstRankBit != -1 : is_large(low);
  }
  const Instruction& source = kernel[operand];
  if (source.op == Op::Shl) return kernel.constant(source.operands[1]).value_or(0) >= kFirstRankBit;
  return (source.op == Op::Mul || source.op == Op::Select) &&
         std::any_of(source.operands.begin(), source.operands.end(),
                     [&](ValueId part) { return is_large(kernel.constant(part).value_or(0)); });
}

ValueId find_rank_edit(const Kernel& kernel) {
  const std::vector<bool> derived = derived_from_shared_variables(kernel);
  ValueId found = ir::kNone;
  ir::closure(kernel, addresses_used(kernel), [&](ValueId id, auto& work) {
    if (!derived[id]) return;
    const Instruction& step = kernel[id];
    for (const ValueId operand : step.operands) {
      if (operand >= derived.size()) continue;
      if (derived[operand]) {
        work.push_back(operand);
      } else if (step.op != Op::Phi && step.op != Op::Select && touches_rank(kernel, step.op, operand)) {
        found = id;
      }
    }
  });
  return found;
}

void mark_unsupported(Kernel& kernel, ir::SiteId site, std::string reason) {
  std::vector<ValueId>& entry = kernel.blocks[0].body;
  entry.insert(entry.begin(), kernel.instructions.size());
  kernel.instructions.push_back({{Op::Unsupported}, site, static_cast<uint32_t>(kernel.unsupported_reasons.size())});
  kernel.unsupported_reasons.push_back(std::move(reason));
}

}  // namespace

void ClusterLimits::note(const Opcode& opcode, ir::SiteId site) {
  names_cluster_window_ |= opcode.has("shared::cluster");
  maps_addresses_ |= opcode.name == "mapa";
  const bool accesses = opcode.name == "atom" || opcode.name == "red" || opcode.name == "ld" || opcode.name == "st";
  if (accesses && opcode.has("cta") && opcode.space().value_or(ir::Space::Shared) == ir::Space::Shared)
    block_scoped_access_ = site;
}

void ClusterLimits::apply(Kernel& kernel) const {
  if (maps_addresses_ && block_scoped_access_ != ir::kNone) {
    mark_unsupported(kernel, block_scoped_access_,
                     "this access is atomic only within its block, and the kernel reaches other blocks");
  }
  if (!names_cluster_window_ && !maps_addresses_) return;
  if (const ValueId edit = find_rank_edit(kernel); edit != ir::kNone)
    mark_unsupported(kernel, kernel[edit].site, "it changes the bits of a shared address that name a block");
}

}  // namespace syncprove::ptx
