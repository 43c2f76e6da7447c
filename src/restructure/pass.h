#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace syncprove::restructure {

enum class Pass : uint8_t { Align, Unroll, Forward, SecondBuffer, RingSlot, SinkWait, IdleWarps };

/// As the command line and the reports spell them, in the order of Pass.
inline constexpr std::array<std::string_view, 7> kPassNames{"align",     "unroll",    "forward",   "second-buffer",
                                                            "ring-slot", "sink-wait", "idle-warps"};

}  // namespace syncprove::restructure
