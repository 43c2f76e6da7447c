#include "launches/hints.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "recorder/image.h"
#include "support/files.h"

namespace syncprove::launches {

bool Hint::describes(std::string_view image) const {
  // A recorder finds a cubin's end from its headers, and so misses any padding.
  if (recorder::is_cubin(image)) return cubin.starts_with(image);
  const auto holds_cubin = [&](const recorder::Code& code) { return !cubin.empty() && code.stored.starts_with(cubin); };
  return image == ptx || std::ranges::any_of(recorder::codes_in(image), holds_cubin);
}

std::vector<Hint> read_hints(const std::filesystem::path& spool, std::vector<std::string>& problems) {
  std::set<std::filesystem::path> paths;
  for (const std::filesystem::path& path : std::filesystem::directory_iterator(spool)) {
    if (path.filename().string().starts_with("hint-") && path.extension() == ".json") paths.insert(path);
  }
  std::vector<Hint> hints;
  for (std::filesystem::path path : paths) {
    try {
      const auto json = nlohmann::json::parse(read_file(path));
      Hint hint{json.at("kernel"), json.at("origin"), json.value("flags", project::LaunchFlags()),
                read_file(path.replace_extension(".ptx"))};
      if (std::filesystem::exists(path.replace_extension(".cubin"))) hint.cubin = read_file(path);
      hints.push_back(std::move(hint));
    } catch (const std::exception& error) {
      problems.push_back(std::string("a framework's description of a kernel cannot be read: ") + error.what());
    }
  }
  return hints;
}

}  // namespace syncprove::launches
