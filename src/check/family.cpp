#include "check/family.h"

#include <utility>

#include "check/candidate_shapes.h"
#include "check/survey.h"
#include "check/unwritten.h"

namespace syncprove::check {
namespace {

using ir::Shape;

/// Once the verdict is `unproved`, further shapes only add to the report; they are tried within this many steps.
constexpr uint64_t kWorkForReport = 300'000, kSurveysForReport = 1'500'000;

/// For all the analyses of a family. The one that passes it still ends.
constexpr uint64_t kMaxFamilyWork = 15'000'000;

struct OutOfWork : std::exception {};

/// A fault under a guessed shape may be the guess's own.
void blame_guess(Obligation& obligation) {
  if (obligation.status != Status::Refuted) return;
  obligation.status = Status::Open;
  obligation.is_certain = false;
  obligation.fails_on_guess = true;
}

bool is_one_warp(Shape shape) { return shape.threads() <= ir::kWarpSize; }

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

template <class Test>
bool in_any(const Analyses& analyses, Test test) {
  return std::ranges::any_of(analyses, [&](const auto& one) { return test(*one); });
}

struct Member {
  Shape shape;
  Analyses analyses;  ///< Until they are judged
  std::optional<ShapeResult> result;
  std::optional<Survey> survey;
  std::optional<Verdict> verdict;  ///< On `shared`; also set where a larger shape covers this one
  bool is_fit = true;              ///< Its arrays suggest that the kernel is meant for it
  bool is_excluded = false;
  bool may_overrun = false;  ///< Going by its own analysis, or by that of a part of its threads
};

class Family {
 public:
  explicit Family(Result& result) : result_(result), subject_(*result.subject), traits_(subject_) {}

  void run() {
    if (check_launch_sites()) return;
    if (has_roles_) return check_roles();
    try {
      has_limit_ = true;
      check_candidates();
    } catch (const OutOfWork&) {
      has_limit_ = false;
      const auto has_begun = [](const Member& member) { return member.result || !member.analyses.empty(); };
      const auto begun = std::ranges::find_if(members_, has_begun);
      Member& shown = begun != members_.end() ? *begun : members_[0];
      judge(shown);
      std::ranges::for_each(shown.result->obligations, blame_guess);
      const values::Problem doubt{
          values::Problem::Kind::NotModelled,
          {subject_.kernel.site},
          "trying every block shape that fits it takes more than the limit on work; `--block` states the shape"};
      result_.obligations.push_back({.subject = doubt, .shape = shown.shape});
      result_.add(std::move(*shown.result), true);
    }
  }

 private:
  void check_candidates() {
    for (const Shape shape : candidate_shapes(subject_.kernel, traits_)) members_.push_back({shape});
    std::ranges::stable_sort(members_, {},
                             [&](const Member& member) { return rarity_of(member.shape, subject_.kernel); });
    // With an instruction that is not modelled, no shape can be proved, and no run gets far.
    if (!subject_.kernel.unsupported_reasons.empty() && judge(members_[0]) == Verdict::Unproved)
      return report_only(members_[0]);
    if (!traits_.synchronizes && judge(members_[0]) == Verdict::Proved) {
      for (Member& member : members_) member.verdict = Verdict::Proved;
    } else if (Member* doubtful = sift()) {
      return report_doubt(doubtful);
    }
    if (std::ranges::all_of(members_, &Member::is_excluded)) return report_only(members_[0]);
    std::erase_if(members_, [](const Member& member) { return member.is_excluded; });
    decide();
  }

  const Analyses& analyse(Member& member) {
    if (!member.analyses.empty()) return member.analyses;
    if (has_limit_ && work_ > kMaxFamilyWork) throw OutOfWork();
    member.analyses = check::analyse(subject_, member.shape, result_.assumptions, result_.options);
    for (const auto& analysis : member.analyses) work_ += analysis->graph.steps + analysis->walker.work();
    return member.analyses;
  }

