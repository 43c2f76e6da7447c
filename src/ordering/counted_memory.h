// What shared memory holds after a tally and whatever sums were taken of its counts, through shuffles and further
// stores. Only accesses that are in no conflict are followed, since those happen in the order of the event graph.
#pragma once

#include "ordering/count_forms.h"
#include "ordering/tallies.h"

namespace syncprove::ordering {

/// All its questions may throw NoCountForm.
class CountedMemory {
 public:
  using Bindings = std::span<const std::pair<const domain::Atom*, CountForm>>;

  CountedMemory(const ir::Kernel& kernel, const values::EventGraph& graph, const values::Transfers& transfers,
                domain::Algebra& algebra, Tallies& tallies)
      : kernel_(kernel), events_(graph.events), transfers_(transfers), algebra_(algebra), tallies_(tallies) {}

  /// The one tally whose counts the forms are about: the first that was met, or null.
  const Tally* counted() const { return counted_; }
  /// Makes it that one.
  void count(const Tally& tally);
  /// As a signed number, what lies at `base + offset` in these variables once `write` is done.
  CountForm number_at(values::EventId write, uint64_t variables, Value base, int64_t offset, unsigned bytes);
  /// For a value that depends on the thread only through the symbols that are bound.
  CountForm evaluate(Value value, Bindings bindings);
  uint64_t work() const { return work_; }

 private:
  static constexpr unsigned kAnyLane = ir::kNone;

  /// The write that a byte is from. The lane is kAnyLane if a tally has raised it, or if it is not known.
  struct Source {
    values::EventId write = ir::kNone;
    unsigned lane = kAnyLane;

    bool operator==(const Source&) const = default;
  };
  /// Memory at one time. Writes are entered from the last on, as far as has been needed.
  struct Snapshot {
    uint64_t variables;
    Value base;
    values::EventId next;
    std::vector<Source> bytes;
  };

  int64_t items() const { return counted_ != nullptr ? counted_->items : 0; }
  Snapshot& snapshot(values::EventId write, uint64_t variables, Value base);
  void enter_next(Snapshot& memory);
  Source source_of(Snapshot& memory, int64_t offset);
  /// As an unsigned number.
  CountForm content(Snapshot& memory, int64_t offset, unsigned bytes);
  CountForm in_lane(Value value, unsigned lane, Bindings bindings = {});
  CountForm of_atom(const domain::Atom* atom, unsigned lane, Bindings bindings);
  const CountForm& of_symbol(const domain::Atom* symbol, unsigned lane);

  const ir::Kernel& kernel_;
  const std::vector<values::Event>& events_;
  const values::Transfers& transfers_;
  domain::Algebra& algebra_;
  Tallies& tallies_;
  const Tally* counted_ = nullptr;
  std::map<std::tuple<values::EventId, uint64_t, uint32_t>, Snapshot> snapshots_;
  std::unordered_map<uint64_t, CountForm> symbols_, stored_;
  unsigned depth_ = 0;
  uint64_t work_ = 0;
};

}  // namespace syncprove::ordering
