// CUTLASS's warp-specialised TMA GEMM for sm_90a: a producer warpgroup and two consumer warpgroups round a ring of four
// stages. PINGPONG gives each consumer its own tile, and CLUSTER is the number of blocks that share each B tile.
#include <cutlass/cutlass.h>
#include <cutlass/device_kernel.h>

#include <cutlass/epilogue/collective/collective_builder.hpp>
#include <cutlass/gemm/collective/collective_builder.hpp>
#include <cutlass/gemm/kernel/gemm_universal.hpp>

#if PINGPONG
using Tile = cute::Shape<cute::_64, cute::_128, cute::_64>;
using Schedule = cutlass::gemm::KernelTmaWarpSpecializedPingpong;
using EpilogueSchedule = cutlass::epilogue::TmaWarpSpecialized;
#else
using Tile = cute::Shape<cute::_128, cute::_128, cute::_64>;
using Schedule = cutlass::gemm::KernelTmaWarpSpecializedCooperative;
using EpilogueSchedule = cutlass::epilogue::TmaWarpSpecializedCooperative;
#endif
using Cluster = cute::Shape<cute::Int<CLUSTER>, cute::_1, cute::_1>;
using Half = cutlass::half_t;
using Rows = cutlass::layout::RowMajor;
using Columns = cutlass::layout::ColumnMajor;

using Epilogue =
    cutlass::epilogue::collective::CollectiveBuilder<cutlass::arch::Sm90, cutlass::arch::OpClassTensorOp, Tile, Cluster,
                                                     cutlass::epilogue::collective::EpilogueTileAuto, float, float,
                                                     Half, Rows, 8, Half, Rows, 8, EpilogueSchedule>::CollectiveOp;
using Mainloop =
    cutlass::gemm::collective::CollectiveBuilder<cutlass::arch::Sm90, cutlass::arch::OpClassTensorOp, Half, Rows, 8,
                                                 Half, Columns, 8, float, Tile, Cluster,
                                                 cutlass::gemm::collective::StageCount<4>, Schedule>::CollectiveOp;
using Gemm = cutlass::gemm::kernel::GemmUniversal<cute::Shape<int, int, int, int>, Mainloop, Epilogue>;

// CUTLASS marks the parameter only for the device.
#ifdef __CUDA_ARCH__
template __global__ void cutlass::device_kernel<Gemm>(const __grid_constant__ Gemm::Params);
#endif
