#include "check/family/role_shapes.h"

#include "check/family/reporting.h"

namespace syncprove::check {
namespace {

/// Of the kernel's barriers, arrivals and waits: how many some thread runs, and how many there are.
std::pair<size_t, size_t> count_reached(const ir::Kernel& kernel, const ShapeResult& result) {
  std::set<ir::ValueId> reached;
  for (const auto& analysis : result.analyses) {
    for (const values::Event& event : analysis->graph.events) {
      if (event.instruction != ir::kNone && ir::is_rendezvous(kernel[event.instruction]))
        reached.insert(event.instruction);
    }
  }
  return {reached.size(), std::ranges::count_if(kernel.instructions, ir::is_rendezvous)};
}

}  // namespace

void check_roles(Family& family) {
  const std::optional<ir::Shape>& bound = family.subject.kernel.largest_shape;
  family.result.family_rests_on_arrays = !bound;
  for (const ir::Shape shape : bound ? std::vector{*bound} : shapes_of_roles()) family.members.push_back({shape});
  Member* best = nullptr;
  size_t most_reached = 0, reached_by_best = 0;
  bool has_race = false;
  for (Member& member : family.members) {
    if (&member != family.members.data() && !family.result.options.affords_more()) {
      best = nullptr;
      break;
    }
    family.judge(member);
    const auto [reached, all] = count_reached(family.subject.kernel, *member.result);
    // Roles fail in all shapes but their own. A kernel with none may just have too few threads to race.
    has_race |= member.verdict == Verdict::Faulty && in_any(member.result->analyses, [](const Analysis& one) {
                  return !one.graph.has_roles && one.is_faithful();
                });
    most_reached = std::max(most_reached, reached);
    if (member.result->analyses.empty() || !only_warns(member.result->obligations, true) ||
        (best != nullptr && reached <= reached_by_best))
      continue;
    best = &member;
    reached_by_best = reached;
    if (reached == all || !member.result->analyses[0]->graph.is_complete) break;
  }
  const bool is_settled =
      best != nullptr && ((reached_by_best == most_reached && !has_race) || best->verdict != Verdict::Proved);
  Member& shown = is_settled ? *best : family.members[0];
  const bool is_lone = family.needs_several_warps() && !family.is_bound_to_one_warp() && is_one_warp(shown.shape);
  if (!is_settled || is_lone)
    family.result.obligations.push_back({.subject = Guess{.is_one_warp = is_lone}, .shape = shown.shape});
  std::ranges::for_each(shown.result->obligations, blame_guess);
  family.result.add(std::move(*shown.result), true);
}

}  // namespace syncprove::check
