#include "check/global.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "check/candidate_shapes.h"
#include "check/global_runs.h"
#include "check/standing.h"
#include "ir/print.h"

namespace syncprove::check {
namespace {

using values::Problem;

/// For the shapes of a family after the first.
constexpr uint64_t kWorkForFamily = 1'500'000;
/// Each step of a run on many threads is cheaper than one of an analysis.
constexpr uint64_t kRunStepsPerWork = 8;

/// How one shape stands.
struct Standing {
  std::vector<Obligation> obligations;
  std::vector<std::string> conditions;
  bool rests_on_protocols = false;
  bool is_partial = false;

  bool has(Status status) const { return std::ranges::count(obligations, status, &Obligation::status) > 0; }
  bool holds() const { return !has(Status::Open) && !has(Status::Refuted); }
  bool has_scatter() const {
    return std::ranges::any_of(obligations, [](const Obligation& one) {
      const auto* ordering = std::get_if<Ordering>(&one.subject);
      return ordering != nullptr && one.status == Status::Open && ordering->conflict.data_dependent;
    });
  }
  void require(const std::vector<std::string>& more) {
    for (const std::string& condition : more) {
      if (std::ranges::count(conditions, condition) == 0) conditions.push_back(condition);
    }
  }
};

/// A kernel to be judged: the result's own, or one that differs in its assumptions or pointers.
struct Variant {
  const Subject& subject;
  const std::vector<Assumption>& assumptions;
  bool may_require = true;
};

Obligation doubt(const Result& result, std::string reason) {
  return {.subject = Problem{Problem::Kind::NotModelled, {result.subject->kernel.site}, std::move(reason)},
          .property = Property::Global,
          .shape = result.shapes[0]};
}

class GlobalCheck {
 public:
  GlobalCheck(const Variant& variant, const Result& result)
      : variant_(variant),
        subject_(variant.subject),
        result_(result),
        options_(result.options),
        is_first_(&subject_ == result.subject.get()),
        uniformity_(subject_.kernel, subject_.flow) {
    options_.only_follows_values =
        !ir::has_specialised_operations(subject_.kernel) &&
        (result.verdicts().shared == Verdict::Proved ||
         (!result.analyses.empty() && !result.analyses[0]->graph.has_roles && !result.shape_is_guess));
    for (const std::string& name : options_.dependences) {
      const auto pointer = find_pointer(subject_.kernel, name);
      if (pointer) options_.sharings[*pointer] = global::Sharing::Write;
      has_named_pointer_ |= pointer.has_value();
    }
  }

  Standing judge(ir::Shape shape, bool seeks_faults) {
    Standing standing;
    std::vector<Analysis*> analyses;
    for (const auto& analysis : result_.analyses) {
      if (is_first_ && analysis->launch.block == shape) analyses.push_back(analysis.get());
    }
    const Analyses fresh = analyses.empty() ? analyse(subject_, shape, variant_.assumptions, options_) : Analyses();
    for (const auto& analysis : fresh) {
      analyses.push_back(analysis.get());
      work +=
          analysis->graph.steps + analysis->walker.work() + shape.threads() * subject_.kernel.instructions.size() / 64;
    }
    if (analyses.empty()) standing.obligations.push_back({Coverage()});
    for (Analysis* analysis : analyses) {
      if (standing.holds()) add(*analysis, seeks_faults && is_first_, standing);
    }
    for (Obligation& one : standing.obligations) {
      one.property = Property::Global;
      one.shape = shape;
      if (one.status == Status::Open && options_.allows(one)) one.status = Status::Assumed;
    }
    // `--allow` may accept all the suspects that were listed, but says nothing of the rest.
    if (standing.is_partial && standing.holds())
      standing.obligations.push_back(doubt(result_, "comparing its global accesses takes more than the limit on work"));
    return standing;
  }

  uint64_t work = 0;

