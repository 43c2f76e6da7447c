// Calls that are not simply inlined.
// block: 128

using Step = void (*)(float*);

__device__ __noinline__ void double_own(float* tile) { tile[threadIdx.x] *= 2; }
__device__ __noinline__ void clear_own(float* tile) { tile[threadIdx.x] = 0; }
__device__ Step steps[] = {double_own, clear_own};

// mentions: a call through a pointer goes to a function of the same module
// barriers-after: 2
extern "C" __global__ void table_of_steps(float* data, int which) {
  __shared__ float tile[128];
  tile[threadIdx.x] = data[threadIdx.x];
  __syncthreads();
  steps[which](tile);
  __syncthreads();
  data[threadIdx.x] = tile[127 - threadIdx.x];
}

// verdict: faulty|unproved
extern "C" __global__ void step_with_no_barrier_after_it(float* data, int which) {
  __shared__ float tile[128];
  tile[threadIdx.x] = data[threadIdx.x];
  __syncthreads();
  steps[which](tile);
  data[threadIdx.x] = tile[127 - threadIdx.x];  // <- note|error race
}

struct Shape {
  __device__ virtual float area(float side, int sides) const = 0;
};
struct Square : Shape {
  __device__ float area(float side, int) const override { return side * side; }
};
struct Fan : Shape {
  __device__ float area(float side, int sides) const override { return side * sides; }
};

extern "C" __global__ void make_shapes(Shape** shapes) {
  shapes[0] = new Square;
  shapes[1] = new Fan;
}

extern "C" __global__ void virtual_call(Shape* const* shapes, float* data) {
  __shared__ float tile[128];
  tile[threadIdx.x] = shapes[threadIdx.x % 2]->area(data[threadIdx.x], 3);
  __syncthreads();
  data[threadIdx.x] = tile[127 - threadIdx.x];
}

__device__ __noinline__ int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2) * n; }

extern "C" __global__ void recursion_that_only_computes(int* data) {
  __shared__ int tile[128];
  tile[threadIdx.x] = fibonacci(data[threadIdx.x]);
  __syncthreads();
  data[threadIdx.x] = tile[127 - threadIdx.x];
}

__device__ __noinline__ int spread(int* tile, int at) {
  return at > 127 ? 0 : (tile[at] = spread(tile, 2 * at + 1) + spread(tile, 2 * at + 2) + 1);
}

// verdict: faulty|unproved
// mentions: is recursive
extern "C" __global__ void recursion_that_writes(int* data) {
  __shared__ int tile[128];
  if (threadIdx.x % 32 == 0) data[threadIdx.x] = spread(tile, threadIdx.x / 32);
}
