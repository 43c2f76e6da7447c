#include "oracle/gpu.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <stdexcept>

namespace syncprove::oracle {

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

std::vector<uint32_t> Gpu::run(const std::string& kernel, Launch launch, std::span<const uint32_t> words) {
  void* function = nullptr;
  call("cuModuleGetFunction", &function, module_, kernel.c_str());
  std::vector<void*> parameters;
  parameters.reserve(launch.parameters.size());
  for (std::vector<uint8_t>& parameter : launch.parameters) parameters.push_back(parameter.data());
  call("cuMemcpyHtoD_v2", buffer_, words.data(), words.size_bytes());
  call("cuLaunchKernel", function, 1U, 1U, 1U, launch.block[0], launch.block[1], launch.block[2],
       launch.dynamic_shared_bytes, static_cast<void*>(nullptr), parameters.data(), static_cast<void**>(nullptr));
  call("cuCtxSynchronize");
  std::vector<uint32_t> result(words.size());
  call("cuMemcpyDtoH_v2", result.data(), buffer_, words.size_bytes());
  return result;
}

}  // namespace syncprove::oracle
