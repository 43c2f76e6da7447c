// Stores that are apart by a fact about data, or about sizes that are only known at run time.
#include "fuzz/idioms.h"
#include "fuzz/statements.h"

namespace syncprove::fuzz {
namespace {

/// Above all slots.
constexpr int kSpare = 3072;

bool has_full_warps(const Choices& c) { return c.threads % 32 == 0 && !c.has_lost_threads; }

Expr lower_lanes(Choices& c) { return (Expr(c.slip() ? 2 : 1) << c.lane()) - 1; }

Block read_back(Choices& c, Array array, int elements) {
  Block code = c.sync();
  code += c.consume(c.at(array, c.any_index(elements)));
  return code += c.sync();
}

Statement add_atomically(const Expr& result, const Place& counter, const Expr& amount) {
  return {.kind = Kind::Atomic, .target = result.value, .values = {amount}, .places = {counter}, .form = "add"};
}

}  // namespace

Block tickets(Choices& c) {
  if (c.has_lost_threads) return exchange(c);
  const Array array = c.shared_array(), counters = array == Array::SharedA ? Array::SharedB : Array::SharedA;
  const Expr t = c.thread(), key = c.fresh_variable(), slot = c.fresh_variable(), votes = c.fresh_variable();
  const Place counter = c.at(counters, c.slip() ? (t & 1) + kSpare : kSpare);
  const Block reset{c.when(t < 2, {store(c.at(counters, t + kSpare), 0)})};
  Block code = reset;
  code += c.sync();
  code += load(key, c.at(Array::Control, t));
  const int rounds = c.between(1, 2), size = c.between(1, 2);
  for (int round = 0; round < rounds; ++round) {
    const Expr is_kept = (key >> round) & 1;
    if (has_full_warps(c) && c.percent(40)) {
      code += collective(Kind::Vote, votes, "ballot", {is_kept});
      code += c.when(equal(c.lane(), 0),
                     {add_atomically(slot, counter, unary(Op::PopCount, c.slip() ? votes >> 1 : votes))});
      code += collective(Kind::Shuffle, slot, "idx", {slot, 0});
      code += c.when(c.slip() ? key & 3 : is_kept,
                     {store(c.at(array, slot + unary(Op::PopCount, votes & lower_lanes(c))), c.payload())});
      continue;
    }
    Block take{add_atomically(slot, counter, c.slip() ? c.pick({Expr(size - 1), key & 2}) : size)};
    for (int part = 0; part < size; ++part)
      take += store(c.at(array, slot + (c.slip() ? part + 1 : part)), c.payload());
    code += c.when(is_kept, take);
    if (c.slip()) code += reset;
  }
  // Who got which slot depends on the schedule, so nothing of it may stay.
  code += c.sync();
  for (int part = 0; part <= rounds * size; ++part) code += store(c.at(array, t + part * c.threads), 0);
  code += assign(slot, 0);
  return code += c.sync();
}

// The first lane for which something holds, or the first of each key, writes for all.
Block elected_writer(Choices& c) {
  if (!has_full_warps(c)) return exchange(c);
  const Array array = c.shared_array();
  const Expr key = c.fresh_variable(), mask = c.fresh_variable(), warp = c.quotient(c.thread(), c.slip() ? 64 : 32);
  Block code{load(key, c.at(Array::Control, c.thread()))};
  const Expr is_first = c.slip() ? unary(Op::PopCount, mask & lower_lanes(c)) < 2 : equal(mask & lower_lanes(c), 0);
  if (c.percent(50)) {
    code += collective(Kind::Match, mask, "any", {key & 7});
    code += c.when(is_first, {store(c.at(array, warp * 8 + (key & (c.slip() ? 3 : 7))), c.payload())});
  } else {
    const Expr holds = equal(key & 15, 1);
    code += collective(Kind::Vote, mask, "ballot", {holds});
    const Expr is_alone =
        c.pick({is_first, unary(Op::PopCount, mask) < c.about(2), equal(mask & (mask - c.about(1)), 0)});
    code += c.when(Expr(Op::Both, {c.slip() ? equal(key & 7, 1) : holds, is_alone}),
                   {store(c.at(array, warp), c.payload())});
  }
  return code += read_back(c, array, 8);
}

Block ranked_scatter(Choices& c) {
  if (c.threads > 65 || c.has_lost_threads) return elected_writer(c);
  const Array array = c.shared_array();
  const Expr t = c.thread(), key = c.fresh_variable(), other = c.fresh_variable(), rank = c.fresh_variable(),
             j = c.fresh_variable();
  const Op less = c.pick({Op::Less, Op::LessUnsigned});
  Block code{load(key, c.at(Array::Control, t)), store(c.at(array, t + kSpare), c.slip() ? key ^ 1 : key),
             assign(rank, 0)};
  code += c.sync();
  const Expr wins_tie = c.slip() ? c.pick({Expr(0), j + 1 < t, j < (t & -2)}) : c.pick({j < t, t < j});
  const Expr is_before(Op::Either, {c.percent(50) ? apply(less, other, key) : apply(less, key, other),
                                    Expr(Op::Both, {equal(other, key), wins_tie})});
  code += c.loop(j, c.slip() ? 1 : 0, j < c.threads - (c.slip() ? 2 : 0), j + 1,
                 {load(other, c.at(array, j + kSpare)), assign(rank, rank + is_before)});
  code += store(c.at(array, rank), c.payload());
  return code += read_back(c, array, c.threads);
}

// The first warp appends to a list in each trip of a loop that has no barrier.
Block growing_list(Choices& c) {
  if (!has_full_warps(c)) return exchange(c);
  const Array array = c.shared_array();
  const Expr key = c.fresh_variable(), votes = c.fresh_variable(), count = c.fresh_variable(), i = c.fresh_variable();
  const Expr added = unary(Op::PopCount, c.slip() ? votes >> 1 : votes);
  const Block body{
      load(key, c.at(Array::Control, (c.lane() + i * 32) & 255)), collective(Kind::Vote, votes, "ballot", {key & 1}),
      c.when(key & 1, {store(c.at(array, count + unary(Op::PopCount, votes & lower_lanes(c))), c.payload())}),
      assign(count, c.slip() ? choose(equal(i, 1), 0, count + added) : count + added)};
  Block code{assign(count, 0),
             c.when(c.thread() < (c.slip() ? 64 : 32), {c.loop(i, 0, i < c.trip_count(), i + 1, body)})};
  return code += read_back(c, array, 32);
}

// Each thread moves round its own row, from a place that data picks.
Block probed_row(Choices& c) {
  const Array array = c.shared_array();
  const int slots = c.between(2, 9);
  const Expr key = c.fresh_variable(), slot = c.fresh_variable(), i = c.fresh_variable();
  const Expr next = c.pick(
      {choose(equal(slot + 1, c.about(slots)), 0, slot + 1), choose(slot + 1 < c.about(slots), slot + 1, 0),
       choose(equal(slot, 0), c.about(slots - 1), slot - 1), apply(Op::RemUnsigned, slot + (key & 3), c.about(slots))});
  const Statement write = store(c.at(array, c.thread() * slots + slot), c.payload());
  Block code{load(key, c.at(Array::Control, c.thread())),
             assign(slot, c.percent(70) ? apply(Op::RemUnsigned, key, c.about(slots)) : 0)};
  const Statement step = c.percent(50) ? assign(slot, next) : c.when((key >> (i & 7)) & 1, {assign(slot, next)});
  code += c.loop(i, 0, i < c.trip_count() + (c.percent(50) ? key & 3 : 0), i + 1, {write, step});
  code += write;
  return code += read_back(c, array, c.threads);
}

Block run_time_rows(Choices& c) {
  const Array array = c.shared_array();
  const Expr t = c.thread(), width = c.uniform(), i = c.fresh_variable();
  Block writes;
  if (c.percent(60)) {
    const bool is_signed = c.percent(50);
    const Expr row = apply(is_signed ? Op::Div : Op::DivUnsigned, t, width);
    const Expr column = c.percent(50) ? t - row * width : apply(is_signed ? Op::Rem : Op::RemUnsigned, t, width);
    writes += store(c.at(array, row * (width + (c.slip() ? -1 : c.below(3))) + column), c.payload());
  } else {
    const Expr first = c.percent(50) ? t * width : apply(Op::Min, t * width, 300);
    writes += c.loop(i, first, i < apply(Op::Min, first + width + (c.slip() ? 1 : 0), c.about(300)), i + 1,
                     {store(c.at(array, i), c.payload())});
  }
  Block code{c.when(Expr(Op::Both, {0 < width, width < 12}), writes)};
  return code += read_back(c, array, c.threads);
}

// A word is set only if it is clear and the pivot is set, which the pivot's own thread never finds.
Block pivot_update(Choices& c) {
  if (c.has_lost_threads) return exchange(c);
  const Array array = c.shared_array();
  const Expr t = c.thread(), own = c.fresh_variable(), pivot = c.fresh_variable();
  Block code{load(own, c.at(Array::Control, t)), store(c.at(array, t), own & 1)};
  code += c.sync();
  code += load(own, c.at(array, c.slip() ? t ^ 1 : t));
  const Place word = c.at(array, c.below(c.threads));
  if (c.slip()) code += Block{barrier(), store(c.at(array, t), 1), barrier()};
  code += load(pivot, word);
  code += c.when(Expr(Op::Both, {equal(own, c.slip() ? 1 : 0), unequal(pivot, 0)}), {store(c.at(array, t), 2)});
  return code += read_back(c, array, c.threads);
}

// Two words that all threads share hold an index each, and a flag in a bit that an address drops.
Block flagged_indices(Choices& c) {
  if (c.has_lost_threads) return exchange(c);
  const Array array = c.shared_array();
  const Expr t = c.thread(), key = c.fresh_variable(), p = c.fresh_variable(), q = c.fresh_variable();
  const int bit = c.pick({30, 31});
  const Expr mask = (1 << 30) - 1;
  Block code{load(key, c.at(Array::Control, t)),
             c.when(t < 2, {store(c.at(array, t + kSpare), ((key >> 1) & 1) + (((key + t) & 1) << bit))})};
  code += c.sync();
  code += Block{load(p, c.at(array, kSpare)), load(q, c.at(array, kSpare + 1))};
  const Expr differ = c.likely_slip() ? c.pick({unequal(p, q), p < q, apply(Op::LessUnsigned, q, p)})
                                      : Expr(Op::Both, {apply(Op::LessUnsigned, p, q), apply(Op::LessUnsigned, q, 2)});
  // Without the mask it is what a compiler makes of it.
  const auto place = [&, has_mask = c.percent(30)](const Expr& word) {
    return c.at(array, has_mask ? word & mask : word);
  };
  code += c.when(differ, {c.when(equal(t, 0), {store(place(p), c.payload())}),
                          c.when(equal(t, c.threads - 1), {store(place(q), c.payload())})});
  return code += read_back(c, array, 2);
}

}  // namespace syncprove::fuzz
