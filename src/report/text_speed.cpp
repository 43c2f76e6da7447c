// The text for `-O2` and for `explain --sass`.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <numeric>

#include "report/text.h"

namespace syncprove::report {
namespace {

/// Calls `render` with the first item of each group that has one key, and with where its members are.
template <class Item, class Key, class Render>
void for_each_group(const std::vector<Item>& items, Key key, Render render) {
  std::vector<std::vector<const Item*>> groups;
  std::map<decltype(key(items[0])), size_t> index;
  for (const Item& item : items) {
    const auto [known, is_new] = index.try_emplace(key(item), groups.size());
    if (is_new) groups.emplace_back();
    groups[known->second].push_back(&item);
  }
  for (const std::vector<const Item*>& group : groups) {
    const uint32_t line = group[0]->location.input_line;
    render(*group[0], group.size() == 1 ? fmt::format("PTX line {}", line)
                                        : fmt::format("{} copies, from PTX line {}", group.size(), line));
  }
}

/// Without line information, the members of a group have no source line to share.
std::pair<std::string, uint32_t> source_of(const diagnose::Location& location) {
  return location.frames.empty() ? std::pair<std::string, uint32_t>() : location.identity();
}

}  // namespace

void render_restructurings(Terminal& out, const Entry& entry) {
  using edit::Restructuring;
  const auto key = [](const Restructuring& one) { return std::tuple(source_of(one.location), one.kind, one.reason); };
  for_each_group(*entry.restructurings, key, [&](const Restructuring& one, const std::string& copies) {
    out.put(one.is_made ? "  " : "  no ", Style::Warning).put(one.kind, one.is_made ? Style::Good : Style::Warning);
    out.line(fmt::format(" at {} ({})", place_of(entry, one.location), copies));
    out.line("           " + one.reason);
  });
  const bool has_versions = std::ranges::count(*entry.restructurings, "specialise", &Restructuring::kind) > 0;
  if (entry.dynamic_shared_bytes)
    out.line(fmt::format("  launch it with {} bytes of dynamic shared memory; with less it {}",
                         *entry.dynamic_shared_bytes, has_versions ? "may run the old code" : "traps"),
             Style::Warning);
}

void render_machine_code(Terminal& out, const Entry& entry) {
  const MachineView& view = *entry.machine_code;
  const int instructions = std::accumulate(view.opcodes.begin(), view.opcodes.end(), 0,
                                           [](int sum, const auto& count) { return sum + count.second; });
  out.line(fmt::format("machine code of `{}` for {}: {} instructions, {} registers, {} bytes spilled",
                       short_name(entry.kernel), view.architecture, instructions, view.registers, view.spill_bytes),
           Style::Strong);
  std::string last_remark;
  const auto key = [](const MachineView::Sync& sync) {
    return std::tuple(source_of(sync.location), sync.ptx, sync.instructions);
  };
  for_each_group(view.synchronization, key, [&](const MachineView::Sync& sync, const std::string& copies) {
    out.put(
        fmt::format("  {} at {} ({}): ", sync.ptx.empty() ? "code" : sync.ptx, place_of(entry, sync.location), copies));
    out.line(sync.instructions.empty() ? "nothing" : fmt::format("{}", fmt::join(sync.instructions, "; ")),
             Style::Good);
    if (!sync.remark.empty() && sync.remark != last_remark) out.line("      " + sync.remark);
    last_remark = sync.remark;
  });
  for (const std::string& warning : view.warnings) out.line("  " + warning, Style::Warning);
  if (!view.compared_with.empty()) out.line(fmt::format("  against {}: {}", view.compared_with, view.difference));
  out.line();
}

}  // namespace syncprove::report
