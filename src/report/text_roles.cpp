#include <fmt/format.h>
#include <fmt/ranges.h>

#include <filesystem>

#include "report/role_words.h"
#include "report/text.h"

namespace syncprove::report {
namespace {

/// "ring.cu:12, 40".
std::string places_text(const Entry& entry, const std::vector<diagnose::Location>& locations) {
  std::vector<std::string> parts;
  std::string previous;
  for (const diagnose::Location& location : std::span(locations).first(std::min(locations.size(), kMaxPlacesShown))) {
    const auto [path, line] = location.identity();
    const std::string file = std::filesystem::path(path.empty() ? entry.kernel.file : path).filename();
    parts.push_back(file == previous ? std::to_string(line) : fmt::format("{}:{}", file, line));
    previous = file;
  }
  if (locations.size() > kMaxPlacesShown) parts.emplace_back("...");
  return fmt::format("{}", fmt::join(parts, ", "));
}

void render_actions(Terminal& out, const Entry& entry, const edit::RoleMap& map) {
  size_t width = 0;
  for (const edit::RoleMap::Role& role : map.roles) {
    for (const edit::RoleMap::Action& action : role.actions)
      width = std::max(width, action_text(map, role, action).size());
  }
  for (size_t i = 0; i < map.roles.size(); ++i) {
    const edit::RoleMap::Role& role = map.roles[i];
    out.line(fmt::format("  role {}: {}", role_name(i), threads_text(role.threads)), Style::Strong);
    if (role.actions.empty()) out.line("    has no part in the rings");
    for (const edit::RoleMap::Action& action : role.actions) {
      out.put(fmt::format("    {:<{}}   ", action_text(map, role, action), width));
      out.line(places_text(entry, action.locations), Style::Margin);
    }
  }
}

void render_rings(Terminal& out, const edit::RoleMap& map) {
  std::vector<std::array<std::string, 3>> rows;
  std::array<size_t, 3> widths{};
  for (const edit::RoleMap::Ring& ring : map.rings) {
    rows.push_back(
        {party_text(ring.arriving), fmt::format("[{}]", fmt::join(slot_labels(ring), "][")), party_text(ring.waiting)});
    for (size_t column = 0; column < widths.size(); ++column)
      widths[column] = std::max(widths[column], rows.back()[column].size());
  }
  out.line("  rings: who arrives --> [slots] --> who waits", Style::Strong);
  for (size_t i = 0; i < rows.size(); ++i) {
    out.line(fmt::format("    {:>{}} --> {:-<{}}--> {:<{}}   {}: {}", rows[i][0], widths[0], rows[i][1] + " ",
                         widths[1] + 1, rows[i][2], widths[2], ring_name(map, i), phase_text(map.rings[i])));
  }
}

}  // namespace

void render_roles(Terminal& out, const Entry& entry, const edit::RoleMap& map) {
  if (map.is_partial) out.line(fmt::format("  its roles, {}:", kPartialRoles));
  render_actions(out, entry, map);
  render_rings(out, map);
  out.line();
}

}  // namespace syncprove::report
