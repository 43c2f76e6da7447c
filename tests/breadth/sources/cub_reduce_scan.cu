// CUB's reductions, scans and histograms. Nothing here runs: a call only instantiates its kernels.
#include <cub/device/device_histogram.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_segmented_reduce.cuh>

#include "functors.cuh"

void reduce(void* temp, size_t bytes, int* ints, float* floats, double* doubles, long* index, int n) {
  cub::DeviceReduce::Sum(temp, bytes, floats, floats, n);
  cub::DeviceReduce::Min(temp, bytes, ints, ints, n);
  cub::DeviceReduce::Reduce(temp, bytes, doubles, doubles, n, Plus{}, 0.0);
  cub::DeviceReduce::ArgMax(temp, bytes, floats, floats, index, n);
  cub::DeviceReduce::TransformReduce(temp, bytes, ints, ints, n, Plus{}, Twice{}, 0);
  cub::DeviceReduce::ReduceByKey(temp, bytes, ints, ints, floats, floats, ints, Plus{}, n);
}

void segmented_reduce(void* temp, size_t bytes, int* ints, float* floats, cub::KeyValuePair<int, float>* pairs, int n) {
  cub::DeviceSegmentedReduce::Sum(temp, bytes, floats, floats, n, ints, ints + 1);
  cub::DeviceSegmentedReduce::ArgMin(temp, bytes, floats, pairs, n, ints, ints + 1);
}

void scan(void* temp, size_t bytes, int* ints, float* floats, double* doubles, int n) {
  cub::DeviceScan::ExclusiveSum(temp, bytes, ints, ints, n);
  cub::DeviceScan::InclusiveScan(temp, bytes, doubles, doubles, Plus{}, n);
  cub::DeviceScan::InclusiveSumByKey(temp, bytes, ints, floats, floats, n);
}

void histogram(void* temp, size_t bytes, unsigned char* pixels, float* floats, int* counts, int n) {
  cub::DeviceHistogram::HistogramEven(temp, bytes, floats, counts, 65, 0.0f, 1.0f, n);
  cub::DeviceHistogram::HistogramRange(temp, bytes, floats, counts, 65, floats, n);
  const cuda::std::array<int, 3> levels{257, 257, 257}, lower{0, 0, 0}, upper{256, 256, 256};
  const cuda::std::array<int*, 3> channels{counts, counts + 256, counts + 512};
  cub::DeviceHistogram::MultiHistogramEven<4, 3>(temp, bytes, pixels, channels, levels, lower, upper, n);
}
