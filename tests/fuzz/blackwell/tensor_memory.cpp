#include "fuzz/blackwell/tensor_memory.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <bit>

namespace syncprove::fuzz::blackwell {
namespace {

constexpr int kAllColumns = 512;
constexpr int kFewestColumns = 32;

/// Ways to describe 16 rows of 32 bytes.
struct TileLayout {
  uint64_t swizzle, leading, stride;
  bool is_transposed;
};
constexpr std::array kTileLayouts{TileLayout{0, 128, 256, false}, TileLayout{6, 16, 256, false},
                                  TileLayout{0, 256, 128, true}};

struct Shape {
  std::string modifiers;
  int registers;
};

Shape choose_shape(Builder& b, int columns, bool takes_half, const char* packing) {
  const int bits = takes_half ? b.pick({64, 128, 256}) : 32;
  const int per_register = columns * 32 / bits > 1 && b.percent(25) ? 2 : 1;
  return {fmt::format("{}x{}b.x{}{}", takes_half ? 16 : 32, bits, columns * 32 / bits / per_register,
                      per_register == 2 ? packing : ""),
          columns / (takes_half ? 2 : 1) / per_register};
}

}  // namespace

TensorMemory::TensorMemory(Builder& builder, int least_columns, int owner)
    : base(builder.fresh_variable()),
      builder_(builder),
      owner_(owner),
      columns_(builder.percent(25) ? kAllColumns
                                   : std::max<int>(kFewestColumns, std::bit_ceil<unsigned>(least_columns))),
      rows_(builder.pick({64, 128, 128})),
      layout_(builder.below(kTileLayouts.size())),
      has_spare_(columns_ == kAllColumns ? builder.errs("more than 512 columns") : builder.percent(15)),
      group_(builder.is_paired ? ".cta_group::2" : ".cta_group::1"),
      spare_(builder.fresh_variable()) {
  if (columns_ > kFewestColumns && columns_ < kAllColumns && builder.errs("too few columns")) columns_ /= 2;
}

Block TensorMemory::allocate(int slot, int columns) {
  return {assembly(fmt::format("tcgen05.alloc{}.sync.aligned.shared::cta.b32 [$0], {};", group_, columns),
                   {builder_.address_slot(slot)})};
}

Block TensorMemory::deallocate(const Expr& address, int columns) {
  return builder_.unless_dropped(
      {assembly(fmt::format("tcgen05.dealloc{}.sync.aligned.b32 $0, {};", group_, columns), {}, {address})}, "dealloc");
}

Block TensorMemory::start() {
  Builder& b = builder_;
  const Block relinquish{assembly("tcgen05.relinquish_alloc_permit" + group_ + ".sync.aligned;")};
  Block allocation = allocate(0, columns_);
  if (has_spare_ && b.errs("permit given up early")) allocation += relinquish;
  if (has_spare_) allocation += allocate(1, b.errs("allocations grow") ? 2 * columns_ : kFewestColumns);
  if (b.percent(60)) allocation += relinquish;
  const bool by_one_lane = b.percent(30) && b.errs("one lane allocates");
  const Block by_owner{b.when(by_one_lane ? equal(b.thread(), 32 * owner_) : equal(b.warp, owner_), allocation)};

  Block code;
  const Block leave = b.percent(20) ? Block{b.when(equal(parameter(1), 0), {{Kind::Return}})} : Block{};
  const bool leaks = !leave.empty() && b.errs("return after the allocation");
  if (!leaks) code += leave;
  if (!b.is_paired && b.percent(60)) {
    code += by_owner;
    code += b.initialize_rings();
    // The cluster's barrier may be a relaxed one.
    if (b.target.cluster > 1) code += barrier();
  } else {
    code += b.initialize_rings();
    code += by_owner;
    code += b.meet(false, "barrier after the allocation");
  }
  // All 512 columns can only start at 0.
  code += columns_ == kAllColumns && b.percent(40) ? assign(base, 0) : fuzz::load(base, b.address_slot(0));
  if (has_spare_) code += fuzz::load(spare_, b.address_slot(1));
  return leaks ? code += leave : code;
}

Block TensorMemory::free() {
  Builder& b = builder_;
  Block code;
  const bool has_wrong_size = b.percent(30) && b.errs("wrong size freed");
  code += deallocate(base, has_wrong_size ? (columns_ == kAllColumns ? columns_ / 2 : columns_ * 2) : columns_);
  if (has_spare_) code += b.errs("freed twice") ? deallocate(base, columns_) : deallocate(spare_, kFewestColumns);
  return b.percent(30) && b.errs("every warp frees") ? code : Block{b.when(equal(b.warp, owner_), code)};
}

Expr TensorMemory::in_own_lanes(const Expr& address) const {
  return address + ((builder_.threads > 128 ? builder_.warp & 3 : builder_.warp) << 21);
}

Block TensorMemory::load(const Expr& address, int columns, std::optional<int> half) {
  Builder& b = builder_;
  if (!half && b.percent(25)) {
    Block halves = load(address, columns, 0);
    return halves += load(address, columns, 1);
  }
  const Shape shape = choose_shape(b, columns, half.has_value(), ".pack::16b");
  const Expr first = b.fresh_variable();
  std::vector<std::string> results{"$0"};
  for (int i = 1; i < shape.registers; ++i) {
    b.fresh_variable();
    results.push_back(fmt::format("${}", i));
  }
  // A loaded register may be used before the wait.
  return {assembly(first, shape.registers,
                   fmt::format("tcgen05.ld.sync.aligned.{}.b32 {{{}}}, [${}];", shape.modifiers,
                               fmt::join(results, ", "), shape.registers),
                   {}, {in_own_lanes(address) + (half.value_or(0) << 20)}),
          assign(variable(0), variable(0) + first)};
}

Block TensorMemory::store(const Expr& address, int columns) {
  const bool takes_half = builder_.percent(25);
  const Shape shape = choose_shape(builder_, columns, takes_half, ".unpack::16b");
  const std::vector<std::string> sources(shape.registers, "$1");
  return {
      assembly(fmt::format("tcgen05.st.sync.aligned.{}.b32 [$0], {{{}}};", shape.modifiers, fmt::join(sources, ", ")),
               {}, {in_own_lanes(address) + (takes_half ? builder_.below(2) << 20 : 0), variable(0)})};
}

Block TensorMemory::await(bool stores) {
  const char* kind = stores != builder_.errs("wait of the wrong kind") ? "st" : "ld";
  return builder_.unless_dropped({assembly(fmt::format("tcgen05.wait::{}.sync.aligned;", kind))},
                                 stores ? "wait::st" : "wait::ld");
}

std::string TensorMemory::descriptor(const std::string& name, int operand, bool is_whole) const {
  const TileLayout& layout = kTileLayouts[name == "b" ? layout_ : 0];
  const uint64_t fields =
      layout.swizzle << 61 | uint64_t{1} << 46 | (is_whole ? layout.stride : 0) << 28 | layout.leading << 12;
  return hopper::describe_matrix(name, operand, fields, 0, builder_.percent(50));
}

Statement TensorMemory::multiply(const Expr& sums, const OperandA& a, const Place& b, const Expr& accumulates) {
  const uint32_t blocks = builder_.is_paired ? 2 : 1;
  const uint32_t m = rows_ * blocks, n = 16 * blocks;
  const uint32_t shape = m / 16 << 24 | n / 8 << 17 | kTileLayouts[layout_].is_transposed << 16 | 1 << 4;
  // The operands are B, A, the sums and the flag, whether A is a place or a value.
  const std::string form = fmt::format(
      "{{ {}{}.reg .b32 shape; .reg .pred adds; mov.b32 shape, {:#x}; setp.ne.b32 adds, $3, 0; "
      "tcgen05.mma{}.kind::f16 [$2], {}, b, shape, adds; }}",
      descriptor("b", 0, true), a.place ? descriptor("a", 1, a.is_whole) : "", shape, group_, a.place ? "a" : "[$1]");
  return a.place ? assembly(form, {b, *a.place}, {sums, accumulates})
                 : assembly(form, {b}, {a.address, sums, accumulates});
}

Statement TensorMemory::copy(const Expr& address, const Place& source) {
  return assembly(fmt::format("{{ {}tcgen05.cp{}.{} [$1], source; }}", descriptor("source", 0, false), group_,
                              builder_.pick({"128x256b", "128x256b", "128x128b", "32x128b.warpx4"})),
                  {source}, {address});
}

Block TensorMemory::commit(const Place& barrier, bool to_cluster) {
  Builder& b = builder_;
  if (b.errs("arrival for a commit")) return {arrive(barrier)};
  const std::string opcode = "tcgen05.commit" + group_ + ".mbarrier::arrive::one.shared::cluster";
  if ((!b.is_paired && !to_cluster) || b.errs("commit not multicast"))
    return b.unless_dropped({assembly(opcode + ".b64 [$0];", {barrier})}, "commit");
  const Expr pair = b.target.cluster == 2 ? Expr(3) : Expr(3) << (b.rank & 2);
  return {assembly("{ .reg .b16 mask; .reg .b32 wide; mov.b32 wide, $1; cvt.u16.u32 mask, wide; " + opcode +
                       ".multicast::cluster.b64 [$0], mask; }",
                   {barrier}, {to_cluster ? (1 << b.target.cluster) - 1 : pair})};
}

}  // namespace syncprove::fuzz::blackwell
