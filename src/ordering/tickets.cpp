#include "ordering/tickets.h"

#include "domain/substitution.h"

namespace syncprove::ordering {

using values::Definition;
using values::Event;
using values::EventId;

Tickets::Tickets(const ir::Kernel& kernel, const values::EventGraph& graph, const values::Transfers& transfers,
                 domain::Algebra& algebra, domain::Solver& solver)
    : kernel_(kernel), events_(graph.events), transfers_(transfers), resets_(events_.size()) {
  const auto only_adds = [&](EventId id) {
    const Event& event = events_[id];
    const ir::Instruction& step = kernel[event.instruction];
    const auto amount = step.memory.space == ir::Space::Shared ? values::counted_amount(kernel, step) : std::nullopt;
    return amount && (*amount == ir::kNone ||
                      solver.proves(event.known, algebra.possible_lanes(event.guard),
                                    algebra.both(algebra.non_negative(transfers.stores.at(id).values[0]),
                                                 algebra.less(transfers.stores.at(id).values[0],
                                                              algebra.constant(int64_t{INT32_MAX} + 1)))));
  };
  std::vector<EventId> writes;
  for (EventId id = 0; id < events_.size(); ++id) {
    const Event& event = events_[id];
    if (event.kind == Event::Kind::Access && event.access.writes && event.access.space == ir::Space::Shared)
      writes.push_back(id);
  }

  OverlapFinder finder(algebra, solver);
  std::map<Value, bool> counters;
  for (const EventId id : writes) {
    const values::Access& counter = events_[id].access;
    if (kernel[events_[id].instruction].op != ir::Op::Atomic || counter.address->birth != 0 || !only_adds(id)) continue;
    const auto [known, is_new] = counters.try_emplace(counter.address, true);
    for (size_t i = 0; is_new && i < writes.size(); ++i) {
      const Event& other = events_[writes[i]];
      if ((other.access.variables & counter.variables) == 0 ||
          finder
              .find({counter.address, counter.bytes, algebra.one()},
                    {other.access.address, other.access.bytes, other.guard, other.known}, true)
              .empty() ||
          only_adds(writes[i]))
        continue;
      // A plain store is ordered as the graph has it, or else is reported. Any other may come at any time.
      const bool is_plain =
          kernel[other.instruction].op == ir::Op::Store && other.access.strength <= ir::Strength::Volatile;
      known->second &= is_plain;
      resets_[writes[i]] = true;
    }
    if (known->second) additions_.insert(id);
  }
}

bool Tickets::is_current(EventId addition, EventId access) {
  const auto [entry, is_new] = stale_.try_emplace(addition, events_.size());
  std::vector<bool>& stale = entry->second;
  std::vector<EventId> work;
  for (EventId id = 0; is_new && id < events_.size(); ++id) {
    if (resets_[id]) work.push_back(id);
  }
  // Only a reset that comes after the addition counts, since a path that skips that has no ticket from it.
  std::vector<bool> follows(is_new ? events_.size() : 0);
  const auto spread = [&](std::vector<EventId> from, std::vector<bool>& reached) {
    while (!from.empty()) {
      const EventId id = from.back();
      from.pop_back();
      if (id == addition || reached[id]) continue;
      reached[id] = true;
      from.insert(from.end(), events_[id].next.begin(), events_[id].next.end());
    }
  };
  if (is_new) {
    spread(events_[addition].next, follows);
    std::erase_if(work, [&](EventId id) { return !follows[id]; });
    spread(std::move(work), stale);
  }
  return !stale[access];
}

std::optional<Claim> Tickets::claim_of(EventId access, const ThreadAccess& made, values::ThreadTerms& terms,
                                       domain::Algebra& algebra, domain::Solver& solver) {
  const int64_t bytes = events_[access].access.bytes;
  for (const auto& [atom, factor] : made.address->terms) {
    const auto unknown = terms.meaning_of(atom);
    const Definition* ticket = unknown ? transfers_.definition_of(unknown->symbol) : nullptr;
    if (ticket == nullptr || ticket->kind != Definition::Kind::Ticket || factor.offset < bytes ||
        factor.offset > INT16_MAX || !additions_.contains(ticket->event) || !is_current(ticket->event, access))
      continue;
    const auto in_holder = [&](Value value) { return terms.in_thread(value, unknown->thread, unknown->past); };
    const bool adds_one = values::counted_amount(kernel_, kernel_[events_[ticket->event].instruction]) == ir::kNone;
    const Value amount = adds_one ? algebra.one() : in_holder(transfers_.stores.at(ticket->event).values[0]);

    // What the launch alone decides says where the array is, and the rest where in its share the thread is.
    Value base = algebra.zero(), place = algebra.zero();
    for (const domain::Term& term : made.address->terms) {
      bool is_fixed = true;
      domain::for_each_atom(term.atom->value, [&](const domain::Atom* inner) {
        const auto meaning = terms.meaning_of(inner);
        is_fixed &=
            inner->kind != domain::Atom::Kind::Symbol || (meaning && meaning->symbol->level == Level::Block &&
                                                          (meaning->symbol->birth == 0 || amount->is_concrete()));
      });
      Value& sum = is_fixed ? base : place;
      if (term.atom != atom) sum = algebra.add_multiple(sum, term.atom->value, term.coefficient);
    }
    const int64_t below = std::clamp<int64_t>(place->range.low, -INT32_MAX, 0),
                  offset = made.address->constant.offset + below;
    place = algebra.add(place, -below);
    const Value room = algebra.add(algebra.subtract(algebra.scale(amount, factor), place), -bytes);
    const auto proves = [&](Value number) {
      return solver.proves(made.conditions, algebra.pool().all(), algebra.non_negative(number));
    };
    domain::Substitution under_conditions(algebra);
    under_conditions.assume(made.conditions);
    if (domain::magnitude(offset) > INT32_MAX || !proves(place) || !proves(under_conditions(room))) continue;
    const int64_t slack = std::clamp<int64_t>(under_conditions(room)->range.low, 0, INT32_MAX);
    return Claim{atom, ticket->event, in_holder(events_[ticket->event].access.address),
                 base, factor.offset, {offset - slack, offset}};
  }
  return std::nullopt;
}

}  // namespace syncprove::ordering
