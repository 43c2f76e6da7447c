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
  bool places_shared = false;   ///< A shared address is computed from it
};

/// Those that all samples have.
std::vector<SampledField> sampled_fields(const Subject& subject, const std::vector<ir::Launch>& samples);

/// For each fact, its forms from the strongest to the weakest. None merely switches work off, as a bound on a trip
/// count would.
using Conditions = std::vector<std::vector<std::string>>;

Conditions layout_conditions(const Subject& subject, const std::vector<SampledField>& fields,
                             const std::vector<ir::Launch>& samples);

}  // namespace syncprove::check
