// The device that the stand-in poses as. Host code chooses kernels and grids by its figures, so they are those of the
// architecture's data-centre GPU.
#include "recorder/stand_in/device.h"

#include <algorithm>
#include <atomic>
#include <cstring>

#include "recorder/protocol.h"
#include "recorder/stand_in/stand_in.h"

namespace syncprove::recorder {
namespace {

constexpr int kCudaVersion = 13000, kKib = 1024, kClockKhz = 1'500'000;

DeviceProperties properties() {
  const int architecture = static_cast<int>(device_architecture()), major = architecture / 10;
  const int threads = architecture == 75 ? 1024 : most_shared_bytes() < 128 * kKib ? 1536 : 2048;
  return {.name = {"syncprove stand-in"},
          .memory_bytes = size_t{80} << 30,
          .shared_bytes = size_t{48} * kKib,
          .registers = 64 * kKib,
          .warp_size = 32,
          .pitch = INT32_MAX,
          .threads = 1024,
          .block = {1024, 1024, 64},
          .grid = {INT32_MAX, 65535, 65535},
          .constant_bytes = size_t{64} * kKib,
          .major = major,
          .minor = architecture % 10,
          .texture_alignment = 512,
          .texture_pitch_alignment = 32,
          .multiprocessors = major < 9    ? 108
                             : major == 9 ? 132
                                          : 148,
          .maps_host_memory = 1,
          .concurrent_kernels = 1,
          .copy_engines = 2,
          .unified_addressing = 1,
          .bus_width = 5120,
          .l2_bytes = 40 * kKib * kKib,
          .threads_per_multiprocessor = threads,
          .shared_bytes_per_multiprocessor = most_shared_bytes() + kKib,
          .registers_per_multiprocessor = 64 * kKib,
          .managed_memory = 1,
          .concurrent_managed_access = 1,
          .cooperative_launch = 1,
          .most_shared_bytes = most_shared_bytes(),
          .blocks_per_multiprocessor = 16,
          .reserved_shared_bytes = kKib,
          .memory_pools = 1,
          .cluster_launch = major >= 9};
}

/// By `cudaDeviceAttr`. Any other is a feature that the device does not have.
int64_t attribute_of(const DeviceProperties& device, int attribute) {
  // clang-format off
  const std::map<int, int64_t> values{
      {1, device.threads}, {2, device.block[0]}, {3, device.block[1]}, {4, device.block[2]},
      {5, device.grid[0]}, {6, device.grid[1]}, {7, device.grid[2]},
      {8, device.shared_bytes}, {9, device.constant_bytes}, {10, device.warp_size}, {11, device.pitch},
      {12, device.registers}, {13, kClockKhz}, {14, device.texture_alignment}, {16, device.multiprocessors},
      {19, device.maps_host_memory}, {31, device.concurrent_kernels}, {36, kClockKhz}, {37, device.bus_width},
      {38, device.l2_bytes}, {39, device.threads_per_multiprocessor}, {40, device.copy_engines},
      {41, device.unified_addressing}, {kMajor, device.major}, {kMinor, device.minor},
      {81, device.shared_bytes_per_multiprocessor}, {82, device.registers_per_multiprocessor},
      {83, device.managed_memory}, {89, device.concurrent_managed_access}, {95, device.cooperative_launch},
      {97, device.most_shared_bytes}, {106, device.blocks_per_multiprocessor}, {111, device.reserved_shared_bytes},
      {115, device.memory_pools}, {120, device.cluster_launch}};
  // clang-format on
  const auto found = values.find(attribute);
  return found == values.end() ? 0 : found->second;
}

Status select(int device) { return device == 0 ? kSuccess : fail(kInvalidDevice); }

int resident_blocks(int threads, size_t shared_bytes) {
  const DeviceProperties device = properties();
  return static_cast<int>(
      std::min<size_t>({static_cast<size_t>(device.blocks_per_multiprocessor),
                        static_cast<size_t>(device.threads_per_multiprocessor / std::max(threads, 1)),
                        device.shared_bytes_per_multiprocessor / (shared_bytes + kKib)}));
}

Handle the_context() {
  static Handle context = new_handle();
  return context;
}

}  // namespace

Handle new_handle() {
  // Small numbers name the default streams.
  static std::atomic<uintptr_t> last = 1024;
  return reinterpret_cast<Handle>(++last);
}

unsigned device_architecture() {
  const std::lock_guard lock(state_mutex());
  static const unsigned architecture = [] {
    constexpr unsigned kWithoutCode = 90;
    const char* asked = std::getenv(kDeviceVariable);
    unsigned chosen = asked == nullptr ? 0 : std::strtoul(asked, nullptr, 10);
    if (chosen == 0) chosen = newest_loaded_architecture();
    if (chosen == 0) chosen = kWithoutCode;
    report_note("there is no GPU, so no kernel ran: a stand-in runtime posed as sm_" + std::to_string(chosen) +
                ". Launches that depend on a kernel's results may be missing");
    return chosen;
  }();
  return architecture;
}

uint32_t most_shared_bytes() {
  const unsigned device = device_architecture();
  return kKib * (device < 80 ? 64 : device == 80 || device == 87 ? 163 : device < 90 || device >= 120 ? 99 : 227);
}

CUDA_ENTRY Status cudaGetDeviceCount(int* count) { return give(count, 1); }
CUDA_ENTRY Status cudaGetDevice(int* device) { return give(device, 0); }
CUDA_ENTRY Status cudaSetDevice(int device) { return select(device); }
CUDA_ENTRY Status cudaDriverGetVersion(int* version) { return give(version, kCudaVersion); }

CUDA_ENTRY Status cudaGetDeviceProperties(DeviceProperties* result, int device) {
  return device == 0 ? give(result, properties()) : select(device);
}

CUDA_ENTRY Status cudaDeviceGetAttribute(int* value, int attribute, int device) {
  return device == 0 ? give(value, static_cast<int>(attribute_of(properties(), attribute))) : select(device);
}

CUDA_ENTRY Status cudaMemGetInfo(size_t* free, size_t* total) {
  give(free, properties().memory_bytes);
  return give(total, properties().memory_bytes);
}

CUDA_ENTRY Status cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, Handle, int threads, size_t shared_bytes) {
  return give(blocks, resident_blocks(threads, shared_bytes));
}

CUDA_ENTRY Status cudaOccupancyMaxActiveClusters(int* clusters, Handle, const LaunchConfig* config) {
  const Launch launch = launch_of(*config, nullptr, nullptr);
  const auto volume = [](const Dim3& shape) { return std::max(static_cast<int>(shape[0] * shape[1] * shape[2]), 1); };
  return give(clusters, properties().multiprocessors * resident_blocks(volume(launch.block), launch.shared_bytes) /
                            volume(launch.cluster));
}

CUDA_ENTRY Status cudaOccupancyMaxPotentialClusterSize(int* blocks) { return give(blocks, 8); }

CUDA_ENTRY Status cuDeviceGet(int* device, int ordinal) { return ordinal == 0 ? give(device, 0) : select(ordinal); }

CUDA_ENTRY Status cuDeviceGetName(char* name, int room, int device) {
  std::snprintf(name, room, "%s", properties().name.data());
  return select(device);
}

CUDA_ENTRY Status cuCtxGetCurrent(Handle* context) { return give(context, the_context()); }

}  // namespace syncprove::recorder
