// The values of a run's threads. Most are the same in all threads, and are then held and computed once.
#pragma once

#include <span>
#include <vector>

#include "witness/unknown.h"

namespace syncprove::witness {

using ThreadList = std::span<const unsigned>;

class Registers {
 public:
  Registers(const ir::Kernel& kernel, unsigned threads);

  int64_t get(ir::ValueId id, unsigned thread) const {
    const Register& held = registers_[id];
    return held.own.empty() ? held.common : held.own[thread];
  }
  void set(ir::ValueId id, unsigned thread, int64_t value) {
    Register& held = registers_[id];
    if (held.own.empty()) held.own.assign(padded_, held.common);
    held.own[thread] = value;
    held.is_set = true;
    held.has_unknown |= is_unknown(value);
  }
  bool is_common(ir::ValueId id) const { return registers_[id].own.empty(); }
  void set_all(ir::ValueId id, ThreadList threads, int64_t value);
  /// `values` is by thread.
  void set_each(ir::ValueId id, ThreadList threads, const int64_t* values);
  /// Computes an operation in vectors. Returns false, having done nothing, if it has no such form or an unknown
  /// operand.
  bool apply(ir::ValueId id, const ir::Instruction& instruction, ThreadList threads);
  /// Gives all the block's phis at once the values that come from its predecessor number `from`.
  void enter(const ir::Kernel& kernel, const ir::Block& block, size_t from, ThreadList threads);

 private:
  struct Register {
    std::vector<int64_t> own;  ///< By thread; empty while all hold `common`
    int64_t common = kUnknown;
    bool is_set = false;
    bool has_unknown = false;  ///< In some thread that has set it
  };

  unsigned threads_;
  size_t padded_;
  std::vector<Register> registers_;
  std::vector<Register> arriving_;
  std::array<std::vector<int64_t>, 3> scratch_;
};

}  // namespace syncprove::witness
