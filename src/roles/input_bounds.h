#pragma once

#include <map>

#include "values/interpreter.h"

// Where `blockIdx.x * 128` is assumed to fit, so is every smaller sum of that index. Roles that compute one length in
// two ways are seen to agree only if both draw on this, so the bound becomes the input's own range.
namespace syncprove::roles {

/// Thrown to start again with a narrower input.
struct InputNarrowed {};

class InputBounds {
 public:
  /// Narrows the inputs of a run that has yet to compute anything, and owns up to it.
  void apply(values::Context& context, values::Interpreter& interpreter);
  /// Looks at the fits that have been taken since the last call.
  void learn(values::Context& context);

 private:
  struct Bound {
    domain::Range range;
    ir::SiteId site = 0;
  };

  void learn(values::Context& context, const values::TakenFit& taken);

  std::map<ir::ValueId, Bound> bounds_;  ///< By the instruction that gives the input
  size_t fits_seen_ = 0;
};

}  // namespace syncprove::roles
