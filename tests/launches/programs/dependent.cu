// Programmatic dependent launches. Each consumer follows a producer that reads `in` and writes `out`.

#if __CUDA_ARCH__ < 900
#define cudaTriggerProgrammaticLaunchCompletion()
#define cudaGridDependencySynchronize()
#endif

extern "C" __global__ void produce(const float* in, float* out) {
  cudaTriggerProgrammaticLaunchCompletion();
  out[threadIdx.x] = in[threadIdx.x];
}

// It loads `early` and clears `cleared` before it waits, and loads `late` after.
#define CONSUMER(name)                                                                     \
  extern "C" __global__ void name(float* early, float* cleared, float* late, float* out) { \
    const float weight = early[threadIdx.x];                                               \
    cleared[threadIdx.x] = 0;                                                              \
    cudaGridDependencySynchronize();                                                       \
    out[threadIdx.x] = weight * late[threadIdx.x];                                         \
  }

CONSUMER(in_order)
CONSUMER(reads_output_early)
CONSUMER(overwrites_input_early)
CONSUMER(reads_near_output)
CONSUMER(after_a_wait_on_the_host)
CONSUMER(third_in_a_chain)
CONSUMER(after_writes_from_the_end)

extern "C" __global__ void produce_backwards(float* end) {
  cudaTriggerProgrammaticLaunchCompletion();
  *(end - 1 - threadIdx.x) = 1;
}

// By default the end of a buffer is not the start of the next.
#ifndef LENGTH
#define LENGTH 1000
#endif
constexpr int kLength = LENGTH;

float* buffer() {
  float* memory = nullptr;
  cudaMalloc(&memory, kLength * sizeof(float));
  return memory;
}

template <class... Pointers>
void launch_dependent(void (*kernel)(Pointers...), Pointers... pointers) {
  cudaLaunchAttribute attribute{.id = cudaLaunchAttributeProgrammaticStreamSerialization,
                                .val = {.programmaticStreamSerializationAllowed = 1}};
  const cudaLaunchConfig_t config{1, 32, 0, nullptr, &attribute, 1};
  cudaLaunchKernelEx(&config, kernel, pointers...);
}

int main() {
  float *const in = buffer(), *const out = buffer(), *const weights = buffer(), *const spare = buffer(),
               *const result = buffer();
  produce<<<1, 32>>>(in, out);
  launch_dependent(in_order, in, spare, out, result);
  launch_dependent(third_in_a_chain, out, weights, in, result);
  produce<<<1, 32>>>(in, out);
  launch_dependent(reads_output_early, out, spare, weights, result);
  produce<<<1, 32>>>(in, out);
  launch_dependent(overwrites_input_early, weights, in, out, result);
  produce<<<1, 32>>>(in, out);
  launch_dependent(reads_near_output, out + 16, spare, weights, result);
  produce_backwards<<<1, 32>>>(weights + kLength);
  launch_dependent(after_writes_from_the_end, weights + kLength - 32, in, out, result);
  produce<<<1, 32>>>(in, out);
  cudaDeviceSynchronize();
  launch_dependent(after_a_wait_on_the_host, out, spare, weights, result);
  return cudaDeviceSynchronize();
}
