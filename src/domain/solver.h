// Decides, for one thread or a pair, whether conditions can hold together. It errs only towards "they can".
//
// Atoms become integer variables, tied to their operands by linear definitions. Each per-lane table becomes a
// parameter, so one elimination serves all threads: what remains are inequalities between known per-lane numbers.
#pragma once

#include <array>
#include <functional>
#include <unordered_map>

#include "domain/algebra.h"
#include "domain/linear_system.h"
#include "support/hash.h"

namespace syncprove::domain {

/// One of the two threads of a query.
struct Party {
  Conditions conditions;
  Value address = nullptr;  ///< If both parties have one, their accesses must overlap
  int64_t bytes = 0;
  /// The threads in question. A coefficient that is the same in all of them counts as a constant.
  LaneMask lanes;
};

/// What is left of a query: the pairs of threads that may satisfy it.
class LaneRelation {
 public:
  bool is_empty() const { return alternatives_.empty(); }
  bool is_total() const { return !alternatives_.empty() && alternatives_.back().empty(); }
  size_t size() const { return alternatives_.size(); }
  bool may_hold(unsigned first, unsigned second) const;

 private:
  friend class Query;
  friend class Solver;
  struct Parameter {
    const LaneTable* table;
    unsigned party;
  };
  std::vector<Parameter> parameters_;
  std::vector<std::vector<Linear>> alternatives_;
};

class Solver {
 public:
  explicit Solver(Algebra& algebra) : algebra_(algebra) {}

  /// `shared` says how close the two threads are: values of that level or a wider one are the same in both.
  LaneRelation relate(const std::array<Party, 2>& parties, Level shared);
  /// The same at a higher price: it also compares the multiples of one unknown, and divides by unknowns.
  LaneRelation relate_products(const std::array<Party, 2>& parties, Level shared);
  /// Includes every second thread that the relation may pair with this first one.
  LaneMask partners(const LaneRelation& relation, unsigned first);
  /// The lanes in which all conditions may hold.
  LaneMask possible_lanes(const Conditions& conditions);
  /// The same, for `condition` and those of `known` that bear on it.
  LaneMask possible_lanes(const Conditions& known, Value condition);
  bool proves(const Conditions& known, const LaneMask& lanes, Value condition) {
    return holds(known, condition) || (possible_lanes(known, algebra_.negate(condition)) & lanes).empty();
  }

  /// Whether the value stays in the range, in these lanes. It also draws on the width of each register.
  bool proves_within(const Conditions& known, const LaneMask& lanes, Value value, Range range);

  /// A count of steps taken, the same on every machine.
  uint64_t work() const { return work_; }

 private:
  const LaneMask& lanes_below(const LaneTable* table, __int128 limit);

  Algebra& algebra_;
  uint64_t work_ = 0;
  std::unordered_map<std::vector<uint32_t>, LaneMask, SequenceHash> known_lanes_;
  /// For each number in the table, from the least up: the lanes that have a smaller one.
  std::unordered_map<const LaneTable*, std::vector<std::pair<int64_t, LaneMask>>> levels_;
};

Value lies_within(Algebra& algebra, Value value, Range range);

/// The value's range, which must be short, narrowed by bisection.
Range proved_range(Algebra& algebra, Value value, const std::function<bool(Value)>& proves);

/// Whether the atom is a quotient or remainder by a number that is only known at run time.
bool is_run_time_division(const Atom& atom);

/// The conditions that share a symbol with `symbols`, directly or through others.
Conditions related_conditions(const Conditions& conditions, uint64_t symbols);

}  // namespace syncprove::domain
