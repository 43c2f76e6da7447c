// The decisions and instructions from which Hopper kernels are built.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "fuzz/hopper/target.h"
#include "fuzz/mistakes.h"
#include "fuzz/statements.h"

namespace syncprove::fuzz::hopper {

/// Consecutive whole warps.
struct Group {
  Expr first;  ///< Its first thread
  int size = 0;
  Expr barrier;  ///< The id of a named barrier of its own
};

inline constexpr int kMaxStages = 5;

class Builder : public Fallible {
 public:
  Builder(uint64_t seed, const Dim3& block, const Target& target, std::set<int> mistakes);

  /// Tiles, mbarriers and the buffers of the epilogue each have a region, indexed in units of `bytes`.
  Place tile(const Expr& index, int bytes) const;
  Place mbarrier(const Expr& index) const;
  Place staging(const Expr& index, int bytes) const;
  static Place global(Array array, const Expr& index, int bytes) {
    return {array, index, bytes, Addressing::WideSigned};
  }

  /// Defines `rank` and `warp`.
  Block prologue();
  /// Runs `body` in one lane of the warp, always the same one. With `by_number` that is lane 0 whatever is elected.
  Block in_leader(Block body, bool by_number = false);
  Block in_leader_of(const Group& group, Block body, bool by_number = false);
  Block sync_group(const Group& group);
  Block sync_cluster(bool is_relaxed = false);
  /// Initialises each mbarrier with its count, unless that is 0, and makes them known to the block or the cluster.
  Block initialize(const std::vector<int>& counts, bool for_cluster);
  /// Sets `passed` to whether the phase is over.
  Statement test(const Expr& passed, const Place& barrier, const Expr& parity) const;
  Block wait(const Place& barrier, const Expr& parity);
  Statement arrive_in(const Expr& block_rank, const Place& barrier);
  Block proxy_fence();
  /// The modifiers of an arrival in another block.
  const char* remote_ordering() const { return has_cluster_scope_ ? ".release.cluster" : ""; }

  /// The prover's time grows with the square of a ring's length, so long ones are the rarer.
  int stages(int least) { return std::max(least, pick({1, 1, 2, 2, 2, 2, 2, 3, 3, 3, 4, kMaxStages})); }

  const Target target;
  /// Rare unless allowed, since the prover then tries all 32 lanes.
  const bool elects;
  const Expr rank = fresh_variable();
  const Expr warp = fresh_variable();

 private:
  std::string test_opcode() const;

  bool is_dynamic_;
  int wait_style_;
  bool has_cluster_scope_ = false;
};

/// Declares `name`, a matrix descriptor of the place `operand` with these further fields, built in halves or whole.
/// Each slice lies 32 bytes further on.
std::string describe_matrix(const std::string& name, int operand, uint64_t fields, int slice, bool in_halves);

inline Statement arrive(const Place& barrier) {
  return assembly("mbarrier.arrive.shared::cta.b64 _, [$0];", {barrier});
}

inline Statement arrive_expecting(const Place& barrier, int bytes) {
  return assembly("mbarrier.arrive.expect_tx.shared::cta.b64 _, [$0], $1;", {barrier}, {bytes});
}

inline Statement named_barrier(const std::string& opcode, const Expr& id, int threads) {
  return assembly(opcode + " $0, $1;", {}, {id, threads});
}

}  // namespace syncprove::fuzz::hopper
