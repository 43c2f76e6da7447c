#include "ptx/cluster_limits.h"

#include <algorithm>
#include <map>
#include <string>

#include "ir/async.h"
#include "ir/closure.h"
#include "ir/rewrite.h"

namespace syncprove::ptx {
namespace {

using ir::Instruction;
using ir::Kernel;
using ir::Op;
using ir::ValueId;

/// The bits of a shared address from this one up name a block of the cluster.
constexpr int64_t kFirstRankBit = 24;

bool passes_address_on(Op op) { return ir::is_arithmetic(op) || op == Op::Phi || op == Op::Shuffle; }

/// What is left is an offset, such as the padding that aligns the address.
bool keeps_only_low_bits(const Kernel& kernel, const Instruction& step) {
  constexpr uint64_t kMaxAlignment = 4096;
  return (step.op == Op::And || step.op == Op::URem) &&
         static_cast<uint64_t>(kernel.constant(step.operands[1]).value_or(-1)) <= kMaxAlignment;
}

/// With `only_local`, not by way of `mapa`; with `even_low_bits`, also what has only those of an address.
std::vector<bool> derived_from_shared_variables(const Kernel& kernel, bool only_local = false,
                                                bool even_low_bits = false) {
  std::vector<std::vector<ValueId>> users(kernel.instructions.size());
  std::vector<ValueId> variables;
  for (ValueId id = 0; id < users.size(); ++id) {
    const Instruction& step = kernel[id];
    if (step.op == Op::AddressOf && kernel.variables[step.index].space == ir::Space::Shared) variables.push_back(id);
    if (step.op == Op::InPeer && !only_local) variables.push_back(id);
    if (!passes_address_on(step.op) || step.width == 1 || (!even_low_bits && keeps_only_low_bits(kernel, step)))
      continue;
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
  const std::vector<bool> has_low_bits = derived_from_shared_variables(kernel, false, true);
  ValueId found = ir::kNone;
  ir::closure(kernel, addresses_used(kernel), [&](ValueId id, auto& work) {
    const Instruction& step = kernel[id];
    if (!derived[id] && has_low_bits[id]) found = id;
    if (!derived[id] || step.op == Op::InPeer) return;
    const bool chooses = step.op == Op::Phi || step.op == Op::Select;
    for (const ValueId operand : step.operands) {
      if (operand >= derived.size()) continue;
      if (derived[operand] || chooses) {
        work.push_back(operand);
      } else if (touches_rank(kernel, step.op, operand)) {
        found = id;
      }
    }
  });
  return found;
}

/// Finds the run-time values that could move an address to another block, and has the analysis show that each is too
/// small for that. An offset from a `mapa`, or in an access that is not meant for the cluster, is taken to be in
/// bounds.
class RankGuards {
 public:
  RankGuards(Kernel& kernel, const std::set<ir::SiteId>& in_cluster_window)
      : kernel_(kernel),
        derived_(derived_from_shared_variables(kernel)),
        local_(derived_from_shared_variables(kernel, true)) {
    std::vector<ValueId> anywhere, far;
    for (const Instruction& step : kernel.instructions) {
      const bool names_window = in_cluster_window.contains(step.site);
      const bool converts = step.op == Op::Add && is_window(step.operands[1]);
      if (names_window && (converts || ir::is_access(step.op))) far.push_back(step.operands[0]);
      if (ir::is_access(step.op) && step.memory.space == ir::Space::Generic) anywhere.push_back(step.operands[0]);
      // The mbarrier of a copy is one that the analysis knows exactly, and must be in the block that it writes to.
      if (names_window && step.op == Op::BulkCopy) anywhere.push_back(ir::BulkCopy(step).destination);
    }
    std::erase_if(anywhere, [&](ValueId id) { return !derived_[id]; });
    follow(std::move(anywhere), false);
    follow(std::move(far), true);
  }

  /// The source of an address for the cluster that may be in any block, or kNone.
  ValueId stranger() const { return stranger_; }

  void insert() {
    const auto reason = static_cast<uint32_t>(kernel_.unsupported_reasons.size());
    if (!guarded_.empty())
      kernel_.unsupported_reasons.emplace_back(
          "a run-time value may change the bits of a shared address that name a block");
    ir::rewrite_values(kernel_, [&](ir::Builder& b, ValueId id) {
      if (const auto found = guarded_.find(id); found != guarded_.end()) {
        constexpr int64_t kLimit = int64_t{1} << kFirstRankBit;
        const Op op = kernel_[id].op;
        const ValueId value = b.resize(found->second, 32);
        const ValueId change = op == Op::And                    ? b.invert(value)
                               : op == Op::Add || op == Op::Sub ? b.with_constant(Op::Add, value, kLimit / 2)
                                                                : value;
        b.append(Op::Unsupported, 0, {b.with_constant(Op::ULt, change, kLimit)}, reason);
      }
      return ir::kNone;
    });
  }

 private:
  bool is_window(ValueId id) const {
    return kernel_[id].op == Op::Builtin && static_cast<ir::Builtin>(kernel_[id].detail) == ir::Builtin::SharedWindow;
  }

  void follow(std::vector<ValueId> addresses, bool is_far) {
    ir::closure(kernel_, std::move(addresses), [&](ValueId id, auto& work) {
      const Instruction& step = kernel_[id];
      // A register that is not yet set has no site.
      const bool is_placeholder = step.op == Op::Constant || (step.op == Op::Unknown && step.site == 0);
      if (!derived_[id] && is_far && !is_placeholder) stranger_ = id;
      if (!derived_[id] || step.op == Op::InPeer) return;
      const bool chooses = step.op == Op::Phi || step.op == Op::Select;
      const bool mixes = step.op == Op::And || step.op == Op::Or || step.op == Op::Xor;
      for (size_t i = step.op == Op::Select ? 1 : 0; i < step.operands.size(); ++i) {
        const ValueId operand = step.operands[i];
        if (derived_[operand] || chooses) {
          work.push_back(operand);
        } else if (!kernel_.constant(operand) && !is_window(operand) && (mixes || (is_far && local_[id]))) {
          guarded_[id] = operand;
        }
      }
      if (step.op == Op::PermuteBytes || (mixes && is_far && derived_[step.operands[0]] && derived_[step.operands[1]]))
        stranger_ = id;
    });
  }

  Kernel& kernel_;
  std::vector<bool> derived_;
  std::vector<bool> local_;
  std::map<ValueId, ValueId> guarded_;  ///< For each step of an address, its run-time operand
  ValueId stranger_ = ir::kNone;
};

void mark_unsupported(Kernel& kernel, ir::SiteId site, std::string reason) {
  std::vector<ValueId>& entry = kernel.blocks[0].body;
  entry.insert(entry.begin(), kernel.instructions.size());
  kernel.instructions.push_back({{Op::Unsupported}, site, static_cast<uint32_t>(kernel.unsupported_reasons.size())});
  kernel.unsupported_reasons.push_back(std::move(reason));
}

}  // namespace

void ClusterLimits::note(const Opcode& opcode, ir::SiteId site) {
  if (opcode.has("shared::cluster") && opcode.name != "mapa") in_cluster_window_.insert(site);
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
  if (in_cluster_window_.empty() && !maps_addresses_) return;
  if (const ValueId edit = find_rank_edit(kernel); edit != ir::kNone)
    return mark_unsupported(kernel, kernel[edit].site, "it changes the bits of a shared address that name a block");
  RankGuards guards(kernel, in_cluster_window_);
  if (guards.stranger() == ir::kNone) return guards.insert();
  mark_unsupported(kernel, kernel[guards.stranger()].site,
                   "it is not known which block an address in the cluster names");
}

}  // namespace syncprove::ptx
