// Races that a plausible shortcut would prove absent.
// block: 128
// global: faulty|unproved

#include "signals.cuh"

// The load does not follow the write on any path, yet is in the same launch.
extern "C" __global__ void non_coherent_past_flag(float* data, float* out, unsigned* flag) {
  if (blockIdx.x == 0) {
    data[threadIdx.x] = threadIdx.x + 1;
    publish(flag);
  } else {
    await(flag);
    out[grid_thread()] = __ldg(data + threadIdx.x);
  }
}

// An acquire pattern has its read and its fence in one thread.
extern "C" __global__ void fence_in_other_threads(float* data, float* out, unsigned* flag) {
  if (blockIdx.x == 0) {
    data[threadIdx.x] = threadIdx.x + 1;
    publish(flag);
    return;
  }
  if (threadIdx.x == 0) {
    while (load_relaxed(flag) == 0) {
    }
  }
  __syncthreads();
  fence_acq_rel();
  out[grid_thread()] = data[threadIdx.x];
}

// Block 5 raises the flag of block 1, which the first of the two waits does not read.
extern "C" __global__ void flag_with_second_writer(float* data, float* out, unsigned* flags) {
  if (threadIdx.x != 0) return;
  if (blockIdx.x == 5) atomicExch(flags + 1, 1);
  data[blockIdx.x] = 1;
  __threadfence();
  atomicExch(flags + blockIdx.x, 1);
  while (load_acquire(flags) == 0) {
  }
  if (blockIdx.x == 0) return;
  while (load_acquire(flags + blockIdx.x - 1) == 0) {
  }
  out[blockIdx.x] = data[blockIdx.x - 1];
}

extern "C" __global__ void counter_reset_by_every_thread(unsigned* count) {
  __shared__ bool is_last;
  if (threadIdx.x == 0) is_last = atomicAdd(count, 1) == gridDim.x - 1;
  __syncthreads();
  if (is_last) *count = threadIdx.x;
}

// An idle block passes the turn by a relaxed store, which carries no earlier release.
extern "C" __global__ void turn_through_idle_block(float* sum, const int* is_active, unsigned* turn) {
  if (threadIdx.x != 0) return;
  while (load_relaxed(turn) != blockIdx.x) {
  }
  if (is_active[blockIdx.x]) {
    fence_acq_rel();
    *sum += 1;
    fence_acq_rel();
  }
  store_relaxed(turn, blockIdx.x + 1);
}

extern "C" __global__ void lock_through_idle_block(float* sum, const int* is_active, unsigned* lock) {
  if (threadIdx.x != 0) return;
  while (atomicCAS(lock, 0, 1) != 0) {
  }
  if (is_active[blockIdx.x]) {
    fence_acq_rel();
    *sum += 1;
    fence_acq_rel();
  }
  store_relaxed(lock, 0);
}

// As many blocks share a word as there are turns, but they all wait for the same turn.
// flags: --grid 4,4
extern "C" __global__ void turn_along_wrong_axis(float* sums, unsigned* turns) {
  if (threadIdx.x != 0) return;
  while (load_acquire(turns + blockIdx.x) != blockIdx.x) {
  }
  sums[blockIdx.x] += blockIdx.y + 1;
  store_release(turns + blockIdx.x, blockIdx.x + 1);
}

// The argument equals the size of the grid on the way to only one of the waits.
extern "C" __global__ void count_known_in_one_arm(float* data, float* out, unsigned* count, unsigned blocks) {
  if (threadIdx.x != 0) return;
  data[blockIdx.x] = 1;
  __threadfence();
  atomicAdd(count, 1);
  if (blocks == gridDim.x) {
    while (load_acquire(count) < blocks) __nanosleep(10);
  } else {
    while (load_acquire(count) < blocks) {
    }
  }
  out[blockIdx.x] = data[blockIdx.x + 1];
}

// Blocks 0 and 65536 have one row, with no overflow.
extern "C" __global__ void ring_of_rows(float* rows) {
  rows[size_t{blockIdx.x & 0xffff} * 16384 + threadIdx.x] = blockIdx.x;
}

