// Kernels for `opt -O2`, for 128 threads. The comment above each names the restructurings that it must get, with `-`
// before those that it must not, any flags, and the block barriers that are left.
// Each is run before and after in the oracle.
#include <cooperative_groups.h>
#include <cuda_pipeline.h>

#define KERNEL(name) extern "C" __global__ void name(const int* __restrict__ in, int* __restrict__ out, int n)
#define T threadIdx.x

// expect: unroll forward recompute idle-warps; barriers 1
KERNEL(rolled_reduction) {
  __shared__ int s[128];
  s[T] = in[T];
  __syncthreads();
  for (unsigned d = blockDim.x / 2; d > 0; d /= 2) {
    if (T < d) s[T] += s[T + d];
    __syncthreads();
  }
  if (T == 0) out[0] = s[0];
}

// expect: unroll forward recompute; barriers 2
KERNEL(reduction_in_a_row_loop) {
  __shared__ int s[128];
#pragma unroll 1
  for (int row = 0; row < n; ++row) {
    s[T] = in[row * 128 + T];
    __syncthreads();
    for (unsigned d = blockDim.x / 2; d > 0; d /= 2) {
      if (T < d) s[T] = max(s[T], s[T + d]);
      __syncthreads();
    }
    out[row * 128 + T] = s[0];
    __syncthreads();
  }
}

// expect: -unroll; barriers 1
KERNEL(loop_that_always_crosses_warps) {
  __shared__ int s[2][128];
  int v = in[T];
#pragma unroll 1
  for (int k = 0; k < 8; ++k) {
    s[k % 2][T] = v;
    __syncthreads();
    v += 3 * s[k % 2][127 - T];
  }
  out[T] = v;
}

// expect: unroll forward; barriers 5
KERNEL(conditional_swaps) {
  __shared__ int s[128];
  s[T] = in[T];
  __syncthreads();
#pragma unroll 1
  for (unsigned k = 2; k <= 128; k *= 2) {
#pragma unroll 1
    for (unsigned j = k / 2; j > 0; j /= 2) {
      if ((T ^ j) > T) {
        const int a = s[T], b = s[T ^ j];
        if ((a > b) == ((T & k) == 0)) s[T] = b, s[T ^ j] = a;
      }
      __syncthreads();
    }
  }
  out[T] = s[T];
}

// expect: forward; barriers 0
KERNEL(wide_values) {
  __shared__ long long s[128];
  __shared__ int4 v[128];
  s[T] = static_cast<long long>(in[T]) * in[T + 128];
  v[T] = reinterpret_cast<const int4*>(in)[T];
  __syncthreads();
  const int4 other = v[T ^ 3];
  out[T] = static_cast<int>(s[T ^ 5] >> 17) + other.x - other.y * other.z + other.w;
}

// expect: -forward; barriers 0
KERNEL(store_that_may_not_happen) {
  __shared__ int s[128];
  s[T] = 7;
  __syncthreads();
  if (in[T] > 0) s[T] = in[T + 128];
  __syncthreads();
  out[T] = s[T ^ 1];
}

// expect: forward; barriers 1
KERNEL(also_read_through_an_index) {
  __shared__ int s[128];
  s[T] = in[T];
  __syncthreads();
  const int near = s[T ^ 1];
  out[T] = near + s[in[T + 128] & 127];
}

// expect: -forward; barriers 0
KERNEL(product_stays_rounded) {
  __shared__ float s[128];
  s[T] = static_cast<float>(in[T]) * 0.1f;
  __syncthreads();
  out[T] = __float_as_int(s[T] + 0.3f);
}

// expect: -forward; barriers 0
KERNEL(bytes_within_a_word) {
  __shared__ union {
    int words[128];
    char bytes[512];
  } s;
  s.words[T] = in[T];
  __syncthreads();
  s.bytes[4 * (T ^ 2) + 1] = static_cast<char>(n);
  __syncthreads();
  out[T] = s.words[T ^ 1];
}

// expect: second-buffer; barriers 7
KERNEL(scan_in_place) {
  __shared__ int s[128];
  s[T] = in[T];
  __syncthreads();
#pragma unroll
  for (unsigned d = 1; d < 128; d *= 2) {
    const int v = s[T] + (T >= d ? s[T - d] : 0);
    __syncthreads();
    s[T] = v;
    __syncthreads();
  }
  out[T] = s[T];
}

