#include "check/samples.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <bit>

#include "check/layout.h"

namespace syncprove::check {
namespace {

/// Each is an analysis of its own.
constexpr size_t kMaxCases = 32;
/// For finding out which of its conditions and values a proof can do without.
constexpr uint64_t kWorkToWiden = 4'000'000;

/// What is taken from the samples.
struct Rung {
  Conditions conditions;
  std::vector<SampledField> fixed;
  bool fixes_grid = false;
};

std::set<std::pair<uint32_t, uint32_t>> faulty_lines(const Result& result) {
  const ir::Kernel& kernel = result.subject->kernel;
  const auto line_of = [&](ir::ValueId id) { return id == ir::kNone ? 0 : kernel.sites[kernel[id].site].input_line; };
  std::set<std::pair<uint32_t, uint32_t>> lines;
  for (const Obligation& one : result.obligations) {
    const auto* ordering = std::get_if<Ordering>(&one.subject);
    if (one.status != Status::Refuted) continue;
    ordering != nullptr ? lines.emplace(line_of(ordering->conflict.first), line_of(ordering->conflict.second))
                        : lines.emplace(0, one.subject.index());
  }
  return lines;
}

bool assumes_bounds(const Result& result) {
  return std::ranges::any_of(result.obligations, [](const Obligation& one) {
    const auto* reliance = std::get_if<values::Reliance>(&one.subject);
    return reliance != nullptr && reliance->premise == values::Premise::InBounds;
  });
}

class Ladder {
 public:
  Ladder(const ir::Kernel& kernel, Options options) : subject_(kernel), options_(std::move(options)) {
    options_.suggest_assumptions = false;
    // What the user states goes before what was recorded.
    for (ir::Launch& sample : options_.recorded) {
      if (options_.cluster || (!sample.cluster && ir::reaches_peers(kernel)))
        sample.cluster = options_.cluster.value_or(ir::Shape());
      if (options_.dynamic_shared_bytes) sample.dynamic_shared_bytes = options_.dynamic_shared_bytes;
      if (options_.boxes.others) sample.boxes.others = options_.boxes.others;
      for (const auto& [map, bytes] : options_.boxes.by_map) sample.boxes.by_map[map] = bytes;
    }
  }

  Result climb() {
    fields_ = sampled_fields(subject_, options_.recorded);
    const Conditions pointers = pointer_conditions(subject_.kernel, options_.recorded);
    const bool is_proved = settles({});
    if ((fields_.empty() && pointers.empty()) || !options_.may_narrow_to_samples ||
        !subject_.kernel.unsupported_reasons.empty())
      return std::move(tried_[0]);
    Result result = is_proved ? std::move(tried_[0]) : narrow(pointers);
    if (result.verdict() != Verdict::Proved || !assumes_bounds(result) || fields_.empty()) return result;
    // The program's own launches may break that assumption.
    const Options exact = options_for({pointers, fields_});
    Result as_recorded = check_shared(subject_.kernel, exact);
    const auto overruns = [](const Obligation& one) {
      const auto* bounds = std::get_if<Bounds>(&one.subject);
      return bounds != nullptr && bounds->overrun && (one.status == Status::Open || one.status == Status::Refuted);
    };
    return std::move(std::ranges::any_of(as_recorded.obligations, overruns) ? as_recorded : result);
  }

 private:
  Result narrow(const Conditions& pointers) {
    Rung rung{layout_conditions(subject_, fields_, options_.recorded)};
    rung.conditions.insert(rung.conditions.end(), pointers.begin(), pointers.end());
    if (settles(rung) || settles_with_powers(rung, fields_)) return widen(std::move(rung));
    std::ranges::remove_copy_if(fields_, std::back_inserter(rung.fixed), &SampledField::repeats);
    // From here on, only more trips than were recorded can make an error.
    for (const SampledField& field : fields_) {
      if (field.repeats && std::ranges::min(field.values) > 1)
        rung.conditions.push_back({fmt::format("{} >= {}", field.name, std::ranges::min(field.values))});
    }
    if (settles(rung)) return widen(std::move(rung));
    if (tried_.back().verdict() == Verdict::Faulty) return best_failure();
    const bool is_new = rung.fixed.size() < fields_.size();
    rung = {pointers, fields_};
    if (is_new && settles(rung)) return widen(std::move(rung));
    if (tried_.back().verdict() == Verdict::Faulty || options_.grid) return best_failure();
    rung.fixes_grid = true;
    return settles(rung) ? widen(std::move(rung)) : best_failure();
  }

  /// Whether the launches that were left out of the record are sure to meet it too.
  bool speaks_for_all(const Rung& rung) const {
    const auto varies = [](const SampledField& field) {
      return std::ranges::min(field.values) != std::ranges::max(field.values);
    };
    if (options_.lacks_extremes) return rung.conditions.empty() && rung.fixed.empty() && !rung.fixes_grid;
    return !options_.has_more_launches || (!rung.fixes_grid && std::ranges::none_of(rung.fixed, varies));
  }

