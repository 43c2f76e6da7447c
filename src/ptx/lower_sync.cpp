// PTX ISA: barriers, fences and the instructions by which the lanes of a warp exchange registers. The last kind waits
// for other lanes but orders no memory, so it gives values and no events.
#include "ir/async.h"
#include "ptx/lowering.h"

namespace syncprove::ptx {
namespace {

using ir::Reduction;

void lower_barrier(Lowering& l) {
  ir::Builder& b = l.builder;
  if (l.opcode.has("warp")) {
    l.require_modifiers({"warp", "sync"});
    b.append(Op::WarpBarrier, 0, {l.read(0, 32)});
    return;
  }
  if (l.opcode.has("cluster")) return lower_cluster_barrier(l);
  if (l.opcode.has("arrive")) {
    l.require_modifiers({"cta", "arrive", "aligned"});
    b.append(Op::BarrierArrive, 0, {l.read(0, 32), l.read(1, 32)});
    return;
  }
  l.require_modifiers({"cta", "sync", "red", "aligned", "popc", "and", "or"});
  const Reduction reduction = !l.opcode.has("red")   ? Reduction::None
                              : l.opcode.has("popc") ? Reduction::Count
                              : l.opcode.has("and")  ? Reduction::All
                                                     : Reduction::Any;
  const bool reduces = reduction != Reduction::None;
  const size_t id_at = reduces ? 1 : 0;
  const bool counted = l.operand_count() > id_at + (reduces ? 2 : 1);
  std::vector<ValueId> operands{l.read(id_at, 32), counted ? l.read(id_at + 1, 32) : b.constant(0, 32),
                                reduces ? l.read(l.operand_count() - 1, 1) : b.constant(0, 1)};
  const uint32_t point = l.sync_point({.aligned = l.opcode.name == "bar" || l.opcode.has("aligned"),
                                       .pinned = reduces ? "it also computes a value across the block" : ""});
  const uint8_t width = reduction == Reduction::Count ? 32 : reduces ? 1 : 0;
  const ValueId result =
      b.append({{Op::Barrier, width, 0, static_cast<uint8_t>(reduction)}, 0, point, 0, {}, std::move(operands)});
  if (reduces) l.write(0, result);
}

/// Only a plain memory fence that surely runs can be part of a release or acquire pattern.
uint8_t sides_of_fence(const Lowering& l) {
  const Opcode& opcode = l.opcode;
  if ((opcode.name != "fence" && opcode.name != "membar") || l.builder.kernel().constant(l.guard()) != 1 ||
      !opcode.has_only({"sc", "acq_rel", "acquire", "release", "cta", "cluster", "gpu", "gl", "sys",
                        "sync_restrict::shared::cta", "sync_restrict::shared::cluster"}))
    return 0;
  return (opcode.has("acquire") ? 0 : ir::kReleases) | (opcode.has("release") ? 0 : ir::kAcquires);
}

void lower_fence(Lowering& l) {
  if (l.opcode.has("mbarrier_init")) {
    l.require_modifiers({"mbarrier_init", "release", "cluster"});
    l.builder.append(Op::InitFence, 0);
    return;
  }
  if (l.opcode.has("async::generic")) refuse(l, "one-way fences for the async proxy");
  const bool is_async_proxy = l.opcode.has("proxy") && l.opcode.has("async");
  if (is_async_proxy) l.require_modifiers({"proxy", "async", "shared::cta", "shared::cluster", "global"});
  if (is_async_proxy && !l.opcode.has("global"))
    l.builder.append({{Op::ProxyFence, 0, 0, static_cast<uint8_t>(l.opcode.has("shared::cta"))}});
  if (is_async_proxy && l.opcode.space() == ir::Space::Shared) return;
  const bool is_restricted = l.opcode.has_any({"sync_restrict::shared::cta", "sync_restrict::shared::cluster"});
  const ir::Ordering scope = l.opcode.has("cta") ? ir::Ordering::Block : ir::Ordering::Cluster;
  l.builder.append(
      {{Op::Fence, 0, 0, sides_of_fence(l)},
       0,
       static_cast<uint32_t>((is_restricted ? ir::kOnlyShared : 0) | (l.opcode.has("wait") ? ir::kAwaitsGrids : 0)),
       static_cast<int64_t>(scope)});
}

/// A result that depends on which lanes happen to run together.
void lower_convergence_query(Lowering& l) { l.write_opaque(l.operand(0), Op::Observe, l.inputs(1)); }

void write_lanes(Lowering& l, Op op, ir::LaneQuery query, std::vector<ValueId> operands) {
  l.write(0, l.builder.append({{op, 32, 0, static_cast<uint8_t>(query)}, 0, 0, 0, {}, std::move(operands)}));
}

void lower_active_mask(Lowering& l) { write_lanes(l, Op::Observe, ir::LaneQuery::Active, {}); }

void lower_shuffle(Lowering& l) {
  if (!l.opcode.has("sync")) return lower_convergence_query(l);
  l.require_modifiers({"sync", "up", "down", "bfly", "idx"});
  ir::Builder& b = l.builder;
  const ValueId value = l.read(1, 32), lane = b.builtin(ir::Builtin::Lane, 32), control = l.read(3, 32);
  const ValueId amount = b.with_constant(Op::And, l.read(2, 32), 31);
  const ValueId segment = b.with_constant(Op::And, b.with_constant(Op::LShr, control, 8), 31);
  const ValueId within = b.with_constant(Op::Xor, segment, 31);
  const ValueId first = b.kernel().constant(segment) == 0 ? segment : b.binary(Op::And, lane, segment);
  const ValueId bound = b.binary(Op::Or, first, b.binary(Op::And, control, within));
  const ValueId wanted = l.opcode.has("idx") ? b.binary(Op::Or, first, b.binary(Op::And, amount, within))
                                             : b.binary(l.opcode.has("up")     ? Op::Sub
                                                        : l.opcode.has("down") ? Op::Add
                                                                               : Op::Xor,
                                                        lane, amount);
  const ValueId outside = l.opcode.has("up") ? b.binary(Op::SLt, wanted, bound) : b.binary(Op::SLt, bound, wanted);
  const bool is_butterfly = l.opcode.has("bfly") && b.kernel().constant(bound) == 31;
  l.meet(l.read(4, 32));
  // Under a guard, the source lane may not take part.
  const ValueId members = b.select(l.guard(), l.read(4, 32), b.constant(0, 32));
  const ValueId result = b.append(Op::Shuffle, 32, {value, b.select(outside, lane, wanted), members}, 0,
                                  is_butterfly ? b.kernel().constant(amount).value_or(0) : 0);
  const std::span<const Operand> targets = l.items(0);
  l.write(targets[0], result);
  if (targets.size() > 1) l.write(targets[1], b.invert(outside));
}

void lower_vote(Lowering& l) {
  if (!l.opcode.has("sync")) return lower_convergence_query(l);
  l.require_modifiers({"sync", "all", "any", "uni", "ballot"});
  ir::Builder& b = l.builder;
  const ValueId predicate = l.read(1, 1), members = l.read(2, 32);
  l.meet(members);
  const auto ballot = [&](ValueId holds) {
    return b.append(Op::Ballot, 32, {b.binary(Op::And, holds, l.guard()), members});
  };
  const auto nobody = [&](ValueId holds) { return b.with_constant(Op::Eq, ballot(holds), 0); };
  if (l.opcode.has("ballot")) return l.write(0, ballot(predicate));
  if (l.opcode.has("any")) return l.write(0, b.invert(nobody(predicate)));
  const ValueId all = nobody(b.invert(predicate));
  l.write(0, l.opcode.has("all") ? all : b.binary(Op::Or, all, nobody(predicate)));
}

void lower_elect(Lowering& l) {
  l.require_modifiers({"sync"});
  const std::span<const Operand> targets = l.items(0);
  if (targets.size() != 2) l.not_modelled();
  l.meet(l.read(1, 32));
  const ValueId chosen = l.builder.append(Op::Elect, 32, {l.read(1, 32)});
  l.write(targets[0], chosen);
  l.write(targets[1], l.builder.binary(Op::Eq, chosen, l.builder.builtin(ir::Builtin::Lane, 32)));
}

void lower_exchange(Lowering& l) { l.write_opaque(l.operand(0), Op::Unknown, l.inputs(1)); }

void lower_warp_reduction(Lowering& l) {
  using ir::AtomicOp;
  const bool is_signed = l.type().is_signed();
  const AtomicOp kind = !l.type().is_integer() ? AtomicOp::Other
                        : l.opcode.has("add")  ? AtomicOp::Add
                        : l.opcode.has("and")  ? AtomicOp::And
                        : l.opcode.has("or")   ? AtomicOp::Or
                        : l.opcode.has("xor")  ? AtomicOp::Xor
                        : l.opcode.has("min")  ? (is_signed ? AtomicOp::SMin : AtomicOp::UMin)
                                               : (is_signed ? AtomicOp::SMax : AtomicOp::UMax);
  ir::Builder& b = l.builder;
  const ValueId members = l.read(2, 32);
  l.meet(members);
  std::vector<ValueId> operands{l.read_float(l.operand(1), l.type()), b.select(l.guard(), members, b.constant(0, 32))};
  l.write(0, b.append({{Op::WarpReduce, 32, 32, static_cast<uint8_t>(kind)}, 0, 0, 0, {}, std::move(operands)}));
}

void lower_transpose(Lowering& l) {
  l.meet_whole_warp();
  lower_exchange(l);
}

void lower_match(Lowering& l) {
  l.meet(l.read(2, 32));
  if (!l.opcode.has("any") || l.items(0).size() != 1) return lower_exchange(l);
  write_lanes(l, Op::Unknown, ir::LaneQuery::MatchAny, {l.read(1, l.type().bits), l.read(2, 32)});
}

/// Tensor-core arithmetic: no address survives it.
void lower_matrix_product(Lowering& l) {
  l.meet_whole_warp();
  l.write_opaque(l.operand(0), Op::Unknown, l.held_inputs(1));
}

void lower_timing(Lowering& l) { l.builder.append(Op::Observe, 0); }

/// A barrier beside these may be what orders tensor memory, with no conflict in sight.
void refuse_tensor_memory(Lowering& l) {
  lower_timing(l);
  refuse(l, "Blackwell's tensor-memory operations");
}
void refuse_cluster(Lowering& l) { refuse(l, "cluster operations"); }
void refuse_tensor_map(Lowering& l) { refuse(l, "changes to a tensor map"); }
void refuse_stack(Lowering& l) { refuse(l, "run-time stack allocations"); }

constexpr Translation kSyncTranslations[] = {
    {"bar", lower_barrier},
    {"barrier", lower_barrier},
    {"fence", lower_fence},
    {"membar", lower_fence},
    {"griddepcontrol", lower_fence},
    {"shfl", lower_shuffle},
    {"vote", lower_vote},
    {"activemask", lower_active_mask},
    {"match", lower_match},
    {"redux", lower_warp_reduction},
    {"elect", lower_elect},
    {"movmatrix", lower_transpose},
    {"mma", lower_matrix_product},
    {"nanosleep", lower_timing},
    {"pmevent", lower_timing},
    {"brkpt", lower_timing},
    {"setmaxnreg", lower_timing},
    {"tcgen05", refuse_tensor_memory},
    {"getctarank", refuse_cluster},
    {"clusterlaunchcontrol", refuse_cluster},
    {"tensormap", refuse_tensor_map},
    {"alloca", refuse_stack},
    {"stacksave", refuse_stack},
    {"stackrestore", refuse_stack},
};

}  // namespace

std::span<const Translation> sync_translations() { return kSyncTranslations; }

}  // namespace syncprove::ptx
