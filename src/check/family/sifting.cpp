#include "check/family/sifting.h"

namespace syncprove::check {
namespace {

/// Past this many steps of surveys, one shape that holds and one that fails settle it.
constexpr uint64_t kSurveysForReport = 1'500'000;

/// The likeliest first, which may settle it all. Then the largest, which may cover the rest.
std::vector<Member*> order_of_trial(Family& family) {
  std::vector<Member*> order;
  for (Member& member : family.members) order.push_back(&member);
  const auto size_of = [](const Member* member) { return member->shape.threads(); };
  const uint32_t usual = size_of(order[0]), most = size_of(std::ranges::max(order, {}, size_of));
  std::ranges::stable_sort(order, {}, [&](const Member* member) {
    const uint32_t size = size_of(member);
    return size == usual                                        ? 0
           : size == most && !family.traits.has_shared_variable ? 1
           : size > usual                                       ? size
                                                                : 2 * ir::kMaxThreads - size;
  });
  return order;
}

}  // namespace

Member* sift(Family& family) {
  bool has_fault = false;  // A shape that fits the arrays fails
  bool expects_proof = !family.traits.has_shared_variable;
  for (Member* next : order_of_trial(family)) {
    Member& member = *next;
    if (member.verdict || member.lacks_threads) continue;
    member.may_overrun = std::ranges::any_of(
        family.members, [&](const Member& part) { return part.may_overrun && family.is_part_of(part, member); });
    if (!expects_proof || member.may_overrun) {
      member.is_excluded = !family.survey_of(member).is_valid;
      const auto holds = [](const Member& one) { return is_flawless(one) && one.verdict == Verdict::Proved; };
      if (family.surveyed > kSurveysForReport && member.survey->fails && !member.survey->reads_unwritten &&
          std::ranges::any_of(family.members, holds) && family.judge(member) != Verdict::Proved)
        return &member;
      if (member.is_excluded || member.survey->fails || member.survey->reads_unwritten || has_fault ||
          member.may_overrun)
        continue;
    }
    const Analyses& analyses = family.analyse(member);
    const bool is_clean = !in_any(analyses, suspects_race), is_inside = !in_any(analyses, suspects_overrun);
    member.is_excluded = analyses.empty() || ((!is_clean || !is_inside) && !family.survey_of(member).is_valid);
    expects_proof = !member.is_excluded && is_clean && family.judge(member) == Verdict::Proved;
    if (expects_proof) family.compare_with(member);
    if (expects_proof && is_inside) family.cover_with(member);
    family.has_room |= is_inside && !member.is_excluded && !is_one_warp(member.shape);
    if (expects_proof || member.is_excluded) continue;
    member.may_overrun = !is_inside;
    family.survey_of(member);
    if (!is_flawless(member) || (member.may_overrun && (family.has_room || family.work < 4 * kWorkForReport))) continue;
    if (family.judge(member) == Verdict::Unproved) return &member;
    has_fault = member.verdict == Verdict::Faulty;
  }
  // Plain arguments may suit no shape at all, and then they say nothing about shapes.
  const auto is_vacuous = [&](const Member& member) { return member.is_excluded && !member.survey; };
  if (std::ranges::all_of(family.members, &Member::is_excluded)) {
    for (Member& member : family.members) member.is_excluded = is_vacuous(member) || family.analyse(member).empty();
    return nullptr;
  }
  for (Member& member : family.members) {
    if (member.lacks_threads && !member.verdict && !member.is_excluded) {
      // Only a fault would count, and a survey is the cheap way to one.
      const Survey& survey = family.survey_of(member);
      member.is_excluded = !survey.is_valid || (!survey.fails && family.work > kWorkForReport);
      family.result.family_rests_on_arrays |= member.is_excluded;
      continue;
    }
    // They may not reach the accesses either.
    const bool overruns = family.has_room && member.may_overrun && !member.survey->fails;
    member.is_excluded |= overruns;
    family.result.family_rests_on_arrays |=
        overruns || (member.is_excluded && member.survey && member.survey->overruns);
  }
  return nullptr;
}

}  // namespace syncprove::check