// expect: second-buffer; barriers 1
KERNEL(tile_per_iteration) {
  __shared__ int s[128];
  int sum = 0;
#pragma unroll 1
  for (int k = 0; k < n; ++k) {
    s[T] = in[k * 128 + T];
    __syncthreads();
    sum += s[127 - T] * s[(T + 37) % 128];
    __syncthreads();
  }
  out[T] = sum;
}

// expect: -second-buffer; barriers 2
KERNEL(tile_that_outlives_its_iteration) {
  __shared__ int s[128];
  int sum = 0;
  s[T] = 1;
#pragma unroll 1
  for (int k = 0; k < n; ++k) {
    if (in[k * 128 + T] > 0) s[T] = k;
    __syncthreads();
    sum += s[127 - T];
    __syncthreads();
  }
  out[T] = sum;
}

// expect: -second-buffer; barriers 2
KERNEL(last_tile_is_read_after_the_loop) {
  __shared__ int s[128];
  int sum = 0, k = 0;
#pragma unroll 1
  do {
    s[T] = in[k * 128 + T];
    __syncthreads();
    sum += s[127 - T];
    __syncthreads();
  } while (++k < n);
  out[T] = sum + s[T ^ 64];
}

// All three slots are in use, so a refill must wait for the readers of its slot.
template <int kInFlight = 2, class Read>
__device__ void ring(const int* in, int* out, int n, Read read) {
  __shared__ __align__(16) int s[3][128];
  for (int k = 0; k < 3; ++k) {
    __pipeline_memcpy_async(&s[k][T], in + k * 128 + T, 4);
    __pipeline_commit();
  }
  int sum = 0, reading = 0, writing = 2;
#pragma unroll 1
  for (int k = 0; k < n; ++k) {
    __pipeline_wait_prior(kInFlight);
    __syncthreads();
    sum = 3 * sum + read(s, reading);
    __syncthreads();
    reading = reading + 1 > 2 ? 0 : reading + 1;
    writing = writing + 1 > 2 ? 0 : writing + 1;
    __pipeline_memcpy_async(&s[writing][T], in + (k + 3) * 128 + T, 4);
    __pipeline_commit();
  }
  __pipeline_wait_prior(0);
  out[T] = sum;
}

// expect: ring-slot; barriers 1
KERNEL(full_ring) {
  ring(in, out, n, [](auto s, int slot) { return s[slot][127 - T]; });
}

// expect: -ring-slot; barriers 2
KERNEL(slot_number_is_data) {
  ring(in, out, n, [](auto s, int slot) { return s[slot][127 - T] + slot; });
}

// expect: -ring-slot; barriers 2
KERNEL(one_slot_is_read_by_its_place) {
  ring<0>(in, out, n, [](auto s, int slot) { return s[slot][127 - T] + s[0][T ^ 64]; });
}

// expect: --ignore-cost unroll forward; barriers 8
KERNEL(loop_with_an_early_exit) {
  __shared__ int s[128];
  s[T] = in[T];
  __syncthreads();
#pragma unroll 1
  for (int d = 64; d > 0; d /= 2) {
    if (T < d) s[T] += s[T + d];
    __syncthreads();
    if (d < 4 * n) break;
  }
  out[T] = s[T & 7];
}

// expect: forward; barriers 0
KERNEL(skipped_result_is_used) {
  __shared__ int s[128];
  s[T] = in[T];
  __syncthreads();
  int v = 5;
  if (T % 2 == 1) v = 3 * s[T ^ 1];
  __syncwarp();
  s[T] = v;
  __syncthreads();
  out[T] = s[T ^ 3];
}

// expect: idle-warps --skip=recompute; barriers 2
KERNEL(idle_warp_has_written_global_memory) {
  __shared__ int s[128];
  s[T] = in[T];
  if (T >= 96) out[256 + T] = in[T] + 1;
  __syncthreads();
  if (T < 64) s[T] += s[T + 64];
  __syncthreads();
  if (T >= 32) return;
  int v = s[T + 32] + out[256 + 96 + T];
  for (int i = 0; i < n; ++i) v = v ^ in[i];
  out[T] = v;
}

