// Stores at the ranks of a counting sort.
#include <bit>

#include "fuzz/idioms.h"
#include "fuzz/statements.h"

namespace syncprove::fuzz {
namespace {

/// Above the scattered items and the partial sums.
constexpr int kFirstCount = 3072;

struct Sort {
  Array array;
  int digits;
  std::vector<Expr> keys, ranks;
  Block code;
};

/// Turns the counts into their exclusive sums. With `is_packed` each word has two, and the low halves come first.
void scan_counts(Choices& c, Sort& sort, int words_each, int owners, bool is_packed) {
  const Expr t = c.thread(), sum = c.fresh_variable(), running = c.fresh_variable();
  const auto word = [&](int i) { return c.at(sort.array, t * words_each + (kFirstCount + i)); };
  const auto by_owners = [&](const Block& code) { return owners < c.threads ? Block{c.when(t < owners, code)} : code; };
  std::vector<Expr> counts;
  Block up, down;
  for (int i = 0; i < words_each; ++i) {
    counts.push_back(c.fresh_variable());
    up += Block{load(counts[i], word(i)), assign(sum, sum + counts[c.slip() ? 0 : i])};
    down += Block{store(word(i), running), assign(running, running + counts[c.slip() ? 0 : i])};
  }
  sort.code += assign(sum, 0);
  sort.code += by_owners(up);
  const Sums sums = sum_over_block(c, sort.array, sum, sort.code);
  const Expr carried = is_packed && !c.slip() ? sums.total << 16 : Expr(0);
  sort.code += assign(running, sums.inclusive - (c.slip() ? 0 : sum) + carried);
  sort.code += by_owners(down);
  sort.code += c.sync();
}

void rank_in_own_cells(Choices& c, Sort& sort) {
  const bool is_packed = c.percent(50);
  const int rows = is_packed ? sort.digits / 2 : sort.digits;
  const auto cell = [&](const Expr& digit) {
    const Expr word = (digit & (rows - 1)) * c.threads + c.thread() + kFirstCount;
    return is_packed ? c.at(sort.array, word * 2 + c.quotient(digit, rows), 2) : c.at(sort.array, word);
  };
  for (int row = 0; row < rows; ++row)
    sort.code += store(c.at(sort.array, c.thread() + (kFirstCount + row * c.threads)), c.slip() ? -1 : 0);
  for (size_t i = 0; i < sort.keys.size(); ++i) {
    sort.code += load(sort.ranks[i], cell(sort.keys[i]));
    const Statement raise = store(cell(sort.keys[c.slip() ? 0 : i]), sort.ranks[i] + c.about(1));
    sort.code += c.slip() ? c.when(c.divergent_condition(), {raise}) : raise;
  }
  sort.code += c.sync();
  scan_counts(c, sort, rows, c.threads, is_packed);
  for (size_t i = 0; i < sort.keys.size(); ++i) {
    const Expr start = c.fresh_variable();
    sort.code += Block{load(start, cell(sort.keys[c.slip() ? 0 : i])), assign(sort.ranks[i], sort.ranks[i] + start)};
  }
}

Statement count_up(const Expr& result, const Place& cell, const Expr& amount) {
  return {.kind = Kind::Atomic, .target = result.value, .values = {amount}, .places = {cell}, .form = "add"};
}

/// One addition for all lanes with the same digit.
Block count_by_leader(Choices& c, const Sort& sort, const Expr& digit, const Expr& rank, const Place& cell) {
  const Expr peers = c.fresh_variable(), votes = c.fresh_variable(), zeros = c.fresh_variable();
  Block code{collective(Kind::Match, peers, "any", {c.slip() ? digit & 1 : digit})};
  if (c.percent(60)) {
    code.clear();
    for (int bit = 1; bit < (c.slip() ? sort.digits / 2 : sort.digits); bit *= 2) {
      const Expr is_set = unequal(digit & bit, 0), agreeing = choose(is_set, votes, c.slip() ? Expr(-1) : votes ^ -1);
      code += Block{collective(Kind::Vote, votes, "ballot", {is_set}),
                    assign(peers, bit == 1 ? agreeing : peers & agreeing)};
    }
  }
  const auto peers_up_to = [&](int margin) {
    return unary(Op::PopCount, peers & ((Expr(margin + 1) << c.lane()) - 1));
  };
  const Expr leader = 31 - zeros,
             amount = c.slip() ? peers_up_to(0) : c.pick({peers_up_to(1), unary(Op::PopCount, peers)});
  code += Block{assembly(zeros, 1, "clz.b32 $0, $1;", {}, {peers}), assign(rank, 0),
                c.when(equal(c.lane(), c.slip() ? zeros : leader), {count_up(rank, cell, amount)}),
                collective(Kind::Shuffle, rank, "idx", {rank, c.slip() ? leader & 30 : leader})};
  return code += assign(rank, rank + (c.percent(50) ? peers_up_to(0) : peers_up_to(1) - 1));
}

void rank_by_atomics(Choices& c, Sort& sort) {
  const auto cell = [&](size_t i) { return c.at(sort.array, sort.keys[c.slip() ? 0 : i] + kFirstCount); };
  sort.code += c.when(c.thread() < sort.digits, {store(c.at(sort.array, c.thread() + kFirstCount), 0)});
  sort.code += c.sync();
  for (size_t i = 0; i < sort.keys.size(); ++i) {
    const Statement count = count_up(sort.ranks[i], cell(i), c.about(1));
    sort.code += c.slip() ? c.when(c.divergent_condition(), {count}) : count;
  }
  sort.code += c.sync();
  scan_counts(c, sort, 1, sort.digits, false);
  const int method = c.below(c.threads % 32 == 0 ? 4 : 2);
  for (size_t i = 0; i < sort.keys.size(); ++i) {
    const Expr start = c.fresh_variable();
    sort.code += method == 0   ? Block{load(start, cell(i)), assign(sort.ranks[i], sort.ranks[i] + start)}
                 : method == 1 ? Block{count_up(sort.ranks[i], cell(i), c.about(1))}
                               : count_by_leader(c, sort, sort.keys[i], sort.ranks[i], cell(i));
  }
  if (c.slip()) sort.code += count_up(c.fresh_variable(), cell(0), 1);
}

}  // namespace

Block counting_sort(Choices& c) {
  if (c.has_lost_threads || c.threads < 8 || c.threads > 128) return ranked_scatter(c);
  Sort sort{c.shared_array(), c.pick({2, 4, 4, 8})};
  const Expr word = c.fresh_variable();
  sort.code += load(word, c.at(Array::Control, c.thread()));
  Expr mask = sort.digits - 1;
  if (c.percent(20))
    mask = (Expr(1) << apply(Op::Min, c.uniform(), c.about(std::countr_zero(static_cast<unsigned>(sort.digits))))) - 1;
  for (int item = c.between(1, 3); item > 0; --item) {
    sort.keys.push_back(c.fresh_variable());
    sort.ranks.push_back(c.fresh_variable());
    sort.code += assign(sort.keys.back(), (word >> (item - 1)) & mask);
  }
  c.pick({rank_in_own_cells, rank_by_atomics})(c, sort);
  sort.code += c.sync();
  const bool is_padded = c.percent(30), is_reversed = !is_padded && c.percent(10);
  const int size = static_cast<int>(sort.keys.size()) * c.threads;
  for (const Expr& rank : sort.ranks) {
    const Expr padded = c.slip() ? rank - (rank >> 5) : rank + (rank >> 5);
    const Expr place = is_padded ? padded : is_reversed ? size - rank : rank;
    sort.code += store(c.at(sort.array, c.slip() ? place + 1 : place), c.payload());
  }
  // Who got which rank may depend on the schedule, so nothing of it may stay.
  sort.code += c.sync();
  for (int row = 0; row <= static_cast<int>(sort.keys.size()) + 1; ++row)
    sort.code += store(c.at(sort.array, c.thread() + row * c.threads), 0);
  return sort.code += c.sync();
}

}  // namespace syncprove::fuzz