 private:
  void add(Analysis& analysis, bool seeks_faults, Standing& standing) {
    const ir::Kernel& kernel = subject_.kernel;
    const global::Source source{kernel,           subject_.flow, analysis.launch,         analysis.graph,
                                analysis.algebra, uniformity_,   result_.options.recorded};
    std::vector<Obligation>& all = standing.obligations;
    if (subject_.flow.irreducible_at != ir::kNone) return all.push_back({Coverage()});
    global::Races races = analysis.graph.is_complete ? global::find_races(source, analysis.walker,
                                                                          {variant_.may_require, seeks_faults}, memory_)
                                                     : global::Races();
    // MLIR's lowering has one buffer for all the memrefs that may overlap.
    if (kernel.names_buffers)
      races.problems = {{Problem::Kind::NotModelled, {kernel.site}, "global memory is proved only in PTX"}};
    const auto [early, doubtful, is_told] = options_.was_dependent || has_named_pointer_
                                                ? global::find_early_accesses(source, options_.sharings)
                                                : global::EarlyAccesses();
    const bool is_covered =
        analysis.is_faithful() && ((!races.rests_on_order && !is_told) || result_.verdicts().shared == Verdict::Proved);
    all.push_back({Coverage(), is_covered ? Status::Discharged : Status::Open});
    const GlobalEvidence evidence = seeks_faults && options_.seeks_faults
                                        ? seek_global_faults(subject_, analysis, result_.assumptions, races, early)
                                        : GlobalEvidence(races, early);
    work += races.work + evidence.steps / kRunStepsPerWork;
    for (size_t i = 0; i < races.suspects.size(); ++i) {
      const global::Suspect& suspect = races.suspects[i];
      Obligation& one = all.emplace_back(of_conflict(kernel, suspect.conflict, evidence.races[i]));
      std::get<Ordering>(one.subject).is_between_blocks = suspect.is_between_blocks;
    }
    for (size_t i = 0; i < early.size(); ++i) {
      const auto& shown = evidence.early[i];
      all.push_back({Dependence{early[i], shown ? std::optional(shown->second) : std::nullopt},
                     shown ? Status::Refuted : Status::Open,
                     {},
                     shown.has_value(),
                     shown ? std::optional(shown->first) : std::nullopt});
    }
    if (!has_named_pointer_ && !options_.dependences.empty())
      races.problems.push_back(
          {Problem::Kind::NotModelled, {kernel.site}, "it has no pointer that `--depends-on` names"});
    // The flag is taken to name all that the two grids share.
    if (doubtful != ir::kNone && options_.dependences.empty())
      races.problems.push_back(
          {Problem::Kind::NotModelled,
           {kernel[doubtful].site},
           "it was launched to overlap the grid before, and may not wait for it here; `--depends-on` "
           "names the pointers that the two share"});
    for (const Problem& problem : races.problems) all.push_back({problem});
    for (const values::Reliance& reliance : races.reliances) all.push_back({reliance, Status::Assumed});
    standing.rests_on_protocols |= races.rests_on_protocols;
    standing.is_partial |= races.is_partial;
    standing.require(races.conditions);
  }

