// A tensor copy whose map is picked from an array at run time.
// block: 32
// arch: sm_90a
#include "built_maps.cuh"

struct Maps {
  TensorMap of_rows[2];
  TensorMap gap;
  TensorMap of_halves[2];
};

__device__ __forceinline__ void load_through(const TensorMap* map, int* out) {
  __shared__ __align__(128) int row[32];
  __shared__ Mbarrier full;
  if (threadIdx.x == 0) {
    init(&full, 1);
    arrive_expecting(&full, sizeof row);
    load_row(row, map, &full);
  }
  __syncthreads();
  wait(&full, 0);
  out[threadIdx.x] = row[threadIdx.x];
}

// flags: --box 'param0[0]=128' --box 'param0[128]=128' --box 'param0[384]=64'
// mentions: accesses stay in bounds
extern "C" __global__ void picks_a_map(const __grid_constant__ Maps maps, int which, int* out) {
  load_through(&maps.of_rows[which], out);
}

// verdict: unproved
// flags: --box 'param0[0]=256' --box 'param0[128]=128'
// mentions: picks among tensor maps
extern "C" __global__ void counts_down_to_a_larger_box(const __grid_constant__ Maps maps, int which, int* out) {
  load_through(&maps.of_rows[1 - which], out);
}

// verdict: unproved
// flags: --box 'param0[384]=128'
// mentions: picks among tensor maps
extern "C" __global__ void may_pick_a_map_with_no_box(const __grid_constant__ Maps maps, int which, int* out) {
  load_through(&maps.of_halves[which & 1], out);
}

// flags: --box 'param0[384]=128' --box 'param0[512]=128' --box 64
extern "C" __global__ void named_boxes_come_before_the_others(const __grid_constant__ Maps maps, int which, int* out) {
  load_through(&maps.of_halves[which & 1], out);
}
