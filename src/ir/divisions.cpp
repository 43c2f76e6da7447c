// Compilers turn `x / d` into floor(x * m / 2^s) with m = ceil(2^s / d) (Granlund and Montgomery, "Division by
// Invariant Integers using Multiplication"). Stage indices such as `k % 3` are only periodic once that is undone. Each
// rewrite is checked to be exact for every x.
#include <bit>

#include "ir/builder.h"
#include "ir/passes.h"
#include "ir/rewrite.h"

namespace syncprove::ir {
namespace {

using Wide = unsigned __int128;

/// floor(value * multiplier / 2^shift), in unbounded integers.
struct Scaled {
  ValueId value = kNone;
  Wide multiplier = 0;
  unsigned shift = 0;
};

/// The d for which `scaled` is x / d for all x up to 2^bits (excluded unless `inclusive`), or 0.
uint64_t divisor_of(const Scaled& scaled, unsigned bits, bool inclusive) {
  if (scaled.value == kNone || scaled.multiplier < 2 || scaled.shift > 126 || scaled.shift < bits) return 0;
  const Wide scale = Wide{1} << scaled.shift, divisor = (scale + scaled.multiplier - 1) / scaled.multiplier;
  if (divisor < 2 || divisor >= (Wide{1} << (bits - 1)) || divisor > INT32_MAX) return 0;
  const Wide error = divisor * scaled.multiplier - scale;
  // The correction of a negative quotient needs an error that is not zero.
  return error <= (scale >> bits) && (!inclusive || error > 0) ? static_cast<uint64_t>(divisor) : 0;
}

class DivisionFinder {
 public:
  explicit DivisionFinder(Kernel& kernel) : kernel_(kernel), builder_(kernel) {}

  bool run() {
    std::vector<std::pair<ValueId, Division>> found;
    for (ValueId id = 0; id < kernel_.instructions.size(); ++id) {
      if (const Division division = match(id); division.divisor != 0) found.emplace_back(id, division);
    }
    for (const auto& [id, division] : found) {
      const ValueId divisor = builder_.constant(static_cast<int64_t>(division.divisor), kernel_[id].width);
      Instruction& instruction = kernel_.instructions[id];
      instruction = {{division.op, instruction.width, instruction.width},
                     instruction.site,
                     0,
                     0,
                     {},
                     {division.dividend, divisor}};
    }
    return !found.empty();
  }

  /// Where the high bits of a signed quotient do not matter, nvcc shifts logically. This sets the difference apart.
  ValueId shift_with_sign(Builder& builder, ValueId id) const {
    for (size_t side = 0; kernel_[id].op == Op::Add && side < 2; ++side) {
      const ValueId correction = kernel_[id].operands[1 - side];
      const int64_t width = kernel_[id].width;
      int64_t count = 0, top = 0;
      const ValueId high = shifted(kernel_[id].operands[side], Op::LShr, count);
      if (high == kNone || shifted(correction, Op::LShr, top) != high || top != width - 1 || count == 0) continue;
      // A product has the sign of its dividend, since the multiplier is positive.
      const ValueId dividend = signed_product(high).value;
      if (dividend == kNone) continue;
      const ValueId quotient = builder.binary(Op::Add, builder.with_constant(Op::AShr, high, count), correction);
      const ValueId sign = builder.with_constant(Op::LShr, dividend, top);
      return builder.binary(Op::Add, quotient, builder.with_constant(Op::Shl, sign, width - count));
    }
    return kNone;
  }

 private:
  struct Division {
    Op op = Op::UDiv;
    ValueId dividend = kNone;
    uint64_t divisor = 0;
  };

  /// The left operand if `id` is `op` with a constant on the right, else kNone.
  ValueId left_of(ValueId id, Op op, int64_t& right) const {
    if (kernel_[id].op != op) return kNone;
    const auto constant = kernel_.constant(kernel_[id].operands[1]);
    right = constant.value_or(0);
    return constant ? kernel_[id].operands[0] : kNone;
  }

