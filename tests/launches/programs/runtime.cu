// Launches kernels through the CUDA runtime, in the ways that its arguments name.
#include <cudaTypedefs.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <functional>
#include <map>
#include <string>
#include <thread>
#include <vector>

#include "kernels.cuh"

namespace {

void must(int status) {
  if (status == 0) return;
  std::printf("CUDA error %d\n", status);
  std::exit(1);
}

float* buffer() {
  float* memory = nullptr;
  must(cudaMalloc(&memory, 1 << 20));
  return memory;
}

void launch_mirror(unsigned threads, cudaStream_t stream = nullptr) {
  static float* const data = buffer();
  mirror<<<2, threads, threads * sizeof(float), stream>>>(data);
}

void launch_scale(int count) {
  static float *const source = buffer(), *const log = buffer();
  Fields fields{source, count, std::rand(), 0.5F, 3, nullptr, {}, reinterpret_cast<uintptr_t>(&fields)};
  std::memcpy(fields.halves, &source, sizeof source);
  scale<<<1, 32>>>(fields, source + 1024, reinterpret_cast<uintptr_t*>(log));
}

void launch_with(cudaLaunchAttribute attribute, unsigned threads) {
  const cudaLaunchConfig_t config{4, threads, threads * sizeof(float), nullptr, &attribute, 1};
  must(cudaLaunchKernelEx(&config, mirror, buffer()));
}

void attributes() {
  launch_with({.id = cudaLaunchAttributeClusterDimension, .val = {.clusterDim = {2, 1, 1}}}, 64);
  fold<<<1, 32>>>(buffer());
  launch_with(
      {.id = cudaLaunchAttributeProgrammaticStreamSerialization, .val = {.programmaticStreamSerializationAllowed = 1}},
      96);
  float* data = buffer();
  void* arguments[] = {&data};
  must(cudaLaunchCooperativeKernel(reinterpret_cast<void*>(mirror), 4, 128, arguments, 512));
}

void graphs() {
  cudaStream_t stream = nullptr;
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  must(cudaStreamCreate(&stream));
  launch_mirror(32);
  must(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  launch_mirror(64, stream);
  must(cudaStreamEndCapture(stream, &graph));

  float* data = buffer();
  void* arguments[] = {&data};
  cudaKernelNodeParams parameters{reinterpret_cast<void*>(mirror), 2, 96, 384, arguments};
  cudaGraphNode_t node = nullptr;
  must(cudaGraphAddKernelNode(&node, graph, nullptr, 0, &parameters));
  const cudaLaunchAttributeValue cluster{.clusterDim = {2, 1, 1}};
  must(cudaGraphKernelNodeSetAttribute(node, cudaLaunchAttributeClusterDimension, &cluster));
  must(cudaGraphInstantiate(&executable, graph));
  must(cudaGraphLaunch(executable, stream));
  parameters.blockDim = 128;
  parameters.sharedMemBytes = 512;
  must(cudaGraphExecKernelNodeSetParams(executable, node, &parameters));
  must(cudaGraphLaunch(executable, stream));
}

CUtensorMap encode(uint32_t rows) {
  void* entry = nullptr;
  must(cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &entry, 12000, cudaEnableDefault));
  const cuuint64_t extents[] = {256, 256}, strides[] = {1024};
  const cuuint32_t box[] = {16, rows}, steps[] = {1, 1};
  CUtensorMap map;
  must(reinterpret_cast<PFN_cuTensorMapEncodeTiled_v12000>(entry)(
      &map, CU_TENSOR_MAP_DATA_TYPE_FLOAT32, 2, buffer(), extents, strides, box, steps, CU_TENSOR_MAP_INTERLEAVE_NONE,
      CU_TENSOR_MAP_SWIZZLE_NONE, CU_TENSOR_MAP_L2_PROMOTION_NONE, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE));
  return map;
}

void tensor_maps() {
  const CUtensorMap table[] = {encode(1), encode(32)};
  auto* uploaded = reinterpret_cast<CUtensorMap*>(buffer());
  must(cudaMemcpy(uploaded, table, sizeof table, cudaMemcpyHostToDevice));
  store_tiles<<<1, 32>>>({0, encode(8), {}, encode(16)}, uploaded + 1);
}

/// As the driver does. The `stride` of 3 and the padding before it then look like an address.
void reserve() { mmap(reinterpret_cast<void*>(3UL << 32), 1UL << 32, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0); }

/// Before its first use of CUDA, as a process must.
void child() {
  if (fork() == 0) {
    launch_mirror(160);
    _exit(cudaDeviceSynchronize());
  }
  int status = 0;
  wait(&status);
  must(status);
}

void threads() {
  std::vector<std::thread> all;
  for (unsigned warps = 1; warps <= 4; ++warps) all.emplace_back([warps] { launch_mirror(32 * warps); });
  for (std::thread& thread : all) thread.join();
}

const std::map<std::string, std::function<void()>> kSteps{
    {"mirror", [] { launch_mirror(64); }},
    {"fold32", [] { fold<<<1, 32>>>(buffer()); }},
    {"fold96", [] { fold<<<1, 96>>>(buffer()); }},
    {"scale", [] { launch_scale(7); }},
    {"repeats",
     [] {
       for (int i = 0; i < 10000; ++i) launch_scale(7);
     }},
    {"many",
     [] {
       for (int i = 1; i <= 200; ++i) launch_scale(i == 77 ? 77 : 8 * i);
     }},
    {"attributes", attributes},
    {"graphs", graphs},
    {"maps", tensor_maps},
    {"reserve", reserve},
    {"child", child},
    {"threads", threads},
    {"print", [] { std::puts("said by the program"); }},
    {"fail", [] { std::exit(3); }},
    {"crash", [] { std::abort(); }},
    {"texture", [] { cudaDestroyTextureObject(0); }},
};

}  // namespace

int main(int count, char** arguments) {
  for (int i = 1; i < count; ++i) kSteps.at(arguments[i])();
  must(cudaDeviceSynchronize());
}
