// Optional: connects the continuations of async_copy.cuh to CuTe's copies and CUTLASS's pipelines. Public and stable,
// except for namespace detail.
#pragma once

#include <cute/tensor.hpp>
#include <cutlass/pipeline/sm90_pipeline.hpp>

#include "async_copy.cuh"

namespace syncprove {
namespace detail {

// How a CuTe copy operation completes. Guessing for an unlisted one, such as TMA, could wait on the wrong thing.
template <class Traits>
struct CuteWork {
  static_assert(sizeof(Traits) == 0, "only plain and cp.async copy atoms have a known completion");
};
template <class S, class D>
struct CuteWork<cute::Copy_Traits<cute::UniversalCopy<S, D>>> {
  using Type = Done;
};
template <int Bits>
struct CuteWork<cute::Copy_Traits<cute::AutoVectorizingCopyWithAssumedAlignment<Bits>>> {
  using Type = Done;
};
template <class S, class D>
struct CuteWork<cute::Copy_Traits<cute::SM80_CP_ASYNC_CACHEALWAYS<S, D>>> {
  using Type = InGroup;
};
template <class S, class D>
struct CuteWork<cute::Copy_Traits<cute::SM80_CP_ASYNC_CACHEGLOBAL<S, D>>> {
  using Type = InGroup;
};
template <class S, class D>
struct CuteWork<cute::Copy_Traits<cute::SM80_CP_ASYNC_CACHEALWAYS_ZFILL<S, D>>> {
  using Type = InGroup;
};
template <class S, class D>
struct CuteWork<cute::Copy_Traits<cute::SM80_CP_ASYNC_CACHEGLOBAL_ZFILL<S, D>>> {
  using Type = InGroup;
};

template <class TiledCopy, class Team>
SYNCPROVE_DEVICE auto continuation_of(const Team& team) {
  static_assert(typename TiledCopy::TiledNumThr{} <= Team::kSize,
                "the tiled copy needs more threads than the team has");
  return Access::make(team, typename CuteWork<typename TiledCopy::Traits>::Type{});
}

}  // namespace detail

// cute::copy of this thread's partitions, from global to shared memory, with a continuation to match the copy atom.
template <class Team, class TiledCopy, class Source, class Destination>
SYNCPROVE_DEVICE auto cute_copy(const Team& team, const TiledCopy& tiled_copy, const Source& source,
                                Destination&& destination) {
  cute::copy(tiled_copy, source, destination);
  return detail::continuation_of<TiledCopy>(team);
}

// The same for cute::copy_if.
template <class Team, class TiledCopy, class Predicates, class Source, class Destination>
SYNCPROVE_DEVICE auto cute_copy_if(const Team& team, const TiledCopy& tiled_copy, const Predicates& predicates,
                                   const Source& source, Destination&& destination) {
  cute::copy_if(tiled_copy, predicates, source, destination);
  return detail::continuation_of<TiledCopy>(team);
}

// pipeline.producer_commit(state) in every thread of the team, such that consumer_wait also covers the continuation's
// copies. The pipeline's producer_arv_count is the size of the team. Needs sm_90, as the pipeline does.
template <int Stages, class Team, class Work>
SYNCPROVE_DEVICE void producer_commit(cutlass::PipelineAsync<Stages>& pipeline,
                                      typename cutlass::PipelineAsync<Stages>::PipelineState state,
                                      Continuation<Team, Work> continuation) {
  detail::tie_to_phase(detail::Access::team(continuation), detail::Access::work(continuation),
                       pipeline.producer_get_barrier(state));
  pipeline.producer_commit(state);
}

}  // namespace syncprove
