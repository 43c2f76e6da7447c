// cub::BlockRadixSort (ascending) of each 1024-key segment (4 keys per thread).
// Shared-memory addresses depend on the keys: without its barriers it can write out of bounds.
#include <cub/block/block_load.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_store.cuh>
constexpr int kThreads = 256, kItems = 4;

extern "C" __global__ void cub_block_radix_sort(const unsigned* in, unsigned* out) {
  using Sort = cub::BlockRadixSort<unsigned, kThreads, kItems>;
  __shared__ Sort::TempStorage temp;
  const unsigned base = blockIdx.x * kThreads * kItems;
  unsigned keys[kItems];
  cub::LoadDirectStriped<kThreads>(threadIdx.x, in + base, keys);
  Sort(temp).SortBlockedToStriped(keys);
  cub::StoreDirectStriped<kThreads>(threadIdx.x, out + base, keys);
}
