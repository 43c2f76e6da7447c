// An ordinary host program round the GEMM of cutlass_gemm_sm90.cu, for `syncprove run`. It takes the same macros.
#include <cutlass/gemm/device/gemm_universal_adapter.h>

#include <cstdio>
#include <cstdlib>

#include "cutlass_gemm_sm90.cu"

namespace {

using Device = cutlass::gemm::device::GemmUniversalAdapter<Gemm>;

Half* zeros(int rows, int columns) {
  const size_t bytes = sizeof(Half) * rows * columns;
  void* memory = nullptr;
  if (cudaMalloc(&memory, bytes) != cudaSuccess || cudaMemset(memory, 0, bytes) != cudaSuccess) std::abort();
  return static_cast<Half*>(memory);
}

bool multiply(int m, int n, int k, float beta) {
  Half *a = zeros(m, k), *b = zeros(n, k), *c = zeros(m, n), *d = zeros(m, n);
  const auto stride = [](int64_t row) { return Gemm::StrideA(row, {}, 0); };
  const Device::Arguments arguments{cutlass::gemm::GemmUniversalMode::kGemm,
                                    {m, n, k, 1},
                                    {a, stride(k), b, stride(k)},
                                    {{1.0F, beta}, c, stride(n), d, stride(n)},
                                    {0, cutlass::KernelHardwareInfo::query_device_multiprocessor_count()}};
  cutlass::Status status = Device::can_implement(arguments);
  if (status == cutlass::Status::kSuccess) status = Device()(arguments);
  const cudaError_t error = cudaDeviceSynchronize();
  std::printf("%d x %d x %d: %s, %s\n", m, n, k, cutlassGetStatusString(status), cudaGetErrorString(error));
  for (Half* matrix : {a, b, c, d}) cudaFree(matrix);
  return status == cutlass::Status::kSuccess && error == cudaSuccess;
}

}  // namespace

int main() { return multiply(512, 256, 128, 0) && multiply(2048, 4096, 1024, 1) ? EXIT_SUCCESS : EXIT_FAILURE; }
