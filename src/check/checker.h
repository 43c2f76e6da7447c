#pragma once

#include <memory>
#include <set>

#include "check/analysis.h"
#include "check/assumptions.h"
#include "check/budget.h"
#include "check/edit_basis.h"
#include "check/obligation.h"
#include "check/verdict.h"
#include "global/sharing.h"

namespace syncprove::check {

/// What `--allow` takes besides the names of rules.
inline constexpr const char* kCommon = "common";
inline constexpr const char* kDistinctIndices = "distinct-indices";

struct Options {
  std::vector<ir::Shape> blocks;
  std::vector<ir::Shape> launched_blocks;  ///< Without `blocks`: what the launch sites in view use, as a guess
  /// Launches that a program was seen to make. Their shapes, clusters, boxes and shared sizes are facts, and their
  /// grids and parameters are samples.
  std::vector<ir::Launch> recorded;
  /// Whether launches were left out of `recorded`, and whether any of those may break a condition that it meets.
  bool has_more_launches = false, lacks_extremes = false;
  /// For each recorded launch that has any, the groups of pointers that were equal.
  std::set<std::set<std::set<ir::ParameterField>>> equal_pointers;
  bool was_dependent = false;  ///< A recorded launch could start before the grid before it had ended
  global::Sharings sharings;   ///< The worst of all such launches
  /// What the samples have been generalised to. Once there are cases, they stand for `recorded`.
  std::vector<ir::Launch> cases;
  std::vector<std::string> recorded_conditions;  ///< Assumptions that all of them meet
  bool may_narrow_to_samples = true;             ///< An edit that rested on recorded arguments would break with others
  std::optional<ir::Shape> grid;
  std::optional<uint64_t> dynamic_shared_bytes;
  std::optional<ir::Shape> cluster;
  values::Boxes boxes;
  std::vector<std::string> assumptions;
  std::vector<std::string> entry_limits;  ///< Assumptions that an edit makes for its own sake, and checks at entry
  std::set<std::string> allowed_rules;
  std::vector<std::string> dependences;  ///< The pointers through which the grid before writes, by name
  bool assume_no_alias = false;
  bool checks_global = true;
  /// Whether to look for an `--assume` that would settle a kernel that is not proved.
  bool suggest_assumptions = true;
  bool seeks_unwritten_reads = true;
  bool seeks_faults = true;          ///< Without it, no run is made, and what is not proved stays in doubt
  bool only_follows_values = false;  ///< See values::Launch
  bool keeps_queries = false;        ///< For a dump
  uint32_t effort = 1;               ///< Multiplies the budget, and each analysis's limits
  Budget* budget = nullptr;          ///< While `check_kernel` runs

  void charge(const Analysis& analysis) const {
    if (budget != nullptr) budget->charge(analysis.graph.steps + analysis.walker.work());
  }
  bool affords_more() const { return budget == nullptr || budget->affords_more(); }
  bool allows(const Obligation& one) const {
    return allowed_rules.contains(std::string(one.waiver)) || (one.is_common && allowed_rules.contains(kCommon)) ||
           (one.hangs_on_indices && allowed_rules.contains(kDistinctIndices));
  }
};

using Analyses = std::vector<std::unique_ptr<Analysis>>;

/// The obligations for one block shape.
struct ShapeResult {
  ir::Shape shape;
  Analyses analyses;  ///< Several if an assumption is split into cases
  std::vector<Obligation> obligations;

  Verdicts verdicts() const { return fold(obligations, {&shape, 1}); }
  Verdict verdict() const { return verdicts().overall(); }
};

struct Result {
  std::unique_ptr<Subject> subject;
  Options options;
  std::vector<Assumption> assumptions;
  /// For each of the options' assumptions and then dependences, the name that keeps it from applying to this kernel, or
  /// empty.
  std::vector<std::string> unknown_names;
  std::vector<ir::Shape> shapes;
  bool shape_is_guess = false;
  bool family_rests_on_arrays = false;  ///< More than directives and assertions has left shapes out
  Analyses analyses;
  std::vector<Obligation> obligations;
  std::vector<std::string> proved_if;     ///< Layout conditions under which the property `shared` is proved
  std::optional<std::string> suggestion;  ///< Failing those, any `--assume` under which it is
  double seconds_for_global = 0;          ///< Of CPU time
  mutable std::unique_ptr<EditBasis> known_basis;

  void add(ShapeResult shape, bool with_analyses);
  Verdicts verdicts() const { return fold(obligations, shapes); }
  Verdict verdict() const { return verdicts().overall(); }
  /// The same, but for what goes wrong only between blocks or grids, on which no edit has any bearing.
  Verdict verdict_in_block() const;
  /// It is made when first asked for. A guessed shape is taken as given.
  const EditBasis& edit_basis() const;
};

/// Throws InputError if the options contradict the kernel.
Result check_kernel(ir::Kernel kernel, const Options& options);
/// The same for the property `shared` alone, with no regard to recorded launches that are not among the cases.
Result check_shared(ir::Kernel kernel, const Options& options);

ShapeResult check_shape(const Subject& subject, ir::Shape shape, const std::vector<Assumption>& assumptions,
                        const Options& options, bool shape_is_guess);

/// The same, for analyses that are at hand.
ShapeResult judge_shape(const Subject& subject, ir::Shape shape, Analyses analyses, const Options& options,
                        bool shape_is_guess);

/// Whether all that stands in the way of a proof is what `--allow` could accept, or with `or_unmodelled` what no
/// analysis can follow.
bool only_warns(const std::vector<Obligation>& obligations, bool or_unmodelled);

/// The analyses that together cover one shape under the assumptions.
Analyses analyse(const Subject& subject, ir::Shape shape, const std::vector<Assumption>& assumptions,
                 const Options& options);

values::Launch launch_for(ir::Shape shape, const std::vector<Assumption>& assumptions, const Options& options);

}  // namespace syncprove::check
