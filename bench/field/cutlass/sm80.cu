// CUTLASS's kernel types for sm_80, in half precision with its default tiles.
#include <cutlass/cutlass.h>
// The others rely on it.
#include <cutlass/conv/kernel/default_conv2d_fprop.h>
#include <cutlass/device_kernel.h>
#include <cutlass/gemm/device/gemm_sparse.h>
#include <cutlass/gemm/device/gemm_universal.h>
#include <cutlass/gemm/kernel/default_gemm_grouped.h>

#include "../instantiate.h"

using namespace cutlass;
using Rows = layout::RowMajor;
using Columns = layout::ColumnMajor;
using TensorOp = arch::OpClassTensorOp;
using Block = gemm::GemmShape<128, 128, 32>;
using Warp = gemm::GemmShape<64, 64, 32>;
using Instruction = gemm::GemmShape<16, 8, 16>;
using Epilogue = epilogue::thread::LinearCombination<half_t, 8, float, float>;
using InOrder = gemm::threadblock::GemmIdentityThreadblockSwizzle<>;

template <class Swizzle>
using Universal =
    typename gemm::device::GemmUniversal<half_t, Rows, half_t, Columns, half_t, Rows, float, TensorOp, arch::Sm80,
                                         Block, Warp, Instruction, Epilogue, Swizzle, 3>::GemmKernel;
using Plain = Universal<InOrder>;
using StreamK = Universal<gemm::threadblock::ThreadblockSwizzleStreamK>;
using Grouped =
    gemm::kernel::DefaultGemmGrouped<half_t, Rows, ComplexTransform::kNone, 8, half_t, Columns, ComplexTransform::kNone,
                                     8, half_t, Rows, float, TensorOp, arch::Sm80, Block, Warp, Instruction, Epilogue,
                                     gemm::threadblock::GemmBatchedIdentityThreadblockSwizzle, 3>::GemmKernel;
using Sparse = gemm::device::SparseGemm<half_t, Rows, half_t, Columns, half_t, Rows, float, TensorOp, arch::Sm80,
                                        gemm::GemmShape<128, 128, 64>, gemm::GemmShape<64, 64, 64>,
                                        gemm::GemmShape<16, 8, 32>, Epilogue, InOrder, 3>::GemmKernel;
using Convolution =
    conv::kernel::DefaultConv2dFprop<half_t, layout::TensorNHWC, half_t, layout::TensorNHWC, half_t, layout::TensorNHWC,
                                     float, TensorOp, arch::Sm80, Block, Warp, Instruction, Epilogue, InOrder, 3,
                                     arch::OpMultiplyAdd, conv::IteratorAlgorithm::kOptimized>::Kernel;

void kernels() { instantiate(Kernel2<Plain>, Kernel2<StreamK>, Kernel<Grouped>, Kernel<Sparse>, Kernel<Convolution>); }

LAUNCH_FACTS(shared, sizeof(Plain::SharedStorage), sizeof(StreamK::SharedStorage), sizeof(Grouped::SharedStorage),
             sizeof(Sparse::SharedStorage), sizeof(Convolution::SharedStorage));
