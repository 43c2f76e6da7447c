// Sets the command's answers for one kernel against the oracle.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "fuzz/properties.h"
#include "fuzz/prover.h"
#include "ptx/syntax.h"

namespace syncprove::fuzz {

struct Judgement {
  std::string kernel;
  Verdict verdict = Verdict::Unproved;
  std::string reason;
  bool was_skipped = false;
  bool oracle_saw_fault = false;
  bool was_edited = false;
  bool was_restructured = false;
  bool was_repaired = false;
  bool was_specialised = false;  ///< Checked again under `--param`
  bool is_conditional = false;   ///< Proved under the conditions that the report offers
  int witnesses = 0;
  int runs = 0;
  int discarded_runs = 0;
  std::optional<Violation> violation;
};

std::string describe(const oracle::Launch& launch);

/// Keeps the first violation, and does nothing more after it.
class Trial {
 public:
  Trial(const ptx::Module& module, const std::string& kernel, Report report, const Setup& setup);

  void replay_witnesses();
  /// Runs the kernel to test its verdict, its edited version, or both.
  void launch(const std::vector<Dim3>& blocks, bool tests_verdict, const oracle::Program* edited);
  /// An edit may rest on the flags only if a launch that contradicts them fails instead of racing.
  void launch_against_flags(const Dim3& block, const oracle::Program& edited);
  void launch_restructured(const oracle::Program& restructured);
  void launch_repaired(const oracle::Program& repaired);
  /// For the report on a proved kernel with the setup's sample of parameters.
  void judge_specialised(const Report& specialised);
  /// Whether a launch so far had a race that `--allow race` must not accept.
  bool has_volatile_race() const { return volatile_race_.has_value(); }
  void judge_allowing_races(const Report& lenient);

  const Report& report() const { return report_; }
  const Judgement& judgement() const { return judgement_; }

 private:
  oracle::Launch free_launch(int number, const Dim3& block) const;
  oracle::Launch promised_launch(int number, const std::vector<Dim3>& blocks) const;
  void test_verdict(const Run& run);
  void note(std::optional<Violation> violation, const oracle::Launch& launch);

  oracle::Program program_;
  uint64_t seed_;
  const Setup& setup_;
  Report report_;
  oracle::Fill shared_fill_ = oracle::Fill::Hash;
  std::optional<std::string> volatile_race_;
  Judgement judgement_;
};

}  // namespace syncprove::fuzz
