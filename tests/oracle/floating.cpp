#include "oracle/floating.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace syncprove::oracle {
namespace {

float to_float(uint64_t bits) { return std::bit_cast<float>(static_cast<uint32_t>(bits)); }
uint64_t bits_of(float value) { return std::bit_cast<uint32_t>(value); }
uint64_t bits_of(double value) { return std::bit_cast<uint64_t>(value); }

/// PTX orders -0 below +0, which `fmin` and `fmax` need not.
template <typename Real>
Real extremum(bool is_min, Real a, Real b) {
  if (a == b) return std::signbit(a) == is_min ? a : b;
  return is_min ? std::fmin(a, b) : std::fmax(a, b);
}

template <typename Real>
Real apply(Op op, Real a, Real b, Real c) {
  switch (op) {
    case Op::Add: return a + b;
    case Op::Sub: return a - b;
    case Op::Mul: return a * b;
    case Op::Mad: return std::fma(a, b, c);
    case Op::Div: return a / b;
    case Op::Abs: return std::fabs(a);
    case Op::Neg: return -a;
    case Op::Min:
    case Op::Max: return extremum(op == Op::Min, a, b);
    case Op::Sqrt: return std::sqrt(a);
    case Op::Rcp: return 1 / a;
    default: throw Unsupported("floating-point form of an integer instruction");
  }
}

double round_to_integer(Mode mode, double value) {
  switch (mode) {
    case Mode::NearestInteger: return std::nearbyint(value);
    case Mode::ZeroInteger: return std::trunc(value);
    case Mode::DownInteger: return std::floor(value);
    case Mode::UpInteger: return std::ceil(value);
    default: return value;
  }
}

uint64_t to_integer(Type type, Type source_type, double value) {
  if (std::isnan(value)) {
    return type.bits == 64 || source_type.bits == 64 ? type.extend(uint64_t{1} << (type.bits - 1)) : 0;
  }
  const int magnitude_bits = type.bits - (type.is_signed() ? 1 : 0);
  const double limit = std::ldexp(1.0, magnitude_bits);
  if (value >= limit) return low_bits(magnitude_bits);
  if (type.is_signed()) return static_cast<int64_t>(std::max(value, -limit));
  return static_cast<uint64_t>(std::max(value, 0.0));
}

template <typename Number>
uint64_t round_to(Type type, Number value) {
  return type.bits == 32 ? bits_of(static_cast<float>(value)) : bits_of(static_cast<double>(value));
}

}  // namespace

double to_double(Type type, uint64_t bits) { return type.bits == 32 ? to_float(bits) : std::bit_cast<double>(bits); }

uint64_t evaluate_float(Op op, Type type, const Inputs& inputs) {
  const auto [a, b, c, unused] = inputs;
  if (type.bits == 32) return bits_of(apply(op, to_float(a), to_float(b), to_float(c)));
  return bits_of(apply(op, to_double(type, a), to_double(type, b), to_double(type, c)));
}

uint64_t convert_float(const Instruction& instruction, uint64_t source) {
  const Type from = instruction.source_type;
  const Type to = instruction.type;
  if (instruction.saturates && to.is_float()) throw Unsupported("cvt.sat to a floating-point type");
  if (from.is_signed()) return round_to(to, sign_extend(source, from.bits));
  if (!from.is_float()) return round_to(to, from.extend(source));
  const double value = round_to_integer(instruction.mode, to_double(from, source));
  return to.is_float() ? round_to(to, value) : to_integer(to, from, value);
}

}  // namespace syncprove::oracle
