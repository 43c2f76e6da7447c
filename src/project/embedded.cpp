#include "project/embedded.h"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>
#include <set>
#include <sstream>

#include "support/error.h"
#include "support/files.h"
#include "support/process.h"

namespace syncprove::project {
namespace {

std::string run_cuobjdump(const std::string& path, const char* mode) {
  std::string program = environment("CUOBJDUMP", find_program("cuobjdump"));
  if (program.empty())
    program =
        find_program(std::filesystem::path(find_program(environment("CUDACXX", "nvcc"))).replace_filename("cuobjdump"));
  if (program.empty())
    throw InputError(fmt::format(
        "{} is a binary file, whose PTX is read with the CUDA toolkit's cuobjdump; put that on PATH or in CUOBJDUMP",
        path));
  const ScratchFolder scratch;
  const ProcessSetup setup{.output = scratch.path() / "output", .errors = scratch.path() / "errors"};
  if (run_program({program, mode, std::filesystem::absolute(path)}, setup) != 0)
    throw InputError(fmt::format("cuobjdump cannot read {}\n{}", path, read_file(setup.errors)));
  return read_file(setup.output);
}

}  // namespace

bool is_binary(const std::string& path) {
  std::error_code absent;
  std::string magic(4, '\0');
  // Looking into a pipe would use it up.
  if (std::filesystem::is_regular_file(path, absent)) std::ifstream(path, std::ios::binary).read(magic.data(), 4);
  return magic == "\177ELF" || magic == "!<ar" || magic == "\x50\xed\x55\xba";
}

Embedded extract_ptx(const std::string& path) {
  Embedded embedded;
  std::set<std::string> with_ptx, without_ptx;
  std::istringstream listing(run_cuobjdump(path, "-ptx"));
  bool in_module = false;
  for (std::string line; std::getline(listing, line);) {
    if (line.starts_with(".version")) embedded.modules.emplace_back();
    in_module =
        line.starts_with(".version") || (in_module && !line.starts_with("Fatbin ") && !line.starts_with("member "));
    if (in_module) embedded.modules.back().append(line).push_back('\n');
    if (const size_t entry = line.find(".entry "); entry != std::string::npos) {
      const size_t name = line.find(' ', entry) + 1;
      with_ptx.insert(line.substr(name, line.find_first_of("( ", name) - name));
    }
  }
  if (embedded.modules.empty())
    throw InputError(fmt::format("{} holds no PTX; nvcc embeds it with `-arch=sm_NN` or `code=compute_NN`", path));
  std::istringstream symbols(run_cuobjdump(path, "-symbols"));
  for (std::string line; std::getline(symbols, line);) {
    const std::string name = line.substr(line.rfind(' ') + 1);
    if (line.find("STO_ENTRY") != std::string::npos && !with_ptx.contains(name)) without_ptx.insert(name);
  }
  embedded.kernels_without_ptx.assign(without_ptx.begin(), without_ptx.end());
  return embedded;
}

}  // namespace syncprove::project
