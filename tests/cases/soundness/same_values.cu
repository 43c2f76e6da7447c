// Several threads store to one place a value that derives from their index.
// block: 96
// arch: sm_90

// mentions: nobody else writes
extern "C" __global__ void row_of_each_triple(const float* in, float* out) {
  __shared__ float rows[32];
  const int row = threadIdx.x / 3;
  rows[row] = in[blockIdx.x * 32 + row] * 2 + row;  // <- note same-value-write
  __syncthreads();
  out[blockIdx.x * 96 + threadIdx.x] = rows[threadIdx.x % 32];
}

extern "C" __global__ void every_warp_fills_one_table(int* out, int scale) {
  __shared__ int table[32];
  table[threadIdx.x % 32] = threadIdx.x % 32 * scale;  // <- note same-value-write
  __syncthreads();
  out[threadIdx.x] = table[threadIdx.x / 3];
}

// verdict: faulty
extern "C" __global__ void value_finer_than_place(int* out) {
  __shared__ int rows[32];
  rows[threadIdx.x / 4] = threadIdx.x / 3;  // <- error race
  __syncthreads();
  out[threadIdx.x] = rows[threadIdx.x % 24];
}

// The colliding lanes agree on `row`, but those that they read it from do not.
// verdict: faulty
extern "C" __global__ void agreement_lost_in_a_shuffle(int* out) {
  __shared__ int rows[32];
  const int row = threadIdx.x / 3;
  rows[row] = __shfl_xor_sync(0xffffffff, row, 1);  // <- error race
  __syncthreads();
  out[threadIdx.x] = rows[threadIdx.x % 32];
}

// Lane 0 reads before its write, and the others after it: the barriers of the two branches pair up.
// verdict: faulty|unproved
extern "C" __global__ void one_load_on_both_sides_of_a_write(int* out) {
  __shared__ int cells[3], seen[3];
  const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  if (lane == 0) cells[warp] = 1;
  __syncthreads();
  if (lane != 0) {
    __syncwarp();
    __syncwarp();
  }
  const int value = cells[warp];
  if (lane == 0) {
    __syncwarp();
    cells[warp] = 2;
    __syncwarp();
  }
  seen[warp] = value;  // <- error|warning|note race|same-value-write
  __syncthreads();
  out[threadIdx.x] = seen[0];
}

// A run cannot compute these, which does not make them equal.
// verdict: faulty
extern "C" __global__ void approximate_values_of_different_inputs(float* out) {
  __shared__ float last;
  last = __sinf(static_cast<float>(threadIdx.x));  // <- error race
  __syncthreads();
  out[threadIdx.x] = last;
}

// A butterfly leaves the same sum in every lane, also when it is carried in 16 bits.
extern "C" __global__ void butterfly_of_bfloat16(const unsigned short* in, unsigned short* out) {
  __shared__ unsigned short sums[3];
  unsigned short sum = in[threadIdx.x];
#pragma unroll
  for (int distance = 16; distance > 0; distance /= 2) {
    const auto other = static_cast<unsigned short>(__shfl_xor_sync(~0U, unsigned{sum}, distance));
    if (distance > 4) {
      asm("add.bf16 %0, %0, %1;" : "+h"(sum) : "h"(other));
    } else {
      asm("{ .reg .b16 one; mov.b16 one, 0x3f80; fma.rn.bf16 %0, %0, one, %1; }" : "+h"(sum) : "h"(other));
    }
  }
  sums[threadIdx.x / 32] = sum;
  __syncthreads();
  out[threadIdx.x] = sums[threadIdx.x % 3];
}
