// fp16 and bf16 tensor-core GEMM, plain and batched, at any size and leading dimension, without a workspace.
// The kernels are in gemm/. This program checks them against a float64 reference on random data.
//
//   unaligned_gemm                   a set of awkward shapes
//   unaligned_gemm M N K [BATCH]     one shape
#include "gemm/instance.cuh"
#include "gemm/launch.cuh"

namespace {

template <class T>
int check(const gemm::Shape& shape, const char* type) {
  char name[128];
  std::snprintf(name, sizeof(name), "%s %dx%dx%d, batch %d, padding %d, offset %d", type, shape.m, shape.n, shape.k,
                shape.batch, shape.padding, shape.offset);
  gemm::Instance<T> instance(shape);
  const cudaError_t error = gemm::launch(instance.problem());
  if (error == cudaErrorNotSupported) {
    std::printf("%s: skipped, needs sm_80\n", name);
    return 0;
  }
  support::require(error);
  bool correct = instance.result_is_correct();
  const auto check_kernel = [&](auto launch) {
    instance.poison_result();
    support::require(launch(instance.problem(), nullptr));
    correct &= instance.result_is_correct();
  };
  // The kernels that another GPU or a larger problem would get.
  check_kernel(gemm::launch_tiled<T>);
  if (gemm::has_room_for_skewed<T>()) check_kernel(gemm::launch_skewed<T>);
  if (gemm::hopper::is_built<T>() && gemm::hopper::fits(instance.problem())) check_kernel(gemm::hopper::launch<T>);
  return support::report(name, correct);
}

std::vector<gemm::Shape> awkward_shapes() {
  return {
      // Small and dense.
      {1, 1, 1},
      {49, 49, 49, 19},
      {64, 64, 64, 3, 0, 1},
      {7, 33, 18, 5, 0, 7},
      // Few rows.
      {49, 49, 49, 3, 2},
      {65, 130, 0},
      {100, 257, 136, 2},
      {100, 129, 133, 2, 3},
      {131, 77, 203, 2, 0, 3},
      {200, 129, 98, 1, 2},
      // From one class of rows to sixteen.
      {257, 129, 320},
      {130, 64, 64, 2, 0, 5},
      {515, 131, 100},
      {1030, 5, 1, 1, 1, 1},
      {1025, 9, 0, 1, 1},
      {2051, 130, 321, 2, 0, 1},
      {3900, 263, 131, 1, 0, 3},
      // More tiles than the wgmma kernel has blocks.
      {1030, 40, 67, 9},
  };
}

}  // namespace

int main(int argc, char** argv) {
  std::vector<gemm::Shape> shapes = awkward_shapes();
  if (argc > 1) {
    int sizes[4] = {0, 0, 0, 1};
    bool valid = argc == 4 || argc == 5;
    for (int i = 1; valid && i < argc; ++i) {
      char* end;
      const long size = std::strtol(argv[i], &end, 10);
      valid = *end == '\0' && size > 0 && size < gemm::kSizeLimit;
      sizes[i - 1] = size;
    }
    if (!valid) {
      std::fputs("usage: unaligned_gemm [M N K [BATCH]], all positive\n", stderr);
      return 2;
    }
    shapes = {{sizes[0], sizes[1], sizes[2], sizes[3]}};
  }
  support::skip_without_gpu();
  int status = 0;
  for (const gemm::Shape& shape : shapes) status |= check<__half>(shape, "fp16") | check<__nv_bfloat16>(shape, "bf16");
  return status;
}
