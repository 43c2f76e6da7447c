// The state of the first phase. A branch that is unknown but the same for all threads forks the World; one on which
// threads may disagree splits a Group.
#pragma once

#include <tuple>
#include <vector>

#include "domain/algebra.h"
#include "domain/arithmetic.h"
#include "values/event_graph.h"

namespace syncprove::values {

/// Which threads a group holds, as sides of earlier splits. When both sides of a split are together again, they are
/// replaced by what was split, so that threads reconverge exactly and with no reasoning about conditions.
struct Membership {
  Value guard = nullptr;
  std::vector<uint32_t> sides;
};

class Splits {
 public:
  explicit Splits(domain::Algebra& algebra) : algebra_(algebra) {}

  /// A set of threads with no known relation to earlier ones.
  Membership root(Value guard);
  /// The threads for which the condition holds, and the rest.
  std::array<Membership, 2> split(const Membership& whole, Value condition);
  Membership join(const Membership& a, const Membership& b);

 private:
  struct Split {
    Membership whole;
    std::array<Value, 2> guards;
  };

  domain::Algebra& algebra_;
  std::vector<Split> splits_;
};

/// Threads that are at the same instruction.
struct Group {
  enum class State : uint8_t { Running, AtBackEdge, AtWarpBarrier, AtBarrier };
  ir::BlockId block = 0;
  uint32_t offset = 0;  ///< Into the block's body
  State state = State::Running;
  Membership members;
  Conditions known;
  std::vector<Value> values;  ///< By slot

  Value guard() const { return members.guard; }
  auto position() const { return std::tuple(state, block, offset); }
};

struct World {
  std::vector<Group> groups;   ///< Sorted by position
  std::vector<EventId> tails;  ///< The events that the next one follows
  LaneMask absent;             ///< Threads that may be waiting outside the loop that is being analysed
  /// What preconditions have shown about the launch, such as n = 256 * (n / 256), to be applied in order.
  std::vector<std::pair<const domain::Atom*, Value>> rewrites;
};

/// Applies those of the world's rewrites that are about a product, which only a multiplication brings in.
Value rewrite_products(domain::Algebra& algebra, const World& world, Value value, unsigned width);

/// A polynomial that was taken for a register's number, and what was known there.
struct TakenFit {
  ir::ValueId instruction = 0;
  domain::Fit fit;
  bool must_hold = false;  ///< It may not be assumed
  Value guard = nullptr;
  Conditions known;
};

/// Records events, and can take them back when a guess about a loop fails.
class Recorder {
 public:
  struct Mark {
    size_t events;
    size_t problems;
    size_t fits;
  };

  Recorder() { graph.events.emplace_back(); }

  EventId add(World& world, Event event);
  void assume(World& world, Conditions conditions);
  void link(const std::vector<EventId>& tails, EventId to);
  void report(Problem problem);
  void note_doubtful_path(const Conditions& known);
  void rely(Premise premise, ir::SiteId site, std::string detail = {}) {
    graph.reliances.insert({premise, site, std::move(detail)});
  }
  /// The `number` of a Census of these threads.
  uint32_t census(Threads living);
  Mark mark() const { return {graph.events.size(), graph.problems.size(), fits.size()}; }
  /// `world` is as it was at the mark.
  void roll_back(Mark mark, const World& world);

  EventGraph graph;
  std::vector<TakenFit> fits;
  std::vector<bool> is_assumed_to_fit;  ///< By value, for the fits that are too many to keep
  uint8_t block = 0;                    ///< The rank of the threads whose events are being added
};

/// Thrown when the analysis cannot go on.
struct GiveUp {
  ir::SiteId site;
  std::string reason;
};

}  // namespace syncprove::values