// With a width of 0 nothing is divided, and every thread writes the first element.
// flags: --assume 'width >= 0'
extern "C" __global__ void guarded_division(float* out, int width) {
  const int i = grid_thread();
  int row = 0, column = 0;
  if (width > 0) {
    row = i / width;
    column = i % width;
  }
  out[row * width + column] = i;
}

extern "C" __global__ void pointer_loaded_in_two_ways(float* const* __restrict__ table) {
  float *first, *second;
  asm("ld.global.nc.v2.u64 {%0, %1}, [%2];" : "=l"(first), "=l"(second) : "l"(table));
  second[grid_thread()] = first[grid_thread()] + table[1][grid_thread() + 1];
}

// The load comes before the store of its own block, but after that of the block before.
extern "C" __global__ void non_coherent_in_turn(float* tile, unsigned* turn) {
  while (threadIdx.x == 0 && load_acquire(turn) != blockIdx.x) {
  }
  __syncthreads();
  tile[threadIdx.x] = __ldg(tile + threadIdx.x) + 1;
  __syncthreads();
  if (threadIdx.x == 0) store_release(turn, blockIdx.x + 1);
}

// The last block's row is also the first block's, in the buffer that both may choose.
extern "C" __global__ void chosen_pointer_meets_plain_one(float* out, float* extra, int mode) {
  const bool is_last = blockIdx.x == gridDim.x - 1;
  (is_last && mode != 0 ? extra : out)[(is_last ? 0 : blockIdx.x) * 128 + threadIdx.x] = blockIdx.x;
}

// The second array reaches back into the first, however far on it starts.
// proved-if: none
extern "C" __global__ void part_that_grows_downwards(float* out) {
  out[grid_thread()] = 1;
  for (int i = 0; i < 2; ++i) out[gridDim.x * 128 + 127 - static_cast<int>(2 * grid_thread()) - i] = 2;
}

// The flag accepts the many exchanges within a warp, but not the last store, which every block makes.
// flags: --allow race
extern "C" __global__ void race_after_many_warnings(volatile float* rows, float* total) {
  volatile float* row = rows + blockIdx.x * 128;
  float value = blockIdx.x;
#pragma unroll
  for (int round = 0; round < 8; ++round) {
    row[threadIdx.x] = value;
    value += row[threadIdx.x ^ 1];
  }
  if (threadIdx.x == 0) *total = value;
}

// Threads 49 apart have one pixel, and what tells their planes apart is taken away again.
extern "C" __global__ void plane_without_the_thread(float* images, unsigned count) {
  if (blockIdx.x >= 256) return;
#pragma unroll 1
  for (int first = 0; first < static_cast<int>(count); first += 128) {
    const int t = threadIdx.x, i = first + t;
    images[((i / 49 - t / 49) * 256 + static_cast<int>(blockIdx.x)) * 49 + i % 49] = t;
  }
}

// A modulus that only the launch makes a number is still the program's own, and no register's.
// flags: --param rows=65536
extern "C" __global__ void ring_of_long_rows(int* out, unsigned rows) {
  if (threadIdx.x == 0) out[size_t{65536} * (blockIdx.x % rows)] = blockIdx.x;
}

extern "C" __global__ void mask_from_the_block_size(int* out) {
  if (threadIdx.x == 0) out[size_t{65536} * (blockIdx.x & (blockDim.x * 512 - 1))] = blockIdx.x;
}

extern "C" __global__ void field_of_the_block_index(int* out) {
  unsigned low;
  asm("bfe.u32 %0, %1, 0, 22;" : "=r"(low) : "r"(blockIdx.x));
  if (threadIdx.x == 0) out[low] = blockIdx.x;
}

extern "C" __global__ void rotation_of_one_too_many(float* out, const float* in, unsigned count) {
  if (grid_thread() <= count) out[(grid_thread() + 1) % count] = in[grid_thread()];
}

