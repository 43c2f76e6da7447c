#include "check/family/members.h"

#include <utility>

namespace syncprove::check {
namespace {

bool rests_on_all_threads(const Member& judged) {
  return in_any(judged.result->analyses, [](const Analysis& analysis) { return analysis.rests_on_all_threads; });
}

}  // namespace

bool suspects_overrun(const Analysis& analysis) {
  return std::ranges::any_of(analysis.graph.problems, [](const values::Problem& problem) {
    return problem.kind == values::Problem::Kind::OutOfBounds || problem.kind == values::Problem::Kind::PossibleOverrun;
  });
}

bool suspects_race(const Analysis& analysis) {
  return !analysis.is_faithful() || std::ranges::any_of(analysis.conflicts, [](const ordering::Conflict& one) {
    return one.space == ir::Space::Shared && one.excuse != ordering::Conflict::Excuse::SameValue;
  });
}

bool is_flawless(const Member& member) {
  return member.survey && member.survey->is_valid && !member.survey->fails && !member.survey->reads_unwritten &&
         !is_one_warp(member.shape);
}

const Analyses& Family::analyse(Member& member) {
  if (!member.analyses.empty()) return member.analyses;
  if (has_limit && !result.options.affords_more()) throw OutOfWork();
  member.analyses = check::analyse(subject, member.shape, result.assumptions, result.options);
  for (const auto& analysis : member.analyses) work += analysis->graph.steps + analysis->walker.work();
  return member.analyses;
}

Verdict Family::judge(Member& member) {
  if (member.result) return *member.verdict;
  analyse(member);
  Options options = result.options;
  // Under a guess, nothing is gained by showing a fault that could only be a note beside the real obstacle.
  options.seeks_faults &= !has_roles || subject.kernel.unsupported_reasons.empty();
  member.result = judge_shape(subject, member.shape, std::exchange(member.analyses, {}), options, true);
  return *(member.verdict = member.result->verdicts().shared);
}

bool Family::is_part_of(const Member& part, const Member& whole) const {
  return !traits.reads_size && &part != &whole && is_prefix(part.shape, whole.shape);
}

const Survey& Family::survey_of(Member& member) {
  if (member.survey) return *member.survey;
  for (const Member& part : members) {
    if (part.survey && is_part_of(part, member) &&
        (part.survey->overruns || (part.survey->fails && !part.survey->reads_unwritten && !is_one_warp(part.shape))) &&
        (!part.survey->is_valid || std::ranges::any_of(members, is_flawless)))
      return member.survey.emplace(*part.survey);
  }
  member.survey = survey(subject, launch_for(member.shape, result.assumptions, result.options));
  surveyed += member.survey->steps;
  return *member.survey;
}

void Family::compare_with(const Member& larger) {
  if (!rests_on_all_threads(larger)) return;
  for (Member& member : members) member.lacks_threads |= is_part_of(member, larger);
}

void Family::cover_with(const Member& larger) {
  if (!traits.is_monotone || rests_on_all_threads(larger)) return;
  for (Member& member : members) {
    if (!member.verdict && is_prefix(member.shape, larger.shape)) member.verdict = Verdict::Proved;
  }
}

bool Family::is_bound_to_one_warp() const {
  return subject.kernel.largest_shape && is_one_warp(*subject.kernel.largest_shape);
}

}  // namespace syncprove::check
