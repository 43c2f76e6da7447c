// Which threads of one access can touch the same bytes as which threads of another.
//
// The known parts of the two addresses are compared lane by lane. Unknown terms that both share cancel; the others
// leave a stride and a range. What that cannot separate goes to the solver, and then to a split into cases, which makes
// stage indices such as `k % 3` concrete.
#pragma once

#include <map>
#include <unordered_map>

#include "domain/solver.h"
#include "support/hash.h"
#include "values/event_graph.h"

namespace syncprove::ordering {

using domain::Conditions;
using domain::LaneMask;
using domain::Level;
using domain::Value;

struct Footprint {
  Value address = nullptr;  ///< Null for all of memory
  int64_t bytes = 0;
  Value guard = nullptr;  ///< Only its possible lanes count
  Conditions conditions;
  bool has_all_facts = false;  ///< Even if there are none
};

/// For each thread of the first access: whom it may collide with.
struct Overlap {
  LaneMask far;   ///< Some thread of another warp. For these lanes `partners` may be incomplete
  LaneMask near;  ///< Only threads of its own warp, itself included
  std::vector<uint32_t> partners;
  std::array<unsigned, 2> example{};  ///< Two such threads, of different warps if possible

  bool empty() const { return far.empty() && near.empty(); }
  void add(unsigned first, unsigned second, unsigned lanes);
  void add_in_warp(unsigned first, uint32_t seconds, unsigned lanes);
};

/// The dearest means that a question needed.
enum class Tier : uint8_t { Strides, Solver, Cases, Products };

struct Queries {
  struct Record {
    Footprint first;
    Footprint second;
    Tier tier;
    const Overlap* overlap;
  };

  std::array<uint64_t, 4> apart{};  ///< By the Tier that showed it
  uint64_t overlapping = 0;
  bool ran_out_of_cases = false;
  bool keeps_records = false;
  std::vector<Record> records;
};

class OverlapFinder {
 public:
  OverlapFinder(domain::Algebra& algebra, domain::Solver& solver, std::span<const values::Ring> rings = {})
      : algebra_(algebra), solver_(solver), rings_(rings) {}

  /// `with_self` asks for a thread's collisions with itself as well.
  const Overlap& find(const Footprint& first, const Footprint& second, bool with_self);
  /// Bounds its memory, and so ends the life of earlier answers.
  void trim();
  /// For a graph so large that its plain questions alone would use up the limit on splitting into cases.
  /// What the solver has done so far no longer counts either.
  void allow_more_work(uint64_t steps) { std::tie(extra_work_, earlier_work_) = std::pair(steps, solver_.work()); }
  /// A count of steps, the solver's included, that is the same on every machine.
  uint64_t work() const { return work_ / kPairsPerUnit + solver_.work() - earlier_work_; }

  Queries queries;

 private:
  static constexpr uint64_t kPairsPerUnit = 16;
  using Pair = std::array<domain::Party, 2>;
  /// Which pairs of threads to consider: from those that share a `farthest` value to those that share a `nearest` one.
  struct Scope {
    Level farthest;
    Level nearest;
  };

  /// Returns false unless the addresses differ by a place in a ring.
  uint64_t splitting_budget() const;
  bool search_by_origins(const Footprint& first, const Footprint& second, bool with_self, Overlap& into);
  void search(const Pair& pair, Scope scope, int64_t& budget, Overlap& into);
  bool search_by_cases(const Pair& pair, Scope scope, int64_t& budget, Overlap& into);
  bool search_by_classes(const Pair& pair, Scope scope, int64_t& budget, Overlap& into);
  /// With one symbol for the choices in its address, whose sum has a shorter range than its terms show.
  domain::Party with_proved_range(domain::Party party);
  void widen_by_cases(const domain::Party& party, Value value, const Conditions& taken, domain::Range& range);
  Overlap enumerate(const Pair& pair, Scope scope, const domain::LaneRelation* relation);
  const std::vector<std::pair<int64_t, unsigned>>& sorted_lanes(const domain::LaneTable* table, int64_t modulus);

  domain::Algebra& algebra_;
  domain::Solver& solver_;
  std::span<const values::Ring> rings_;
  Tier tier_ = Tier::Strides;
  const Overlap* last_answer_ = nullptr;  ///< To the question at hand, if no more precise one is to follow
  int failed_attempts_ = 0;
  uint64_t work_ = 0;
  uint64_t splitting_limit_ = 0;
  uint64_t extra_work_ = 0;
  uint64_t earlier_work_ = 0;
  std::unordered_map<std::vector<uint32_t>, Overlap, SequenceHash> known_;
  std::map<std::pair<const domain::LaneTable*, int64_t>, std::vector<std::pair<int64_t, unsigned>>> sorted_;
};

}  // namespace syncprove::ordering