// expect: sink-wait; barriers 0
KERNEL(early_wait) {
  __shared__ int s[128], other[128];
  __pipeline_memcpy_async(&s[T], in + T, 4);
  __pipeline_commit();
  __pipeline_wait_prior(0);
  int v;
  asm volatile("st.shared.u32 [%0], %1;" ::"r"(static_cast<unsigned>(__cvta_generic_to_shared(&other[T]))), "r"(n));
  asm volatile("ld.shared.u32 %0, [%1];" : "=r"(v) : "r"(static_cast<unsigned>(__cvta_generic_to_shared(&s[T]))));
  out[T] = v;
}

// expect: -sink-wait; barriers 0
KERNEL(wait_before_a_flag) {
  __shared__ int s[128], other[128];
  __pipeline_memcpy_async(&s[T], in + T, 4);
  __pipeline_commit();
  __pipeline_wait_prior(0);
  int v;
  asm volatile("st.shared.volatile.u32 [%0], %1;" ::"r"(static_cast<unsigned>(__cvta_generic_to_shared(&other[T]))),
               "r"(n));
  asm volatile("ld.shared.u32 %0, [%1];" : "=r"(v) : "r"(static_cast<unsigned>(__cvta_generic_to_shared(&s[T]))));
  out[T] = v;
}

// expect: align; barriers 1
KERNEL(group_sync) {
  __shared__ int s[128];
  s[T] = in[T];
  cooperative_groups::this_thread_block().sync();
  out[T] = s[127 - T];
}

// expect: -align -forward; barriers 2
KERNEL(arms_meet_at_different_barriers) {
  __shared__ int s[128];
  if (T % 2 == 0) {
    s[T] = in[T];
    asm volatile("barrier.sync 0; // even" ::: "memory");
  } else {
    asm volatile("barrier.sync 0; // odd" ::: "memory");
    out[T] = s[T - 1];
  }
}

// expect: -forward; barriers 1
KERNEL(some_threads_have_left) {
  __shared__ int s[128];
  if (T >= n * 16) return;
  s[T] = in[T];
  __syncthreads();
  out[T] = s[T & ~1];
}

// expect: forward; barriers 0
KERNEL(known_threads_have_left) {
  __shared__ int s[128];
  if (T >= 80) return;
  s[T] = in[T];
  __syncthreads();
  out[T] = s[T ^ 3];
}

// expect: -forward; barriers 0
KERNEL(the_writer_has_left) {
  __shared__ int s[128];
  s[T] = in[T];
  __syncthreads();
  if (T % 2 == 1) return;
  __syncthreads();
  out[T] = s[T + 1];
}

// expect: forward; barriers 0
KERNEL(whole_block_may_leave) {
  __shared__ int s[128];
  if (n > 100) return;
  s[T] = in[T];
  __syncthreads();
  out[T] = s[T ^ 3];
}

// expect: forward; barriers 0
KERNEL(narrow_values) {
  __shared__ short halves[128];
  __shared__ signed char bytes[128];
  __shared__ short2 pairs[128];
  halves[T] = static_cast<short>(in[T]);
  bytes[T] = static_cast<signed char>(in[T + 128]);
  pairs[T] = make_short2(static_cast<short>(in[T + 256]), static_cast<short>(in[T + 384]));
  __syncthreads();
  out[T] = halves[T ^ 1] * 3 + bytes[T ^ 6] + pairs[T ^ 9].y * pairs[T ^ 2].x;
}

// expect: forward; barriers 0
KERNEL(narrow_swaps) {
  __shared__ short s[128];
  s[T] = static_cast<short>(in[T]);
  __syncthreads();
#pragma unroll
  for (unsigned j = 4; j > 0; j /= 2) {
    if ((T ^ j) > T) {
      const short a = s[T], b = s[T ^ j];
      if (a > b) s[T] = b, s[T ^ j] = a;
    }
    __syncthreads();
  }
  out[T] = s[T];
}

// expect: -forward; barriers 0
KERNEL(word_from_two_threads) {
  __shared__ union {
    short halves[128];
    int words[64];
  } s;
  s.halves[T] = static_cast<short>(in[T]);
  __syncthreads();
  out[T] = s.words[T / 2];
}

// expect: second-buffer; barriers 1
KERNEL(narrow_tile_per_iteration) {
  __shared__ short s[128];
  int sum = 0;
#pragma unroll 1
  for (int k = 0; k < n; ++k) {
    s[T] = static_cast<short>(in[k * 128 + T]);
    __syncthreads();
    sum += s[127 - T];
    __syncthreads();
  }
  out[T] = sum;
}

