#include "driver/record_use.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "launches/samples.h"
#include "support/demangle.h"
#include "support/text.h"

namespace syncprove::driver {
namespace {

std::string list_kernels(const std::set<std::string>& symbols) {
  constexpr size_t kMostNamed = 12, kLongestName = 80;
  std::vector<std::string> names;
  for (auto symbol = symbols.begin(); symbol != symbols.end() && names.size() < kMostNamed; ++symbol) {
    const std::string name = function_name(*symbol);
    names.push_back(fmt::format("`{}{}`", name.substr(0, kLongestName), name.size() > kLongestName ? "..." : ""));
  }
  if (names.size() < symbols.size()) names.push_back(fmt::format("and {} more", symbols.size() - names.size()));
  return fmt::format("{} ({})", counted(symbols.size(), "kernel"), fmt::join(names, ", "));
}

}  // namespace

void RecordUse::note(const Job& job) { kernels_[job.standing].emplace(job.kernel->name); }

void RecordUse::remark(const Inputs& inputs, std::vector<std::string>& remarks) const {
  using launches::Standing;
  if (!inputs.launches) return;
  const auto tell = [&](Standing standing, const auto& words) {
    if (kernels_.contains(standing)) remarks.push_back(words(list_kernels(kernels_.at(standing))));
  };
  tell(Standing::Stale, [](const std::string& kernels) {
    return fmt::format(
        "the record is stale for {}, and was not used there: it holds other code. `syncprove run "
        "--record` renews it",
        kernels);
  });
  tell(Standing::NeverLaunched, [](const std::string& kernels) {
    return fmt::format("the recorded program never launched {}, for which the record says nothing", kernels);
  });
  tell(Standing::Sampled, [](const std::string& kernels) {
    return fmt::format("{} had more distinct launches than the record keeps, which is {} for each shape", kernels,
                       launches::kMostSamples);
  });
  if (!inputs.names_no_code()) {
    // Where the record's own kernels are checked, this is among what is unchecked.
    for (const launches::Module& module : inputs.launches->record.modules) {
      if (module.kernels.empty()) remarks.push_back("the record may be incomplete: " + module.reason);
    }
    return;
  }
  std::set<std::string> idle;
  for (const launches::Module& module : inputs.launches->record.modules)
    idle.insert(module.never_launched.begin(), module.never_launched.end());
  for (const launches::Module& module : inputs.launches->record.modules) {
    for (const auto& [name, kernel] : module.kernels) idle.erase(name);
  }
  const KernelFilter filter(inputs.kernel_pattern);
  std::erase_if(idle, [&](const std::string& name) { return !filter.selects(name); });
  if (!idle.empty()) remarks.push_back("never launched, and so not checked: " + list_kernels(idle));
}

}  // namespace syncprove::driver
