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

}  // namespace

ValueId read_special_register(KernelContext& context, std::string_view name) {
  static constexpr std::pair<std::string_view, Builtin> kVectors[] = {{"%tid.", Builtin::ThreadIndex},
                                                                      {"%ntid.", Builtin::BlockSize},
                                                                      {"%ctaid.", Builtin::BlockIndex},
                                                                      {"%nctaid.", Builtin::GridSize}};
  ir::Builder& builder = context.builder;
  for (const auto& [prefix, which] : kVectors) {
    if (name.starts_with(prefix) && name.size() == prefix.size() + 1 && name.back() >= 'x' && name.back() <= 'z') {
      return builder.builtin(which, 32, name.back() - 'x');
    }
  }
  if (name == "%laneid") return builder.builtin(Builtin::Lane, 32);
  if (name.starts_with("%lanemask_")) return read_lane_mask(builder, name.substr(name.find('_') + 1));
  if (starts_with_any(name, {"%clock", "%globaltimer", "%pm"})) return builder.append(Op::Observe, 64);
  // These two can change while the thread runs.
  if (name == "%warpid" || name == "%smid") return builder.append(Op::Unknown, 32);
  if (starts_with_any(name, {"%nwarpid", "%nsmid", "%gridid", "%envreg", "%cluster", "%nclusterid",
                             "%is_explicit_cluster", "%dynamic_smem_size", "%total_smem_size", "%aggr_smem_size",
                             "%reserved_smem_offset", "%current_graph_exec"})) {
    const uint32_t index = context.launch_constants.try_emplace(name, context.launch_constants.size()).first->second;
    return builder.builtin(Builtin::LaunchConstant, name == "%gridid" || name == "%current_graph_exec" ? 64 : 32,
                           index);
  }
  return ir::kNone;
}

}  // namespace syncprove::ptx
