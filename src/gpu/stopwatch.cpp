#include "gpu/stopwatch.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <numeric>
#include <thread>
#include <utility>

#include "support/cuda_launch.h"
#include "support/error.h"

namespace syncprove::gpu {
namespace {

enum FunctionAttribute {
  kMaxThreads = 0,
  kStaticShared = 1,
  kLocalBytes = 3,
  kRegisters = 4,
  kMaxDynamicShared = 8,
  kLargeClusters = 14
};
constexpr unsigned kPortableCluster = 8;

/// A short kernel is launched many times from one graph, until the timer and the launch gaps no longer matter.
constexpr double kSampleMicroseconds = 2000;
constexpr unsigned kMaxLaunchesPerSample = 500;
/// Rounds are thrown away until the clocks have had this long to rise.
constexpr double kWarmUpMicroseconds = 100'000;
constexpr unsigned kMaxWarmUpRounds = 50;
/// Events resolve no less, and a time of 0 has no ratio.
constexpr double kLeastMicroseconds = 0.01;

}  // namespace

Stopwatch::Stopwatch(const Driver& driver, Arguments arguments, bool is_cooperative, double limit_seconds,
                     uint64_t seed)
    : driver_(driver),
      arguments_(driver, std::move(arguments)),
      is_cooperative_(is_cooperative),
      limit_seconds_(limit_seconds),
      random_(seed) {
  driver.call("cuStreamCreate", &stream_, 0U);
  driver.call("cuEventCreate", &start_, 0U);
  driver.call("cuEventCreate", &stop_, 0U);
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
    if (asked.cluster && asked.cluster->threads() > kPortableCluster)
      driver_.call("cuFuncSetAttribute", kernel.function, int{kLargeClusters}, 1);
    const uint64_t blocks = uint64_t{asked.grid.extent[0]} * asked.grid.extent[1] * asked.grid.extent[2],
                   room = uint64_t{driver_.multiprocessors()} * resources.resident_blocks;
    if (is_cooperative_ && blocks > room)
      kernel.misfit = fmt::format("a cooperative launch needs all of its {} blocks resident, and {} fit", blocks, room);
  }
  return kernel;
}

/// The driver copies as many bytes as the kernel declares, so a short argument must not reach it.
void Stopwatch::check_arguments(const Loaded& kernel) const {
  const Launch& launch = kernel.launch;
  const std::vector<Argument>& given = arguments_.list();
  std::vector<uint64_t> sizes = launch.parameter_bytes.value_or(std::vector<uint64_t>());
  if (!launch.parameter_bytes) {
    if (!driver_.has("cuFuncGetParamInfo"))
      throw InputError(
          fmt::format("{}: timing a cubin needs a driver for CUDA 12.4 or later; give its PTX", launch.label));
    for (size_t offset = 0, size = 0;
         driver_.attempt("cuFuncGetParamInfo", kernel.function, sizes.size(), &offset, &size) == 0;)
      sizes.push_back(size);
  }
  if (sizes.size() != given.size()) {
    throw InputError(fmt::format("{}: the kernel has {} parameters, but `--arg` gives {}", launch.label, sizes.size(),
                                 given.size()));
  }
  for (size_t i = 0; i < sizes.size(); ++i) {
    if (sizes[i] == given[i].bytes.size()) continue;
    throw InputError(fmt::format("{}: parameter {} has {} bytes, but `--arg {}` gives {}", launch.label, i, sizes[i],
                                 given[i].text, given[i].bytes.size()));
  }
}

void Stopwatch::enqueue(const Loaded& kernel, unsigned copy) {
  const Launch& launch = kernel.launch;
  std::vector<LaunchAttribute> attributes;
  if (launch.cluster) attributes.push_back({LaunchAttribute::kCluster, launch.cluster->extent});
  if (is_cooperative_) attributes.push_back({LaunchAttribute::kCooperative, {1}});
  const auto shared = static_cast<uint32_t>(launch.dynamic_bytes);
  const LaunchConfig config{launch.grid.extent,
                            launch.block.extent,
                            shared,
                            stream_,
                            attributes.data(),
                            static_cast<unsigned>(attributes.size())};
  std::vector<void*> pointers = arguments_.pointers(copy);
  void** const extra = nullptr;
  const auto &grid = config.grid, &block = config.block;
  // Older drivers have only the second.
  driver_.check(!attributes.empty()
                    ? driver_.attempt("cuLaunchKernelEx", &config, kernel.function, pointers.data(), extra)
                    : driver_.attempt("cuLaunchKernel", kernel.function, grid[0], grid[1], grid[2], block[0], block[1],
                                      block[2], shared, stream_, pointers.data(), extra),
                fmt::format("cannot launch {}", launch.label));
}

Handle Stopwatch::capture(const Loaded& kernel, unsigned launches) {
  Handle graph = nullptr, executable = nullptr;
  driver_.call("cuStreamBeginCapture_v2", stream_, 0);
  for (unsigned launch = 0; launch < launches; ++launch) enqueue(kernel, launch);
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

void Stopwatch::run_once(const Loaded& kernel) {
  measure(kernel, 1, [&] { enqueue(kernel, 0); });
}

std::optional<Mismatch> Stopwatch::compare_output(const Loaded& kernel) {
  arguments_.restore_all(stream_);
  run_once(kernel);
  if (std::exchange(has_reference_, true)) return arguments_.compare();
  arguments_.take_as_expected(stream_, [&] { run_once(kernel); });
  return std::nullopt;
}

Timings Stopwatch::time(const std::vector<const Loaded*>& kernels, unsigned rounds,
                        const std::function<void(unsigned)>& on_round) {
  arguments_.restore_all(stream_);
  const double once = measure(*kernels[0], 1, [&] { enqueue(*kernels[0], 0); });
  Timings timings{arguments_.make_copies(
                      static_cast<unsigned>(std::clamp<double>(kSampleMicroseconds / once, 1, kMaxLaunchesPerSample))),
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
      arguments_.restore_written(stream_);
      const double time =
          measure(*kernels[index], launches, [&] { driver_.call("cuGraphLaunch", graphs[index], stream_); });
      if (round >= warm_up) timings.microseconds[index].push_back(time);
    }
  }
  return timings;
}

}  // namespace syncprove::gpu
