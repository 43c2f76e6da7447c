// PTX ISA: the `tcgen05` family.
#include <charconv>

#include "ir/async.h"
#include "ir/tensor_memory.h"
#include "ptx/lowering.h"

namespace syncprove::ptx {
namespace {

using ir::OperandUse;
using ir::TensorUse;

uint32_t tensor_flags(const Opcode& opcode) {
  return (opcode.has("cta_group::2") ? ir::kPair : 0) | (opcode.has("ws") ? ir::kWeightStationary : 0) |
         (opcode.has("sp") ? ir::kSparse : 0);
}

/// The two numbers of a shape such as `32x32b`.
std::pair<unsigned, unsigned> rows_and_bits(const Lowering& l) {
  for (const std::string_view shape : l.opcode.modifiers) {
    unsigned rows = 0, bits = 0;
    const char* end = std::from_chars(shape.begin(), shape.end(), rows).ptr;
    if (rows != 0) std::from_chars(end + 1, shape.end(), bits);
    if (bits != 0) return {rows, bits};
  }
  l.not_modelled();
}

unsigned repeats_of(const Lowering& l) {
  unsigned repeats = 0;
  for (const std::string_view word : l.opcode.modifiers) {
    if (word.starts_with('x')) std::from_chars(word.begin() + 1, word.end(), repeats);
  }
  if (repeats == 0 || repeats > ir::kTensorColumns) l.not_modelled();
  return repeats;
}

ValueId tensor_address(Lowering& l, size_t index) {
  return l.builder.resize(l.operand(index).kind == Operand::Kind::Address ? l.address(index) : l.read(index, 32), 32);
}

ValueId append_access(Lowering& l, TensorUse use, uint32_t flags, int64_t columns, std::vector<ValueId> operands) {
  return l.builder.append({{Op::TensorAccess, 0, 32, static_cast<uint8_t>(use)},
                           0,
                           tensor_flags(l.opcode) | flags,
                           columns,
                           {},
                           std::move(operands)});
}

void append_read(Lowering& l, OperandUse use, int64_t size, size_t index, ValueId shape) {
  l.builder.append({{Op::OperandRead, 0, 64, static_cast<uint8_t>(use)},
                    0,
                    tensor_flags(l.opcode),
                    size,
                    {},
                    {l.read(index, 64), shape}});
}

void lower_transfer(Lowering& l) {
  ir::Builder& b = l.builder;
  l.meet_whole_warp();
  const bool is_store = l.opcode.has("st");
  const size_t at = is_store ? 0 : l.opcode.has("red") ? 2 : 1;
  const auto [lanes, bits] = rows_and_bits(l);
  const int64_t columns = int64_t{bits} / 32 * repeats_of(l) * (l.opcode.has_any({"pack::16b", "unpack::16b"}) ? 2 : 1);
  std::vector<ValueId> starts{tensor_address(l, at)}, accesses;
  if (l.opcode.has("16x32bx2")) starts.push_back(b.with_constant(Op::Add, starts[0], l.literal(at + 1)));
  const ValueId data = is_store ? b.append(Op::Unknown, 1, l.inputs(1)) : b.constant(0, 1);
  accesses.reserve(starts.size());
  for (const ValueId start : starts) {
    accesses.push_back(append_access(l, is_store ? TensorUse::Store : TensorUse::Load,
                                     lanes < ir::kWarpSize ? ir::kHalfQuarter : 0, columns,
                                     {start, b.constant(0, 32), data}));
  }
  for (size_t result = 0; result < at; ++result) l.write_opaque(l.operand(result), Op::Unknown, accesses);
}

/// It awaits all of the thread's earlier loads, or stores.
template <ir::Queue queue>
void lower_tensor_wait(Lowering& l) {
  l.meet_whole_warp();
  l.builder.append({{Op::Commit, 0, 0, static_cast<uint8_t>(queue)}});
  l.builder.append(
      Op::Wait, 0, {},
      l.sync_point({.kind = ir::SyncPoint::Kind::Wait, .pinned = "it has no count to loosen", .queue = queue}));
}

void lower_tensor_product(Lowering& l) {
  const size_t shape_at = l.opcode.has("sp") ? 4 : 3;
  const ValueId shape = l.read(shape_at, 32);
  const auto access = [&](TensorUse use, size_t index) {
    append_access(l, use, 0, 0, {tensor_address(l, index), shape});
  };
  const int64_t element_bytes = l.opcode.has("kind::tf32") ? 4 : l.opcode.has("kind::f16") ? 2 : 1;
  static constexpr std::array kKinds{"kind::f16", "kind::tf32",     "kind::f8f6f4",
                                     "kind::i8",  "kind::mxf8f6f4", "kind::mxf4"};
  const auto* const kind = std::ranges::find_if(kKinds, [&](const char* name) { return l.opcode.has(name); });
  append_access(l, TensorUse::Accumulator, 0, kind - kKinds.begin(), {tensor_address(l, 0), shape});
  if (l.operand(1).kind == Operand::Kind::Address) {
    access(TensorUse::MatrixA, 1);
  } else {
    append_read(l, OperandUse::MatrixA, element_bytes, 1, shape);
  }
  append_read(l, OperandUse::MatrixB, element_bytes, 2, shape);
  if (l.opcode.has("sp")) access(TensorUse::Metadata, 3);
  if (!l.opcode.has("block_scale")) return;
  access(TensorUse::ScalesOfA, shape_at + 1);
  access(TensorUse::ScalesOfB, shape_at + 2);
}

void lower_tensor_copy(Lowering& l) {
  const auto [rows, bits] = rows_and_bits(l);
  const ValueId none = l.builder.constant(0, 32);
  append_access(l, TensorUse::Copy, 0, bits / 32, {tensor_address(l, 0), none});
  append_read(l, OperandUse::Copy, rows << 8 | bits / 8, 1, none);
}

void lower_shift(Lowering& l) {
  constexpr int64_t kShiftedColumns = 8;
  append_access(l, TensorUse::Shift, 0, kShiftedColumns, {tensor_address(l, 0), l.builder.constant(0, 32)});
}

void lower_commit(Lowering& l) {
  ir::Builder& b = l.builder;
  std::vector<ValueId> operands{shared_address(l, 0, !l.opcode.space()), b.constant(1, 32)};
  if (l.opcode.has("multicast::cluster")) operands.push_back(b.resize(l.read(1, 16), 32));
  b.append({{Op::Signal, 0, 32, static_cast<uint8_t>(ir::Signal::ArriveAfterProducts)},
            0,
            ir::kClusterScope,
            static_cast<int64_t>(ir::Ordering::Relaxed),
            {},
            std::move(operands)});
}

void lower_tensor_fence(Lowering& l) {
  const uint8_t side = l.opcode.has("fence::before_thread_sync") ? ir::kReleases : ir::kAcquires;
  l.builder.append({{Op::TensorFence, 0, 0, side}, 0, 0, static_cast<int64_t>(ir::Ordering::Cluster)});
}

void lower_allocation(Lowering& l) {
  ir::Builder& b = l.builder;
  l.meet_whole_warp();
  const ValueId columns = b.append(Op::Allocate, 32, {l.read(1, 32)}, tensor_flags(l.opcode));
  const ValueId first_lane = b.with_constant(Op::Eq, b.builtin(ir::Builtin::Lane, 32), 0);
  b.access(Op::Store, {.space = ir::Space::Shared, .bytes = 4, .is_collective = true},
           {shared_address(l, 0, !l.opcode.space()), first_lane, columns});
}

void lower_release(Lowering& l) {
  l.meet_whole_warp();
  l.builder.append(Op::Free, 0, {l.read(0, 32), l.read(1, 32)}, tensor_flags(l.opcode));
}

void lower_relinquish(Lowering& l) {
  l.meet_whole_warp();
  l.builder.append(Op::Relinquish, 0);
}

constexpr std::string_view kGroups = "cta_group::1 cta_group::2";
constexpr std::string_view kTransferShapes = "TYPE 32x32b 16x64b 16x128b 16x256b 16x32bx2 x#";

constexpr Translation kTensorTranslations[] = {
    {"tcgen05.alloc.sync.aligned", lower_allocation, {kTyped, kGroups, "shared::cta"}, kBranches},
    {"tcgen05.dealloc.sync.aligned", lower_release, {kTyped, kGroups}, kBranches},
    {"tcgen05.relinquish_alloc_permit.sync.aligned", lower_relinquish, {kGroups}, kBranches},
    {"tcgen05.ld.sync.aligned", lower_transfer, {kTransferShapes, "pack::16b red min max abs NaN"}, kBranches},
    {"tcgen05.st.sync.aligned", lower_transfer, {kTransferShapes, "unpack::16b"}, kBranches},
    {"tcgen05.wait::ld.sync.aligned", lower_tensor_wait<ir::Queue::TensorLoad>, {}, kBranches},
    {"tcgen05.wait::st.sync.aligned", lower_tensor_wait<ir::Queue::TensorStore>, {}, kBranches},
    // A collector never frees an operand early.
    {"tcgen05.mma",
     lower_tensor_product,
     {kGroups, "ws sp kind::f16 kind::tf32 kind::f8f6f4 kind::i8 kind::mxf8f6f4 kind::mxf4 kind::mxf4nvf4",
      "block_scale scale_vec::#X block16 block32",
      "collector::a::fill collector::a::use collector::a::lastuse collector::a::discard",
      "collector::b#::fill collector::b#::use collector::b#::lastuse collector::b#::discard"},
     kBranches},
    {"tcgen05.cp",
     lower_tensor_copy,
     {kGroups, "128x256b 128x128b 64x128b 32x128b 4x256b warpx2::02_13 warpx2::01_23 warpx4",
      "b8x16 b6x16_p32 b4x16_p64"},
     kBranches},
    {"tcgen05.shift.down", lower_shift, {kGroups}, kBranches},
    {"tcgen05.commit.mbarrier::arrive::one",
     lower_commit,
     {kTyped, kGroups, "shared::cluster multicast::cluster"},
     kBranches},
    {"tcgen05.fence::before_thread_sync tcgen05.fence::after_thread_sync", lower_tensor_fence, {}, kBranches},
};

}  // namespace

std::span<const Translation> tensor_translations() { return kTensorTranslations; }

}  // namespace syncprove::ptx
