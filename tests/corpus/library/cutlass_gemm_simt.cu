// CUTLASS's single-precision GEMM without tensor cores, double-buffered with ordinary stores.
#include <cutlass/gemm/device/gemm.h>

using cutlass::layout::RowMajor;

using Gemm = cutlass::gemm::device::Gemm<float, RowMajor, float, RowMajor, float, RowMajor, float,
                                         cutlass::arch::OpClassSimt, cutlass::arch::Sm50>;

template __global__ void cutlass::Kernel<Gemm::GemmKernel>(Gemm::GemmKernel::Params);
