#include "support/tools.h"

#include <dlfcn.h>
#include <fmt/core.h>
#include <fnmatch.h>
#include <link.h>

#include <set>

#include "support/process.h"

namespace syncprove {
namespace {

namespace fs = std::filesystem;

/// Unlike glob(3), it takes no character of `folder` for a pattern.
std::set<fs::path> match_under(const fs::path& folder, const fs::path& pattern) {
  std::set<fs::path> found{folder};
  for (const fs::path& part : pattern) {
    std::set<fs::path> deeper;
    for (const fs::path& parent : found) {
      std::error_code absent;
      for (const fs::path& child : fs::directory_iterator(parent, absent)) {
        if (fnmatch(part.c_str(), child.filename().c_str(), 0) == 0) deeper.insert(child);
      }
    }
    found = std::move(deeper);
  }
  return found;
}

std::string find_in_wheels(const fs::path& within) {
  // The command is in PREFIX/bin, or after `pip install --target` in a `bin` among the packages.
  for (const char* packages : {"lib*/python3*/*-packages/nvidia", "nvidia"}) {
    const auto found = match_under(own_file().parent_path().parent_path(), fs::path(packages) / "cu*" / within);
    if (!found.empty()) return *found.rbegin();
  }
  return {};
}

}  // namespace

fs::path own_file() {
  Dl_info info{};
  link_map* object = nullptr;
  dladdr1(reinterpret_cast<void*>(&own_file), &info, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP);
  std::error_code absent;
  // The loader has no name for the main program.
  return fs::canonical(object == nullptr || *object->l_name == '\0' ? "/proc/self/exe" : object->l_name, absent);
}

std::string find_cuda_tool(const std::string& name) {
  std::string path = find_program(name);
  if (const std::string nvcc = path.empty() ? find_program(environment("CUDACXX", "nvcc")) : ""; !nvcc.empty())
    path = find_program(fs::path(nvcc).replace_filename(name));
  return path.empty() ? find_in_wheels("bin/" + name) : path;
}

std::vector<std::string> find_cuda_libraries(const std::string& pattern) {
  std::error_code absent;
  const fs::path beside_nvcc = fs::canonical(find_program(environment("CUDACXX", "nvcc")), absent).parent_path();
  std::vector<std::string> found;
  for (const fs::path& toolkit : {beside_nvcc.parent_path(), fs::path(environment("CUDA_HOME", "/usr/local/cuda"))}) {
    for (const char* folder : {"lib*", "extras/CUPTI/lib64"}) {
      const auto matches = match_under(toolkit, fs::path(folder) / pattern);
      if (!matches.empty()) found.push_back(*matches.rbegin());
    }
  }
  if (std::string path = find_in_wheels("lib/" + pattern); !path.empty()) found.push_back(std::move(path));
  return found;
}

std::string describe_missing_tool(const std::string& name) {
  return fmt::format("cannot find {}; put the CUDA toolkit's on PATH, or run `pip install 'syncprove[cuda]'`", name);
}

}  // namespace syncprove
