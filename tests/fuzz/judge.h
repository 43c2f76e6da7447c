// Sets the command's answers for a module against the oracle.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "fuzz/kernel.h"
#include "fuzz/prover.h"
#include "fuzz/trial.h"

namespace syncprove::fuzz {

/// How generated kernels become a module.
struct Recipe {
  Setup setup;
  bool states_block = false;  ///< With `.reqntid`
  bool uses_nvcc = false;
};

class Judge {
 public:
  explicit Judge(const Tools& tools) : prover_(tools), nvcc_(tools.nvcc) {}

  /// One judgement for each kernel. Throws CommandFailure.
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
