// The files beside this one were accepted or written by the first release. Only add to them, as users' copies never
// change.
template <int Warps, class T>
__global__ void mirror(T* data, int tiles) {
  __shared__ T tile[Warps * 32];
  T sum = 0;
  for (int k = 0; k < tiles; ++k) {
    tile[threadIdx.x] = data[k * blockDim.x + threadIdx.x];
    __syncthreads();
    sum += tile[blockDim.x - 1 - threadIdx.x];
  }
  data[threadIdx.x] = sum;
}
template __global__ void mirror<2, float>(float*, int);
template __global__ void mirror<4, int>(int*, int);

__global__ void scatter(float* data, const int* places) {
  __shared__ float tile[ROW];
  tile[places[threadIdx.x]] = data[threadIdx.x];
  __syncthreads();
  data[threadIdx.x] = tile[threadIdx.x];
}

__global__ void shifted(float* data, int shift, int width) {
  __shared__ float tile[2 * ROW];
  tile[threadIdx.x] = data[threadIdx.x] * width;
  data[threadIdx.x] = tile[threadIdx.x + shift];
}

__device__ void elsewhere(float* tile);
__global__ void calls_out(float* data) {
  __shared__ float tile[ROW];
  elsewhere(tile);
  data[threadIdx.x] = tile[threadIdx.x];
}
