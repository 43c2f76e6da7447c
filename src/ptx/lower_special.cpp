// PTX ISA, "Special Registers".
#include <algorithm>

#include "ptx/lowering.h"

namespace syncprove::ptx {
namespace {

using ir::Builtin;

bool starts_with_any(std::string_view name, std::initializer_list<std::string_view> prefixes) {
  return std::any_of(prefixes.begin(), prefixes.end(),
                     [&](std::string_view prefix) { return name.starts_with(prefix); });
}

ValueId read_lane_mask(ir::Builder& builder, std::string_view relation) {
  const ValueId own = builder.binary(Op::Shl, builder.constant(1, 32), builder.builtin(Builtin::Lane, 32));
  const ValueId below = builder.with_constant(Op::Sub, own, 1);
  if (relation == "eq") return own;
  if (relation == "lt") return below;
  if (relation == "ge") return builder.invert(below);
  const ValueId up_to = builder.binary(Op::Or, own, below);
  return relation == "le" ? up_to : relation == "gt" ? builder.invert(up_to) : ir::kNone;
}

/// kNone if the name is not that of a cluster's register.
ValueId read_cluster_register(ir::Builder& builder, std::string_view name) {
  if (name == "%cluster_nctarank") return builder.blocks_in_cluster();
  if (name == "%cluster_ctarank") return builder.rank_in_cluster();
  const std::string_view vector = name.substr(0, name.size() - 1);
  const unsigned axis = name.back() - 'x';
  if (axis > 2 || (vector != "%clusterid." && vector != "%nclusterid.")) return ir::kNone;
  const Builtin whole = vector == "%clusterid." ? Builtin::BlockIndex : Builtin::GridSize;
  return builder.binary(Op::UDiv, builder.builtin(whole, 32, axis), builder.builtin(Builtin::ClusterSize, 32, axis));
}

/// Cooperative groups keep their scratch there. It lies apart from all that the program declares.
ValueId address_of_reserved_memory(KernelContext& context) {
  constexpr uint64_t kReservedBytes = 1024;
  std::vector<ir::Variable>& variables = context.builder.kernel().variables;
  if (context.reserved_shared == ir::kNone) {
    context.reserved_shared = variables.size();
    variables.push_back({"reserved shared memory", ir::Space::Shared, kReservedBytes, 8});
  }
  return context.builder.append(Op::AddressOf, 32, {}, context.reserved_shared);
}

}  // namespace

bool is_special_vector(std::string_view name) {
  return name == "%tid" || name == "%ntid" || name == "%ctaid" || name == "%nctaid" || name == "%clusterid" ||
         name == "%nclusterid" || name == "%cluster_ctaid" || name == "%cluster_nctaid";
}

ValueId read_special_register(KernelContext& context, std::string_view name) {
  static constexpr std::pair<std::string_view, Builtin> kVectors[] = {{"%tid.", Builtin::ThreadIndex},
                                                                      {"%ntid.", Builtin::BlockSize},
                                                                      {"%ctaid.", Builtin::BlockIndex},
                                                                      {"%nctaid.", Builtin::GridSize},
                                                                      {"%cluster_ctaid.", Builtin::BlockInCluster},
                                                                      {"%cluster_nctaid.", Builtin::ClusterSize}};
  ir::Builder& builder = context.builder;
  for (const auto& [prefix, which] : kVectors) {
    if (name.starts_with(prefix) && name.size() == prefix.size() + 1 && name.back() >= 'x' && name.back() <= 'z') {
      return builder.builtin(which, 32, name.back() - 'x');
    }
  }
  if (name.ends_with(".w") && is_special_vector(name.substr(0, name.size() - 2))) return builder.constant(0, 32);
  if (const ValueId value = read_cluster_register(builder, name); value != ir::kNone) return value;
  if (name == "%laneid") return builder.builtin(Builtin::Lane, 32);
  if (name.starts_with("%lanemask_")) return read_lane_mask(builder, name.substr(name.find('_') + 1));
  if (starts_with_any(name, {"%clock", "%globaltimer", "%pm"})) return builder.append(Op::Observe, 64);
  if (name == "%reserved_smem_offset_1") return address_of_reserved_memory(context);
  // These can change while the thread runs.
  if (name == "%warpid") return builder.append(Op::Unknown, 32);
  // Where a block runs depends on which block it is, so code that asks is not meant for a grid of one.
  if (name == "%smid" || name == "%locality_domain_id")
    return builder.append(Op::Unknown, 32, {builder.builtin(Builtin::BlockIndex, 32, 0)});
  if (name == "%envreg1" || name == "%envreg2")
    return builder.builtin(Builtin::GridWorkspace, 32, name == "%envreg1" ? 1 : 0);
  if (starts_with_any(name, {"%nwarpid", "%nsmid", "%gridid", "%envreg", "%is_explicit_cluster", "%dynamic_smem_size",
                             "%total_smem_size", "%aggr_smem_size", "%reserved_smem_offset", "%current_graph_exec"})) {
    const uint32_t index = context.launch_constants.try_emplace(name, context.launch_constants.size()).first->second;
    return builder.builtin(Builtin::LaunchConstant, name == "%gridid" || name == "%current_graph_exec" ? 64 : 32,
                           index);
  }
  return ir::kNone;
}

}  // namespace syncprove::ptx
