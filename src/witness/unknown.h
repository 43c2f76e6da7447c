// Values that a run cannot compute, such as `ex2.approx` or a never-written word. Each is a number from a range that
// real values hardly use, and is named after how it was made: two are the same number only if they were made alike.
// A register that really holds such a number only ends the run early.
#pragma once

#include <optional>

#include "ir/kernel.h"
#include "support/hash.h"

namespace syncprove::witness {

inline constexpr uint64_t kUnknownMark = uint64_t{0x8005} << 48;
inline constexpr uint64_t kUnwrittenBit = uint64_t{1} << 47;
/// One with no name, which equals nothing.
inline constexpr auto kUnknown = static_cast<int64_t>(kUnknownMark);

constexpr bool is_unknown(int64_t value) { return static_cast<uint64_t>(value) >> 48 == kUnknownMark >> 48; }

constexpr int64_t unknown_named(uint64_t name) {
  return static_cast<int64_t>(kUnknownMark | (mix(name, 1) & (kUnwrittenBit - 1)) | 1);
}

/// What this instruction has read from shared memory that nobody had written, or something computed from that.
constexpr int64_t unwritten_by(ir::ValueId read) { return static_cast<int64_t>(kUnknownMark | kUnwrittenBit | read); }

constexpr std::optional<ir::ValueId> unwritten_reader(int64_t value) {
  const bool is_unwritten = is_unknown(value) && (static_cast<uint64_t>(value) & kUnwrittenBit) != 0;
  return is_unwritten ? std::optional(static_cast<ir::ValueId>(value)) : std::nullopt;
}

}  // namespace syncprove::witness
