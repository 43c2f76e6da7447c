// Host-side scaffolding for the examples and their tests.
#pragma once

#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

namespace support {

inline void require(cudaError_t error) {
  if (error == cudaSuccess) return;
  std::fprintf(stderr, "CUDA error: %s\n", cudaGetErrorString(error));
  std::exit(2);
}

// Ends the program with the status that CTest reads as "skipped".
inline void skip_without_gpu(int minimum_arch = 75) {
  cudaDeviceProp device;
  if (cudaGetDeviceProperties(&device, 0) == cudaSuccess && device.major * 10 + device.minor >= minimum_arch) return;
  std::printf("skipped: no GPU of sm_%d or later\n", minimum_arch);
  std::exit(77);
}

// Allocated to the byte, so that compute-sanitizer sees any access past the end.
template <class T>
class DeviceArray {
 public:
  explicit DeviceArray(std::size_t size) : size_(size) { require(cudaMalloc(&data_, size * sizeof(T))); }
  explicit DeviceArray(const std::vector<T>& values) : DeviceArray(values.size()) {
    require(cudaMemcpy(data_, values.data(), size_ * sizeof(T), cudaMemcpyHostToDevice));
  }
  DeviceArray(const DeviceArray&) = delete;
  DeviceArray& operator=(const DeviceArray&) = delete;
  ~DeviceArray() { cudaFree(data_); }

  T* data() const { return data_; }
  std::size_t size() const { return size_; }

  // Also reports a failure of the kernels launched so far.
  std::vector<T> download() const {
    std::vector<T> values(size_);
    require(cudaGetLastError());
    require(cudaMemcpy(values.data(), data_, size_ * sizeof(T), cudaMemcpyDeviceToHost));
    return values;
  }

 private:
  T* data_ = nullptr;
  std::size_t size_;
};

// Prints the outcome and returns the program's exit status.
inline int report(const char* name, bool correct) {
  std::printf("%s: %s\n", name, correct ? "correct" : "WRONG");
  return correct ? 0 : 1;
}

}  // namespace support
