#pragma once

#include <memory>
#include <set>

#include "check/analysis.h"
#include "check/assumptions.h"
#include "check/findings.h"

namespace syncprove::check {

inline constexpr std::string_view kUniformLoadsAssumption =
    "nobody else writes global data that the kernel reads with plain loads at a uniform address";

struct Options {
  std::vector<ir::Shape> blocks;
  std::vector<ir::Shape> launched_blocks;  ///< Without `blocks`: what the launch sites in view use, as a guess
  std::optional<ir::Shape> grid;
  std::optional<uint64_t> dynamic_shared_bytes;
  std::optional<ir::Shape> cluster;
  values::Boxes boxes;
  std::vector<std::string> assumptions;
  std::set<std::string> allowed_rules;
  bool assume_no_alias = false;
  /// Whether to look for an `--assume` that would settle a kernel that is not proved.
  bool suggest_assumptions = true;
};

/// The findings for one block shape.
struct ShapeResult {
  ir::Shape shape;
  std::vector<std::unique_ptr<Analysis>> analyses;  ///< Several if an assumption is split into cases
  std::vector<Finding> findings;
  std::vector<std::string> allowed;  ///< What `--allow` turned into assumptions
  std::vector<std::string> reasons;  ///< Why it is unproved, other than findings
  values::Reliance reliance;
  Verdict verdict = Verdict::Proved;
};

struct Result {
  std::unique_ptr<Subject> subject;
  std::vector<Assumption> assumptions;
  /// For each of the options' assumptions, the name that keeps it from applying to this kernel, or empty.
  std::vector<std::string> unknown_names;
  std::vector<std::unique_ptr<Analysis>> analyses;
  KernelReport report;
};

/// Throws InputError if the options contradict the kernel.
Result check_kernel(ir::Kernel kernel, const Options& options);

ShapeResult check_shape(const Subject& subject, ir::Shape shape, const std::vector<Assumption>& assumptions,
                        const Options& options, bool shape_is_guess);

/// The analyses that together cover one shape under the assumptions.
std::vector<std::unique_ptr<Analysis>> analyse(const Subject& subject, ir::Shape shape,
                                               const std::vector<Assumption>& assumptions, const Options& options);

values::Launch launch_for(ir::Shape shape, const std::vector<Assumption>& assumptions, const Options& options);

/// Adds a finding, or folds it into one that has the same cause.
void add_finding(std::vector<Finding>& findings, Finding finding);

}  // namespace syncprove::check
