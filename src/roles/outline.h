#pragma once

#include "domain/algebra.h"

namespace syncprove::roles {

/// Whether the conditions contradict each other with each atom taken as a number within its range. The solver also
/// looks inside atoms, and in an intricate length it can lose sight of so plain a reason.
bool contradict_in_outline(const domain::Conditions& conditions, domain::Value last);

}  // namespace syncprove::roles
