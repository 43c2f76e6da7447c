// Pipelines with producer warps, of each length, whose steps combine copies that complete in different ways.
#include <syncprove/async_copy_host.cuh>

#include "support.cuh"

namespace {

using syncprove::Reads;

constexpr int kConsumers = 64;
constexpr int kRows = 32;
constexpr int kCols = 32;
constexpr int kMaxSteps = 8;
constexpr int kWidth = kMaxSteps * kCols - 5;

using Striped = syncprove::StripedTile<unsigned char, kRows, kCols>;

struct Slot {
  Striped striped;                                // cp.async in the first step, then tensor copies.
  syncprove::Tile<unsigned char, 1, kCols> tile;  // Moves one byte further off alignment with each step.
  alignas(16) unsigned char span[kCols];          // Aligned: a bulk copy where there is one.
  int stored;                                     // An ordinary store.
};

// Sensitive to the order of the values too.
__host__ __device__ unsigned mix(unsigned hash, unsigned value) { return hash * 31 + value; }

// Runs twice over one ring with no barrier between. Cluster x runs x steps, and a consumer holds two slots at a time.
template <int ProducerWarps, int Stages, Reads How, int Blocks>
__global__ void __launch_bounds__(kConsumers + 32 * ProducerWarps)
    ring_kernel(const __grid_constant__ syncprove::MappedMatrix<Striped, Blocks> source, unsigned* hashes) {
  __shared__ syncprove::Ring<Slot, Stages, How, Blocks> ring;
  const int steps = blockIdx.x / Blocks;
  const auto& matrix = source.matrix;
  unsigned hash = 0;
#pragma unroll 1
  for (int pass = 0; pass < 2; ++pass) {
    const auto produce = [&](auto& producer) {
      const auto team = producer.team();
#pragma unroll 1
      for (int step = 0; step < steps; ++step) {
        producer.push([&](Slot& slot, auto& barrier) {
          if (team.rank() == team.kSize - 1) slot.stored = step + pass;
          return syncprove::done(team) & syncprove::copy_tile(team, slot.striped, source, {0, step * kCols}, barrier) &
                 syncprove::copy_tile(team, slot.tile, matrix, {0, step}) &
                 syncprove::copy<16>(team, slot.span, kCols, matrix.data + step * kCols, kCols, barrier);
        });
      }
    };
    const auto consume = [&](auto& consumer) {
      const Slot* next = steps > 0 ? &consumer.acquire() : nullptr;
#pragma unroll 1
      for (int step = 0; step < steps; ++step) {
        const Slot& slot = *next;
        if (step + 1 < steps) next = &consumer.acquire();
        const unsigned char* row = slot.striped.row(threadIdx.x % kRows, matrix, {0, step * kCols});
        hash = mix(hash, slot.stored);
#pragma unroll 1
        for (int i = 0; i < kCols; ++i) hash = mix(mix(mix(hash, row[i]), slot.tile(0, i)), slot.span[i]);
        consumer.release();
      }
    };
    syncprove::run_producer_pipeline<kConsumers / 32, ProducerWarps>(ring, produce, consume);
  }
  if (threadIdx.x < kConsumers) hashes[blockIdx.x * kConsumers + threadIdx.x] = hash;
}

template <int ProducerWarps, int Stages, Reads How, int Blocks = 1>
bool ring_is_right() {
  std::vector<unsigned char> bytes(kRows * kWidth);
  for (std::size_t i = 0; i < bytes.size(); ++i) bytes[i] = 1 + i % 241;
  const support::DeviceArray<unsigned char> in(bytes);
  const support::DeviceArray<unsigned> hashes((kMaxSteps + 1) * Blocks * kConsumers);
  syncprove::MappedMatrix<Striped, Blocks> source;
  support::require(syncprove::map_matrix(source, {in.data(), kRows, kWidth, kWidth}));
  cudaLaunchAttribute cluster = {cudaLaunchAttributeClusterDimension};
  cluster.val.clusterDim = {Blocks, 1, 1};
  const cudaLaunchConfig_t config = {
      (kMaxSteps + 1) * Blocks, kConsumers + 32 * ProducerWarps, 0, nullptr, &cluster, Blocks > 1};
  support::require(cudaLaunchKernelEx(&config, ring_kernel<ProducerWarps, Stages, How, Blocks>, source, hashes.data()));

  std::vector<unsigned> expected(hashes.size());
  for (std::size_t thread = 0; thread < expected.size(); ++thread) {
    const int steps = thread / kConsumers / Blocks;
    unsigned& hash = expected[thread];
    for (int turn = 0; turn < 2 * steps; ++turn) {
      const int step = turn % steps;
      hash = mix(hash, step + turn / steps);
      for (int i = 0, col = step * kCols; i < kCols; ++i, ++col) {
        hash =
            mix(mix(mix(hash, col < kWidth ? bytes[thread % kRows * kWidth + col] : 0), bytes[step + i]), bytes[col]);
      }
    }
  }
  return hashes.download() == expected;
}

bool has_clusters() {
  cudaFuncAttributes attributes;
  support::require(cudaFuncGetAttributes(&attributes, ring_kernel<1, 2, Reads::kOrdinary, 1>));
  return attributes.ptxVersion >= 90;
}

}  // namespace

int main() {
  support::skip_without_gpu(80);
  int status = support::report("one producer warp", ring_is_right<1, 2, Reads::kOrdinary>());
  status |= support::report("three producer warps", ring_is_right<3, 5, Reads::kOrdinary>());
  status |= support::report("asynchronous reads", ring_is_right<2, 3, Reads::kAsynchronous>());
  if (has_clusters()) status |= support::report("a cluster", ring_is_right<1, 3, Reads::kOrdinary, 4>());
  return status;
}
