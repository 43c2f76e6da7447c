// The shapes of a family, and what has been found out about each. Nothing is found out twice.
#pragma once

#include "check/candidate_shapes.h"
#include "check/checker.h"
#include "check/survey.h"

namespace syncprove::check {

/// Once the verdict is `unproved`, further shapes only add to the report; they are tried within this many steps.
inline constexpr uint64_t kWorkForReport = 300'000;

/// The kernel's budget does not reach for another shape.
struct OutOfWork : std::exception {};

struct Member {
  ir::Shape shape;
  Analyses analyses;  ///< Until they are judged
  std::optional<ShapeResult> result;
  std::optional<Survey> survey;
  std::optional<Verdict> verdict;  ///< On `shared`; also set where a larger shape covers this one
  bool is_fit = true;              ///< Its arrays suggest that the kernel is meant for it
  bool is_excluded = false;
  bool lacks_threads = false;  ///< A larger shape is proved by what the threads that this one lacks have stored
  bool may_overrun = false;    ///< Going by its own analysis, or by that of a part of its threads
};

struct Family {
  explicit Family(Result& into) : result(into), subject(*into.subject), traits(subject) {}

  const Analyses& analyse(Member& member);
  Verdict judge(Member& member);
  const Survey& survey_of(Member& member);
  /// Threads that do not know how many they are do in a larger block what they do in a smaller one.
  bool is_part_of(const Member& part, const Member& whole) const;
  /// Passes a member's proof on to the shapes that it covers.
  void cover_with(const Member& larger);
  /// Notes the shapes that lack threads on which a member's proof rests.
  void compare_with(const Member& larger);
  bool needs_several_warps() const { return traits.has_block_barrier || traits.has_warp_index; }
  bool is_bound_to_one_warp() const;

  Result& result;
  const Subject& subject;
  const ShapeTraits traits;
  const bool has_roles = ir::may_have_roles(subject.kernel) || ir::has_specialised_operations(subject.kernel);
  std::vector<Member> members;
  bool has_limit = false;  ///< `analyse` may throw OutOfWork
  bool has_room = false;   ///< Some shape of several warps surely stays inside the arrays
  uint64_t work = 0, surveyed = 0;
};

inline bool is_one_warp(ir::Shape shape) { return shape.threads() <= ir::kWarpSize; }
/// It has several warps, and its survey has found nothing amiss.
bool is_flawless(const Member& member);
bool suspects_overrun(const Analysis& analysis);
bool suspects_race(const Analysis& analysis);

template <class Test>
bool in_any(const Analyses& analyses, Test test) {
  return std::ranges::any_of(analyses, [&](const auto& one) { return test(*one); });
}

}  // namespace syncprove::check
