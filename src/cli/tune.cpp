#include <fmt/core.h>

#include "cli/timed.h"
#include "driver/variants.h"
#include "restructure/pass.h"
#include "support/error.h"
#include "support/files.h"
#include "support/parallel.h"
#include "timing/sweep.h"

namespace syncprove::cli {
namespace {

using driver::Contestant;
using timing::Variant;

Request with_setting(Request request, const timing::Setting& setting) {
  for (const auto& [name, value] : setting)
    request.inputs.compiler_flags.push_back(fmt::format("-D{}={}", name, value));
  for (auto& [flag, values] : request.settings.launch) {
    for (std::string& value : values) {
      if (flag == "grid" || flag == "block" || flag == "shared") value = timing::evaluate_list(value, setting);
    }
  }
  request.settings.jobs = 1;
  return request;
}

/// The kernel as it is, after each level, after all that is legal, and after all that but one kind. With a record,
/// `-O2` leaves out what would make other launches fail.
std::vector<Variant> list_edits(const Contestant& kernel, driver::Optimization flags, bool has_record) {
  std::vector<Variant> variants{kernel.original()};
  variants[0].launch.label = "unedited";
  std::set<std::string> made;
  const auto add = [&](const std::string& label, std::set<std::string>* kinds) {
    Variant variant = kernel.optimized(flags, kinds);
    variant.launch.label += label;
    if (std::none_of(variants.begin(), variants.end(),
                     [&](const Variant& known) { return known.launch.image == variant.launch.image; }))
      variants.push_back(std::move(variant));
  };
  const unsigned highest = flags.level;
  flags.level = 1;
  if (highest == 1 || !has_record) add("", nullptr);
  if (highest == 1) return variants;
  flags.level = 2;
  add("", nullptr);
  flags.ignores_cost = true;
  add(" --ignore-cost", &made);
  made.erase(std::string(name_of(restructure::Pass::Specialise)));
  for (const std::string& kind : made) {
    flags.skipped.push_back(kind);
    add(" --ignore-cost --skip " + kind, nullptr);
    flags.skipped.pop_back();
  }
  return variants;
}

std::vector<Variant> variants_for(const Arena& arena, const timing::Setting& setting) {
  const Request& request = arena.request();
  std::string prefix;
  for (const auto& [name, value] : setting) prefix += fmt::format("{}={} ", name, value);
  std::vector<Variant> variants(1);
  try {
    const Request chosen = with_setting(request, setting);
    const Contestant kernel(chosen.inputs, chosen.settings, request.inputs.paths[0], arena.recording());
    const check::Verdict verdict = kernel.original().verdict.value();
    if (verdict < (request.strict ? check::Verdict::Unproved : check::Verdict::Faulty)) {
      variants = list_edits(kernel, request.optimization, arena.recording().has_value());
    } else {
      variants[0] = {.verdict = verdict, .dropped = kernel.describe_verdict()};
    }
  } catch (const InputError& error) {
    if (setting.empty()) throw;
    variants[0].dropped = error.what();
  }
  for (Variant& variant : variants)
    variant.launch.label = prefix + (variant.launch.label.empty() ? "unedited" : variant.launch.label);
  return variants;
}

std::vector<Variant> gather(Arena& arena) {
  const Request& request = arena.request();
  const std::vector<timing::Setting> settings = timing::list_settings(request.timing.defines);
  std::vector<std::vector<Variant>> by_setting(settings.size());
  parallel_for(settings.size(), request.settings.jobs, [&](size_t i) {
    arena.progress().show(fmt::format("[{}/{}] building and checking variants", i + 1, settings.size()));
    by_setting[i] = variants_for(arena, settings[i]);
  });
  std::vector<Variant> variants;
  for (std::vector<Variant>& some : by_setting) std::move(some.begin(), some.end(), std::back_inserter(variants));
  return variants;
}

void choose(timing::Contest& contest, Arena& arena) {
  const Variant& baseline = contest.with_role(Variant::Role::Baseline);
  const Variant* best = &baseline;
  for (const Variant& variant : contest.variants) {
    const bool is_right = arena.request().timing.accepts_any_output || contest.has_same_output(variant) == true;
    // Between two that cannot be told apart, the earlier has the fewer edits.
    if (variant.was_timed() && is_right && variant.difference == gpu::Difference::Faster &&
        variant.speedup.low > best->speedup.high)
      best = &variant;
  }
  contest.chosen = &baseline - contest.variants.data();
  if (best == &baseline) {
    contest.remarks.push_back(fmt::format("kept {}: nothing {}is clearly faster", baseline.launch.label,
                                          arena.request().timing.accepts_any_output ? "" : "with identical output "));
    return;
  }
  const auto [ratio, difference] = arena.referee().confirm(best - contest.variants.data());
  if (difference != gpu::Difference::Faster) {
    contest.remarks.push_back(
        fmt::format("kept {}: {} did not hold its lead in a second run", baseline.launch.label, best->launch.label));
    return;
  }
  contest.chosen = best - contest.variants.data();
  contest.remarks.push_back(fmt::format("chose {}: {:.3f}x ({:.3f}-{:.3f}) in a second run", best->launch.label,
                                        ratio.median, ratio.low, ratio.high));
  if (best->launch.dynamic_bytes != baseline.launch.dynamic_bytes)
    contest.remarks.push_back(
        fmt::format("launch it with {} bytes of dynamic shared memory", best->launch.dynamic_bytes));
}

}  // namespace

ExitStatus tune(const Request& request) {
  if (!request.timing.defines.empty() && !request.inputs.paths[0].ends_with(".cu"))
    throw InputError("`-D` needs a .cu file");
  const timing::Contest contest = [&] {
    Arena arena(request);
    timing::Contest result = arena.referee().run(gather(arena));
    choose(result, arena);
    return result;
  }();
  // The table goes first, so that a long search is not lost to a bad path.
  write_report(contest, request, "-");
  if (request.output != "-") write_file(request.output, contest.variants[*contest.chosen].launch.image);
  return kClean;
}

}  // namespace syncprove::cli
