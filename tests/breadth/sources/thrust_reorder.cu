// Thrust's compactions, sorts and set operations. Nothing here runs: a call only instantiates its kernels.
#include <thrust/copy.h>
#include <thrust/execution_policy.h>
#include <thrust/merge.h>
#include <thrust/partition.h>
#include <thrust/random.h>
#include <thrust/remove.h>
#include <thrust/set_operations.h>
#include <thrust/shuffle.h>
#include <thrust/sort.h>
#include <thrust/unique.h>

#include "functors.cuh"

using thrust::device;

void compact(int* first, int* last, int* out, float* floats) {
  thrust::copy_if(device, first, last, out, IsOdd{});
  thrust::remove_if(device, first, last, IsOdd{});
  thrust::stable_partition(device, first, last, IsOdd{});
  thrust::unique(device, first, last);
  thrust::unique_by_key(device, first, last, floats);
}

void reorder(int* first, int* last, int* out) {
  thrust::sort(device, first, last);
  thrust::stable_sort(device, first, last, Less{});
  thrust::merge(device, first, last, first, last, out);
  thrust::shuffle(device, first, last, thrust::default_random_engine{});
  thrust::set_union(device, first, last, first, last, out);
  thrust::set_intersection(device, first, last, first, last, out);
}