  Verdict judge(Member& member) {
    if (member.result) return *member.verdict;
    analyse(member);
    Options options = result_.options;
    // Under a guess, nothing is gained by showing a fault that could only be a note beside the real obstacle.
    options.seeks_faults &= !has_roles_ || subject_.kernel.unsupported_reasons.empty();
    member.result = judge_shape(subject_, member.shape, std::exchange(member.analyses, {}), options, true);
    return *(member.verdict = member.result->verdicts().shared);
  }

  /// Threads that do not know how many they are do in a larger block what they do in a smaller one.
  bool is_part_of(const Member& part, const Member& whole) const {
    return !traits_.reads_size && &part != &whole && is_prefix(part.shape, whole.shape);
  }

  const Survey& survey_of(Member& member) {
    if (member.survey) return *member.survey;
    for (const Member& part : members_) {
      if (part.survey && is_part_of(part, member) &&
          (part.survey->overruns ||
           (part.survey->fails && !part.survey->reads_unwritten && !is_one_warp(part.shape))) &&
          (!part.survey->is_valid || std::ranges::any_of(members_, is_flawless)))
        return member.survey.emplace(*part.survey);
    }
    member.survey = survey(subject_, launch_for(member.shape, result_.assumptions, result_.options));
    surveyed_ += member.survey->steps;
    return *member.survey;
  }

  static bool is_flawless(const Member& member) {
    return member.survey && member.survey->is_valid && !member.survey->fails && !member.survey->reads_unwritten &&
           !is_one_warp(member.shape);
  }

  /// The likeliest first, which may settle it all. Then the largest, which may cover the rest.
  std::vector<Member*> order_of_trial() {
    std::vector<Member*> order;
    for (Member& member : members_) order.push_back(&member);
    const auto size_of = [](const Member* member) { return member->shape.threads(); };
    const uint32_t usual = size_of(order[0]), most = size_of(std::ranges::max(order, {}, size_of));
    std::ranges::stable_sort(order, {}, [&](const Member* member) {
      const uint32_t size = size_of(member);
      return size == usual                                  ? 0
             : size == most && !traits_.has_shared_variable ? 1
             : size > usual                                 ? size
                                                            : 2 * ir::kMaxThreads - size;
    });
    return order;
  }

  /// Proves the shapes that are quickly proved, and drops those that the kernel rules out. An analysis is far cheaper
  /// than a survey if it succeeds, and can be far dearer if not, so each shape starts with what suited the one before.
  /// Returns a member that leaves the whole family unproved, if it meets one.
  Member* sift() {
    bool expects_proof = !traits_.has_shared_variable;
    for (Member* next : order_of_trial()) {
      Member& member = *next;
      if (member.verdict) continue;
      member.may_overrun = std::ranges::any_of(
          members_, [&](const Member& part) { return part.may_overrun && is_part_of(part, member); });
      if (!expects_proof || member.may_overrun) {
        member.is_excluded = !survey_of(member).is_valid;
        const auto holds = [](const Member& one) { return is_flawless(one) && one.verdict == Verdict::Proved; };
        if (surveyed_ > kSurveysForReport && member.survey->fails && !member.survey->reads_unwritten &&
            std::ranges::any_of(members_, holds) && judge(member) != Verdict::Proved)
          return &member;
        if (member.is_excluded || member.survey->fails || member.survey->reads_unwritten || has_fault_ ||
            member.may_overrun)
          continue;
      }
      const Analyses& analyses = analyse(member);
      const bool is_clean = !in_any(analyses, suspects_race), is_inside = !in_any(analyses, suspects_overrun);
      member.is_excluded = analyses.empty() || ((!is_clean || !is_inside) && !survey_of(member).is_valid);
      expects_proof = !member.is_excluded && is_clean && judge(member) == Verdict::Proved;
      if (expects_proof && is_inside) cover_with(member);
      has_room_ |= is_inside && !member.is_excluded && !is_one_warp(member.shape);
      if (expects_proof || member.is_excluded) continue;
      member.may_overrun = !is_inside;
      survey_of(member);
      if (!is_flawless(member) || (member.may_overrun && (has_room_ || work_ < 4 * kWorkForReport))) continue;
      if (judge(member) == Verdict::Unproved) return &member;
      has_fault_ = member.verdict == Verdict::Faulty;
    }
    // Plain arguments may suit no shape at all, and then they say nothing about shapes.
    const auto is_vacuous = [&](const Member& member) { return member.is_excluded && !member.survey; };
    if (std::ranges::all_of(members_, &Member::is_excluded)) {
      for (Member& member : members_) member.is_excluded = is_vacuous(member) || analyse(member).empty();
      return nullptr;
    }
    for (Member& member : members_) {
      // They may not reach the accesses either.
      const bool overruns = has_room_ && member.may_overrun && !member.survey->fails;
      member.is_excluded |= overruns;
      result_.family_rests_on_arrays |= overruns || (member.is_excluded && member.survey && member.survey->overruns);
    }
    return nullptr;
  }

