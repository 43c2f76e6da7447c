// Division by a constant as nvcc prints it: a multiplication by the reciprocal, and shifts (Granlund and Montgomery).
#include <bit>

#include "fuzz/ptx_values.h"

namespace syncprove::fuzz {
namespace {

/// x / d is x * multiplier >> (32 + shift).
struct Reciprocal {
  uint64_t multiplier = 0;
  int shift = 0;

  int32_t low_word() const { return static_cast<int32_t>(multiplier); }
};

/// The smallest that is exact for dividends of so many bits.
Reciprocal reciprocal_of(uint32_t divisor, int bits) {
  for (int shift = 0;; ++shift) {
    const uint64_t scale = uint64_t{1} << (32 + shift);
    const uint64_t multiplier = scale / divisor + 1;
    if (multiplier * divisor - scale <= scale >> bits) return {multiplier, shift};
  }
}

}  // namespace

bool PtxValues::divides_by_multiplying(const Expr& expr) const {
  if (!kernel_.multiplies_to_divide || expr.op < Op::Div || expr.op > Op::RemUnsigned) return false;
  const Expr& divisor = expr.operands[1];
  return divisor.op == Op::Constant && divisor.value > 0 && !std::has_single_bit(static_cast<uint32_t>(divisor.value));
}

std::string PtxValues::unsigned_quotient(const std::string& x, uint32_t divisor) {
  const auto scaled = [&](const std::string& factor, const Reciprocal& reciprocal, int shift) {
    const std::string product = new_long();
    emit("mul.wide.u32 {}, {}, {}", product, factor, reciprocal.low_word());
    emit("shr.u64 {0}, {0}, {1}", product, 32 + shift);
    return word("cvt.u32.u64", product);
  };
  const Reciprocal whole = reciprocal_of(divisor, 32);
  if (whole.multiplier >> 32 == 0) return scaled(x, whole, whole.shift);
  if (const int zeros = std::countr_zero(divisor); zeros != 0) {
    const Reciprocal odd = reciprocal_of(divisor >> zeros, 32 - zeros);
    return scaled(word("shr.u32", fmt::format("{}, {}", x, zeros)), odd, odd.shift);
  }
  const std::string high = scaled(x, whole, 0);
  const std::string half = word("shr.u32", word("sub.s32", x + ", " + high) + ", 1");
  return word("shr.u32", fmt::format("{}, {}", word("add.s32", half + ", " + high), whole.shift - 1));
}

std::string PtxValues::signed_quotient(const std::string& x, uint32_t divisor) {
  const Reciprocal reciprocal = reciprocal_of(divisor, 31);
  std::string high = word("mul.hi.s32", fmt::format("{}, {}", x, reciprocal.low_word()));
  if (reciprocal.low_word() < 0) high = word("add.s32", high + ", " + x);
  const std::string sign = word("shr.u32", high + ", 31");
  if (reciprocal.shift != 0) high = word("shr.s32", fmt::format("{}, {}", high, reciprocal.shift));
  return word("add.s32", high + ", " + sign);
}

std::string PtxValues::division(const Expr& expr) {
  const std::string x = value_in_register(expr.operands[0]);
  const int32_t divisor = expr.operands[1].value;
  const bool is_signed = expr.op == Op::Div || expr.op == Op::Rem;
  std::string quotient = is_signed ? signed_quotient(x, divisor) : unsigned_quotient(x, divisor);
  if (expr.op == Op::Div || expr.op == Op::DivUnsigned) return quotient;
  return word("sub.s32", x + ", " + word("mul.lo.s32", fmt::format("{}, {}", quotient, divisor)));
}

}  // namespace syncprove::fuzz
