// Whether more shared memory is possible, and whether it would leave fewer blocks resident.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace syncprove::restructure {

struct SharedUse {
  uint64_t static_bytes = 0;
  uint64_t dynamic_bytes = 0;

  uint64_t total() const { return static_bytes + dynamic_bytes; }
};

/// Why the kernel could no longer be built or launched for `target`, or nothing.
std::string find_obstacle(std::string_view target, SharedUse before, SharedUse after, bool launch_may_change);

/// The blocks that fit one multiprocessor of `target` by their threads and shared memory. Registers can lower it.
unsigned resident_blocks(std::string_view target, unsigned threads, SharedUse use);

}  // namespace syncprove::restructure
