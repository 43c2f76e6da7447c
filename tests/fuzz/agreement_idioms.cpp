// Threads that store to one address, or take one way past a barrier, because they hold equal values.
#include <array>

#include "fuzz/idioms.h"
#include "fuzz/statements.h"

namespace syncprove::fuzz {
namespace {

bool has_whole_warps(const Choices& c) { return c.threads % 32 == 0 && !c.has_lost_threads; }

/// Leaves one value in each aligned group of `width` lanes.
Block butterfly(Choices& c, const Expr& value, int width) {
  const Op op = c.slip() ? Op::Sub : c.pick({Op::Add, Op::Add, Op::Min, Op::Max, Op::Or, Op::Xor, Op::MinUnsigned});
  const Expr other = c.fresh_variable();
  const int slipping = 1 << c.below(5);
  Block code;
  for (int step = width / 2; step > 0; step /= 2) {
    if (step == slipping && c.slip()) continue;
    code += collective(Kind::Shuffle, other, step == slipping && c.slip() ? "down" : "bfly",
                       {value, step == slipping ? c.about(step) : step});
    code += assign(value, apply(op, value, other));
  }
  return code;
}

}  // namespace

Block butterfly_store(Choices& c) {
  if (!has_whole_warps(c)) return same_value_writes(c);
  const Array array = c.shared_array();
  const Expr value = c.fresh_variable();
  const int width = c.pick({32, 32, 16, 4});
  const Expr source = c.percent(70) ? c.thread() : c.lane() & (width - 1);
  Block code{load(value, c.at(Array::Control, source))};
  if (c.percent(30)) code += assign(value, value * 3 + c.pick({c.lane(), c.thread(), c.uniform()}));
  code += butterfly(c, value, width);
  const int group = c.slip() ? 2 * width : width;
  const Block write{store(c.at(array, c.quotient(c.thread(), group)), value)};
  code += c.percent(30) ? Block{c.when(c.divergent_condition(), write)} : write;
  code += c.sync();
  code += c.consume(c.at(array, c.any_index((c.threads + group - 1) / group)));
  return code += c.sync();
}

Block clamped_rows(Choices& c) {
  const Array array = c.shared_array();
  const int columns = c.pick({1, 4, 8}), pitch = columns + c.below(2), rows = (c.threads + columns - 1) / columns;
  const Expr value = c.fresh_variable(), last = c.uniform(), column = c.modulo(c.thread(), columns);
  const int form = c.below(3);
  const auto copy = [&](const Expr& wanted) {
    const Expr row = apply(Op::Min, wanted, last);
    const Expr source = c.slip() ? c.pick({wanted, apply(Op::Min, wanted, last + 1)}) : row;
    const Expr stored = c.slip() ? value + c.pick({wanted, c.divergent_condition()})
                                 : std::array{value, value * 5 + column, value ^ row}[form];
    return Block{load(value, c.at(Array::Control, (source * columns + column) & 255)),
                 store(c.at(array, row * pitch + column), stored)};
  };
  const Expr first = c.quotient(c.thread(), columns), i = c.fresh_variable();
  Block code;
  if (c.percent(30)) {
    code += c.loop(i, 0, i < (c.trip_count() & 3), i + 1, copy(first + i * rows));
  } else {
    for (int step = c.between(0, 2); step >= 0; --step) code += copy(first + step * rows);
  }
  code += c.sync();
  code += c.consume(c.at(array, c.any_index(c.threads)));
  return code += c.sync();
}

// Every warp combines the same words of shared memory, and the block then branches round a barrier.
Block voted_branch(Choices& c) {
  if (!has_whole_warps(c)) return exchange(c);
  const Array array = c.shared_array();
  const Expr t = c.thread(), word = c.fresh_variable();
  const int words = c.pick({2, 4, 32});
  Block code{load(word, c.at(Array::Control, t)), store(c.at(array, t), word)};
  code += c.sync();
  code += load(word, c.at(array, c.slip() ? c.pick({t, c.quotient(t, 32), c.modulo(t, 3)}) : t & (words - 1)));
  if (c.percent(30)) code += assign(word, choose((c.slip() ? t : c.lane()) < 3, word, 0));
  code += c.sync();
  switch (c.below(3)) {
    case 0: code += collective(Kind::Vote, word, c.pick({"any", "all", "ballot"}), {equal(word & 7, 1)}); break;
    case 1: code += collective(Kind::Redux, word, c.pick({"add", "min", "xor"}), {word}); break;
    default: code += butterfly(c, word, c.percent(50) ? 32 : words);
  }
  return code += c.when(word & 1, exchange(c));
}

// A loop that a volatile word ends, which is written only between barriers.
Block polled_loop(Choices& c) {
  if (c.has_lost_threads) return exchange(c);
  Place flag = c.at(c.shared_array(), 3000);
  flag.is_volatile = true;
  const Expr i = c.fresh_variable(), seen = c.fresh_variable(), datum = c.fresh_variable();
  Block body{c.when(equal(c.thread(), c.below(c.threads)),
                    {load(datum, c.at(Array::Control, i & 63)), store(flag, datum & 1)})};
  body += c.sync();
  body += load(seen, flag);
  body += c.sync();
  body += c.when(seen, {{Kind::Break}});
  // A loop of one trip waits for nothing, but the oracle would take it to.
  Block code{c.loop(i, 0, i < (c.uniform() & 7) + 2, i + 1, body)};
  return code += exchange(c);
}

}  // namespace syncprove::fuzz
