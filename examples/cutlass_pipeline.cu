// Column sums by two specialized warps (sm_90). The producer copies tiles with this library and commits them to a
// cutlass::PipelineAsync; the consumer is ordinary CUTLASS code. Rows are whole aligned chunks. Without that promise
// any matrix works, but the producer has more paths than `check` can follow.
#include <syncprove/async_copy_cutlass.cuh>

#include "support.cuh"

constexpr int kThreads = 64;
constexpr int kStages = 3;
constexpr int kRows = 16;
constexpr int kCols = 32;

using Pipeline = cutlass::PipelineAsync<kStages>;

// The pipeline releases a stage through the cluster, so a proof needs its shape.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
#define ONE_BLOCK_CLUSTERS __cluster_dims__(1, 1, 1)
#else
#define ONE_BLOCK_CLUSTERS
#endif

__global__ void __launch_bounds__(kThreads) ONE_BLOCK_CLUSTERS
    sum_columns(syncprove::GlobalMatrix<short> matrix, int* sums) {
  __shared__ syncprove::Tile<short, kRows, kCols> tiles[kStages];
  // CUTLASS's barriers have no constructor.
  __shared__ alignas(Pipeline::SharedStorage) char barriers[sizeof(Pipeline::SharedStorage)];
  const syncprove::Warp warp;
  const bool produces = threadIdx.x < 32;

  Pipeline::Params params;
  params.role = produces ? Pipeline::ThreadCategory::Producer : Pipeline::ThreadCategory::Consumer;
  params.producer_arv_count = params.consumer_arv_count = syncprove::Warp::kSize;
  Pipeline pipeline(reinterpret_cast<Pipeline::SharedStorage&>(barriers), params);
  __syncthreads();

  const int first_col = blockIdx.x * kCols;
  if (produces) {
    auto state = cutlass::make_producer_start_state<Pipeline>();
#pragma unroll 1
    for (int row = 0; row < matrix.rows; row += kRows, ++state) {
      pipeline.producer_acquire(state);
      const auto origin = syncprove::Origin::nonnegative(row, first_col);
      syncprove::producer_commit(pipeline, state,
                                 syncprove::copy_tile<16, 16>(warp, tiles[state.index()], matrix, origin));
    }
    pipeline.producer_tail(state);
  } else {
    Pipeline::PipelineState state;
    int sum = 0;
#pragma unroll 1
    for (int row = 0; row < matrix.rows; row += kRows, ++state) {
      pipeline.consumer_wait(state);
      for (int i = 0; i < kRows; ++i) sum += tiles[state.index()](i, warp.rank());
      pipeline.consumer_release(state);
    }
    if (first_col + warp.rank() < matrix.cols) sums[first_col + warp.rank()] = sum;
  }
}

bool sums_are_right(int rows, int cols) {
  std::vector<short> matrix(rows * cols);
  std::vector<int> expected(cols);
  for (int i = 0; i < rows * cols; ++i) expected[i % cols] += matrix[i] = i % 1009;
  const support::DeviceArray<short> in(matrix);
  const support::DeviceArray<int> out(cols);
  sum_columns<<<(cols + kCols - 1) / kCols, kThreads>>>({in.data(), rows, cols, cols}, out.data());
  return out.download() == expected;
}

int main() {
  support::skip_without_gpu(90);
  return support::report("whole tiles", sums_are_right(208, 96)) |
         support::report("partial tiles", sums_are_right(203, 104));
}
