// CUB's selections, copies and maps. Nothing here runs: a call only instantiates its kernels.
#include <cub/device/device_adjacent_difference.cuh>
#include <cub/device/device_copy.cuh>
#include <cub/device/device_for.cuh>
#include <cub/device/device_memcpy.cuh>
#include <cub/device/device_partition.cuh>
#include <cub/device/device_run_length_encode.cuh>
#include <cub/device/device_select.cuh>
#include <cub/device/device_transform.cuh>

#include "functors.cuh"

void select(void* temp, size_t bytes, int* ints, float* floats, char* flags, int n) {
  cub::DeviceSelect::If(temp, bytes, ints, ints, ints, n, IsOdd{});
  cub::DeviceSelect::Flagged(temp, bytes, floats, flags, floats, ints, n);
  cub::DeviceSelect::Unique(temp, bytes, ints, ints, ints, n);
  cub::DeviceSelect::UniqueByKey(temp, bytes, ints, floats, ints, floats, ints, n);
  cub::DevicePartition::If(temp, bytes, ints, ints, ints, n, IsOdd{});
  cub::DevicePartition::If(temp, bytes, ints, ints, ints, ints, ints, n, IsOdd{}, IsSmall{});
  cub::DeviceRunLengthEncode::Encode(temp, bytes, ints, ints, ints, ints, n);
  cub::DeviceRunLengthEncode::NonTrivialRuns(temp, bytes, ints, ints, ints, ints, n);
}

void copy(void* temp, size_t bytes, void** buffers, int** ranges, unsigned* sizes, int n) {
  cub::DeviceMemcpy::Batched(temp, bytes, buffers, buffers, sizes, n);
  cub::DeviceCopy::Batched(temp, bytes, ranges, ranges, sizes, n);
}

void map(void* temp, size_t bytes, int* ints, int n) {
  cub::DeviceAdjacentDifference::SubtractLeftCopy(temp, bytes, ints, ints, n, Minus{});
  cub::DeviceAdjacentDifference::SubtractRight(temp, bytes, ints, n, Minus{});
  cub::DeviceFor::ForEachN(ints, n, Increment{});
  cub::DeviceTransform::Transform(cuda::std::make_tuple(ints, ints), ints, n, Minus{});
}
