// Sets the command's answers for a module against the oracle.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "fuzz/kernel.h"
#include "fuzz/properties.h"
#include "fuzz/prover.h"

namespace syncprove::fuzz {

struct Judgement {
  std::string kernel;
  Verdict verdict = Verdict::Unproved;
  std::string reason;
  bool oracle_saw_fault = false;
  bool was_edited = false;
  bool was_restructured = false;
  int witnesses = 0;
  int runs = 0;
  int discarded_runs = 0;
  std::optional<Violation> violation;
};

/// How generated kernels become a module.
struct Recipe {
  Setup setup;
  bool states_block = false;  ///< With `.reqntid`
  bool uses_nvcc = false;
};

class Judge {
 public:
  explicit Judge(const Tools& tools) : prover_(tools), nvcc_(tools.nvcc) {}

  /// One judgement for each kernel. The launches depend on a kernel's name up to its first underscore, so variants of
  /// one kernel meet the same inputs. Throws CommandFailure.
  std::vector<Judgement> judge_module(const std::string& ptx, const Setup& setup);

  /// Likewise, in the order given, but a failure of the command is traced to the kernels that cause it and becomes
  /// their violation.
  std::vector<Judgement> judge_kernels(std::span<const Kernel> kernels, const Recipe& recipe);

  std::string module_text(std::span<const Kernel> kernels, const Recipe& recipe);

 private:
  Prover prover_;
  std::string nvcc_;
  ScratchFolder folder_;
};

}  // namespace syncprove::fuzz
