// All that a proof may assume without being told to. docs/proved.md has the same table, and a test compares the two.
#pragma once

#include <array>
#include <string>
#include <string_view>

#include "ir/kernel.h"

namespace syncprove::values {

enum class Premise : uint8_t {
  Assertions,
  NoOverflow,
  InBounds,
  UniformLoads,
  PointersNotShared,
  SamePhase,
  InferredBox,
  AlignedDynamicMemory,
  PeerBit,
  PairedColumns,
  BuiltMap,
  GlobalIndices,
  DistinctPointers,
  NarrowGrid,
  StartsAtZero,
  KnownCallees,
};

inline constexpr std::array<std::string_view, 16> kPremises{
    "the kernel's own assertions hold",
    "index arithmetic does not overflow",
    "accesses stay in bounds",
    "nobody else writes global data that the kernel reads with plain loads at a uniform address",
    "pointers passed in do not point to shared memory",
    "the lanes of a warp that wait on an mbarrier together see the same phase",
    "a tensor copy moves the bytes that its mbarrier expects",
    "dynamic shared memory starts at a multiple of 128 bytes",
    "bit 24 of a shared address is the lowest bit of its block's rank",
    "both blocks of a pair are given the same columns of tensor memory at once",
    "a tensor map that the kernel builds is used as it was built",
    "the arithmetic of global addresses neither overflows nor divides by zero",
    "different pointers lead to buffers that do not overlap",
    "the grid is one block wide where the kernel never reads the block's index",
    "a counter, flag or lock by which blocks meet is zero at launch",
    "a call through a pointer goes to a function of the same module",
};

/// One use of a premise.
struct Reliance {
  Premise premise = Premise::Assertions;
  ir::SiteId site = 0;
  std::string detail;  ///< What it comes to there, such as a bound

  auto operator<=>(const Reliance&) const = default;
};

}  // namespace syncprove::values
