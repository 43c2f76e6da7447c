#include <sys/mman.h>

#include <cstring>

#include "recorder/stand_in/device.h"
#include "recorder/stand_in/stand_in.h"

namespace syncprove::recorder {
namespace {

struct Allocation {
  size_t bytes;
  PointerAttributes::Kind kind;
};

std::map<uint64_t, Allocation>& allocations() {
  static auto* const all = new std::map<uint64_t, Allocation>;
  return *all;
}

uint64_t number_of(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }

/// Pages cost nothing until they are touched, so a buffer that only kernels use may be larger than the host's memory.
Status allocate_as(PointerAttributes::Kind kind, void** result, size_t bytes) {
  if (bytes == 0) return give(result, nullptr);
  // The extra byte keeps the end of a buffer from being the start of another.
  void* memory = mmap(nullptr, bytes + 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) return fail(kOutOfMemory);
  const std::lock_guard lock(state_mutex());
  allocations()[number_of(memory)] = {bytes, kind};
  return give(result, memory);
}

}  // namespace

void* allocate(size_t bytes) {
  void* memory = nullptr;
  allocate_as(PointerAttributes::kDevice, &memory, bytes);
  return memory;
}

uint64_t allocation_of(uint64_t address) {
  auto found = allocations().upper_bound(address);
  if (found == allocations().begin()) return 0;
  --found;
  return address - found->first < found->second.bytes ? found->first : 0;
}

uint64_t size_of_allocation(uint64_t start) { return allocations().at(start).bytes; }

CUDA_ENTRY Status cudaMalloc(void** result, size_t bytes) {
  return allocate_as(PointerAttributes::kDevice, result, bytes);
}
CUDA_ENTRY Status cudaMallocHost(void** result, size_t bytes) {
  return allocate_as(PointerAttributes::kHost, result, bytes);
}
CUDA_ENTRY Status cudaMallocManaged(void** result, size_t bytes) {
  return allocate_as(PointerAttributes::kManaged, result, bytes);
}

CUDA_ENTRY Status cudaMallocPitch(void** result, size_t* pitch, size_t width, size_t height) {
  constexpr size_t kAlignment = 512;
  *pitch = (width + kAlignment - 1) / kAlignment * kAlignment;
  return cudaMalloc(result, *pitch * height);
}

CUDA_ENTRY Status cudaFree(void* memory) {
  if (memory == nullptr) return kSuccess;
  const std::lock_guard lock(state_mutex());
  record_interruption();
  const auto freed = allocations().extract(number_of(memory));
  if (freed.empty()) return fail(kInvalidValue);
  tensor_maps().note_upload(freed.key(), nullptr, freed.mapped().bytes);
  munmap(memory, freed.mapped().bytes + 1);
  return kSuccess;
}

CUDA_ENTRY Status cudaHostGetDevicePointer(void** result, void* memory) { return give(result, memory); }

CUDA_ENTRY Status cudaPointerGetAttributes(PointerAttributes* result, const void* pointer) {
  const std::lock_guard lock(state_mutex());
  const uint64_t start = allocation_of(number_of(pointer));
  const auto kind = start == 0 ? PointerAttributes::kUnregistered : allocations()[start].kind;
  return give(result,
              {kind, 0, start == 0 ? nullptr : pointer, kind == PointerAttributes::kDevice ? nullptr : pointer});
}

CUDA_ENTRY Status cudaMemcpy(void* to, const void* from, size_t bytes) {
  if (bytes == 0) return kSuccess;
  if (to == nullptr || from == nullptr) return fail(kInvalidValue);
  std::memmove(to, from, bytes);
  const std::lock_guard lock(state_mutex());
  record_interruption();
  if (allocation_of(number_of(to)) != 0) tensor_maps().note_upload(number_of(to), to, bytes);
  return kSuccess;
}

CUDA_ENTRY Status cudaMemcpy2D(char* to, size_t to_pitch, const char* from, size_t from_pitch, size_t width,
                               size_t height) {
  Status status = kSuccess;
  for (size_t row = 0; row < height && status == kSuccess; ++row)
    status = cudaMemcpy(to + row * to_pitch, from + row * from_pitch, width);
  return status;
}

CUDA_ENTRY Status cudaMemset(void* to, int value, size_t bytes) {
  if (bytes == 0) return kSuccess;
  if (to == nullptr) return fail(kInvalidValue);
  std::memset(to, value, bytes);
  const std::lock_guard lock(state_mutex());
  record_interruption();
  return kSuccess;
}

CUDA_ENTRY Status cudaMemset2D(char* to, size_t pitch, int value, size_t width, size_t height) {
  Status status = kSuccess;
  for (size_t row = 0; row < height && status == kSuccess; ++row) status = cudaMemset(to + row * pitch, value, width);
  return status;
}

}  // namespace syncprove::recorder
