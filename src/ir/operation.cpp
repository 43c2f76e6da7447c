#include "ir/operation.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

namespace syncprove::ir {
namespace {

double decode_float(int64_t bits, unsigned width) {
  return width == 32 ? std::bit_cast<float>(static_cast<int32_t>(bits)) : std::bit_cast<double>(bits);
}

template <class Number>
std::optional<int64_t> encode_float(Number value, unsigned width) {
  // The bits of a NaN differ between devices.
  if (std::isnan(static_cast<double>(value))) return std::nullopt;
  return width == 32 ? std::bit_cast<int32_t>(static_cast<float>(value))
                     : std::bit_cast<int64_t>(static_cast<double>(value));
}

std::optional<int64_t> float_to_integer(double value, unsigned width, bool is_signed) {
  const double limit = std::ldexp(1.0, static_cast<int>(is_signed ? width - 1 : width));
  if (std::isnan(value) || value >= limit || value < (is_signed ? -limit : 0)) return std::nullopt;
  return wrap(is_signed ? static_cast<uint64_t>(static_cast<int64_t>(value)) : static_cast<uint64_t>(value), width);
}

std::optional<int64_t> evaluate_float(Operation operation, std::span<const int64_t> operands) {
  std::array<double, 3> x{};
  for (size_t i = 0; i < operands.size(); ++i) x[i] = decode_float(operands[i], operation.operand_width);
  const unsigned width = operation.width;
  // A double is wide enough that rounding these to float afterwards gives the correctly rounded result.
  switch (static_cast<FloatOp>(operation.detail)) {
    case FloatOp::Add: return encode_float(x[0] + x[1], width);
    case FloatOp::Sub: return encode_float(x[0] - x[1], width);
    case FloatOp::Mul: return encode_float(x[0] * x[1], width);
    case FloatOp::Div: return encode_float(x[0] / x[1], width);
    case FloatOp::Sqrt: return encode_float(std::sqrt(x[0]), width);
    case FloatOp::Fma:
      if (width == 64) return encode_float(std::fma(x[0], x[1], x[2]), width);
      return encode_float(std::fma(static_cast<float>(x[0]), static_cast<float>(x[1]), static_cast<float>(x[2])), 32);
    case FloatOp::Min: return x[0] == x[1] ? operands[0] | operands[1] : encode_float(std::fmin(x[0], x[1]), width);
    case FloatOp::Max: return x[0] == x[1] ? operands[0] & operands[1] : encode_float(std::fmax(x[0], x[1]), width);
    case FloatOp::Abs: return encode_float(std::fabs(x[0]), width);
    case FloatOp::Neg: return encode_float(-x[0], width);
    case FloatOp::Less: return x[0] < x[1];
    case FloatOp::Equal: return x[0] == x[1];
    case FloatOp::Unordered: return std::isunordered(x[0], x[1]);
    case FloatOp::FromSigned: return encode_float(operands[0], width);
    case FloatOp::FromUnsigned: return encode_float(to_unsigned(operands[0], operation.operand_width), width);
    case FloatOp::ToSigned: return float_to_integer(x[0], width, true);
    case FloatOp::ToUnsigned: return float_to_integer(x[0], width, false);
    case FloatOp::Resize: return encode_float(x[0], width);
    case FloatOp::Truncate: return encode_float(std::trunc(x[0]), width);
    case FloatOp::Floor: return encode_float(std::floor(x[0]), width);
    case FloatOp::Ceil: return encode_float(std::ceil(x[0]), width);
    case FloatOp::Nearest: return encode_float(std::nearbyint(x[0]), width);
  }
  return std::nullopt;
}

uint64_t reverse_bits(uint64_t value, unsigned width) {
  uint64_t reversed = 0;
  for (unsigned bit = 0; bit < width; ++bit) reversed |= (value >> bit & 1) << (width - 1 - bit);
  return reversed;
}

/// Each nibble of the selector picks one of eight bytes, or with its top bit that byte's sign.
uint64_t permute_bytes(uint64_t bytes, uint64_t selector) {
  uint64_t result = 0;
  for (unsigned i = 0; i < 4; ++i) {
    const uint64_t nibble = selector >> (4 * i) & 15, byte = bytes >> (8 * (nibble & 7)) & 255;
    result |= (nibble < 8 ? byte : (byte >> 7) * 255) << (8 * i);
  }
  return result;
}

}  // namespace

bool is_commutative(Operation operation) {
  switch (operation.op) {
    case Op::Add:
    case Op::Mul:
    case Op::And:
    case Op::Or:
    case Op::Xor:
    case Op::SMin:
    case Op::SMax:
    case Op::UMin:
    case Op::UMax: return true;
    case Op::Pure: return static_cast<PureKind>(operation.detail) != PureKind::Other;
    case Op::Float: {
      const auto kind = static_cast<FloatOp>(operation.detail);
      return kind == FloatOp::Add || kind == FloatOp::Mul || kind == FloatOp::Min || kind == FloatOp::Max;
    }
    default: return false;
  }
}

std::optional<int64_t> evaluate(Operation operation, std::span<const int64_t> operands) {
  const unsigned width = operation.width, from = operation.operand_width;
  const int64_t a = operands[0], b = operands.size() > 1 ? operands[1] : 0;
  const uint64_t ua = to_unsigned(a, from), ub = to_unsigned(b, from);
  const auto count = static_cast<uint64_t>(b);
  switch (operation.op) {
    case Op::Add: return wrap(ua + ub, width);
    case Op::Sub: return wrap(ua - ub, width);
    case Op::Mul: return wrap(ua * ub, width);
    case Op::MulHighSigned: return wrap(static_cast<uint64_t>(static_cast<__int128>(a) * b >> width), width);
    case Op::MulHighUnsigned:
      return wrap(static_cast<uint64_t>(static_cast<unsigned __int128>(ua) * ub >> width), width);
    case Op::SDiv: return b == 0 ? std::nullopt : std::optional(wrap(b == -1 ? 0 - ua : a / b, width));
    case Op::UDiv: return b == 0 ? std::nullopt : std::optional(wrap(ua / ub, width));
    case Op::SRem: return b == 0 ? std::nullopt : std::optional(b == -1 ? 0 : a % b);
    case Op::URem: return b == 0 ? std::nullopt : std::optional(wrap(ua % ub, width));
    case Op::And: return a & b;
    case Op::Or: return a | b;
    case Op::Xor: return a ^ b;
    case Op::Shl: return count >= width ? 0 : wrap(ua << count, width);
    case Op::LShr: return count >= width ? 0 : wrap(ua >> count, width);
    case Op::AShr: return a >> std::min<uint64_t>(count, 63);
    case Op::SMin: return std::min(a, b);
    case Op::SMax: return std::max(a, b);
    case Op::UMin: return ua < ub ? a : b;
    case Op::UMax: return ua < ub ? b : a;
    case Op::Eq: return a == b;
    case Op::SLt: return a < b;
    case Op::ULt: return ua < ub;
    case Op::Select: return a != 0 ? b : operands[2];
    case Op::ZExt:
    case Op::Trunc: return wrap(ua, width);
    case Op::SExt: return from == 1 ? -a : a;
    case Op::PopCount: return wrap(std::popcount(ua), width);
    case Op::LeadingZeros: return wrap(from - std::bit_width(ua), width);
    case Op::BitReverse: return wrap(reverse_bits(ua, width), width);
    case Op::PermuteBytes: return wrap(permute_bytes(ua | ub << 32, operands[2]), width);
    case Op::AnswerField: return operation.detail == 0 ? a & 0xfffff : a >> (14 + 6 * operation.detail) & 31;
    case Op::Float: return evaluate_float(operation, operands);
    default: return std::nullopt;
  }
}

}  // namespace syncprove::ir
