// The second phase: follows one access forward through the event graph until every thread is ordered after it, and
// tests each access that it meets on the way.
//
// The walk tracks two programs at once, the original and an edited one. Checking asks what the original leaves
// unordered; editing asks what the original orders and the edit does not.
#pragma once

#include <functional>
#include <map>
#include <memory>

#include "ordering/overlap.h"
#include "ordering/relay.h"
#include "ordering/routes.h"

namespace syncprove::ordering {

/// A coarse walk is cheap and sees most kernels through. The others are for the accesses that it leaves in doubt.
enum class Precision : uint8_t {
  Addresses,  ///< Knows no conditions
  Guards,     ///< Knows those under which the two accesses run
  Paths,      ///< Also knows those of the branches between them
};

/// A fence or a strong access can make any global access visible to another block, or wait for one to be.
inline bool publishes(const values::Access& access) {
  return access.space == ir::Space::Global && access.strength != ir::Strength::Weak;
}

/// Adds an edited barrier to a sorted list.
inline void note_weakened(std::vector<uint32_t>& weakened, uint32_t point) {
  const auto place = std::lower_bound(weakened.begin(), weakened.end(), point);
  if (place == weakened.end() || *place != point) weakened.insert(place, point);
}

/// An access on its way through the graph.
struct Pending {
  Value address = nullptr;  ///< In terms of the symbols' current values
  LaneMask lanes;
  Conditions conditions;
  Order original;
  Order edited;
  int32_t age = -1;        ///< Of a copy: the groups committed after its own, or -1 before that is committed
  bool exited = false;     ///< Its thread has exited, and gets no credit from barriers any more
  bool exchanged = false;  ///< Its warp has since met: at an aligned instruction, or after a read in a shuffle or vote
  /// Holds in threads that ran a proxy fence when they were already ordered after it, if only the run says which.
  Value late_fencers = nullptr;

  // These are history, and do not tell two states apart.
  uint32_t turns = 0;
  uint32_t exact_turns = 0;
  std::vector<uint32_t> weakened;  ///< The edited barriers that it has passed
};

struct Collision {
  const Event& source;
  const Event& target;  ///< An access, or an exit that a copy is still in flight at
  const Pending& pending;
  bool crosses_warps;
  std::array<unsigned, 2> threads;
};

struct Question {
  const SyncPlan& plan;
  bool about_edit = false;
  /// Whether the order of two accesses can matter; the first one's address is in `Pending`.
  std::function<bool(const Pending&, const Event& source, const Event& target)> matters;
  /// Returns whether to go on along this path.
  std::function<bool(const Collision&)> on_collision;
  /// If set, a walk ends where this holds.
  std::function<bool(const Pending&)> is_settled;
  /// If set, is told of each wait that completes a copy in the edited program.
  std::function<void(uint32_t sync_point)> on_landing;
  /// The targets are those of the async proxy, and the source's thread must fence before it passes the order on. Unless
  /// it is about an edit, the question is then what is ordered but not fenced.
  bool across_proxies = false;
  /// One warp's wait for a matrix product speaks for its whole warpgroup, and an instruction that a whole warp must run
  /// together orders its lanes' ordinary accesses.
  bool trusts_warpgroups = false;
  /// If set, a walk about an edit ends at a checkpoint among roles where this holds.
  std::function<bool(EventId, const Pending&)> ends_at;
  /// One collision is all that is asked for.
  bool ends_at_collision = false;
  /// Across proxies, the fence may also be run by a thread that is already ordered after the source.
  bool trusts_late_fences = false;

  /// Whether only what the original orders is of interest.
  bool compares() const { return about_edit || across_proxies; }
};

class Walker {
 public:
  Walker(const ir::Kernel& kernel, const values::EventGraph& graph, domain::Algebra& algebra, domain::Solver& solver);

