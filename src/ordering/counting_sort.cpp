#include "ordering/counting_sort.h"

#include "domain/arithmetic.h"
#include "domain/substitution.h"

namespace syncprove::ordering {
namespace {

using domain::Atom;
using domain::Range;
using values::Definition;
using values::Event;
using values::EventId;

/// Offsets within this do not wrap round and meet.
constexpr Range kUnwrappedOffsets{-(int64_t{1} << 30), int64_t{1} << 30};

void require(bool condition) {
  if (!condition) throw NoCountForm();
}

/// Whether each thread that makes the access meets the other guard.
bool is_within(domain::Algebra& algebra, const Event& access, Value guard) {
  Conditions known = access.known, wanted;
  domain::add_condition(known, access.guard);
  domain::add_condition(wanted, guard);
  return std::ranges::all_of(wanted, [&](Value part) {
    return part->is_concrete() ? (algebra.possible_lanes(access.guard) - algebra.possible_lanes(part)).empty()
                               : domain::holds(known, part);
  });
}

}  // namespace

/// Stores that differ only in their items.
struct CountingSorts::Scatter {
  /// A load at the item's cell plus a distance.
  struct Start {
    EventId write = ir::kNone;
    uint64_t variables = 0;
    Value distance = nullptr;
    unsigned bytes = 0;

    bool operator==(const Start&) const = default;
  };

