#include "domain/simd.h"

#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SSE4)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "domain/simd.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h must come first.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace syncprove::domain::simd::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using Signed = hn::CappedTag<int64_t, kPadding>;
using Unsigned = hn::CappedTag<uint64_t, kPadding>;
using Vector = hn::Vec<Signed>;

HWY_INLINE hn::Vec<Unsigned> as_unsigned(Vector value) { return hn::BitCast(Unsigned(), value); }
HWY_INLINE Vector as_signed(hn::Vec<Unsigned> value) { return hn::BitCast(Signed(), value); }

template <ir::Op op>
HWY_INLINE Vector compute(Vector a, Vector b, int spare_bits) {
  const Signed tag;
  const Vector one = hn::Set(tag, 1), top = hn::Set(tag, INT64_MIN);
  const auto wrap = [&](Vector value)
                        HWY_ATTR { return hn::ShiftRightSame(hn::ShiftLeftSame(value, spare_bits), spare_bits); };
  const auto count = as_unsigned(hn::And(b, hn::Set(tag, 63)));
  const auto in_range = hn::Eq(b, as_signed(count));
  if constexpr (op == ir::Op::Add) return wrap(hn::Add(a, b));
  if constexpr (op == ir::Op::Sub) return wrap(hn::Sub(a, b));
  if constexpr (op == ir::Op::Mul) return wrap(hn::Mul(a, b));
  if constexpr (op == ir::Op::And) return hn::And(a, b);
  if constexpr (op == ir::Op::Or) return hn::Or(a, b);
  if constexpr (op == ir::Op::Xor) return hn::Xor(a, b);
  if constexpr (op == ir::Op::SMin) return hn::Min(a, b);
  if constexpr (op == ir::Op::SMax) return hn::Max(a, b);
  if constexpr (op == ir::Op::Eq) return hn::IfThenElseZero(hn::Eq(a, b), one);
  if constexpr (op == ir::Op::SLt) return hn::IfThenElseZero(hn::Lt(a, b), one);
  if constexpr (op == ir::Op::ULt) return hn::IfThenElseZero(hn::Lt(hn::Xor(a, top), hn::Xor(b, top)), one);
  if constexpr (op == ir::Op::Shl) return hn::IfThenElseZero(in_range, wrap(as_signed(hn::Shl(as_unsigned(a), count))));
  if constexpr (op == ir::Op::AShr) return hn::Shr(a, hn::IfThenElse(in_range, b, hn::Set(tag, 63)));
  if constexpr (op == ir::Op::LShr) {
    const auto zero_extended = hn::ShiftRightSame(hn::ShiftLeftSame(as_unsigned(a), spare_bits), spare_bits);
    return hn::IfThenElseZero(in_range, wrap(as_signed(hn::Shr(zero_extended, count))));
  }
}

template <ir::Op op>
bool map(ir::Operation operation, const int64_t* a, const int64_t* b, int64_t* out, size_t count) {
  const Signed tag;
  for (size_t i = 0; i < count; i += hn::Lanes(tag)) {
    hn::StoreU(compute<op>(hn::LoadU(tag, a + i), hn::LoadU(tag, b + i), 64 - operation.operand_width), tag, out + i);
  }
  return true;
}

bool apply_on_target(ir::Operation operation, const int64_t* a, const int64_t* b, int64_t* out, size_t count) {
  using ir::Op;
  const bool bitwise = operation.op == Op::And || operation.op == Op::Or || operation.op == Op::Xor;
  if (operation.operand_width <= 1 && !bitwise) return false;
  switch (operation.op) {
    case Op::Add: return map<Op::Add>(operation, a, b, out, count);
    case Op::Sub: return map<Op::Sub>(operation, a, b, out, count);
    case Op::Mul: return map<Op::Mul>(operation, a, b, out, count);
    case Op::And: return map<Op::And>(operation, a, b, out, count);
    case Op::Or: return map<Op::Or>(operation, a, b, out, count);
    case Op::Xor: return map<Op::Xor>(operation, a, b, out, count);
    case Op::SMin: return map<Op::SMin>(operation, a, b, out, count);
    case Op::SMax: return map<Op::SMax>(operation, a, b, out, count);
    case Op::Eq: return map<Op::Eq>(operation, a, b, out, count);
    case Op::SLt: return map<Op::SLt>(operation, a, b, out, count);
    case Op::ULt: return map<Op::ULt>(operation, a, b, out, count);
    case Op::Shl: return map<Op::Shl>(operation, a, b, out, count);
    case Op::LShr: return map<Op::LShr>(operation, a, b, out, count);
    case Op::AShr: return map<Op::AShr>(operation, a, b, out, count);
    default: return false;
  }
}

