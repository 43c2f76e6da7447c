#include "ordering/scatter.h"

#include <numeric>
#include <set>

#include "ir/closure.h"
#include "ordering/block_sums.h"
#include "ordering/counting_sort.h"
#include "ordering/ranks.h"

namespace syncprove::ordering {
namespace {

using domain::Atom;
using domain::Range;
using ir::Op;

constexpr uint64_t kMaxScatterWork = 20'000'000;
constexpr size_t kMaxStoresInRow = 128;
/// A row that is no longer than this cannot wrap round and meet itself.
constexpr int64_t kMaxRowBytes = INT32_MAX;
constexpr int64_t kMaxRecordBytes = 64;
/// Bounds the depth to which an estimate recurses.
constexpr ptrdiff_t kMaxTransfers = 4096;

/// By instruction: whether it is a store to shared memory whose address depends on other threads' values.
std::vector<bool> find_scatters(const ir::Kernel& kernel) {
  std::vector<std::vector<ir::ValueId>> users(kernel.instructions.size());
  std::vector<ir::ValueId> received;
  for (ir::ValueId id = 0; id < users.size(); ++id) {
    const ir::Instruction& instruction = kernel[id];
    const bool is_shared = ir::is_access(instruction.op) && instruction.memory.space == ir::Space::Shared;
    if (instruction.op == Op::Shuffle || instruction.op == Op::Ballot ||
        ((instruction.op == Op::Load || instruction.op == Op::Atomic) && is_shared))
      received.push_back(id);
    if (instruction.op == Op::Store && is_shared && !instruction.memory.by_warp) {
      users[instruction.operands[0]].push_back(id);
    } else if (!ir::has_effect(instruction.op)) {
      for (const ir::ValueId operand : instruction.operands) users[operand].push_back(id);
    }
  }
  std::vector<bool> scatters = closure(kernel, std::move(received), [&](ir::ValueId id, auto& work) {
    work.insert(work.end(), users[id].begin(), users[id].end());
  });
  for (ir::ValueId id = 0; id < users.size(); ++id) scatters[id] = scatters[id] && kernel[id].op == Op::Store;
  return scatters;
}

bool is_between(const std::vector<bool>& stores, const Conflict& conflict) {
  return conflict.kind == Conflict::Kind::Race && stores[conflict.first] && stores[conflict.second];
}

/// Whether nothing but barriers orders the threads, so that the order of events is that of conflict-free accesses.
bool has_only_barriers(const values::EventGraph& graph) {
  const auto is_harmless = [](const values::Problem& problem) {
    return problem.kind == values::Problem::Kind::ExitBeforeBarrier ||
           problem.kind == values::Problem::Kind::PossibleOverrun;
  };
  const auto is_plain = [](const Event& event) {
    if (event.kind == Event::Kind::Access && event.access.by_async_proxy) return false;
    using enum Event::Kind;
    constexpr std::array kPlain{Junction, Assume,      Turn,     Access, Commit,    Wait,
                                Barrier,  WarpBarrier, Exchange, Exit,   ProxyFence};
    return std::find(kPlain.begin(), kPlain.end(), event.kind) != kPlain.end();
  };
  return graph.is_complete && std::all_of(graph.problems.begin(), graph.problems.end(), is_harmless) &&
         std::all_of(graph.events.begin(), graph.events.end(), is_plain);
}

/// Stores that no barrier separates.
struct Row {
  std::vector<EventId> stores;
  bool spans_iterations = false;  ///< Then one symbol stands for several values
};

std::vector<Row> find_rows(const std::vector<Event>& events, const std::vector<bool>& suspects, uint64_t& work) {
  const auto is_suspect = [&](EventId id) {
    return events[id].kind == Event::Kind::Access && suspects[events[id].instruction];
  };
  std::vector<Row> rows(events.size());
  std::vector<EventId> row_of(events.size());
  std::iota(row_of.begin(), row_of.end(), 0);
  for (EventId id = 0; id < events.size(); ++id) {
    if (is_suspect(id)) rows[id].stores = {id};
  }
  const auto join = [&](EventId first, EventId second, bool turned) {
    Row &into = rows[row_of[first]], &other = rows[row_of[second]];
    into.spans_iterations |= turned || other.spans_iterations;
    if (&into == &other) return;
    for (const EventId store : other.stores) row_of[store] = row_of[first];
    into.stores.insert(into.stores.end(), other.stores.begin(), other.stores.end());
    other.stores.clear();
  };
  for (EventId first = 0; first < events.size() && work < kMaxScatterWork; ++first) {
    if (!is_suspect(first)) continue;
    // An event, whether a loop has turned, and whether the storing thread may have exited: then no barrier counts.
    using State = std::tuple<EventId, bool, bool>;
    std::set<State> seen;
    for (std::vector<State> pending{{first, false, false}}; !pending.empty(); ++work) {
      const auto [id, turned, exited] = pending.back();
      pending.pop_back();
      const Event& event = events[id];
      if (is_suspect(id) && (event.access.variables & events[first].access.variables) != 0) join(first, id, turned);
      if (event.kind == Event::Kind::Barrier && !exited) continue;
      for (const EventId next : event.next) {
        const State after{next, turned || event.kind == Event::Kind::Turn, exited || event.kind == Event::Kind::Exit};
        if (seen.insert(after).second) pending.push_back(after);
      }
    }
  }
  std::erase_if(rows, [](const Row& row) { return row.stores.empty(); });
  return rows;
}

class RowProver {
 public:
  RowProver(const values::EventGraph& graph, const values::Transfers& transfers, BlockSums& sums,
            domain::Algebra& algebra, domain::Solver& solver)
      : events_(graph.events), transfers_(transfers), sums_(sums), algebra_(algebra), solver_(solver) {}

