// Words that threads change and watch: by atomics, by volatile accesses, and as the condition of a loop.
#include "fuzz/idioms.h"
#include "fuzz/statements.h"

namespace syncprove::fuzz {
namespace {

Statement atomic(const Expr& old, std::string form, const Place& cell, std::vector<Expr> values) {
  return {Kind::Atomic, old.value, std::move(values), {cell}, 0, std::move(form)};
}

Place as_volatile(Place place) {
  place.is_volatile = true;
  return place;
}

Block add_by_swapping(Choices& c, const Place& cell) {
  const Expr old = c.fresh_variable(), expected = c.fresh_variable(), done = c.fresh_variable();
  const Block attempt{assign(expected, old), atomic(old, "cas", cell, {expected, expected + 1})};
  // Retries grow with the square of the contenders.
  return {c.when(c.modulo(c.thread(), 32) < 2, {c.loop(done, 0, equal(done, 0), equal(old, expected), attempt)})};
}

/// Accesses that need no order among themselves.
Block update_or_watch(Choices& c, Array array, int bins) {
  const Place cell = c.at(array, c.any_index(bins));
  const Expr old = c.fresh_variable();
  switch (c.below(10)) {
    case 0:
    case 1: return c.consume(as_volatile(cell));
    case 2: return {c.when(c.thread() < bins, {store(as_volatile(c.at(array, c.thread())), c.payload())})};
    case 3: return add_by_swapping(c, cell);
    default: {
      Block code{
          atomic(old, c.pick({"add", "add", "add", "max", "min", "and", "or", "xor", "exch"}), cell, {c.payload()})};
      return c.percent(15) ? code += assign(variable(0), variable(0) + old) : code;
    }
  }
}

}  // namespace

Block atomics(Choices& c) {
  const Array array = c.exchange_array();
  const int bins = c.pick({1, 4, 16});
  const Expr t = c.thread();
  Block code{c.when(t < bins, {store(c.at(array, t), 0)})};
  code += c.sync();
  for (int phases = c.between(1, 3); phases > 0; --phases) {
    code += update_or_watch(c, array, bins);
    if (phases == 1 || !c.likely_slip()) code += c.sync();
  }
  code += c.consume(c.at(array, c.any_index(bins)));
  return code += c.sync();
}

Block volatile_exchange(Choices& c) {
  const Array array = c.shared_array();
  const Expr t = c.thread();
  Block code{store(as_volatile(c.at(array, t)), c.payload())};
  if (!c.likely_slip()) code += c.sync();
  code += c.consume(as_volatile(c.at(array, c.pick({t ^ 1, t ^ 32, t + 1, c.any_index(c.threads)}))));
  return code += c.sync();
}

Block awaited_flag(Choices& c) {
  if (c.has_lost_threads) return volatile_exchange(c);
  const Place flag = c.at(c.shared_array(), c.below(4));
  const Expr t = c.thread(), seen = c.fresh_variable(), old = c.fresh_variable();
  Block code{c.when(equal(t, 0), {store(c.percent(50) ? flag : as_volatile(flag), 0)})};
  code += c.sync();
  const Statement raise = c.percent(50) ? store(as_volatile(flag), 1) : atomic(old, "exch", flag, {1});
  code += c.when(equal(t, c.below(c.threads)), {raise});
  const bool polls_atomically = c.percent(25);
  const Statement poll = polls_atomically ? atomic(seen, "add", flag, {0}) : load(seen, as_volatile(flag));
  const Statement wait = c.loop(seen, 0, equal(seen, 0), seen, {poll});
  code += c.when(polls_atomically ? equal(t, c.below(c.threads)) : c.divergent_condition(), {wait});
  return code += c.sync();
}

// Only a load ends the loop, and only the barriers make the threads agree on when.
Block countdown(Choices& c) {
  if (c.has_lost_threads) return volatile_exchange(c);
  const Place word = c.at(c.percent(50) ? Array::Control : c.shared_array(), c.below(4));
  const Expr left = c.fresh_variable(), round = c.fresh_variable();
  Block body = c.sync();
  body += c.when(equal(c.thread(), c.below(c.threads)), {store(word, (c.uniform() & 3) - round)});
  body += c.sync();
  body += load(left, word);
  body += assign(variable(0), variable(0) + left);
  Block code{assign(left, 1), c.loop(round, 0, 0 < left, round + 1, body)};
  return code += c.sync();
}

}  // namespace syncprove::fuzz
