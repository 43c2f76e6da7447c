// Machine arithmetic on abstract values. A register of width w holds any polynomial that is congruent to its contents
// modulo 2^w, so addition, multiplication and masking are exact. Only a comparison, a division or a widening must know
// the number itself. If ranges do not show that the polynomial fits, index arithmetic (small factors, no per-thread
// data) may be taken to, if the caller agrees. Everything else is wrapped exactly.
#pragma once

#include <functional>
#include <span>

#include "domain/algebra.h"

namespace syncprove::domain {

/// Whether it is a sum of small multiples of the counts of roles' rounds.
bool is_ring_count(Value number);

/// The congruent polynomial with the smallest numbers.
Value wrap(Algebra& algebra, Value value, unsigned width);

/// That a polynomial is a register's own number.
struct Fit {
  Value value = nullptr;
  uint8_t width = 32;
  bool is_natural = false;  ///< It is known not to be negative, and is read as unsigned, so the top bit is free
};

class Arithmetic {
 public:
  /// `proves` says whether a condition is known to hold where the operation runs. `takes` says whether a fit may be
  /// relied on there; the caller then has to prove it, or to own up to it.
  Arithmetic(Algebra& algebra, std::function<bool(Value)> proves, std::function<bool(const Fit&)> takes)
      : algebra_(algebra), proves_(std::move(proves)), takes_(std::move(takes)) {}

  /// Any arithmetic operation but Float.
  Value apply(ir::Operation operation, std::span<const Value> operands);
  /// A right shift with no assumption about overflow, for bit fields cut out by a pair of shifts.
  Value extract_bits(Value value, unsigned width, unsigned count, bool is_signed);
  Value as_signed(Value value, unsigned width);
  /// The number in an unsigned 32-bit index, which is expected to stay below 2^31.
  Value as_index(Value value) { return takes_({value, 32, true}) ? value : as_unsigned(value, 32); }
  /// The number in a 32-bit address in shared memory, whatever data it was computed from. A word of data may carry
  /// flags in the bits that scaling drops, unless it `is_count`.
  Value as_address(Value value, const std::function<bool(const Atom*)>& is_count);
  Value wrap(Value value, unsigned width) { return domain::wrap(algebra_, value, width); }
  /// The same count of bits, with a range of its own if it is provably small.
  Value few_bits(Value count);

 private:
  Value apply_by_cases(ir::Operation operation, std::span<const Value> operands);
  Value apply_to_conditions(ir::Operation operation, std::span<const Value> operands);
  Value apply_symbolic(ir::Operation operation, std::span<const Value> operands);
  Value opaque(ir::Operation operation, std::span<const Value> operands);
  Value wrap_exactly(Value value, unsigned width);
  /// The sum, with the bits of `number` that reach a 32-bit address in place of this term's atom.
  Value with_low_bits(Value sum, const Term& term, Value number);
  /// Like `as_signed`, with no assumption.
  Value exact_number(Value value, unsigned width);
  Value as_unsigned(Value value, unsigned width);
  /// The number, if it is known not to be negative; else null.
  Value if_natural(Value value, unsigned width, bool is_unsigned = false);
  Value is_negative(Value number);
  Value compare(ir::Operation operation, Value a, Value b);
  Value extreme(ir::Operation operation, Value a, Value b);
  Value divide(ir::Operation operation, Value a, Value b);
  Value shift_right(ir::Operation operation, Value a, Value b);
  Value bitwise(ir::Operation operation, Value a, Value b);
  Value bitwise_with_lanes(ir::Operation operation, Value a, Lanes mask);
  Value keep_bits(Value a, int64_t mask);

  Algebra& algebra_;
  std::function<bool(Value)> proves_;
  std::function<bool(const Fit&)> takes_;
};

}  // namespace syncprove::domain