  void cover_with(const Member& larger) {
    const auto counts_threads = [](const auto& analysis) { return analysis->rests_on_all_threads; };
    if (!traits_.is_monotone || std::ranges::any_of(larger.result->analyses, counts_threads)) return;
    for (Member& member : members_) {
      if (!member.verdict && is_prefix(member.shape, larger.shape)) member.verdict = Verdict::Proved;
    }
  }

  /// Too few threads leave part of an array unwritten. That may be harmless, so it only counts beside a shape that is
  /// no smaller and does better.
  void mark_unfit() {
    // Code with a launch bound that never asks for the block's size was most likely written for that many threads.
    const bool fills_bound = subject_.kernel.largest_shape && !traits_.reads_size;
    const auto fit = [&](Member& member) {
      const Survey& survey = survey_of(member);
      return std::pair(!survey.reads_unwritten, survey.reads_unwritten || fills_bound ? survey.bytes_written : 0);
    };
    for (Member& member : members_) {
      member.is_fit = std::ranges::none_of(members_, [&](Member& other) {
        return other.shape.threads() >= member.shape.threads() && fit(other) > fit(member);
      });
    }
    std::ranges::stable_sort(members_, std::greater<>(), &Member::is_fit);
  }

  bool needs_several_warps() const { return traits_.has_block_barrier || traits_.has_warp_index; }

  bool is_bound_to_one_warp() const {
    return subject_.kernel.largest_shape && is_one_warp(*subject_.kernel.largest_shape);
  }

  void decide() {
    if (!std::ranges::all_of(members_, [](const Member& member) { return member.verdict == Verdict::Proved; })) {
      mark_unfit();
      if (Member* faulty = find_common_fault()) return report_only(*faulty, true);
      if (!prove_rest()) return report_doubt(nullptr);
    }
    if (needs_several_warps() && !is_bound_to_one_warp() && std::ranges::all_of(members_, is_one_warp, &Member::shape))
      result_.obligations.push_back({.subject = Guess{.is_one_warp = true}, .shape = members_[0].shape});
    seek_unwritten_reads();
    report_all();
  }

  /// With too few threads most kernels read what nobody wrote, so that counts only if no shape escapes it.
  void seek_unwritten_reads() {
    if (!result_.options.seeks_unwritten_reads || !result_.options.seeks_faults) return;
    std::vector<Member*> judged;
    for (Member& member : members_) {
      if (member.result && !member.result->analyses.empty()) judged.push_back(&member);
    }
    std::ranges::stable_sort(judged, std::greater<>(), [](const Member* member) { return member->shape.threads(); });
    std::vector<Obligation> of_largest;
    for (Member* member : judged) {
      if (!of_largest.empty() && is_one_warp(member->shape)) break;
      Analysis& analysis = *member->result->analyses[0];
      std::vector<Obligation> found =
          suspects_race(analysis) ? std::vector<Obligation>() : find_unwritten_reads(subject_, analysis);
      if (found.empty()) return;
      if (of_largest.empty()) of_largest = std::move(found);
    }
    for (Obligation& one : of_largest) {
      one.shape = judged[0]->shape;
      one.is_certain = false;
      one.fails_on_guess = true;
      if (result_.options.allows(one)) one.status = Status::Assumed;
      result_.obligations.push_back(std::move(one));
    }
  }

