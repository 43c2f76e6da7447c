#include "gpu/stopwatch.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <numeric>
#include <thread>

#include "support/error.h"

namespace syncprove::gpu {
namespace {

enum FunctionAttribute { kMaxThreads = 0, kStaticShared = 1, kLocalBytes = 3, kRegisters = 4, kMaxDynamicShared = 8 };

/// A short kernel is launched many times from one graph, until the timer and the launch gaps no longer matter.
constexpr double kSampleMicroseconds = 2000;
constexpr unsigned kMaxLaunchesPerSample = 500;
/// Rounds are thrown away until the clocks have had this long to rise.
constexpr double kWarmUpMicroseconds = 100'000;
constexpr unsigned kMaxWarmUpRounds = 50;
/// Events resolve no less, and a time of 0 has no ratio.
constexpr double kLeastMicroseconds = 0.01;

}  // namespace

Stopwatch::Stopwatch(const Driver& driver, std::vector<Argument> arguments, double limit_seconds, uint64_t seed)
    : driver_(driver), arguments_(std::move(arguments)), limit_seconds_(limit_seconds), random_(seed) {
  driver.call("cuStreamCreate", &stream_, 0U);
  driver.call("cuEventCreate", &start_, 0U);
  driver.call("cuEventCreate", &stop_, 0U);
  for (size_t index = 0; index < arguments_.size(); ++index) {
    for (auto& [offset, content] : arguments_[index].buffers) {
      Buffer& buffer = buffers_.emplace_back(Buffer{index, content.size()});
      for (DeviceAddress* address : {&buffer.address, &buffer.original}) {
        driver.check(driver.attempt("cuMemAlloc_v2", address, buffer.bytes),
                     fmt::format("cannot allocate `--arg {}` twice on the GPU", arguments_[index].text));
      }
      driver.call("cuMemcpyHtoD_v2", buffer.original, static_cast<const void*>(content.data()), buffer.bytes);
      std::memcpy(&arguments_[index].bytes[offset], &buffer.address, sizeof(buffer.address));
      buffer.expected = std::move(content);
    }
  }
}

Loaded Stopwatch::load(Launch launch) const {
  Loaded kernel{std::move(launch)};
  const Launch& asked = kernel.launch;
  Handle module = nullptr;
  driver_.check(driver_.attempt("cuModuleLoadData", &module, static_cast<const void*>(asked.image.c_str())),
                fmt::format("cannot load {} on this {} GPU", asked.label, driver_.architecture()));
  driver_.check(driver_.attempt("cuModuleGetFunction", &kernel.function, module, asked.kernel.c_str()),
                fmt::format("cannot find `{}` in {}", asked.kernel, asked.label));
  check_arguments(kernel);
  const auto attribute = [&](int which) {
    int value = 0;
    driver_.call("cuFuncGetAttribute", &value, which, kernel.function);
    return value;
  };
  Resources& resources = kernel.resources;
  resources = {attribute(kRegisters), attribute(kLocalBytes), attribute(kStaticShared) + asked.dynamic_bytes};
  const auto threads = static_cast<int>(asked.block.threads());
  if (resources.shared_bytes > driver_.shared_limit()) {
    kernel.misfit = fmt::format("it needs {} bytes of shared memory, and a block can have {}", resources.shared_bytes,
                                driver_.shared_limit());
  } else if (threads > attribute(kMaxThreads)) {
    kernel.misfit = fmt::format("it can run at most {} threads in a block, with {} registers each",
                                attribute(kMaxThreads), resources.registers);
  } else {
    driver_.call("cuFuncSetAttribute", kernel.function, int{kMaxDynamicShared}, static_cast<int>(asked.dynamic_bytes));
    driver_.call("cuOccupancyMaxActiveBlocksPerMultiprocessor", &resources.resident_blocks, kernel.function, threads,
                 size_t{asked.dynamic_bytes});
  }
  return kernel;
}

/// The driver copies as many bytes as the kernel declares, so a short argument must not reach it.
void Stopwatch::check_arguments(const Loaded& kernel) const {
  const Launch& launch = kernel.launch;
  std::vector<uint64_t> sizes = launch.parameter_bytes.value_or(std::vector<uint64_t>());
  if (!launch.parameter_bytes) {
    if (!driver_.has("cuFuncGetParamInfo"))
      throw InputError(
          fmt::format("{}: timing a cubin needs a driver for CUDA 12.4 or later; give its PTX", launch.label));
    for (size_t offset = 0, size = 0;
         driver_.attempt("cuFuncGetParamInfo", kernel.function, sizes.size(), &offset, &size) == 0;)
      sizes.push_back(size);
  }
  if (sizes.size() != arguments_.size()) {
    throw InputError(fmt::format("{}: the kernel has {} parameters, but `--arg` gives {}", launch.label, sizes.size(),
                                 arguments_.size()));
  }
  for (size_t i = 0; i < sizes.size(); ++i) {
    if (sizes[i] == arguments_[i].bytes.size()) continue;
    throw InputError(fmt::format("{}: parameter {} has {} bytes, but `--arg {}` gives {}", launch.label, i, sizes[i],
                                 arguments_[i].text, arguments_[i].bytes.size()));
  }
}

void Stopwatch::restore_buffers(bool all) const {
  for (const Buffer& buffer : buffers_) {
    if (all || buffer.is_written)
      driver_.call("cuMemcpyDtoDAsync_v2", buffer.address, buffer.original, buffer.bytes, stream_);
  }
}

void Stopwatch::enqueue(const Loaded& kernel) {
  std::vector<void*> pointers;
  pointers.reserve(arguments_.size());
  for (Argument& argument : arguments_) pointers.push_back(argument.bytes.data());
  const auto& [grid, block] = std::pair(kernel.launch.grid.extent, kernel.launch.block.extent);
  driver_.check(driver_.attempt("cuLaunchKernel", kernel.function, grid[0], grid[1], grid[2], block[0], block[1],
                                block[2], static_cast<unsigned>(kernel.launch.dynamic_bytes), stream_, pointers.data(),
                                static_cast<void**>(nullptr)),
                fmt::format("cannot launch {}", kernel.launch.label));
}

Handle Stopwatch::capture(const Loaded& kernel, unsigned launches) {
  Handle graph = nullptr, executable = nullptr;
  driver_.call("cuStreamBeginCapture_v2", stream_, 0);
  for (unsigned launch = 0; launch < launches; ++launch) enqueue(kernel);
  driver_.call("cuStreamEndCapture", stream_, &graph);
  driver_.call("cuGraphInstantiateWithFlags", &executable, graph, 0ULL);
  return executable;
}

double Stopwatch::measure(const Loaded& kernel, unsigned launches, const std::function<void()>& work) const {
  driver_.call("cuEventRecord", start_, stream_);
  work();
  driver_.call("cuEventRecord", stop_, stream_);
  const auto began = std::chrono::steady_clock::now();
  int status = 0;
  while ((status = driver_.attempt("cuEventQuery", stop_)) == Driver::kNotReady) {
    if (std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count() > limit_seconds_ * launches) {
      throw InputError(fmt::format("{} is still running after {} s; if it is meant to, raise `--timeout`",
                                   kernel.launch.label, limit_seconds_));
    }
    std::this_thread::sleep_for(std::chrono::microseconds(20));
  }
  driver_.check(status, fmt::format("{} failed on the GPU; check the sizes of the buffers and of `--shared`",
                                    kernel.launch.label));
  float milliseconds = 0;
  driver_.call("cuEventElapsedTime", &milliseconds, start_, stop_);
  return std::max(kLeastMicroseconds, 1000.0 * milliseconds / launches);
}

std::optional<Mismatch> Stopwatch::compare_output(const Loaded& kernel) {
  restore_buffers(true);
  measure(kernel, 1, [&] { enqueue(kernel); });
  std::optional<Mismatch> mismatch;
  std::string found;
  for (Buffer& buffer : buffers_) {
    found.resize(buffer.bytes);
    driver_.call("cuMemcpyDtoH_v2", static_cast<void*>(found.data()), buffer.address, buffer.bytes);
    if (found == buffer.expected) continue;
    buffer.is_written = true;
    if (!has_reference_) {
      buffer.expected = found;
    } else if (!mismatch) {
      const auto first = std::mismatch(found.begin(), found.end(), buffer.expected.begin()).first - found.begin();
      mismatch = {buffer.argument, static_cast<uint64_t>(first),
                  std::inner_product(found.begin(), found.end(), buffer.expected.begin(), uint64_t{0}, std::plus<>(),
                                     std::not_equal_to<>())};
    }
  }
  has_reference_ = true;
  return mismatch;
}

bool Stopwatch::has_output() const {
  return std::any_of(buffers_.begin(), buffers_.end(), [](const Buffer& buffer) { return buffer.is_written; });
}

Timings Stopwatch::time(const std::vector<const Loaded*>& kernels, unsigned rounds,
                        const std::function<void(unsigned)>& on_round) {
  restore_buffers(true);
  const double once = measure(*kernels[0], 1, [&] { enqueue(*kernels[0]); });
  Timings timings{static_cast<unsigned>(std::clamp<double>(kSampleMicroseconds / once, 1, kMaxLaunchesPerSample)),
                  std::vector<std::vector<double>>(kernels.size())};
  const unsigned launches = timings.launches_per_sample;
  std::vector<Handle> graphs;
  graphs.reserve(kernels.size());
  for (const Loaded* kernel : kernels) graphs.push_back(capture(*kernel, launches));
  const auto warm_up = static_cast<unsigned>(std::clamp<double>(
      kWarmUpMicroseconds / (once * launches * static_cast<double>(kernels.size())), 1, kMaxWarmUpRounds));
  std::vector<size_t> order(kernels.size());
  std::iota(order.begin(), order.end(), 0);
  for (unsigned round = 0; round < warm_up + rounds; ++round) {
    on_round(std::max(round, warm_up) - warm_up);
    std::shuffle(order.begin(), order.end(), random_);
    for (const size_t index : order) {
      restore_buffers(false);
      const double time =
          measure(*kernels[index], launches, [&] { driver_.call("cuGraphLaunch", graphs[index], stream_); });
      if (round >= warm_up) timings.microseconds[index].push_back(time);
    }
  }
  return timings;
}

}  // namespace syncprove::gpu
