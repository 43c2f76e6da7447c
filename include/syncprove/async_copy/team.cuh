// A team is the set of threads that start a copy together and wait for it together. All of them make the same calls
// with the same arguments. Any copyable type with these three members is a team:
//
//   static constexpr int kSize;   at least 16
//   int rank() const;             0 to kSize - 1
//   void sync() const;            a barrier that orders shared memory among the members
#pragma once

#include "detail/bytes.h"

namespace syncprove {

// A whole block of X by Y by Z threads. Traps in a block of another shape, which would copy wrongly.
template <int X, int Y = 1, int Z = 1>
class Block {
 public:
  static constexpr int kSize = X * Y * Z;
  static_assert(X > 0 && Y > 0 && kSize >= 16 && kSize <= 1024, "a block team has 16 to 1024 threads");

  SYNCPROVE_DEVICE Block() {
    if (blockDim.x != X || blockDim.y != Y || blockDim.z != Z) __trap();
  }

  SYNCPROVE_DEVICE int rank() const {
    const unsigned rank = threadIdx.x + (Y > 1 ? X * threadIdx.y : 0) + (Z > 1 ? X * Y * threadIdx.z : 0);
    __builtin_assume(rank < kSize);
    return rank;
  }
  SYNCPROVE_DEVICE void sync() const { __syncthreads(); }
};

// The calling thread's warp, which must be whole.
class Warp {
 public:
  static constexpr int kSize = 32;

  SYNCPROVE_DEVICE int rank() const {
    return (threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z)) % kSize;
  }
  SYNCPROVE_DEVICE void sync() const { __syncwarp(); }
};

}  // namespace syncprove
