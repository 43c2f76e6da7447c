// The instructions that build a tensor map on the device, and copy through it.
#pragma once

#include "hopper.cuh"

struct alignas(128) TensorMap {
  uint32_t words[32];
};

/// `rest` is the operands after the address. Only threads for which `condition` holds run it.
#define REPLACE_IF(condition, field, draft, rest)                                          \
  asm volatile("{ .reg .pred on; setp.ne.b32 on, %1, 0; @on tensormap.replace.tile." field \
               ".shared::cta.b1024.b32 [%0], " rest "; }"                                  \
               :                                                                           \
               : "r"(shared_address(draft)), "r"(int{condition})                           \
               : "memory")

/// Thread 0 makes the box one row of `floats`, a string.
#define DRAFT_ROW(draft, floats)                                 \
  REPLACE_IF(threadIdx.x == 0, "rank", draft, "0");              \
  REPLACE_IF(threadIdx.x == 0, "elemtype", draft, "7");          \
  REPLACE_IF(threadIdx.x == 0, "element_stride", draft, "0, 1"); \
  REPLACE_IF(threadIdx.x == 0, "box_dim", draft, "0, " floats)

/// By a whole warp.
__device__ __forceinline__ void publish(TensorMap* map, const TensorMap* draft) {
  asm volatile("tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu.sync.aligned [%0], [%1], 128;"
               :
               : "l"(map), "r"(shared_address(draft))
               : "memory");
}

__device__ __forceinline__ void load_row(void* to, const TensorMap* map, Mbarrier* barrier) {
  asm volatile(
      "fence.proxy.tensormap::generic.acquire.gpu [%1], 128;"
      "cp.async.bulk.tensor.1d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%3}], [%2];"
      :
      : "r"(shared_address(to)), "l"(map), "r"(shared_address(barrier)), "r"(0)
      : "memory");
}
