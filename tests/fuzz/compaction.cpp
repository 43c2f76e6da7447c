// Stores at indices that come from a prefix sum over the block.
#include "fuzz/idioms.h"
#include "fuzz/statements.h"

namespace syncprove::fuzz {
namespace {

/// The sums lie above all that is scattered.
constexpr int kFirstSum = 2048;

Sums sum_in_memory(Choices& c, Array array, const Expr& count, Block& code) {
  const Expr t = c.thread(), sum = c.fresh_variable(), below = c.fresh_variable(), total = c.fresh_variable();
  const Place own = c.at(array, t + kFirstSum);
  code += assign(sum, count);
  code += store(own, sum);
  const int reach = c.slip() ? c.threads / 2 : c.threads;
  // Slips in all of the many barriers would leave few kernels that are nearly right.
  const int slipping = 1 << c.below(4);
  for (int step = 1; step < reach; step *= 2) {
    code += step == slipping ? c.sync() : Block{barrier()};
    const int first = step == slipping && c.slip() ? step + 1 : step;
    code += c.when(first <= t, {load(below, c.at(array, t + (kFirstSum - step))), assign(sum, sum + below)});
    code += barrier();
    code += store(own, sum);
  }
  code += c.sync();
  code += load(total, c.at(array, kFirstSum + c.threads - (c.slip() ? 2 : 1)));
  return {sum, total};
}

Sums add_earlier_warps(Choices& c, Array array, const Expr& sum, Block& code) {
  const Expr warp = c.quotient(c.thread(), 32), part = c.fresh_variable(), total = c.fresh_variable();
  const Place own = c.at(array, warp + kFirstSum);
  code += c.when(equal(c.lane(), c.slip() ? 30 : 31), {store(own, sum)});
  code += c.sync();
  if (c.slip()) {
    const Place some = c.at(array, c.pick({c.uniform() & 1, Expr(0)}) + kFirstSum);
    const Statement reset = c.when(equal(c.thread(), 0), {store(some, 0)});
    code += c.percent(50) ? reset : c.when(c.uniform_condition(), {reset});
    code += barrier();
  }
  code += assign(total, 0);
  const int shift = c.about(0);
  for (int other = 0; other < c.threads / 32; ++other) {
    code += load(part, c.at(array, kFirstSum + other));
    code += assign(sum, sum + choose(other + shift < warp, part, 0));
    code += assign(total, total + part);
  }
  return {sum, total};
}

Sums sum_by_shuffles(Choices& c, Array array, const Expr& count, Block& code) {
  const Expr sum = c.fresh_variable(), below = c.fresh_variable();
  code += assign(sum, count);
  const int slipping = 1 << c.below(5);
  for (int step = 1; step < 32; step *= 2) {
    const bool may_slip = step == slipping;
    code +=
        collective(Kind::Shuffle, below, may_slip && c.slip() ? "bfly" : "up", {sum, may_slip ? c.about(step) : step});
    code += assign(sum, sum + choose((may_slip ? c.about(step) : step) <= c.lane(), below, 0));
  }
  return add_earlier_warps(c, array, sum, code);
}

Sums sum_by_ballots(Choices& c, Array array, const std::vector<Expr>& flags, Block& code) {
  const Expr sum = c.fresh_variable(), votes = c.fresh_variable();
  const Expr up_to_own = (Expr(c.slip() ? c.pick({1, 4}) : 2) << c.lane()) - 1;
  code += assign(sum, 0);
  for (const Expr& flag : flags) {
    code += collective(Kind::Vote, votes, "ballot", {flag});
    code += assign(sum, sum + unary(Op::PopCount, votes & up_to_own));
  }
  return add_earlier_warps(c, array, sum, code);
}

}  // namespace

Sums sum_over_block(Choices& c, Array array, const Expr& count, Block& code) {
  return (c.threads % 32 == 0 && c.percent(60) ? sum_by_shuffles : sum_in_memory)(c, array, count, code);
}

Block compaction(Choices& c) {
  if (c.has_lost_threads) return exchange(c);
  const Array array = c.shared_array();
  const Expr key = c.fresh_variable(), index = c.fresh_variable();
  Block code{load(key, c.at(Array::Control, c.thread()))};
  std::vector<Expr> flags;
  Expr count = 0;
  for (int item = c.pick({1, 1, 2, 3}); item > 0; --item) {
    const Expr bits = key >> item * 4;
    flags.push_back(c.pick({bits & 1, (bits & 7) < 5, Expr(Op::Both, {bits & 3, c.divergent_condition()})}));
    count = count + flags.back();
  }
  const int method = c.threads % 32 == 0 ? c.below(3) : 0;
  const Sums sums = method == 0   ? sum_in_memory(c, array, count, code)
                    : method == 1 ? sum_by_shuffles(c, array, count, code)
                                  : sum_by_ballots(c, array, flags, code);
  code += c.sync();
  code += assign(index, sums.inclusive - count);
  const int items = static_cast<int>(flags.size()), size = items * c.threads, layout = c.below(4);
  const int bytes = c.pick({2, 4, 4, 8}), spare = c.about(1);
  for (int item = 0; item < items; ++item) {
    const Expr flag = flags[item], rejected = c.thread() * items + item - index;
    const Expr partitioned = choose(flag, size + spare - sums.total + index, rejected + 1);
    const Expr slot = layout == 0 ? partitioned : layout == 1 ? size - index : index;
    const Statement write = store(c.at(array, slot, bytes), c.payload());
    const Expr guard = c.slip() ? c.pick({flags[0], Expr(Op::Either, {flag, c.divergent_condition()})}) : flag;
    code += layout == 0 ? write : c.when(guard, {write});
    code += assign(index, index + (c.slip() ? flags[0] : flag));
  }
  code += c.sync();
  code += c.consume(c.at(array, c.any_index(size), bytes));
  return code += c.sync();
}

}  // namespace syncprove::fuzz