  ValueId shifted(ValueId id, Op op, int64_t& count) const {
    const ValueId value = left_of(id, op, count);
    return count >= 0 && count < kernel_[id].width ? value : kNone;
  }

  unsigned significant_bits(ValueId id) const {
    int64_t constant = 0;
    const unsigned width = kernel_[id].width;
    if (kernel_[id].op == Op::ZExt) return significant_bits(kernel_[id].operands[0]);
    if (left_of(id, Op::And, constant) != kNone) return std::bit_width(to_unsigned(constant, width));
    if (const ValueId value = shifted(id, Op::LShr, constant); value != kNone) {
      return std::max<int64_t>(significant_bits(value) - constant, 0);
    }
    return width;
  }

  /// `((x - h) >> 1) + h` with h = mulhi(x, m): a multiplier one bit wider than the register.
  Scaled with_extra_bit(ValueId half, ValueId high) const {
    int64_t count = 0;
    const ValueId difference = shifted(half, Op::LShr, count);
    if (difference == kNone || count != 1 || kernel_[difference].op != Op::Sub) return {};
    if (kernel_[difference].operands[1] != high) return {};
    const Scaled inner = unsigned_product(high);
    const unsigned width = kernel_[high].width;
    const ValueId dividend = kernel_[difference].operands[0];
    if (inner.value == kNone || inner.shift != width || narrowest(inner.value) != narrowest(dividend)) return {};
    return inner.multiplier >> width == 0 ? Scaled{dividend, inner.multiplier + (Wide{1} << width), width + 1}
                                          : Scaled{};
  }

  ValueId narrowest(ValueId id) const { return kernel_[id].op == Op::ZExt ? narrowest(kernel_[id].operands[0]) : id; }

  Scaled unsigned_product(ValueId id) const {
    const Instruction& instruction = kernel_[id];
    int64_t constant = 0;
    if (const ValueId value = left_of(id, Op::MulHighUnsigned, constant); value != kNone) {
      return {value, to_unsigned(constant, instruction.width), instruction.width};
    }
    if (const ValueId value = left_of(id, Op::Mul, constant); value != kNone) {
      const uint64_t multiplier = to_unsigned(constant, instruction.width);
      const bool exact = significant_bits(value) + std::bit_width(multiplier) <= instruction.width;
      return exact ? Scaled{value, multiplier, 0} : Scaled{};
    }
    if (const ValueId value = shifted(id, Op::LShr, constant); value != kNone) {
      Scaled inner = unsigned_product(value);
      inner.shift += constant;
      return inner;
    }
    if (instruction.op == Op::Trunc && significant_bits(instruction.operands[0]) <= instruction.width) {
      return unsigned_product(instruction.operands[0]);
    }
    if (instruction.op != Op::Add) return {};
    const Scaled found = with_extra_bit(instruction.operands[0], instruction.operands[1]);
    return found.value != kNone ? found : with_extra_bit(instruction.operands[1], instruction.operands[0]);
  }

  Scaled signed_product(ValueId id) const {
    const Instruction& instruction = kernel_[id];
    int64_t constant = 0;
    if (const ValueId value = left_of(id, Op::MulHighSigned, constant); value != kNone && constant > 0) {
      return {value, static_cast<Wide>(constant), instruction.width};
    }
    if (instruction.op != Op::Add) return {};
    // A multiplier with its top bit set reads as negative; adding x makes up for that.
    for (const size_t side : {0, 1}) {
      const ValueId value = left_of(instruction.operands[side], Op::MulHighSigned, constant);
      if (value == instruction.operands[1 - side] && constant < 0) {
        return {value, to_unsigned(constant, instruction.width), instruction.width};
      }
    }
    return {};
  }

  /// `(h >> s) + (h < 0)` with h a signed product.
  Division match_signed(ValueId quotient, ValueId correction) const {
    const unsigned width = kernel_[quotient].width;
    int64_t count = 0;
    const ValueId high = shifted(correction, Op::LShr, count);
    if (high == kNone || count != width - 1) return {};
    Scaled scaled = signed_product(high);
    if (quotient != high) {
      if (shifted(quotient, Op::AShr, count) != high) return {};
      scaled.shift += count;
    }
    return {Op::SDiv, scaled.value, divisor_of(scaled, width - 1, true)};
  }