static __device__ __noinline__ int sum_in_block(int* s, short value, bool doubles) {
  s[T] = doubles ? 2 * value : value;
  __syncthreads();
#pragma unroll
  for (unsigned d = 64; d > 0; d /= 2) {
    if (T < d) s[T] += s[T + d];
    __syncthreads();
  }
  return s[0];
}

// expect: inline forward recompute; barriers 4
KERNEL(calls_with_barriers) {
  __shared__ int s[128], other[128];
  const int first = sum_in_block(s, static_cast<short>(in[T]), n > 3);
  out[T] = sum_in_block(other, static_cast<short>(in[T + 128] + first), n > 6);
}

// expect: recompute; barriers 1
KERNEL(second_stage_in_the_first_warp) {
  __shared__ int s[4], total;
  if (T % 32 == 0) s[T / 32] = in[T];
  __syncthreads();
  if (T < 32) {
    int v = s[T % 4];
    v -= 3 * __shfl_xor_sync(~0U, v, 2);
    v ^= __shfl_xor_sync(~0U, v, 1);
    if (T == 0) total = v;
  }
  __syncthreads();
  out[T] = total;
}

// expect: -recompute; barriers 2
KERNEL(second_stage_with_a_private_value) {
  __shared__ int s[4], total;
  const int own = in[T + 128];
  if (T % 32 == 0) s[T / 32] = in[T];
  __syncthreads();
  if (T == 0) total = s[1] + s[2] * own;
  __syncthreads();
  out[T] = total + own;
}

// expect: swizzle; barriers 1
KERNEL(columns_collide_in_the_banks) {
  __shared__ int s[32][32];
#pragma unroll
  for (int i = 0; i < 8; ++i) s[T % 32][T / 32 * 8 + i] = in[i * 128 + T];
  __syncthreads();
#pragma unroll
  for (int i = 0; i < 8; ++i) out[i * 128 + T] = s[T / 32 * 8 + i][T % 32];
}

// expect: -swizzle; barriers 1
KERNEL(columns_are_also_read_through_an_index) {
  __shared__ int s[32][32];
#pragma unroll
  for (int i = 0; i < 8; ++i) s[T % 32][T / 32 * 8 + i] = in[i * 128 + T];
  __syncthreads();
  out[T] = s[T / 32][T % 32] + s[in[T] & 31][3];
}

template <int kLead, class Refills>
__device__ void remainder_ring(const int* in, int* out, int n, Refills refills) {
  __shared__ __align__(16) int s[3][128];
  for (int k = 0; k < kLead; ++k) {
    __pipeline_memcpy_async(&s[k][T], in + k * 128 + T, 4);
    __pipeline_commit();
  }
  int sum = 0;
#pragma unroll 1
  for (int k = 0; k < min(n, 1000); ++k) {
    __pipeline_wait_prior(kLead - 1);
    __syncthreads();
    sum = 3 * sum + s[k % 3][127 - T];
    __syncthreads();
    if (refills(k + kLead)) __pipeline_memcpy_async(&s[(k + kLead) % 3][T], in + (k + kLead) * 128 + T, 4);
    __pipeline_commit();
  }
  __pipeline_wait_prior(0);
  out[T] = sum;
}

// expect: ring-slot; barriers 1
KERNEL(ring_by_remainder) {
  remainder_ring<3>(in, out, n, [](int) { return true; });
}

// expect: ring-slot; barriers 1
KERNEL(ring_that_stops_refilling) {
  remainder_ring<3>(in, out, n, [&](int tile) { return tile < min(n, 1000); });
}

// expect: -ring-slot; barriers 2
KERNEL(ring_that_reads_a_tile_twice) {
  remainder_ring<3>(in, out, n, [&](int tile) { return tile < min(n, 1000) - 1; });
}

// expect: --ignore-cost early-wait; barriers 2
KERNEL(next_tile_is_awaited_early) {
  ring(in, out, n, [](auto s, int slot) { return s[slot][127 - T] - slot; });
}

// expect: -forward; barriers 1
KERNEL(atomic_between_a_load_and_its_conditional_store) {
  __shared__ int s[128];
  s[(T + n) % 128] = in[T];
  __syncthreads();
  const int old = s[T];
  atomicAdd(&s[T], 1000);
  if (old > n) s[T] = 7;
  __syncthreads();
  out[T] = s[T ^ 1];
}