  bool is_disjoint(const Row& row, bool by_cases) {
    if (row.spans_iterations || row.stores.size() > kMaxStoresInRow) return false;
    for (const EventId store : row.stores) add_store(store, by_cases);
    const std::vector<Slot> slots = sorted_slots();
    // After an exclusive sum, a store makes the next address larger; after an inclusive one, its own.
    bool exclusive = true, inclusive = true;
    int64_t length = 0;
    for (size_t i = 1; i < slots.size(); ++i) {
      const Slot &lower = slots[i - 1], &upper = slots[i];
      const BlockSums::Sum step = sums_.difference(lower.address(), upper.address());
      const Range range = range_of(step);
      if (range.high > kMaxRowBytes - length - 2 * kMaxRecordBytes || sums_.work() + solver_.work() > kMaxScatterWork)
        return false;
      length += std::max<int64_t>(range.high, 0);
      if (range.low >= largest_) continue;
      if (range.low < 0 && !reaches(step, lower.lane, {}, 0) && !reaches(step, upper.lane, {}, 0)) return false;
      exclusive = exclusive && reaches(step, lower.lane, lower.record->conditions, lower.record->bytes);
      inclusive = inclusive && reaches(step, upper.lane, upper.record->conditions, largest_);
      if (!exclusive && !inclusive) return false;
    }
    return true;
  }

 private:
  /// Bytes that a thread stores only if the conditions hold.
  struct Record {
    Value address;
    int64_t bytes;
    Value guard;
    Conditions conditions;
  };
  struct Slot {
    const Record* record;
    unsigned lane;
    int32_t estimate;

    Held address() const { return {record->address, lane}; }
  };

  /// The fields of a struct are stored one by one, but advance the index once.
  void add_record(Record record) {
    for (Record& known : records_) {
      const auto distance = algebra_.subtract(record.address, known.address)->scalar();
      if (!distance || domain::magnitude(*distance) > kMaxRecordBytes || record.guard != known.guard) continue;
      const int64_t start = std::min<int64_t>(*distance, 0), end = std::max(known.bytes, *distance + record.bytes);
      if (end - start > kMaxRecordBytes) continue;
      known = {algebra_.add(known.address, start), end - start, known.guard,
               domain::common_conditions(known.conditions, record.conditions)};
      largest_ = std::max(largest_, known.bytes);
      return;
    }
    largest_ = std::max(largest_, record.bytes);
    records_.push_back(std::move(record));
  }

