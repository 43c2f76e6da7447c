// The barriers of a ring whose producer and consumers are different warps, in one block or in each of a cluster.
#pragma once

#include "ptx.cuh"

namespace syncprove::detail {

template <int Blocks>
inline constexpr bool kSpansCluster = Blocks > 1 && Ptx::kHasBulkCopy;

// Not the members of cuda::barrier on sm_90: its wait polls a clock, and it has no cluster scope.
template <int Blocks, bool FollowsProxyFence>
struct RingBarrier : BlockBarrier {
  SYNCPROVE_DEVICE void detail_wait(unsigned parity) {
    if constexpr (kSpansCluster<Blocks>) {
      asm volatile(
          "{ .reg .pred done; again: mbarrier.try_wait.parity.acquire.cluster.shared::cta.b64 done, [%0], %1;"
          " @!done bra again; }" ::"r"(address()),
          "r"(parity)
          : "memory");
    } else if constexpr (Ptx::kHasBulkCopy) {
      asm volatile(
          "{ .reg .pred done; again: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1; @!done bra again; }" ::
              "r"(address()),
          "r"(parity)
          : "memory");
    } else {
      wait_parity(parity);
    }
  }

  // Every thread arrives in its own block, since compute-sanitizer does not see one lane stand for its warp.
  SYNCPROVE_DEVICE void detail_arrive() {
    if constexpr (Ptx::kHasBulkCopy) {
      asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(address()) : "memory");
    } else {
      (void)arrive();
    }
  }

  // Arrives for the whole warp in the other block of this number, if there is one. It releases only this block's shared
  // memory: a full release at cluster scope halves the speed of a GEMM.
  SYNCPROVE_DEVICE void detail_arrive_in_peers(unsigned peer) {
    if constexpr (kSpansCluster<Blocks>) {
      __syncwarp();
      asm volatile(
          "{ .reg .pred p; .reg .b32 remote; setp.lt.u32 p, %1, %2; mapa.shared::cluster.u32 remote, %0, %3;"
          " fence.release.sync_restrict::shared::cta.cluster;"
          " @p mbarrier.arrive.relaxed.cluster.shared::cluster.b64 _, [remote]; }" ::"r"(address()),
          "r"(peer), "n"(Blocks - 1), "r"((Ptx::rank_in_cluster() + 1 + peer) % Blocks)
          : "memory");
    }
  }

 private:
  SYNCPROVE_DEVICE unsigned address() { return Ptx::shared_bits(Ptx::mbarrier(*this)); }
};

// Whether all earlier users of the barrier's slot have fenced, so that a tensor copy may start at once.
template <class Barrier>
inline constexpr bool kFollowsProxyFence = false;
template <int Blocks>
inline constexpr bool kFollowsProxyFence<RingBarrier<Blocks, true>> = true;

template <int Blocks>
SYNCPROVE_DEVICE void sync_blocks() {
  if constexpr (kSpansCluster<Blocks>) {
    asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
  } else {
    __syncthreads();
  }
}

// Traps in a cluster of another size, whose blocks would wait for ever.
template <int Blocks>
SYNCPROVE_DEVICE void require_cluster() {
  if constexpr (kSpansCluster<Blocks>) {
    int blocks;
    asm("mov.u32 %0, %%cluster_nctarank;" : "=r"(blocks));
    if (blocks != Blocks) __trap();
  } else if constexpr (Blocks > 1) {
    __trap();
  }
}

}  // namespace syncprove::detail
