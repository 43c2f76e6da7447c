#include "recorder/cupti/kernels.h"

#include <dlfcn.h>

namespace syncprove::recorder {

void* driver_function(const char* name) {
  static void* const driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  return driver == nullptr ? nullptr : dlsym(driver, name);
}

namespace {

enum PointerAttribute : int { kRangeStart = 11, kRangeSize = 12 };

uint64_t pointer_attribute(int which, uint64_t address) {
  // Unlike its sibling for one attribute, it does not take an unknown address for an error.
  static const auto ask =
      reinterpret_cast<int (*)(unsigned, int*, void**, uint64_t)>(driver_function("cuPointerGetAttributes"));
  uint64_t value = 0;
  void* result = &value;
  return ask != nullptr && ask(1, &which, &result, address) == 0 ? value : 0;
}

}  // namespace

uint64_t allocation_of(uint64_t address) { return pointer_attribute(kRangeStart, address); }
uint64_t size_of_allocation(uint64_t start) { return pointer_attribute(kRangeSize, start); }

void Kernels::load(Handle owner, std::shared_ptr<Image> image) {
  images_[owner] = std::move(image);
  forget_handles();
}

void Kernels::unload(Handle owner) {
  images_.erase(owner);
  forget_handles();
}

std::shared_ptr<Image> Kernels::image_of(Handle handle, bool is_function) const {
  const auto source_of = [&](Handle derived) {
    const auto found = derived_from_.find(derived);
    return found == derived_from_.end() ? nullptr : found->second;
  };
  Handle module = nullptr, library = nullptr;
  if (is_function) ask_driver("cuFuncGetModule", &module, handle);
  if (Handle kernel = is_function ? source_of(handle) : handle) ask_driver("cuKernelGetLibrary", &library, kernel);
  for (Handle owner : {module, library, source_of(module)}) {
    if (const auto found = images_.find(owner); found != images_.end()) return found->second;
  }
  return std::make_shared<Image>();
}

Kernel& Kernels::find(Handle handle) {
  const auto [place, is_new] = kernels_.try_emplace(handle);
  Kernel& kernel = place->second;
  if (!is_new) return kernel;
  const char* name = "";
  const bool is_function = ask_driver("cuFuncGetName", &name, handle) == 0;
  if (!is_function) ask_driver("cuKernelGetName", &name, handle);
  if (driver_function("cuKernelGetLibrary") == nullptr)
    report_problem("recording needs a driver for CUDA 12.5 or later");
  kernel = {image_of(handle, is_function), name};
  for (Kernel::Parameter next; ask_driver(is_function ? "cuFuncGetParamInfo" : "cuKernelGetParamInfo", handle,
                                          kernel.parameters.size(), &next.offset, &next.bytes) == 0;)
    kernel.parameters.push_back(next);
  int device = 0, major = 0, minor = 0;
  ask_driver("cuCtxGetDevice", &device);
  ask_driver("cuDeviceGetAttribute", &major, kMajor, device);
  ask_driver("cuDeviceGetAttribute", &minor, kMinor, device);
  kernel.device = 10 * major + minor;
  const auto attribute = [&](int which) {
    unsigned value = 0;
    is_function ? ask_driver("cuFuncGetAttribute", &value, which, handle)
                : ask_driver("cuKernelGetAttribute", &value, which, handle, device);
    return value;
  };
  kernel.ptx_version = attribute(kPtxVersion);
  for (int axis = 0; axis < 3; ++axis) kernel.cluster[axis] = attribute(kClusterWidth + axis);
  return kernel;
}

}  // namespace syncprove::recorder
