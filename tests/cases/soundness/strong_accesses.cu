// Atomic and volatile accesses do not race in the memory model, but their order may still decide the result.
// block: 64

// verdict: unproved
extern "C" __global__ void reset_then_count(int* out) {
  __shared__ int count;
  if (threadIdx.x == 0) atomicExch(&count, 0);  // <- warning race
#ifdef FIXED
  __syncthreads();
#endif
  atomicAdd(&count, out[threadIdx.x]);
  __syncthreads();
  out[threadIdx.x] = count;
}

// verdict: unproved
extern "C" __global__ void count_then_volatile_read(int* out) {
  __shared__ int count;
  if (threadIdx.x == 0) count = 0;
  __syncthreads();
  atomicAdd(&count, out[threadIdx.x]);  // <- warning race
#ifdef FIXED
  __syncthreads();
#endif
  out[threadIdx.x] = *static_cast<volatile int*>(&count);
}

// verdict: faulty
// flags: --allow race
extern "C" __global__ void volatile_between_warps(int* out) {
  __shared__ volatile int s[64];
  s[threadIdx.x] = out[threadIdx.x];  // <- error race
  out[threadIdx.x] = s[63 - threadIdx.x];
}

// Threads may see either count, so they may skip different barriers.
// verdict: faulty|unproved
extern "C" __global__ void word_that_the_kernel_rewrites(int* count, int* out) {
  __shared__ int s[64];
  if (threadIdx.x == 63) atomicAdd(count, 1);
  if (*count == 0) {  // <- error|note race
    s[threadIdx.x] = out[threadIdx.x];
    __syncthreads();  // <- error|note divergent-barrier
    out[threadIdx.x] = s[63 - threadIdx.x];
  }
  __syncthreads();
}

// verdict: unproved
extern "C" __global__ void sum_that_nobody_cleared(int* out) {
  __shared__ int sum;
#ifdef FIXED
  if (threadIdx.x == 0) sum = 0;
  __syncthreads();
#endif
  atomicAdd(&sum, out[threadIdx.x]);
  __syncthreads();
  out[threadIdx.x] = sum;  // <- error|warning uninitialised-read
}

// A read that steers a loop does not make its word a flag for every other access.
// verdict: unproved
extern "C" __global__ void maximum_with_a_first_look(int* data, int n) {
  __shared__ int best;
  if (threadIdx.x == 0) atomicExch(&best, 0);  // <- warning race
#pragma unroll 1
  for (int i = threadIdx.x; i < n; i += 64) {
    if (data[i] > *static_cast<volatile int*>(&best)) atomicMax(&best, data[i]);
  }
  __syncthreads();
  if (threadIdx.x == 0) data[n] = best;
}

// verdict: unproved
extern "C" __global__ void queue_of_tickets(int* data, int n) {
  __shared__ int next;
  if (threadIdx.x == 0) atomicExch(&next, 0);  // <- warning race
#ifdef FIXED
  __syncthreads();
#endif
  for (int i = 0; (i = atomicAdd(&next, 1)) < n;) data[i] = i;
}

// verdict: unproved
extern "C" __global__ void total_read_by_an_atomic(int* data) {
  __shared__ int best;
  if (threadIdx.x == 0) best = 0;
  __syncthreads();
  atomicMax(&best, data[threadIdx.x]);  // <- warning race
#ifdef FIXED
  __syncthreads();
#endif
  if (threadIdx.x == 0) data[64] = atomicMax(&best, 0);
}

// verdict: unproved
extern "C" __global__ void two_steps_of_a_state(int* data) {
  __shared__ int state;
  if (threadIdx.x == 0) state = 0;
  __syncthreads();
  if (threadIdx.x == 0) atomicCAS(&state, 0, 1);  // <- warning race
  if (threadIdx.x == 32) atomicCAS(&state, 1, 2);
  __syncthreads();
  data[threadIdx.x] = state;
}

extern "C" __global__ void awaited_flag(int* data) {
  __shared__ int flag;
  if (threadIdx.x == 0) flag = 0;
  __syncthreads();
  if (threadIdx.x == 0) atomicExch(&flag, 1);
  while (threadIdx.x == 32 && atomicAdd(&flag, 0) == 0) {
  }
  data[threadIdx.x] = 1;
}

extern "C" __global__ void lock(int* data) {
  __shared__ int taken;
  if (threadIdx.x == 0) taken = 0;
  __syncthreads();
  while (atomicCAS(&taken, 0, 1) != 0) {
  }
  atomicAdd(data, 1);
  atomicExch(&taken, 0);
}

// The second warp may clear the flag after the first has raised it, in the first round as in any other.
// verdict: faulty
extern "C" __global__ void flag_cleared_beside_raised(int* out, int rounds) {
  __shared__ volatile int flag;
  for (int round = 0; round < rounds; ++round) {
    if (threadIdx.x == 32) flag = 0;  // <- error race
    if (threadIdx.x == 0) flag = 1;
    while (flag == 0) {
    }
  }
  out[threadIdx.x] = rounds;
}

// verdict: unproved
extern "C" __global__ void flag_handed_back_and_forth(int* out, int rounds) {
  __shared__ volatile int flag;
  if (threadIdx.x == 0) flag = 0;
  __syncthreads();
  for (int round = 0; round < rounds; ++round) {
    if (threadIdx.x == 0) {
      flag = 1;
      while (flag != 0) {
      }
    } else if (threadIdx.x == 32) {
      while (flag != 1) {
      }
      flag = 0;
    }
  }
  out[threadIdx.x] = rounds;
}

// No barrier comes between clearing the flag and using it.
// flags: --allow race
// verdict: faulty
extern "C" __global__ void flag_cleared_too_late(int* out) {
  __shared__ volatile int flag;
  if (threadIdx.x == 0) flag = 0;  // <- error race
  if (threadIdx.x == 32) {
    while (flag == 0) {  // <- error race
    }
    out[0] = 1;
  }
  if (threadIdx.x == 32 || threadIdx.x == 0) flag = 1 + threadIdx.x;
}

// flags: --allow race
// verdict: faulty
extern "C" __global__ void one_word_of_an_array_is_a_flag(int* out) {
  __shared__ volatile int words[64];
  words[threadIdx.x] = 0;                      // <- error race
  out[threadIdx.x] = words[63 - threadIdx.x];  // <- error race
  __syncthreads();
  if (threadIdx.x == 0) words[0] = 1;
  while (threadIdx.x == 32 && words[0] == 0) {
  }
}
