// The wgmma kernel (sm_90a), which never realigns anything in shared memory.
//
// A arrives aligned, for the reason that row_classes.cuh gives. B has to follow the same k, at whatever alignment: it
// lands shifted, and is realigned on the way into registers. A block thus computes the transposed product, 128 columns
// of C by 256 rows. It stays for many such tiles, and its producer starts the next while the consumers store the last.
#pragma once

#include "row_classes.cuh"
#include "store.cuh"
#include "wgmma.cuh"

namespace gemm::hopper {

inline constexpr int kConsumerWarps = 8;
// A whole warpgroup, since only that can give up its registers.
inline constexpr int kProducerWarps = 4;
inline constexpr int kThreads = 32 * (kConsumerWarps + kProducerWarps);
// These share out the 168 that each thread starts with. Either role is slower with fewer.
inline constexpr int kConsumerRegisters = 200;
inline constexpr int kProducerRegisters = 104;
inline constexpr int kRows = 256;
inline constexpr int kCols = 128;
inline constexpr int kGroupCols = 64;
// The blocks of a cluster take neighbouring columns, and share their rows of A.
inline constexpr int kBlocks = 2;
inline constexpr int kDepth = 64;
inline constexpr int kStages = 4;

using ClusterTiling = Tiling<kRows, kBlocks * kCols>;

template <class T>
struct Slot {
  syncprove::SwizzledTile<T, kRows, kDepth> a;
  syncprove::StripedTile<T, kCols, kDepth> b;
};

// A quarter of a warpgroup's results, as pairs of columns. The odd pitch avoids bank conflicts. With the
// spare row, `check` can tell two warpgroups' reads apart without knowing where each run of C ends.
using Staging = unsigned[kRows / 4 + 1][kGroupCols / 2 + 1];

template <class T>
struct Storage {
  syncprove::Ring<Slot<T>, kStages, syncprove::Reads::kAsynchronous, kBlocks> ring;
  Staging staging[kConsumerWarps / 4];
};

// The maps take a batch's matrices as one tall matrix, in which an item starts every `item_rows`.
template <class T>
struct Arguments {
  syncprove::MappedMatrix<decltype(Slot<T>::a), kBlocks> a;
  syncprove::MappedMatrix<decltype(Slot<T>::b)> b;
  int a_item_rows, b_item_rows;
  int steps;
  Problem<T> problem;
  ClusterTiling tiling;
};

#if defined(__CUDA_ARCH__) && !defined(__CUDA_ARCH_FEAT_SM90_ALL)
// Other targets get an empty kernel, which the launcher knows by its bound.
template <class T>
__global__ void __launch_bounds__(1) kernel(const __grid_constant__ Arguments<T>) {}
#else

// What one block needs to know of one tile.
template <class T>
struct Job {
  Place place;
  int a_row, b_row, first_k, steps;

  __device__ Job(const Arguments<T>& arguments, int tile) : place(arguments.tiling.place(tile)) {
    place.col += blockIdx.x % kBlocks * kCols;
    a_row = place.item * arguments.a_item_rows + place.row;
    b_row = place.item * arguments.b_item_rows + place.col;
    first_k = -lead(arguments.problem.a + a_row * arguments.problem.lda);
    steps = max(arguments.steps, 1);  // Spares the consumers a special case.
  }
};

template <class T, class Do>
__device__ __forceinline__ void for_each_job(const Arguments<T>& arguments, Do do_job) {
  const int tiles = arguments.tiling.tiles();
#pragma unroll 1
  for (int tile = blockIdx.x / kBlocks; tile < tiles; tile += gridDim.x / kBlocks) do_job(Job<T>(arguments, tile));
}

template <class T, class Producer>
__device__ __forceinline__ void fetch(Producer& producer, const Arguments<T>& arguments, const Job<T>& job) {
  const auto team = producer.team();
  const auto& a = arguments.a;
  const auto& b = arguments.b;
  producer.push([&](Slot<T>& slot, auto& barrier) {
    return syncprove::copy_tile<16>(team, slot.a, a, {job.a_row, job.first_k}, barrier) &
           syncprove::copy_tile(team, slot.b, b, {job.b_row, job.first_k}, barrier);
  });
  // The launcher has seen that the maps reach all later steps. The producer has no time for other paths here.
#pragma unroll 1
  for (int left = job.steps - 1, k = job.first_k + kDepth; left > 0; --left, k += kDepth) {
    producer.push([&](Slot<T>& slot, auto& barrier) {
      return syncprove::copy_reached_tile(team, slot.a, a, {job.a_row, k}, barrier) &
             syncprove::copy_reached_tile(team, slot.b, b, {job.b_row, k}, barrier);
    });
  }
}

// A thread has two neighbouring columns of C, and those of a warp's other threads are multiples of eight away. So each
// load of a warp has one shift, and no bank conflicts if ldb is odd.
__device__ __forceinline__ int first_column() {
  return threadIdx.x / 128 * kGroupCols + threadIdx.x % 32 / 4 * 8 + threadIdx.x / 32 % 4 * 2;
}

template <class T, class Consumer>
__device__ __forceinline__ void multiply(Consumer& consumer, const Arguments<T>& arguments, const Job<T>& job,
                                         const Slot<T>& any_slot, float (&sums)[128]) {
  // Steps are whole sectors apart, so the first step's origin gives the shifts of all.
  const auto offset_of = [&](int column) {
    const T* row = any_slot.b.row(column, arguments.b.matrix, {job.b_row, job.first_k});
    unsigned bytes = (row + threadIdx.x % 4 * 2 - reinterpret_cast<const T*>(&any_slot)) * sizeof(T);
    asm volatile("" : "+r"(bytes));  // Or nvcc would compute it again in every step.
    return bytes;
  };
  const unsigned offsets[2] = {offset_of(first_column()), offset_of(first_column() + 1)};

  // Half a step's fragments are loaded while the half before runs.
  const auto start_half = [&](const Slot<T>& slot, int half) {
    unsigned fragments[2][4];
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      unsigned word[1];
      syncprove::load_unaligned(word, &slot, offsets[i % 2], 16 * half + i / 2 * 4);
      fragments[i / 4][i % 4] = word[0];
    }
    wgmma::fence(fragments);
#pragma unroll
    for (int i = 0; i < 2; ++i) {
      wgmma::start<T>(sums, fragments[i], wgmma::describe(&slot.a) + (2 * half + i) * wgmma::kDescriptorStep);
    }
    wgmma::commit();
  };
  const Slot<T>* slot = &consumer.acquire();
  start_half(*slot, 0);
#pragma unroll 1
  for (int left = job.steps - 1; left > 0; --left) {
    start_half(*slot, 1);
    slot = &consumer.acquire();
    wgmma::wait_for_earlier();
    start_half(*slot, 0);
    wgmma::wait_for_earlier();
    consumer.release();
  }
  start_half(*slot, 1);
  wgmma::wait(sums);
  consumer.release();
}

