// A GEMM in half precision from CUTLASS's collective builders, with as many stages as fit.
#pragma once

#include <cutlass/cutlass.h>
#include <cutlass/device_kernel.h>

#include <cutlass/epilogue/collective/collective_builder.hpp>
#include <cutlass/gemm/collective/collective_builder.hpp>
#include <cutlass/gemm/kernel/gemm_universal.hpp>

#include "../instantiate.h"

template <class Arch, int TileM, int ClusterM, class Schedule, class EpilogueSchedule>
struct Builder {
  using Half = cutlass::half_t;
  using Rows = cutlass::layout::RowMajor;
  using Tile = cute::Shape<cute::Int<TileM>, cute::_128, cute::_64>;
  using Cluster = cute::Shape<cute::Int<ClusterM>, cute::_1, cute::_1>;
  using Epilogue = typename cutlass::epilogue::collective::CollectiveBuilder<
      Arch, cutlass::arch::OpClassTensorOp, Tile, Cluster, cutlass::epilogue::collective::EpilogueTileAuto, float,
      float, Half, Rows, 8, Half, Rows, 8, EpilogueSchedule>::CollectiveOp;
  using Stages = cutlass::gemm::collective::StageCountAutoCarveout<sizeof(typename Epilogue::SharedStorage)>;
  using Mainloop =
      typename cutlass::gemm::collective::CollectiveBuilder<Arch, cutlass::arch::OpClassTensorOp, Half, Rows, 8, Half,
                                                            cutlass::layout::ColumnMajor, 8, float, Tile, Cluster,
                                                            Stages, Schedule>::CollectiveOp;
  using Kernel = cutlass::gemm::kernel::GemmUniversal<cute::Shape<int, int, int, int>, Mainloop, Epilogue>;
};

template <class Arch, int TileM, int ClusterM, class Schedule, class EpilogueSchedule>
using Gemm = typename Builder<Arch, TileM, ClusterM, Schedule, EpilogueSchedule>::Kernel;

#define BLOCK_FACTS(K) \
  LAUNCH_FACTS(K##_block, K::MaxThreadsPerBlock, K::SharedStorageSize, offsetof(K::Params, problem_shape))

/// The offset of a tensor map, and the bits of its box before any multicast divides it.
#define MAP_FACTS(K, part, map) \
  LAUNCH_FACTS(K##_##map, offsetof(K::Params, part.map), cute::size(decltype(K::Params{}.part.map)::BitLayoutSrc{}))
