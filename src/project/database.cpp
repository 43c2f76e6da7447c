#include "project/database.h"

#include <nlohmann/json.hpp>

#include "support/error.h"
#include "support/files.h"
#include "support/process.h"

namespace syncprove::project {
namespace {

namespace fs = std::filesystem;

void add_entry(const nlohmann::json& entry, const fs::path& base, Database& database) {
  const fs::path folder = base / entry.at("directory").get<std::string>();
  const std::string file = (folder / entry.at("file").get<std::string>()).lexically_normal();
  try {
    std::vector<Compilation> found =
        compilations_of(entry.contains("arguments") ? entry["arguments"].get<std::vector<std::string>>()
                                                    : split_words(entry.at("command").get<std::string>()),
                        folder);
    if (found.empty() && file.ends_with(".cu")) throw InputError("its command is not one of nvcc");
    for (Compilation& compilation : found) {
      const auto is_same = [&](const Compilation& known) {
        return known.source == compilation.source && known.flags == compilation.flags;
      };
      if (std::none_of(database.compilations.begin(), database.compilations.end(), is_same))
        database.compilations.push_back(std::move(compilation));
    }
  } catch (const InputError& error) {
    if (file.ends_with(".cu")) database.unusable.emplace_back(file, error.what());
  }
}

}  // namespace

Database read_database(const fs::path& path) {
  std::error_code absent;
  const std::string file = fs::is_directory(path, absent) ? path / "compile_commands.json" : path;
  if (!fs::exists(file, absent))
    throw InputError("there is no " + file + "; CMake writes it with -DCMAKE_EXPORT_COMPILE_COMMANDS=ON");
  Database database;
  try {
    const nlohmann::json entries = nlohmann::json::parse(read_file(file));
    if (!entries.is_array()) throw InputError(file + " is no compilation database: it is not a list");
    for (const nlohmann::json& entry : entries) add_entry(entry, fs::absolute(file).parent_path(), database);
  } catch (const nlohmann::json::exception& error) {
    const std::string cause = error.what();
    throw InputError(file + " is no compilation database:" + cause.substr(cause.find(']') + 1));
  }
  return database;
}

}  // namespace syncprove::project
