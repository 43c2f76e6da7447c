// A kernel that builds its own tensor map needs no `--box`, if the box is certain.
// block: 64
// arch: sm_90a
#include "built_maps.cuh"

__device__ __forceinline__ void start(Mbarrier* full) {
  if (threadIdx.x == 0) init(full, 1);
  __syncthreads();
}

/// Two copies share a phase, so their size cannot be inferred from it.
__device__ __forceinline__ void load_32_floats_twice(const TensorMap* map, Mbarrier* full) {
  __shared__ __align__(128) float rows[2][64];
  __syncthreads();
  if (threadIdx.x != 0) return;
  arrive_expecting(full, 256);
  load_row(rows[0], map, full);
  load_row(rows[1], map, full);
}

// verdict: faulty
extern "C" __global__ void box_is_smaller_than_expected(TensorMap* map) {
  __shared__ TensorMap draft;
  __shared__ Mbarrier full;
  start(&full);
  if (threadIdx.x < 32) {
#ifdef FIXED
    DRAFT_ROW(&draft, "32");
#else
    DRAFT_ROW(&draft, "16");
#endif
    __syncwarp();
    publish(map, &draft);
  }
  load_32_floats_twice(map, &full);
  wait(&full, 0);  // <- error deadlock
}

// verdict: faulty
extern "C" __global__ void rebuilt_under_a_copy(TensorMap* map) {
  __shared__ TensorMap draft;
  __shared__ Mbarrier full;
  start(&full);
  if (threadIdx.x < 32) {
    DRAFT_ROW(&draft, "32");
    __syncwarp();
    publish(map, &draft);
  }
  load_32_floats_twice(map, &full);  // <- error async-hazard
#ifdef FIXED
  wait(&full, 0);
#endif
  __syncthreads();
  if (threadIdx.x < 32) {
    DRAFT_ROW(&draft, "32");
    __syncwarp();
    publish(map, &draft);  // <- error async-hazard
  }
  wait(&full, 0);
}

// verdict: unproved
extern "C" __global__ void box_set_under_a_condition(TensorMap* map, int is_narrow) {
  __shared__ TensorMap draft;
  __shared__ Mbarrier full;
  start(&full);
  if (threadIdx.x < 32) {
    DRAFT_ROW(&draft, "16");
    REPLACE_IF((threadIdx.x == 0) & (is_narrow == 0), "box_dim", &draft, "0, 32");
    __syncwarp();
    publish(map, &draft);
  }
  load_32_floats_twice(map, &full);
  wait(&full, 0);
}

// verdict: unproved
extern "C" __global__ void draft_overwritten_by_a_copy(TensorMap* map, const uint4* fields) {
  __shared__ TensorMap draft;
  __shared__ Mbarrier full;
  start(&full);
  if (threadIdx.x < 32) {
    DRAFT_ROW(&draft, "32");
    asm volatile(
        "{ .reg .pred first; setp.eq.u32 first, %2, 0; @first cp.async.ca.shared.global [%0], [%1], 16;"
        "cp.async.wait_all; }"
        :
        : "r"(shared_address(&draft.words[12])), "l"(fields), "r"(threadIdx.x)
        : "memory");
    __syncwarp();
    publish(map, &draft);
  }
  load_32_floats_twice(map, &full);
  wait(&full, 0);
}

// verdict: unproved
extern "C" __global__ void second_map_may_replace_the_first(TensorMap* maps, int index) {
  __shared__ TensorMap draft;
  __shared__ Mbarrier full;
  start(&full);
  if (threadIdx.x < 32) {
    DRAFT_ROW(&draft, "32");
    __syncwarp();
    publish(maps, &draft);
    __syncwarp();
    DRAFT_ROW(&draft, "16");
    __syncwarp();
    publish(maps + index, &draft);
  }
  load_32_floats_twice(maps, &full);
  wait(&full, 0);
}

// verdict: unproved
extern "C" __global__ void whole_draft_redone_under_a_condition(TensorMap* map, int is_wide) {
  __shared__ TensorMap draft;
  __shared__ Mbarrier full;
  start(&full);
  if (threadIdx.x < 32) {
    DRAFT_ROW(&draft, "16");
    const bool redoes = (threadIdx.x == 0) & (is_wide != 0);
    REPLACE_IF(redoes, "rank", &draft, "0");
    REPLACE_IF(redoes, "elemtype", &draft, "7");
    REPLACE_IF(redoes, "element_stride", &draft, "0, 1");
    REPLACE_IF(redoes, "box_dim", &draft, "0, 32");
    __syncwarp();
    publish(map, &draft);
  }
  load_32_floats_twice(map, &full);
  wait(&full, 0);
}

// verdict: unproved
// mentions: none of its threads has filled in
extern "C" __global__ void drafting_thread_is_in_another_warp(TensorMap* map) {
  __shared__ TensorMap draft;
  __shared__ Mbarrier full;
  start(&full);
  if (threadIdx.x / 32 == 1) {
    DRAFT_ROW(&draft, "32");
    __syncwarp();
    publish(map, &draft);
  }
  load_32_floats_twice(map, &full);
  wait(&full, 0);
}
