// How CUDA 13 describes a launch, for those who make one and those who record it. Neither needs the toolkit to build.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace syncprove {

using Dim3 = std::array<uint32_t, 3>;

inline constexpr size_t kTensorMapBytes = 128, kTensorMapAlignment = 64;

struct LaunchAttribute {
  enum Id : int { kCooperative = 2, kCluster = 4, kDependent = 6, kPreferredCluster = 11 };
  Id id;
  alignas(8) Dim3 value;  ///< A switch uses only the first
  std::array<char, 52> rest;
};

/// The driver's and the runtime's differ only in the width of `shared_bytes`.
struct LaunchConfig {
  Dim3 grid;
  Dim3 block;
  uint32_t shared_bytes;
  void* stream;
  const LaunchAttribute* attributes;
  unsigned attribute_count;
};

}  // namespace syncprove