  /// The condition and the other factor, if the atom is a choice between a number and 0.
  static std::optional<std::array<Value, 2>> as_choice(const Atom& atom) {
    if (atom.kind != Atom::Kind::Product || atom.operands.size() != 2) return std::nullopt;
    const size_t side = atom.operands[0]->range == Range{0, 1} ? 0 : 1;
    if (atom.operands[side]->range != Range{0, 1} || atom.operands[1 - side]->range == Range{0, 1}) return std::nullopt;
    return std::array{atom.operands[side], atom.operands[1 - side]};
  }

  /// With `by_cases`, the last choice in the address makes it two stores, as in a partition.
  void add_store(EventId id, bool by_cases) {
    const Event& event = events_[id];
    const Value address = unwrapped_address(algebra_, transfers_.stores.at(id).address);
    Value condition = nullptr;
    std::array<Value, 2> cases{address, address};
    for (auto term = address->terms.rbegin(); by_cases && term != address->terms.rend(); ++term) {
      const auto choice = as_choice(*term->atom);
      if (!choice || (condition != nullptr && condition != (*choice)[0])) continue;
      condition = (*choice)[0];
      for (Value& one : cases) one = algebra_.subtract(one, algebra_.scale(term->atom->value, term->coefficient));
      cases[1] = algebra_.add(cases[1], algebra_.scale((*choice)[1], term->coefficient));
    }
    for (size_t i = 0; i < (condition == nullptr ? 1 : 2); ++i) {
      const Value in_case = condition == nullptr ? algebra_.one() : i == 0 ? algebra_.negate(condition) : condition;
      Record record{cases[i], event.access.bytes, algebra_.both(event.guard, in_case)};
      // The facts about the address itself, such as that it is in bounds, are large and of no use here.
      std::copy_if(event.known.begin(), event.known.end(), std::back_inserter(record.conditions),
                   [](Value fact) { return fact->level == Level::Block; });
      domain::add_condition(record.conditions, record.guard);
      add_record(std::move(record));
    }
  }

  std::vector<Slot> sorted_slots() {
    std::vector<Slot> slots;
    std::optional<uint64_t> origin;
    for (unsigned lane = 0; lane < algebra_.pool().size(); ++lane) {
      for (const Record& record : records_) {
        if (!algebra_.possible_lanes(record.guard).has(lane)) continue;
        const uint64_t middle = sums_.doubled_middle({record.address, lane});
        origin = origin.value_or(middle);
        slots.push_back({&record, lane, static_cast<int32_t>(middle - *origin)});
      }
    }
    std::stable_sort(slots.begin(), slots.end(), [](const Slot& a, const Slot& b) { return a.estimate < b.estimate; });
    return slots;
  }

  static Range times(const Atom* atom, uint32_t factor) {
    return atom->range * Range{static_cast<int32_t>(factor), static_cast<int32_t>(factor)};
  }

  static Range range_of(const BlockSums::Sum& sum) {
    Range range{static_cast<int32_t>(sum.constant), static_cast<int32_t>(sum.constant)};
    for (const auto& [unknown, factor] : sum.terms) range = range + times(unknown.atom, factor);
    return range;
  }

  /// Whether the step is at least `least` if the conditions hold in one thread. Other threads' terms may be anything.
  bool reaches(const BlockSums::Sum& step, unsigned lane, const Conditions& conditions, int64_t least) {
    Range others{static_cast<int32_t>(step.constant) - least, 0};
    std::vector<domain::Term> own;
    for (const auto& [unknown, factor] : step.terms) {
      if (unknown.lane == BlockSums::unknown(unknown.atom, lane).lane) {
        own.push_back({unknown.atom, {static_cast<int32_t>(factor)}});
      } else {
        others = others + times(unknown.atom, factor);
      }
    }
    if (others.low < -kMaxRowBytes) return false;
    LaneMask thread;
    thread.add(lane);
    return solver_.proves(conditions, thread, algebra_.non_negative(algebra_.polynomial({others.low}, std::move(own))));
  }

