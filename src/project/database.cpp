#include "project/database.h"

#include <nlohmann/json.hpp>

#include "support/error.h"
#include "support/files.h"

namespace syncprove::project {
namespace {

namespace fs = std::filesystem;

DatabaseEntry read_entry(const nlohmann::json& entry, const fs::path& folder, const std::string& file,
                         CommandReader& reader) {
  try {
    return {file, entry.contains("arguments") ? reader.read_words(entry["arguments"].get<Words>(), folder, file)
                                              : reader.read_line(entry.at("command").get<std::string>(), folder, file)};
  } catch (const InputError& error) {
    return {file, {}, error.what()};
  }
}

}  // namespace

std::vector<DatabaseEntry> read_database(const fs::path& path,
                                         const std::function<bool(const std::string&)>& is_wanted) {
  std::error_code absent;
  const std::string file = fs::is_directory(path, absent) ? path / "compile_commands.json" : path;
  if (!fs::exists(file, absent))
    throw InputError("there is no " + file + "; CMake writes it with -DCMAKE_EXPORT_COMPILE_COMMANDS=ON");
  std::vector<DatabaseEntry> database;
  CommandReader reader;
  try {
    const nlohmann::json entries = nlohmann::json::parse(read_file(file));
    if (!entries.is_array()) throw InputError(file + " is no compilation database: it is not a list");
    for (const nlohmann::json& entry : entries) {
      const fs::path folder = fs::absolute(file).parent_path() / entry.at("directory").get<std::string>();
      const std::string source = (folder / entry.at("file").get<std::string>()).lexically_normal();
      if (!is_wanted(source)) continue;
      DatabaseEntry found = read_entry(entry, folder, source, reader);
      if (!found.commands.empty() || !found.failure.empty()) database.push_back(std::move(found));
    }
  } catch (const nlohmann::json::exception& error) {
    const std::string cause = error.what();
    throw InputError(file + " is no compilation database:" + cause.substr(cause.find(']') + 1));
  }
  return database;
}

}  // namespace syncprove::project
