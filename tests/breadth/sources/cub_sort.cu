// CUB's sorts and merges. Nothing here runs: a call only instantiates its kernels.
#include <cub/device/device_merge.cuh>
#include <cub/device/device_merge_sort.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_segmented_radix_sort.cuh>
#include <cub/device/device_segmented_sort.cuh>

#include "functors.cuh"

void sort(void* temp, size_t bytes, int* ints, float* floats, int n) {
  cub::DeviceRadixSort::SortPairs(temp, bytes, floats, floats, ints, ints, n);
  cub::DeviceSegmentedRadixSort::SortKeys(temp, bytes, ints, ints, n, n, ints, ints + 1);
  cub::DeviceSegmentedSort::SortKeys(temp, bytes, ints, ints, n, n, ints, ints + 1);
  cub::DeviceMergeSort::SortPairs(temp, bytes, ints, floats, n, Less{});
  cub::DeviceMerge::MergeKeys(temp, bytes, ints, n, ints, n, ints, Less{});
}
