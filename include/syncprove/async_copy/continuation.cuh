#pragma once

#include <cuda/barrier>
#include <cuda/std/type_traits>

#include "detail/completion.cuh"

namespace syncprove {
namespace detail {
struct Access;
}

// The unfinished part of one or more copies. Consume it exactly once, in every thread of its team: wait, arrive on a
// barrier, combine it, or return it to a pipeline. Hold it with `auto`; the template arguments are not public.
template <class Team, class Work>
class [[nodiscard]] Continuation {
 public:
  // What completion may involve on the architecture being compiled. With neither, nothing is in flight.
  static constexpr bool kMayUseGroup = Work::kUsesGroup;
  static constexpr bool kMayUseBarrier = Work::kUsesBarrier;

  Continuation(Continuation&&) = default;
  Continuation(const Continuation&) = delete;
  // Assignment would forget the copies of the target.
  Continuation& operator=(const Continuation&) = delete;

  // Returns once every thread of the team may use all of the data.
  SYNCPROVE_DEVICE void wait() && {
    detail::finish(team_, work_);
    team_.sync();
  }

  // Arrives once for each thread of the team. Whoever waits for that phase of `barrier`, which lies in shared memory,
  // may then use all of the data.
  SYNCPROVE_DEVICE auto arrive_on(::cuda::barrier<::cuda::thread_scope_block>& barrier) && {
    detail::tie_to_phase(team_, work_, detail::Ptx::mbarrier(barrier));
    return barrier.arrive();
  }

 private:
  friend struct detail::Access;

  SYNCPROVE_DEVICE Continuation(const Team& team, const Work& work) : team_(team), work_(work) {}

  Team team_;
  Work work_;
};

namespace detail {

struct Access {
  template <class Team, class Work>
  static SYNCPROVE_DEVICE Continuation<Team, Work> make(const Team& team, const Work& work) {
    return {team, work};
  }
  template <class Team, class Work>
  static SYNCPROVE_DEVICE const Team& team(const Continuation<Team, Work>& continuation) {
    return continuation.team_;
  }
  template <class Team, class Work>
  static SYNCPROVE_DEVICE Work work(const Continuation<Team, Work>& continuation) {
    return continuation.work_;
  }
};

template <class Candidate, class Team>
inline constexpr bool kIsContinuationOf = false;
template <class Team, class Work>
inline constexpr bool kIsContinuationOf<Continuation<Team, Work>, Team> = true;

}  // namespace detail

// A continuation that is already done: it stands for ordinary stores to shared memory that the team has made.
template <class Team>
SYNCPROVE_DEVICE auto done(const Team& team) {
  return detail::Access::make(team, detail::Done{});
}

// Completes when both have, whichever ways they took.
template <class Team, class First, class OtherTeam, class Second>
SYNCPROVE_DEVICE auto operator&(Continuation<Team, First> first, Continuation<OtherTeam, Second> second) {
  static_assert(::cuda::std::is_same_v<Team, OtherTeam>, "only continuations of one team combine");
  using detail::Access;
  return Access::make(Access::team(first), detail::Both<First, Second>{Access::work(first), Access::work(second)});
}

}  // namespace syncprove
