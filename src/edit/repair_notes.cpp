#include <fmt/core.h>

#include "diagnose/report.h"
#include "edit/repair_moves.h"

namespace syncprove::edit {
namespace {

using Kind = Repair::Kind;

ir::SiteId site_on_line(const ir::Kernel& kernel, uint32_t line) {
  const auto is_there = [&](const ir::Site& site) { return site.input_line == line; };
  return std::find_if(kernel.sites.begin(), kernel.sites.end(), is_there) - kernel.sites.begin();
}

}  // namespace

// Compilers move arithmetic about freely, so a place is named by the accesses and barriers round it.
std::string describe_place(const check::Result& result, const Repair& repair) {
  const uint32_t line = repair.place;
  const ir::Kernel& kernel = result.subject->kernel;
  const ir::ControlFlow& flow = result.subject->flow;
  const std::vector<diagnose::Finding> findings = diagnose::report_on(result).findings;
  const bool is_about_global = std::any_of(findings.begin(), findings.end(), [](const diagnose::Finding& finding) {
    return finding.variable.empty() && !finding.is_advice;
  });
  std::vector<std::pair<ir::BlockId, ir::SiteId>> marks;
  ir::BlockId own = ir::kNone;
  size_t next = 0;
  for (ir::BlockId id = 0; id < kernel.blocks.size(); ++id) {
    const auto pass = [&](ir::SiteId site) {
      if (own == ir::kNone && own_line(kernel, site) == line) own = id, next = marks.size();
    };
    for (const ir::ValueId value : kernel.blocks[id].body) {
      const ir::Instruction& step = kernel[value];
      pass(step.site);
      const bool is_access = ir::is_access(step.op) && !step.memory.read_only &&
                             (is_about_global || step.memory.space != ir::Space::Global);
      if (is_access || step.op == ir::Op::Barrier || step.op == ir::Op::Wait) marks.emplace_back(id, step.site);
    }
    pass(kernel.blocks[id].exit_site);
  }
  std::string plain = "before " + diagnose::locate(kernel, site_on_line(kernel, line)).line_text();
  if (own == ir::kNone || next == 0) return plain;
  // In a loop, the first mark follows the last.
  ir::BlockId header = own;
  while (header > 0 && !(flow.is_header(header) && flow.loop_at(header).contains(own))) --header;
  size_t begin = 0, end = marks.size();
  while (header > 0 && begin < next && marks[begin].first < header) ++begin;
  while (header > 0 && end > next && !flow.loop_at(header).contains(marks[end - 1].first)) --end;
  if (begin == end) return plain;
  if (header == 0 && next == end) return "at the end of the kernel";
  const auto &previous = marks[next > begin ? next - 1 : end - 1], &following = marks[next < end ? next : begin];
  std::vector<diagnose::Frame> before = diagnose::locate(kernel, previous.second).frames,
                               after = diagnose::locate(kernel, following.second).frames;
  if (before.empty() || after.empty()) return plain;
  // A call that holds both says nothing.
  while (before.size() > 1 && after.size() > 1 && before.back().line == after.back().line)
    before.pop_back(), after.pop_back();
  const uint32_t first = before.back().line, second = after.back().line;
  if (first > second || next == begin || next == end)
    return fmt::format("between line {} and line {} of the next iteration", first, second);
  const char* outside = previous.first == own && following.first == own ? "" : ", where every thread passes";
  return first == second ? fmt::format("between the accesses of line {}{}", first, outside)
                         : fmt::format("between lines {} and {}{}", first, second, outside);
}

SyncNote describe_repair(const ir::Kernel& kernel, const Repair& repair) {
  static constexpr std::array kReasons{"memory was used while an operation on it was in flight",
                                       "a wait for everything in flight",
                                       "a wait for all but the newest groups",
                                       "a proxy fence",
                                       "a warp barrier",
                                       "a block barrier",
                                       "a cluster barrier",
                                       "a fence for the device",
                                       "a wait for the grid before"};
  const bool is_barrier = repair.kind >= Kind::ProxyFence;
  SyncNote note{is_barrier ? ir::SyncPoint::Kind::Barrier : ir::SyncPoint::Kind::Wait, SyncNote::Status::Needed,
                diagnose::locate(kernel, site_on_line(kernel, repair.place)),
                kReasons[static_cast<size_t>(repair.kind)]};
  if (repair.kind == Kind::ProxyFence || repair.kind == Kind::DeviceFence) note.status = SyncNote::Status::AddedFence;
  if (repair.kind != Kind::TightenWait) {
    note.count = note.loosest_count = repair.count;
    return note;
  }
  for (const ir::SyncPoint& point : kernel.sync_points) {
    if (kernel.sites[point.site].input_line == repair.place) note.count = std::max(note.count, point.count);
  }
  note.loosest_count = note.count - repair.count;
  return note;
}

}  // namespace syncprove::edit
