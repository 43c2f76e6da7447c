// Blackwell's tensor memory: what each instruction touches there and in shared memory, and which of them the hardware
// keeps in order (PTX ISA, "TensorCore 5th Generation Family Instructions").
//
// It has 128 lanes of 512 columns, and an address is `lane << 16 | column`. Nothing divides 16 lanes that start at a
// multiple of 16, so a footprint is a set of eight such bands and a range of columns.
#pragma once

#include "ir/kernel.h"
#include "ir/matrix_descriptor.h"

namespace syncprove::ir {

inline constexpr int64_t kTensorColumns = 512;
inline constexpr int64_t kLeastAllocation = 32;
inline constexpr int64_t kTensorLane = 1 << 16;  ///< What one lane adds to an address
inline constexpr unsigned kBands = 8;
inline constexpr uint8_t kAllBands = 0xff;

/// The `detail` of an Op::TensorAccess. The first two are made by a whole warp, and the rest by one thread. The
/// `immediate` of an accumulator tells the kinds of product apart.
enum class TensorUse : uint8_t { Load, Store, Accumulator, MatrixA, ScalesOfA, ScalesOfB, Metadata, Copy, Shift };

/// The `detail` of an Op::OperandRead. `immediate` is the size of an element, or for a copy `rows << 8 | bytes`.
enum class OperandUse : uint8_t { MatrixA, MatrixB, Copy };

/// Bits in the `index` of those, and of Op::Allocate and Op::Free.
enum TensorFlag : uint8_t {
  kPair = 1,  ///< It is for both of two blocks whose ranks differ in the lowest bit
  kWeightStationary = 2,
  kSparse = 4,
  kHalfQuarter = 8,  ///< A load or store of 16 lanes
};

/// The bits of a shape descriptor that decide a footprint.
inline constexpr uint32_t kShapeBits = 0x9f7f8000;

struct TensorTile {
  uint8_t bands = 0;
  uint32_t columns = 0;
};

/// How a later access stands to an earlier one of the same thread or warp that has not been awaited.
enum class TensorOrder : uint8_t {
  None,
  Pipelined,   ///< The ISA orders them
  ByPractice,  ///< It does not, but shipped kernels count on it
};

inline TensorUse use_of(const Instruction& access) { return static_cast<TensorUse>(access.detail); }
inline bool is_by_warp(TensorUse use) { return use == TensorUse::Load || use == TensorUse::Store; }
inline bool writes(TensorUse use) {
  return use == TensorUse::Store || use == TensorUse::Accumulator || use == TensorUse::Copy || use == TensorUse::Shift;
}
bool is_for_pair(const Instruction& step);
bool is_allocation_size(int64_t columns);

/// `lane` is that of the address. A warp reaches only its own quarter of the lanes, whichever the address names.
/// Nothing for a shape that the ISA does not have.
std::optional<TensorTile> tile_of(const Instruction& access, uint32_t shape, int64_t lane, unsigned warp);

/// Nothing for a form whose layout the ISA does not spell out.
std::optional<MatrixLayout> layout_of(const Instruction& read, uint64_t descriptor, uint32_t shape);

/// For two of Op::TensorAccess that overlap; `is_same_tile` if they do so exactly.
TensorOrder order_of(const Kernel& kernel, ValueId first, ValueId second, bool is_same_tile);

}  // namespace syncprove::ir
