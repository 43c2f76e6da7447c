#pragma once

#include "ptx/program.h"

namespace syncprove::driver {

/// Lowers a kernel, with its parameters named from the source where that can be read.
ir::Kernel lower_with_names(const ptx::Program& program, const ptx::Function& function);

}  // namespace syncprove::driver