  /// The member to show, if every fit one of more than one warp fails.
  Member* find_common_fault() {
    const bool has_larger =
        std::ranges::any_of(members_, [](const Member& member) { return member.is_fit && !is_one_warp(member.shape); });
    std::vector<Member*> deciding;
    for (Member& member : members_) {
      if (member.is_fit && (!has_larger || !is_one_warp(member.shape))) deciding.push_back(&member);
    }
    const auto is_proved = [](const Member* member) { return member->verdict == Verdict::Proved; };
    if (std::ranges::any_of(deciding, is_proved) || judge(*deciding[0]) != Verdict::Faulty) return nullptr;
    // A survey sees only shared memory, and only the start of a run.
    const auto fails = [&](Member* member) {
      if (member->survey->fails) return true;
      const bool may_overrun = !member->result && in_any(analyse(*member), suspects_overrun);
      return (may_overrun && has_room_) || judge(*member) == Verdict::Faulty;
    };
    if (!std::ranges::all_of(deciding, fails)) return nullptr;
    // Warps that do each other's work, in a kernel that cannot tell them apart, are most likely just too many.
    const bool collide =
        std::ranges::any_of(deciding, [](const Member* member) { return member->survey->writes_collide; });
    const bool is_for_one_warp = !traits_.has_warp_index &&
                                 (collide || (!traits_.has_block_barrier && traits_.uses_warps && !traits_.reads_size));
    const auto holds_alone = [&](Member& member) {
      return member.is_fit && member.shape.threads() == ir::kWarpSize && !survey_of(member).reads_unwritten &&
             (judge(member) == Verdict::Proved || (member.verdict == Verdict::Unproved && !traits_.has_block_barrier));
    };
    return is_for_one_warp && std::ranges::any_of(members_, holds_alone) ? nullptr : deciding[0];
  }

  /// An unfit shape is left out if it is merely unproved, but not if it fails.
  bool prove_rest() {
    const auto blocks = [](const Member& member) {
      return member.verdict == Verdict::Faulty ||
             (member.verdict == Verdict::Unproved && (member.is_fit || member.survey->fails));
    };
    if (std::ranges::any_of(members_, blocks)) return false;
    for (const bool only_suspects : {true, false}) {
      for (Member& member : members_) {
        if (member.verdict || (only_suspects && !member.survey->fails && member.analyses.empty())) continue;
        judge(member);
        if (blocks(member)) return false;
        if (member.verdict == Verdict::Proved && !in_any(member.result->analyses, suspects_overrun)) cover_with(member);
      }
    }
    result_.family_rests_on_arrays |=
        std::erase_if(members_, [](const Member& member) { return member.verdict != Verdict::Proved; }) > 0;
    return true;
  }

  void report_doubt(Member* shown) {
    Guess guess;
    for (Member& member : members_) {
      if (member.is_excluded) continue;
      if (!member.verdict && shown == nullptr && member.is_fit && !member.survey->fails && work_ < kWorkForReport)
        judge(member);
      if (member.verdict == Verdict::Proved) guess.holding.push_back(member.shape);
      if (member.verdict == Verdict::Faulty) guess.failing.push_back(member.shape);
    }
    for (const Member& member : members_) {
      if (!member.verdict && !member.is_excluded && member.survey && member.survey->fails && !guess.failing.empty())
        guess.failing.push_back(member.shape);
    }
    const auto with = [&](Verdict verdict) { return std::ranges::find(members_, verdict, &Member::verdict); };
    const auto doubtful = with(Verdict::Unproved), failing = with(Verdict::Faulty);
    if (shown == nullptr)
      shown = &(doubtful != members_.end() && (doubtful->is_fit || failing == members_.end()) ? *doubtful : *failing);
    if (!guess.holding.empty() || !guess.failing.empty())
      result_.obligations.push_back({.subject = std::move(guess), .shape = shown->shape});
    report_only(*shown);
  }

  /// Its faults stand only if `is_faulty`.
  void report_only(Member& member, bool is_faulty = false) {
    judge(member);
    if (!is_faulty) std::ranges::for_each(member.result->obligations, blame_guess);
    result_.add(std::move(*member.result), true);
  }

