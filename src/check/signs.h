#pragma once

#include "check/checker.h"

namespace syncprove::check {

/// Roles that count their trips in different ways may agree for one reason where a size is positive, and for another
/// where it is not. If the protocol of `general` is in doubt, this gives analyses by the signs of such parameters,
/// which together cover `launch`; or none, unless each is free of that doubt.
Analyses analyse_each_sign(const Subject& subject, const values::Launch& launch, const Analysis& general,
                           const Options& options);

}  // namespace syncprove::check
