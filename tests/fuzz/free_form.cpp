#include "fuzz/free_form.h"

#include "fuzz/statements.h"

namespace syncprove::fuzz {
namespace {

/// Variables stay small and not negative, so that accesses stay in bounds.
class Improviser {
 public:
  explicit Improviser(Choices& choices)
      : c(choices),
        variables_{c.fresh_variable(), c.fresh_variable()},
        array_(c.exchange_array()),
        usual_form_(c.below(kIndexForms)),
        uses_copies_(is_shared(array_) && c.percent(30)) {}

  Block program() {
    Block code;
    if (c.percent(50)) code += update();
    code += sequence(0, c.between(3, 6));
    if (uses_copies_) code += wait_groups(-1);
    return code;
  }

 private:
  static constexpr int kIndexForms = 8;
  static constexpr int kMaxDepth = 2;

  Expr any_variable() { return variables_[c.percent(70) ? 0 : c.below(variables_.size())]; }

  Expr index() {
    Expr t = c.thread();
    const Expr v = any_variable();
    switch (c.percent(85) ? usual_form_ : c.below(kIndexForms)) {
      case 0:
      case 1: return t + v;
      case 2: return t ^ (v & c.pick({1, 31, 63}));
      case 3: return c.modulo(t + v, c.threads);
      case 4: return (v & 1) * c.threads + (c.percent(50) ? t : c.threads - 1 - t);
      case 5: return apply(Op::Min, v, 7) * c.threads + (c.percent(50) ? t : t ^ 1);
      case 6: return t * 4 + apply(Op::Min, v, c.pick({3, 3, 4}));
      default: return t;
    }
  }

  Expr condition() {
    const Expr v = any_variable();
    if (c.percent(45))
      return c.pick({v & 1, equal(v, c.below(3)), v < c.between(1, 3), v < parameter(0), v < any_variable()});
    return c.percent(55) ? c.uniform_condition() : c.divergent_condition();
  }

  Block access() {
    if (uses_copies_ && c.percent(40))
      return {{Kind::Copy, 0, {}, {c.at(array_, index()), c.at(Array::In, c.thread())}}};
    if (c.percent(15)) {
      const Expr owner = c.percent(60) ? any_variable() : Expr(0);
      return {c.when(equal(c.thread(), owner), {store(c.at(array_, c.below(2)), c.payload())})};
    }
    return c.percent(55) ? Block{store(c.at(array_, index()), c.payload())} : c.consume(c.at(array_, index()));
  }

  Block update() {
    const Expr v = any_variable();
    const Expr w = any_variable();
    const Statement keep_small = assign(v, v & 3);
    switch (c.below(12)) {
      case 0:
      case 1: return {assign(v, v + c.pick({1, 1, 2, c.threads}))};
      case 2: return {assign(v, v ^ 1)};
      case 3: return {assign(v, c.pick<Expr>({c.below(3), c.uniform(), w}))};
      case 4: return {assign(v, choose(condition(), w, c.below(3)))};
      case 5: return {c.when(condition(), {assign(v, c.below(3))})};
      case 6: return {load(v, c.at(Array::Control, c.pick({w, c.uniform(), c.quotient(c.thread(), 32)}))), keep_small};
      case 7: return {load(v, c.at(array_, c.below(2))), keep_small};
      case 8: return {collective(Kind::Shuffle, v, "idx", {c.pick({w, c.quotient(c.thread(), 32)}), 0})};
      case 9: return {{Kind::Atomic, v.value, {1}, {c.at(Array::SharedB, 1000)}, 0, "add"}, keep_small};
      case 10: return {assign(v, c.modulo(v + 1, 3))};
      default: {
        const Expr saved = c.fresh_variable();
        return {assign(saved, variables_[0]), assign(variables_[0], variables_[1]), assign(variables_[1], saved)};
      }
    }
  }

  Block synchronization() {
    if (uses_copies_ && c.percent(60)) {
      return c.pick<Block>({{commit()}, {wait_groups(c.below(3))}, {commit(), wait_groups(c.below(2))}});
    }
    return {c.percent(85) ? barrier() : warp_barrier()};
  }

  /// The counter stays in use after the loop, where it tells when each thread left.
  Block repetition(int depth) {
    const Expr i = c.fresh_variable();
    const Expr trips = c.percent(75) ? c.trip_count() : c.pick({c.thread() & 3, any_variable() & 3});
    c.uniforms.push_back(i);
    Block body = sequence(depth + 1, c.between(1, 4));
    if (c.percent(25)) {
      const Statement jump = c.when(condition(), {{c.pick({Kind::Break, Kind::Break, Kind::Continue, Kind::Return})}});
      body.insert(body.begin() + c.below(body.size() + 1), jump);
    }
    c.uniforms.pop_back();
    Block code{c.loop(i, 0, i < trips, i + 1, body)};
    if (c.percent(30)) code += assign(any_variable(), i);
    return code;
  }

  Block sequence(int depth, int length) {
    Block code;
    for (; length > 0; --length) {
      const int choice = c.below(depth < kMaxDepth ? 100 : 78);
      if (choice < 32) {
        code += access();
      } else if (choice < 54) {
        code += update();
      } else if (choice < 78) {
        code += synchronization();
      } else if (choice < 92) {
        code += repetition(depth);
      } else {
        const Block taken = sequence(depth + 1, c.between(1, 2));
        code += c.when(condition(), taken, c.percent(30) ? sequence(depth + 1, 1) : Block{});
      }
    }
    return code;
  }

  Choices& c;
  std::array<Expr, 2> variables_;
  Array array_;
  int usual_form_;
  bool uses_copies_;
};

}  // namespace

Block free_form(Choices& c) { return Improviser(c).program(); }

}  // namespace syncprove::fuzz
