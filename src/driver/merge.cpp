#include <fmt/core.h>

#include "driver/driver.h"
#include "report/json.h"
#include "support/error.h"
#include "support/files.h"

namespace syncprove::driver {

report::Report merge(const std::vector<std::string>& paths, bool is_partial) {
  report::Report all;
  std::map<unsigned, std::string> shards;
  unsigned count = 0;
  std::string inputs;
  for (const std::string& path : paths) {
    report::Report part = report::read_json(read_file(path), path);
    if (part.shard) {
      const auto& [index, of, digest] = *part.shard;
      if (index == 0 || index > of || of > kMaxShards || (count != 0 && of != count))
        throw InputError(fmt::format("{} is shard {}/{}, which does not fit the others", path, index, of));
      if (count != 0 && digest != inputs)
        throw InputError(fmt::format("{} and {} are shards of different inputs, or of different `--kernel` patterns",
                                     shards.begin()->second, path));
      if (!shards.try_emplace(index, path).second)
        throw InputError(fmt::format("{} and {} are both shard {}/{}", shards[index], path, index, of));
      count = of;
      inputs = digest;
    }
    std::ranges::move(part.entries, std::back_inserter(all.entries));
    std::ranges::move(part.unchecked, std::back_inserter(all.unchecked));
  }
  std::ranges::stable_sort(all.entries, {}, [](const report::Entry& entry) {
    return std::tie(entry.kernel.file, entry.target, entry.definition.input_line, entry.kernel.name);
  });
  std::ranges::stable_sort(all.unchecked, {}, &report::Unchecked::file);
  if (is_partial && shards.size() == 1) all.shard = {shards.begin()->first, count, inputs};
  if (is_partial) return all;
  for (unsigned index = 1; index <= count; ++index) {
    if (!shards.contains(index))
      all.unchecked.push_back(
          {fmt::format("shard {}/{}", index, count), {}, {}, "its report is not among those that were merged"});
  }
  if (all.entries.empty() && all.unchecked.empty()) throw InputError("no kernel in the reports");
  return all;
}

}  // namespace syncprove::driver
