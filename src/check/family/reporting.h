// Moves the members' obligations into the result.
#pragma once

#include "check/family/members.h"

namespace syncprove::check {

/// A fault under a guessed shape may be the guess's own.
void blame_guess(Obligation& obligation);
/// Its faults stand only if `is_faulty`.
void report_only(Family& family, Member& member, bool is_faulty = false);
/// Says which shapes hold and which fail, and shows one: `shown`, or with null the most telling.
void report_doubt(Family& family, Member* shown);
/// For a family that is proved.
void report_all(Family& family);

}  // namespace syncprove::check
