// Each version is a scope of its own at the top of the kernel, behind a test of the launch. The old code comes last, as
// it was. Nothing that decides whether a launch is accepted may change, so no shape is pinned and registers are capped.
#include "restructure/specialise.h"

#include <fmt/core.h>

#include "diagnose/report.h"
#include "restructure/patch.h"
#include "restructure/rework.h"
#include "restructure/versions.h"

namespace syncprove::restructure {
namespace {

constexpr uint64_t kMostStaticBytes = 48 << 10;

/// The most registers with which as many threads fit a block as with `used`. Each quarter of a multiprocessor has 512
/// for each lane, and hands them out by eights.
unsigned register_cap(unsigned used) {
  constexpr unsigned kPerLane = 512, kUnit = 8, kMostWarps = ir::kMaxThreads / ir::kWarpSize / 4, kMost = 255;
  const unsigned warps = std::min(kMostWarps, kPerLane / std::max((used + kUnit - 1) / kUnit * kUnit, kUnit));
  return std::min(kMost, kPerLane / warps / kUnit * kUnit);
}

class Assembler {
 public:
  explicit Assembler(const Listing& original) : original_(original), patch_(original) { take_arrays(original, patch_); }

  /// Returns whether it needs a test.
  bool add(Reworked& version) {
    const Listing& listing = *version.listing;
    Patch trimmed(listing);
    take_arrays(listing, trimmed);
    Names targets;
    for (const ptx::Statement& statement : listing.kernel().body) {
      for (const ptx::Operand& operand : statement.operands) add_names(operand, targets);
    }
    // The debugging sections name the labels of the old code.
    for (LineId line = 0; line < listing.size(); ++line) {
      if (listing[line].is(ptx::Statement::Kind::Label) && !targets.contains(listing[line].front().text))
        trimmed.replace(line, {});
    }
    const Listing body = trimmed.apply();
    const std::string next = fmt::format("$syncprove_after_{}{}", patch_.variable_name("version"), code_.size());
    version.launch.kernel = &original_.kernel();
    const std::string test = ptx::entry_test(version.launch, next, patch_.newline());
    code_.push_back(fmt::format("{1}{0}\t{{{2}{0}\tret;{0}\t}}{0}{3}:", patch_.newline(), test,
                                body.text({body.gap_before(0).begin, body.gap_before(body.size()).begin}), next));
    return !test.empty();
  }

  Listing finish() {
    for (const auto& [name, array] : arrays_) patch_.declare(array.second);
    patch_.insert(0, code_);
    return patch_.apply();
  }

 private:
  /// All versions share each shared or local array, at the largest size that any needs.
  void take_arrays(const Listing& listing, Patch& patch) {
    for (LineId line = 0; line < listing.size(); ++line) {
      if (!listing[line].is(ptx::Statement::Kind::Declaration)) continue;
      const std::string_view space = listing.kernel().declarations[listing[line].front().declaration].space;
      if (space != "shared" && space != "local") continue;
      for (const ptx::Statement& statement : listing[line].statements) {
        const ptx::Declaration& array = listing.kernel().declarations[statement.declaration];
        if (array.elements == 0) return;
        auto& [bytes, text] = arrays_[std::string(array.name)];
        if (ptx::size_in_bytes(array) > bytes) text = print(array, array.name, bytes = ptx::size_in_bytes(array));
      }
      patch.replace(line, {});
    }
  }

  const Listing& original_;
  Patch patch_;
  Code code_;
  std::map<std::string, std::pair<uint64_t, std::string>> arrays_;
};

/// Whether the static arrays leave every launch the room that it had.
bool leaves_room(const ir::Kernel& before, const ir::Kernel& after) {
  bool has_dynamic = false;
  const auto static_bytes = [&](const ir::Kernel& kernel) {
    uint64_t bytes = 0;
    for (const ir::Variable& variable : kernel.variables) {
      if (variable.space == ir::Space::Shared) bytes += variable.bytes, has_dynamic |= variable.bytes == 0;
    }
    return bytes;
  };
  const uint64_t old_bytes = static_bytes(before), new_bytes = static_bytes(after);
  return new_bytes <= old_bytes || (!has_dynamic && new_bytes <= kMostStaticBytes);
}

std::string register_directive(const Listing& original, const Settings& settings, std::string_view newline) {
  const ptx::Function& kernel = original.kernel();
  const auto header = static_cast<uint32_t>(kernel.name.data() - original.text().data());
  if (kernel.reqntid || kernel.maxntid ||
      original.text({header, kernel.body_begin}).find(".maxnreg") != std::string_view::npos)
    return {};
  return fmt::format(".maxnreg {}{}", register_cap(settings.count_registers(kernel.name)), newline);
}

}  // namespace

Outcome specialise(const Listing& original, const Lower& lower, const check::Options& options,
                   const Settings& settings) {
  const ir::Kernel code = lower(original.program(), original.kernel());
  Assembler assembler(original);
  Outcome outcome;
  std::vector<std::pair<Prover, uint64_t>> provers;
  std::optional<Listing> whole;
  for (Version& version : choose_versions(code, options)) {
    Prover prover(lower, version.options);
    Reworked reworked = rework(original, prover, settings, Use::Version);
    if (!code.required_cluster) reworked.launch.cluster = version.options.cluster;
    const bool is_tested = reworked.listing && assembler.add(reworked);
    if (is_tested)
      outcome.restructurings.push_back(
          {name_of(Pass::Specialise), diagnose::locate(code, code.site), std::move(version.description)});
    std::ranges::move(reworked.outcome.restructurings, std::back_inserter(outcome.restructurings));
    if (!reworked.listing) continue;
    std::ranges::move(reworked.outcome.edits, std::back_inserter(outcome.edits));
    outcome.dynamic_bytes = std::max(outcome.dynamic_bytes, reworked.outcome.dynamic_bytes);
    provers.emplace_back(std::move(prover), reworked.dynamic_bytes);
    if (is_tested) continue;
    // It serves every launch that the kernel accepts.
    if (provers.size() == 1) whole = reworked.listing;
    break;
  }
  if (provers.empty()) return outcome;
  if (!whole) whole = assembler.finish();
  if (!leaves_room(code, lower(whole->program(), whole->kernel())))
    return withdraw(std::move(outcome), "its static arrays could break the launches that keep the old code");
  for (const auto& [prover, dynamic_bytes] : provers) {
    if (prover.prove(*whole, dynamic_bytes) == nullptr)
      return withdraw(std::move(outcome), "the result could not be proved again");
  }
  outcome.definition = register_directive(original, settings, Patch(original).newline());
  outcome.definition += whole->text(definition_of(whole->program().module(), whole->kernel()));
  return outcome;
}

}  // namespace syncprove::restructure
