// Loads the file that its argument names through the driver, and launches `mirror` and `store_tiles` from it.
#include <cuda.h>

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <sstream>

namespace {

void must(CUresult status) {
  if (status == CUDA_SUCCESS) return;
  std::printf("CUDA error %d\n", status);
  std::exit(1);
}

CUtensorMap encode(CUdeviceptr data, uint32_t rows) {
  const cuuint64_t extents[] = {256, 256}, strides[] = {1024};
  const cuuint32_t box[] = {16, rows}, steps[] = {1, 1};
  CUtensorMap map;
  must(cuTensorMapEncodeTiled(&map, CU_TENSOR_MAP_DATA_TYPE_FLOAT32, 2, reinterpret_cast<void*>(data), extents, strides,
                              box, steps, CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_NONE,
                              CU_TENSOR_MAP_L2_PROMOTION_NONE, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE));
  return map;
}

/// The image is gone by the time of the first launch.
CUmodule load(const char* path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path).rdbuf();
  std::string image = bytes.str();
  CUmodule module = nullptr;
  must(cuModuleLoadData(&module, image.c_str()));
  image.assign(image.size(), '?');
  return module;
}

}  // namespace

int main(int, char** arguments) {
  CUcontext context = nullptr;
  must(cuInit(0));
  must(cuDevicePrimaryCtxRetain(&context, 0));
  must(cuCtxSetCurrent(context));
  CUmodule module = load(arguments[1]);
  CUfunction mirror = nullptr, store_tiles = nullptr;
  must(cuModuleGetFunction(&mirror, module, "mirror"));
  must(cuModuleGetFunction(&store_tiles, module, "store_tiles"));
  CUdeviceptr data = 0, table = 0;
  must(cuMemAlloc(&data, 1 << 20));
  must(cuMemAlloc(&table, sizeof(CUtensorMap)));

  size_t bytes = sizeof data;
  void* packed[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &data, CU_LAUNCH_PARAM_BUFFER_SIZE, &bytes, CU_LAUNCH_PARAM_END};
  for (int i = 0; i < 100; ++i) must(cuLaunchKernel(mirror, 2, 1, 1, 64, 1, 1, 256, nullptr, nullptr, packed));
  if (cuLaunchKernel(mirror, 2, 1, 1, 0, 1, 1, 0, nullptr, nullptr, packed) == CUDA_SUCCESS) return 1;

  struct {
    int row;
    CUtensorMap first;
    char gap[100];
    CUtensorMap second;
  } maps{0, encode(data, 8), {}, encode(data, 16)};
  const CUtensorMap third = encode(data, 32);
  must(cuMemcpyHtoD(table, &third, sizeof third));
  CUlaunchAttribute attributes[2]{{CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION},
                                  {CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION}};
  attributes[0].value.clusterDim = {2, 1, 1};
  attributes[1].value.programmaticStreamSerializationAllowed = 1;
  const CUlaunchConfig config{2, 1, 1, 32, 1, 1, 0, nullptr, attributes, 2};
  void* separate[] = {&maps, &table};
  must(cuLaunchKernelEx(&config, store_tiles, separate, nullptr));
  must(cuCtxSynchronize());
}
