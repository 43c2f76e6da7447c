// Counting in shared memory. A tally is a run of increments, each of a cell that data picks:
//
//   ticket = atomicAdd(&count[digit], 1);        or, in cells of the thread's own,   ticket = count[digit][t]++;
//
// Whatever the data, the tickets of one cell are its first value plus different numbers below the cell's count.
#pragma once

#include <map>

#include "ordering/warp_counts.h"

namespace syncprove::ordering {

struct Increment {
  values::EventId event;
  Value address;
  Value guard;  ///< The threads that are counted
};

struct Tally {
  std::vector<Increment> increments;   ///< The last first
  values::EventId before = ir::kNone;  ///< The write that comes before them all
  Value base = nullptr;
  uint32_t bytes = 0;
  int64_t items = 0;
  /// The offsets from `base` that may be picked. Cells that share a word are scanned side by side, so they are in the
  /// order of their place in a word first.
  std::vector<int64_t> cells;

  std::optional<uint32_t> cell_at(int64_t offset) const;
};

/// The symbol, as a thread holds it, is the ticket of an increment plus `excess`.
struct TicketOrigin {
  values::EventId increment;
  Value excess;
};

class Tallies {
 public:
  /// `in_conflict` is by instruction.
  Tallies(const ir::Kernel& kernel, const values::EventGraph& graph, const values::Transfers& transfers,
          domain::Algebra& algebra, const std::vector<bool>& in_conflict);

  /// The last write to these variables before the event, if it is the same on every path; else kNone.
  values::EventId write_before(values::EventId event, uint64_t variables);
  /// The longest tally that ends with this write, or null.
  const Tally* ending_at(values::EventId write);
  std::optional<Increment> as_increment(values::EventId write);
  /// For a symbol in the value `user`.
  std::optional<TicketOrigin> origin_of(const domain::Atom* symbol, Value user);
  /// Whether the access is in no conflict, and so takes place in the order of the graph.
  bool is_plain(const values::Event& access) const;
  /// The terms that the whole block shares.
  Value base_of(Value address);

 private:
  /// The load whose value the store raises by 1, or null.
  const domain::Atom* raised_by(values::EventId store);
  /// Whether a barrier keeps all later atomic operations away from the tally's.
  bool is_closed(const Tally& tally) const;
  bool list_cells(Tally& tally) const;

  const ir::Kernel& kernel_;
  const std::vector<values::Event>& events_;
  const values::Transfers& transfers_;
  domain::Algebra& algebra_;
  const std::vector<bool>& in_conflict_;
  std::map<uint64_t, std::vector<values::EventId>> writes_before_;
  std::map<values::EventId, std::optional<Tally>> tallies_;
  std::map<values::EventId, std::optional<WarpCount>> warp_counts_;
  std::map<const domain::Atom*, values::EventId> raised_loads_;
  bool has_listed_raised_loads_ = false;
};

}  // namespace syncprove::ordering
