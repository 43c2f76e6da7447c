#include "report/role_words.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace syncprove::report {
namespace {

using domain::LaneMask;
using edit::RoleMap;
using values::Channel;

constexpr size_t kMaxRunsShown = 4, kMaxSlotsShown = 8, kLetters = 26;

struct ActionWords {
  std::string_view name;
  std::string_view verb;  ///< In the plural
  std::string_view rest;
};

const ActionWords& words_for(RoleMap::Action::Kind kind) {
  static constexpr ActionWords kWords[] = {
      {"init", "initialise", " mbarriers"},
      {"expect", "expect", " bytes at"},
      {"arrive", "arrive", " at"},
      {"wait", "wait", " on"},
      {"sync", "meet", " at"},
      {"read", "read", ""},
      {"write", "write", ""},
      {"copy", "start", " copies into"},
      {"bulk-load", "start", " bulk copies into"},
      {"bulk-store", "start", " bulk copies out of"},
      {"product", "start", " matrix products on"},
      {"await-copies", "wait", " for copies"},
      {"await-bulk-stores", "wait", " for bulk copies"},
      {"await-products", "wait", " for matrix products"},
      {"commit", "commit", " products to"},
      {"tensor-load", "load", " from tensor memory"},
      {"tensor-store", "store", " to tensor memory"},
      {"await-tensors", "wait", " for tensor memory"},
  };
  return kWords[static_cast<size_t>(kind)];
}

size_t size_of(const LaneMask& lanes) {
  size_t size = 0;
  lanes.for_each([&](unsigned) { ++size; });
  return size;
}

std::string lanes_text(const LaneMask& lanes) {
  const unsigned unit = lanes == lanes.whole_warps() ? ir::kWarpSize : 1;
  const std::vector<ThreadRun> runs = runs_of({lanes});
  std::vector<std::string> parts;
  for (const ThreadRun& run : std::span(runs).first(std::min(runs.size(), kMaxRunsShown))) {
    const unsigned first = run.first / unit, last = run.last / unit;
    parts.push_back(first == last ? std::to_string(first) : fmt::format("{}-{}", first, last));
  }
  if (runs.size() > kMaxRunsShown) parts.back() = fmt::format("... {}", runs.back().last / unit);
  return fmt::format("{}{} {}", unit == 1 ? "thread" : "warp", size_of(lanes) == unit ? "" : "s",
                     fmt::join(parts, ", "));
}

size_t count_uses(const RoleMap& map, const std::string& variable) {
  const auto names_it = [&](const auto& user) { return user.variable == variable; };
  size_t uses = std::count_if(map.rings.begin(), map.rings.end(), names_it);
  for (const RoleMap::Role& role : map.roles) uses += std::count_if(role.actions.begin(), role.actions.end(), names_it);
  return uses;
}

}  // namespace

std::vector<ThreadRun> runs_of(const values::Threads& threads) {
  std::vector<ThreadRun> runs;
  for (unsigned rank = 0; rank < threads.size(); ++rank) {
    threads[rank].for_each([&](unsigned lane) {
      if (runs.empty() || runs.back().rank != rank || runs.back().last + 1 != lane) runs.push_back({rank, lane});
      runs.back().last = lane;
    });
  }
  return runs;
}

std::string_view name_of(RoleMap::Action::Kind kind) { return words_for(kind).name; }

std::string_view name_of(Channel::Kind kind) {
  return std::array{"mbarrier", "named", "cluster"}[static_cast<size_t>(kind)];
}

std::string role_name(size_t role) {
  return static_cast<char>('A' + role % kLetters) + (role < kLetters ? "" : std::to_string(role / kLetters));
}

std::string party_text(const std::set<size_t>& roles) {
  std::vector<std::string> names;
  names.reserve(roles.size());
  for (const size_t role : roles) names.push_back(role_name(role));
  return names.empty() ? "nobody" : fmt::format("{}", fmt::join(names, ", "));
}

std::string threads_text(const values::Threads& threads) {
  if (std::count(threads.begin(), threads.end(), threads[0]) == std::ssize(threads)) return lanes_text(threads[0]);
  std::vector<std::string> parts;
  for (size_t rank = 0; rank < threads.size(); ++rank) {
    if (!threads[rank].empty()) parts.push_back(fmt::format("{} of block {}", lanes_text(threads[rank]), rank));
  }
  return fmt::format("{}", fmt::join(parts, " and "));
}

std::string action_text(const RoleMap& map, const RoleMap::Role& role, const RoleMap::Action& action) {
  const ActionWords& words = words_for(action.kind);
  const std::string subject = action.threads == role.threads ? "" : threads_text(action.threads) + " ";
  const bool is_plural =
      subject.starts_with("threads") || subject.starts_with("warps") || subject.find(" and ") != std::string::npos;
  std::string text = fmt::format("{}{}{}{}", subject, words.verb, is_plural ? "" : "s", words.rest);
  const bool is_access = RoleMap::Action::is_access(action.kind);
  if (is_access) text += action.variable.empty() ? " shared memory" : fmt::format(" `{}`", action.variable);
  if (action.ring) text += (is_access ? ", for " : " ") + ring_name(map, *action.ring);
  return action.reaches_peers ? text + ", across the cluster" : text;
}

std::string ring_name(const RoleMap& map, size_t ring) {
  const RoleMap::Ring& own = map.rings[ring];
  if (own.kind == Channel::Kind::Cluster) return "the cluster barrier";
  if (own.kind == Channel::Kind::Named)
    return fmt::format("barrier{} {}", own.slots.size() == 1 ? "" : "s", fmt::join(own.slots, ", "));
  if (!own.variable.empty() && count_uses(map, own.variable) == 1) return fmt::format("`{}`", own.variable);
  return fmt::format("ring {}", ring);
}

std::vector<std::string> slot_labels(const RoleMap::Ring& ring) {
  std::vector<std::string> labels;
  for (const int64_t slot : ring.slots)
    labels.push_back(std::to_string(ring.kind == Channel::Kind::Named ? slot : std::ssize(labels)));
  if (labels.size() > kMaxSlotsShown) {
    labels.erase(labels.begin() + kMaxSlotsShown - 1, labels.end() - 1);
    labels[kMaxSlotsShown - 2] = "...";
  }
  return labels;
}

std::string phase_text(const RoleMap::Ring& ring) {
  if (ring.kind == Channel::Kind::Cluster) return "a phase takes every thread";
  if (ring.kind == Channel::Kind::Named) return fmt::format("a phase takes {} threads", ring.count);
  return fmt::format("a phase takes {} arrival{}{}", ring.count, ring.count == 1 ? "" : "s",
                     !ring.bytes        ? " and bytes that are known at run time"
                     : *ring.bytes == 0 ? ""
                                        : fmt::format(" and {} bytes", *ring.bytes));
}

}  // namespace syncprove::report
