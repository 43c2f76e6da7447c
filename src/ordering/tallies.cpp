#include "ordering/tallies.h"

#include <set>

namespace syncprove::ordering {
namespace {

using domain::Atom;
using values::Definition;
using values::Event;
using values::EventId;

constexpr int64_t kMaxPicks = 4096;
constexpr int64_t kMaxCellOffset = int64_t{1} << 18;
constexpr size_t kMaxIncrements = 256;

bool writes_shared(const Event& event, uint64_t variables) {
  return event.kind == Event::Kind::Access && event.access.writes && event.access.space == ir::Space::Shared &&
         (event.access.variables & variables) != 0;
}

bool comes_first(int64_t a, int64_t b) { return std::pair(a % 4, a) < std::pair(b % 4, b); }

/// What the terms that differ between threads may add up to. Empty if that is too much.
std::vector<int64_t> picks_of(Value address) {
  std::vector<int64_t> picks{0};
  for (const auto& [atom, factor] : address->terms) {
    if (!factor.is_uniform()) return {};
    if (atom->level == Level::Block) continue;
    if (!atom->range.within({-kMaxPicks, kMaxPicks}) || domain::magnitude(factor.offset) > kMaxCellOffset ||
        static_cast<int64_t>(picks.size()) * (atom->range.high - atom->range.low + 1) > kMaxPicks)
      return {};
    std::vector<int64_t> sums;
    for (int64_t number = atom->range.low; number <= atom->range.high; ++number) {
      for (const int64_t pick : picks) sums.push_back(pick + number * factor.offset);
    }
    picks = std::move(sums);
  }
  return picks;
}

}  // namespace

std::optional<uint32_t> Tally::cell_at(int64_t offset) const {
  const auto found = std::ranges::lower_bound(cells, offset, comes_first);
  return found != cells.end() && *found == offset ? std::optional<uint32_t>(found - cells.begin()) : std::nullopt;
}

Tallies::Tallies(const ir::Kernel& kernel, const values::EventGraph& graph, const values::Transfers& transfers,
                 domain::Algebra& algebra, const std::vector<bool>& in_conflict)
    : kernel_(kernel), events_(graph.events), transfers_(transfers), algebra_(algebra), in_conflict_(in_conflict) {}

// Such a write is on every path from the start, and so is whatever its values come from. So no loop has given its
// symbols new values on the way.
EventId Tallies::write_before(EventId event, uint64_t variables) {
  constexpr EventId kUnreached = ir::kNone - 1;
  const auto [entry, is_new] = writes_before_.try_emplace(variables, events_.size(), kUnreached);
  std::vector<EventId>& before = entry->second;
  if (is_new) before[0] = ir::kNone;
  for (std::vector<EventId> work(is_new ? 1 : 0); !work.empty();) {
    const EventId id = work.back(), last = writes_shared(events_[id], variables) ? id : before[id];
    work.pop_back();
    for (const EventId next : events_[id].next) {
      const EventId joined = before[next] == kUnreached || before[next] == last ? last : ir::kNone;
      if (std::exchange(before[next], joined) != joined) work.push_back(next);
    }
  }
  return before[event] == kUnreached ? ir::kNone : before[event];
}

bool Tallies::is_plain(const Event& access) const {
  const ir::Instruction& step = kernel_[access.instruction];
  return (step.op == ir::Op::Load || step.op == ir::Op::Store) && step.memory.space == ir::Space::Shared &&
         step.memory.strength == ir::Strength::Weak && !step.memory.by_warp && !in_conflict_[access.instruction];
}

Value Tallies::base_of(Value address) {
  std::vector<domain::Term> terms = address->terms;
  std::erase_if(terms, [](const domain::Term& term) {
    return term.atom->level != Level::Block || !term.coefficient.is_uniform();
  });
  return algebra_.polynomial({}, std::move(terms));
}

const Atom* Tallies::raised_by(EventId id) {
  const Event& store = events_[id];
  if (!is_plain(store) || store.access.bytes > 4 || transfers_.stores.at(id).values.size() != 1) return nullptr;
  const unsigned width = 8 * store.access.bytes;
  const auto bits_of = [&](Value value) { return algebra_.remainder(value, int64_t{1} << width); };
  const Value old = algebra_.add(transfers_.stores.at(id).values[0], -1);
  const Atom* symbol = old->terms.size() == 1 ? old->terms[0].atom : nullptr;
  if (symbol != nullptr && symbol->kind == Atom::Kind::Remainder) symbol = symbol->operands[0]->atom();
  const Definition* source = symbol != nullptr ? transfers_.definition_of(symbol) : nullptr;
  if (source == nullptr || source->kind != Definition::Kind::Loaded || source->event == ir::kNone) return nullptr;
  const Event& load = events_[source->event];
  const EventId before = write_before(id, store.access.variables);
  const bool is_raised = is_plain(load) && load.access.address == store.access.address && load.guard == store.guard &&
                         kernel_[source->instruction].immediate == 0 && kernel_[source->instruction].width == width &&
                         bits_of(old) == bits_of(symbol->value) && before != ir::kNone &&
                         before == write_before(source->event, store.access.variables);
  return is_raised ? symbol : nullptr;
}

std::optional<Increment> Tallies::as_increment(EventId id) {
  const Event& event = events_[id];
  const ir::Instruction& step = kernel_[event.instruction];
  const Increment own{id, event.access.address, event.guard};
  if (step.op != ir::Op::Atomic) return raised_by(id) != nullptr ? std::optional(own) : std::nullopt;
  const std::optional<ir::ValueId> amount = values::counted_amount(kernel_, step);
  if (!amount || step.memory.space != ir::Space::Shared || in_conflict_[event.instruction]) return std::nullopt;
  if (*amount == ir::kNone || transfers_.stores.at(id).values[0]->is(1)) return own;
  const auto [count, is_new] = warp_counts_.try_emplace(id);
  if (is_new) count->second = WarpCount::of(event, transfers_.stores.at(id).values[0], transfers_, algebra_);
  return count->second ? std::optional(Increment{id, own.address, count->second->counted()}) : std::nullopt;
}

std::optional<TicketOrigin> Tallies::origin_of(const Atom* symbol, Value user) {
  for (EventId id = 0; !has_listed_raised_loads_ && id < events_.size(); ++id) {
    if (const Atom* load = writes_shared(events_[id], ~uint64_t{0}) ? raised_by(id) : nullptr) raised_loads_[load] = id;
  }
  has_listed_raised_loads_ = true;
  if (const auto raised = raised_loads_.find(symbol); raised != raised_loads_.end())
    return TicketOrigin{raised->second, algebra_.zero()};
  const auto fetch = transfers_.fetches.find(symbol);
  std::optional<TicketOrigin> origin;
  domain::for_each_atom(fetch != transfers_.fetches.end() ? fetch->second.value : symbol->value, [&](const Atom* atom) {
    const Definition* ticket = transfers_.definition_of(atom);
    if (ticket == nullptr || ticket->kind != Definition::Kind::Ticket || !as_increment(ticket->event)) return;
    const auto count = warp_counts_.find(ticket->event);
    if (count == warp_counts_.end()) {
      if (atom == symbol) origin = {ticket->event, algebra_.zero()};
    } else if (const Value below = count->second->peers_below(user);
               atom != symbol && below != nullptr && count->second->hands_out(fetch->second, atom)) {
      origin = {ticket->event, algebra_.scale(below, {-1})};
    }
  });
  return origin;
}

bool Tallies::is_closed(const Tally& tally) const {
  const uint64_t variables = events_[tally.increments[0].event].access.variables;
  // An event, whether a loop has turned, and whether the thread may have exited: then no barrier counts.
  using State = std::tuple<EventId, bool, bool>;
  std::set<State> seen;
  std::vector<State> work;
  for (const Increment& one : tally.increments) work.emplace_back(one.event, false, false);
  while (!work.empty()) {
    const auto [id, turned, exited] = work.back();
    work.pop_back();
    const Event& event = events_[id];
    if (writes_shared(event, variables) && event.access.strength != ir::Strength::Weak &&
        (turned || std::ranges::count(tally.increments, id, &Increment::event) == 0))
      return false;
    if (event.kind == Event::Kind::Barrier && !exited) continue;
    for (const EventId next : event.next) {
      const State after{next, turned || event.kind == Event::Kind::Turn, exited || event.kind == Event::Kind::Exit};
      if (seen.insert(after).second) work.push_back(after);
    }
  }
  return true;
}

bool Tallies::list_cells(Tally& tally) const {
  std::vector<bool> is_cell(kMaxCellOffset);
  std::set<std::pair<std::vector<int64_t>, int64_t>> listed;
  for (const Increment& one : tally.increments) {
    const std::vector<int64_t> picks = picks_of(one.address);
    bool fits = !picks.empty();
    std::set<int64_t> rows;
    algebra_.possible_lanes(one.guard).for_each([&](unsigned lane) {
      ++tally.items;
      rows.insert(one.address->constant[lane]);
    });
    for (const int64_t row : rows) {
      if (domain::magnitude(row) > kMaxCellOffset) return false;
      if (!listed.emplace(picks, row).second) continue;
      for (const int64_t pick : picks) {
        const int64_t cell = row + pick;
        fits &= cell >= 0 && cell < kMaxCellOffset && cell % tally.bytes == 0;
        if (fits && !is_cell[cell]) is_cell[tally.cells.emplace_back(cell)] = true;
      }
    }
    if (!fits) return false;
  }
  std::ranges::sort(tally.cells, comes_first);
  return true;
}

const Tally* Tallies::ending_at(EventId write) {
  const auto [entry, is_new] = tallies_.try_emplace(write);
  if (!is_new) return entry->second ? &*entry->second : nullptr;
  const values::Access& last = events_[write].access;
  Tally tally{.before = write, .base = base_of(last.address), .bytes = last.bytes};
  while (tally.before != ir::kNone && tally.increments.size() < kMaxIncrements) {
    const values::Access& access = events_[tally.before].access;
    const bool is_alike = access.bytes == last.bytes && access.strength == last.strength &&
                          access.variables == last.variables && base_of(access.address) == tally.base;
    const std::optional<Increment> increment = is_alike ? as_increment(tally.before) : std::nullopt;
    if (!increment) break;
    tally.increments.push_back(*increment);
    tally.before = write_before(tally.before, last.variables);
  }
  if (tally.increments.empty() || !list_cells(tally) || (last.strength != ir::Strength::Weak && !is_closed(tally)))
    return nullptr;
  return &entry->second.emplace(std::move(tally));
}

}  // namespace syncprove::ordering
