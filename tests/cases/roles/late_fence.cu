// `--allow proxy-fence` accepts another thread's fence only if that comes after the writes.
// block: 64
// arch: sm_90a
// flags: --allow proxy-fence
#include "hopper.cuh"

// verdict: faulty
extern "C" __global__ void issuer_fences_before_the_barrier(int* out) {
  __shared__ __align__(128) int tile[64];
  tile[threadIdx.x] = out[threadIdx.x] + 1;  // <- error proxy-fence
#ifndef FIXED
  if (threadIdx.x == 0) proxy_fence();
#endif
  __syncthreads();
  if (threadIdx.x != 0) return;
#ifdef FIXED
  proxy_fence();
#endif
  bulk_store(out, tile, sizeof tile);
  await_bulk_reads();
}

// A read whose fence is late in some turns and missing in others is no worse than one that is never fenced.
extern "C" __global__ void late_fence_in_some_turns(const int* in, int* out, int tiles) {
  __shared__ __align__(128) int tile[64];
  __shared__ Mbarrier full;
  if (threadIdx.x == 0) init(&full, 1);
  int sum = 0;
#pragma unroll 1
  for (int turn = 0; turn < tiles; ++turn) {
    __syncthreads();
    if (threadIdx.x == 0) {
      if (turn % 2 == 0) proxy_fence();
      arrive_expecting(&full, sizeof tile);
      bulk_load(shared_address(tile), in + turn * 64, sizeof tile, &full);
    }
    wait(&full, turn % 2);
    sum += tile[threadIdx.x];
  }
  out[threadIdx.x] = sum;
}

// The fence lies between the reads and the refill only if the buffer is released after it.
// verdict: unproved
// flags: --allow common
extern "C" __global__ void late_fence_after_the_release(const int* in, int* out) {
  __shared__ __align__(128) int tile[32];
  __shared__ Mbarrier full, empty, other;
  if (threadIdx.x == 0) init(&full, 1), init(&empty, 1), init(&other, 1);
  __syncthreads();
  if (threadIdx.x == 0) {
    for (int turn = 0; turn < 2; ++turn) {
      wait(&empty, turn ^ 1);
      arrive_expecting(&full, sizeof tile);
      bulk_load(shared_address(tile), in + turn * 32, sizeof tile, &full);  // <- warning proxy-fence
    }
  } else if (threadIdx.x >= 32) {
    wait(&full, 0);
    out[threadIdx.x] = tile[threadIdx.x - 32];
    __syncwarp();
    if (threadIdx.x == 32) {
#ifdef FIXED
      proxy_fence();
#endif
      arrive(&empty);
      proxy_fence();
      arrive(&other);
    }
    wait(&full, 1);
  }
}

// verdict: faulty
// flags: --allow common
extern "C" __global__ void late_fence_only_for_some_data(const int* in, int* out) {
  __shared__ __align__(128) int tile[64];
  tile[threadIdx.x] = in[threadIdx.x];  // <- error proxy-fence
  __syncthreads();
  const bool has_work = in[64 + threadIdx.x] == 0;
  if (has_work) proxy_fence();
#ifdef FIXED
  if (!has_work) return;
#endif
  if (threadIdx.x != 0) return;
  bulk_store(out, tile, sizeof tile);
  await_bulk_reads();
}

// flags: --allow common
extern "C" __global__ void one_lane_fences_for_its_warp(int* out) {
  __shared__ __align__(128) int tile[64];
  tile[threadIdx.x] = threadIdx.x;
  __syncwarp();
  if (threadIdx.x % 32 != 0) return;
  proxy_fence();
  bulk_store(out + threadIdx.x, tile + threadIdx.x, 128);
  await_bulk_reads();
}

// A word that steers the roles may be overwritten by a copy with no fence, but not read by one.
// verdict: faulty
// flags: --allow common
extern "C" __global__ void handed_word_is_copied_out(const int* in, int* out) {
  __shared__ __align__(16) int header[4];
  __shared__ Mbarrier full;
  if (threadIdx.x == 0) {
    init(&full, 1);
    arrive_expecting(&full, sizeof header);
    bulk_load(shared_address(header), in, sizeof header, &full);
    wait(&full, 0);
    header[0] = in[7];  // <- error proxy-fence
  }
  __syncthreads();
#pragma unroll 1
  for (int steps = header[0]; steps > 0; --steps) named_sync(1, 64);
  if (threadIdx.x != 0) return;
#ifdef FIXED
  proxy_fence();
#endif
  bulk_store(out, header, sizeof header);
  await_bulk_reads();
}

// The fence belongs just before the arrival, in the middle of the loop's body.
// verdict: unproved
// flags: --allow common
// after-fix: proved
extern "C" __global__ void stage_released_with_no_fence(const int* in, int* out, int tiles) {
  __shared__ __align__(128) int tile[32];
  __shared__ Mbarrier full, empty;
  if (threadIdx.x == 0) init(&full, 1), init(&empty, 32);
  __syncthreads();
  if (threadIdx.x == 0) {
#pragma unroll 1
    for (int turn = 0; turn < tiles; ++turn) {
      wait(&empty, turn % 2 ^ 1);
      arrive_expecting(&full, sizeof tile);
      bulk_load(shared_address(tile), in + turn * 32, sizeof tile, &full);  // <- warning proxy-fence
    }
  } else if (threadIdx.x >= 32) {
    int sum = 0;
#pragma unroll 1
    for (int turn = 0; turn < tiles; ++turn) {
      wait(&full, turn % 2);
      sum += tile[threadIdx.x - 32];
      arrive(&empty);
    }
    out[threadIdx.x] = sum;
  }
}

// Only its guard keeps the load away from the word, which is then still there when it is copied out.
// verdict: faulty
// flags: --allow common
extern "C" __global__ void handed_word_outlasts_a_copy(const int* in, int* out, unsigned row) {
  __shared__ __align__(16) int rows[4][4];
  __shared__ Mbarrier full;
  if (threadIdx.x == 0) init(&full, 1), rows[0][0] = in[7];  // <- error proxy-fence
  __syncthreads();
#pragma unroll 1
  for (int steps = rows[0][0]; steps > 0; --steps) named_sync(1, 64);
  if (threadIdx.x != 0 || row % 4 == 0) return;
  arrive_expecting(&full, sizeof rows[0]);
  bulk_load(shared_address(rows[row % 4]), in, sizeof rows[0], &full);
  wait(&full, 0);
  bulk_store(out, rows[0], sizeof rows[0]);
  await_bulk_reads();
}
