// The instructions that the kernels of this folder are made of.
#pragma once

#include <cstdint>

using Mbarrier = uint64_t;

__device__ __forceinline__ uint32_t shared_address(const void* pointer) {
  return static_cast<uint32_t>(__cvta_generic_to_shared(pointer));
}

__device__ __forceinline__ void init(Mbarrier* barrier, int count) {
  asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(shared_address(barrier)), "r"(count) : "memory");
}

__device__ __forceinline__ void arrive(Mbarrier* barrier) {
  asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(shared_address(barrier)) : "memory");
}

__device__ __forceinline__ void arrive_expecting(Mbarrier* barrier, int bytes) {
  asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(shared_address(barrier)), "r"(bytes)
               : "memory");
}

__device__ __forceinline__ void wait(Mbarrier* barrier, int parity) {
  asm volatile("{ .reg .pred done; again: mbarrier.try_wait.parity.shared.b64 done, [%0], %1; @!done bra again; }"
               :
               : "r"(shared_address(barrier)), "r"(parity)
               : "memory");
}

__device__ __forceinline__ void bulk_load(uint32_t to, const void* from, int bytes, Mbarrier* barrier) {
  asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];"
               :
               : "r"(to), "l"(from), "r"(bytes), "r"(shared_address(barrier))
               : "memory");
}

__device__ __forceinline__ void bulk_store(void* to, const void* from, int bytes) {
  asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2; cp.async.bulk.commit_group;"
               :
               : "l"(to), "r"(shared_address(from)), "r"(bytes)
               : "memory");
}

__device__ __forceinline__ void await_bulk_reads() { asm volatile("cp.async.bulk.wait_group.read 0;" ::: "memory"); }

__device__ __forceinline__ void proxy_fence() { asm volatile("fence.proxy.async;" ::: "memory"); }

__device__ __forceinline__ void named_sync(int name, int threads) {
  asm volatile("bar.sync %0, %1;" ::"r"(name), "r"(threads) : "memory");
}

__device__ __forceinline__ void named_arrive(int name, int threads) {
  asm volatile("bar.arrive %0, %1;" ::"r"(name), "r"(threads) : "memory");
}

__device__ __forceinline__ void cluster_sync() {
  asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
}

/// The same place in the other block of a cluster of two.
__device__ __forceinline__ uint32_t in_partner(const void* pointer) {
  uint32_t address = 0;
  asm("mapa.shared::cluster.u32 %0, %1, %2;"
      : "=r"(address)
      : "r"(shared_address(pointer)), "r"(__clusterRelativeBlockRank() ^ 1));
  return address;
}

__device__ __forceinline__ int load_from_cluster(uint32_t address) {
  int value = 0;
  asm volatile("ld.shared::cluster.u32 %0, [%1];" : "=r"(value) : "r"(address) : "memory");
  return value;
}

__device__ __forceinline__ void product_fence() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }

__device__ __forceinline__ void await_products() { asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory"); }

/// One committed m64n8k16 product of unswizzled tiles: 2048 bytes at `a` and 256 at `b`.
__device__ __forceinline__ void product(float (&sums)[4], const void* a, const void* b) {
  const auto describe = [](const void* tile) {
    return (shared_address(tile) & 0x3FFFF) >> 4 | uint64_t{8} << 16 | uint64_t{16} << 32;
  };
  asm volatile(
      "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%0, %1, %2, %3}, %4, %5, 1, 1, 1, 0, 0;"
      "wgmma.commit_group.sync.aligned;"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "l"(describe(a)), "l"(describe(b))
      : "memory");
}

__device__ __forceinline__ void invalidate(Mbarrier* barrier) {
  asm volatile("mbarrier.inval.shared.b64 [%0];" ::"r"(shared_address(barrier)) : "memory");
}

__device__ __forceinline__ uint64_t arrive_for_token(Mbarrier* barrier) {
  uint64_t token = 0;
  asm volatile("mbarrier.arrive.shared.b64 %0, [%1];" : "=l"(token) : "r"(shared_address(barrier)) : "memory");
  return token;
}

__device__ __forceinline__ void arrive_without_completing(Mbarrier* barrier) {
  asm volatile(
      "{ .reg .b64 token; mbarrier.arrive.noComplete.shared.b64 token, [%0], 1; }" ::"r"(shared_address(barrier))
      : "memory");
}

__device__ __forceinline__ void wait_for_token(Mbarrier* barrier, uint64_t token) {
  asm volatile("{ .reg .pred done; again: mbarrier.try_wait.shared.b64 done, [%0], %1; @!done bra again; }"
               :
               : "r"(shared_address(barrier)), "l"(token)
               : "memory");
}

__device__ __forceinline__ bool has_passed(Mbarrier* barrier, int parity) {
  int passed = 0;
  asm volatile("{ .reg .pred done; mbarrier.try_wait.parity.shared.b64 done, [%1], %2; selp.b32 %0, 1, 0, done; }"
               : "=r"(passed)
               : "r"(shared_address(barrier)), "r"(parity)
               : "memory");
  return passed != 0;
}

__device__ __forceinline__ void store_to_cluster(uint32_t address, int value) {
  asm volatile("st.shared::cluster.u32 [%0], %1;" ::"r"(address), "r"(value) : "memory");
}

/// `order` is a semantics and a scope, such as ".release.cluster".
#define ARRIVE_IN_CLUSTER(order, address) \
  asm volatile("mbarrier.arrive" order ".shared::cluster.b64 _, [%0];" ::"r"(address) : "memory")

#define WAIT_FOR_FIRST_PHASE(order, barrier)                              \
  asm volatile("{ .reg .pred done; again: mbarrier.try_wait.parity" order \
               ".shared.b64 done, [%0], 0; @!done bra again; }"           \
               :                                                          \
               : "r"(shared_address(barrier))                             \
               : "memory")
