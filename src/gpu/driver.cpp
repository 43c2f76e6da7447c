#include "gpu/driver.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include <array>

#include "support/error.h"

namespace syncprove::gpu {
namespace {

enum DeviceAttribute { kMultiprocessors = 16, kMajor = 75, kMinor = 76, kSharedOptIn = 97 };

}  // namespace

// The library stays loaded, and its memory allocated, until the process ends: freeing either would wait for a kernel
// that has passed its time limit.
Driver::Driver() : library_(dlopen("libcuda.so.1", RTLD_NOW)) {
  constexpr std::string_view kNeed = "timing needs an NVIDIA GPU, which `check`, `explain` and `opt` do not";
  if (library_ == nullptr) throw InputError(fmt::format("cannot load the CUDA driver ({}); {}", dlerror(), kNeed));
  int device = 0;
  try {
    call("cuInit", 0U);
    call("cuDeviceGet", &device, 0);
  } catch (const InputError& error) {
    throw InputError(fmt::format("the CUDA driver finds no usable GPU ({}); {}", error.what(), kNeed));
  }
  Handle context = nullptr;
  call("cuDevicePrimaryCtxRetain", &context, device);
  call("cuCtxSetCurrent", context);
  std::array<char, 256> name{};
  call("cuDeviceGetName", name.data(), static_cast<int>(name.size() - 1), device);
  device_name_ = name.data();
  const auto attribute = [&](int which) {
    int value = 0;
    call("cuDeviceGetAttribute", &value, which, device);
    return value;
  };
  architecture_ = fmt::format("sm_{}{}", attribute(kMajor), attribute(kMinor));
  shared_limit_ = attribute(kSharedOptIn);
  multiprocessors_ = attribute(kMultiprocessors);
}

void Driver::check(int status, std::string_view what) const {
  if (status == 0) return;
  const char* cause = nullptr;
  attempt("cuGetErrorString", status, &cause);
  throw InputError(fmt::format("{}: {}, CUDA error {}", what, cause == nullptr ? "unknown" : cause, status));
}

bool Driver::has(const char* name) const { return dlsym(library_, name) != nullptr; }

void* Driver::symbol(const char* name) const {
  void* address = dlsym(library_, name);
  if (address == nullptr) throw InputError(fmt::format("the CUDA driver is too old: it lacks {}", name));
  return address;
}

}  // namespace syncprove::gpu
