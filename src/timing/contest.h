// Variants of one kernel, timed against the first of them. `bench` and `tune` differ in who enters.
#pragma once

#include "diagnose/findings.h"
#include "gpu/machine_code.h"
#include "gpu/statistics.h"
#include "gpu/stopwatch.h"

namespace syncprove::timing {

struct Variant {
  enum class Role : uint8_t {
    Baseline,
    Control,  ///< The baseline, loaded a second time
    Candidate,
    Ceiling,  ///< Racy on purpose: its time bounds a gain, and its output means nothing
  };

  bool was_timed() const { return dropped.empty(); }

  gpu::Launch launch;  ///< Its image is PTX, unless the user gave a cubin
  Role role = Role::Candidate;
  std::string target;  ///< Of the PTX; empty for a cubin
  std::optional<check::Verdict> verdict;
  std::optional<unsigned> block_barriers;
  std::vector<std::string> notes;
  std::string dropped;  ///< Why it is not launched

  // The results.
  gpu::Resources resources;
  gpu::Mix opcodes;  ///< Empty without ptxas and nvdisasm
  std::optional<gpu::Mismatch> mismatch;
  double microseconds = 0;
  gpu::Ratio speedup;
  gpu::Difference difference = gpu::Difference::Unclear;
};

struct Contest {
  const Variant& with_role(Variant::Role role) const;
  /// Whether a variant's output is the baseline's, or nothing if that cannot be told.
  std::optional<bool> has_same_output(const Variant& variant) const;

  std::string device;
  std::string architecture;
  unsigned rounds = 0;
  unsigned launches_per_sample = 0;
  bool has_output = false;
  std::vector<Variant> variants;
  std::optional<size_t> chosen;  ///< By `tune`
  std::set<size_t> in_place;     ///< The arguments of which each launch has a fresh copy
  std::vector<std::string> remarks;
};

struct Rules {
  unsigned rounds = 0;
  unsigned jobs = 1;
  /// A variant that cannot be built or loaded, or does not fit the device, is dropped instead of being an error.
  bool drops_misfits = false;
  std::function<void(const std::string&)> show_progress;
};

class Referee {
 public:
  Referee(const gpu::Driver& driver, gpu::Stopwatch& stopwatch, Rules rules);

  /// The first variant that is launched becomes the baseline, and gets a control. Throws InputError.
  Contest run(std::vector<Variant> variants);
  /// Times one variant against the baseline anew. The best of many owes part of its lead to luck; this does not.
  std::pair<gpu::Ratio, gpu::Difference> confirm(size_t variant);

 private:
  void assemble(Variant& variant, gpu::Launch& launch) const;
  void load(std::vector<Variant>& variants);
  gpu::Timings time(const std::vector<size_t>& indices);

  const gpu::Driver& driver_;
  gpu::Stopwatch& stopwatch_;
  const Rules rules_;
  std::vector<gpu::Loaded> loaded_;  ///< By variant
  size_t baseline_ = 0;              ///< The control follows it
};

}  // namespace syncprove::timing
