// PTX ISA: mbarriers, commit groups, bulk and tensor copies, wgmma and clusters.
#include <charconv>

#include "ir/async.h"
#include "ptx/lowering.h"

namespace syncprove::ptx {
namespace {

using ir::BulkCopy;
using ir::Ordering;
using ir::Signal;
using Route = BulkCopy::Route;

constexpr unsigned kProductRows = 64;
constexpr unsigned kMaxProductColumns = 256;

ValueId mbarrier_at(Lowering& l, size_t index) { return shared_address(l, index, !l.opcode.space()); }

int64_t ordering_of(const Opcode& opcode) {
  return static_cast<int64_t>(opcode.has("relaxed")   ? Ordering::Relaxed
                              : opcode.has("cluster") ? Ordering::Cluster
                                                      : Ordering::Block);
}

uint32_t flags_of(const Opcode& opcode) {
  return (opcode.has("cluster") ? ir::kClusterScope : 0) | (opcode.has("noComplete") ? ir::kNoComplete : 0);
}

ValueId signal(Lowering& l, Signal kind, ValueId mbarrier, ValueId amount) {
  const uint8_t width = kind == Signal::Arrive ? 64 : 0;
  return l.builder.append({{Op::Signal, width, 32, static_cast<uint8_t>(kind)},
                           0,
                           flags_of(l.opcode),
                           ordering_of(l.opcode),
                           {},
                           {mbarrier, amount}});
}

void lower_arrival(Lowering& l) {
  const ValueId mbarrier = mbarrier_at(l, 1), one = l.builder.constant(1, 32);
  const ValueId operand = l.operand_count() > 2 ? l.read(2, 32) : one;
  const ValueId count = l.opcode.has("expect_tx") ? one : operand;
  if (l.opcode.has("expect_tx")) signal(l, Signal::Expect, mbarrier, operand);
  if (l.opcode.has("arrive_drop")) signal(l, Signal::Drop, mbarrier, count);
  l.write(0, signal(l, Signal::Arrive, mbarrier, count));
}

void lower_phase_test(Lowering& l) {
  const bool by_token = !l.opcode.has("parity");
  const ir::Operation test{Op::TestPhase, 1, 32, static_cast<uint8_t>(by_token)};
  std::vector<ValueId> operands{mbarrier_at(l, 1), l.read(2, by_token ? 64 : 32)};
  l.write(0, l.builder.append({test, 0, flags_of(l.opcode), ordering_of(l.opcode), {}, std::move(operands)}));
}

template <Signal kind>
void lower_signal(Lowering& l) {
  const ValueId mbarrier = mbarrier_at(l, 0);
  signal(l, kind, mbarrier, kind == Signal::Invalidate ? l.builder.constant(0, 32) : l.read(1, 32));
}

void lower_pending_count(Lowering& l) { l.write_opaque(l.operand(0), Op::Unknown, {}); }

void append_copy(Lowering& l, Route route, int flags, std::vector<ValueId> operands) {
  l.builder.append({{Op::BulkCopy, 0, 0, static_cast<uint8_t>(route)}, 0, 0, flags, {}, std::move(operands)});
}

Route route_of(const Lowering& l) {
  std::vector<ir::Space> spaces;
  for (const std::string_view modifier : l.opcode.modifiers) {
    if (const auto space = space_named(modifier)) spaces.push_back(*space);
  }
  if (spaces.size() != 2 || (spaces[0] != ir::Space::Shared && spaces[1] != ir::Space::Shared)) l.not_modelled();
  const Route route = spaces[0] != ir::Space::Shared   ? Route::Store
                      : spaces[1] != ir::Space::Shared ? Route::Load
                                                       : Route::ToPeer;
  if (!l.opcode.has(route == Route::Store ? "bulk_group" : "mbarrier::complete_tx::bytes")) l.not_modelled();
  return route;
}

/// The columns of a shape such as `m64n128k16`.
unsigned product_columns(const Lowering& l) {
  constexpr std::string_view kPrefix = "m64n";
  unsigned columns = 0;
  for (const std::string_view modifier : l.opcode.modifiers) {
    if (modifier.starts_with(kPrefix)) std::from_chars(modifier.data() + kPrefix.size(), modifier.end(), columns);
  }
  if (columns == 0 || columns % 8 != 0 || columns > kMaxProductColumns) l.not_modelled();
  return columns;
}

/// A number that tells the shapes apart.
int64_t product_shape(const Lowering& l) {
  unsigned depth = 0;
  for (const std::string_view modifier : l.opcode.modifiers) {
    if (modifier.starts_with("m64n")) std::from_chars(modifier.data() + modifier.find('k') + 1, modifier.end(), depth);
  }
  return int64_t{depth} * kMaxProductColumns + product_columns(l);
}

void lower_product(Lowering& l) {
  ir::Builder& b = l.builder;
  const bool in_registers = l.operand(1).kind == Operand::Kind::Vector;
  // Only the 16-bit forms have the flags, which follow three scale operands.
  constexpr size_t kFirstFlag = 6;
  const auto read = [&](size_t operand, unsigned rows, size_t flag) {
    const bool transposed = flag < l.operand_count() && l.literal(flag) != 0;
    b.append({{Op::MatrixRead, 0, 64, static_cast<uint8_t>(transposed)}, 0, rows, 0, {}, {l.read(operand, 64)}});
  };
  if (!in_registers) read(1, kProductRows, kFirstFlag);
  read(2, product_columns(l), kFirstFlag + (in_registers ? 0 : 1));
  std::vector<ValueId> registers;
  for (size_t operand = 0; operand < (in_registers ? 2 : 1); ++operand) {
    for (const Operand& item : l.items(operand)) registers.push_back(l.read(item, 32));
  }
  l.write_opaque(l.operand(0), Op::Unknown,
                 {b.append(Op::MatrixProduct, 0, std::move(registers), l.items(0).size(), product_shape(l))});
}

void lower_product_fence(Lowering& l) { l.builder.append(Op::MatrixFence, 0); }

void lower_map_address(Lowering& l) {
  const unsigned bits = l.type().bits;
  l.write(0,
          l.builder.append({{Op::InPeer, static_cast<uint8_t>(bits)}, 0, 0, 0, {}, {l.read(1, bits), l.read(2, 32)}}));
}

/// `commit_group`, `wait_group` or `wait_all`.
template <ir::Queue queue>
void lower_group_control(Lowering& l) {
  if (!l.opcode.has("wait_group")) l.builder.append({{Op::Commit, 0, 0, static_cast<uint8_t>(queue)}});
  if (l.opcode.has("commit_group")) return;
  // ptxas clamps larger counts, which only makes the wait stricter.
  const auto count = static_cast<uint32_t>(l.opcode.has("wait_all") ? 0 : std::min<int64_t>(l.literal(0), INT32_MAX));
  l.builder.append(
      Op::Wait, 0, {},
      l.sync_point(
          {.kind = ir::SyncPoint::Kind::Wait, .count = count, .queue = queue, .reads_only = l.opcode.has("read")}));
}

void lower_bulk_copy(Lowering& l) {
  const Opcode& opcode = l.opcode;
  ir::Builder& b = l.builder;
  const Route route = route_of(l);
  const bool is_tensor = opcode.has("tensor"), multicasts = opcode.has("multicast::cluster");
  if ((is_tensor && route == Route::ToPeer) || (multicasts && route != Route::Load)) l.not_modelled();
  if (route == Route::ToPeer && opcode.has("reduce") && opcode.has("cta"))
    refuse(l, "reductions in a cluster that are atomic only within a block");
  const auto end = [&](size_t index, bool is_global) {
    if (!is_global) return shared_address(l, index, false);
    // The coordinates of a tensor copy choose only global memory.
    return is_tensor ? l.read({.name = l.operand(index).name, .value = l.operand(index).value}, 64) : l.address(index);
  };
  const ValueId none = b.constant(0, 32);
  std::vector<ValueId> operands{end(0, route == Route::Store), end(1, route == Route::Load)};
  size_t next = 2;
  operands.push_back(is_tensor ? none : l.read(next++, 32));
  operands.push_back(route == Route::Store ? none : shared_address(l, next++, false));
  if (opcode.has("im2col")) ++next;
  operands.push_back(multicasts ? b.resize(l.read(next, 16), 32) : none);
  append_copy(l, route,
              (is_tensor ? BulkCopy::kTensor : 0) | (multicasts ? BulkCopy::kMulticast : 0) |
                  (opcode.has("reduce") ? BulkCopy::kReduces : 0) |
                  (opcode.has("cta_group::2") ? BulkCopy::kToPair : 0),
              std::move(operands));
}

void lower_async_store(Lowering& l) {
  ir::Builder& b = l.builder;
  const ValueId none = b.constant(0, 32), bytes = b.constant(l.type().bits / 8 * l.opcode.vector_width(), 32);
  std::vector<ValueId> values;
  for (const Operand& item : l.items(1)) values.push_back(l.read_float(item, l.type()));
  append_copy(l, Route::Value, l.opcode.name == "red" ? BulkCopy::kReduces : 0,
              {mbarrier_at(l, 0), b.append(Op::Unknown, 32, std::move(values)), bytes, mbarrier_at(l, 2), none});
}

void lower_fill(Lowering& l) {
  const ValueId none = l.builder.constant(0, 32);
  append_copy(l, Route::Fill, 0, {mbarrier_at(l, 0), none, l.read(1, 32), none, none});
}

void lower_cancellation(Lowering& l) {
  constexpr int64_t kAnswerBytes = 16;
  ir::Builder& b = l.builder;
  const bool multicasts = l.opcode.has("multicast::cluster::all");
  const ValueId none = b.constant(0, 32);
  const ValueId ranks =
      multicasts ? b.with_constant(Op::Add, b.binary(Op::Shl, b.constant(1, 32), b.blocks_in_cluster()), -1) : none;
  append_copy(l, Route::Answer, multicasts ? BulkCopy::kMulticast : 0,
              {mbarrier_at(l, 0), none, b.constant(kAnswerBytes, 32), mbarrier_at(l, 1), ranks});
}

/// An answer is opaque, so its first word may as well say it all.
void lower_answer(Lowering& l) {
  ir::Builder& b = l.builder;
  const ValueId answer = l.read(1, 32);
  if (l.opcode.has("is_canceled")) return l.write(0, b.binary(Op::SLt, b.constant(-1, 32), answer));
  uint8_t axis = l.opcode.has("get_first_ctaid::y") ? 1 : l.opcode.has("get_first_ctaid::z") ? 2 : 0;
  for (const Operand& target : l.items(0))
    l.write(target, axis < 3 ? b.arithmetic({Op::AnswerField, 32, 32, axis++}, {answer}) : b.append(Op::Unknown, 32));
}

void append_map_store(Lowering& l, ir::Memory memory, ir::MapField field, uint32_t dimension, int64_t constant,
                      std::vector<ValueId> operands) {
  memory.bytes = ir::kTensorMapBytes;
  l.builder.append(
      {{Op::Store, 0, 0, static_cast<uint8_t>(field)}, 0, dimension, constant, memory, std::move(operands)});
}

/// It counts as a write of the whole map.
void lower_map_change(Lowering& l) {
  using ir::MapField;
  const MapField field = l.opcode.has("rank")             ? MapField::Rank
                         : l.opcode.has("box_dim")        ? MapField::Box
                         : l.opcode.has("element_stride") ? MapField::ElementStride
                         : l.opcode.has("elemtype")       ? MapField::ElementType
                                                          : MapField::Other;
  const ValueId value = l.read(l.operand_count() - 1, l.type().bits);
  append_map_store(l, {.space = l.opcode.space().value_or(ir::Space::Generic)}, field,
                   l.operand_count() > 2 ? l.literal(1) : 0, l.builder.kernel().constant(value).value_or(-1),
                   {l.address(0), l.guard(), value});
}

void lower_map_copy(Lowering& l) {
  ir::Builder& b = l.builder;
  l.meet_whole_warp();
  const ValueId first_lane = b.binary(Op::And, l.guard(), b.with_constant(Op::Eq, b.builtin(ir::Builtin::Lane, 32), 0));
  const ValueId draft = l.address(1);
  b.access(Op::Load, {.space = ir::Space::Shared, .by_warp = true, .bytes = ir::kTensorMapBytes}, {draft, first_lane});
  append_map_store(l, {.space = ir::Space::Global, .is_collective = true}, ir::MapField::Whole, 0, -1,
                   {l.address(0), first_lane, b.append(Op::Unknown, 1), draft});
  b.append(Op::Fence, 0);
}

void lower_copies_arrive(Lowering& l) {
  signal(l, l.opcode.has("noinc") ? Signal::ArriveAfterCopies : Signal::ExpectCopies, mbarrier_at(l, 0),
         l.builder.constant(1, 32));
}

void lower_cluster_barrier(Lowering& l) {
  l.builder.append(l.opcode.has("wait") ? Op::ClusterWait : Op::ClusterArrive, 0, {},
                   flags_of(l.opcode) | (l.opcode.has("aligned") ? ir::kAligned : 0), ordering_of(l.opcode));
}

constexpr std::string_view kMbarrierAccess = "TYPE shared shared::cta shared::cluster";
constexpr std::string_view kBulkEnds = "global shared::cta shared::cluster mbarrier::complete_tx::bytes bulk_group";
/// A scope only makes the elements atomic, and taking them as weak can only add conflicts.
constexpr std::string_view kBulkAccess = "TYPE weak relaxed cta cluster gpu sys L2::cache_hint";

constexpr Translation kAsyncTranslations[] = {
    {"mbarrier.init", lower_signal<Signal::Init>, {kMbarrierAccess, "layout::v0"}, kBranches},
    {"mbarrier.inval", lower_signal<Signal::Invalidate>, {kMbarrierAccess}, kBranches},
    {"mbarrier.expect_tx", lower_signal<Signal::Expect>, {kMbarrierAccess, "relaxed cta cluster"}, kBranches},
    {"mbarrier.complete_tx", lower_signal<Signal::Deliver>, {kMbarrierAccess, "relaxed cta cluster"}, kBranches},
    {"mbarrier.arrive mbarrier.arrive_drop",
     lower_arrival,
     {kMbarrierAccess, "expect_tx noComplete release relaxed cta cluster"},
     kBranches},
    {"mbarrier.test_wait mbarrier.try_wait",
     lower_phase_test,
     {kMbarrierAccess, "parity acquire relaxed cta cluster"},
     kBranches},
    {"mbarrier.pending_count", lower_pending_count, {kTyped, "layout::v0"}},
    {"cp.async.mbarrier.arrive", lower_copies_arrive, {kTyped, "noinc shared shared::cta"}, kBranches},
    {"cp.async.commit_group cp.async.wait_group cp.async.wait_all",
     lower_group_control<ir::Queue::Copy>,
     {},
     kBranches},
    {"cp.async.bulk.commit_group cp.async.bulk.wait_group", lower_group_control<ir::Queue::Bulk>, {"read"}, kBranches},
    // `.cp_mask` only spares bytes of the destination, which is global.
    {"cp.async.bulk", lower_bulk_copy, {kBulkEnds, kBulkAccess, "multicast::cluster cp_mask"}, kBranches},
    {"cp.async.bulk.tensor",
     lower_bulk_copy,
     {kBulkEnds, kBulkAccess, "#d tile im2col im2col_no_offs multicast::cluster cta_group::1 cta_group::2"},
     kBranches},
    {"cp.reduce.async.bulk",
     lower_bulk_copy,
     {kBulkEnds, kBulkAccess, kReductions, "noftz tensor #d tile im2col_no_offs"},
     kBranches},
    {"multimem.cp.async.bulk.global.shared::cta.bulk_group", lower_bulk_copy, {kBulkAccess, "cp_mask"}, kBranches},
    {"multimem.cp.reduce.async.bulk.global.shared::cta.bulk_group",
     lower_bulk_copy,
     {kBulkAccess, kReductions, "noftz"},
     kBranches},
    {"st.async.mbarrier::complete_tx::bytes",
     lower_async_store,
     {kTyped, "weak cluster shared::cluster v2 v4"},
     kBranches},
    {"red.async.mbarrier::complete_tx::bytes",
     lower_async_store,
     {kTyped, kReductions, "relaxed cluster shared::cluster"},
     kBranches},
    {"st.bulk", lower_fill, {"weak shared::cta"}, kBranches},
    {"clusterlaunchcontrol.try_cancel.async.mbarrier::complete_tx::bytes",
     lower_cancellation,
     {kTyped, "shared::cta multicast::cluster::all"},
     kBranches},
    {"clusterlaunchcontrol.query_cancel",
     lower_answer,
     {kTyped, "is_canceled get_first_ctaid v4 get_first_ctaid::x get_first_ctaid::y get_first_ctaid::z"}},
    {"tensormap.replace.tile.b1024",
     lower_map_change,
     {kTyped, "global shared::cta global_address rank box_dim global_dim global_stride element_stride elemtype",
      "interleave_layout swizzle_mode swizzle_atomicity fill_mode"}},
    {"tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.sync.aligned", lower_map_copy, {kScopes}},
    {"wgmma.mma_async", lower_product, {kMatrixArithmetic, "sync aligned m64n#k#"}, kBranches},
    {"wgmma.fence", lower_product_fence, {"sync aligned"}, kBranches},
    {"wgmma.commit_group wgmma.wait_group", lower_group_control<ir::Queue::Matrix>, {"sync aligned"}, kBranches},
    {"barrier.cluster.arrive", lower_cluster_barrier, {"release relaxed aligned"}, kBranches},
    {"barrier.cluster.wait", lower_cluster_barrier, {"acquire aligned"}, kBranches},
    {"mapa", lower_map_address, {kTyped, "shared::cluster"}},
};

}  // namespace

ValueId shared_address(Lowering& l, size_t index, bool is_generic) {
  ir::Builder& b = l.builder;
  const ValueId address = l.address(index);
  if (!is_generic) return b.resize(address, 32);
  if (b.width(address) != 64) refuse(l, "32-bit generic addresses");
  return b.resize(b.binary(Op::Sub, address, b.builtin(ir::Builtin::SharedWindow, 64)), 32);
}

std::span<const Translation> async_translations() { return kAsyncTranslations; }

}  // namespace syncprove::ptx
