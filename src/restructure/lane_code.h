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

/// A constant plus bit fields of the thread's index, or all of them joined by exclusive or.
struct ThreadSum {
  /// (thread & mask) shifted left, or right if `shift` is negative.
  struct Field {
    uint32_t mask;
    int shift;

    auto operator<=>(const Field&) const = default;
  };

  /// One that gives `table[thread]`, in the bits of `significant`, for each of these threads.
  static std::optional<ThreadSum> fitting(const domain::LaneMask& threads, const std::vector<uint32_t>& table,
                                          uint32_t significant = UINT32_MAX, bool by_xor = false);

  uint32_t value(unsigned thread) const;
  /// Adds the code that adds its fields to `start`, and returns the operand with the result.
  std::string emit(Patch& patch, ir::Shape block, std::string start, Code& code) const;

  uint32_t constant = 0;
  std::vector<Field> fields;
  bool by_xor = false;
};

/// Computes shared addresses that depend on the thread alone. Those within one block share their code.
class AddressCode {
 public:
  struct Address {
    std::string base;
    int32_t offset = 0;
  };

  AddressCode(Patch& patch, ir::Shape block) : patch_(patch), block_(block) {}

  static std::optional<ThreadSum> fitting(const domain::LaneMask& threads, const std::vector<int32_t>& offsets);

  /// The calls for one `place`, a basic block, must come in the order of its lines.
  Address emit(uint32_t place, const std::string& variable, const ThreadSum& offset, Code& code);

 private:
  Patch& patch_;
  const ir::Shape block_;
  std::map<std::string, std::string> known_;
};

/// The lane from which each thread receives a shuffle.
struct LaneMap {
  enum class Form : uint8_t { Butterfly, Up, Down, Index };

  /// One that gives `sources[thread]` for each of these threads.
  static std::optional<LaneMap> fitting(const domain::LaneMask& threads, const std::vector<uint32_t>& sources);

  unsigned source(unsigned thread) const;
  /// Adds a shuffle of `value` by the threads that are `present`, whose lanes are `members`, and returns its result.
  std::string emit(Patch& patch, ir::Shape block, const std::string& value, const domain::LaneMask& present,
                   const std::string& members, Code& code) const;

  Form form = Form::Index;
  ThreadSum operand;
};

}  // namespace syncprove::restructure
