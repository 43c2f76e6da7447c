// How each doubt of an analysis stands, once concrete runs have had their say.
#pragma once

#include "check/confirm.h"
#include "check/obligation.h"

namespace syncprove::check {

/// All that the analysis leaves to be shown, its coverage included. None is waived yet, and none has its shape.
std::vector<Obligation> obligations_of(const Subject& subject, const Analysis& analysis,
                                       const Confirmation& confirmation);

Obligation of_conflict(const ir::Kernel& kernel, const ordering::Conflict& conflict,
                       const std::optional<Evidence>& evidence);

/// Whether the problem would leave the kernel unproved, whatever a run shows.
bool stays_open(const Subject& subject, const values::Problem& problem);

}  // namespace syncprove::check
