// A team is the set of threads that start a copy together and wait for it together. All of them make the same calls
// with the same arguments. Any copyable type with these three members is a team:
//
//   static constexpr int kSize;   at least 16
//   int rank() const;             0 to kSize - 1
//   void sync() const;            a barrier that orders shared memory among the members
#pragma once

#include "detail/bytes.h"

namespace syncprove {
namespace detail {

SYNCPROVE_DEVICE unsigned rank_in_block() {
  return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
}

}  // namespace detail

// A whole block of `Threads` threads, of any shape. Traps in a block of another size, which would copy wrongly.
template <int Threads>
class Block {
  static_assert(Threads >= 16 && Threads <= 1024, "a block team has 16 to 1024 threads");

 public:
  static constexpr int kSize = Threads;

  SYNCPROVE_DEVICE Block() {
    if (blockDim.x * blockDim.y * blockDim.z != Threads) __trap();
  }

  SYNCPROVE_DEVICE int rank() const {
    const unsigned rank = detail::rank_in_block();
    __builtin_assume(rank < Threads);
    return rank;
  }
  SYNCPROVE_DEVICE void sync() const { __syncthreads(); }
};

// The calling thread's warp, which must be whole.
class Warp {
 public:
  static constexpr int kSize = 32;

  SYNCPROVE_DEVICE int rank() const { return detail::rank_in_block() % kSize; }
  SYNCPROVE_DEVICE void sync() const { __syncwarp(); }
};

}  // namespace syncprove
