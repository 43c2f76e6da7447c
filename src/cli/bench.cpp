#include <fmt/core.h>

#include <fstream>

#include "cli/timed.h"
#include "driver/variants.h"
#include "restructure/restructure.h"
#include "support/error.h"

namespace syncprove::cli {
namespace {

using driver::Contestant;
using timing::Variant;

bool holds_cubin(const std::string& path) {
  std::string start(4, '\0');
  if (std::error_code absent; std::filesystem::is_regular_file(path, absent)) std::ifstream(path).read(start.data(), 4);
  return gpu::is_cubin(start);
}

void append(std::vector<Variant>& variants, std::vector<Variant> more) {
  std::move(more.begin(), more.end(), std::back_inserter(variants));
}

void add_optimized(const Contestant& kernel, const Request& request, std::vector<Variant>& variants) {
  driver::Optimization flags = request.optimization;
  std::set<std::string> made;
  for (const unsigned level : request.has_level ? std::vector{flags.level} : std::vector{1U, 2U}) {
    flags.level = level;
    variants.push_back(kernel.optimized(flags, &made));
  }
  if (!request.timing.times_each) return;
  append(variants, kernel.single_edits());
  for (const std::string& kind : made) {
    flags.skipped.clear();
    // Each needs what the earlier ones have prepared.
    bool is_earlier = true;
    for (const std::string_view other : restructure::kPassNames) {
      is_earlier &= other != kind;
      if (other != kind && !(is_earlier && restructure::prepares(other))) flags.skipped.emplace_back(other);
    }
    variants.push_back(kernel.optimized(flags));
    variants.back().launch.label = "-O1 and " + kind;
  }
}

std::vector<Variant> gather(const Arena& arena) {
  const Request& request = arena.request();
  const TimingFlags& flags = request.timing;
  const bool optimizes = request.inputs.paths.size() == 1 || request.has_level || flags.times_each;
  std::vector<Variant> variants, ceilings;
  for (const std::string& path : request.inputs.paths) {
    if (holds_cubin(path)) {
      if (variants.empty() && (optimizes || flags.times_ceiling))
        throw InputError(fmt::format(
            "{} is machine code, which cannot be edited; give its PTX, or compare it with a second file", path));
      variants.push_back(driver::read_cubin(request.inputs, request.settings.launch, path));
      continue;
    }
    const Contestant kernel(request.inputs, request.settings, path, arena.recording());
    if (!kernel.original().was_timed())
      throw InputError(fmt::format("{} is not launched, because {}", path, kernel.original().dropped));
    variants.push_back(kernel.original());
    if (variants.size() > 1) continue;
    if (optimizes) add_optimized(kernel, request, variants);
    if (flags.times_ceiling) ceilings = kernel.ceilings(flags.times_each);
    if (flags.times_ceiling && ceilings.empty())
      variants[0].notes.emplace_back(
          "a ceiling needs a proved kernel with no roles, and a barrier that can be narrowed");
  }
  append(variants, std::move(ceilings));
  return variants;
}

}  // namespace

ExitStatus bench(const Request& request) {
  const timing::Contest contest = [&] {
    Arena arena(request);
    return arena.referee().run(gather(arena));
  }();
  write_report(contest, request, request.output);
  const check::Verdict failing = request.strict ? check::Verdict::Unproved : check::Verdict::Faulty;
  const auto fails = [&](const Variant& variant) {
    return variant.role != Variant::Role::Ceiling &&
           (contest.has_same_output(variant) == false || variant.verdict >= failing);
  };
  return std::any_of(contest.variants.begin(), contest.variants.end(), fails) ? kFindings : kClean;
}

}  // namespace syncprove::cli