  const Variant& variant_;
  const Subject& subject_;
  const Result& result_;
  Options options_;
  bool is_first_;
  const global::Uniformity uniformity_;
  bool has_named_pointer_ = false;
  global::Memory memory_;
};

/// Judges the shapes in turn. In a family it stops as soon as the outcome is plain.
Standing judge_shapes(const Variant& variant, const Result& result) {
  GlobalCheck check(variant, result);
  const ShapeTraits traits(variant.subject);
  std::vector<ir::Shape> shapes = result.shapes, covering;
  if (result.shape_is_guess)
    std::stable_sort(shapes.begin() + 1, shapes.end(),
                     [](ir::Shape a, ir::Shape b) { return a.threads() > b.threads(); });
  Standing all;
  for (const ir::Shape shape : shapes) {
    const bool is_later = result.shape_is_guess && shape != shapes[0], was_faulty = all.has(Status::Refuted);
    // Fewer threads do some of what more do, and a kernel may well be meant for one.
    if (is_later &&
        (was_faulty ? shape.threads() < ir::kWarpSize
                    : std::ranges::any_of(covering, [&](ir::Shape larger) { return is_prefix(shape, larger); }))) {
      all.obligations.push_back(
          {.subject = Coverage(), .status = Status::Discharged, .property = Property::Global, .shape = shape});
      continue;
    }
    if (!is_later) check.work = 0;
    const bool can_afford = check.work < kWorkForFamily;
    Standing own = can_afford ? check.judge(shape, !is_later || was_faulty) : Standing();
    if (is_later && (!can_afford || (was_faulty ? !own.has(Status::Refuted) : !own.holds()))) {
      for (Obligation& one : all.obligations) {
        one.fails_on_guess = one.status == Status::Refuted;
        if (one.fails_on_guess) std::tie(one.status, one.is_certain) = std::pair(Status::Open, false);
      }
      all.obligations.push_back(doubt(
          result,
          !can_afford
              ? "trying every block shape takes more than the limit on work; `--block` states the shape"
              : fmt::format("it depends on the block's shape, as on whether that is {} or {}; `--block` states it",
                            ir::shape_text(shapes[0]), ir::shape_text(shape))));
      break;
    }
    if (own.holds() && traits.is_monotone && !own.rests_on_protocols) covering.push_back(shape);
    if (is_later && was_faulty) continue;
    std::ranges::move(own.obligations, std::back_inserter(all.obligations));
    all.require(own.conditions);
    const bool seeks_faults = &variant.subject == result.subject.get() && !result.shape_is_guess;
    if (!seeks_faults && !all.holds() && !all.has(Status::Refuted)) break;
  }
  return all;
}

ir::Kernel with_equal_pointers(ir::Kernel kernel, const std::set<std::set<ir::ParameterField>>& groups) {
  for (ir::Instruction& step : kernel.instructions) {
    step.memory.read_only = false;
    for (const std::set<ir::ParameterField>& group : groups) {
      if (step.op == ir::Op::Parameter && step.width == 64 && group.contains({step.index, step.immediate}))
        std::tie(step.index, step.immediate) = *group.begin();
    }
  }
  return kernel;
}

/// As it is, then with the read-only loads that its own writes may reach, and then with those pointers as one that a
/// recorded launch had as one.
Standing judge_all(const Variant& variant, const Result& result) {
  Standing all = judge_shapes(variant, result);
  const auto judge_also = [&](ir::Kernel kernel, const char* reason) {
    const Subject changed(std::move(kernel));
    const Standing own = judge_shapes({changed, variant.assumptions, variant.may_require}, result);
    all.require(own.conditions);
    if (!own.holds()) all.obligations.push_back(doubt(result, reason));
  };
  if (const auto loads = global::find_doubtful_promises(variant.subject.kernel); all.holds() && !loads.empty()) {
    ir::Kernel kernel = variant.subject.kernel;
    for (const ir::ValueId id : loads) kernel.instructions[id].memory.read_only = false;
    judge_also(std::move(kernel), "it may write what it also reads with a non-coherent load");
  }
  for (const auto& groups : result.options.equal_pointers) {
    if (!all.holds()) break;
    judge_also(with_equal_pointers(variant.subject.kernel, groups),
               "it may race where a recorded launch passes one pointer for two");
  }
  return all;
}

/// Nothing if one of them names what the kernel lacks.
std::optional<std::vector<ir::Precondition>> parse_all(const ir::Kernel& kernel,
                                                       const std::vector<std::string>& texts) {
  std::vector<ir::Precondition> programs;
  for (std::string unknown_name; const std::string& text : texts) {
    const std::optional<Assumption> assumption = parse_assumption(kernel, text, unknown_name);
    if (!assumption) return std::nullopt;
    programs.push_back(assumption->condition);
  }
  return programs;
}

/// Whether one of the user's assumptions is this condition, alone or joined to others by `&&`.
bool is_stated(const Result& result, std::string condition) {
  std::erase(condition, ' ');
  for (size_t i = 0; i < result.options.assumptions.size(); ++i) {
    const std::string& text = result.options.assumptions[i];
    if (!result.unknown_names[i].empty() || text.find("||") != std::string::npos) continue;
    std::string part;
    for (int depth = 0; const char letter : text + '&') {
      depth += (letter == '(') - (letter == ')');
      if (letter == '&' && depth == 0 && std::exchange(part, {}) == condition) return true;
      if (letter != ' ' && (letter != '&' || depth > 0)) part += letter;
    }
  }
  return false;
}

/// Assumptions reshape the values of a kernel, and can lose the very proof that has asked for them. So it is sought
/// again without them, and has only to do with the conditions that are not stated.
std::optional<Standing> judge_plain(ir::Kernel kernel, const Result& result) {
  const Subject subject(std::move(kernel));
  Standing standing = judge_all({subject, {}}, result);
  const auto names_instructions = [](const Obligation& one) {
    return std::holds_alternative<Ordering>(one.subject) || std::holds_alternative<Dependence>(one.subject);
  };
  if (!standing.holds() || std::ranges::any_of(standing.obligations, names_instructions)) return std::nullopt;
  std::erase_if(standing.conditions, [&](const std::string& condition) { return is_stated(result, condition); });
  return standing;
}

/// Whether a proof without the assumptions would gain nothing: a stride that none of them speaks of needs a condition
/// anyway, and no stride has one for each block shape.
bool are_best(const Result& result, const std::vector<std::string>& conditions) {
  std::set<std::string> strides;
  for (const std::string& condition : conditions) {
    const size_t end = condition.find(" >= ");
    if (end != std::string::npos && !condition.ends_with(" >= 0") && !strides.insert(condition.substr(0, end)).second)
      return false;
  }
  return std::ranges::any_of(strides, [&](const std::string& stride) {
    return stride.find(' ') == std::string::npos &&
           std::ranges::none_of(result.options.assumptions,
                                [&](const std::string& text) { return text.find(stride) != std::string::npos; });
  });
}

/// Whether they prove it on top of the other assumptions.
bool suffice(const Result& result, const std::vector<std::string>& conditions) {
  ir::Kernel kernel = result.subject->kernel;
  const auto programs = parse_all(kernel, conditions);
  if (!programs) return false;
  ir::assume_on_entry(kernel, *programs);
  const Subject subject(std::move(kernel));
  return judge_all({subject, result.assumptions, false}, result).holds();
}

/// Makes each condition an obligation, which is assumed if every launch is on record and meets them all.
void offer_conditions(const Result& result, Standing& standing, bool do_suffice) {
  const auto programs = parse_all(result.subject->kernel, standing.conditions);
  if (!programs || !do_suffice)
    return standing.obligations.push_back(doubt(result, "its addresses are apart only for some sizes and strides"));
  const Options& options = result.options;
  const bool are_recorded =
      !options.recorded.empty() && !options.has_more_launches && options.may_narrow_to_samples &&
      std::ranges::all_of(options.recorded, [&](const ir::Launch& sample) { return meets(sample, *programs); });
  for (std::string& condition : standing.conditions)
    standing.obligations.push_back({.subject = Layout{std::move(condition)},
                                    .status = are_recorded ? Status::Assumed : Status::Open,
                                    .property = Property::Global,
                                    .shape = result.shapes[0]});
}

}  // namespace

std::optional<ir::ParameterField> find_pointer(const ir::Kernel& kernel, const std::string& name) {
  const size_t bracket = std::min(name.find('['), name.size());
  int64_t offset = -1;
  if (bracket < name.size() &&
      (!name.ends_with(']') || std::from_chars(&name[bracket + 1], &name.back(), offset).ptr != &name.back()))
    return std::nullopt;
  for (uint32_t index = 0; index < kernel.parameters.size(); ++index) {
    const ir::Parameter& parameter = kernel.parameters[index];
    const std::string base = name.substr(0, bracket);
    if ((base == parameter.source_name || base == parameter.name || base == fmt::format("param{}", index)) &&
        parameter.bytes >= 8 && offset < parameter.bytes)
      return ir::ParameterField{index, offset};
  }
  return std::nullopt;
}

void check_global(Result& result, std::optional<ir::Kernel> plain) {
  for (const std::string& name : result.options.dependences)
    result.unknown_names.push_back(find_pointer(result.subject->kernel, name) ? "" : name);
  if (result.shapes.empty()) return;
  Standing standing = judge_all({*result.subject, result.assumptions}, result);
  const bool has_assumptions = !result.assumptions.empty();
  // Roles seldom keep in step without their preconditions, and finding that out takes longest.
  const bool has_roles = std::ranges::any_of(result.analyses, [](const auto& one) { return one->graph.has_roles; });
  const auto conditions_suffice = [&] { return standing.conditions.empty() || suffice(result, standing.conditions); };
  const bool is_best = has_assumptions && standing.holds() && are_best(result, standing.conditions);
  bool do_suffice = !has_assumptions || (is_best && conditions_suffice());
  std::optional<Standing> other;
  if (plain && !do_suffice && !has_roles && !standing.has(Status::Refuted) && !standing.has_scatter() &&
      (!standing.holds() || !standing.conditions.empty()))
    other = judge_plain(std::move(*plain), result);
  if (!do_suffice && !is_best && standing.holds() && (!other || standing.conditions.size() < other->conditions.size()))
    do_suffice = conditions_suffice();
  if (other && !do_suffice) standing = std::move(*other);
  // Of a family that is not proved, only one shape is at hand.
  if (result.shape_is_guess && result.verdicts().shared != Verdict::Proved) {
    std::erase_if(standing.obligations, [](const Obligation& one) { return one.status != Status::Refuted; });
    for (Obligation& one : standing.obligations)
      std::tie(one.status, one.is_certain, one.fails_on_guess) = std::tuple(Status::Open, false, true);
    standing.obligations.push_back(doubt(result, "the block's shape is not settled; `--block` states it"));
  }
  if (standing.holds() && !standing.conditions.empty())
    offer_conditions(result, standing, do_suffice || other.has_value());
  std::ranges::move(standing.obligations, std::back_inserter(result.obligations));
}

}  // namespace syncprove::check