  /// With the facts of each sample, and the values of the fixed fields.
  Options options_for(const Rung& rung) const {
    Options options = options_;
    std::set<ir::Launch> cases;
    std::set<std::string> alternatives;
    const auto is_first_shape = [&](const ir::Launch& sample) { return sample.block == options.recorded[0].block; };
    for (size_t i = 0; i < options.recorded.size(); ++i) {
      ir::Launch one = options.recorded[i];
      if (!rung.fixes_grid) one.grid = options.grid;
      one.parameters.clear();
      std::vector<std::string> equations;
      for (const SampledField& field : rung.fixed) {
        one.parameters[field.place] = {field.width, field.values[i]};
        equations.push_back(fmt::format("{} == {}", field.name, field.values[i]));
      }
      for (unsigned axis = 0; axis < 3 && !equations.empty() && !std::ranges::all_of(options.recorded, is_first_shape);
           ++axis)
        equations.push_back(fmt::format("blockDim.{} == {}", "xyz"[axis], one.block.extent[axis]));
      for (unsigned axis = 0; axis < 3 && rung.fixes_grid && one.grid; ++axis)
        equations.push_back(fmt::format("gridDim.{} == {}", "xyz"[axis], one.grid->extent[axis]));
      if (!equations.empty()) alternatives.insert(fmt::format("{}", fmt::join(equations, " && ")));
      cases.insert(std::move(one));
    }
    options.cases.assign(cases.begin(), cases.end());
    for (const std::vector<std::string>& forms : rung.conditions) options.recorded_conditions.push_back(forms[0]);
    if (!alternatives.empty())
      options.recorded_conditions.push_back(fmt::format("{}", fmt::join(alternatives, " || ")));
    return options;
  }

  /// Keeps the result, unless it is for too many values.
  bool settles(const Rung& rung) {
    const Options options = options_for(rung);
    if ((!rung.fixed.empty() || rung.fixes_grid) && options.cases.size() > kMaxCases) return settles({rung.conditions});
    return tried_.emplace_back(check_shared(subject_.kernel, options)).verdict() == Verdict::Proved;
  }

  bool settles_with_powers(Rung& rung, const std::vector<SampledField>& fields) {
    const auto is_power = [](int64_t value) { return value > 0 && std::has_single_bit(static_cast<uint64_t>(value)); };
    for (const SampledField& field : fields) {
      const auto is_bound = [&](const auto& forms) { return forms[0].starts_with(field.name + " <= "); };
      if (!std::ranges::all_of(field.values, is_power) || std::ranges::none_of(rung.conditions, is_bound)) continue;
      Rung narrower = rung;
      narrower.conditions.push_back({fmt::format("pow2({})", field.name)});
      if (!options_.affords_more() || !settles(narrower)) continue;
      rung = std::move(narrower);
      return true;
    }
    return false;
  }

  /// Drops or weakens what the proof does not need, many at a time while that works.
  Result widen(Rung rung) {
    Result best = std::move(tried_.back());
    tried_.clear();
    uint64_t cost = subject_.kernel.instructions.size(), spent = 0;
    for (const auto& analysis : best.analyses) cost += analysis->graph.steps + analysis->walker.work();
    const auto accepts = [&](Rung weaker) {
      if ((spent += cost) > kWorkToWiden || !options_.affords_more()) return false;
      Options options = options_for(weaker);
      options.seeks_faults = false;
      Result result = check_shared(subject_.kernel, options);
      if (result.verdict() != Verdict::Proved) return false;
      rung = std::move(weaker);
      return is_widened_ = true;
    };
    drop_from(rung, &Rung::fixed, accepts);
    drop_from(rung, &Rung::conditions, accepts);
    for (size_t i = 0; i < rung.conditions.size(); ++i) {
      for (size_t skip = rung.conditions[i].size() / 2; skip > 0;
           skip = std::min(skip, rung.conditions[i].size() - 1)) {
        Rung weaker = rung;
        weaker.conditions[i].erase(weaker.conditions[i].begin(),
                                   weaker.conditions[i].begin() + static_cast<ptrdiff_t>(skip));
        if (!accepts(std::move(weaker))) skip /= 2;
      }
    }
    if (is_widened_ && settles(rung)) best = std::move(tried_.back());
    if (!speaks_for_all(rung)) {
      const values::Problem doubt{values::Problem::Kind::NotModelled,
                                  {subject_.kernel.site},
                                  "it is proved only under facts about the launches that were kept, and the program "
                                  "made more; state what holds for all with `--assume`"};
      best.obligations.push_back({.subject = doubt, .shape = best.shapes[0]});
    }
    return best;
  }

  template <class Items, class Accepts>
  static void drop_from(const Rung& rung, Items Rung::*list, Accepts accepts) {
    for (size_t run = std::max<size_t>((rung.*list).size() / 2, 1); run > 0; run /= 2) {
      for (size_t end = (rung.*list).size(); end > 0; end -= std::min(run, end)) {
        Rung weaker = rung;
        Items& items = weaker.*list;
        items.erase(items.begin() + static_cast<ptrdiff_t>(end - std::min(run, end)),
                    items.begin() + static_cast<ptrdiff_t>(end));
        accepts(std::move(weaker));
      }
    }
  }

  /// The last result decides the verdict. Of those that say the same, the first assumes least.
  Result best_failure() {
    const Result& last = tried_.back();
    const auto says_the_same = [&](const Result& result) {
      return last.verdict() == Verdict::Faulty ? faulty_lines(result) == faulty_lines(last)
                                               : &result == &last || only_warns(result.obligations, false);
    };
    return std::move(*std::ranges::find_if(tried_, says_the_same));
  }

  const Subject subject_;
  Options options_;
  std::vector<SampledField> fields_;
  std::vector<Result> tried_;
  bool is_widened_ = false;
};

}  // namespace

Result check_samples(const ir::Kernel& kernel, const Options& options) { return Ladder(kernel, options).climb(); }

}  // namespace syncprove::check
