#pragma once

#include <cuda/std/type_traits>

#include "bytes.h"

namespace syncprove::detail {

// The alignments that a copy of T may rely on, given the caller's promise.
template <class T, int Promised>
struct ElementAlignment {
  static_assert(sizeof(T) <= kChunk && kChunk % sizeof(T) == 0, "elements have 1, 2, 4, 8 or 16 bytes");
  // Not is_trivially_copyable, which CUDA's own __half2 fails.
  static_assert(::cuda::std::is_trivially_destructible_v<T> && !::cuda::std::is_polymorphic_v<T>,
                "elements are copied as plain bytes");
  static_assert(Promised > 0 && (Promised & (Promised - 1)) == 0, "an alignment is a power of two");

  static constexpr int kUnit = alignof(T);
  static constexpr int kKnown = Promised > kChunk ? kChunk : Promised > kUnit ? Promised : kUnit;
};

}  // namespace syncprove::detail
