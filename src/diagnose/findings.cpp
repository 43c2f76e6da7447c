#include "diagnose/findings.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <unordered_map>
#include <utility>

namespace syncprove::diagnose {
namespace {

constexpr size_t kMaxLocations = 6;

/// Finding the user's frame is dear, and mostly the lines differ anyway.
bool is_same_place(const Location& a, const Location& b) {
  if (a.frames.empty() && b.frames.empty()) return a.input_line == b.input_line;
  const auto is_in_other = [&](const Frame& frame) {
    return std::ranges::count(b.frames, frame.line, &Frame::line) > 0;
  };
  return std::ranges::any_of(a.frames, is_in_other) && a.identity() == b.identity();
}

size_t common_locations(const Finding& known, const Finding& finding) {
  return std::count_if(finding.locations.begin(), finding.locations.end(), [&](const Location& location) {
    return std::any_of(known.locations.begin(), known.locations.end(),
                       [&](const Location& other) { return is_same_place(other, location); });
  });
}

bool shows_two_warps(const Finding& finding) {
  return finding.witness && finding.witness->threads[0] / ir::kWarpSize != finding.witness->threads[1] / ir::kWarpSize;
}

/// `wider` speaks for both from now on. Together they keep the places that `known` had, by which a baseline knows them.
void change_lead(Finding& known, Finding wider) {
  for (const Location& location : known.locations) {
    if (common_locations(wider, {.locations = {location}}) == 0) wider.locations.push_back(location);
  }
  wider.folded = std::exchange(known.folded, {});
  known.locations.resize(std::min<size_t>(known.locations.size(), 2));
  wider.folded.push_back(std::move(known));
  known = std::move(wider);
}

}  // namespace

bool Frame::is_library() const {
  static constexpr std::string_view kMarks[] = {"/targets/x86_64-linux/include/",
                                                "/targets/sbsa-linux/include/",
                                                "/bin/../include/",
                                                "/site-packages/",
                                                "/dist-packages/",
                                                "/usr/include/",
                                                "/usr/lib/",
                                                "/include/cutlass/",
                                                "/include/cute/",
                                                "/include/cub/",
                                                "/include/cccl/",
                                                "/usr/local/cuda",
                                                "/include/thrust/",
                                                "/include/cuda/",
                                                "/include/syncprove/",
                                                "/lib/clang/",
                                                "/cuda/include/"};
  // Folding the findings of a large kernel asks about a few files very many times.
  thread_local std::unordered_map<std::string, bool> known;
  const auto [entry, is_new] = known.try_emplace(file);
  if (is_new)
    entry->second = std::ranges::any_of(kMarks, [&](std::string_view mark) { return file.find(mark) != file.npos; });
  return entry->second;
}

const Frame* Location::user_frame() const {
  if (frames.empty()) return nullptr;
  const auto own =
      std::find_if_not(frames.begin(), frames.end(), [](const Frame& frame) { return frame.is_library(); });
  if (own != frames.end()) return &*own;
  // In a library's own kernel, the wrappers of single instructions say nothing.
  const auto telling = std::find_if(frames.begin(), frames.end(), [](const Frame& frame) {
    return frame.file.find("/arch/") == std::string::npos && frame.file.find("intrinsics") == std::string::npos;
  });
  return telling != frames.end() ? &*telling : &frames.back();
}

std::pair<std::string, uint32_t> Location::identity() const {
  const Frame* frame = user_frame();
  return frame != nullptr ? std::pair(frame->file, frame->line) : std::pair(std::string(), input_line);
}

std::string Location::line_text() const {
  const Frame* frame = user_frame();
  return frame != nullptr ? fmt::format("line {}", frame->line) : fmt::format("line {} of the PTX", input_line);
}

Location locate(const ir::Kernel& kernel, ir::SiteId site, std::string label) {
  Location location{kernel.sites[site].input_line, {}, std::move(label)};
  for (; site != ir::kNone; site = kernel.sites[site].caller) {
    for (uint32_t index = kernel.sites[site].source_line; index != ir::kNone;) {
      const ir::SourceLine& line = kernel.line_table->lines[index];
      if (line.file != ir::kNone && line.line != 0)
        location.frames.push_back({kernel.line_table->files[line.file], line.line, line.column});
      index = line.inlined_at;
    }
  }
  return location;
}

void add_finding(std::vector<Finding>& findings, Finding finding) {
  for (Finding& known : findings) {
    const size_t common = common_locations(known, finding);
    const bool related = known.rule == finding.rule && known.variable == finding.variable && common > 0;
    const bool outranks = known.severity > finding.severity && common == finding.locations.size();
    // After an error, mere suspicions about the same variable are most likely its echoes.
    const bool is_echo =
        known.severity == Severity::Error && finding.severity == Severity::Note && (related || finding.is_advice);
    if (outranks || is_echo) return known.folded.push_back(std::move(finding));
    if (!related || known.severity != finding.severity || known.is_advice != finding.is_advice) continue;
    for (const Location& location : finding.locations) {
      if (known.locations.size() < kMaxLocations && common_locations(known, {.locations = {location}}) == 0)
        known.locations.push_back(location);
    }
    if (known.rule == "race" && shows_two_warps(finding) && !shows_two_warps(known) &&
        common_locations(known, finding) == finding.locations.size())
      return change_lead(known, std::move(finding));
    return known.folded.push_back(std::move(finding));
  }
  findings.push_back(std::move(finding));
}

}  // namespace syncprove::diagnose
