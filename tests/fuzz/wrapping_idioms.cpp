// Indices that are remainders and quotients of numbers which wrap round 2^32, or change sign.
#include <algorithm>
#include <bit>

#include "fuzz/idioms.h"
#include "fuzz/statements.h"

namespace syncprove::fuzz {
namespace {

/// A number that all threads agree on, and that is often small and positive.
Expr distance(Choices& c) {
  return c.pick({c.uniform(), parameter(2), c.pick({c.uniform(), parameter(2)}) & magnitude(c, 12)});
}

/// Likewise, but anywhere in the range: a sequence number or a hash.
Expr wild_number(Choices& c) {
  const Expr product = c.uniform() * any_word(c);
  return c.pick<Expr>({parameter(2), parameter(2) - c.uniform(), any_word(c), c.uniform() + any_word(c), product,
                       product ^ product >> c.between(1, 31)});
}

/// From 0 to `n`.
Expr reduced(Choices& c, const Expr& x, int n) {
  const Expr rest = apply(Op::RemUnsigned, x, n);
  return c.pick({rest, n - rest, apply(Op::Rem, apply(Op::Rem, x, n) + n, n)});
}

}  // namespace

// Adding before reducing is right only if the modulus divides 2^32, or the sum never crosses the end of its range.
Block rotation(Choices& c) {
  const Array array = c.shared_array();
  const bool fills_row = c.percent(70);
  int size = c.percent(15) ? c.threads : 0;
  while (size < c.threads) size = magnitude(c, fills_row ? 11 : 12);
  const int bytes = size > 1024 ? 1 : c.pick({1, 4, 4});
  const int divisor = c.percent(70) ? 1 : magnitude(c, 18);
  const bool is_careless = c.likely_slip();
  const bool is_signed = c.percent(30);
  const Expr i = c.fresh_variable();
  const Expr spread = (fills_row ? i : c.thread() * c.pick({1, size / c.threads})) * divisor;
  const bool goes_back = c.percent(65);
  const Expr shift = goes_back ? distance(c) : wild_number(c);
  Expr index = is_careless ? (goes_back ? spread - shift : spread + shift) : spread + reduced(c, shift, size);
  if (divisor > 1) index = apply(is_signed ? Op::Div : Op::DivUnsigned, index, divisor);
  index = is_signed ? apply(Op::Rem, index, size) + (c.slip() ? 0 : size) : apply(Op::RemUnsigned, index, size);
  Block code{store(c.at(array, index, bytes), c.payload())};
  if (fills_row) code = {c.loop(i, c.thread(), i < size, i + c.threads, code)};
  code += c.sync();
  code += c.consume(c.at(array, c.any_index(size), bytes));
  return code += c.sync();
}

// Consecutive counts name different stages, except where they wrap and the number of stages is no power of two.
Block wrapping_ring(Choices& c) {
  const Array array = c.shared_array();
  const int most_stages = kSharedBytes / 2 / c.threads;
  const int wanted = std::clamp(magnitude(c, 8) + 1, 2, most_stages);
  const bool is_careless = c.likely_slip();
  const int stages = is_careless ? wanted : static_cast<int>(std::bit_floor(static_cast<unsigned>(wanted)));
  const int step = is_careless && c.percent(50) ? any_word(c) : c.pick({1, 1, -1, any_word(c) | 1});
  const bool is_signed = c.percent(35);
  const Expr i = c.fresh_variable(), behind = c.fresh_variable(), ahead = c.fresh_variable();
  const auto slot = [&](const Expr& count, const Expr& within) {
    const Expr stage = is_signed ? apply(Op::Rem, count, stages) + stages : apply(Op::RemUnsigned, count, stages);
    return c.at(array, stage * c.threads + within, 1);
  };
  Block body{store(slot(ahead, c.thread()), c.payload())};
  body += c.consume(slot(behind, c.any_index(c.threads)));
  body += c.sync();
  body += Block{assign(behind, behind + step), assign(ahead, ahead + step)};
  const Expr start = c.pick<Expr>({wild_number(c), -c.between(1, 4), INT32_MAX - c.below(4)});
  return {assign(behind, start), assign(ahead, behind + step), c.loop(i, 0, i < c.trip_count(), i + 1, body)};
}

}  // namespace syncprove::fuzz
