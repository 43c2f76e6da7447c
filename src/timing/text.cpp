#include <fmt/format.h>
#include <fmt/ranges.h>

#include "ir/print.h"
#include "report/terminal.h"
#include "support/demangle.h"
#include "timing/formats.h"

namespace syncprove::timing {
namespace {

using gpu::Difference;
using report::Style;
using Role = Variant::Role;

std::string output_of(const Contest& contest, const Variant& variant) {
  if (variant.role == Role::Ceiling) return "racy";
  const std::optional<bool> is_same = contest.has_same_output(variant);
  if (!is_same) return "not comparable";
  return *is_same ? "identical" : "DIFFERENT";
}

/// So that a side effect is not credited to a barrier.
std::vector<std::string> details_of(const Contest& contest, const Variant& variant) {
  const Variant& baseline = contest.with_role(Role::Baseline);
  const gpu::Resources &before = baseline.resources, &after = variant.resources;
  std::vector<std::string> changes, lines = variant.notes;
  const auto compare = [&](std::string_view what, uint64_t old, uint64_t now) {
    if (variant.role == Role::Baseline) changes.push_back(fmt::format("{} {}", what, now));
    if (old != now) changes.push_back(fmt::format("{} {} to {}", what, old, now));
  };
  compare("registers", before.registers, after.registers);
  compare("spill and stack bytes", before.local_bytes, after.local_bytes);
  compare("shared bytes", before.shared_bytes, after.shared_bytes);
  compare("resident blocks", before.resident_blocks, after.resident_blocks);
  if (!changes.empty()) lines.push_back(fmt::format("{}", fmt::join(changes, ", ")));
  const bool has_opcodes = !baseline.opcodes.empty() && !variant.opcodes.empty();
  if (const std::string mix = gpu::describe_change(baseline.opcodes, variant.opcodes); has_opcodes && !mix.empty())
    lines.push_back(mix);
  if (const auto& mismatch = variant.mismatch; mismatch && variant.role != Role::Ceiling) {
    lines.push_back(fmt::format("{} bytes differ in a buffer of argument {}, the first at offset {}", mismatch->bytes,
                                mismatch->argument, mismatch->first_byte));
  }
  if (variant.verdict.value_or(check::Verdict::Proved) != check::Verdict::Proved && variant.role != Role::Control)
    lines.push_back(fmt::format("`check` finds it {}", report::name_of(*variant.verdict)));
  return lines;
}

void render_row(report::Terminal& out, const Contest& contest, const Variant& variant, size_t width) {
  out.put(fmt::format("{:<{}}", variant.launch.label, width), Style::Strong);
  if (!variant.was_timed()) return out.put("  dropped: ", Style::Warning).line(variant.dropped);
  out.put(fmt::format("{:>10}{:>11.2f}", variant.block_barriers ? std::to_string(*variant.block_barriers) : "",
                      variant.microseconds));
  if (variant.role != Role::Baseline) {
    const auto index = static_cast<size_t>(variant.difference);
    out.put(fmt::format("{:>9.3f}x{:>15}  ", variant.speedup.median,
                        fmt::format("{:.3f}-{:.3f}", variant.speedup.low, variant.speedup.high)));
    out.put(fmt::format("{:<21}", std::array{"no clear difference", "faster", "slower"}[index]),
            std::array{Style::Plain, Style::Good, Style::Warning}[index]);
    const std::string output = output_of(contest, variant);
    out.put(output, output == "DIFFERENT" ? Style::Error : Style::Plain);
  }
  out.line();
  for (const std::string& line : details_of(contest, variant)) out.line("    " + line, Style::Margin);
}

}  // namespace

std::string render_text(const Contest& contest, bool colour) {
  report::Terminal out(colour);
  const Variant& baseline = contest.with_role(Role::Baseline);
  const gpu::Launch& launch = baseline.launch;
  out.line(fmt::format("kernel `{}` on {} ({})", report::short_name({launch.kernel, function_name(launch.kernel)}),
                       contest.device, contest.architecture),
           Style::Strong);
  out.line(fmt::format("grid {}, block {}; medians of {} shuffled rounds, with {} launches to a sample",
                       ir::shape_text(launch.grid), ir::shape_text(launch.block), contest.rounds,
                       contest.launches_per_sample));
  out.line();
  size_t width = 0;
  for (const Variant& variant : contest.variants) width = std::max(width, variant.launch.label.size());
  out.line(fmt::format("{:<{}}{:>10}{:>11}{:>10}{:>15}  {:<21}output", "variant", width, "barriers", "time, us",
                       "speed-up", "95% interval", "result"));
  for (const Variant& variant : contest.variants) render_row(out, contest, variant, width);
  out.line();
  if (contest.with_role(Role::Control).mismatch)
    out.line("two runs of the first variant give different outputs, so none can be compared", Style::Warning);
  if (!contest.has_output) out.line("the kernel changed no buffer; are the arguments right?", Style::Warning);
  if (!contest.in_place.empty())
    out.line(fmt::format("each launch has a fresh copy of what the kernel changes in place: argument {}",
                         fmt::join(contest.in_place, ", ")));
  if (baseline.opcodes.empty()) out.line("with ptxas and nvdisasm on PATH, the instruction mix is compared too");
  for (const std::string& remark : contest.remarks) out.line(remark, Style::Strong);
  return out.take();
}

}  // namespace syncprove::timing
