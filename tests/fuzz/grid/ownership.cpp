#include <array>

#include "fuzz/grid/idioms.h"

namespace syncprove::fuzz::grid {
namespace {

Block elementwise(Builder& b) {
  const int items = b.pick({1, 1, 2, 3, 4});
  const int step = items > 1 ? b.amount(items, 1, "wrong number of items") : 1;
  const Expr item = items > 1 ? b.fresh_variable() : Expr(0), index = b.fresh_variable();
  const Expr blocked =
      b.percent(50) ? b.global_thread() * step + item : (b.block_number() * step + item) * b.threads + b.thread();
  Block work;
  if (b.percent(40)) work += b.consume(b.errs("stencil in place") ? b.data(index + 1) : b.word(Array::In, index + 1));
  work += b.update(b.percent(20) ? index * b.pick<Expr>({2, parameter(2)}) + b.pick<Expr>({0, kHeight}) : index);
  const Block body{assign(index, blocked), b.when(b.within(index, kWidth), work)};
  return items > 1 ? Block{b.repeat(item, items, body)} : body;
}

/// `count` workers, of which this is number `first`, share the indices below `end`.
Statement strided(Builder& b, const Expr& index, const Expr& first, const Expr& count, const Expr& end, Block body) {
  const Expr step = b.errs("wrong stride") ? b.pick<Expr>({count + 1, apply(Op::Max, count - 1, 1), 32, 1}) : count;
  return b.loop(index, first, b.within(index, end), index + step, std::move(body));
}

Block grid_stride(Builder& b) {
  const Expr index = b.fresh_variable();
  if (b.percent(60)) {
    const Expr first = b.global_thread();
    return {strided(b, index, first, b.block_count() * b.thread_count(), kWidth, b.update(index))};
  }
  // Each block takes a run of n2 elements.
  const Expr begin = b.block_number() * parameter(2);
  return {strided(b, index, begin + b.thread(), b.thread_count(), apply(Op::Min, begin + parameter(2), kWidth),
                  b.update(index))};
}

Block rows(Builder& b) {
  const Expr row = b.fresh_variable(), column = b.fresh_variable();
  const Expr start = row * b.pitch(kWidth);
  const bool by_warp = b.threads > 32 && b.percent(30);
  const Block work = b.update(start + column);
  const Block body{
      strided(b, column, by_warp ? b.lane() : b.thread(), by_warp ? Expr(32) : b.thread_count(), kWidth, work)};
  const int warps = by_warp ? b.threads / 32 : 1;
  const Expr first = by_warp ? b.block_number() * warps + b.quotient(b.thread(), 32) : b.block_number();
  if (b.percent(50)) return {strided(b, row, first, b.block_count() * warps, kHeight, body)};
  Block code{assign(row, first)};
  return code += b.guarded(row < kHeight, body);
}

Block box(Builder& b) {
  const Expr x = b.fresh_variable(), y = b.fresh_variable(), z = b.fresh_variable();
  const bool has_depth = b.block[2] > 1 || b.dimensions == 3;
  Block code{assign(x, b.coordinate(0)), assign(y, b.coordinate(1))};
  if (has_depth) code += assign(z, b.coordinate(2));
  const bool transposes = b.percent(25);
  const Expr inner = transposes ? y : x, outer = transposes ? x : y;
  const Expr row = has_depth ? z * kHeight + outer : outer;
  const Expr in_row = b.errs("dropped guard") ? Expr(1) : b.within(inner, kWidth);
  const Expr inside = apply(Op::Both, in_row, b.within(outer, kHeight));
  return code += b.guarded(inside, b.update(row * b.pitch(kWidth) + inner));
}

Block tiles(Builder& b) {
  const int width = b.pick({8, 16, 32}), height = b.threads / width;
  const Expr across = b.fresh_variable(), tile = b.fresh_variable(), x = b.fresh_variable(), y = b.fresh_variable();
  const auto [divide, reduce] = b.pick({std::pair(Op::Div, Op::Rem), std::pair(Op::DivUnsigned, Op::RemUnsigned)});
  const Expr band = apply(divide, tile, b.errs("divisors differ") ? across + 1 : across);
  const Expr place = b.percent(50) ? apply(reduce, tile, across) : tile - band * across;
  const int step = b.amount(width, 1, "wrong width of a tile");
  Block body{assign(x, place * step + b.modulo(b.thread(), width)),
             assign(y, band * height + b.quotient(b.thread(), width))};
  const Expr inside = b.within(x, kWidth);
  body += b.when(apply(Op::Both, inside, y < kHeight), b.update(y * b.pitch(kWidth) + x));
  Block code{assign(across, apply(Op::Div, kWidth + (width - 1), width))};
  if (b.percent(50)) return (code += assign(tile, b.block_number())) += body;
  const Expr count = across * apply(Op::Div, kHeight + (height - 1), height);
  return code += strided(b, tile, b.block_number(), b.block_count(), count, body);
}

/// Splits a flat index into a row and a column.
Block flattened(Builder& b) {
  const Expr index = b.fresh_variable();
  const Expr row = apply(Op::Div, index, kWidth);
  const Expr column = apply(Op::Rem, index, b.errs("divisors differ") ? kHeight : kWidth);
  const Expr element = b.percent(70) ? row * b.pitch(kWidth) + column : column * b.pitch(kHeight) + row;
  Block code{assign(index, b.global_thread())};
  const Expr inside = b.within(index, kWidth * kHeight);
  return code += b.guarded(inside, b.update(element));
}

Block in_place(Builder& b) {
  const Expr first = b.fresh_variable(), round = b.fresh_variable();
  const Expr source =
      b.errs("reads the next block") ? b.thread() + b.pick({1, b.threads}) : b.permute(b.thread(), b.threads);
  const bool repeats = b.percent(30);
  Block body;
  if (b.percent(25)) {
    const Place buffer{Array::SharedA, b.thread()};
    body += Statement{Kind::Copy, 0, {}, {buffer, b.word(Array::Out, first + source)}};
    const bool waits_late = b.errs("copy awaited after the barrier");
    if (!waits_late) body += wait_groups(-1);
    body += b.order_block("barrier before the update");
    body += store(b.word(Array::Out, first + b.thread()), b.value());
    if (waits_late) body += wait_groups(-1);
    body += b.consume(buffer);
    body += b.keep_result();
  } else {
    body += b.consume(b.data(first + source));
    body += b.order_block("barrier before the update");
    body += store(b.data(first + b.thread()), b.value());
  }
  Block code{assign(first, b.block_number() * b.pick<Expr>({b.threads, b.threads, b.threads, parameter(2)}))};
  if (!repeats) return code += body;
  return code += b.repeat(round, kHeight, body += b.order_block("barrier after the update"));
}

Block replicated(Builder& b) {
  const int distinct = b.pick({1, 4, 16, 32});
  const bool by_all_blocks = b.percent(30);
  const Expr index = b.fresh_variable(), copied = b.fresh_variable();
  const Expr part = b.percent(50) ? b.modulo(b.thread(), distinct) : b.quotient(b.thread(), b.threads / distinct);
  Block code{assign(index, by_all_blocks ? part : b.block_number() * distinct + part)};
  code += b.errs("replicated update in place")
              ? load(copied, b.data(index))
              : b.pick({load(copied, b.word(Array::In, index)), assign(copied, index * 3 + kWidth)});
  Expr stored = copied + 1;
  if (b.errs("replicas differ"))
    stored = stored + b.pick<Expr>({b.thread() >> 5, b.thread() & 1, block_index(0), b.thread()});
  return code += store(b.data(index), stored);
}

Block one_writer(Builder& b) {
  const bool is_per_block = b.percent(60);
  const Expr slot = is_per_block && !b.errs("all blocks share the sum") ? b.block_number() : Expr(0);
  const Expr is_first = b.errs("several leaders")
                            ? b.pick<Expr>({equal(b.lane(), 0), b.thread() < 2, equal(Expr(Op::ThreadId, 0), 0)})
                            : equal(b.thread(), 0);
  const Expr chosen = b.errs("two blocks write") ? b.block_number() < 2
                                                 : equal(b.block_number(), b.pick<Expr>({0, b.block_count() - 1}));
  return {b.when(is_per_block ? is_first : apply(Op::Both, is_first, chosen), b.update(slot))};
}

Block atomics(Builder& b) {
  const bool is_per_block = b.percent(50);
  const Expr key = b.fresh_variable();
  const Expr first = is_per_block ? b.block_number() * b.amount(8, 1, "wrong number of bins") : Expr(0);
  const bool is_narrow = is_per_block ? b.percent(50) : b.errs("atomic at block scope");
  const Place bin = b.word(Array::Out, first + (key & 7));
  const Place own = b.word(Array::Out, first + b.thread());
  Block code{b.percent(50) ? load(key, b.word(Array::Control, b.thread() + 1024)) : assign(key, b.thread())};
  if (is_per_block || b.errs("bins cleared by every block")) {
    code += b.when(b.thread() < 8, {store(own, 0)});
    code += b.order_block("barrier after clearing");
  }
  const std::string modifiers =
      std::string(is_narrow ? ".cta" : b.pick({"", ".gpu", ".sys"})) + ".global." + b.pick({"add", "max"});
  code += b.percent(50) ? assembly("red" + modifiers + ".s32 [$0], 1;", {bin})
                        : assembly(variable(0), 1, "atom" + modifiers + ".s32 $0, [$1], 1;", {bin});
  if (!is_per_block && !b.errs("bins read by every block")) return code;
  code += b.order_block("barrier before reading");
  code += b.when(b.thread() < 8, b.consume(own));
  return code += b.keep_result();
}

Block scatter(Builder& b) {
  const Expr index = b.fresh_variable(), key = b.fresh_variable();
  Block code{assign(index, b.global_thread()), load(key, b.word(Array::In, index))};
  if (b.errs("scatter by loaded indices"))
    return code += store(b.data(b.pick<Expr>({key, index + (key & 1)})), b.value());
  switch (b.below(3)) {
    case 0:
      code += b.consume(b.errs("gather in place") ? b.data(key & 63) : b.word(Array::In, key & 63));
      return code += store(b.data(index), b.value());
    case 1: return code += store(b.data(index * 4 + (key & (b.errs("key too wide") ? 7 : 3))), b.value());
    default:
      code += Statement{Kind::Atomic, key.value, {2}, {b.word(Array::Control, 0)}, 0, "add"};
      return code += store(b.data(key + b.amount(1, 1, "slot outside the ticket") * (index & 1)), b.value());
  }
}

/// Two accesses whose indices are sums of random terms. Most of these race, but only for some launch.
Block free_form(Builder& b) {
  b.mistakes_made.emplace_back("follows no idiom");
  const Expr trip = b.fresh_variable();
  const bool loops = b.percent(35);
  const auto extent = [&] {
    return b.pick<Expr>({b.threads, b.threads, b.thread_count(), kWidth, kWidth, kHeight, parameter(2), b.block_count(),
                         b.between(1, 4), b.threads - 1});
  };
  std::vector<Expr> digits{b.thread(), b.block_number()};
  if (loops) digits.push_back(trip);
  if (b.percent(25)) digits.push_back(b.arithmetic(1));
  Expr index = 0, inside = 1;
  for (bool is_first = true; !digits.empty(); is_first = false) {
    const auto digit = digits.begin() + b.below(digits.size());
    const Expr radix = extent();
    index = is_first ? *digit : index * radix + *digit;
    if (!is_first && b.percent(75)) inside = apply(Op::Both, inside, *digit < (b.percent(80) ? radix : extent()));
    digits.erase(digit);
  }
  Block body{b.when(inside, b.update(index))};
  if (b.percent(40)) {
    if (b.percent(50)) body += barrier();
    const Expr shift = b.pick<Expr>({0, 1, extent(), b.block_count() * b.threads, kWidth * kHeight});
    body += b.when(b.percent(70) ? inside : b.divergent_condition(),
                   b.update(b.percent(70) ? index + shift : index ^ b.pick({1, 32})));
  }
  return loops ? Block{b.repeat(trip, b.pick<Expr>({kHeight, 2, 3}), body)} : body;
}

constexpr std::array kIdioms{Idiom{"elementwise", elementwise},
                             Idiom{"grid-stride", grid_stride},
                             Idiom{"rows", rows},
                             Idiom{"box", box},
                             Idiom{"tiles", tiles},
                             Idiom{"flattened", flattened},
                             Idiom{"in place", in_place},
                             Idiom{"replicated", replicated},
                             Idiom{"one writer", one_writer},
                             Idiom{"atomics", atomics},
                             Idiom{"scatter", scatter}};

}  // namespace

Block ownership(Builder& builder) {
  if (builder.percent(20)) return free_form(builder);
  const Idiom& idiom = kIdioms[builder.below(kIdioms.size())];
  builder.idiom = idiom.name;
  return idiom.build(builder);
}

}  // namespace syncprove::fuzz::grid
