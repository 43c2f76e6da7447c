#include "project/mirror.h"

#include <algorithm>

#include "support/text.h"

namespace syncprove::project {
namespace {

namespace fs = std::filesystem;

fs::path resolved(const Compilation& compilation, const fs::path& path) {
  return fs::weakly_canonical(fs::absolute(compilation.folder / path));
}

template <class Convert>
void convert_includes(Compilation& compilation, Convert convert) {
  Words& words = compilation.steps[0];
  for (size_t i = 0; i < words.size(); ++i) {
    for (const std::string_view name : {"-I", "-iquote", "-include"}) {
      if (!words[i].starts_with(name)) continue;
      const bool is_apart = words[i] == name && i + 1 < words.size();
      std::string& word = words[is_apart ? ++i : i];
      const size_t value = is_apart ? 0 : name.size();
      const bool is_toolkits = !compilation.toolkit.empty() && word.substr(value).starts_with(compilation.toolkit);
      // A file to include first may be one that is found on the search path.
      if (const fs::path path = resolved(compilation, word.substr(value)); !is_toolkits && fs::exists(path))
        word = word.substr(0, value) + convert(path).string();
      break;
    }
  }
}

}  // namespace

Mirror::Mirror(const std::map<fs::path, std::string>& edited, const std::vector<fs::path>& neighbours) {
  std::set<fs::path> folders;
  const auto add = [&](const fs::path& path) {
    for (fs::path at = fs::is_directory(path) ? path : path.parent_path(); folders.insert(at).second;)
      at = at.parent_path();
  };
  for (const auto& [path, text] : edited) add(path);
  for (const fs::path& path : neighbours) add(path);
  for (const fs::path& folder : folders) {
    fs::create_directories(inside(folder));
    std::error_code unlisted;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder, unlisted)) {
      if (folders.contains(entry) || edited.contains(entry)) continue;
      // A link to something that is mirrored must stay inside the mirror.
      std::error_code broken;
      const fs::path target = entry.is_symlink(broken) ? fs::canonical(entry, broken) : entry.path();
      fs::create_symlink(folders.contains(target) || edited.contains(target) ? inside(target) : entry.path(),
                         inside(entry));
    }
  }
  for (const auto& [path, text] : edited) write_scratch_file(inside(path), text);
}

fs::path Mirror::inside(const fs::path& path) const {
  return fs::canonical(scratch_.path()) / "root" / path.relative_path();
}

Compilation Mirror::reflect(Compilation compilation) const {
  convert_includes(compilation, [&](const fs::path& path) { return inside(path); });
  // Quoted includes are looked up beside the file as it was named, even if that is a link.
  const fs::path source = compilation.source;
  compilation.source = inside(resolved(compilation, source.parent_path() / ".") / source.filename());
  std::ranges::replace(compilation.steps[0], source.string(), compilation.source);
  return compilation;
}

std::string Mirror::with_original_paths(std::string_view ptx) const {
  return replace_all(ptx, inside("/").parent_path().string(), "");
}

std::vector<fs::path> include_paths(Compilation compilation) {
  std::vector<fs::path> paths{resolved(compilation, fs::path(compilation.source).parent_path() / ".")};
  convert_includes(compilation, [&](const fs::path& path) { return paths.emplace_back(path); });
  for (fs::path& path : paths) path = fs::canonical(path);
  return paths;
}

}  // namespace syncprove::project
