// Which global objects the kernel's pointers lead to, as far as its arithmetic shows.
#pragma once

#include <vector>

#include "ir/kernel.h"

namespace syncprove::ir {

/// A bit for each pointer parameter and global variable, and another for all pointers that are loaded through it.
/// Objects may share a bit. An address in shared or local memory has none.
using Origins = uint64_t;
inline constexpr Origins kLoadedPointers = ~uint64_t{0} << 32;

class PointerOrigins {
 public:
  explicit PointerOrigins(const Kernel& kernel);

  /// Those of the address of a load, store or atomic.
  Origins of_access(const Instruction& access) const;
  /// Those of all writes.
  Origins written() const { return written_; }
  /// The parameters and variables that some write is seen to go through.
  Origins plainly_written() const { return plainly_written_; }

 private:
  Origins of_address(ValueId address) const;

  std::vector<uint64_t> of_value_;
  Origins written_ = 0;
  Origins plainly_written_ = 0;
};

}  // namespace syncprove::ir
