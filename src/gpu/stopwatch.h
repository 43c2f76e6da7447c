// Runs variants of one kernel on the same arguments, compares what they write, and times them.
#pragma once

#include <functional>
#include <optional>
#include <random>

#include "gpu/device_arguments.h"
#include "ir/kernel.h"

namespace syncprove::gpu {

struct Launch {
  std::string label;  ///< For messages
  std::string image;  ///< A cubin, or PTX for the driver to compile
  std::string kernel;
  ir::Shape grid;
  ir::Shape block;
  uint64_t dynamic_bytes = 0;
  std::optional<std::vector<uint64_t>> parameter_bytes;
  std::optional<ir::Shape> cluster;
};

struct Resources {
  int registers = 0;
  int local_bytes = 0;  ///< Spills and stack, for each thread
  uint64_t shared_bytes = 0;
  int resident_blocks = 0;
};

/// A kernel on the device.
struct Loaded {
  Launch launch;
  Handle function = nullptr;
  Resources resources;
  std::string misfit;  ///< Why the device cannot run it, or empty
};

struct Timings {
  unsigned launches_per_sample = 1;
  std::vector<std::vector<double>> microseconds;  ///< For one launch, by kernel and round
};

/// Every method throws InputError if a launch fails or passes the time limit. The device is of no use after that.
class Stopwatch {
 public:
  Stopwatch(const Driver& driver, Arguments arguments, bool is_cooperative, double limit_seconds, uint64_t seed);

  Loaded load(Launch launch) const;
  /// Runs it once on fresh arguments. What the first kernel leaves in the buffers is what the others are held to.
  std::optional<Mismatch> compare_output(const Loaded& kernel);
  const DeviceArguments& arguments() const { return arguments_; }
  /// Each round runs every kernel, in a new order and on fresh arguments.
  Timings time(const std::vector<const Loaded*>& kernels, unsigned rounds,
               const std::function<void(unsigned)>& on_round);

 private:
  void check_arguments(const Loaded& kernel) const;
  void run_once(const Loaded& kernel);
  void enqueue(const Loaded& kernel, unsigned copy);
  Handle capture(const Loaded& kernel, unsigned launches);
  /// The microseconds that `work` takes on the device.
  double measure(const Loaded& kernel, unsigned launches, const std::function<void()>& work) const;

  const Driver& driver_;
  DeviceArguments arguments_;
  const bool is_cooperative_;
  const double limit_seconds_;
  std::mt19937_64 random_;
  bool has_reference_ = false;
  Handle stream_ = nullptr;
  Handle start_ = nullptr;
  Handle stop_ = nullptr;
};

}  // namespace syncprove::gpu
