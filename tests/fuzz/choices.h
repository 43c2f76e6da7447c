// The random decisions from which idioms are assembled. Each has a right answer, which it gives unless it "slips" and
// gives a near miss instead. Kernels with a slip or two are the ones that tell a sound prover from an unsound one: they
// are wrong only for some thread, iteration or parameter, or are right after all.
#pragma once

#include <vector>

#include "fuzz/kernel.h"
#include "fuzz/magnitudes.h"
#include "oracle/random.h"

namespace syncprove::fuzz {

class Choices : public oracle::Random {
 public:
  Choices(uint64_t seed, const Dim3& block, int slip_percent);

  bool slip() { return percent(slip_percent_); }
  /// For the one mistake that an idiom is about.
  bool likely_slip() { return slip_percent_ != 0 && percent(60); }
  /// `right`, or on a slip a neighbour of it.
  int about(int right) { return slip() ? right + pick({-1, 1}) : right; }
  Expr fresh_variable() { return variable(next_variable_++); }

  /// The linear index of the thread in its block.
  Expr thread();
  Expr lane();
  Expr thread_count();
  /// A small number, not negative, that all threads agree on.
  Expr uniform();
  Expr trip_count();
  /// For `x` that is not negative; signed or unsigned, and by bit operations where `n` allows.
  Expr modulo(const Expr& x, int n);
  Expr quotient(const Expr& x, int n);
  /// Maps [0, n) onto itself.
  Expr permute(const Expr& x, int n);
  /// Any value in [0, n).
  Expr any_index(int n);
  /// An arbitrary expression over the thread, the parameters and the counters.
  Expr arithmetic(int depth);
  /// A value worth storing: it depends on the thread and on all that it has loaded.
  Expr payload();

  Expr uniform_condition();
  Expr divergent_condition();

  Array shared_array();
  /// Mostly shared, at times global.
  Array exchange_array();
  int access_bytes() { return pick({4, 4, 4, 4, 4, 1, 2, 8, 16}); }
  Place at(Array array, const Expr& index, int bytes = 4);

  /// Loads the place and folds it into the thread's result.
  Block consume(const Place& place);
  /// Orders the whole block.
  Block sync();
  Statement when(const Expr& condition, Block body, Block otherwise = {});
  Statement loop(const Expr& counter, const Expr& first, const Expr& condition, const Expr& next, Block body);

  const Dim3 block;
  const int threads;
  std::vector<Expr> uniforms;  ///< The counters and loaded values in scope that `uniform` may give
  bool is_in_function = false;
  bool has_lost_threads = false;  ///< Some may have returned, so no idiom can count on whole warps

 private:
  Expr collide(const Expr& x, int n);
  Block weak_sync();

  int slip_percent_;
  int next_variable_ = kArgument + 1;
  bool reads_block_size_;
  Addressing addressing_;
};

}  // namespace syncprove::fuzz
