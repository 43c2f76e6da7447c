// Overflow. The first phase takes index arithmetic to fit its register, and afterwards tries to prove each such fit
// from the facts at that place, the loops' invariants among them. That is no circle: up to the first sum that does not
// fit, every value and fact is exact. A fit that is not proved is either a printed assumption or, where it may not be
// assumed, wrapped exactly in a new run.
#pragma once

#include "values/evaluator.h"

namespace syncprove::values {

/// Thrown to start again with the sums that these instructions read wrapped exactly.
struct MayWrap {
  std::vector<ir::ValueId> instructions;
};

/// Whether the instruction may go on as if the value fits.
bool take_fit(Context& context, const Group& group, ir::ValueId id, const domain::Fit& fit);

/// Proves or assumes each fit that was taken, or throws MayWrap.
void settle_fits(Context& context);

}  // namespace syncprove::values
