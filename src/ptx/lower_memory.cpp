// PTX ISA: loads, stores, atomics, cp.async and the matrix accesses.
#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "ir/async.h"
#include "ir/matrix_rows.h"
#include "ptx/lowering.h"

namespace syncprove::ptx {
namespace {

using ir::AtomicOp;
using ir::Memory;
using ir::Space;
using ir::Strength;

/// Bounds the bytes of one access; real ones have at most 32.
constexpr unsigned kMaxAccessBytes = 128;

Memory describe(const Lowering& l) {
  const Opcode& opcode = l.opcode;
  Memory memory{.space = opcode.space().value_or(Space::Generic), .bytes = l.type().bits / 8 * opcode.vector_width()};
  if (memory.bytes == 0 || memory.bytes > kMaxAccessBytes) l.not_modelled();
  // Programs poll global memory with `.cv`. Anywhere else it is as weak as the ISA says.
  if (opcode.has_any({"volatile", "mmio"}) || (opcode.has("cv") && memory.space == Space::Global))
    memory.strength = Strength::Volatile;
  if (opcode.has("relaxed") || opcode.name == "atom" || opcode.name == "red") memory.strength = Strength::Relaxed;
  if (opcode.has_any({"acquire", "release", "acq_rel"})) memory.strength = Strength::Ordered;
  memory.read_only = memory.is_non_coherent = opcode.has("nc");
  memory.scope = opcode.scope();
  memory.elements = opcode.vector_width();
  return memory;
}

std::span<const Operand> elements(Lowering& l, size_t index) {
  const std::span<const Operand> items = l.items(index);
  if (items.size() != l.opcode.vector_width()) l.not_modelled();
  return items;
}

void write_elements(Lowering& l, ValueId access) {
  const Type type = l.type();
  int64_t offset = 0;
  for (const Operand& target : elements(l, 0)) {
    l.write(target, l.builder.append(Op::Element, std::min(type.bits, 64U), {access}, 0, offset), type.is_signed());
    offset += type.bits / 8;
  }
}

void append_values(Lowering& l, size_t index, std::vector<ValueId>& operands) {
  for (const Operand& source : elements(l, index)) {
    // A sink leaves its bytes alone; treating them as written only adds conflicts.
    operands.push_back(source.name == "_" ? l.builder.append(Op::Unknown, std::min(l.type().bits, 64U))
                                          : l.read_float(source, l.type()));
  }
}

void lower_load(Lowering& l) { write_elements(l, l.builder.access(Op::Load, describe(l), {l.address(1), l.guard()})); }

void lower_store(Lowering& l) {
  std::vector<ValueId> operands{l.address(0), l.guard()};
  append_values(l, 1, operands);
  l.builder.access(Op::Store, describe(l), std::move(operands));
}

AtomicOp atomic_kind(const Lowering& l) {
  const bool is_signed = l.type().is_signed();
  const std::pair<std::string_view, AtomicOp> kinds[] = {{"add", AtomicOp::Add},
                                                         {"and", AtomicOp::And},
                                                         {"or", AtomicOp::Or},
                                                         {"xor", AtomicOp::Xor},
                                                         {"min", is_signed ? AtomicOp::SMin : AtomicOp::UMin},
                                                         {"max", is_signed ? AtomicOp::SMax : AtomicOp::UMax},
                                                         {"exch", AtomicOp::Exchange},
                                                         {"cas", AtomicOp::CompareSwap},
                                                         {"inc", AtomicOp::Increment}};
  for (const auto& [modifier, kind] : kinds) {
    if (l.opcode.has(modifier) && l.type().is_integer() && l.opcode.vector_width() == 1) return kind;
  }
  return AtomicOp::Other;
}

void lower_atomic(Lowering& l) {
  const size_t at = l.opcode.name == "atom" ? 1 : 0;
  std::vector<ValueId> operands{l.address(at), l.guard()};
  append_values(l, at + 1, operands);
  if (l.opcode.has("cas")) append_values(l, at + 2, operands);
  const ValueId access =
      l.builder.access(Op::Atomic, describe(l), std::move(operands), static_cast<uint8_t>(atomic_kind(l)));
  l.builder.kernel().instructions[access].immediate = (l.opcode.has_any({"release", "acq_rel"}) ? ir::kReleases : 0) |
                                                      (l.opcode.has_any({"acquire", "acq_rel"}) ? ir::kAcquires : 0);
  if (at == 1) write_elements(l, access);
}

void lower_convert_address(Lowering& l) {
  ir::Builder& b = l.builder;
  const unsigned bits = l.type().bits;
  const ValueId address = l.read(1, bits);
  if (l.opcode.space() != Space::Shared) return l.write(0, address);
  if (bits != 64) refuse(l, "32-bit generic addresses");
  l.write(0, b.binary(l.opcode.has("to") ? Op::Sub : Op::Add, address, b.builtin(ir::Builtin::SharedWindow, 64)));
}

ValueId is_in_space(ir::Builder& b, ValueId address, Space space) {
  return b.append({{Op::InSpace, 1, 64, static_cast<uint8_t>(space)}, 0, 0, 0, {}, {address}});
}

void lower_space_test(Lowering& l) {
  const auto space = l.opcode.space();
  if (!space) return l.write_pure();
  l.write(0, is_in_space(l.builder, l.read(1, 64), *space));
}

void lower_copy(Lowering& l) {
  ir::Builder& b = l.builder;
  if (l.opcode.space() != Space::Shared) l.not_modelled();
  const int64_t bytes = l.literal(2);
  if (bytes != 4 && bytes != 8 && bytes != 16) l.invalid("the size must be 4, 8 or 16");
  ValueId source_bytes = b.constant(bytes, 32);
  if (l.operand_count() > (l.opcode.has("L2::cache_hint") ? 4 : 3)) {
    const auto binding = l.operand(3).name.empty() ? std::nullopt : l.find(l.operand(3).name);
    const bool ignores = binding && binding->declaration->type == "pred";
    source_bytes = ignores ? b.select(l.read(3, 1), b.constant(0, 32), source_bytes) : l.read(3, 32);
  }
  b.access(Op::AsyncCopy, {.space = Space::Shared, .bytes = static_cast<uint32_t>(bytes)},
           {l.address(0), l.guard(), l.address(1), source_bytes});
}

/// The first `rows` lanes of a warp each name one row. Registers are operand 0 of a load, operand 1 of a store.
void access_rows(Lowering& l, bool is_store, ValueId address, unsigned rows, unsigned row_bytes) {
  ir::Builder& b = l.builder;
  const Memory memory{.space = l.opcode.space().value_or(Space::Generic), .by_warp = true, .bytes = row_bytes};
  const ValueId names_row = b.with_constant(Op::ULt, b.builtin(ir::Builtin::Lane, 32), rows);
  const ValueId guard = b.binary(Op::And, l.guard(), names_row);
  if (is_store) {
    std::vector<ValueId> registers = l.inputs(1);
    const bool is_known = l.opcode.has("m8n8") && l.type().bits == 16 && 8 * registers.size() == rows;
    const auto layout = !is_known               ? ir::RowLayout::Other
                        : l.opcode.has("trans") ? ir::RowLayout::Transposed
                                                : ir::RowLayout::Plain;
    const ValueId matrices = b.append(Op::Unknown, 1, std::move(registers), 0, static_cast<int64_t>(layout));
    b.access(Op::Store, memory, {address, guard, matrices});
  } else {
    b.access(Op::Load, memory, {address, guard});
    l.write_opaque(l.operand(0), Op::Unknown, {});
  }
}

void lower_matrix(Lowering& l) {
  l.meet_whole_warp();
  const bool is_store = l.opcode.name == "stmatrix";
  // Whatever the shape and the type, a row in memory has 16 bytes.
  const unsigned rows = (l.opcode.has("x4") ? 4 : l.opcode.has("x2") ? 2 : 1) * (l.opcode.has("m16n16") ? 16 : 8);
  if (rows > ir::kWarpSize) l.not_modelled();
  access_rows(l, is_store, l.address(is_store ? 0 : 1), rows, 16);
}

/// The extent named `letter` in a shape such as `m16n16k8`.
unsigned tile_extent(const Lowering& l, char letter) {
  for (const std::string_view shape : l.opcode.modifiers) {
    const size_t at = shape.find(letter);
    unsigned extent = 0;
    if (shape[0] == 'm' && at != std::string_view::npos) std::from_chars(&shape[at] + 1, shape.end(), extent);
    if (extent != 0) return extent;
  }
  l.not_modelled();
}

void lower_warp_matrix(Lowering& l) {
  l.meet_whole_warp();
  ir::Builder& b = l.builder;
  unsigned lines = tile_extent(l, l.opcode.has("b") ? 'k' : 'm'),
           length = tile_extent(l, l.opcode.has("a") ? 'k' : 'n');
  if (l.opcode.has("col")) std::swap(lines, length);
  if (lines > ir::kWarpSize) l.not_modelled();
  const unsigned element_bits = l.opcode.has("b1") ? 1 : l.opcode.has_any({"s4", "u4"}) ? 4 : l.type().bits;
  const bool is_store = l.opcode.has("store");
  const ValueId base = l.address(is_store ? 0 : 1);
  const ValueId stride = l.operand_count() > 2 ? l.read(2, 32) : b.constant(length, 32);
  const ValueId stride_bytes = element_bits >= 8 ? b.with_constant(Op::Mul, stride, element_bits / 8)
                                                 : b.with_constant(Op::UDiv, stride, 8 / element_bits);
  const ValueId offset = b.binary(Op::Mul, b.builtin(ir::Builtin::Lane, 32), stride_bytes);
  access_rows(l, is_store, b.binary(Op::Add, base, b.resize(offset, b.width(base))), lines, length * element_bits / 8);
}

void lower_texture_query(Lowering& l) { l.write_opaque(l.operand(0), Op::Unknown, l.held_inputs(1)); }

/// A texture can be bound to any of global memory, and reads it like `ld.global.nc`.
void lower_texture(Lowering& l) {
  l.builder.access(Op::Load, {.space = Space::Global, .read_only = true, .bytes = 1},
                   {l.builder.append(Op::Unknown, 64), l.guard()});
  lower_texture_query(l);
}

/// These touch global memory in a place that the PTX does not show.
void lower_hidden_global_access(Lowering& l) {
  const bool loads = l.opcode.name == "suld" || l.opcode.has("ld_reduce");
  l.builder.append(Op::Fence, 0, l.held_inputs(loads ? 1 : 0), ir::kHidesAccess);
  if (loads) l.write_opaque(l.operand(0), Op::Unknown, {});
}

/// The ISA leaves open what these do with a generic address that is not global.
void lower_global_only_access(Lowering& l) {
  ir::Builder& b = l.builder;
  if (!l.opcode.space()) {
    const ValueId shared = is_in_space(b, b.resize(l.address(l.opcode.has("ld_reduce") ? 1 : 0), 64), Space::Shared);
    std::vector<std::string>& reasons = b.kernel().unsupported_reasons;
    b.append(Op::Unsupported, 0, {b.invert(b.binary(Op::And, l.guard(), shared))}, reasons.size());
    reasons.push_back(fmt::format("the address of `{}` may be in shared memory", l.opcode.name));
  }
  lower_hidden_global_access(l);
}

void lower_hint(Lowering& /*unused*/) {}

constexpr std::string_view kSpaces =
    "global local const param param::entry param::func shared shared::cta shared::cluster";
constexpr std::string_view kCacheHints =
    "L1::evict_normal L1::evict_unchanged L1::evict_first L1::evict_last L1::no_allocate L2::cache_hint L2::#B";
constexpr std::string_view kTextureShapes = "1d 2d 3d a1d a2d cube acube 2dms a2dms";
constexpr std::string_view kSurfaceAccess = "b p 1d 2d 3d a1d a2d v2 v4 trap clamp zero";
constexpr std::string_view kImageProperties = "width height depth channel_data_type channel_order array_size";
constexpr std::string_view kMultimemData = "TYPE global v2 v4 v8 e4m3 e5m2";

constexpr Translation kMemoryTranslations[] = {
    {"ld",
     lower_load,
     {kTyped, kSpaces, kScopes, kCacheHints, kL2Priorities,
      "v2 v4 v8 weak volatile relaxed acquire mmio ca cg cs lu cv nc proxy::readonly"}},
    {"ldu", lower_load, {kTyped, "global v2 v4"}},
    {"st",
     lower_store,
     {kTyped, kSpaces, kScopes, kCacheHints, kL2Priorities, "v2 v4 v8 weak volatile relaxed release mmio wb cg cs wt"}},
    {"atom red",
     lower_atomic,
     {kTyped, kSharedSpaces, kScopes, kReductions,
      "global v2 v4 v8 relaxed acquire release acq_rel exch cas noftz L2::cache_hint"}},
    {"cvta", lower_convert_address, {kTyped, kSpaces, "to"}},
    {"isspacep", lower_space_test, {kSpaces}},
    {"cp.async.global", lower_copy, {"shared shared::cta ca cg L2::cache_hint L2::#B"}},
    {"ldmatrix",
     lower_matrix,
     {kTyped, "sync aligned shared shared::cta x1 x2 x4 trans m8n8 m8n16 m16n16 b8x16 b6x16_p32 b4x16_p64"}},
    {"stmatrix", lower_matrix, {kTyped, "sync aligned shared shared::cta x1 x2 x4 trans m8n8 m16n8"}},
    {"wmma.load wmma.store",
     lower_warp_matrix,
     {kTyped, "s4 u4 b1 a b c d sync aligned row col shared shared::cta global",
      "m16n16k16 m8n32k16 m32n8k16 m16n16k8 m8n8k4 m8n8k32 m8n8k128"}},
    {"tex", lower_texture, {kTyped, kTextureShapes, "v2 v4 base level grad"}},
    {"tld4", lower_texture, {kTyped, kTextureShapes, "v4 r g b a"}},
    {"txq",
     lower_texture_query,
     {kTyped, kImageProperties,
      "level normalized_coords force_unnormalized_coords num_mipmap_levels num_samples filter_mode addr_mode_#"}},
    {"suq", lower_texture_query, {kTyped, kImageProperties, "memory_layout"}},
    {"istypep", lower_texture_query, {kTyped}},
    {"suld", lower_hidden_global_access, {kTyped, kSurfaceAccess, "ca cg cs cv"}},
    {"sust", lower_hidden_global_access, {kTyped, kSurfaceAccess, "wb cg cs wt"}},
    {"sured", lower_hidden_global_access, {kTyped, kSurfaceAccess, "add min max and or"}},
    {"multimem.ld_reduce",
     lower_global_only_access,
     {kMultimemData, kScopes, kReductions, "weak relaxed acquire acc::f32 acc::f16"}},
    {"multimem.st", lower_global_only_access, {kMultimemData, kScopes, "weak relaxed release"}},
    {"multimem.red", lower_global_only_access, {kMultimemData, kScopes, kReductions, "relaxed release"}},
    {"discard.L2", lower_global_only_access, {"global"}},
    {"prefetch prefetchu", lower_hint, {kSpaces, kL2Priorities, "L1 L2 L1::32B valid_addr tensormap"}},
    {"applypriority", lower_hint, {kL2Priorities, "global"}},
    {"cp.async.bulk.prefetch.L2.global",
     lower_hint,
     {kL2Priorities, "L2::cache_hint tensor #d tile tile::gather4 im2col im2col::w im2col::w::128",
      "override::global_address override::global_dim override::global_dim_stride"}},
};

}  // namespace

std::span<const Translation> memory_translations() { return kMemoryTranslations; }

}  // namespace syncprove::ptx
