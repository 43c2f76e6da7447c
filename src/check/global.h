// The property `global`: races in global memory, grid barriers and dependent launch.
#pragma once

#include "check/checker.h"

namespace syncprove::check {

/// Adds its obligations to those of the property `shared`.
void check_global(Result& result);

/// The parameter, or the field of one, that `--depends-on` names. The offset is -1 for all of a structure.
std::optional<ir::ParameterField> find_pointer(const ir::Kernel& kernel, const std::string& name);

}  // namespace syncprove::check
