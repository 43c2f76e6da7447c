#include "restructure/routes.h"

#include <algorithm>

namespace syncprove::restructure {
namespace {

using ir::kWarpSize;

std::optional<Route::Leg> find_leg(const Holdings& wanted, const LaneMask& threads,
                                   const std::vector<Holdings>& holders, const std::vector<size_t>& candidates) {
  for (const size_t holder : candidates) {
    if (threads.where([&](unsigned thread) { return holders[holder][thread] != wanted[thread]; }).empty())
      return Route::Leg{holder};
  }
  for (const size_t holder : candidates) {
    std::vector<uint32_t> sources(wanted.size());
    bool is_in_warp = true;
    threads.for_each([&](unsigned thread) {
      if (!is_in_warp) return;
      const auto warp = holders[holder].begin() + thread / kWarpSize * kWarpSize;
      sources[thread] = std::find(warp, warp + kWarpSize, wanted[thread]) - warp;
      is_in_warp = sources[thread] < kWarpSize;
    });
    if (auto map = is_in_warp ? LaneMap::fitting(threads, sources) : std::nullopt) return Route::Leg{holder, map};
  }
  return std::nullopt;
}

}  // namespace

VersionId Route::arrival(const Leg& leg, const std::vector<Holdings>& holders, unsigned thread) {
  return holders[leg.holder][leg.shuffle ? thread / kWarpSize * kWarpSize + leg.shuffle->source(thread) : thread];
}

VersionId Route::arrival(const std::vector<Holdings>& holders, unsigned thread) const {
  return arrival(legs.size() == 1 || test.holds(thread) ? legs[0] : legs[1], holders, thread);
}

unsigned Route::shuffles() const {
  return std::count_if(legs.begin(), legs.end(), [](const Leg& leg) { return leg.shuffle.has_value(); });
}

std::optional<Route> find_route(const Holdings& wanted, const std::vector<LaneMask>& groups,
                                const std::vector<Holdings>& holders, const std::vector<size_t>& candidates) {
  if (const auto leg = find_leg(wanted, groups.front() | groups.back(), holders, candidates)) return Route{{*leg}};
  if (groups.size() != 2) return std::nullopt;
  const auto first = find_leg(wanted, groups[0], holders, candidates);
  const auto second = first ? find_leg(wanted, groups[1], holders, candidates) : std::nullopt;
  const auto test = second ? ThreadTest::separating(groups[0], groups[1]) : std::nullopt;
  if (!test) return std::nullopt;
  return Route{{*first, *second}, *test};
}

}  // namespace syncprove::restructure
