#include "check/family.h"

#include "check/family/reporting.h"
#include "check/family/role_shapes.h"
#include "check/family/sifting.h"
#include "check/unwritten.h"

namespace syncprove::check {
namespace {

using ir::Shape;

/// Too few threads leave part of an array unwritten. That may be harmless, so it only counts beside a shape that is
/// no smaller and does better.
void mark_unfit(Family& family) {
  // Code with a launch bound that never asks for the block's size was most likely written for that many threads.
  const bool fills_bound = family.subject.kernel.largest_shape && !family.traits.reads_size;
  const auto fit = [&](Member& member) {
    const Survey& survey = family.survey_of(member);
    return std::pair(!survey.reads_unwritten, survey.reads_unwritten || fills_bound ? survey.bytes_written : 0);
  };
  for (Member& member : family.members) {
    member.is_fit = !member.lacks_threads && std::ranges::none_of(family.members, [&](Member& other) {
      return other.shape.threads() >= member.shape.threads() && fit(other) > fit(member);
    });
  }
  std::ranges::stable_sort(family.members, std::greater<>(), &Member::is_fit);
}

/// With too few threads most kernels read what nobody wrote, so that counts only if no shape escapes it.
void seek_unwritten_reads(Family& family) {
  if (!family.result.options.seeks_unwritten_reads || !family.result.options.seeks_faults) return;
  std::vector<Member*> judged;
  for (Member& member : family.members) {
    if (member.result && !member.result->analyses.empty()) judged.push_back(&member);
  }
  std::ranges::stable_sort(judged, std::greater<>(), [](const Member* member) { return member->shape.threads(); });
  std::vector<Obligation> of_largest;
  for (Member* member : judged) {
    if (!of_largest.empty() && is_one_warp(member->shape)) break;
    Analysis& analysis = *member->result->analyses[0];
    std::vector<Obligation> found =
        suspects_race(analysis) ? std::vector<Obligation>() : find_unwritten_reads(family.subject, analysis);
    if (found.empty()) return;
    if (of_largest.empty()) of_largest = std::move(found);
  }
  for (Obligation& one : of_largest) {
    one.shape = judged[0]->shape;
    one.is_certain = false;
    one.fails_on_guess = true;
    if (family.result.options.allows(one)) one.status = Status::Assumed;
    family.result.obligations.push_back(std::move(one));
  }
}

/// The member to show, if every fit one of more than one warp fails.
Member* find_common_fault(Family& family) {
  const bool has_larger = std::ranges::any_of(
      family.members, [](const Member& member) { return member.is_fit && !is_one_warp(member.shape); });
  std::vector<Member*> deciding;
  for (Member& member : family.members) {
    if (member.is_fit && (!has_larger || !is_one_warp(member.shape))) deciding.push_back(&member);
  }
  const auto is_proved = [](const Member* member) { return member->verdict == Verdict::Proved; };
  if (std::ranges::any_of(deciding, is_proved) || family.judge(*deciding[0]) != Verdict::Faulty) return nullptr;
  // A survey sees only shared memory, and only the start of a run.
  const auto fails = [&](Member* member) {
    if (member->survey->fails) return true;
    const bool may_overrun = !member->result && in_any(family.analyse(*member), suspects_overrun);
    return (may_overrun && family.has_room) || family.judge(*member) == Verdict::Faulty;
  };
  if (!std::ranges::all_of(deciding, fails)) return nullptr;
  // Warps that do each other's work, in a kernel that cannot tell them apart, are most likely just too many.
  const bool collide =
      std::ranges::any_of(deciding, [](const Member* member) { return member->survey->writes_collide; });
  const bool is_for_one_warp =
      !family.traits.has_warp_index &&
      (collide || (!family.traits.has_block_barrier && family.traits.uses_warps && !family.traits.reads_size));
  const auto holds_alone = [&](Member& member) {
    return member.is_fit && member.shape.threads() == ir::kWarpSize && !family.survey_of(member).reads_unwritten &&
           (family.judge(member) == Verdict::Proved ||
            (member.verdict == Verdict::Unproved && !family.traits.has_block_barrier));
  };
  return is_for_one_warp && std::ranges::any_of(family.members, holds_alone) ? nullptr : deciding[0];
}

/// An unfit shape is left out if it is merely unproved, but not if it fails.
bool prove_rest(Family& family) {
  const auto blocks = [](const Member& member) {
    return member.verdict == Verdict::Faulty ||
           (member.verdict == Verdict::Unproved && (member.is_fit || member.survey->fails));
  };
  if (std::ranges::any_of(family.members, blocks)) return false;
  for (const bool only_suspects : {true, false}) {
    for (Member& member : family.members) {
      if (member.verdict || (only_suspects && !member.survey->fails && member.analyses.empty())) continue;
      family.judge(member);
      if (blocks(member)) return false;
      if (member.verdict == Verdict::Proved && !in_any(member.result->analyses, suspects_overrun))
        family.cover_with(member);
    }
  }
  family.result.family_rests_on_arrays |=
      std::erase_if(family.members, [](const Member& member) { return member.verdict != Verdict::Proved; }) > 0;
  return true;
}

void decide(Family& family) {
  if (!std::ranges::all_of(family.members, [](const Member& member) { return member.verdict == Verdict::Proved; })) {
    mark_unfit(family);
    if (Member* faulty = find_common_fault(family)) return report_only(family, *faulty, true);
    if (!prove_rest(family)) return report_doubt(family, nullptr);
  }
  if (family.needs_several_warps() && !family.is_bound_to_one_warp() &&
      std::ranges::all_of(family.members, is_one_warp, &Member::shape))
    family.result.obligations.push_back({.subject = Guess{.is_one_warp = true}, .shape = family.members[0].shape});
  seek_unwritten_reads(family);
  report_all(family);
}

void check_candidates(Family& family) {
  for (const Shape shape : candidate_shapes(family.subject.kernel, family.traits)) family.members.push_back({shape});
  std::ranges::stable_sort(family.members, {},
                           [&](const Member& member) { return rarity_of(member.shape, family.subject.kernel); });
  // With an instruction that is not modelled, no shape can be proved, and no run gets far.
  if (!family.subject.kernel.unsupported_reasons.empty() && family.judge(family.members[0]) == Verdict::Unproved)
    return report_only(family, family.members[0]);
  if (!family.traits.synchronizes && family.judge(family.members[0]) == Verdict::Proved) {
    for (Member& member : family.members) member.verdict = Verdict::Proved;
  } else if (Member* doubtful = sift(family)) {
    return report_doubt(family, doubtful);
  }
  if (std::ranges::all_of(family.members, &Member::is_excluded)) return report_only(family, family.members[0]);
  std::erase_if(family.members, [](const Member& member) { return member.is_excluded; });
  decide(family);
}

/// Constant launch sites leave no other shape plausible, although one of them may be dead code.
bool check_launch_sites(Family& family) {
  const std::optional<Shape>& bound = family.subject.kernel.largest_shape;
  for (const Shape shape : family.result.options.launched_blocks) {
    if (!bound || shape.threads() <= bound->threads()) family.judge(family.members.emplace_back(Member{shape}));
  }
  const auto are_all = [&](Verdict verdict) {
    return std::ranges::count(family.members, verdict, &Member::verdict) == std::ssize(family.members);
  };
  if (family.members.empty()) return false;
  const auto fails = [](const Member& member) { return member.result->verdict() == Verdict::Faulty; };
  std::ranges::all_of(family.members, fails) ? report_only(family, family.members[0], true)
  : are_all(Verdict::Proved)                 ? report_all(family)
                                             : report_doubt(family, nullptr);
  return true;
}

/// Shows the first shape that was tried.
void give_up(Family& family) {
  const auto has_begun = [](const Member& member) { return member.result || !member.analyses.empty(); };
  const auto begun = std::ranges::find_if(family.members, has_begun);
  Member& shown = begun != family.members.end() ? *begun : family.members[0];
  const values::Problem doubt{
      values::Problem::Kind::NotModelled,
      {family.subject.kernel.site},
      "trying every block shape that fits it takes more than the limit on work; `--block` states the shape"};
  family.result.obligations.push_back({.subject = doubt, .shape = shown.shape});
  report_only(family, shown);
}

}  // namespace

void check_family(Result& result) {
  Family family(result);
  if (check_launch_sites(family)) return;
  if (family.has_roles) return check_roles(family);
  try {
    family.has_limit = true;
    check_candidates(family);
  } catch (const OutOfWork&) {
    family.has_limit = false;
    give_up(family);
  }
}

}  // namespace syncprove::check