void shift_on_target(const int64_t* in, int64_t offset, int64_t* out, size_t count) {
  const Signed tag;
  const Vector amount = hn::Set(tag, offset);
  for (size_t i = 0; i < count; i += hn::Lanes(tag)) hn::StoreU(hn::Add(hn::LoadU(tag, in + i), amount), tag, out + i);
}

Summary summarize_on_target(const int64_t* values, size_t count) {
  const Signed tag;
  Vector min = hn::Set(tag, values[0]), max = min, bits = min, sum = hn::Zero(tag), hash = sum;
  for (size_t i = 0; i < count; i += hn::Lanes(tag)) {
    const Vector value = hn::LoadU(tag, values + i);
    min = hn::Min(min, value);
    max = hn::Max(max, value);
    bits = hn::Or(bits, value);
    sum = hn::Add(sum, value);
    hash = hn::Add(hn::Add(hash, hn::ShiftLeft<5>(hash)), sum);
  }
  Summary summary{hn::GetLane(hn::MinOfLanes(tag, min)), hn::GetLane(hn::MaxOfLanes(tag, max))};
  uint64_t bit_parts[kPadding], hash_parts[kPadding];
  hn::StoreU(as_unsigned(bits), Unsigned(), bit_parts);
  hn::StoreU(as_unsigned(hash), Unsigned(), hash_parts);
  for (size_t i = 0; i < hn::Lanes(tag); ++i) {
    summary.bits |= bit_parts[i];
    summary.hash = (summary.hash ^ hash_parts[i]) * 0x9e3779b97f4a7c15 + (summary.hash >> 29);
  }
  return summary;
}

}  // namespace syncprove::domain::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace syncprove::domain::simd {

// Highway's own dispatch needs its library, whose start-up takes longer than a small kernel's proof.
Target best_target() {
#if HWY_ARCH_X86
  __builtin_cpu_init();
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("fma")) {
    const bool has_avx512 =
        __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw");
    return has_avx512 ? Target::Avx512 : Target::Avx2;
  }
#endif
  return Target::Baseline;
}

namespace {

Target target_in_use = best_target();

/// Null stands for a target that the compiler does not have.
template <class Function>
Function* choose(Function* avx512, Function* avx2, Function* baseline) {
  return target_in_use == Target::Avx512 && avx512 != nullptr   ? avx512
         : target_in_use != Target::Baseline && avx2 != nullptr ? avx2
                                                                : baseline;
}

}  // namespace

void use_target(Target target) { target_in_use = target; }

#define SYNCPROVE_CHOOSE(name) \
  choose<decltype(HWY_STATIC_DISPATCH(name))>(HWY_CHOOSE_AVX3(name), HWY_CHOOSE_AVX2(name), &HWY_STATIC_DISPATCH(name))

bool apply(ir::Operation operation, const int64_t* a, const int64_t* b, int64_t* out, size_t count) {
  return SYNCPROVE_CHOOSE(apply_on_target)(operation, a, b, out, count);
}

void shift(const int64_t* in, int64_t offset, int64_t* out, size_t count) {
  SYNCPROVE_CHOOSE(shift_on_target)(in, offset, out, count);
}

Summary summarize(const int64_t* values, size_t count) { return SYNCPROVE_CHOOSE(summarize_on_target)(values, count); }

}  // namespace syncprove::domain::simd
#endif
