#include "project/mirror.h"

#include <fstream>

#include "support/error.h"

namespace syncprove::project {
namespace {

namespace fs = std::filesystem;

fs::path resolved(const Compilation& compilation, const fs::path& path) {
  return fs::weakly_canonical(fs::absolute(compilation.folder / path));
}

template <class Convert>
void convert_includes(Compilation& compilation, Convert convert) {
  std::vector<std::string>& flags = compilation.flags;
  for (size_t i = 0; i < flags.size(); ++i) {
    for (const std::string_view name : {"-I", "--include-path", "-include", "--pre-include"}) {
      if (!flags[i].starts_with(name)) continue;
      const bool is_apart = flags[i] == name && i + 1 < flags.size();
      std::string& flag = flags[is_apart ? ++i : i];
      const size_t value = is_apart ? 0 : name.size() + (flag[name.size()] == '=' ? 1 : 0);
      // A file to include first may be one that is found on the search path.
      if (const fs::path path = resolved(compilation, flag.substr(value)); fs::exists(path))
        flag = flag.substr(0, value) + convert(path).string();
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
  for (const auto& [path, text] : edited) {
    if (!(std::ofstream(inside(path), std::ios::binary) << text << std::flush))
      throw InputError("cannot write " + inside(path).string());
  }
}

fs::path Mirror::inside(const fs::path& path) const {
  return fs::canonical(scratch_.path()) / "root" / path.relative_path();
}

Compilation Mirror::reflect(Compilation compilation) const {
  convert_includes(compilation, [&](const fs::path& path) { return inside(path); });
  // Quoted includes are looked up beside the file as it was named, even if that is a link.
  const fs::path source = compilation.source;
  compilation.source = inside(resolved(compilation, source.parent_path() / ".") / source.filename());
  return compilation;
}

std::string Mirror::with_original_paths(std::string ptx) const {
  const std::string prefix = inside("/").parent_path();
  for (size_t at = 0; (at = ptx.find(prefix, at)) != std::string::npos;) ptx.erase(at, prefix.size());
  return ptx;
}

std::vector<fs::path> include_paths(Compilation compilation) {
  std::vector<fs::path> paths{resolved(compilation, fs::path(compilation.source).parent_path() / ".")};
  convert_includes(compilation, [&](const fs::path& path) { return paths.emplace_back(path); });
  for (fs::path& path : paths) path = fs::canonical(path);
  return paths;
}

}  // namespace syncprove::project
