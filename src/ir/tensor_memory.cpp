#include "ir/tensor_memory.h"

#include <bit>

#include "ir/closure.h"

namespace syncprove::ir {
namespace {

constexpr unsigned kTensorLanes = 128, kBandLanes = kTensorLanes / kBands;
constexpr uint8_t kLowerBands = 0x55;
/// A product takes 32 bytes of each row.
constexpr uint32_t kColumnsOfA = 8;

struct ProductShape {
  ProductShape(const Instruction& step, uint32_t descriptor)
      : blocks((step.index & kPair) != 0 ? 2 : 1),
        m((descriptor >> 24 & 31) * 16),
        n((descriptor >> 17 & 63) * 8),
        // The top bit asks for rows of 48 bytes.
        is_known(descriptor >> 31 == 0 && n > 0 && n <= 256 && std::has_single_bit(m) &&
                 m / blocks >= ((step.index & kWeightStationary) != 0 ? 32 : 64) && m / blocks <= kTensorLanes) {}

  unsigned blocks, m, n;
  bool is_known;
};

bool is_product(TensorUse use) { return use >= TensorUse::Accumulator && use <= TensorUse::Metadata; }

/// Whether the value cannot be computed until the latest run of the load has ended.
bool always_needs(const Kernel& kernel, ValueId value, ValueId load) {
  return closure(kernel, {value}, [&](ValueId id, auto& work) {
    const Instruction& step = kernel[id];
    if (step.op != Op::Phi && step.op != Op::Select)
      work.insert(work.end(), step.operands.begin(), step.operands.end());
  })[load];
}

}  // namespace

bool is_for_pair(const Instruction& step) {
  return (step.op == Op::TensorAccess || step.op == Op::OperandRead || step.op == Op::Allocate ||
          step.op == Op::Free) &&
         (step.index & kPair) != 0;
}

bool is_allocation_size(int64_t columns) {
  return columns >= kLeastAllocation && columns <= kTensorColumns &&
         std::has_single_bit(static_cast<uint64_t>(columns));
}

std::optional<TensorTile> tile_of(const Instruction& access, uint32_t shape, int64_t lane, unsigned warp) {
  if (lane < 0 || lane >= kTensorLanes || lane % kBandLanes != 0) return std::nullopt;
  const TensorUse use = use_of(access);
  const auto half = static_cast<unsigned>(lane / kBandLanes % 2);
  const auto columns = static_cast<uint32_t>(access.immediate);
  if (is_by_warp(use)) {
    const bool is_half = (access.index & kHalfQuarter) != 0;
    if (!is_half && half != 0) return std::nullopt;
    return TensorTile{static_cast<uint8_t>((is_half ? 1U << half : 3U) << 2 * (warp % 4)), columns};
  }
  if (!is_product(use)) return TensorTile{kAllBands, columns};
  const ProductShape product(access, shape);
  if (!product.is_known) return std::nullopt;
  const unsigned rows = product.m / product.blocks;
  // 64 rows either take every other band, or are folded so that they fill all lanes.
  const bool is_folded = (access.index & kWeightStationary) != 0 || (access.index & (kPair | kSparse)) == kPair;
  const auto bands = static_cast<uint8_t>(rows == kTensorLanes || is_folded ? kAllBands : kLowerBands << half);
  switch (use) {
    case TensorUse::Accumulator: return TensorTile{bands, is_folded ? product.n * rows / kTensorLanes : product.n};
    case TensorUse::MatrixA: return TensorTile{bands, kColumnsOfA};
    // A column holds the factors of 32 rows, in each quarter of the lanes.
    case TensorUse::ScalesOfA: return TensorTile{kAllBands, rows / kWarpSize};
    case TensorUse::ScalesOfB: return TensorTile{kAllBands, (product.n + kWarpSize - 1) / kWarpSize};
    default: return TensorTile{bands, 2};
  }
}

std::optional<MatrixLayout> layout_of(const Instruction& read, uint64_t descriptor, uint32_t shape) {
  // These bits ask for an absolute leading address, and for a swizzle of 32-byte atoms.
  if ((descriptor >> 52 & 1) != 0 || (descriptor >> 61 & 1) != 0) return std::nullopt;
  const auto use = static_cast<OperandUse>(read.detail);
  const auto size = static_cast<unsigned>(read.immediate);
  if (use == OperandUse::Copy) return MatrixLayout::decode(descriptor, {.rows = size >> 8, .depth_bytes = size & 255});
  const ProductShape product(read, shape);
  if (!product.is_known) return std::nullopt;
  const bool is_a = use == OperandUse::MatrixA;
  return MatrixLayout::decode(
      descriptor, {(is_a ? product.m : product.n) / product.blocks, (shape >> (is_a ? 15 : 16) & 1) != 0, size,
                   !is_a && (read.index & kSparse) != 0 ? 64U : 32U});
}

TensorOrder order_of(const Kernel& kernel, ValueId first, ValueId second, bool is_same_tile) {
  const TensorUse earlier = use_of(kernel[first]), later = use_of(kernel[second]);
  if (earlier == TensorUse::Load && later == TensorUse::Store)
    return always_needs(kernel, kernel[second].operands.back(), first) ? TensorOrder::ByPractice : TensorOrder::None;
  if (is_by_warp(earlier) || is_by_warp(later)) return TensorOrder::None;
  if (!is_product(earlier)) return is_product(later) ? TensorOrder::Pipelined : TensorOrder::ByPractice;
  if (later == TensorUse::Shift) return TensorOrder::Pipelined;
  if (earlier != TensorUse::Accumulator) return TensorOrder::ByPractice;
  if (later != TensorUse::Accumulator || !is_same_tile) return TensorOrder::None;
  return kernel[first].immediate == kernel[second].immediate ? TensorOrder::Pipelined : TensorOrder::ByPractice;
}

}  // namespace syncprove::ir
