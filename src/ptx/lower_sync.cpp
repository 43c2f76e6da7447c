// PTX ISA: barriers, fences and the instructions by which the lanes of a warp exchange registers. The last kind waits
// for other lanes but orders no memory, so it gives values and no events.
#include "ir/async.h"
#include "ptx/lowering.h"

namespace syncprove::ptx {
namespace {

using ir::Reduction;

void lower_warp_barrier(Lowering& l) { l.builder.append(Op::WarpBarrier, 0, {l.read(0, 32)}); }

void lower_barrier_arrival(Lowering& l) { l.builder.append(Op::BarrierArrive, 0, {l.read(0, 32), l.read(1, 32)}); }

void lower_barrier(Lowering& l) {
  ir::Builder& b = l.builder;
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

void append_fence(Lowering& l, uint8_t sides, uint32_t flags) {
  const ir::Ordering scope = l.opcode.has("cta") ? ir::Ordering::Block : ir::Ordering::Cluster;
  l.builder.append({{Op::Fence, 0, 0, sides}, 0, flags, static_cast<int64_t>(scope), {.scope = l.opcode.scope()}});
}

void lower_memory_fence(Lowering& l) {
  const uint8_t sides = (l.opcode.has("acquire") ? 0 : ir::kReleases) | (l.opcode.has("release") ? 0 : ir::kAcquires);
  const bool is_restricted = l.opcode.has_any({"sync_restrict::shared::cta", "sync_restrict::shared::cluster"});
  const bool is_sequential = l.opcode.name == "membar" || l.opcode.has("sc");
  append_fence(l, sides, (is_restricted ? ir::kOnlyShared : 0) | (is_sequential ? ir::kSequential : 0));
}

/// One that orders no shared memory.
void lower_global_fence(Lowering& l) {
  append_fence(l, 0,
               l.opcode.has("wait")                ? ir::kAwaitsGrids
               : l.opcode.has("launch_dependents") ? ir::kStartsGrids
                                                   : 0);
}

void lower_async_proxy_fence(Lowering& l) {
  if (!l.opcode.has("global"))
    l.builder.append({{Op::ProxyFence, 0, 0, static_cast<uint8_t>(l.opcode.has("shared::cta"))}});
  if (l.opcode.space() != ir::Space::Shared) append_fence(l, 0, ir::kCrossesProxies);
}

void lower_init_fence(Lowering& l) { l.builder.append(Op::InitFence, 0); }

/// A result that depends on which lanes happen to run together.
void lower_convergence_query(Lowering& l) { l.write_opaque(l.operand(0), Op::Observe, l.inputs(1)); }

void write_lanes(Lowering& l, Op op, ir::LaneQuery query, std::vector<ValueId> operands) {
  l.write(0, l.builder.append({{op, 32, 0, static_cast<uint8_t>(query)}, 0, 0, 0, {}, std::move(operands)}));
}

void lower_active_mask(Lowering& l) { write_lanes(l, Op::Observe, ir::LaneQuery::Active, {}); }

void lower_shuffle(Lowering& l) {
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
  const std::span<const Operand> targets = l.items(0);
  if (targets.size() != 2) l.not_modelled();
  l.meet(l.read(1, 32));
  const ValueId chosen = l.builder.append(Op::Elect, 32, {l.read(1, 32)});
  l.write(targets[0], chosen);
  l.write(targets[1], l.builder.binary(Op::Eq, chosen, l.builder.builtin(ir::Builtin::Lane, 32)));
}

ValueId reduce_in_warp(Lowering& l, ir::AtomicOp kind, ValueId value, ValueId members) {
  ir::Builder& b = l.builder;
  std::vector<ValueId> operands{value, b.select(l.guard(), members, b.constant(0, 32))};
  return b.append({{Op::WarpReduce, 32, 32, static_cast<uint8_t>(kind)}, 0, 0, 0, {}, std::move(operands)});
}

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
  const ValueId members = l.read(2, 32);
  l.meet(members);
  l.write(0, reduce_in_warp(l, kind, l.read_float(l.operand(1), l.type()), members));
}

void lower_transpose(Lowering& l) {
  l.meet_whole_warp();
  l.write_opaque(l.operand(0), Op::Unknown, l.inputs(1));
}

void lower_match_any(Lowering& l) {
  l.meet(l.read(2, 32));
  write_lanes(l, Op::Unknown, ir::LaneQuery::MatchAny, {l.read(1, l.type().bits), l.read(2, 32)});
}

/// The values are all equal if, in each of their words, the least is the greatest.
void lower_match_all(Lowering& l) {
  ir::Builder& b = l.builder;
  const ValueId value = l.read(1, l.type().bits), members = l.read(2, 32);
  l.meet(members);
  ValueId equal = b.constant(1, 1);
  for (unsigned bit = 0; bit < b.width(value); bit += 32) {
    const ValueId word = b.resize(b.with_constant(Op::LShr, value, bit), 32);
    const ValueId least = reduce_in_warp(l, ir::AtomicOp::UMin, word, members);
    equal = b.binary(Op::And, equal, b.binary(Op::Eq, least, reduce_in_warp(l, ir::AtomicOp::UMax, word, members)));
  }
  const std::span<const Operand> targets = l.items(0);
  l.write(targets[0], b.select(equal, b.append(Op::Ballot, 32, {l.guard(), members}), b.constant(0, 32)));
  if (targets.size() > 1) l.write(targets[1], equal);
}

/// Tensor-core arithmetic: no address survives it.
void lower_matrix_product(Lowering& l) {
  l.meet_whole_warp();
  l.write_opaque(l.operand(0), Op::Unknown, l.held_inputs(1));
}

void lower_timing(Lowering& l) { l.builder.append(Op::Observe, 0); }

constexpr std::string_view kShuffleModes = "up down bfly idx";
constexpr std::string_view kVoteModes = "all any uni ballot";

constexpr Translation kSyncTranslations[] = {
    {"bar barrier", lower_barrier, {"cta sync aligned"}, kBranches},
    {"bar.red barrier.red", lower_barrier, {kTyped, "cta aligned popc and or"}, kBranches},
    {"bar.arrive barrier.arrive", lower_barrier_arrival, {"cta aligned"}, kBranches},
    {"bar.warp.sync", lower_warp_barrier, {}, kBranches},
    {"membar", lower_memory_fence, {"cta gl sys"}, kBranches},
    {"fence",
     lower_memory_fence,
     {kScopes, "sc acq_rel acquire release sync_restrict::shared::cta sync_restrict::shared::cluster"},
     kBranches},
    {"fence.mbarrier_init", lower_init_fence, {"release cluster"}, kBranches},
    {"fence.proxy.async membar.proxy.async",
     lower_async_proxy_fence,
     {"global shared::cta shared::cluster"},
     kBranches},
    {"fence.proxy.alias membar.proxy.alias fence.proxy.tensormap::generic",
     lower_global_fence,
     {kScopes, "acquire release"},
     kBranches},
    {"griddepcontrol.wait griddepcontrol.launch_dependents", lower_global_fence, {}, kBranches},
    {"shfl.sync", lower_shuffle, {kTyped, kShuffleModes}},
    {"shfl", lower_convergence_query, {kTyped, kShuffleModes}},
    {"vote.sync", lower_vote, {kTyped, kVoteModes}},
    {"vote", lower_convergence_query, {kTyped, kVoteModes}},
    {"activemask", lower_active_mask, {kTyped}},
    {"match.any.sync", lower_match_any, {kTyped}},
    {"match.all.sync", lower_match_all, {kTyped}},
    {"redux.sync", lower_warp_reduction, {kTyped, "add min max and or xor abs NaN"}},
    {"elect.sync", lower_elect, {}, kBranches},
    {"movmatrix", lower_transpose, {kTyped, "sync aligned m8n8 trans"}},
    {"mma wmma.mma",
     lower_matrix_product,
     {kMatrixArithmetic, kRoundings, "sync aligned m#n#k# row col sp sp::ordered_metadata",
      "kind::f8f6f4 kind::mxf8f6f4 kind::mxf4 kind::mxf4nvf4 block_scale scale_vec::#X ue8m0 ue4m3"}},
    {"nanosleep", lower_timing, {kTyped}},
    {"pmevent", lower_timing, {"mask"}},
    {"brkpt", lower_timing},
    {"setmaxnreg", lower_timing, {kTyped, "inc dec sync aligned"}},
};

}  // namespace

std::span<const Translation> sync_translations() { return kSyncTranslations; }

}  // namespace syncprove::ptx