  /// Returns false if it ran out of budget, so that collisions may have been missed.
  bool walk(EventId source, const Question& question, Precision precision) {
    return walk({&source, 1}, question, precision);
  }
  /// For accesses that are alike. Collisions name the first, and only Precision::Addresses speaks for all.
  bool walk(std::span<const EventId> sources, const Question& question, Precision precision);
  /// For plain accesses that are alike but for their addresses, each of which is among those that `address` can be. It
  /// takes time linear in the graph, however many they are. The sources are sorted.
  bool walk_together(std::span<const EventId> sources, Value address, const Question& question);
  /// The accesses in order; among roles, where one instruction has many events, grouped by who touches what and how.
  const std::vector<std::vector<EventId>>& alike_accesses();
  /// Among roles, a walker of the condensed graph (condense.h), if there is one; else this one.
  Walker& condensed();
  bool may_rival(const Event& source, const Event& other, bool about_edit);
  /// The threads that ever make an access whose order with this one can matter.
  const values::Threads& rivals_of(const Event& source, bool about_edit, bool across_proxies);
  /// Whether an access of the async proxy may ever conflict with this one.
  bool meets_async_proxy(const Event& source);
  /// Whether an access can reach a place that is the same for the whole run.
  bool may_touch(const values::Access& place, const Event& access);
  Footprint footprint_of(const Event& access, Precision precision);
  const Routes& routes() const { return routes_; }
  Relay& relay() { return relay_; }
  /// Whether two threads can collide within one execution of an instruction.
  const Overlap& overlap_with_itself(const Event& access, Precision precision);
  /// A count of steps that is the same on every machine.
  uint64_t work() const { return steps_ / 4 + finder_.work() + (condensed_ ? condensed_->work() : 0); }
  /// Those about the whole graph. A condensed one only spares some.
  Queries& queries() { return finder_.queries; }
  bool has_stopped_refining() const;

  const values::EventGraph& graph() const { return graph_; }
  domain::Algebra& algebra() { return algebra_; }

 private:
  friend class Walk;

  /// The walk itself (walk.cpp). With `common_address`, it is that of `walk_together`.
  bool follow(std::span<const EventId> sources, const Question& question, Precision precision, uint64_t limit,
              Value common_address = nullptr);
  /// The accesses that are like one of another graph.
  const std::vector<EventId>& accesses_like(const Event& access);

  /// A quick test for two accesses at known offsets from one base, or from slots of a ring. Unless they are
  /// `at_one_time`, the ring may turn between them.
  bool lie_apart(Value address, int64_t bytes, const values::Access& other, bool at_one_time = true) const;
  Value guard_of(const LaneMask& lanes);
  /// Whether the loop that this event closes has a barrier or a commit.
  bool synchronizes(const Event& turn) const;
  /// In terms of the ring's new origin.
  Value rotated(Value value, const Event& rotation);
  /// A stand-in for the value that a symbol had some turns ago.
  Value past_value(const domain::Atom* symbol, uint32_t turn);

  const ir::Kernel& kernel_;
  const values::EventGraph& graph_;
  domain::Algebra& algebra_;
  domain::Solver& solver_;
  OverlapFinder finder_;
  Routes routes_;
  std::vector<uint32_t> syncs_before_;
  Relay relay_;
  std::optional<std::vector<std::vector<EventId>>> alike_;
  std::unordered_map<std::vector<uint32_t>, size_t, SequenceHash> group_of_;  ///< Into `alike_`, by signature
  std::map<ir::Space, std::vector<EventId>> firsts_;                          ///< Of each group
  std::optional<values::EventGraph> condensed_graph_;
  std::unique_ptr<Walker> condensed_;
  bool may_condense_ = graph_.has_roles;
  std::map<std::vector<uint32_t>, values::Threads> rivals_;
  std::map<LaneMask, Value> guards_;
  bool has_async_proxy_ = false;
  bool is_in_disorder_ = false;  ///< No look at its conflicts can prove the kernel
  uint64_t work_limit_ = 0;
  uint64_t steps_ = 0;
  uint64_t refining_work_ = 0;
  std::map<std::pair<uint32_t, uint32_t>, Value> past_values_;
  std::unordered_map<std::array<uint32_t, 3>, Value, SequenceHash> rotated_;
};

}  // namespace syncprove::ordering
