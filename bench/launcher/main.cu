// Prints a digest of each kernel's output.
#include <cstdint>
#include <cstdio>
#include <random>
#include <vector>

using Launch = void(const float* in, float* out, int count);
Launch reduce, scan, sort, multiply;

int main() {
  constexpr int kCount = 1 << 22;
  constexpr size_t kBytes = kCount * sizeof(float);
  std::mt19937 random(1);
  std::vector<float> input(kCount);
  for (float& value : input) value = std::generate_canonical<float, 24>(random);
  float *in = nullptr, *out = nullptr;
  cudaMalloc(&in, kBytes);
  cudaMalloc(&out, kBytes);
  cudaMemcpy(in, input.data(), kBytes, cudaMemcpyHostToDevice);
  for (Launch* launch : {reduce, scan, sort, multiply}) {
    std::vector<uint32_t> words(kCount);
    cudaMemset(out, 0, kBytes);
    launch(in, out, kCount);
    cudaMemcpy(words.data(), out, kBytes, cudaMemcpyDeviceToHost);
    if (const cudaError_t error = cudaGetLastError(); error != cudaSuccess) {
      std::fprintf(stderr, "%s\n", cudaGetErrorString(error));
      return 1;
    }
    uint32_t digest = 0;
    for (const uint32_t word : words) digest = digest * 31 + word;
    std::printf("%08x ", digest);
  }
}
