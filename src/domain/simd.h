// The loops over lanes, vectorised with Highway for the processor found at run time.
#pragma once

#include <cstddef>
#include <cstdint>

#include "ir/operation.h"

namespace syncprove::domain::simd {

enum class Target : uint8_t { Baseline, Avx2, Avx512 };

/// The best that this processor runs, which is the one in use unless a test chooses a lesser.
Target best_target();
void use_target(Target target);

/// Arrays are padded to a multiple of this many elements.
inline constexpr size_t kPadding = 32;

struct Summary {
  int64_t min = 0;
  int64_t max = 0;
  uint64_t bits = 0;  ///< The OR of all elements
  uint64_t hash = 0;
};

/// out[i] = operation(a[i], b[i]), as `ir::evaluate` defines it. Returns false, having written nothing, for an
/// operation that has no vector form.
bool apply(ir::Operation operation, const int64_t* a, const int64_t* b, int64_t* out, size_t count);

/// out[i] = in[i] + offset, wrapping.
void shift(const int64_t* in, int64_t offset, int64_t* out, size_t count);

Summary summarize(const int64_t* values, size_t count);

}  // namespace syncprove::domain::simd
