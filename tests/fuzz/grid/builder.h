// Indices and accesses for kernels on a whole grid.
#pragma once

#include <set>
#include <string>

#include "fuzz/mistakes.h"
#include "fuzz/statements.h"

namespace syncprove::fuzz::grid {

class Builder : public Fallible {
 public:
  Builder(uint64_t seed, const Dim3& block, std::set<int> mistakes) : Fallible(seed, block, std::move(mistakes)) {}

  /// Numbers the blocks through all the dimensions that the kernel's grid has.
  Expr block_number();
  Expr block_count() const;
  /// Numbers the threads of the grid.
  Expr global_thread();
  /// The thread's place along one axis of the grid.
  Expr coordinate(int axis);
  /// `index < extent`, or by mistake one more or no bound at all.
  Expr within(const Expr& index, const Expr& extent);
  /// Between rows of that extent: itself, or n2, which needs a condition.
  Expr pitch(const Expr& extent);

  Place data(const Expr& index) const { return {Array::Out, index, bytes_, addressing_}; }
  Place word(Array array, const Expr& index) const { return {array, index, 4, addressing_}; }
  /// Differs between all threads of the grid, and depends on all that the thread has loaded.
  Expr value();
  /// Writes the element, perhaps from its old value or from an input.
  Block update(const Expr& index);
  /// Stores what the thread has loaded where no other does.
  Statement keep_result();
  /// A block barrier, or by mistake less.
  Block order_block(const std::string& name);
  /// Runs `body` if `condition` holds, or returns if it does not.
  Block guarded(const Expr& condition, Block body);

  const int dimensions = pick({1, 1, 1, 1, 1, 2, 2, 3});

 private:
  Expr linear_block(bool may_err);

  int bytes_ = pick({4, 4, 4, 4, 4, 2, 8, 16});
  Addressing addressing_ =
      pick({Addressing::WideSigned, Addressing::WideSigned, Addressing::WideUnsigned, Addressing::Generic});
};

inline Expr block_index(int axis) { return {Op::BlockId, axis}; }
inline Expr grid_size(int axis) { return {Op::GridSize, axis}; }

}  // namespace syncprove::fuzz::grid
