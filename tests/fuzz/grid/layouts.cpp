#include <fmt/format.h>

#include <array>

#include "fuzz/grid/idioms.h"

namespace syncprove::fuzz::grid {
namespace {

/// The second array starts where the first ends, or at n2.
Block two_arrays(Builder& b) {
  const bool has_rows = b.percent(50);
  const Expr row = b.fresh_variable(), start = b.fresh_variable();
  const int items = b.pick({1, 2});
  const Expr end = has_rows ? b.block_count() * kWidth : b.block_count() * b.threads;
  const bool is_given = b.percent(50);
  if (is_given) b.mistakes_made.emplace_back("needs room for the first array");
  Block code{assign(row, b.block_number()), assign(start, is_given ? b.pick({parameter(2), kHeight * kWidth}) : end)};
  code += has_rows ? Block{b.when(b.within(b.thread(), kWidth), b.update(row * kWidth + b.thread()))}
                   : b.update(b.global_thread());
  const Expr first = b.errs("second array starts early") ? start - b.pick({1, b.threads}) : start;
  for (int item = 0; item < items; ++item) code += b.update(first + (row * items + item) * b.threads + b.thread());
  return code;
}

/// Some blocks write to another buffer, and number their rows anew there.
Block two_buffers(Builder& b) {
  const Expr is_extra = b.fresh_variable(), row = b.fresh_variable();
  const auto chooses = [&](int limit) {
    return b.percent(50) ? b.block_number() < limit : equal(b.block_number(), limit - 1);
  };
  Block code{assign(is_extra, chooses(1))};
  code += assign(row, choose(b.errs("choices differ") ? chooses(3) : is_extra, 1, b.block_number()));
  Place place = b.word(Array::In, row * b.threads + b.thread());
  std::tie(place.alternative, place.condition) = std::pair(Array::Out, is_extra);
  code += store(place, b.value());
  if (b.errs("also writes one buffer plainly"))
    code += store(b.word(b.pick({Array::In, Array::Out}), b.global_thread()), b.value() + 1);
  return code;
}

/// Splits a flat index by a number that does not divide the block, as for the pixels of a channel.
Block planes(Builder& b) {
  const int size = b.pick({3, 7, 12, 24, 49}), copies = b.pick({1, 1, 2});
  const Expr base = b.fresh_variable(), index = b.fresh_variable();
  const int step = b.amount(copies * b.threads, 1, "wrong step");
  const auto [divide, reduce] = b.pick({std::pair(Op::Div, Op::Rem), std::pair(Op::DivUnsigned, Op::RemUnsigned)});
  const Expr plane = apply(divide, index, b.amount(size, 1, "divisors differ")), pixel = apply(reduce, index, size);
  const bool is_per_block = b.percent(60);
  const int room = b.amount(size, 1, "planes overlap");
  Block body;
  for (int copy = 0; copy < copies; ++copy) {
    body += assign(index, base + b.thread() + copy * b.threads);
    body += b.when(index < kWidth,
                   b.update(is_per_block ? (plane * 16 + b.block_number()) * room + pixel : plane * 2 * room + pixel));
  }
  if (is_per_block) return b.guarded(b.block_number() < 16, {b.loop(base, 0, base < kWidth, base + step, body)});
  Block code{assign(base, b.block_number() * step)};
  return code += body;
}

/// A block writes a few rows with no loop, or in one that counts with `!=`.
Block bands(Builder& b) {
  const Expr pitch = b.pitch(kWidth), inside = b.within(b.thread(), kWidth);
  if (b.percent(40)) {
    const Expr row = b.fresh_variable(), count = b.pick<Expr>({kHeight, kHeight & 3});
    const Expr index = (b.block_number() * count + row) * pitch + b.thread();
    return {b.loop(row, 0, unequal(row, b.errs("one row too many") ? count + 1 : count), row + 1,
                   {b.when(inside, b.update(index))})};
  }
  const int rows = b.pick({3, 4}), step = b.amount(rows, 1, "bands overlap");
  Block body;
  for (int row = 0; row < rows; ++row) body += b.update((b.block_number() * step + row) * pitch + b.thread());
  return b.guarded(inside, body);
}

/// Blocks come in pairs along x, which needs an even grid.
Block pairs_of_blocks(Builder& b) {
  b.mistakes_made.emplace_back("needs an even grid");
  const Expr pair = block_index(1) * (grid_size(0) >> 1) + (block_index(0) >> 1);
  return b.update((pair * b.amount(2, 1, "pairs overlap") + (block_index(0) & 1)) * b.threads + b.thread());
}

/// Divides by n0, with the multiplier n1 and the shift n2.
Block fast_division(Builder& b) {
  b.mistakes_made.emplace_back("needs a multiplier that fits");
  const Expr index = b.fresh_variable(), high = b.fresh_variable(), row = b.fresh_variable();
  Block code{assign(index, b.global_thread())};
  code += assembly(high, 1, "mul.hi.u32 $0, $1, $2;", {}, {index, kHeight});
  code += assign(row, (high + (b.errs("sum of another index") ? index + 1 : index)) >> parameter(2));
  return code += b.update(row * (kWidth + (b.errs("rows overlap") ? -1 : b.pick({1, 2}))) + (index - row * kWidth));
}

/// All threads store what a branch on the block's index has chosen.
Block common_choice(Builder& b) {
  const Expr chosen = b.fresh_variable();
  Block own = b.consume(b.word(Array::In, b.thread()));
  if (b.errs("threads choose too")) own += assign(chosen, 5);
  Block taken{assign(chosen, kWidth), b.when(b.divergent_condition(), own),
              store(b.word(Array::In, b.global_thread() + 4096), b.value())};
  return {b.when(b.block_number() < 2, taken, {assign(chosen, 7)}),
          store(b.word(Array::Out, b.block_number()), chosen)};
}

/// A counter hands out slots to threads, in one list or in several, or tiles to blocks.
Block tickets(Builder& b) {
  const Expr ticket = b.fresh_variable(), list = b.pick<Expr>({0, 0, b.thread() & 1, b.block_number() & 1});
  const int amount = b.pick({1, 1, 2, 3});
  const auto draw = [&](const Expr& counter, int step) {
    const char* scope = b.errs("counter at block scope") ? ".cta" : "";
    return assembly(ticket, 1, fmt::format("atom{}.global.add.u32 $0, [$1], $2;", scope),
                    {b.word(Array::Control, counter)}, {step});
  };
  Block code;
  if (b.percent(40)) {
    const Place word{Array::SharedA, 0};
    const Expr counter = b.errs("a counter for each block") ? b.block_number() : Expr(0);
    code = {b.when(equal(b.thread(), 0), {draw(counter, 1), store(word, ticket)}), barrier(), load(ticket, word)};
    code += b.update(ticket * b.amount(b.threads, 1, "tiles overlap") + (b.errs("one element") ? Expr(0) : b.thread()));
    code += barrier();
  } else {
    const Expr last = b.errs("slot outside the ticket") ? amount : amount - 1;
    const Expr first = b.errs("lists overlap") ? Expr(0) : list * 32;
    Block use = b.update(first + ticket);
    use += b.update(first + ticket + last);
    code = {draw(list, amount), b.when(ticket < 33 - b.amount(amount, 1, "list too long"), use)};
    if (b.errs("ticket given back")) code += b.when(b.divergent_condition(), {draw(list, -amount)});
  }
  return b.percent(30) ? Block{b.repeat(b.fresh_variable(), b.pick<Expr>({2, kHeight & 3}), code)} : code;
}

/// An index that is rotated, counted from the end, that of a warp, or taken apart into three and put together anew.
Block permutations(Builder& b) {
  const Expr index = b.fresh_variable();
  Block code{assign(index, b.global_thread())};
  const auto quotient = [](const Expr& x, const Expr& by) { return apply(Op::Div, x, by); };
  const auto rest = [](const Expr& x, const Expr& by) { return apply(Op::Rem, x, by); };
  switch (b.below(4)) {
    case 0: return code += b.when(b.within(index, kWidth), b.update(rest(index + b.pick<Expr>({1, kHeight}), kWidth)));
    case 1: {
      const Expr flipped = apply(Op::Xor, b.block_number(), -1) + b.block_count();
      code += b.update(flipped * b.amount(b.threads, 1, "blocks overlap") + b.thread());
      return b.errs("also read forwards") ? code += b.consume(b.data(index)) : code;
    }
    case 2:
      return code += b.when(equal(b.thread() & (b.errs("two lanes write") ? 15 : 31), 0),
                            b.update(apply(Op::ShrUnsigned, index, b.errs("warps share a word") ? 6 : 5)));
    default:
      const Expr row = quotient(index, kWidth), plane = quotient(row, kHeight), depth = parameter(2);
      const Expr pixel = (quotient(plane, depth) * kHeight + rest(row, kHeight)) * kWidth + rest(index, kWidth);
      return code += b.guarded(apply(Op::Both, apply(Op::Both, 0 < kWidth, 0 < kHeight), 0 < depth),
                               b.update(pixel * (b.errs("channels overlap") ? depth - 1 : depth) + rest(plane, depth)));
  }
}

constexpr std::array kLayouts{Idiom{"tickets", tickets},
                              Idiom{"permutations", permutations},
                              Idiom{"two arrays", two_arrays},
                              Idiom{"two buffers", two_buffers},
                              Idiom{"planes", planes},
                              Idiom{"bands", bands},
                              Idiom{"pairs of blocks", pairs_of_blocks},
                              Idiom{"fast division", fast_division},
                              Idiom{"common choice", common_choice}};

}  // namespace

Block layout(Builder& builder) {
  const Idiom& idiom = kLayouts[builder.below(kLayouts.size())];
  builder.idiom = idiom.name;
  return idiom.build(builder);
}

}  // namespace syncprove::fuzz::grid
