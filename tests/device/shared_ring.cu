// A ring that two blocks share, for `check` to prove. Its first step takes cp.async, and the others are multicast.
#include <syncprove/async_copy.cuh>

using Tile = syncprove::StripedTile<short, 32, 16>;

extern "C" __global__ void __launch_bounds__(128) __cluster_dims__(2, 1, 1)
    shared_ring(const __grid_constant__ syncprove::MappedMatrix<Tile, 2> source, int steps, int* sums) {
  __shared__ syncprove::Ring<Tile, 2, syncprove::Reads::kAsynchronous, 2> ring;
  syncprove::run_producer_pipeline<2, 2>(
      ring,
      [&](auto& producer) {
#pragma unroll 1
        for (int step = 0; step < steps; ++step) {
          producer.push([&](Tile& tile, auto& barrier) {
            return syncprove::copy_tile(producer.team(), tile, source, {0, 16 * step}, barrier);
          });
        }
      },
      [&](auto& consumer) {
        int sum = 0;
#pragma unroll 1
        for (int step = 0; step < steps; ++step) {
          const Tile& tile = consumer.acquire();
#ifdef RELEASES_EARLY
          consumer.release();
#endif
          sum += *tile.row(threadIdx.x % 32, source.matrix, {0, 16 * step});
#ifndef RELEASES_EARLY
          consumer.release();
#endif
        }
        sums[blockIdx.x * 64 + threadIdx.x] = sum;
      });
}
