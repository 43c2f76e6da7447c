// The decisions and instructions from which Hopper kernels are built. These protocols break at a touch, so a kernel
// has at most one mistake, or rarely two: the generator counts the places where one could be made, and starts again.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "fuzz/choices.h"
#include "fuzz/hopper/target.h"
#include "fuzz/statements.h"

namespace syncprove::fuzz::hopper {

/// Consecutive whole warps.
struct Group {
  Expr first;  ///< Its first thread
  int size = 0;
  Expr barrier;  ///< The id of a named barrier of its own
};

inline constexpr int kMaxStages = 5;

class Builder : public Choices {
 public:
  /// `mistakes` holds the numbers of the calls of `errs` that say yes.
  Builder(uint64_t seed, const Dim3& block, const Target& target, std::set<int> mistakes);

  bool errs(const std::string& mistake);
  /// Whether to leave out what only the letter of the manual demands. Unless that is allowed, it is a mistake.
  bool cuts_corner(bool is_allowed, const std::string& mistake);
  /// `right`, or by mistake a step more or less.
  int amount(int right, int step, const std::string& mistake);
  Block unless_dropped(Block block, const std::string& name);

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
  Statement repeat(const Expr& counter, const Expr& count, Block body);
  Block sync_group(const Group& group);
  Block sync_cluster(bool is_relaxed = false);
  /// Initialises each mbarrier with its count, unless that is 0, and makes them known to the block or the cluster.
  Block initialize(const std::vector<int>& counts, bool for_cluster);
  Block wait(const Place& barrier, const Expr& parity);
  Statement arrive_in(const Expr& block_rank, const Place& barrier);
  Block proxy_fence();

  /// The prover's time grows with the square of a ring's length, so long ones are the rarer.
  int stages(int least) { return std::max(least, pick({1, 1, 2, 2, 2, 2, 2, 3, 3, 3, 4, kMaxStages})); }

  const Target target;
  /// Rare unless allowed, since the prover then tries all 32 lanes.
  const bool elects;
  const Expr rank = fresh_variable();
  const Expr warp = fresh_variable();
  int places_to_err = 0;
  std::vector<std::string> mistakes_made;

 private:
  std::set<int> mistakes_;
  bool is_dynamic_;
  int wait_style_;
  bool has_cluster_scope_ = false;
};

/// In `form`, $0, $1, ... stand for the places and then the values.
inline Statement assembly(std::string form, std::vector<Place> places = {}, std::vector<Expr> values = {}) {
  return {Kind::Assembly, 0, std::move(values), std::move(places), 0, std::move(form)};
}

/// The same after `count` results, which go to the variables from `first` on.
inline Statement assembly(const Expr& first, int count, std::string form, std::vector<Place> places = {},
                          std::vector<Expr> values = {}) {
  return {Kind::Assembly, first.value, std::move(values), std::move(places), count, std::move(form)};
}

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
