// The source parameters that `tune` tries.
#pragma once

#include <string>
#include <vector>

namespace syncprove::timing {

struct Define {
  std::string name;
  std::string value;
};

using Setting = std::vector<Define>;

/// Every combination of flags such as `STAGES=2,3,4`, with the first values first. Throws InputError.
std::vector<Setting> list_settings(const std::vector<std::string>& flags);

/// Works out each item of a list such as `4096/TILE,8` that names a parameter. Throws InputError.
std::string evaluate_list(const std::string& text, const Setting& setting);

}  // namespace syncprove::timing
