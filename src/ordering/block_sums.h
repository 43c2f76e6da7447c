// Values as sums over the unknowns of all threads, followed through shuffles, ballots and shared memory. A prefix sum
// becomes `flag[0] + ... + flag[t - 1]`, whichever algorithm computed it. All arithmetic is modulo 2^32.
#pragma once

#include "ordering/forwarding.h"

namespace syncprove::ordering {

class BlockSums {
 public:
  /// An atom in one thread: the first of those that share it.
  struct Unknown {
    const domain::Atom* atom;
    unsigned lane;

    bool operator<(const Unknown& other) const {
      return std::pair(atom->id, lane) < std::pair(other.atom->id, other.lane);
    }
  };
  struct Sum {
    uint32_t constant = 0;
    std::map<Unknown, uint32_t> terms;
  };

  BlockSums(const values::Transfers& transfers, Forwarding& forwarding, domain::Algebra& algebra)
      : transfers_(transfers), forwarding_(forwarding), algebra_(algebra) {}

  static Unknown unknown(const domain::Atom* atom, unsigned lane);
  /// `to - from`, provided that both threads have computed their values.
  Sum difference(Held from, Held to);
  /// Twice the value, if every small unknown were in the middle of its range. It is only an estimate.
  uint64_t doubled_middle(Held held);
  uint64_t work() const { return work_ + forwarding_.work(); }

 private:
  /// Values whose sum equals the unknown wherever it is multiplied by `factor`; nothing if it is not followed.
  std::optional<std::vector<Held>> parts_of(Unknown unknown, uint32_t factor);
  std::optional<std::vector<Held>> counted_bits(Held bits, unsigned width);
  static void add(Sum& sum, Held held, uint32_t factor);

  const values::Transfers& transfers_;
  Forwarding& forwarding_;
  domain::Algebra& algebra_;
  std::map<Unknown, uint64_t> middles_;
  uint64_t work_ = 0;
};

}  // namespace syncprove::ordering
