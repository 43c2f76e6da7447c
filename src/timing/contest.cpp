#include "timing/contest.h"

#include <fmt/core.h>

#include <algorithm>

#include "support/error.h"
#include "support/parallel.h"

namespace syncprove::timing {

using Role = Variant::Role;

const Variant& Contest::with_role(Role role) const {
  return *std::find_if(variants.begin(), variants.end(), [&](const Variant& variant) { return variant.role == role; });
}

std::optional<bool> Contest::has_same_output(const Variant& variant) const {
  if (with_role(Role::Control).mismatch || (!has_output && !variant.mismatch)) return std::nullopt;
  return !variant.mismatch;
}

Referee::Referee(const gpu::Driver& driver, gpu::Stopwatch& stopwatch, Rules rules)
    : driver_(driver), stopwatch_(stopwatch), rules_(std::move(rules)) {}

/// A build would use ptxas, whose code can differ from that of the driver's own compiler.
void Referee::assemble(Variant& variant, gpu::Launch& launch) const {
  launch = variant.launch;
  if (!variant.target.empty()) {
    if (!gpu::has_assembler()) return;
    // A target such as sm_90a runs on that very architecture alone.
    const bool is_specific = std::isalpha(static_cast<unsigned char>(variant.target.back())) != 0;
    gpu::Assembly assembly = gpu::assemble(launch.image, is_specific ? variant.target : driver_.architecture(), false);
    launch.image = std::move(assembly.cubin);
    variant.notes.insert(variant.notes.end(), assembly.warnings.begin(), assembly.warnings.end());
  }
  try {
    if (gpu::has_disassembler()) variant.opcodes = gpu::count_opcodes(gpu::disassemble(launch.image)[launch.kernel]);
  } catch (const InputError& error) {
    variant.notes.emplace_back(error.what());
  }
}

void Referee::load(std::vector<Variant>& variants) {
  loaded_.resize(variants.size());
  const auto attempt = [&](size_t i, const char* verb, const std::function<void()>& step) {
    if (!variants[i].was_timed()) return;
    rules_.show_progress(fmt::format("[{}/{}] {} {}", i + 1, variants.size(), verb, variants[i].launch.label));
    try {
      step();
    } catch (const InputError& error) {
      if (!rules_.drops_misfits) throw;
      variants[i].dropped = error.what();
    }
  };
  parallel_for(variants.size(), rules_.jobs,
               [&](size_t i) { attempt(i, "assembling", [&] { assemble(variants[i], loaded_[i].launch); }); });
  for (size_t i = 0; i < variants.size(); ++i) {
    attempt(i, "loading", [&] {
      loaded_[i] = stopwatch_.load(loaded_[i].launch);
      variants[i].resources = loaded_[i].resources;
      if (!loaded_[i].misfit.empty())
        throw InputError(fmt::format("{} does not fit the device: {}", variants[i].launch.label, loaded_[i].misfit));
    });
  }
}

gpu::Timings Referee::time(const std::vector<size_t>& indices) {
  std::vector<const gpu::Loaded*> kernels;
  kernels.reserve(indices.size());
  for (const size_t index : indices) kernels.push_back(&loaded_[index]);
  return stopwatch_.time(kernels, rules_.rounds, [&](unsigned round) {
    rules_.show_progress(fmt::format("[{}/{}] timing {} variants", round + 1, rules_.rounds, kernels.size()));
  });
}

Contest Referee::run(std::vector<Variant> variants) {
  load(variants);
  const auto first =
      std::find_if(variants.begin(), variants.end(), [](const Variant& variant) { return variant.was_timed(); });
  if (first == variants.end())
    throw InputError(fmt::format("no variant can run; for {}: {}", variants[0].launch.label, variants[0].dropped));
  baseline_ = first - variants.begin();
  first->role = Role::Baseline;
  Variant control = *first;
  control.role = Role::Control;
  control.launch.label = "A/A control";
  control.notes.clear();
  variants.insert(first + 1, std::move(control));
  loaded_.insert(loaded_.begin() + static_cast<ptrdiff_t>(baseline_) + 1, stopwatch_.load(loaded_[baseline_].launch));

  std::vector<size_t> running;
  for (size_t i = 0; i < variants.size(); ++i) {
    if (!variants[i].was_timed()) continue;
    rules_.show_progress(
        fmt::format("[{}/{}] comparing the output of {}", i + 1, variants.size(), variants[i].launch.label));
    variants[i].mismatch = stopwatch_.compare_output(loaded_[i]);
    running.push_back(i);
  }
  const gpu::Timings timings = time(running);
  for (size_t place = 0; place < running.size(); ++place) {
    Variant& variant = variants[running[place]];
    variant.microseconds = gpu::median(timings.microseconds[place]);
    variant.speedup = gpu::speedup(timings.microseconds[0], timings.microseconds[place]);
    variant.difference = gpu::judge(variant.speedup, variants[baseline_ + 1].speedup);
  }
  Contest contest{driver_.device_name(),
                  driver_.architecture(),
                  rules_.rounds,
                  timings.launches_per_sample,
                  stopwatch_.arguments().has_output(),
                  std::move(variants)};
  contest.in_place = stopwatch_.arguments().changed_in_place();
  return contest;
}

std::pair<gpu::Ratio, gpu::Difference> Referee::confirm(size_t variant) {
  const auto times = time({baseline_, baseline_ + 1, variant}).microseconds;
  const gpu::Ratio ratio = gpu::speedup(times[0], times[2]);
  return {ratio, gpu::judge(ratio, gpu::speedup(times[0], times[1]))};
}

}  // namespace syncprove::timing
