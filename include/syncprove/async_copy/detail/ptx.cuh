// The instructions that the copies use, and the only place that asks which architecture is being compiled.
#pragma once

#include <cuda/barrier>

#include "bytes.h"

namespace syncprove::detail {

#ifdef __CUDA_ARCH__
inline constexpr int kArch = __CUDA_ARCH__;
#else
inline constexpr int kArch = 0;
#endif

using BlockBarrier = ::cuda::barrier<::cuda::thread_scope_block>;

// The driver's CUtensorMap, whose header NVRTC cannot read.
struct alignas(128) TensorMap {
  unsigned long long opaque[16];
};

struct Ptx {
  static constexpr bool kHasAsyncCopy = kArch >= 800;
  static constexpr bool kHasBulkCopy = kArch >= 900;

  static SYNCPROVE_DEVICE unsigned shared_bits(const void* address) {
    return static_cast<unsigned>(__cvta_generic_to_shared(address));
  }

  template <int Width>
  static SYNCPROVE_DEVICE Piece<Width> load(const char* address) {
    return *reinterpret_cast<const Piece<Width>*>(address);
  }

  template <int Width>
  static SYNCPROVE_DEVICE void store(char* address, const Piece<Width>& piece) {
    *reinterpret_cast<Piece<Width>*>(address) = piece;
  }

  // Reads all `Width` bytes, or none and writes zeros.
  template <int Width>
  static SYNCPROVE_DEVICE void copy_async_or_zero(char* destination, const char* source, bool present) {
    if constexpr (!kHasAsyncCopy) {
      store(destination, present ? load<Width>(source) : Piece<Width>{});
    } else if constexpr (Width == kChunk) {
      asm volatile("{ .reg .pred p; setp.eq.u32 p, %2, 0; cp.async.cg.shared.global [%0], [%1], 16, p; }" ::"r"(
                       shared_bits(destination)),
                   "l"(__cvta_generic_to_global(source)), "r"(unsigned{present})
                   : "memory");
    } else {
      asm volatile("{ .reg .pred p; setp.eq.u32 p, %2, 0; cp.async.ca.shared.global [%0], [%1], %3, p; }" ::"r"(
                       shared_bits(destination)),
                   "l"(__cvta_generic_to_global(source)), "r"(unsigned{present}), "n"(Width)
                   : "memory");
    }
  }

  // Reads only the first `bytes` and writes zeros for the rest. The size costs instructions that a predicate does not.
  template <int Width>
  static SYNCPROVE_DEVICE void copy_async_prefix(char* destination, const char* source, int bytes) {
    if constexpr (Width == kChunk) {
      asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(shared_bits(destination)),
                   "l"(__cvta_generic_to_global(source)), "r"(bytes)
                   : "memory");
    } else {
      asm volatile("cp.async.ca.shared.global [%0], [%1], %2, %3;" ::"r"(shared_bits(destination)),
                   "l"(__cvta_generic_to_global(source)), "n"(Width), "r"(bytes)
                   : "memory");
    }
  }

  static SYNCPROVE_DEVICE void commit_group() {
    if constexpr (kHasAsyncCopy) asm volatile("cp.async.commit_group;" ::: "memory");
  }

  template <int Pending>
  static SYNCPROVE_DEVICE void wait_group() {
    if constexpr (kHasAsyncCopy) asm volatile("cp.async.wait_group %0;" ::"n"(Pending) : "memory");
  }

  static SYNCPROVE_DEVICE void wait_all() {
    if constexpr (kHasAsyncCopy) asm volatile("cp.async.wait_all;" ::: "memory");
  }

  // Keeps the mbarrier's phase open until this thread's copies have landed. It is not one of the expected arrivals.
  static SYNCPROVE_DEVICE void hold_phase(const void* mbarrier) {
    if constexpr (kHasAsyncCopy) {
      asm volatile("cp.async.mbarrier.arrive.shared.b64 [%0];" ::"r"(shared_bits(mbarrier)) : "memory");
    }
  }

  static SYNCPROVE_DEVICE void fence_shared_for_async_proxy() {
    if constexpr (kHasBulkCopy) asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
  }

  // The bulk engine is another proxy: every thread's earlier accesses to either end need a fence and then a barrier.
  template <class Team>
  static SYNCPROVE_DEVICE void prepare_bulk(const Team& team, BlockBarrier& barrier, int bytes) {
    asm volatile("fence.proxy.async;" ::: "memory");
    team.sync();
    if (team.rank() == 0) expect_bytes(barrier, bytes);
  }

  static SYNCPROVE_DEVICE void expect_bytes(BlockBarrier& barrier, int bytes) {
    asm volatile("mbarrier.expect_tx.relaxed.cta.shared::cta.b64 [%0], %1;" ::"r"(shared_bits(mbarrier(barrier))),
                 "r"(bytes)
                 : "memory");
  }

  static SYNCPROVE_DEVICE void copy_bulk(char* destination, const char* source, int bytes, BlockBarrier& barrier) {
    asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::"r"(
                     shared_bits(destination)),
                 "l"(__cvta_generic_to_global(source)), "r"(bytes), "r"(shared_bits(mbarrier(barrier)))
                 : "memory");
  }

  // The box goes to the same place in each of the cluster's `Blocks`, and signals the same barrier there.
  template <int Blocks>
  static SYNCPROVE_DEVICE void copy_box(char* destination, const TensorMap& map, int col, int row,
                                        BlockBarrier& barrier) {
    if constexpr (Blocks == 1) {
      asm volatile(
          "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, %3}], [%4];" ::
              "r"(shared_bits(destination)),
          "l"(&map), "r"(col), "r"(row), "r"(shared_bits(mbarrier(barrier)))
          : "memory");
    } else {
      asm volatile(
          "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster"
          " [%0], [%1, {%2, %3}], [%4], %5;" ::"r"(shared_bits(destination)),
          "l"(&map), "r"(col), "r"(row), "r"(shared_bits(mbarrier(barrier))), "n"((1 << Blocks) - 1)
          : "memory");
    }
  }

  static SYNCPROVE_DEVICE int rank_in_cluster() {
    int rank = 0;
    if constexpr (kHasBulkCopy) asm("mov.u32 %0, %%cluster_ctarank;" : "=r"(rank));
    return rank;
  }

  static SYNCPROVE_DEVICE void invalidate(BlockBarrier& barrier) {
    if constexpr (kHasAsyncCopy) {
      asm volatile("mbarrier.inval.shared.b64 [%0];" ::"r"(shared_bits(mbarrier(barrier))) : "memory");
    }
  }

  static SYNCPROVE_DEVICE const void* mbarrier(BlockBarrier& barrier) {
    return ::cuda::device::barrier_native_handle(barrier);
  }
};

}  // namespace syncprove::detail
