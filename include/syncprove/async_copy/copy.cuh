// Contiguous copies from global to shared memory.
#pragma once

#include "continuation.cuh"
#include "detail/element.cuh"

namespace syncprove {
namespace detail {

template <int Alignment, class Team, class T, class Barrier>
SYNCPROVE_DEVICE auto start_span(const Team& team, T* destination, int count, const T* source, long long available,
                                 Barrier& barrier) {
  using Element = ElementAlignment<T, Alignment>;
  using Copy = SpanCopy<Ptx, Team, Element::kUnit, Element::kKnown>;
  const int present = available >= count ? count : available > 0 ? static_cast<int>(available) : 0;
  const Copy span(team, reinterpret_cast<char*>(destination), count * sizeof(T), reinterpret_cast<const char*>(source),
                  present * sizeof(T));
  [[maybe_unused]] const StagedChunks staged = span.start(barrier);
  if constexpr (Copy::kMayRealign) {
    return Access::make(team, with_barrier(CoveredSpan{{}, reinterpret_cast<char*>(destination), staged}, barrier));
  } else {
    return Access::make(team, with_barrier(InGroup{}, barrier));
  }
}

}  // namespace detail

// Starts filling `count` (not negative) elements of shared memory: the first `available` from `source` in global
// memory, the rest with zeros. `available` may be negative or exceed `count`. `Alignment` promises that both pointers
// are multiples of that many bytes, which removes the other paths from the code.
template <int Alignment = 1, class Team, class T>
SYNCPROVE_DEVICE auto copy(const Team& team, T* destination, int count, const T* source, long long available) {
  detail::NoBarrier none;
  return detail::start_span<Alignment>(team, destination, count, source, available, none);
}

// The same, and free to use sm_90's bulk copy. `barrier` lies in shared memory and expects one arrival from each thread
// of the team, unless the continuation is consumed by arrive_on(barrier).
template <int Alignment = 1, class Team, class T>
SYNCPROVE_DEVICE auto copy(const Team& team, T* destination, int count, const T* source, long long available,
                           ::cuda::barrier<::cuda::thread_scope_block>& barrier) {
  return detail::start_span<Alignment>(team, destination, count, source, available, barrier);
}

}  // namespace syncprove
