// The reductions that the kernels of this folder share.
#pragma once

struct Sum {
  static constexpr float kIdentity = 0.0f;
  __device__ float operator()(float a, float b) const { return a + b; }
};

struct Max {
  static constexpr float kIdentity = -3.4e38f;
  __device__ float operator()(float a, float b) const { return fmaxf(a, b); }
};

template <class Combine>
__device__ float warp_reduce(float value, Combine combine) {
  for (int distance = 16; distance > 0; distance /= 2) value = combine(value, __shfl_xor_sync(~0U, value, distance));
  return value;
}

// For any whole number of warps. The closing barrier lets the next call reuse the slots.
template <class Combine>
__device__ float block_reduce(float value, Combine combine) {
  __shared__ float of_warp[32];
  const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  value = warp_reduce(value, combine);
  if (lane == 0) of_warp[warp] = value;
  __syncthreads();
  value = lane < blockDim.x / 32 ? of_warp[lane] : Combine::kIdentity;
  __syncthreads();
  return warp_reduce(value, combine);
}
