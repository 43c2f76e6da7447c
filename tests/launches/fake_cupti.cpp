// A driver for an sm_90 device on which nothing runs, and its CUPTI, in one library. It is built with NVIDIA's headers,
// so the recorder reads the real layouts. With FAKE_CUPTI_TAKEN set, another tool has subscribed.
#include <cupti.h>
#include <dlfcn.h>

#include <cstdlib>
#include <cstring>
#include <map>
#include <set>
#include <string>
#include <vector>

struct CUfunc_st {
  CUmodule module;
  std::string name;
};

namespace {

#define CALLBACK(name) \
  { CUPTI_DRIVER_TRACE_CBID_##name, #name }
const std::map<uint32_t, const char*> kNames{CALLBACK(cuModuleLoadData), CALLBACK(cuLaunchKernel),
                                             CALLBACK(cuLaunchKernelEx), CALLBACK(cuTensorMapEncodeTiled),
                                             CALLBACK(cuMemcpyHtoD_v2)};

/// The offsets and sizes for the kernels of programs/kernels.cuh.
const std::map<std::string, std::vector<std::pair<size_t, size_t>>> kParameters{
    {"mirror", {{0, 8}}}, {"store_tiles", {{0, 4 * sizeof(CUtensorMap)}, {4 * sizeof(CUtensorMap), 8}}}};

CUpti_CallbackFunc subscriber = nullptr;
std::set<uint32_t> enabled;

CUresult announce(uint32_t number, const void* arguments, CUresult result = CUDA_SUCCESS) {
  for (const auto site : {CUPTI_API_ENTER, CUPTI_API_EXIT}) {
    const CUpti_CallbackData call{site, kNames.at(number), arguments, site == CUPTI_API_EXIT ? &result : nullptr};
    if (enabled.contains(number)) subscriber(nullptr, CUPTI_CB_DOMAIN_DRIVER_API, number, &call);
  }
  return result;
}

template <class T, class Value>
CUresult give(T* place, Value value) {
  *place = value;
  return CUDA_SUCCESS;
}

}  // namespace

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle*, CUpti_CallbackFunc callback, void*) {
  subscriber = callback;
  return std::getenv("FAKE_CUPTI_TAKEN") != nullptr ? CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED : CUPTI_SUCCESS;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain, uint32_t number, const char** name) {
  if (!kNames.contains(number)) return CUPTI_ERROR_INVALID_PARAMETER;
  *name = kNames.at(number);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableCallback(uint32_t, CUpti_SubscriberHandle, CUpti_CallbackDomain, CUpti_CallbackId number) {
  enabled.insert(number);
  return CUPTI_SUCCESS;
}

CUresult cuInit(unsigned) {
  if (const char* path = std::getenv("CUDA_INJECTION64_PATH"))
    reinterpret_cast<int (*)()>(dlsym(dlopen(path, RTLD_NOW), "InitializeInjection"))();
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext*, CUdevice) { return CUDA_SUCCESS; }
CUresult cuCtxSetCurrent(CUcontext) { return CUDA_SUCCESS; }
CUresult cuCtxSynchronize() { return CUDA_SUCCESS; }
CUresult cuKernelGetLibrary(CUlibrary*, CUkernel) { return CUDA_ERROR_INVALID_HANDLE; }
CUresult cuFuncGetName(const char** name, CUfunction function) { return give(name, function->name.c_str()); }
CUresult cuFuncGetModule(CUmodule* module, CUfunction function) { return give(module, function->module); }

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice) {
  return give(value, attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR ? 9 : 0);
}

CUresult cuMemAlloc(CUdeviceptr* address, size_t bytes) {
  return give(address, reinterpret_cast<CUdeviceptr>(std::aligned_alloc(128, bytes)));
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  return give(function, new CUfunc_st{module, name});
}

CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t* offset, size_t* bytes) {
  const auto& parameters = kParameters.at(function->name);
  if (index >= parameters.size()) return CUDA_ERROR_INVALID_VALUE;
  *offset = parameters[index].first;
  return give(bytes, parameters[index].second);
}

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  *module = reinterpret_cast<CUmodule>(new char);
  const cuModuleLoadData_params arguments{module, image};
  return announce(CUPTI_DRIVER_TRACE_CBID_cuModuleLoadData, &arguments);
}

CUresult cuMemcpyHtoD(CUdeviceptr to, const void* from, size_t bytes) {
  const cuMemcpyHtoD_v2_params arguments{to, from, bytes};
  return announce(CUPTI_DRIVER_TRACE_CBID_cuMemcpyHtoD_v2, &arguments);
}

CUresult cuTensorMapEncodeTiled(CUtensorMap* map, CUtensorMapDataType type, cuuint32_t rank, void* address,
                                const cuuint64_t* extents, const cuuint64_t* strides, const cuuint32_t* box,
                                const cuuint32_t* steps, CUtensorMapInterleave interleave, CUtensorMapSwizzle,
                                CUtensorMapL2promotion, CUtensorMapFloatOOBfill) {
  *map = {{reinterpret_cast<cuuint64_t>(address), strides[0], extents[0], box[0], box[1]}};
  const cuTensorMapEncodeTiled_params arguments{map, type, rank, address, extents, strides, box, steps, interleave};
  return announce(CUPTI_DRIVER_TRACE_CBID_cuTensorMapEncodeTiled, &arguments);
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned x, unsigned y,
                        unsigned z, unsigned shared, CUstream stream, void** separate, void** extra) {
  const cuLaunchKernel_params arguments{function, grid_x, grid_y, grid_z, x, y, z, shared, stream, separate, extra};
  return announce(CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, &arguments, x == 0 ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS);
}

CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction function, void** separate, void** extra) {
  const cuLaunchKernelEx_params arguments{config, function, separate, extra};
  return announce(CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx, &arguments);
}
