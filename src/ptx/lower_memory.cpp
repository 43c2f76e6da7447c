// PTX ISA: loads, stores, atomics, cp.async and the matrix accesses. A modifier that is not listed here may change what
// an access touches or orders, so it makes the instruction unknown.
#include <algorithm>
#include <charconv>

#include "ir/async.h"
#include "ptx/lowering.h"

namespace syncprove::ptx {
namespace {

using ir::AtomicOp;
using ir::Memory;
using ir::Space;
using ir::Strength;

/// Bounds the bytes of one access; real ones have at most 32.
constexpr unsigned kMaxAccessBytes = 128;

void require_access_modifiers(const Lowering& l, std::initializer_list<std::string_view> own) {
  static constexpr std::string_view kCommon[] = {"weak", "volatile", "relaxed", "acquire", "release", "acq_rel", "mmio",
                                                 "cta",  "cluster",  "gpu",     "sys",     "v2",      "v4",      "v8"};
  for (const std::string_view modifier : l.opcode.modifiers) {
    const bool is_cache_hint = modifier.starts_with("L1::") || modifier.starts_with("L2::");
    if (!is_cache_hint && !space_named(modifier) && std::find(own.begin(), own.end(), modifier) == own.end() &&
        std::find(std::begin(kCommon), std::end(kCommon), modifier) == std::end(kCommon)) {
      l.not_modelled();
    }
  }
}

Memory describe(const Lowering& l) {
  const Opcode& opcode = l.opcode;
  Memory memory{.space = opcode.space().value_or(Space::Generic), .bytes = l.type().bits / 8 * opcode.vector_width()};
  if (memory.bytes == 0 || memory.bytes > kMaxAccessBytes) l.not_modelled();
  // Programs poll global memory with `.cv`. Anywhere else it is as weak as the ISA says.
  if (opcode.has_any({"volatile", "mmio"}) || (opcode.has("cv") && memory.space == Space::Global))
    memory.strength = Strength::Volatile;
  if (opcode.has("relaxed") || opcode.name == "atom" || opcode.name == "red") memory.strength = Strength::Relaxed;
  if (opcode.has_any({"acquire", "release", "acq_rel"})) memory.strength = Strength::Ordered;
  memory.read_only = opcode.has("nc");
  return memory;
}

std::span<const Operand> elements(const Lowering& l, size_t index) {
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

void lower_load(Lowering& l) {
  require_access_modifiers(l, {"ca", "cg", "cs", "lu", "cv", "nc"});
  write_elements(l, l.builder.access(Op::Load, describe(l), {l.address(1), l.guard()}));
}

void lower_store(Lowering& l) {
  if (l.opcode.has("async")) return lower_async_store(l);
  if (l.opcode.has("bulk")) refuse(l, "bulk stores");
  require_access_modifiers(l, {"wb", "cg", "cs", "wt"});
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
  if (l.opcode.has("async")) return lower_async_store(l);
  require_access_modifiers(l, {"add", "and", "or", "xor", "min", "max", "exch", "cas", "inc", "dec", "noftz"});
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
  require_access_modifiers(l, {"to"});
  ir::Builder& b = l.builder;
  const unsigned bits = l.type().bits;
  const ValueId address = l.read(1, bits);
  if (l.opcode.space() != Space::Shared) return l.write(0, address);
  if (bits != 64) refuse(l, "32-bit generic addresses");
  l.write(0, b.binary(l.opcode.has("to") ? Op::Sub : Op::Add, address, b.builtin(ir::Builtin::SharedWindow, 64)));
}

void lower_space_test(Lowering& l) {
  const auto space = l.opcode.space();
  if (!space) return l.write_pure();
  l.write(0, l.builder.append({{Op::InSpace, 1, 64, static_cast<uint8_t>(*space)}, 0, 0, 0, {}, {l.read(1, 64)}}));
}

void lower_copy(Lowering& l) {
  ir::Builder& b = l.builder;
  if (l.opcode.has("bulk")) return lower_bulk_copy(l);
  if (l.opcode.has("mbarrier")) return lower_copies_arrive(l);
  if (l.opcode.has_any({"commit_group", "wait_group", "wait_all"})) {
    l.require_modifiers({"async", "commit_group", "wait_group", "wait_all"});
    return lower_group_control(l, ir::Queue::Copy);
  }
  require_access_modifiers(l, {"async", "ca", "cg"});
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
    b.access(Op::Store, memory, {address, guard, b.append(Op::Unknown, 1, l.inputs(1))});
  } else {
    b.access(Op::Load, memory, {address, guard});
    l.write_opaque(l.operand(0), Op::Unknown, {});
  }
}

void lower_matrix(Lowering& l) {
  l.require_modifiers({"sync", "aligned", "m8n8", "x1", "x2", "x4", "trans", "shared", "shared::cta"});
  l.meet_whole_warp();
  const bool is_store = l.opcode.name == "stmatrix";
  access_rows(l, is_store, l.address(is_store ? 0 : 1), l.opcode.has("x4") ? 32 : l.opcode.has("x2") ? 16 : 8, 16);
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
  if (l.opcode.has("mma")) return l.write_opaque(l.operand(0), Op::Unknown, l.held_inputs(1));
  l.require_modifiers({"load",     "store",  "a",       "b",           "c",      "d",         "sync",     "aligned",
                       "row",      "col",    "shared",  "shared::cta", "global", "m16n16k16", "m8n32k16", "m32n8k16",
                       "m16n16k8", "m8n8k4", "m8n8k32", "m8n8k128",    "s4",     "u4",        "b1"});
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
  l.builder.append(Op::Fence, 0, l.held_inputs(loads ? 1 : 0));
  if (loads) l.write_opaque(l.operand(0), Op::Unknown, {});
}

void lower_hint(Lowering& /*unused*/) {}

constexpr Translation kMemoryTranslations[] = {
    {"ld", lower_load},
    {"ldu", lower_load},
    {"st", lower_store},
    {"atom", lower_atomic},
    {"red", lower_atomic},
    {"cvta", lower_convert_address},
    {"isspacep", lower_space_test},
    {"cp", lower_copy},
    {"ldmatrix", lower_matrix},
    {"stmatrix", lower_matrix},
    {"wmma", lower_warp_matrix},
    {"tex", lower_texture},
    {"tld4", lower_texture},
    {"txq", lower_texture_query},
    {"suq", lower_texture_query},
    {"istypep", lower_texture_query},
    {"suld", lower_hidden_global_access},
    {"sust", lower_hidden_global_access},
    {"sured", lower_hidden_global_access},
    {"multimem", lower_hidden_global_access},
    {"discard", lower_hidden_global_access},
    {"prefetch", lower_hint},
    {"prefetchu", lower_hint},
    {"applypriority", lower_hint},
};

}  // namespace

std::span<const Translation> memory_translations() { return kMemoryTranslations; }

}  // namespace syncprove::ptx
