// The integer arguments that a kernel's synchronization depends on, and the layout conditions that their samples meet.
#pragma once

#include "check/analysis.h"

namespace syncprove::check {

struct SampledField {
  ir::ParameterField place;
  unsigned width = 32;
  std::string name;             ///< For an assumption
  std::vector<int64_t> values;  ///< By sample
  bool counts_trips = false;    ///< It helps to end a loop that synchronizes
  /// It helps to end such a loop that comes back to the same bytes, as one over tiles does, or else walks along an
  /// array. Only the first kind can always make more trips.
  bool repeats = false;
  bool places_shared = false;  ///< A shared address is computed from it
};

/// Those that all samples have.
std::vector<SampledField> sampled_fields(const Subject& subject, const std::vector<ir::Launch>& samples);

/// For each fact, its forms from the strongest to the weakest. None merely switches work off, as a bound on a trip
/// count would.
using Conditions = std::vector<std::vector<std::string>>;

/// A field whose room differs between launches no longer `repeats`.
Conditions layout_conditions(const Subject& subject, std::vector<SampledField>& fields,
                             const std::vector<ir::Launch>& samples);

/// `p != 0` for each pointer that the kernel tests and that is never null.
Conditions pointer_conditions(const ir::Kernel& kernel, const std::vector<ir::Launch>& samples);

}  // namespace syncprove::check