// A warp holds only every fourth pair of its columns, so its warpgroup gathers whole rows in shared memory.
template <class T>
__device__ __forceinline__ void store(const float (&sums)[128], Staging& staging, const Problem<T>& problem,
                                      Place place, int classes) {
  const auto sync_warpgroup = [] { asm volatile("bar.sync %0, 128;" ::"r"(2 + threadIdx.x / 128) : "memory"); };
  constexpr int kLanes = kGroupCols / kVector, kRowStep = 128 / kLanes;
  place.col += threadIdx.x / 128 * kGroupCols;
  // Of each eight rows, the even ones are staged first.
  const int staged_row = threadIdx.x % 128 / kLanes;
  const int first_row = place.row + classes * (staged_row / 8 * 8 + staged_row % 4 * 2 + staged_row / 4 % 2);
  const int row_step = kRowStep * classes, rows = (problem.m - first_row + row_step - 1) >> (__ffs(row_step) - 1);
  T* c = problem.c_at(place.item, first_row, place.col);
  __builtin_assume(__isGlobal(c));  // nvcc does not know this of a pointer in a __grid_constant__.
  const Run run(c, max(0, min(kGroupCols, problem.n - place.col)));
#pragma unroll
  for (int quarter = 0; quarter < 4; ++quarter, c += 4 * row_step * problem.ldc) {
    sync_warpgroup();
#pragma unroll
    for (int i = 0; i < 16; ++i) {
      const float* pair = &sums[32 * quarter + i / 2 * 4 + i % 2];
      staging[4 * i + threadIdx.x % 4][first_column() % kGroupCols / 2] = pack<T>(pair[0], pair[2]);
    }
    sync_warpgroup();
    store_four<kLanes>(run, reinterpret_cast<const T*>(staging[staged_row]), kRowStep * sizeof(staging[0]) / sizeof(T),
                       c, row_step * problem.ldc, rows - 4 * quarter);
  }
}

#ifdef __CUDA_ARCH__
#define GEMM_CLUSTER __cluster_dims__(kBlocks, 1, 1)
#else
#define GEMM_CLUSTER
#endif

template <class T>
__global__ void __launch_bounds__(kThreads, 1) GEMM_CLUSTER kernel(const __grid_constant__ Arguments<T> arguments) {
  using Shared = Storage<T>;
  Shared& storage = dynamic_shared<Shared>();
  syncprove::run_producer_pipeline<kConsumerWarps, kProducerWarps>(
      storage.ring,
      [&](auto& producer) {
        asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(kProducerRegisters));
        for_each_job(arguments, [&](const Job<T>& job) { fetch(producer, arguments, job); });
      },
      [&](auto& consumer) {
        asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(kConsumerRegisters));
        for_each_job(arguments, [&](const Job<T>& job) {
          float sums[128] = {};
          multiply(consumer, arguments, job, storage.ring.slots[0], sums);
          store(sums, storage.staging[threadIdx.x / 128], arguments.problem, job.place, arguments.tiling.classes());
        });
      });
}

#undef GEMM_CLUSTER
#endif

}  // namespace gemm::hopper
