#include "roles/rings.h"

#include "roles/pacing.h"
#include "roles/positions.h"

namespace syncprove::roles {
namespace {

using ir::kNone;
using values::Event;

bool has_free_origin(const State& state, uint32_t ring) {
  return ring != kNone && (state.free_origins >> ring & 1) != 0;
}

}  // namespace

bool is_place_in_ring(const values::EventGraph& graph, const domain::Atom& atom) {
  return atom.birth != 0 && atom.birth <= graph.last_origin && std::ranges::all_of(atom.operands, [&](Value operand) {
           return std::ranges::all_of(operand->terms,
                                      [&](const domain::Term& term) { return is_place_in_ring(graph, *term.atom); });
         });
}

void Rings::reset() {
  for (values::Ring& ring : graph_.rings) ring.rows.clear();
  for (values::Channel& channel : graph_.channels) channel.ring = kNone;
  for (Layout& layout : layouts_) layout.left_out.reset();
  located_.clear();
  parities_.clear();
}

uint32_t Rings::ring_in(Value value) const {
  const auto found =
      std::ranges::find(graph_.rings, value->birth, [](const values::Ring& ring) { return ring.origin->birth; });
  return found == graph_.rings.end() ? kNone : found - graph_.rings.begin();
}

uint32_t Rings::ring_of(ir::ValueId id) const {
  const ir::ValueId slot = webs_.partner_of(id);
  const auto found = ring_of_web_.find(webs_.web_of(slot != kNone ? slot : id));
  return found == ring_of_web_.end() ? kNone : found->second;
}

Value Rings::origin_of(const State& state, ir::ValueId position) const {
  const uint32_t ring = ring_of(position);
  return has_free_origin(state, ring) ? graph_.rings[ring].origin : algebra_.zero();
}

Value Rings::at_origin(Value value, uint32_t ring, int64_t origin) {
  return domain::substitute(algebra_, value, graph_.rings[ring].origin->atom(), algebra_.constant(origin));
}

Value Rings::slot_at(uint32_t ring, int64_t distance) {
  return algebra_.remainder(algebra_.add(graph_.rings[ring].origin, distance), graph_.rings[ring].slots);
}

Value Rings::lap_at(uint32_t ring, int64_t distance) {
  const int64_t slots = graph_.rings[ring].slots;
  return algebra_.quotient(algebra_.remainder(algebra_.add(graph_.rings[ring].origin, distance), 2 * slots), slots);
}

/// Two values are equal if they are so at each place in the ring.
Value Rings::shortest_form(Value value, uint32_t ring) {
  const int64_t slots = graph_.rings[ring].slots;
  std::vector<int64_t> table;
  for (int64_t origin = 0; origin < 2 * slots; ++origin) {
    const std::optional<int64_t> number = at_origin(value, ring, origin)->scalar();
    if (!number || domain::magnitude(*number) > INT32_MAX) return value;
    table.push_back(*number);
  }
  const int64_t low = std::ranges::min(table), span = std::ranges::max(table) - low;
  if (span == 0) return algebra_.constant(low);
  for (int64_t distance = 0; distance < 2 * slots; ++distance) {
    const auto is_so = [&](int64_t factor, auto part) {
      int64_t place = distance;
      return std::ranges::all_of(table, [&](int64_t number) { return number == low + factor * part(place++); });
    };
    if (is_so(span / (slots - 1), [&](int64_t place) { return place % slots; }))
      return algebra_.add(algebra_.scale(slot_at(ring, distance), {span / (slots - 1)}), low);
    if (is_so(span, [&](int64_t place) { return place / slots % 2; }))
      return algebra_.add(algebra_.scale(lap_at(ring, distance), {span}), low);
  }
  return value;
}

void Rings::tidy(values::Group& group, ir::ValueId id) {
  Value& value = group.values[context_.slice.slot[id]];
  // The parts of a position, which has 64 bits, must stay in the form in which they add up to it.
  if (value->birth == 0 || !graph_.is_steady(value) || value->level != domain::Level::Block ||
      value->provenance.shared != 0 || context_.kernel[id].width == 1 || context_.kernel[id].width == 64)
    return;
  const auto [entry, is_new] = shortest_.try_emplace(value);
  if (is_new) entry->second = shortest_form(value, ring_in(value));
  value = entry->second;
}

void Rings::keep_apart(uint32_t ring) {
  layouts_[ring].is_absolute = true;
  throw StartAgain();
}

void Rings::keep_all_apart() {
  for (Layout& layout : layouts_) layout.is_absolute = true;
  if (graph_.rotates()) throw StartAgain();
}

void Rings::require_absolute(Value value) {
  for (uint32_t ring = 0; value->birth != 0 && ring < graph_.rings.size(); ++ring) {
    if (domain::mentions(value, graph_.rings[ring].origin->atom())) keep_apart(ring);
  }
}

void Rings::require_absolute(const State& state, uint32_t channel) {
  if (has_free_origin(state, channels_[channel].ring)) keep_apart(channels_[channel].ring);
}

void Rings::note_use(uint32_t channel, const Strand& user) {
  used_.set(channel);
  if (const auto ring = ring_at_.find(channels_[channel].address); ring != ring_at_.end())
    layouts_[ring->second].users.set(warp_of(user));
}

uint32_t Rings::locate(const State& state, const Strand& user, unsigned rank, Value address, ir::SiteId site) {
  const uint32_t ring = ring_in(address);
  if (ring == kNone) {
    const uint32_t channel = channels_.mbarrier(rank, address, site);
    if (const uint32_t own = channels_[channel].ring;
        has_free_origin(state, own) && layouts_[own].left_out[warp_of(user)]) {
      layouts_[own].users.set(warp_of(user));
      throw StartAgain();
    }
    require_absolute(state, channel);
    return channel;
  }
  if (const auto known = located_.find({rank, address->id}); known != located_.end()) return known->second;
  const std::optional<uint32_t> first = channels_.known_mbarrier(rank, at_origin(address, ring, 0));
  if (first && channels_[*first].ring == kNone && !used_[*first]) {
    note_use(*first, user);
    throw StartAgain();
  }
  if (!first || channels_[*first].ring != ring) keep_apart(ring);
  const std::vector<uint32_t>& row = graph_.rings[ring].rows[channels_[*first].row];
  for (size_t origin = 1; origin < 2 * row.size(); ++origin) {
    if (channels_.known_mbarrier(rank, at_origin(address, ring, static_cast<int64_t>(origin))) !=
        row[(channels_[*first].slot + origin) % row.size()])
      keep_apart(ring);
  }
  return located_[{rank, address->id}] = *first;
}

/// A channel's parity is that of its mbarrier, flipped in each odd lap of its place.
Value Rings::relative_parity(const State& state, uint32_t channel, Value parity) {
  const uint32_t ring = channels_[channel].ring;
  if (!has_free_origin(state, ring)) {
    require_absolute(parity);
    return parity;
  }
  if (const auto known = parities_.find({channel, parity->id}); known != parities_.end()) return known->second;
  const int64_t slots = graph_.rings[ring].slots;
  const Value first = at_origin(parity, ring, 0);
  if (!first->scalar()) keep_apart(ring);
  for (int64_t origin = 1; origin < 2 * slots; ++origin) {
    if (!at_origin(parity, ring, origin)->is(first->constant.offset ^ (origin + channels_[channel].slot) / slots % 2))
      keep_apart(ring);
  }
  return parities_[{channel, parity->id}] = first;
}

/// Returns false unless all of the ring's mbarriers have been created. Of a pair of blocks, only the first may use an
/// array, and one that stands still must not be turned with the ring.
bool Rings::find_rows(uint32_t ring) {
  std::vector<std::vector<uint32_t>> rows;
  std::set<uint32_t> taken;
  for (unsigned rank = 0; rank < graph_.blocks; ++rank) {
    for (const std::vector<Value>& array : layouts_[ring].arrays) {
      std::vector<uint32_t> row;
      for (const Value address : array) {
        const std::optional<uint32_t> channel = channels_.known_mbarrier(rank, address);
        if (!channel || !taken.insert(*channel).second || channels_[*channel].ring != kNone) return false;
        row.push_back(*channel);
      }
      if (rank == 0 || std::ranges::any_of(row, [&](uint32_t channel) { return used_[channel]; }))
        rows.push_back(std::move(row));
    }
  }
  for (uint32_t row = 0; row < rows.size(); ++row) {
    for (uint32_t slot = 0; slot < rows[row].size(); ++slot) {
      values::Channel& channel = channels_[rows[row][slot]];
      std::tie(channel.ring, channel.row, channel.slot) = std::tuple(ring, row, slot);
    }
  }
  graph_.rings[ring].rows = std::move(rows);
  return true;
}

/// Gives each slot, phase, offset and position a value that is its present one if the origin is 0. Returns false, and
/// changes nothing, if some role does not hold its place in the ring yet.
bool Rings::free_origin(State& state, uint32_t ring) {
  const auto is_early = [&](const Strand& strand) -> bool { return layouts_[ring].precedes_start[strand.group.block]; };
  if (layouts_[ring].is_absolute || std::ranges::any_of(state.strands, is_early)) return false;
  const int64_t slots = graph_.rings[ring].slots;
  std::vector<std::pair<Value*, Value>> changes;
  for (Strand& strand : state.strands) {
    // The second block of a pair keeps slots for rings that only the first goes round.
    if (strand.rank != 0 && !layouts_[ring].users[warp_of(strand)]) {
      layouts_[ring].left_out.set(warp_of(strand));
      continue;
    }
    const Memory& memory = registers_.at(strand.group.block, strand.group.offset);
    const auto number_in = [&](ir::ValueId id, int64_t limit) {
      const Value value = std::ranges::count(memory.values, id) > 0 ? evaluator_.value_of(strand.group, id) : nullptr;
      return value != nullptr && value->range.within({0, limit - 1}) ? (*strand.focus)(value)->scalar() : std::nullopt;
    };
    for (const Root& root : memory.roots) {
      if (ring_of(root.id) != ring) continue;
      Value& value = strand.group.values[context_.slice.slot[root.id]];
      if (root.modulus != 0) {
        const Value count = value->scalar() ? value : count_in(algebra_, value, root.modulus);
        if (count == nullptr || 2 * slots % root.modulus != 0 || !value->range.within({0, root.modulus - 1}))
          return false;
        changes.emplace_back(&value, algebra_.remainder(algebra_.add(graph_.rings[ring].origin, count), root.modulus));
      } else if (const ir::ValueId partner = webs_.partner_of(root.id); partner != kNone) {
        const auto slot = number_in(partner, slots), phase = number_in(root.id, 2);
        const int64_t stride = webs_.offset(root.id) != nullptr ? webs_.offset(root.id)->stride : 0;
        if (!slot || (stride == 0 && !phase)) return false;
        changes.emplace_back(
            &value, stride == 0 ? lap_at(ring, *slot + slots * phase.value())
                                : algebra_.add_multiple(value, algebra_.add(slot_at(ring, *slot), -*slot), {stride}));
      } else {
        const auto slot = number_in(root.id, slots);
        if (!slot) return false;
        changes.emplace_back(&value, slot_at(ring, *slot));
      }
    }
  }
  if (changes.empty() || (graph_.rings[ring].rows.empty() && !find_rows(ring))) return false;
  for (const std::vector<uint32_t>& row : graph_.rings[ring].rows) {
    if (!std::ranges::all_of(row, [&](uint32_t channel) { return state.phases.contains(channel); })) return false;
  }
  for (const auto& [place, value] : changes) *place = value;
  state.free_origins |= 1U << ring;
  return true;
}

/// The place at which the first row's phases are next to end, counted over two laps.
int64_t Rings::lead_of(const State& state, uint32_t ring) const {
  const std::vector<uint32_t>& row = graph_.rings[ring].rows[0];
  const auto is_odd = [&](size_t place) {
    return state.phases.at(row[place % row.size()]).parity != (place / row.size() % 2 != 0);
  };
  size_t place = 0;
  while (is_odd(place) || !is_odd(place + 2 * row.size() - 1)) ++place;
  return static_cast<int64_t>(place);
}

domain::Substitution Rings::rotate(State& state, uint32_t ring, int64_t distance) {
  const values::Ring& own = graph_.rings[ring];
  const Event rotation{
      .kind = Event::Kind::Rotation, .number = ring, .steps = {{own.origin->atom(), algebra_.constant(distance)}}};
  const auto renamed = [&](uint32_t channel, bool parity) {
    const values::Channel& old = channels_[channel];
    const bool flips = old.ring == ring && domain::floor_div(old.slot - distance, own.slots) % 2 != 0;
    return std::pair(graph_.rotated(channel, rotation), parity != flips);
  };
  domain::Substitution substitution(algebra_);
  substitution.replace(own.origin->atom(), algebra_.add(own.origin, -distance));
  evaluator_.rename_phases(renamed, substitution);
  for (auto [channel, phase] : std::exchange(state.phases, {})) {
    uint32_t now = 0;
    std::tie(now, phase.parity) = renamed(channel, phase.parity);
    phase.bytes = substitution(phase.bytes);
    state.phases[now] = phase;
  }
  for (Strand& strand : state.strands) {
    if (strand.status == Strand::Status::AtPhase)
      std::tie(strand.channel, strand.parity) = renamed(strand.channel, strand.parity);
    for (const ir::ValueId id : registers_.at(strand.group.block, strand.group.offset).values) {
      Value& value = strand.group.values[context_.slice.slot[id]];
      value = substitution(value);
    }
  }
  values::World world{.tails = std::move(state.tails)};
  context_.recorder.add(world, rotation);
  state.tails = std::move(world.tails);
  return substitution;
}

std::vector<domain::Substitution> Rings::rotate(State& state) {
  std::vector<domain::Substitution> renamings;
  for (uint32_t ring = 0; ring < graph_.rings.size(); ++ring) {
    const bool is_first = !has_free_origin(state, ring);
    if (is_first && !free_origin(state, ring)) continue;
    if (const int64_t distance = lead_of(state, ring); is_first || distance != 0)
      renamings.push_back(rotate(state, ring, distance));
  }
  return renamings;
}

}  // namespace syncprove::roles