// The argument equals the size of the grid at the first look at the word, but need not at the ticket.
extern "C" __global__ void count_known_at_another_read(float* data, float* out, unsigned* count, unsigned blocks) {
  if (threadIdx.x != 0) return;
  data[blockIdx.x] = 1;
  if (blocks == gridDim.x && atomicAdd(count, 0) == 77) __nanosleep(10);
  __threadfence();
  if (atomicAdd(count, 1) != blocks - 1) return;
  __threadfence();
  *out = data[0] + data[1];
}

extern "C" __global__ void no_wait_for_no_blocks(float* data, float* out, unsigned* count, int blocks) {
  if (threadIdx.x != 0) return;
  data[blockIdx.x] = 1;
  __threadfence();
  atomicAdd(count, 1);
  if (blocks > 0) {
    if (blocks != gridDim.x) return;
    while (static_cast<int>(load_acquire(count)) < blocks) {
    }
  }
  out[blockIdx.x] = data[blockIdx.x + 1];
}

// With a pitch of 0, all rows of blocks add to one word.
extern "C" __global__ void counters_apart_in_one_arm(float* data, float* out, unsigned* counts, int pitch) {
  if (threadIdx.x != 0) return;
  unsigned* count = counts + int64_t{pitch} * static_cast<int>(blockIdx.y);
  float* row = data + blockIdx.y * gridDim.x;
  row[blockIdx.x] = 1;
  __threadfence();
  if (pitch <= 0) {
    atomicAdd(count, 1);
    __nanosleep(5);
  } else {
    __nanosleep(7);
    atomicAdd(count, 1);
  }
  while (load_acquire(count) < gridDim.x) {
  }
  out[blockIdx.y * gridDim.x + blockIdx.x] = row[0];
}

extern "C" __global__ void wait_chosen_by_a_hash(float* data, float* out, unsigned* count) {
  if (threadIdx.x != 0) return;
  data[blockIdx.x] = 1;
  __threadfence();
  atomicAdd(count, 1);
  if (static_cast<int>(blockIdx.x * 0x61c88647U) >= 0) {
    while (load_acquire(count) < gridDim.x) {
    }
  }
  out[blockIdx.x] = data[0];
}

// What the outer loop carries is the last flag of the pass before, and not that of this block.
extern "C" __global__ void flag_of_the_pass_before(float* data, float* out, unsigned* flags, int blocks, int passes) {
  if (threadIdx.x != 0) return;
  data[blockIdx.x] = 1;
  store_release(flags + blockIdx.x, 1);
  unsigned seen = 0;
#pragma unroll 1
  for (int pass = 0; pass < passes; ++pass) {
    unsigned latest;
    int block = 0;
#pragma unroll 1
    do {
      asm volatile("" : "+r"(seen));
      if (seen != 0) out[blockIdx.x] += data[block];
      latest = load_acquire(flags + block);
    } while (++block < blocks);
    seen = latest;
  }
}

// A barrier or a fence would only change the timing of the runs that show these two races.
// after-fix: unchanged
extern "C" __global__ void read_before_the_lock(float* sum, unsigned* lock) {
  if (threadIdx.x != 0) return;
  const float old = *sum;
  while (atomicCAS(lock, 0, 1) != 0) {
  }
  __threadfence();
  *sum = old + 1;
  __threadfence();
  atomicExch(lock, 0);
}

// after-fix: unchanged
extern "C" __global__ void update_after_the_last_turn(float* sum, unsigned* turn, int tiles) {
  if (threadIdx.x != 0) return;
  for (int tile = blockIdx.x;; tile += gridDim.x) {
    while (load_acquire(turn) != tile) {
    }
    store_release(turn, tile + 1);
    if (tile > tiles) break;
  }
  *sum += 1;
}

extern "C" __global__ void slot_of_the_multiprocessor(int* out, int value) {
  unsigned place;
  asm volatile("mov.u32 %0, %%smid;" : "=r"(place));
  if (threadIdx.x == 0) out[place] += value;
}