  Value ticket, start;      ///< Symbols that stand for those of any item
  Value address = nullptr;  ///< In terms of them, and without its constant
  Range record;             ///< The bytes from there that are stored
  std::optional<Start> load;
  std::vector<EventId> increments;
};

Value unwrapped_address(domain::Algebra& algebra, Value address) {
  for (const domain::Term& term : address->terms) {
    const Atom& atom = *term.atom;
    if (atom.kind != Atom::Kind::Remainder ||
        std::countr_zero(static_cast<uint64_t>(atom.modulus)) + term.coefficient.trailing_zeros() < 32) {
      continue;
    }
    const Value change = algebra.scale(algebra.subtract(atom.operands[0], atom.value), term.coefficient);
    return unwrapped_address(algebra, algebra.add(address, change));
  }
  return address;
}

CountingSorts::CountingSorts(const ir::Kernel& kernel, const values::EventGraph& graph,
                             const values::Transfers& transfers, domain::Algebra& algebra,
                             const std::vector<bool>& in_conflict)
    : kernel_(kernel),
      graph_(graph),
      transfers_(transfers),
      algebra_(algebra),
      tallies_(kernel, graph, transfers, algebra, in_conflict) {}

void CountingSorts::add_store(Scatter& scatter, EventId id) {
  const Event& store = graph_.events[id];
  Value address = unwrapped_address(algebra_, store.access.address);
  std::vector<const Atom*> symbols;
  domain::for_each_atom(address, [&](const Atom* atom) {
    if (atom->kind == Atom::Kind::Symbol && atom->level != Level::Block) symbols.push_back(atom);
  });
  std::optional<TicketOrigin> origin;
  const auto ticket = std::ranges::find_if(
      symbols, [&](const Atom* one) { return (origin = tallies_.origin_of(one, address)).has_value(); });
  require(origin.has_value());
  const std::optional<Increment> increment = tallies_.as_increment(origin->increment);
  require(increment && is_within(algebra_, store, increment->guard));
  scatter.increments.push_back(origin->increment);
  address = domain::substitute(algebra_, address, *ticket, algebra_.add(scatter.ticket, origin->excess));

  std::optional<Scatter::Start> start;
  for (const Atom* symbol : symbols) {
    if (symbol == *ticket || !domain::mentions(address, symbol)) continue;
    const Definition* source = transfers_.definition_of(symbol);
    require(!start && source != nullptr && source->kind == Definition::Kind::Loaded && source->event != ir::kNone);
    const Event& load = graph_.events[source->event];
    const ir::Instruction& element = kernel_[source->instruction];
    start = {tallies_.write_before(source->event, load.access.variables), load.access.variables,
             algebra_.add(algebra_.subtract(load.access.address, increment->address), element.immediate),
             element.width / 8U};
    require(tallies_.is_plain(load) && is_within(algebra_, store, load.guard) &&
            start->distance->level == Level::Block);
    address = domain::substitute(algebra_, address, symbol, scatter.start);
  }
  require(address->constant.is_uniform());
  const int64_t offset = ir::wrap(address->constant.offset, 32);
  const Range record{offset, offset + store.access.bytes - 1};
  address = algebra_.polynomial({}, address->terms);
  require(scatter.address == nullptr || (scatter.address == address && scatter.load == start));
  scatter.record = scatter.address == nullptr ? record : record.hull(scatter.record);
  scatter.address = address;
  scatter.load = start;
}

std::vector<uint32_t> CountingSorts::match_cells(const Tally& tickets) {
  const Tally& counted = *memory_->counted();
  // Both take the items in one order.
  require(tickets.increments.size() == counted.increments.size());
  const Value distance = algebra_.subtract(counted.increments[0].address, tickets.increments[0].address);
  require(distance->level == Level::Block && algebra_.add(tickets.base, tallies_.base_of(distance)) == counted.base);
  for (size_t i = 0; i < tickets.increments.size(); ++i) {
    const Increment &own = tickets.increments[i], &other = counted.increments[i];
    require(own.guard == other.guard && algebra_.subtract(other.address, own.address) == distance);
  }
  std::vector<uint32_t> cells;
  for (const int64_t offset : tickets.cells) {
    const std::optional<uint32_t> cell = counted.cell_at(offset + distance->constant.offset);
    require(cell.has_value());
    cells.push_back(*cell);
  }
  return cells;
}

Region CountingSorts::prove(const Scatter& scatter) {
  const EventId last = std::ranges::max(scatter.increments);
  const Tally* tickets = tallies_.ending_at(last);
  require(tickets != nullptr && std::ranges::all_of(scatter.increments, [&](EventId id) {
            return std::ranges::count(tickets->increments, id, &Increment::event) > 0;
          }));
  if (std::exchange(last_tickets_, tickets) != tickets) {
    work_ = work();
    memory_.emplace(kernel_, graph_, transfers_, algebra_, tallies_);
  }

  // Padding, as in `rank + rank / 32`, only moves the ranks further apart.
  const Value base = tallies_.base_of(scatter.address);
  Value place = algebra_.subtract(scatter.address, base);
  const auto padding = std::ranges::find_if(place->terms, [](const domain::Term& term) {
    return term.atom->kind == Atom::Kind::Quotient && term.coefficient.is_uniform() && term.coefficient.offset > 0;
  });
  const bool is_padded = padding != place->terms.end();
  int64_t unit = 1;
  if (is_padded) {
    const Value rank = padding->atom->operands[0];
    place = algebra_.add_multiple(place, padding->atom->value, {-padding->coefficient.offset});
    require(!place->terms.empty() && rank->terms[0].coefficient.is(1));
    unit = place->terms[0].coefficient.offset;
    require(unit > 0 && algebra_.add_multiple(place, rank, {-unit})->scalar());
  }

  const uint64_t variables = graph_.events[last].access.variables;
  const Value start_base =
      scatter.load ? algebra_.add(tickets->base, tallies_.base_of(scatter.load->distance)) : nullptr;
  std::vector<std::array<std::pair<const Atom*, CountForm>, 2>> cells;
  for (const int64_t cell : tickets->cells) {
    auto& [ticket, start] = cells.emplace_back();
    ticket = {scatter.ticket->atom(),
              memory_->number_at(tickets->before, variables, tickets->base, cell, tickets->bytes)};
    if (const auto& load = scatter.load) {
      start = {scatter.start->atom(), memory_->number_at(load->write, load->variables, start_base,
                                                         cell + load->distance->constant.offset, load->bytes)};
    }
  }
  require(memory_->counted() != nullptr);
  const std::vector<uint32_t> counts = match_cells(*tickets);
  const int64_t items = memory_->counted()->items;
  std::vector<CountForm> places;
  for (auto& cell : cells) {
    require(cell[0].second.add(CountForm::of_ticket()).range(items).within(Range::of_width(8 * tickets->bytes)));
    places.push_back(memory_->evaluate(place, cell));
  }
  const int64_t stride = places[0].ticket_factor();
  require(stride > scatter.record.high - scatter.record.low);
  std::vector<std::pair<__int128, size_t>> order;
  for (CountForm& one : places) {
    require(one.ticket_factor() == stride);
    order.emplace_back(one.add(CountForm::of_ticket(), -stride).estimate(), order.size());
  }
  std::ranges::sort(order);
  CountForm end = places[order[0].second];
  const int64_t low = end.range(items).low;
  for (const auto& [estimate, cell] : order) {
    require(end.add(places[cell], -1).settle().range(items).high <= 0);
    end = places[cell];
    end.add(CountForm::of_cell(counts[cell]), stride).settle();
  }
  Range offsets{low, end.range(items).high - stride};
  require(offsets.within(kUnwrappedOffsets));
  if (is_padded) {
    const Range rank = offsets.divided_by(unit) + padding->atom->operands[0]->constant.range();
    offsets = offsets + rank.divided_by(padding->atom->modulus) * padding->coefficient.range();
  }
  require((offsets + scatter.record).within(kUnwrappedOffsets));
  return {base, offsets + scatter.record};
}

std::optional<Region> CountingSorts::region_of(std::span<const EventId> stores) {
  const auto any_number = [&] { return algebra_.fresh_symbol({Range::of_width(32)}); };
  Scatter scatter{any_number(), any_number()};
  try {
    for (const EventId store : stores) add_store(scatter, store);
    return prove(scatter);
  } catch (const NoCountForm&) {
    last_tickets_ = nullptr;
    return std::nullopt;
  }
}

}  // namespace syncprove::ordering
