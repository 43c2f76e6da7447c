// PTX ISA: mbarriers, bulk and tensor copies, wgmma and clusters. All but `mapa` run in a block of their own, so they
// need no guard.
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

/// An address in shared memory, which is generic if the instruction names no space.
ValueId shared_address(Lowering& l, size_t index, bool is_generic) {
  ir::Builder& b = l.builder;
  const ValueId address = l.address(index);
  if (!is_generic) return b.resize(address, 32);
  if (b.width(address) != 64) refuse(l, "32-bit generic addresses");
  return b.resize(b.binary(Op::Sub, address, b.builtin(ir::Builtin::SharedWindow, 64)), 32);
}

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

void lower_mbarrier(Lowering& l) {
  const Opcode& opcode = l.opcode;
  l.require_modifiers({"init", "inval", "arrive", "arrive_drop", "expect_tx", "complete_tx", "noComplete", "test_wait",
                       "try_wait", "parity", "pending_count", "release", "acquire", "relaxed", "cta", "cluster",
                       "shared", "shared::cta", "shared::cluster"});
  if (opcode.has("pending_count")) return l.write_opaque(l.operand(0), Op::Unknown, {});
  if (opcode.has_any({"arrive", "arrive_drop"})) return lower_arrival(l);
  if (opcode.has_any({"test_wait", "try_wait"})) {
    const bool by_token = !opcode.has("parity");
    const ir::Operation test{Op::TestPhase, 1, 32, static_cast<uint8_t>(by_token)};
    return l.write(
        0,
        l.builder.append(
            {test, 0, flags_of(opcode), ordering_of(opcode), {}, {mbarrier_at(l, 1), l.read(2, by_token ? 64 : 32)}}));
  }
  if (!opcode.has_any({"init", "inval", "expect_tx", "complete_tx"})) l.not_modelled();
  const Signal kind = opcode.has("init")        ? Signal::Init
                      : opcode.has("inval")     ? Signal::Invalidate
                      : opcode.has("expect_tx") ? Signal::Expect
                                                : Signal::Deliver;
  signal(l, kind, mbarrier_at(l, 0), kind == Signal::Invalidate ? l.builder.constant(0, 32) : l.read(1, 32));
}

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
  if (l.opcode.has("sp")) refuse(l, "sparse asynchronous matrix products");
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

void lower_warpgroup(Lowering& l) {
  if (l.opcode.has("mma_async")) return lower_product(l);
  l.require_modifiers({"fence", "commit_group", "wait_group", "sync", "aligned"});
  l.opcode.has("fence") ? void(l.builder.append(Op::MatrixFence, 0)) : lower_group_control(l, ir::Queue::Matrix);
}

void lower_map_address(Lowering& l) {
  l.require_modifiers({"shared::cluster"});
  const unsigned bits = l.type().bits;
  l.write(0,
          l.builder.append({{Op::InPeer, static_cast<uint8_t>(bits)}, 0, 0, 0, {}, {l.read(1, bits), l.read(2, 32)}}));
}

constexpr Translation kAsyncTranslations[] = {
    {"mbarrier", lower_mbarrier},
    {"wgmma", lower_warpgroup},
    {"mapa", lower_map_address},
};

}  // namespace

void lower_group_control(Lowering& l, ir::Queue queue) {
  if (!l.opcode.has_any({"commit_group", "wait_group", "wait_all"})) l.not_modelled();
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
  if (opcode.has("prefetch")) return;
  if (opcode.has_any({"commit_group", "wait_group"})) {
    l.require_modifiers({"async", "bulk", "commit_group", "wait_group", "read"});
    return lower_group_control(l, ir::Queue::Bulk);
  }
  l.require_modifiers({"async",
                       "bulk",
                       "tensor",
                       "1d",
                       "2d",
                       "3d",
                       "4d",
                       "5d",
                       "tile",
                       "im2col",
                       "im2col_no_offs",
                       "global",
                       "shared::cta",
                       "shared::cluster",
                       "mbarrier::complete_tx::bytes",
                       "bulk_group",
                       "multicast::cluster",
                       "L2::cache_hint",
                       "reduce",
                       "add",
                       "min",
                       "max",
                       "inc",
                       "dec",
                       "and",
                       "or",
                       "xor",
                       "noftz"});
  ir::Builder& b = l.builder;
  const Route route = route_of(l);
  const bool is_tensor = opcode.has("tensor"), multicasts = opcode.has("multicast::cluster");
  if ((is_tensor && route == Route::ToPeer) || (multicasts && route != Route::Load)) l.not_modelled();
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
                  (opcode.has("reduce") ? BulkCopy::kReduces : 0),
              std::move(operands));
}

void lower_async_store(Lowering& l) {
  l.require_modifiers({"async", "weak", "relaxed", "cluster", "shared::cluster", "mbarrier::complete_tx::bytes", "v2",
                       "v4", "add", "min", "max", "inc", "dec", "and", "or", "xor"});
  if (!l.opcode.has("mbarrier::complete_tx::bytes")) l.not_modelled();
  ir::Builder& b = l.builder;
  const ValueId none = b.constant(0, 32), bytes = b.constant(l.type().bits / 8 * l.opcode.vector_width(), 32);
  std::vector<ValueId> values;
  for (const Operand& item : l.items(1)) values.push_back(l.read_float(item, l.type()));
  append_copy(l, Route::Value, l.opcode.name == "red" ? BulkCopy::kReduces : 0,
              {mbarrier_at(l, 0), b.append(Op::Unknown, 32, std::move(values)), bytes, mbarrier_at(l, 2), none});
}

void lower_copies_arrive(Lowering& l) {
  l.require_modifiers({"async", "mbarrier", "arrive", "noinc", "shared", "shared::cta"});
  signal(l, l.opcode.has("noinc") ? Signal::ArriveAfterCopies : Signal::ExpectCopies, mbarrier_at(l, 0),
         l.builder.constant(1, 32));
}

void lower_cluster_barrier(Lowering& l) {
  l.require_modifiers({"cluster", "arrive", "wait", "release", "relaxed", "acquire", "aligned"});
  l.builder.append(l.opcode.has("wait") ? Op::ClusterWait : Op::ClusterArrive, 0, {},
                   flags_of(l.opcode) | (l.opcode.has("aligned") ? ir::kAligned : 0), ordering_of(l.opcode));
}

std::span<const Translation> async_translations() { return kAsyncTranslations; }

}  // namespace syncprove::ptx
