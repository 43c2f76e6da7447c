// What the kernels of one Hopper or Blackwell module have in common, since the command's flags hold for all of them.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "oracle/oracle.h"

namespace syncprove::fuzz::hopper {

/// The parameter that holds two tensor maps, for loads and for stores.
inline constexpr uint32_t kMapsParameter = 6;
inline constexpr int kMapBytes = 128;
inline constexpr int kBoxBytes = 512;

struct Target {
  uint32_t cluster = 1;
  bool names_maps = false;  ///< Each map has a flag and a size of its own
  oracle::Allowances allowances;
  bool is_blackwell = false;

  int store_box_bytes() const { return names_maps ? kBoxBytes / 2 : kBoxBytes; }
  std::vector<std::string> flags() const;
  /// Gives the launch all that the flags say.
  void apply(oracle::Launch& launch) const;
};

Target generate_target(uint64_t seed);

/// Whole warps: enough for a producer beside one or two consumer warps or warpgroups.
oracle::Dim3 generate_block(uint64_t seed);

}  // namespace syncprove::fuzz::hopper
