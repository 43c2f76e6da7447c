// Which global objects the kernel's pointers lead to, as far as its arithmetic shows.
#pragma once

#include "ir/async.h"

namespace syncprove::ir {

/// Stands for any pointer that was loaded.
inline constexpr ParameterField kLoadedPointer{kNone, 0};

/// The parameters and variables that the addresses may point into.
std::set<ParameterField> origins(const Kernel& kernel, std::vector<ValueId> addresses);

/// Those of all writes that may be to global memory.
std::set<ParameterField> written_origins(const Kernel& kernel);

}  // namespace syncprove::ir
