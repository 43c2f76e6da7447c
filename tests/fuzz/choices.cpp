#include "fuzz/choices.h"

#include <bit>
#include <climits>
#include <numeric>

#include "fuzz/statements.h"

namespace syncprove::fuzz {
namespace {

bool is_power_of_two(int n) { return std::has_single_bit(static_cast<unsigned>(n)); }
int log2_of(int n) { return std::countr_zero(static_cast<unsigned>(n)); }

}  // namespace

Choices::Choices(uint64_t seed, const Dim3& block, int slip_percent)
    : Random(seed),
      block(block),
      threads(oracle::volume(block)),
      slip_percent_(slip_percent),
      reads_block_size_(percent(30)),
      addressing_(static_cast<Addressing>(pick({0, 0, 0, 1, 2, 3}))) {}

Expr Choices::thread() {
  const auto size = [&](int axis) { return reads_block_size_ ? Expr(Op::BlockSize, axis) : Expr(block[axis]); };
  Expr x(Op::ThreadId, 0);
  if (block[0] == static_cast<uint32_t>(threads) || (slip() && percent(10))) return x;
  Expr row(Op::ThreadId, 1);
  if (block[2] > 1) row = Expr(Op::ThreadId, 2) * size(1) + row;
  return row * size(0) + x;
}

Expr Choices::lane() { return percent(25) ? Expr(Op::LaneId, 0) : modulo(thread(), 32); }

Expr Choices::thread_count() {
  if (!reads_block_size_) return threads;
  Expr count(Op::BlockSize, 0);
  for (const int axis : {1, 2}) count = block[axis] > 1 ? count * Expr(Op::BlockSize, axis) : count;
  return count;
}

Expr Choices::uniform() {
  if (!uniforms.empty() && percent(65)) return uniforms[below(uniforms.size())];
  return percent(15) ? Expr(Op::BlockId, 0) : parameter(below(2));
}

Expr Choices::trip_count() {
  if (percent(3)) return magnitude(*this, 7);
  const Expr count = percent(75) ? parameter(below(2)) : uniform();
  return pick<Expr>({count, count, count, count + 1, between(1, 5), apply(Op::Min, count, 3), count & 3});
}

Expr Choices::modulo(const Expr& x, int n) {
  if (is_power_of_two(n) && percent(70)) return x & (n - 1);
  if (percent(10)) return x - apply(Op::DivUnsigned, x, n) * n;
  return apply(pick({Op::Rem, Op::RemUnsigned}), x, n);
}

Expr Choices::quotient(const Expr& x, int n) {
  if (is_power_of_two(n) && percent(70)) return apply(pick({Op::Shr, Op::ShrUnsigned}), x, log2_of(n));
  return apply(pick({Op::Div, Op::DivUnsigned}), x, n);
}

Expr Choices::permute(const Expr& x, int n) {
  if (n < 3) return x;
  if (slip() && percent(50)) return collide(x, n);
  const int shift = percent(50) ? pick({1, n - 1, n / 2}) : between(1, n - 1);
  const int low_factor = 1 << log2_of(n);
  const int huge = INT_MAX - below(n);
  switch (below(20)) {
    case 0:
    case 1: return n - 1 - x;
    case 2:
    case 3: return modulo(x + shift, n);
    case 4: return modulo(x + uniform(), n);
    case 5: return x ^ below(low_factor);
    case 6: return x ^ (uniform() & (low_factor - 1));
    case 7: return std::gcd(shift, n) == 1 ? modulo(x * shift, n) : x;
    case 8: {
      const int width = std::gcd(n, pick({2, 4, 6, 8, 16}));
      const Expr column = modulo(x, width);
      return column * (n / width) + quotient(x, width);
    }
    case 9: return x ^ (x >> between(1, 4) & (std::min(low_factor, 8) - 1));
    case 10: return choose(x + shift < n, x + shift, x + shift - n);
    case 11: return low_factor == n ? (x + pick<Expr>({huge, -shift, parameter(2)})) & (n - 1) : x;
    case 12: return apply(Op::RemUnsigned, x + huge, n);
    case 13: return pick<Expr>({x + huge - huge, unary(Op::LowShortSigned, x - shift) + shift});
    case 14: return n <= 256 ? unary(Op::LowByte, x + 256 * shift) : x;
    case 15: {
      const int factor = magnitude(*this, 22);
      return modulo(std::gcd(factor, n) == 1 ? x * factor : x + magnitude(*this, 30), n);
    }
    case 16: return low_factor == n ? (x + uniform() * any_word(*this)) & (n - 1) : x;
    default: return x;
  }
}

/// Looks like a permutation of [0, n), but for most `n` is none.
Expr Choices::collide(const Expr& x, int n) {
  const int shift = between(1, n - 1);
  switch (below(16)) {
    case 0: return modulo(x * pick({2, 3, 4, 5}), n);
    case 1: return modulo(x, n - 1);
    case 2: return quotient(x, 2);
    case 3: return pick({apply(Op::Min, x + 1, n - 1), apply(Op::Max, x - 1, 0)});
    case 4: return apply(Op::RemUnsigned, x - shift, n);
    case 5: return apply(Op::RemUnsigned, x + parameter(2), n);
    case 6: return modulo(x * (uniform() + 1), n);
    case 7: return (x + shift) & (n - 1);
    case 8: return choose(equal(x, parameter(2)), 0, x);
    case 9: return choose(x + shift < n, x + shift, x + shift - n + 1);
    case 10: return apply(Op::MinUnsigned, x ^ (x & shift), n - 1);
    case 11: return apply(Op::RemUnsigned, unary(Op::LowByte, x + (256 - shift)), n);
    case 12: return apply(Op::RemUnsigned, x * (1 << between(25, 30)) + (x >> 1), n);
    case 13: return apply(Op::RemUnsigned, x * any_word(*this), n);
    case 14: return apply(Op::RemUnsigned, x + uniform() * any_word(*this), n);
    default: return choose(x + (INT_MAX - shift) < 0, x - 1, x);
  }
}

Expr Choices::any_index(int n) {
  if (percent(12)) return percent(50) ? Expr(below(n)) : modulo(uniform(), n);
  if (percent(12)) return apply(Op::RemUnsigned, arithmetic(2), n);
  Expr index = permute(thread(), threads);
  if (n == threads) return index;
  return n < threads ? modulo(index, n) : index + below(n - threads + 1);
}

Expr Choices::arithmetic(int depth) {
  if (depth == 0) {
    if (percent(55)) return percent(85) ? thread() : pick({lane(), Expr(Op::ThreadId, below(2))});
    if (percent(50)) return percent(85) ? uniform() : parameter(2);
    return percent(75) ? between(-2, 9) : pick({INT_MAX, INT_MIN, -threads, any_word(*this), any_word(*this)});
  }
  const Expr a = arithmetic(depth - 1);
  const int constant = percent(30) ? magnitude(*this, 30) : pick({1, 2, 2, 3, 4, 5, 7, 8, 16, 31, 32, 33, threads});
  switch (below(8)) {
    case 0: return apply(pick({Op::Div, Op::DivUnsigned, Op::Rem, Op::RemUnsigned}), a, constant);
    case 1: return apply(pick({Op::Shl, Op::Shl, Op::Shr, Op::ShrUnsigned}), a, constant % 32);
    case 2:
    case 3: return apply(pick({Op::Add, Op::Mul, Op::Mul, Op::And, Op::Or, Op::Xor, Op::Sub}), a, constant);
    case 4: {
      if (percent(30)) return unary(pick({Op::LowByte, Op::LowShortSigned}), a);
      return {Op::Select, {percent(50) ? divergent_condition() : uniform_condition(), a, arithmetic(depth - 1)}};
    }
    default: {
      const Op op = pick({Op::Add, Op::Add, Op::Add, Op::Sub, Op::Mul, Op::And, Op::Or, Op::Xor, Op::Min, Op::Max});
      return apply(op, a, arithmetic(below(depth)));
    }
  }
}

Expr Choices::payload() {
  const int salt = between(1, 99);
  return variable(0) + thread() + salt;
}

Expr Choices::uniform_condition() {
  const Expr value = uniform();
  const int bound = percent(8) ? magnitude(*this, 7) : below(5);
  switch (below(12)) {
    case 0:
    case 1: return value < bound + 1;
    case 2:
    case 3: return bound < value;
    case 4: return equal(value, bound);
    case 5: return unequal(value, bound);
    case 6: return equal(modulo(value, std::max(2 + bound % 2, bound)), bound / 3);
    case 7: return value + 1 < parameter(below(2));
    case 8: return apply(pick({Op::Less, Op::LessUnsigned}), parameter(2), percent(50) ? bound * 16 : any_word(*this));
    case 9: return {pick({Op::Both, Op::Either}), {value < bound, uniform_condition()}};
    case 10: return unary(Op::Not, uniform_condition());
    default: {
      // Uniform only because of the block's size.
      const int size = about(threads);
      return percent(50) ? thread() < size : equal(quotient(thread(), size + 1), 0);
    }
  }
}

Expr Choices::divergent_condition() {
  const Expr t = thread();
  const int bound = percent(50) ? pick({1, 16, 32, threads / 2, threads - 1}) : below(threads);
  switch (below(12)) {
    case 0:
    case 1: return t < bound;
    case 2: return bound <= t;
    case 3: return equal(t, percent(50) ? 0 : bound);
    case 4: return equal(modulo(t, between(2, 4)), bound % 2);
    case 5: return equal(lane(), bound % 32);
    case 6: return equal(quotient(t, 32), bound % 2);
    case 7: return t < parameter(2);
    case 8: return Expr(Op::BlockId, 0) * threads + t < parameter(2);
    case 9: return (t + uniform()) & 1;
    case 10: return apply(Op::LessUnsigned, t - bound, 8);
    default: return {pick({Op::Both, Op::Either}), {divergent_condition(), uniform_condition()}};
  }
}

Array Choices::shared_array() {
  return pick({Array::SharedA, Array::SharedA, Array::SharedA, Array::SharedB, Array::DynamicA, Array::DynamicB});
}

Array Choices::exchange_array() {
  if (is_in_function && percent(50)) return Array::Passed;
  return percent(12) ? Array::Out : shared_array();
}

Place Choices::at(Array array, const Expr& index, int bytes) {
  return {array, index, bytes, percent(90) ? addressing_ : static_cast<Addressing>(below(4))};
}

Block Choices::consume(const Place& place) {
  const Expr value = fresh_variable();
  return {load(value, place), assign(variable(0), variable(0) * 3 + value)};
}

Block Choices::sync() {
  if (slip()) return weak_sync();
  switch (below(40)) {
    case 0:
    case 1: return {barrier("barrier.sync")};
    case 2: return {barrier("bar.sync", 1)};
    case 3: {
      const Expr count = fresh_variable();
      return {collective(Kind::BarrierReduce, count, "popc", {divergent_condition()}),
              assign(variable(0), variable(0) + count)};
    }
    case 4: return {when(uniform_condition(), {barrier()}, {barrier()})};
    case 5:
    case 6: return {barrier(), barrier()};
    default: return {barrier()};
  }
}

Block Choices::weak_sync() {
  switch (below(16)) {
    case 0:
    case 1: return {warp_barrier()};
    case 2: return {collective(Kind::Shuffle, variable(0), "bfly", {variable(0), 1})};
    case 3: return {{Kind::Fence}};
    case 4:
    case 5: return {when(uniform_condition(), {barrier()})};
    case 6: return {when(divergent_condition(), {barrier()})};
    case 7: {
      const Statement arm = barrier(pick({"bar.sync", "barrier.sync"}));
      return {when(divergent_condition(), {arm}, {arm})};
    }
    case 8: {
      const Expr i = fresh_variable();
      return {loop(i, 0, i < trip_count(), i + 1, {barrier()})};
    }
    case 9: {
      const Expr active = fresh_variable();
      return {collective(Kind::ActiveMask, active, "", {}), warp_barrier(active)};
    }
    default: return {};
  }
}

Statement Choices::when(const Expr& condition, Block body, Block otherwise) {
  return {Kind::If, 0, {condition}, {}, below(2), "", std::move(body), std::move(otherwise)};
}

Statement Choices::loop(const Expr& counter, const Expr& first, const Expr& condition, const Expr& next, Block body) {
  return {Kind::Loop, counter.value, {first, condition, next}, {}, below(4), "", std::move(body)};
}

}  // namespace syncprove::fuzz
