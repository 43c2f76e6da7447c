#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace syncprove::restructure {

/// In the order in which they are tried.
enum class Pass : uint8_t {
  Specialise,
  Inline,
  Align,
  Unroll,
  Recompute,
  Forward,
  Swizzle,
  SecondBuffer,
  RingSlot,
  EarlyWait,
  SinkWait,
  RaiseRefill,
  IdleWarps
};

/// As the command line and the reports spell them, in the order of Pass.
inline constexpr std::array<std::string_view, 13> kPassNames{
    "specialise",    "inline",    "align",      "unroll",    "recompute",    "forward",   "swizzle",
    "second-buffer", "ring-slot", "early-wait", "sink-wait", "raise-refill", "idle-warps"};

constexpr std::string_view name_of(Pass pass) { return kPassNames[static_cast<size_t>(pass)]; }

/// Whether it does little but let the others find more.
constexpr bool prepares(std::string_view name) {
  return name == name_of(Pass::Specialise) || name == name_of(Pass::Inline) || name == name_of(Pass::Unroll);
}

}  // namespace syncprove::restructure