  Division match(ValueId id) const {
    const Instruction& instruction = kernel_[id];
    if (instruction.op == Op::Add) {
      const Division found = match_signed(instruction.operands[0], instruction.operands[1]);
      return found.divisor != 0 ? found : match_signed(instruction.operands[1], instruction.operands[0]);
    }
    if (instruction.op != Op::LShr && instruction.op != Op::MulHighUnsigned) return {};
    const Scaled scaled = unsigned_product(id);
    if (scaled.value == kNone) return {};
    const ValueId dividend = kernel_[scaled.value].width == instruction.width ? scaled.value : narrowest(scaled.value);
    const unsigned bits = significant_bits(dividend);
    if (kernel_[dividend].width != instruction.width || bits < 2) return {};
    return {Op::UDiv, dividend, divisor_of(scaled, bits, false)};
  }

  Kernel& kernel_;
  Builder builder_;
};

/// Where only its low bits matter, clang cuts a 64-bit quotient down before the last shift. This shifts first.
ValueId shift_before_cutting(Builder& builder, ValueId id) {
  const Kernel& kernel = builder.kernel();
  if (kernel[id].op != Op::LShr || kernel[kernel[id].operands[0]].op != Op::Trunc) return kNone;
  const ValueId product = kernel[kernel[id].operands[0]].operands[0];
  const int64_t count = kernel.constant(kernel[id].operands[1]).value_or(0);
  const unsigned width = kernel[id].width;
  if (kernel[product].op != Op::MulHighUnsigned || count <= 0 || count >= width) return kNone;
  const ValueId quotient = builder.resize(builder.with_constant(Op::LShr, product, count), width);
  return builder.with_constant(Op::And, quotient, (int64_t{1} << (width - count)) - 1);
}

/// `x - c * (x / c)` has a range that its two terms do not show.
ValueId recover_remainder(Builder& builder, ValueId id) {
  const Kernel& kernel = builder.kernel();
  const Op op = kernel[id].op;
  for (size_t side = op == Op::Sub ? 1 : 0; (op == Op::Add || op == Op::Sub) && side < 2; ++side) {
    const Instruction& product = kernel[kernel[id].operands[side]];
    if (product.op != Op::Mul) continue;
    // nvcc divides a 32-bit number by way of a 64-bit product.
    const Instruction& cut = kernel[product.operands[0]];
    const bool is_wide = cut.op == Op::Trunc && kernel[cut.operands[0]].op == Op::UDiv &&
                         kernel[kernel[cut.operands[0]].operands[0]].op == Op::ZExt;
    const Instruction& quotient = is_wide ? kernel[cut.operands[0]] : cut;
    const auto factor = kernel.constant(product.operands[1]);
    if ((quotient.op != Op::UDiv && quotient.op != Op::SDiv) || !factor || *factor == INT64_MIN) continue;
    const ValueId dividend = is_wide ? kernel[quotient.operands[0]].operands[0] : quotient.operands[0];
    const int64_t divisor = op == Op::Sub ? *factor : -*factor;
    if (dividend == kernel[id].operands[1 - side] && kernel.constant(quotient.operands[1]) == divisor &&
        (!is_wide || divisor > 0))
      return builder.with_constant(quotient.op == Op::UDiv ? Op::URem : Op::SRem, dividend, divisor);
  }
  return kNone;
}

}  // namespace

void recover_divisions(Kernel& kernel) {
  if (rewrite_values(kernel, shift_before_cutting)) simplify(kernel);
  const auto restore_sign = [finder = DivisionFinder(kernel)](Builder& builder, ValueId id) {
    return finder.shift_with_sign(builder, id);
  };
  if (rewrite_values(kernel, restore_sign)) simplify(kernel);
  if (DivisionFinder(kernel).run()) simplify(kernel);
  if (rewrite_values(kernel, recover_remainder)) simplify(kernel);
}

}  // namespace syncprove::ir
