// Finds a few instructions that compute, from the thread's index, what is known as a table.
#pragma once

#include <optional>

#include "domain/lane_mask.h"
#include "restructure/patch.h"

namespace syncprove::restructure {

/// A test of a thread's linear index.
struct ThreadTest {
  enum class Form : uint8_t {
    Equal,  ///< (thread & mask) == value
    Below,  ///< (thread & mask) < value
    Warp,   ///< Bit number thread / 32 of the mask is set
  };

  /// One that holds in `yes` and fails in `no`.
  static std::optional<ThreadTest> separating(const domain::LaneMask& yes, const domain::LaneMask& no);

  bool holds(unsigned thread) const;
  /// Adds the code for it, and returns its predicate.
  std::string emit(Patch& patch, ir::Shape block, Code& code) const;

  Form form = Form::Equal;
  uint32_t mask = 0;
  uint32_t value = 0;
  bool is_inverted = false;
};

/// A constant plus bit fields of the thread's index.
struct ThreadSum {
  /// (thread & mask) shifted left, or right if `shift` is negative.
  struct Field {
    uint32_t mask;
    int shift;
  };

  /// One that gives `table[thread]`, in the bits of `significant`, for each of these threads.
  static std::optional<ThreadSum> fitting(const domain::LaneMask& threads, const std::vector<uint32_t>& table,
                                          uint32_t significant = UINT32_MAX);

  uint32_t value(unsigned thread) const;
  /// Adds the code that adds its fields to `start`, and returns the operand with the result.
  std::string emit(Patch& patch, ir::Shape block, std::string start, Code& code) const;

  uint32_t constant = 0;
  std::vector<Field> fields;
};

/// The lane from which each thread receives a shuffle.
struct LaneMap {
  enum class Form : uint8_t { Butterfly, Up, Down, Index };

  /// One that gives `sources[thread]` for each of these threads.
  static std::optional<LaneMap> fitting(const domain::LaneMask& threads, const std::vector<uint32_t>& sources);

  unsigned source(unsigned thread) const;
  /// Adds a shuffle of `value` by all lanes, and returns its result.
  std::string emit(Patch& patch, ir::Shape block, const std::string& value, Code& code) const;

  Form form = Form::Index;
  ThreadSum operand;
};

}  // namespace syncprove::restructure
