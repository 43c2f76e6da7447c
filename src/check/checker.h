#pragma once

#include <memory>
#include <set>

#include "check/analysis.h"
#include "check/assumptions.h"
#include "check/edit_basis.h"
#include "check/obligation.h"
#include "check/verdict.h"

namespace syncprove::check {

struct Options {
  std::vector<ir::Shape> blocks;
  std::vector<ir::Shape> launched_blocks;  ///< Without `blocks`: what the launch sites in view use, as a guess
  /// Launches that a program was seen to make. Without `blocks`, their shapes, clusters, boxes and shared sizes are facts,
  /// and their grids and parameters are samples.
  std::vector<ir::Launch> recorded;
  std::optional<ir::Shape> grid;
  std::optional<uint64_t> dynamic_shared_bytes;
  std::optional<ir::Shape> cluster;
  values::Boxes boxes;
  std::vector<std::string> assumptions;
  std::vector<std::string> entry_limits;  ///< Assumptions that an edit makes for its own sake, and checks at entry
  std::set<std::string> allowed_rules;
  bool assume_no_alias = false;
  /// Whether to look for an `--assume` that would settle a kernel that is not proved.
  bool suggest_assumptions = true;
  bool seeks_unwritten_reads = true;
  bool keeps_queries = false;  ///< For a dump
};

/// The obligations for one block shape.
struct ShapeResult {
  ir::Shape shape;
  std::vector<std::unique_ptr<Analysis>> analyses;  ///< Several if an assumption is split into cases
  std::vector<Obligation> obligations;

  Verdict verdict() const { return fold(obligations, {&shape, 1}).overall(); }
};

struct Result {
  std::unique_ptr<Subject> subject;
  Options options;
  std::vector<Assumption> assumptions;
  /// For each of the options' assumptions, the name that keeps it from applying to this kernel, or empty.
  std::vector<std::string> unknown_names;
  std::vector<ir::Shape> shapes;
  bool shape_is_guess = false;
  std::vector<std::unique_ptr<Analysis>> analyses;
  std::vector<Obligation> obligations;
  std::optional<std::string> suggestion;  ///< An `--assume` under which it is proved
  mutable std::unique_ptr<EditBasis> known_basis;

  Verdicts verdicts() const { return fold(obligations, shapes); }
  Verdict verdict() const { return verdicts().overall(); }
  /// It is made when first asked for. A guessed shape is taken as given.
  const EditBasis& edit_basis() const;
};

/// Throws InputError if the options contradict the kernel.
Result check_kernel(ir::Kernel kernel, const Options& options);

ShapeResult check_shape(const Subject& subject, ir::Shape shape, const std::vector<Assumption>& assumptions,
                        const Options& options, bool shape_is_guess);

/// The analyses that together cover one shape under the assumptions.
std::vector<std::unique_ptr<Analysis>> analyse(const Subject& subject, ir::Shape shape,
                                               const std::vector<Assumption>& assumptions, const Options& options);

values::Launch launch_for(ir::Shape shape, const std::vector<Assumption>& assumptions, const Options& options);

}  // namespace syncprove::check
