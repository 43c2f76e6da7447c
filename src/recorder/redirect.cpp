// An audit library for the dynamic loader, which gives the stand-in to a process that asks for CUDA. Unlike
// LD_LIBRARY_PATH it also beats an RPATH, and unlike LD_PRELOAD it leaves all other processes alone.
#include <link.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cstdlib>
#include <string_view>

#include "recorder/protocol.h"

namespace {

/// A Python framework that saw a GPU would compute with results that no kernel made. Its hooks need no launch.
bool is_python() {
  std::array<char, PATH_MAX> path{};
  if (readlink("/proc/self/exe", path.data(), path.size() - 1) < 0) return false;
  std::string_view name = path.data();
  name.remove_prefix(name.rfind('/') + 1);
  return name.starts_with("python");
}

}  // namespace

extern "C" [[gnu::visibility("default")]] unsigned la_version(unsigned version) {
  return version < LAV_CURRENT ? version : LAV_CURRENT;
}

extern "C" [[gnu::visibility("default")]] char* la_objsearch(const char* name, uintptr_t*, unsigned stage) {
  const std::string_view wanted = name;
  const bool is_cuda = stage == LA_SER_ORIG && (wanted == "libcudart.so.13" || wanted == "libcuda.so.1");
  char* stand_in = is_cuda && !is_python() ? std::getenv(syncprove::recorder::kStandInVariable) : nullptr;
  return stand_in != nullptr ? stand_in : const_cast<char*>(name);
}