  const std::vector<Event>& events_;
  const values::Transfers& transfers_;
  BlockSums& sums_;
  domain::Algebra& algebra_;
  domain::Solver& solver_;
  std::vector<Record> records_;
  int64_t largest_ = 0;
};

/// Whether each run of the other instruction stays clear of each run of the store.
bool lie_apart(const std::vector<Event>& events, domain::Algebra& algebra, const std::map<EventId, Region>& regions,
               ir::ValueId store, ir::ValueId other) {
  std::vector<Region> places;
  for (EventId id = 0; id < events.size(); ++id) {
    if (events[id].kind != Event::Kind::Access || events[id].instruction != store) continue;
    // A loop may give the base another value in between.
    if (!regions.contains(id) || regions.at(id).base->birth != 0) return false;
    places.push_back(regions.at(id));
  }
  return std::ranges::all_of(events, [&](const Event& event) {
    if (event.kind != Event::Kind::Access || event.instruction != other || event.access.space != ir::Space::Shared)
      return true;
    return std::ranges::all_of(places, [&](const Region& place) {
      const Range bytes = algebra.subtract(event.access.address, place.base)->range + Range{0, event.access.bytes - 1};
      return bytes.within({-kMaxRowBytes, kMaxRowBytes}) &&
             (bytes.high < place.offsets.low || bytes.low > place.offsets.high);
    });
  });
}

}  // namespace

bool suspects_scatter(const ir::Kernel& kernel, const std::vector<Conflict>& conflicts) {
  if (conflicts.empty()) return false;
  const std::vector<bool> scatters = find_scatters(kernel);
  return std::any_of(conflicts.begin(), conflicts.end(),
                     [&](const Conflict& conflict) { return is_between(scatters, conflict); });
}

void exclude_scatters(const ir::Kernel& kernel, const values::EventGraph& graph, const values::Transfers& transfers,
                      domain::Algebra& algebra, domain::Solver& solver, std::vector<Conflict>& conflicts) {
  const auto is_transfer = [](const auto& entry) {
    return entry.second.kind < values::Definition::Kind::Computed || entry.second.event != ir::kNone;
  };
  if (!has_only_barriers(graph)) return;
  const bool has_few_transfers = std::ranges::count_if(transfers.definitions, is_transfer) <= kMaxTransfers;
  const std::vector<bool> scatters = find_scatters(kernel);
  std::vector<bool> suspects(scatters.size()), in_conflict(scatters.size());
  for (const Conflict& conflict : conflicts) {
    if (conflict.kind == Conflict::Kind::InFlightAtExit) continue;
    for (const ir::ValueId id : {conflict.first, conflict.second}) {
      if (id == ir::kNone) return;
      in_conflict[id] = true;
      suspects[id] = suspects[id] || is_between(scatters, conflict);
    }
  }
  Forwarding forwarding(kernel, graph, transfers, algebra, in_conflict);
  CountingSorts sorts(kernel, graph, transfers, algebra, in_conflict);
  std::map<EventId, Region> regions;
  BlockSums sums(transfers, forwarding, algebra);
  uint64_t work = 0;
  std::vector<bool> cleared = suspects;
  for (const Row& row : find_rows(graph.events, suspects, work)) {
    const auto is_disjoint = [&](bool by_cases) {
      return RowProver(graph, transfers, sums, algebra, solver).is_disjoint(row, by_cases);
    };
    const auto is_cleared = [&](EventId store) { return cleared[graph.events[store].instruction]; };
    const bool is_wanted = work + sorts.work() < kMaxScatterWork && std::ranges::any_of(row.stores, is_cleared);
    if (const auto region = is_wanted && !row.spans_iterations ? sorts.region_of(row.stores) : std::nullopt) {
      for (const EventId store : row.stores) regions.emplace(store, *region);
      continue;
    }
    if (is_wanted && has_few_transfers &&
        (is_disjoint(false) || is_disjoint(true) ||
         (row.stores.size() == 1 && !row.spans_iterations &&
          stores_by_rank(graph.events[row.stores[0]], transfers, forwarding, algebra)))) {
      continue;
    }
    for (const EventId store : row.stores) cleared[graph.events[store].instruction] = false;
  }
  std::erase_if(conflicts, [&](const Conflict& conflict) {
    return is_between(cleared, conflict) ||
           (conflict.kind == Conflict::Kind::Race && conflict.space == ir::Space::Shared && !regions.empty() &&
            ((cleared[conflict.first] && lie_apart(graph.events, algebra, regions, conflict.first, conflict.second)) ||
             (cleared[conflict.second] && lie_apart(graph.events, algebra, regions, conflict.second, conflict.first))));
  });
}

}  // namespace syncprove::ordering