  void report_all() {
    std::ranges::stable_sort(members_, {}, [](const Member& member) { return !member.result; });
    report_only(members_[0]);
    std::sort(members_.begin() + 1, members_.end(), [](const Member& a, const Member& b) {
      return std::pair(a.shape.threads(), a.shape) < std::pair(b.shape.threads(), b.shape);
    });
    for (Member& member : std::span(members_).subspan(1)) {
      // Where a larger shape covers this one, its obligations are this one's too.
      ShapeResult own =
          member.result
              ? std::move(*member.result)
              : ShapeResult{
                    member.shape, {}, {{.subject = Coverage(), .status = Status::Discharged, .shape = member.shape}}};
      result_.add(std::move(own), false);
    }
  }

  /// With any other shape, roles wait for threads that are not there. So a shape that fails says little, and one that
  /// is proved with all its roles at work is very likely the one that is meant.
  void check_roles() {
    const std::optional<Shape>& bound = subject_.kernel.largest_shape;
    result_.family_rests_on_arrays = !bound;
    for (const Shape shape : bound ? std::vector{*bound} : shapes_of_roles()) members_.push_back({shape});
    Member* best = nullptr;
    size_t most_reached = 0, reached_by_best = 0;
    for (Member& member : members_) {
      judge(member);
      const auto [reached, all] = count_reached(*member.result);
      most_reached = std::max(most_reached, reached);
      if (member.result->analyses.empty() || !only_warns(member.result->obligations, true) ||
          (best != nullptr && reached <= reached_by_best))
        continue;
      best = &member;
      reached_by_best = reached;
      if (reached == all || !member.result->analyses[0]->graph.is_complete) break;
    }
    const bool is_settled = best != nullptr && (reached_by_best == most_reached || best->verdict != Verdict::Proved);
    Member& shown = is_settled ? *best : members_[0];
    const bool is_lone = needs_several_warps() && !is_bound_to_one_warp() && is_one_warp(shown.shape);
    if (!is_settled || is_lone)
      result_.obligations.push_back({.subject = Guess{.is_one_warp = is_lone}, .shape = shown.shape});
    std::ranges::for_each(shown.result->obligations, blame_guess);
    result_.add(std::move(*shown.result), true);
  }

  /// Of the kernel's barriers, arrivals and waits: how many some thread runs, and how many there are.
  std::pair<size_t, size_t> count_reached(const ShapeResult& result) const {
    const ir::Kernel& kernel = subject_.kernel;
    std::set<ir::ValueId> reached;
    for (const auto& analysis : result.analyses) {
      for (const values::Event& event : analysis->graph.events) {
        if (event.instruction != ir::kNone && ir::is_rendezvous(kernel[event.instruction]))
          reached.insert(event.instruction);
      }
    }
    return {reached.size(), std::ranges::count_if(kernel.instructions, ir::is_rendezvous)};
  }

  /// Constant launch sites leave no other shape plausible, although one of them may be dead code.
  bool check_launch_sites() {
    const std::optional<Shape>& bound = subject_.kernel.largest_shape;
    for (const Shape shape : result_.options.launched_blocks) {
      if (!bound || shape.threads() <= bound->threads()) judge(members_.emplace_back(Member{shape}));
    }
    const auto are_all = [&](Verdict verdict) {
      return std::ranges::count(members_, verdict, &Member::verdict) == std::ssize(members_);
    };
    if (members_.empty()) return false;
    const auto fails = [](const Member& member) { return member.result->verdict() == Verdict::Faulty; };
    std::ranges::all_of(members_, fails) ? report_only(members_[0], true)
    : are_all(Verdict::Proved)           ? report_all()
                                         : report_doubt(nullptr);
    return true;
  }

  Result& result_;
  const Subject& subject_;
  const ShapeTraits traits_;
  const bool has_roles_ = ir::may_have_roles(subject_.kernel) || ir::has_specialised_operations(subject_.kernel);
  std::vector<Member> members_;
  bool has_limit_ = false;
  bool has_fault_ = false;  ///< A shape that fits the arrays fails
  bool has_room_ = false;   ///< Some shape of several warps surely stays inside the arrays
  uint64_t work_ = 0, surveyed_ = 0;
};

}  // namespace

void check_family(Result& result) { Family(result).run(); }

}  // namespace syncprove::check
