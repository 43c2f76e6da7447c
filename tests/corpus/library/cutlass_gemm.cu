// CUTLASS's half-precision tensor-core GEMM, whose main loop is a cp.async pipeline of -DSTAGES=N stages.
#include <cutlass/gemm/device/gemm.h>

using cutlass::half_t;
using cutlass::gemm::GemmShape;
using cutlass::layout::ColumnMajor;
using cutlass::layout::RowMajor;

using Epilogue = cutlass::epilogue::thread::LinearCombination<half_t, 8, float, float>;
using Gemm = cutlass::gemm::device::Gemm<half_t, RowMajor, half_t, ColumnMajor, half_t, RowMajor, float,
                                         cutlass::arch::OpClassTensorOp, cutlass::arch::Sm80, GemmShape<128, 128, 32>,
                                         GemmShape<64, 64, 32>, GemmShape<16, 8, 16>, Epilogue,
                                         cutlass::gemm::threadblock::GemmIdentityThreadblockSwizzle<>, STAGES>;

template __global__ void cutlass::Kernel<Gemm::GemmKernel>(Gemm::GemmKernel::Params);
