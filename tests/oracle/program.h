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

/// Where all unsized shared arrays start. Static ones follow, so far apart that an overrun hits no neighbour.
inline constexpr uint32_t kDynamicSharedBase = 1 << 20;

struct Program {
  std::vector<Routine> routines;  ///< The kernel comes first
  std::vector<Region> static_shared;
};

/// Throws Unsupported.
Program load(const ptx::Module& module, std::string_view kernel);

}  // namespace syncprove::oracle
