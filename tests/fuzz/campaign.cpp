#include "fuzz/campaign.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstdio>
#include <regex>

#include "fuzz/blackwell/generator.h"
#include "fuzz/grid/generator.h"
#include "fuzz/hopper/generator.h"
#include "fuzz/launches.h"
#include "fuzz/printers.h"
#include "fuzz/shrink.h"
#include "oracle/random.h"

namespace syncprove::fuzz {
namespace {

/// Drops the paths, names and numbers that differ from kernel to kernel.
std::string generalize(const std::string& message) {
  static const std::regex kParticulars(R"(`\w*_[ab]`|[^ `]*[0-9/][^ `]*)");
  return std::regex_replace(message, kParticulars, "#");
}

/// What is remarkable about a judgement, in words that stay the same while its kernel shrinks.
std::string kind_of(const Judgement& judgement) {
  if (const auto& violation = judgement.violation) {
    return violation->kind == "command-fails" ? "command-fails: " + generalize(violation->detail) : violation->kind;
  }
  const bool seems_correct =
      !judgement.oracle_saw_fault && !judgement.is_conditional && judgement.discarded_runs < judgement.runs;
  return judgement.verdict == Verdict::Unproved && seems_correct
             ? "unproved: " + generalize(judgement.reason.substr(0, judgement.reason.find(';')))
             : "";
}

std::string origin_of(const Kernel& kernel) {
  std::vector<std::string> parts = kernel.mistakes;
  if (!kernel.idiom.empty()) parts.insert(parts.begin(), kernel.idiom);
  return parts.empty() ? "" : fmt::format(" ({})", fmt::join(parts, "; "));
}

std::string commented(const std::string& text) { return "// " + std::regex_replace(text, std::regex("\n"), "\n// "); }

/// Values that keep the setup's promise, for some of the parameters that it leaves open.
std::map<uint32_t, int32_t> sample_parameters(oracle::Random& random, const Setup& setup) {
  oracle::Launch launch = generate_launch(random.bits(), random.below(8), setup.blocks[0]);
  if (setup.hopper) hopper::adapt(launch, *setup.hopper);
  keep(setup.promise, launch);
  std::map<uint32_t, int32_t> sample;
  for (uint32_t index = setup.promise == Promise::FixedTrips ? 4 : 3; index <= 5; ++index) {
    if (random.percent(75)) sample[index] = static_cast<int32_t>(launch.parameter(index));
  }
  return sample;
}

Dim3 block_for(Family family, uint64_t seed) {
  switch (family) {
    case Family::Hopper: return hopper::generate_block(seed);
    case Family::Blackwell: return blackwell::generate_block(seed);
    case Family::Grid: return grid::generate_block(seed);
    default: return generate_block(seed);
  }
}

void print_ranking(const std::string& title, const Ranking& counts) {
  std::multimap<size_t, std::string, std::greater<>> ranking;
  for (const auto& [kind, kernels] : counts)
    ranking.emplace(kernels.size(), fmt::format("{} (as in {})", kind, kernels[0]));
  fmt::print("\n{}{}\n", title, counts.empty() ? ": none" : "");
  for (const auto& [count, name] : ranking) fmt::print("{:>8}  {}\n", count, name);
}

}  // namespace

void Campaign::Tally::add(const Judgement& judgement) {
  ++kernels;
  ++verdicts[judgement.verdict];
  unproved_with_fault += judgement.verdict == Verdict::Unproved && judgement.oracle_saw_fault;
  edited += judgement.was_edited;
  restructured += judgement.was_restructured;
  repaired += judgement.was_repaired;
  specialised += judgement.was_specialised;
  conditional += judgement.is_conditional;
  witnesses += judgement.witnesses;
  runs += judgement.runs;
  discarded_runs += judgement.discarded_runs;
}

void Campaign::Tally::print(const std::string& label) const {
  const auto share = [&](int count) { return fmt::format("{:.1f}%", 100.0 * count / kernels); };
  const auto share_of = [&](Verdict verdict) { return share(verdicts.contains(verdict) ? verdicts.at(verdict) : 0); };
  fmt::print("{:<26}{:>9}{:>9}{:>9}{:>10}{:>12}{:>11}{:>9}\n", label, kernels, share_of(Verdict::Proved),
             share_of(Verdict::Faulty), share_of(Verdict::Unproved), share(unproved_with_fault), share(conditional),
             share(edited));
}

bool Campaign::run() {
  for (int i = 0; i < options_.modules && (!options_.stops_at_first || violations_.empty()); ++i)
    run_module(options_.first_seed + i);
  if (!options_.only_prints) print_summary();
  return violations_.empty();
}

Recipe Campaign::recipe_for(uint64_t seed) const {
  oracle::Random random(~seed);
  const Family family = options_.family;
  const Dim3 block = block_for(family, seed);
  Recipe recipe{.setup = {.blocks = {block}, .passes_blocks = true, .tests_global = family == Family::Grid},
                .uses_nvcc = !options_.tools.nvcc.empty() && seed % options_.nvcc_period == 0};
  // Roles and tiles are laid out for one shape, which must be known.
  const int way = family == Family::Block ? random.below(20) : random.between(3, 19);
  if (family == Family::Hopper) recipe.setup.hopper = hopper::generate_target(seed);
  if (family == Family::Blackwell) recipe.setup.hopper = blackwell::generate_target(seed);
  if (way == 0) {
    recipe.setup.passes_blocks = false;
  } else if (way < 3) {
    recipe.setup.blocks.push_back({random.pick({block[0] / 2, block[0] * 2}), block[1], block[2]});
  } else if (way < 14 && !recipe.uses_nvcc) {
    recipe.setup.passes_blocks = false;
    recipe.states_block = true;
  }
  if (family == Family::Grid) return recipe;
  if (random.percent(20))
    recipe.setup.promise = random.pick({Promise::FixedTrips, Promise::EvenTrips, Promise::NoAlias});
  recipe.setup.sample = sample_parameters(random, recipe.setup);
  return recipe;
}

Kernel Campaign::generate(const std::string& name, uint64_t seed, const Setup& setup) const {
  const Dim3& block = setup.blocks[0];
  switch (options_.family) {
    case Family::Hopper: return hopper::generate_kernel(name, seed, block, *setup.hopper);
    case Family::Blackwell: return blackwell::generate_kernel(name, seed, block, *setup.hopper);
    case Family::Grid: return grid::generate_kernel(name, seed, block);
    default: return generate_kernel(name, seed, block, options_.max_parts);
  }
}

void Campaign::run_module(uint64_t seed) {
  const Recipe recipe = recipe_for(seed);
  std::vector<Kernel> kernels;
  kernels.reserve(options_.kernels_per_module);
  for (int i = 0; i < options_.kernels_per_module; ++i)
    kernels.push_back(generate(fmt::format("s{}k{:03}", seed, i), oracle::mix(seed, i), recipe.setup));
  if (options_.only_prints) {
    std::string text = judge_.module_text(kernels, recipe);
    return fmt::print("{}", text.replace(0, text.find('\n'), recipe.setup.header()));
  }
  std::string label = recipe.uses_nvcc ? "through nvcc" : "direct PTX";
  if (recipe.setup.hopper && recipe.setup.hopper->cluster > 1 && !recipe.uses_nvcc) label = "clusters";
  if (recipe.setup.blocks.size() > 1) label = "two shapes";
  if (!recipe.setup.passes_blocks && !recipe.states_block) label = "guessed shape";

  const std::vector<Judgement> judgements = judge_.judge_kernels(kernels, recipe);
  for (size_t i = 0; i < kernels.size(); ++i) {
    const Judgement& judgement = judgements.at(i);
    skipped_ += judgement.was_skipped;
    if (judgement.was_skipped) continue;
    tallies_[label].add(judgement);
    if (options_.family != Family::Block) tallies_[kernels[i].has_slips ? "with mistake" : "without"].add(judgement);
    if (!kernels[i].idiom.empty() && !kernels[i].has_slips) tallies_["without: " + kernels[i].idiom].add(judgement);
    total_.add(judgement);
    // The oracle agrees, or there would be a violation; so it is the generator or the oracle that needs a look.
    if (options_.family != Family::Block && !kernels[i].has_slips && judgement.verdict == Verdict::Faulty)
      fmt::print("note: {} is faulty, though made without a mistake\n", kernels[i].name);
    const std::string kind = kind_of(judgement);
    if (kind.empty()) continue;
    if (judgement.violation || (options_.saves_unproved && !kernels[i].has_slips))
      fmt::print("{}: {}{}\n", kernels[i].name, kind, origin_of(kernels[i]));
    std::vector<std::string>& seen = (judgement.violation ? violations_ : unproved_reasons_)[kind];
    seen.push_back(kernels[i].name);
    if (std::ssize(seen) <= options_.saves_per_kind && (judgement.violation || options_.saves_unproved)) {
      shrink_and_save(kernels[i], recipe, kind);
    }
    std::fflush(stdout);
  }
}

void Campaign::shrink_and_save(const Kernel& kernel, const Recipe& recipe, const std::string& kind) {
  const Kernel small = shrink(kernel, [&](std::span<const Kernel> candidates) {
    std::vector<bool> fails;
    for (const Judgement& judgement : judge_.judge_kernels(candidates, recipe))
      fails.push_back(kind_of(judgement) == kind);
    return fails;
  });
  const std::span alone(&small, 1);
  const Judgement judgement = judge_.judge_kernels(alone, recipe).at(0);
  const std::filesystem::path path =
      options_.findings / fmt::format("{}-{}.ptx", kind.substr(0, kind.find(':')), kernel.name);

  // The setup replaces the module's opening comment and the rest goes at the end, so that line numbers stay valid.
  std::string text = judge_.module_text(alone, recipe);
  text.replace(0, text.find('\n'), recipe.setup.header());
  std::string flags;
  for (const std::string& flag : recipe.setup.flags())
    flags += flag.find(' ') == std::string::npos ? " " + flag : " '" + flag + "'";
  const std::string verb = kind.starts_with("edit") ? "opt -o -" : (kind.starts_with("repair") ? "fix -o -" : "check");
  text += commented(fmt::format("syncprove {} {}{}\n{}\n{}\n\nAs CUDA:\n{}", verb, path.filename().string(), flags,
                                kind, judgement.violation ? judgement.violation->detail : judgement.reason,
                                print_cuda_kernel(small)));
  std::filesystem::create_directories(options_.findings);
  write_file(path, text + "\n");
  fmt::print("saved {}\n", path.string());
}

void Campaign::print_summary() const {
  fmt::print("\n{:<26}{:>9}{:>9}{:>9}{:>10}{:>12}{:>11}{:>9}\n", "modules", "kernels", "proved", "faulty", "unproved",
             "with fault", "proved_if", "edited");
  for (const auto& [label, tally] : tallies_) tally.print(label);
  total_.print("all");
  fmt::print("\n{} witnesses replayed; {} launches, of which {} discarded\n", total_.witnesses, total_.runs,
             total_.discarded_runs);
  fmt::print("{} kernels restructured by -O2, {} repaired by fix, {} checked again under --param; {} more skipped\n",
             total_.restructured, total_.repaired, total_.specialised, skipped_);
  print_ranking("Unproved, with no fault seen", unproved_reasons_);
  print_ranking("Violations", violations_);
}

}  // namespace syncprove::fuzz
