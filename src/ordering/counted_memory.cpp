#include "ordering/counted_memory.h"

namespace syncprove::ordering {
namespace {

using domain::Atom;
using values::Definition;
using values::Event;
using values::EventId;

constexpr int64_t kMaxFollowedOffset = int64_t{1} << 18;
constexpr unsigned kMaxDepthOfSums = 600;
constexpr uint64_t kMaxWorkOnCounts = 5'000'000;

int64_t values_in(unsigned bytes) { return int64_t{1} << 8 * bytes; }

uint64_t key_in_lane(uint32_t id, unsigned lane) { return uint64_t{id} << 32 | lane; }

}  // namespace

void CountedMemory::count(const Tally& tally) {
  if (counted_ != nullptr && counted_ != &tally) throw NoCountForm();
  counted_ = &tally;
}

CountedMemory::Snapshot& CountedMemory::snapshot(EventId write, uint64_t variables, Value base) {
  return snapshots_.try_emplace({write, variables, base->id}, Snapshot{variables, base, write}).first->second;
}

void CountedMemory::enter_next(Snapshot& memory) {
  const EventId id = memory.next;
  if (id == ir::kNone || work_ > kMaxWorkOnCounts) throw NoCountForm();
  const Event& write = events_[id];
  const auto enter = [&](int64_t offset, Source source) {
    const int64_t end = std::min(std::min(offset, kMaxFollowedOffset) + write.access.bytes, kMaxFollowedOffset);
    if (end > std::ssize(memory.bytes)) memory.bytes.resize(end);
    for (int64_t byte = std::max<int64_t>(offset, 0); byte < end; ++byte) {
      if (memory.bytes[byte].write == ir::kNone) memory.bytes[byte] = source;
    }
    ++work_;
  };
  const Value address = write.access.address;
  if (address->terms == memory.base->terms && address->constant.range().largest_magnitude() <= INT32_MAX) {
    const bool is_known = tallies_.is_plain(write) && write.guard->is_concrete();
    algebra_.possible_lanes(write.guard).for_each([&](unsigned lane) {
      enter(address->constant[lane], {id, is_known ? lane : kAnyLane});
    });
    memory.next = tallies_.write_before(id, memory.variables);
    return;
  }
  const Tally* tally = write.access.variables == memory.variables ? tallies_.ending_at(id) : nullptr;
  if (tally == nullptr || tally->base != memory.base) throw NoCountForm();
  for (const int64_t cell : tally->cells) enter(cell, {id});
  memory.next = tally->before;
}

CountedMemory::Source CountedMemory::source_of(Snapshot& memory, int64_t offset) {
  if (offset < 0 || offset >= kMaxFollowedOffset) throw NoCountForm();
  while (offset >= std::ssize(memory.bytes) || memory.bytes[offset].write == ir::kNone) enter_next(memory);
  return memory.bytes[offset];
}

CountForm CountedMemory::content(Snapshot& memory, int64_t offset, unsigned bytes) {
  const Source source = source_of(memory, offset);
  const values::Access& write = events_[source.write].access;
  const bool is_raised = write.address->terms != memory.base->terms;
  if (!is_raised && source.lane == kAnyLane) throw NoCountForm();
  const std::vector<Value>& parts = transfers_.stores.at(source.write).values;
  if (!is_raised && parts.empty()) throw NoCountForm();
  const int64_t size = is_raised ? write.bytes : write.bytes / parts.size();
  const int64_t start = is_raised ? offset : offset - write.address->constant[source.lane];
  bool is_whole = start % size + bytes <= size;
  for (unsigned byte = 1; byte < bytes; ++byte) is_whole &= source_of(memory, offset + byte) == source;
  if (!is_whole) {
    const unsigned half = bytes / 2;
    return std::move(content(memory, offset, half).add(content(memory, offset + half, half), values_in(half)).settle());
  }
  if (is_raised) {
    const Tally& tally = *tallies_.ending_at(source.write);
    const std::optional<uint32_t> cell = tally.cell_at(offset);
    if (!cell || bytes != tally.bytes) throw NoCountForm();
    count(tally);
    CountForm sum = content(snapshot(tally.before, memory.variables, memory.base), offset, bytes);
    return sum.add(CountForm::of_cell(*cell)).settle().reduced(0, values_in(bytes), items());
  }
  const Value part = parts[start / size];
  const uint64_t key = key_in_lane(part->id, part->level == Level::Block && part->is_concrete() ? 0 : source.lane);
  auto known = stored_.find(key);
  if (known == stored_.end()) known = stored_.emplace(key, in_lane(part, source.lane)).first;
  if (start % size == 0) return known->second.reduced(0, values_in(bytes), items());
  return known->second.quotient(values_in(start % size), items()).reduced(0, values_in(bytes), items());
}

CountForm CountedMemory::number_at(EventId write, uint64_t variables, Value base, int64_t offset, unsigned bytes) {
  if (bytes > 4 || !std::has_single_bit(bytes)) throw NoCountForm();
  const CountForm bits = content(snapshot(write, variables, base), offset, bytes);
  return bits.reduced(-values_in(bytes) / 2, values_in(bytes), items());
}

CountForm CountedMemory::evaluate(Value value, Bindings bindings) { return in_lane(value, kAnyLane, bindings); }

CountForm CountedMemory::in_lane(Value value, unsigned lane, Bindings bindings) {
  const auto own = [&](domain::Lanes numbers) {
    if (lane == kAnyLane && !numbers.is_uniform()) throw NoCountForm();
    return numbers[lane];
  };
  CountForm sum;
  sum.add(CountForm(1), own(value->constant));
  work_ += 1 + value->terms.size();
  for (const domain::Term& term : value->terms) {
    const int64_t factor = own(term.coefficient);
    if (factor == 0) continue;
    if (term.atom->kind == Atom::Kind::Symbol && lane != kAnyLane) {
      sum.add(of_symbol(term.atom, lane), factor);
    } else {
      sum.add(of_atom(term.atom, lane, bindings), factor);
    }
  }
  return std::move(sum.settle());
}

CountForm CountedMemory::of_atom(const Atom* atom, unsigned lane, Bindings bindings) {
  for (const auto& [symbol, form] : bindings) {
    if (symbol == atom) return form;
  }
  if (atom->kind != Atom::Kind::Quotient && atom->kind != Atom::Kind::Remainder) throw NoCountForm();
  const CountForm operand = in_lane(atom->operands[0], lane, bindings);
  return atom->kind == Atom::Kind::Quotient ? operand.quotient(atom->modulus, items())
                                            : operand.reduced(0, atom->modulus, items());
}

const CountForm& CountedMemory::of_symbol(const Atom* symbol, unsigned lane) {
  const uint64_t key = key_in_lane(symbol->id, lane);
  if (const auto known = symbols_.find(key); known != symbols_.end()) return known->second;
  const Definition* source = transfers_.definition_of(symbol);
  if (source == nullptr || ++depth_ > kMaxDepthOfSums || work_ > kMaxWorkOnCounts) throw NoCountForm();
  CountForm form;
  if (source->kind == Definition::Kind::Copied && source->width == 32) {
    form = in_lane(source->operands[0], source->lanes[lane]);
    form = form.reduced(INT32_MIN, values_in(4), items());
  } else if (source->kind == Definition::Kind::Loaded && source->event != ir::kNone) {
    const Event& load = events_[source->event];
    const ir::Instruction& element = kernel_[source->instruction];
    const Value address = load.access.address, base = tallies_.base_of(address);
    if (!tallies_.is_plain(load) || !load.guard->is_concrete() || load.guard->constant[lane] == 0 ||
        address->terms != base->terms)
      throw NoCountForm();
    form = number_at(tallies_.write_before(source->event, load.access.variables), load.access.variables, base,
                     address->constant[lane] + element.immediate, element.width / 8);
  } else {
    throw NoCountForm();
  }
  --depth_;
  return symbols_[key] = std::move(form);
}

}  // namespace syncprove::ordering
