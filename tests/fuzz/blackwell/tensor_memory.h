// The tcgen05 instructions. An address is a kernel's expression; `base` is that of its allocation.
#pragma once

#include <optional>

#include "fuzz/blackwell/builder.h"

namespace syncprove::fuzz::blackwell {

/// The columns that one product writes at most.
inline constexpr int kRegionColumns = 32;
/// The bytes of B in each block, and of an A whose groups of rows all lie in one place.
inline constexpr int kOperandBytes = 512;

/// Where a product finds A.
struct OperandA {
  std::optional<Place> place;  ///< In shared memory
  bool is_whole = false;       ///< There it takes 32 bytes for each row, and not just `kOperandBytes`
  Expr address;                ///< Otherwise, in tensor memory
};

class TensorMemory {
 public:
  /// Warp `owner` allocates and frees at least that many columns.
  TensorMemory(Builder& builder, int least_columns, int owner);

  /// Allocates, initialises the builder's rings, and tells every thread `base`.
  Block start();
  /// For all threads, or for the owner's alone.
  Block free();

  /// For a warp, on its own lanes. `columns` is 8 or 16. With `half`, 0 or 1, only those 16 lanes are moved.
  Block load(const Expr& address, int columns, std::optional<int> half = std::nullopt);
  Block store(const Expr& address, int columns);
  Block await(bool stores);

  /// For one thread.
  Statement multiply(const Expr& sums, const OperandA& a, const Place& b, const Expr& accumulates);
  Statement copy(const Expr& address, const Place& source);
  /// The arrival goes to the blocks of the pair, or with `to_cluster` to all.
  Block commit(const Place& barrier, bool to_cluster = false);

  int rows_in_block() const { return rows_; }
  int sum_columns() const { return builder_.is_paired && rows_ == 128 ? kRegionColumns : kRegionColumns / 2; }

  const Expr base;

 private:
  Block allocate(int slot, int columns);
  Block deallocate(const Expr& address, int columns);
  Expr in_own_lanes(const Expr& address) const;
  std::string descriptor(const std::string& name, int operand, bool is_whole) const;

  Builder& builder_;
  int owner_;
  int columns_;
  int rows_;
  int layout_;
  bool has_spare_;  ///< A second allocation, which is only freed
  std::string group_;
  Expr spare_;
};

}  // namespace syncprove::fuzz::blackwell
