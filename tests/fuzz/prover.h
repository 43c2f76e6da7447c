// The `syncprove` command, seen as a user's script sees it.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "fuzz/hopper/target.h"
#include "oracle/oracle.h"
#include "support/files.h"

namespace syncprove::fuzz {

struct Tools {
  std::string syncprove;
  std::string nvcc;  ///< Empty to emit only PTX
  double seconds_per_command = 120;
  /// If not 0, most kernels are skipped once `check` or `fix` has spent this many seconds on them. The few that run
  /// into the limits on work take most of the time, and are seldom proved.
  double skip_after = 0;
};

/// What the command is told about the parameters.
enum class Promise : uint8_t { None, FixedTrips, EvenTrips, NoAlias };

/// Changes a launch as little as needed to keep the promise.
void keep(Promise promise, oracle::Launch& launch);

/// How a module is presented to the command.
struct Setup {
  std::vector<oracle::Dim3> blocks;  ///< The shapes with which the kernels are launched
  bool passes_blocks = false;        ///< With `--block`; otherwise the module states its shape, or the command guesses
  Promise promise = Promise::None;
  std::optional<hopper::Target> hopper;
  std::map<uint32_t, int32_t> sample;  ///< Values of some parameters, by index, under which proofs are checked again
  bool tests_global = false;  ///< Reports give that property's verdict and reasons, and kernels run on whole grids

  bool is_blackwell() const { return hopper && hopper->is_blackwell; }
  std::vector<std::string> flags() const;
  std::vector<std::string> sample_flags() const;
  /// A comment for the first line of a saved module, which `from_header` reads back.
  std::string header() const;
  static Setup from_header(const std::string& module);
};

enum class Verdict : uint8_t { Proved, Faulty, Unproved };

struct ReportedError {
  std::string rule;
  std::string message;
  std::vector<uint32_t> ptx_lines;
  std::optional<oracle::Launch> witness;
  std::vector<uint32_t> threads;
  std::string witness_text;
};

struct Report {
  Verdict verdict = Verdict::Unproved;
  std::optional<oracle::Dim3> block;
  std::vector<ReportedError> errors;
  std::string reason;  ///< The first one given for `unproved`
  bool is_shared_proved = false;
  bool leaves_arrays = false;           ///< It has a finding about bounds, of any severity
  std::vector<std::string> conditions;  ///< `proved_if`
};

/// Each method throws CommandFailure if the command does not do its job.
class Prover {
 public:
  explicit Prover(Tools tools);

  using Words = std::vector<std::string>;

  using Reports = std::map<std::string, Report>;  ///< By kernel name

  Reports check(const std::string& ptx, const Setup& setup, const Words& kernels, const Words& flags);
  /// Leaves out the kernels that it skips.
  Reports check_unless_slow(const std::string& ptx, const Setup& setup, const Words& kernels);
  std::string optimize(const std::string& ptx, const Setup& setup, const Words& kernels, int level);
  /// The module is unchanged if the kernel is skipped.
  std::string fix_unless_slow(const std::string& ptx, const Setup& setup, const std::string& kernel);

 private:
  /// Nothing if it is skipped.
  std::optional<std::string> run(Words words, const std::string& ptx, const Setup& setup, const Words& kernels,
                                 bool may_skip);

  Tools tools_;
  ScratchFolder folder_;
  Words standing_flags_{"-j", "1"};
};

}  // namespace syncprove::fuzz
