#pragma once

#include <string_view>

#include "ir/kernel.h"

namespace syncprove::diagnose {

/// What the user writes barriers in.
enum class Language : uint8_t { Cuda, Mlir, Triton, Numba, CuteDsl };

/// By the marks that each compiler leaves in its PTX.
Language language_of(const ir::Kernel& kernel);

struct BarrierSpellings {
  std::string_view block;
  std::string_view warp;  ///< The same as `block` where the language has no warps
};

BarrierSpellings barriers_in(Language language);

}  // namespace syncprove::diagnose
