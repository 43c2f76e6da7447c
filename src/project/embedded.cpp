#include "project/embedded.h"

#include <fmt/core.h>

#include <fstream>
#include <set>
#include <utility>

#include "support/error.h"
#include "support/files.h"
#include "support/pattern.h"
#include "support/process.h"
#include "support/tools.h"

namespace syncprove::project {
namespace {

namespace fs = std::filesystem;

/// One listing of cuobjdump's, line by line. It has a part for each piece of code, in each member of an archive.
class Listing {
 public:
  Listing(const std::string& path, std::vector<std::string> options) {
    const std::string program = environment("CUOBJDUMP", find_cuda_tool("cuobjdump"));
    if (program.empty()) throw InputError("it is a binary file, and syncprove " + describe_missing_tool("cuobjdump"));
    // The members of a thin archive are looked up from the current folder.
    const fs::path whole = fs::absolute(path);
    const ProcessSetup setup{whole.parent_path(), scratch_.path() / "output", scratch_.path() / "errors"};
    const std::string found = find_program(program);
    options.insert(options.begin(), found.empty() ? program : found);
    options.push_back(whole);
    if (run_program(options, setup) != 0) throw InputError("cuobjdump cannot read it\n" + read_file(setup.errors));
    text_.open(setup.output);
  }

  bool next() {
    if (!std::getline(text_, line)) return false;
    const bool starts_member = line.starts_with("member ") && line.ends_with(':');
    starts_part = starts_member || (line.starts_with("Fatbin ") && line.ends_with(':'));
    member += starts_member ? 1 : 0;
    if (starts_part) kind = line.substr(line.find(' ') + 1, line.find(" code") - line.find(' ') - 1);
    if (line.starts_with("arch = ")) target = line.substr(line.rfind(' ') + 1);
    return true;
  }

  std::string line;
  bool starts_part = false;
  size_t member = 0;
  std::string kind;  ///< `elf`, `ptx`, `nvvm`
  std::string target;

 private:
  ScratchFolder scratch_;
  std::ifstream text_;
};

/// nvcc links the toolkit's device runtime into programs with relocatable code. Its kernels are not the program's.
bool is_of_device_runtime(std::string_view name) {
  return name.starts_with("__nv_static_") && name.find("_cuda_device_runtime_") != std::string_view::npos;
}

/// By member, kernel and target. Files that were linked together may each have a kernel of one name, so they are
/// counted.
using Copies = std::map<std::tuple<size_t, std::string, std::string>, size_t>;

Copies split_modules(const std::string& path, const fs::path& folder, std::vector<std::string>& files) {
  static const Pattern kEntry("^[[:space:]]*(\\.[a-z]+[[:space:]]+)*\\.entry[[:space:]]", "");
  Copies kernels;
  std::string module;
  bool is_wanted = false;
  const auto close_module = [&] {
    if (std::exchange(is_wanted, false))
      write_scratch_file(files.emplace_back(folder / fmt::format("{}.ptx", files.size())), module);
    module.clear();
  };
  // The PTX of relocatable code stays behind in a section that is left out by default.
  for (Listing listing(path, {"-all", "-ptx"}); listing.next();) {
    const std::string& line = listing.line;
    if (listing.starts_part) close_module();
    if (module.empty() && (listing.kind != "ptx" || line.find(".version") == std::string::npos)) continue;
    module.append(line).push_back('\n');
    if (const size_t entry = line.find(".entry"); entry != std::string::npos && kEntry.occurs_in(line)) {
      const size_t name = std::min(line.find_first_not_of(" \t", line.find_first_of(" \t", entry)), line.size());
      const std::string symbol = line.substr(name, line.find_first_of("( \t", name) - name);
      is_wanted |= !is_of_device_runtime(symbol);
      ++kernels[{listing.member, symbol, listing.target}];
    }
  }
  close_module();
  return kernels;
}

}  // namespace

bool is_binary(const std::string& path) {
  std::error_code absent;
  std::string magic(4, '\0');
  // Looking into a pipe would use it up.
  if (fs::is_regular_file(path, absent)) std::ifstream(path, std::ios::binary).read(magic.data(), 4);
  return magic == "\177ELF" || magic == "!<ar" || magic == "!<th" || magic == "\x50\xed\x55\xba";
}

Embedded extract_ptx(const std::string& path, const fs::path& folder) {
  Embedded embedded;
  Copies with_ptx = split_modules(path, folder, embedded.modules);
  std::set<std::string> has_some_ptx;
  for (const auto& [place, count] : with_ptx) has_some_ptx.insert(std::get<1>(place));
  std::set<std::pair<std::string, std::string>> lacking;
  std::map<std::pair<size_t, std::string>, std::map<std::string, size_t>> parts;
  for (Listing listing(path, {"-symbols"}); listing.next();) {
    if (listing.line.starts_with("arch = ")) ++parts[{listing.member, listing.target}][listing.kind];
    // Before CUDA 13.5 the mark was STO_ENTRY.
    static const Pattern kKernel("FUNC .*[ _]ENTRY ", "");
    if (!kKernel.occurs_in(listing.line)) continue;
    const std::string name = listing.line.substr(listing.line.rfind(' ') + 1);
    if (is_of_device_runtime(name)) continue;
    size_t& unclaimed = with_ptx[{listing.member, name, listing.target}];
    unclaimed > 0 ? void(--unclaimed) : void(lacking.emplace(name, listing.target));
  }
  for (const auto& [name, target] : lacking) {
    embedded.without_ptx.push_back(
        {path, target, name,
         has_some_ptx.contains(name)
             ? "the file holds no PTX for this machine code's own target; `code=[sm_NN,compute_NN]` embeds it"
             : "the file holds no PTX for this machine code; `code=[sm_NN,compute_NN]` embeds it"});
  }
  // Code that is left for the linker or the driver to compile shows no symbols.
  for (auto& [place, counts] : parts) {
    const size_t known = counts["ptx"];
    for (const auto& [kind, count] : counts) {
      if (kind != "elf" && (count > known || (kind != "ptx" && kind != "nvvm")))
        embedded.without_ptx.push_back(
            {path, place.second, "", fmt::format("the file holds no PTX for its `{}` code", kind)});
    }
  }
  return embedded;
}

}  // namespace syncprove::project
