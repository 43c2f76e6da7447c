// A kernel and the functions it calls, ready to run.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "oracle/instruction.h"
#include "ptx/syntax.h"

namespace syncprove::oracle {

struct Region {
  uint32_t begin = 0;
  uint32_t bytes = 0;
};

struct Routine {
  std::vector<Instruction> code;
  uint32_t registers = 0;
  uint32_t frame_bytes = 0;  ///< Parameters, results and local variables
  std::vector<Region> parameters;
  std::vector<Region> results;
};

/// Where all unsized shared arrays start. Static ones follow, so far apart that an overrun hits no neighbour. But a
/// matrix descriptor holds only 18 bits of an address, so with descriptors the static arrays come first, and close
/// together.
inline constexpr uint32_t kDynamicSharedBase = 1 << 20;

struct Program {
  std::vector<Routine> routines;  ///< The kernel comes first
  std::vector<Region> static_shared;
  uint32_t dynamic_shared_base = kDynamicSharedBase;
  bool is_for_hopper = false;    ///< Has mbarriers, the async proxy or clusters
  bool depends_on_pace = false;  ///< Which round an arrival belongs to can depend on who is slow
  bool has_wgmma = false;
  bool has_descriptors = false;
  bool has_ordering_accesses = false;  ///< Loads, stores or atomics that acquire or release
};

/// Throws Unsupported.
Program load(const ptx::Module& module, std::string_view kernel);

}  // namespace syncprove::oracle
