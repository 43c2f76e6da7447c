// The property `global`: races in global memory, grid barriers and dependent launch.
#pragma once

#include "check/checker.h"

namespace syncprove::check {

/// Adds its obligations to those of the property `shared`. If there are assumptions, `plain` is the kernel without
/// them.
void check_global(Result& result, std::optional<ir::Kernel> plain);

/// The parameter, or the field of one, that `--depends-on` names. The offset is -1 for all of a structure.
std::optional<ir::ParameterField> find_pointer(const ir::Kernel& kernel, const std::string& name);

}  // namespace syncprove::check
