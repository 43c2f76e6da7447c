// What Blackwell kernels need beyond Hopper's instructions, apart from tensor memory itself.
#pragma once

#include "fuzz/hopper/builder.h"
#include "fuzz/hopper/ring.h"

namespace syncprove::fuzz::blackwell {

using hopper::arrive;
using hopper::arrive_expecting;
using hopper::Cursor;

inline constexpr int kMaxStages = 7;

/// The first of each ring's mbarriers.
enum Mbarriers : uint8_t {
  kFull = 0,
  kEmpty = kFull + kMaxStages,
  kSumsFull = kEmpty + kMaxStages,
  kSumsEmpty = kSumsFull + 2,
  kAnswerFull = kSumsEmpty + 2,
  kAnswerEmpty = kAnswerFull + 2,
  kMbarriers = kAnswerEmpty + 2,
};

class Builder : public hopper::Builder {
 public:
  using hopper::Builder::Builder;

  Place address_slot(int allocation) const { return staging(allocation, 4); }
  Place answer(const Expr& slot) const { return staging(slot + 2, 16); }
  Place role_byte(const Expr& of_warp) const { return staging(of_warp + 64, 1); }

  /// Notes the count with which `initialize_rings` starts each mbarrier of a ring.
  void add_ring(Mbarriers first, int slots, int count, const std::string& name);
  Block initialize_rings() { return initialize(counts_, target.cluster > 1); }
  /// A tcgen05 fence, in the kernels that have them. Nothing depends on it.
  Block fence(const char* side) const;
  /// Orders the block, or with `spans_cluster` the cluster.
  Block meet(bool spans_cluster, const std::string& name);
  /// Declares `far`, the address of the place $`operand` in the even block of the pair. It may use the value `rank`,
  /// which is operand `rank_operand`.
  std::string in_even_block(int operand, int rank_operand) const;
  Statement arrive_in_even_block(const Place& barrier) const;
  Expr is_even_block() const { return equal(rank & 1, 0); }

  const bool is_paired = target.cluster > 1 && percent(70);

 private:
  std::vector<int> counts_ = std::vector<int>(kMbarriers);
  bool has_fences_ = percent(50);
  bool clears_peer_bit_ = percent(60);
};

/// The waits of one role on a ring. Some test the next stage a step early, and then wait only if that failed.
class Waiter {
 public:
  Waiter(Builder& builder, const Cursor& cursor, Mbarriers ring, bool starts_free, const std::string& name);

  /// Goes before the first wait, and after each advance of the cursor.
  Block peek() const;
  Block wait() const;

 private:
  Builder& builder_;
  Place barrier_;
  Expr parity_;
  std::string name_;
  bool peeks_;
  Expr passed_;
};

}  // namespace syncprove::fuzz::blackwell
