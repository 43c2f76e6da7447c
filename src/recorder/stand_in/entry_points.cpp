// The driver's calls that programs look up at run time, and the tensor maps for which most do it.
#include <dlfcn.h>

#include <algorithm>
#include <cstring>

#include "recorder/stand_in/stand_in.h"

namespace syncprove::recorder {
namespace {

/// Null if the stand-in lacks it.
void* own_function(const std::string& name) {
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(&own_function), &self);
  static void* const library = dlopen(self.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
  void* function = dlsym(library, (name + "_v2").c_str());
  return function != nullptr ? function : dlsym(library, name.c_str());
}

/// The address comes first, as in the driver's own maps.
Status encode(void* map, void* address, uint32_t box, std::string layout = {}) {
  constexpr uint64_t kMark = 0x70616d'00'00'00'6e79;
  const std::array<uint64_t, kTensorMapBytes / sizeof(uint64_t)> words{reinterpret_cast<uintptr_t>(address), kMark, box,
                                                                       std::hash<std::string>()(layout)};
  std::memcpy(map, words.data(), kTensorMapBytes);
  const std::lock_guard lock(state_mutex());
  tensor_maps().add(map, box, std::move(layout));
  return kSuccess;
}

}  // namespace

CUDA_ENTRY Status cudaGetDriverEntryPoint(const char* name, void** result, uint64_t, int* outcome) {
  *result = own_function(name);
  if (outcome != nullptr) *outcome = *result == nullptr;
  return *result == nullptr ? lack(name) : kSuccess;
}

CUDA_ENTRY Status cudaGetDriverEntryPointByVersion(const char* name, void** result, unsigned, uint64_t flags,
                                                   int* outcome) {
  return cudaGetDriverEntryPoint(name, result, flags, outcome);
}

/// A library may ask for every call that there is, so one that is missing is no problem yet.
CUDA_ENTRY Status cuGetProcAddress_v2(const char* name, void** result, int, uint64_t, int* outcome) {
  *result = own_function(name);
  if (outcome != nullptr) *outcome = *result == nullptr;
  return *result == nullptr ? kNotFound : kSuccess;
}

/// Only NVIDIA's own runtime asks for these undocumented tables.
CUDA_ENTRY Status cuGetExportTable() {
  const std::lock_guard lock(state_mutex());
  report_problem("there is no GPU, and " + file_holding(__builtin_return_address(0)) +
                 " has a CUDA runtime of its own, for which nothing can stand in; link it with `-cudart shared` and "
                 "CUDA 13, as `SYNCPROVE_CUDART=shared syncprove nvcc` does");
  return kNoDevice;
}

CUDA_ENTRY Status cuTensorMapEncodeTiled(void* map, int type, uint32_t rank, void* address, const uint64_t* extents,
                                         const uint64_t* strides, const uint32_t* box, const uint32_t* steps,
                                         int interleave, int swizzle, int promotion, int fill) {
  constexpr uint32_t kMostRank = 5, kLongestSide = 256;
  const auto is_bad = [](uint32_t side) { return side == 0 || side > kLongestSide; };
  if (map == nullptr || rank == 0 || rank > kMostRank || std::any_of(box, box + rank, is_bad) ||
      std::any_of(steps + 1, steps + rank, is_bad))
    return kInvalidValue;
  const TiledMap tiled{map, type, rank, address, extents, strides, box, steps, interleave, swizzle, promotion, fill};
  return encode(map, address, box_bytes(tiled), layout_text(tiled));
}

CUDA_ENTRY Status cuTensorMapEncodeIm2col(void* map, int type, uint32_t, void* address, const uint64_t*,
                                          const uint64_t*, const int*, const int*, uint32_t channels, uint32_t pixels,
                                          const uint32_t*, int interleave) {
  if (map == nullptr) return kInvalidValue;
  return encode(map, address,
                box_bytes(Im2colMap{.type = type, .channels = channels, .pixels = pixels, .interleave = interleave}));
}

CUDA_ENTRY Status cuTensorMapReplaceAddress(void** map, void* address) { return give(map, address); }

}  // namespace syncprove::recorder
