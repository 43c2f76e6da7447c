#include <algorithm>
#include <utility>

#include "recorder/stand_in/stand_in.h"

namespace syncprove::recorder {
namespace {

thread_local Status last_error = kSuccess;

struct Description {
  Status status;
  const char* name;
  const char* text;
};

constexpr Description kDescriptions[] = {
    {kSuccess, "cudaSuccess", "no error"},
    {kInvalidValue, "cudaErrorInvalidValue", "invalid argument"},
    {kOutOfMemory, "cudaErrorMemoryAllocation", "out of memory"},
    {kInvalidConfiguration, "cudaErrorInvalidConfiguration", "invalid launch configuration"},
    {kInvalidSymbol, "cudaErrorInvalidSymbol", "unknown device symbol"},
    {kMissingConfiguration, "cudaErrorMissingConfiguration", "the launch has no configuration"},
    {kInvalidFunction, "cudaErrorInvalidDeviceFunction", "unknown device function"},
    {kNoDevice, "cudaErrorNoDevice", "there is no GPU"},
    {kInvalidDevice, "cudaErrorInvalidDevice", "syncprove's stand-in runtime has one device"},
    {kNoCodeForDevice, "cudaErrorNoKernelImageForDevice", "the kernel has no code for the device"},
    {kFileNotFound, "cudaErrorFileNotFound", "file not found"},
    {kNotFound, "cudaErrorSymbolNotFound", "name not found"},
    {kNotSupported, "cudaErrorNotSupported", "syncprove's stand-in runtime lacks this call"},
};

Description describe(Status status) {
  const auto* found = std::ranges::find(kDescriptions, status, &Description::status);
  return found != std::end(kDescriptions) ? *found : Description{status, "cudaErrorUnknown", "unknown error"};
}

}  // namespace

Status fail(Status status) { return last_error = status; }

Status lack(const char* name) {
  const std::lock_guard lock(state_mutex());
  report_problem(std::string("the program called ") + name + ", which the stand-in runtime lacks; record it on a GPU");
  return fail(kNotSupported);
}

CUDA_ENTRY Status cudaGetLastError() { return std::exchange(last_error, kSuccess); }
CUDA_ENTRY Status cudaPeekAtLastError() { return last_error; }
CUDA_ENTRY const char* cudaGetErrorName(Status status) { return describe(status).name; }
CUDA_ENTRY const char* cudaGetErrorString(Status status) { return describe(status).text; }
CUDA_ENTRY Status cuGetErrorName(Status status, const char** name) { return give(name, describe(status).name); }
CUDA_ENTRY Status cuGetErrorString(Status status, const char** text) { return give(text, describe(status).text); }

}  // namespace syncprove::recorder
