// Thrust's maps, searches, reductions and scans. Nothing here runs: a call only instantiates its kernels.
#include <thrust/adjacent_difference.h>
#include <thrust/binary_search.h>
#include <thrust/copy.h>
#include <thrust/count.h>
#include <thrust/equal.h>
#include <thrust/execution_policy.h>
#include <thrust/extrema.h>
#include <thrust/fill.h>
#include <thrust/find.h>
#include <thrust/for_each.h>
#include <thrust/gather.h>
#include <thrust/generate.h>
#include <thrust/inner_product.h>
#include <thrust/logical.h>
#include <thrust/reduce.h>
#include <thrust/replace.h>
#include <thrust/reverse.h>
#include <thrust/scan.h>
#include <thrust/scatter.h>
#include <thrust/sequence.h>
#include <thrust/swap.h>
#include <thrust/tabulate.h>
#include <thrust/transform.h>
#include <thrust/transform_reduce.h>
#include <thrust/transform_scan.h>
#include <thrust/uninitialized_fill.h>

#include "functors.cuh"

using thrust::device;

void map(int* first, int* last, int* out, float* floats) {
  thrust::adjacent_difference(device, first, last, out);
  thrust::copy(device, first, last, floats);
  thrust::fill(device, first, last, 1);
  thrust::for_each(device, first, last, Increment{});
  thrust::gather(device, first, last, floats, floats);
  thrust::generate(device, first, last, Seven{});
  thrust::lower_bound(device, first, last, first, last, out);
  thrust::replace_if(device, first, last, IsOdd{}, 0);
  thrust::reverse(device, first, last);
  thrust::scatter(device, first, last, first, out);
  thrust::sequence(device, first, last);
  thrust::swap_ranges(device, first, last, out);
  thrust::tabulate(device, first, last, Twice{});
  thrust::transform(device, first, last, out, Twice{});
  thrust::uninitialized_fill(device, first, last, 0);
}

void reduce(int* first, int* last, int* out, float* floats, int n) {
  thrust::reduce(device, floats, floats + n);
  thrust::count_if(device, first, last, IsOdd{});
  thrust::all_of(device, first, last, IsOdd{});
  thrust::equal(device, first, last, out);
  thrust::inner_product(device, floats, floats + n, floats, 0.0f);
  thrust::transform_reduce(device, first, last, Twice{}, 0, Plus{});
  thrust::max_element(device, floats, floats + n);
  thrust::minmax_element(device, first, last);
  thrust::reduce_by_key(device, first, last, floats, out, floats);
}

void scan(int* first, int* last, int* out, float* floats, int n) {
  thrust::inclusive_scan(device, floats, floats + n, floats);
  thrust::transform_exclusive_scan(device, first, last, out, Twice{}, 0, Plus{});
  thrust::exclusive_scan_by_key(device, first, last, floats, floats);
}
