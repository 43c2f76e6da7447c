// A libcuda.so.1 whose device is the oracle, so that `bench` and `tune` run for real with no GPU. A launch takes a
// microsecond for each thousand steps. These variables steer it:
//
//   FAKE_CUDA_LOG     a file that receives each launched kernel's first line, tensor map, attribute and fault
//   FAKE_CUDA_FAULT   `absent`: there is no device; `hang`: no launch ends; `crash`: every launch fails
//   FAKE_CUDA_INPUTS  if set, the log gets the first byte that each launch of a graph finds in its first argument
//   FAKE_CUDA_NOISE   the share by which a time may be off
#include <cstdlib>
#include <cstring>
#include <deque>
#include <fstream>
#include <map>
#include <random>
#include <string>
#include <utility>

#include "oracle/oracle.h"
#include "oracle/program.h"
#include "ptx/parser.h"
#include "support/cuda_launch.h"

namespace {

using namespace syncprove;

enum Status {
  kSuccess = 0,
  kInvalid = 1,
  kNoDevice = 100,
  kBadImage = 200,
  kNotFound = 500,
  kNotReady = 600,
  kFailed = 719
};
constexpr int kSharedLimit = 100 << 10, kDefaultSharedLimit = 48 << 10;

struct Kernel {
  std::optional<ptx::Module> module;  ///< Nothing for machine code, which takes two pointers and does nothing
  const ptx::Function* function = nullptr;
  int dynamic_limit = kDefaultSharedLimit;
  double microseconds = 1;
  bool has_run = false;
};

struct Device {
  std::deque<Kernel> kernels;
  std::map<uint64_t, std::string> memory;
  std::deque<double> numbers;  ///< The times of events, and the lengths of graphs
  double* capture = nullptr;
  std::map<double*, std::vector<uint64_t>> inputs;  ///< By graph: the first argument of each launch
  double clock = 0;
  bool has_failed = false;
  std::mt19937 random;
} device;

std::string setting(const char* name) { return std::getenv(name) == nullptr ? "" : std::getenv(name); }

void log(const std::string& line) { std::ofstream(setting("FAKE_CUDA_LOG"), std::ios::app) << line << '\n'; }

void advance(double microseconds) {
  const double noise = std::atof(setting("FAKE_CUDA_NOISE").c_str());
  device.clock += microseconds * (1 + noise * std::uniform_real_distribution(-1.0, 1.0)(device.random));
}

int static_bytes(const Kernel& kernel) {
  uint64_t bytes = 0;
  for (size_t i = 0; kernel.module && i < kernel.function->declarations.size(); ++i) {
    if (kernel.function->declarations[i].space == "shared")
      bytes += ptx::size_in_bytes(kernel.function->declarations[i]);
  }
  return static_cast<int>(bytes);
}

void note_findings(const oracle::Outcome& outcome) {
  using oracle::Event;
  for (const oracle::Finding& finding : outcome.findings) {
    if (finding.event != Event::ExitBeforeBarrier) log("fault: " + oracle::describe(finding));
    device.has_failed |=
        finding.event == Event::Trap || finding.event == Event::OutOfBounds || finding.event == Event::Deadlock;
  }
}

/// Null unless that many bytes are there.
char* bytes_at(uint64_t address, size_t bytes) {
  auto buffer = device.memory.upper_bound(address);
  const bool is_inside =
      buffer != device.memory.begin() && (--buffer, address + bytes <= buffer->first + buffer->second.size());
  return is_inside ? &buffer->second[address - buffer->first] : nullptr;
}

int copy(void* to, const void* from, size_t bytes) {
  return to == nullptr || from == nullptr ? kInvalid : (std::memcpy(to, from, bytes), kSuccess);
}

void write_back(const oracle::Outcome& outcome) {
  for (const auto& [address, word] : outcome.global_words)
    device.has_failed |= copy(bytes_at(address, 4), &word, 4) != kSuccess;
}

void run(Kernel& kernel, oracle::Launch launch, void** parameters) {
  std::string text = *kernel.module->text;
  // The oracle lacks this register.
  constexpr std::string_view kSize = "%dynamic_smem_size";
  for (size_t at = 0; (at = text.find(kSize)) != std::string::npos;)
    text.replace(at, kSize.size(), std::to_string(launch.dynamic_shared_bytes));
  log("launch: " + text.substr(0, text.find('\n')));
  for (const ptx::Declaration& parameter : kernel.function->parameters) {
    const auto* bytes = static_cast<const uint8_t*>(*parameters++);
    launch.parameters.emplace_back(bytes, bytes + ptx::size_in_bytes(parameter));
  }
  for (const auto& [address, content] : device.memory) {
    for (size_t at = 0; at + 4 <= content.size(); at += 4)
      std::memcpy(&launch.global_words[address + at], &content[at], 4);
  }
  const oracle::Program program = oracle::load(ptx::parse(text, "image"), kernel.function->name);
  const auto [width, height, depth] = launch.grid;
  kernel.microseconds = 0;
  for (uint32_t block = 0; block < width * height * depth; ++block) {
    launch.block_index = {block % width, block / width % height, block / width / height};
    launch.seed = block;
    const oracle::Outcome outcome = oracle::run(program, launch);
    note_findings(outcome);
    write_back(outcome);
    kernel.microseconds += static_cast<double>(outcome.steps) / 1000;
  }
}

template <class Value>
int give(Value* place, Value value) {
  *place = value;
  return kSuccess;
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

int cuInit(unsigned) { return setting("FAKE_CUDA_FAULT") == "absent" ? kNoDevice : kSuccess; }
int cuGetErrorString(int, const char** text) { return give<const char*>(text, "the fake driver says no"); }
int cuDeviceGet(int* number, int) { return give(number, 0); }
int cuDevicePrimaryCtxRetain(void**, int) { return kSuccess; }
int cuCtxSetCurrent(void*) { return kSuccess; }
int cuStreamCreate(void**, unsigned) { return kSuccess; }

int cuDeviceGetName(char* name, int size, int) {
  std::strncpy(name, "Oracle", size);
  return kSuccess;
}

int cuDeviceGetAttribute(int* value, int which, int) {
  return give(value, which == 75 ? 8 : which == 76 ? 0 : which == 16 ? 2 : kSharedLimit);
}

int cuMemAlloc_v2(uint64_t* address, size_t bytes) {
  *address = (device.memory.size() + 1) << 32;
  device.memory[*address].resize(bytes);
  return kSuccess;
}

int cuMemcpyHtoD_v2(uint64_t to, const void* from, size_t bytes) { return copy(bytes_at(to, bytes), from, bytes); }
int cuMemcpyDtoH_v2(void* to, uint64_t from, size_t bytes) { return copy(to, bytes_at(from, bytes), bytes); }

int cuMemcpyDtoDAsync_v2(uint64_t to, uint64_t from, size_t bytes, void*) {
  return copy(bytes_at(to, bytes), bytes_at(from, bytes), bytes);
}

int cuModuleLoadData(void** module, const void* image) try {
  Kernel& kernel = device.kernels.emplace_back();
  if (*static_cast<const char*>(image) != '\x7f') kernel.module = ptx::parse(static_cast<const char*>(image), "image");
  return give<void*>(module, &kernel);
} catch (const std::exception&) {
  return kBadImage;
}

int cuModuleGetFunction(void** function, void* module, const char* name) {
  Kernel& kernel = *static_cast<Kernel*>(*function = module);
  for (size_t i = 0; kernel.module && i < kernel.module->functions.size(); ++i) {
    if (kernel.module->functions[i].name == name) kernel.function = &kernel.module->functions[i];
  }
  return kernel.module && kernel.function == nullptr ? kNotFound : kSuccess;
}

int cuFuncGetParamInfo(void*, size_t index, size_t*, size_t* size) {
  return index < 2 ? give<size_t>(size, 8) : kInvalid;
}

int cuFuncGetAttribute(int* value, int which, void* function) {
  return give(value, std::array{1024, static_bytes(*static_cast<Kernel*>(function)), 0, 0, 32}.at(which));
}

int cuFuncSetAttribute(void* function, int, int value) {
  return give(&static_cast<Kernel*>(function)->dynamic_limit, value);
}

int cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, void* function, int threads, size_t bytes) {
  return give(blocks,
              std::min(2048 / threads, kSharedLimit / std::max(1, static_bytes(*static_cast<Kernel*>(function)) +
                                                                      static_cast<int>(bytes))));
}

int cuLaunchKernel(void* function, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz,
                   unsigned shared, void*, void** parameters, void**) try {
  Kernel& kernel = *static_cast<Kernel*>(function);
  const oracle::Launch launch{.block = {bx, by, bz}, .grid = {gx, gy, gz}, .dynamic_shared_bytes = shared};
  if (static_cast<int>(shared) > kernel.dynamic_limit ||
      (kernel.module && kernel.function->reqntid && kernel.function->reqntid->extent != launch.block))
    return kInvalid;
  if (device.capture != nullptr) {
    if (kernel.module && !kernel.function->parameters.empty() &&
        ptx::size_in_bytes(kernel.function->parameters[0]) == 8)
      device.inputs[device.capture].push_back(*static_cast<uint64_t*>(parameters[0]));
    return give(device.capture, *device.capture + kernel.microseconds);
  }
  // Only a kernel's first run has its output looked at.
  if (kernel.module && !std::exchange(kernel.has_run, true)) run(kernel, launch, parameters);
  advance(kernel.microseconds);
  return kSuccess;
} catch (const std::exception& error) {
  log(std::string("fault: ") + error.what());
  return kFailed;
}

int cuLaunchKernelEx(const LaunchConfig* config, void* function, void** parameters, void**) {
  for (unsigned i = 0; i < config->attribute_count && device.capture == nullptr; ++i)
    log("attribute: " + std::to_string(config->attributes[i].id) + " " +
        std::to_string(config->attributes[i].value[0]));
  const auto &grid = config->grid, &block = config->block;
  return cuLaunchKernel(function, grid[0], grid[1], grid[2], block[0], block[1], block[2], config->shared_bytes,
                        nullptr, parameters, nullptr);
}

/// The map is its address alone.
int cuTensorMapEncodeTiled(void* map, int type, uint32_t rank, uint64_t address, const uint64_t* extents,
                           const uint64_t* strides, const uint32_t* box, const uint32_t*, int, int swizzle, int, int) {
  std::string line = "map: " + std::to_string(type) + " " + std::to_string(swizzle);
  for (uint32_t i = 0; i < rank; ++i)
    line += " " + std::to_string(extents[i]) + "/" + std::to_string(box[i]) + "/" +
            std::to_string(i == 0 ? 0 : strides[i - 1]);
  log(line);
  return bytes_at(address, 1) == nullptr ? kInvalid : copy(map, &address, sizeof address);
}

int cuStreamBeginCapture_v2(void*, int) { return give(&device.capture, &device.numbers.emplace_back()); }
int cuStreamEndCapture(void*, void** graph) { return give<void*>(graph, std::exchange(device.capture, nullptr)); }
int cuGraphInstantiateWithFlags(void** executable, void* graph, unsigned long long) { return give(executable, graph); }

int cuGraphLaunch(void* graph, void*) {
  advance(*static_cast<double*>(graph));
  // Each launch of the graph is taken to spoil its input.
  std::string found;
  for (const uint64_t address :
       setting("FAKE_CUDA_INPUTS").empty() ? std::vector<uint64_t>() : device.inputs[static_cast<double*>(graph)])
    found += " " + std::to_string(std::exchange(*bytes_at(address, 1), 0));
  if (!found.empty()) log("inputs:" + found);
  return kSuccess;
}

int cuEventCreate(void** event, unsigned) { return give<void*>(event, &device.numbers.emplace_back()); }
int cuEventRecord(void* event, void*) { return give(static_cast<double*>(event), device.clock); }

int cuEventQuery(void*) {
  const std::string fault = setting("FAKE_CUDA_FAULT");
  return fault == "hang" ? kNotReady : fault == "crash" || device.has_failed ? kFailed : kSuccess;
}

int cuEventElapsedTime(float* milliseconds, void* start, void* stop) {
  return give(milliseconds, static_cast<float>((*static_cast<double*>(stop) - *static_cast<double*>(start)) / 1000));
}

}  // extern "C"
#pragma GCC visibility pop
