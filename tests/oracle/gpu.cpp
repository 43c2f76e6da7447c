#include "oracle/gpu.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <array>
#include <stdexcept>

namespace syncprove::oracle {
namespace {

// CUlaunchAttribute and CUlaunchConfig, as cuda.h lays them out.
struct ClusterAttribute {
  int id = 4;
  alignas(8) Dim3 size{};
  std::array<char, 52> padding{};
};

struct LaunchConfig {
  Dim3 grid;
  Dim3 block;
  uint32_t shared_bytes;
  void* stream;
  const ClusterAttribute* attributes;
  uint32_t attribute_count;
};

}  // namespace

template <typename... Arguments>
int Gpu::try_call(const char* function, Arguments... arguments) {
  const auto entry = reinterpret_cast<int (*)(Arguments...)>(dlsym(driver_, function));
  return entry ? entry(arguments...) : -1;
}

template <typename... Arguments>
void Gpu::call(const char* function, Arguments... arguments) {
  const int status = try_call(function, arguments...);
  if (status != 0) throw std::runtime_error(fmt::format("{} failed with status {}", function, status));
}

std::unique_ptr<Gpu> Gpu::open() {
  void* driver = dlopen("libcuda.so.1", RTLD_NOW);
  if (!driver) return nullptr;
  const auto initialize = reinterpret_cast<int (*)(unsigned)>(dlsym(driver, "cuInit"));
  return initialize && initialize(0) == 0 ? std::make_unique<Gpu>(driver) : nullptr;
}

Gpu::Gpu(void* driver) : driver_(driver) {
  void* context = nullptr;
  call("cuDevicePrimaryCtxRetain", &context, 0);
  call("cuCtxSetCurrent", context);
  call("cuMemAlloc_v2", &buffer_, kBufferWords * sizeof(uint32_t));
}

Gpu::~Gpu() { try_call("cuDevicePrimaryCtxRelease_v2", 0); }

void Gpu::load(const std::string& ptx) {
  if (module_) call("cuModuleUnload", module_);
  module_ = nullptr;
  call("cuModuleLoadData", &module_, ptx.c_str());
}

bool Gpu::is_hopper() {
  constexpr int kMajorVersion = 75;
  int major = 0;
  call("cuDeviceGetAttribute", &major, kMajorVersion, 0);
  return major == 9;
}

std::vector<uint8_t> Gpu::map_rows(uint64_t address, uint32_t row_bytes, uint64_t rows) {
  constexpr int kWords = 2;  // CU_TENSOR_MAP_DATA_TYPE_UINT32
  alignas(128) std::array<uint8_t, 128> map{};
  const std::array<uint64_t, 2> extent{row_bytes / 4, rows};
  const uint64_t pitch = row_bytes;
  const std::array<uint32_t, 2> box{row_bytes / 4, 1}, steps{1, 1};
  call("cuTensorMapEncodeTiled", map.data(), kWords, 2U, address, extent.data(), &pitch, box.data(), steps.data(), 0, 0,
       0, 0);
  return {map.begin(), map.end()};
}

std::vector<uint32_t> Gpu::run(const std::string& kernel, Launch launch, std::span<const uint32_t> words) {
  void* function = nullptr;
  call("cuModuleGetFunction", &function, module_, kernel.c_str());
  std::vector<void*> parameters;
  parameters.reserve(launch.parameters.size());
  for (std::vector<uint8_t>& parameter : launch.parameters) parameters.push_back(parameter.data());
  call("cuMemcpyHtoD_v2", buffer_, words.data(), words.size_bytes());
  const ClusterAttribute cluster{.size = launch.cluster};
  const LaunchConfig config{launch.cluster, launch.block, launch.dynamic_shared_bytes,
                            nullptr,        &cluster,     volume(launch.cluster) > 1 ? 1U : 0U};
  call("cuLaunchKernelEx", &config, function, parameters.data(), static_cast<void**>(nullptr));
  call("cuCtxSynchronize");
  std::vector<uint32_t> result(words.size());
  call("cuMemcpyDtoH_v2", result.data(), buffer_, words.size_bytes());
  return result;
}

}  // namespace syncprove::oracle
