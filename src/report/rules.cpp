#include "report/rules.h"

namespace syncprove::report {

std::span<const Rule> rules() {
  static constexpr Rule kRules[] = {
#include "rule_pages.inc"
  };
  return kRules;
}

}  // namespace syncprove::report
