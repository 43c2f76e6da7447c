#include "check/family/reporting.h"

namespace syncprove::check {

void blame_guess(Obligation& obligation) {
  if (obligation.status != Status::Refuted) return;
  obligation.status = Status::Open;
  obligation.is_certain = false;
  obligation.fails_on_guess = true;
}

void report_doubt(Family& family, Member* shown) {
  Guess guess;
  for (Member& member : family.members) {
    if (member.is_excluded) continue;
    if (!member.verdict && shown == nullptr && member.is_fit && !member.survey->fails && family.work < kWorkForReport)
      family.judge(member);
    if (member.verdict == Verdict::Proved) guess.holding.push_back(member.shape);
    if (member.verdict == Verdict::Faulty) guess.failing.push_back(member.shape);
  }
  for (const Member& member : family.members) {
    if (!member.verdict && !member.is_excluded && member.survey && member.survey->fails && !guess.failing.empty())
      guess.failing.push_back(member.shape);
  }
  const auto with = [&](Verdict verdict) { return std::ranges::find(family.members, verdict, &Member::verdict); };
  const auto doubtful = with(Verdict::Unproved), failing = with(Verdict::Faulty);
  if (shown == nullptr)
    shown = &(doubtful != family.members.end() && (doubtful->is_fit || failing == family.members.end()) ? *doubtful
                                                                                                        : *failing);
  if (!guess.holding.empty() || !guess.failing.empty())
    family.result.obligations.push_back({.subject = std::move(guess), .shape = shown->shape});
  report_only(family, *shown);
}

void report_only(Family& family, Member& member, bool is_faulty) {
  family.judge(member);
  if (!is_faulty) std::ranges::for_each(member.result->obligations, blame_guess);
  family.result.add(std::move(*member.result), true);
}

void report_all(Family& family) {
  std::ranges::stable_sort(family.members, {}, [](const Member& member) { return !member.result; });
  report_only(family, family.members[0]);
  std::sort(family.members.begin() + 1, family.members.end(), [](const Member& a, const Member& b) {
    return std::pair(a.shape.threads(), a.shape) < std::pair(b.shape.threads(), b.shape);
  });
  for (Member& member : std::span(family.members).subspan(1)) {
    // Where a larger shape covers this one, its obligations are this one's too.
    ShapeResult own =
        member.result
            ? std::move(*member.result)
            : ShapeResult{
                  member.shape, {}, {{.subject = Coverage(), .status = Status::Discharged, .shape = member.shape}}};
    family.result.add(std::move(own), false);
  }
}

}  // namespace syncprove::check
