// A cell holds what this schedule has left in it. Every other schedule leaves the same, because the second phase is
// shown its loads and stores as weak ones, which must be ordered with each other and with the additions between them,
// and because it finds any other write that comes between (ordering/phases.h).
#include "domain/arithmetic.h"
#include "ir/async.h"
#include "roles/scheduler.h"

namespace syncprove::roles {

using ir::Strength;
using values::Event;

Value Scheduler::cell_address(const ir::Instruction& access) {
  return (*strand().focus)(
      evaluator_.in_shared_space(strand().group, settled(access.operands[0]), access.memory.space));
}

std::optional<uint32_t> Scheduler::find_cell(const ir::Instruction& access, int64_t offset) {
  return channels_.cell(strand().rank, algebra_.add(cell_address(access), offset), access.memory.cell_bytes,
                        access.site);
}

bool Scheduler::split_by_cell(const ir::Instruction& access) {
  const Value address = (*strand().focus)(settled(access.operands[0]));
  const bool differs = address->level == domain::Level::Warp && address->birth == 0;
  if (differs) make_uniform({address}, access.site, ir::kNone);
  return differs;
}

Phase* Scheduler::contents_of(std::optional<uint32_t> cell) {
  const auto known = cell ? state_.phases.find(*cell) : state_.phases.end();
  return known != state_.phases.end() && known->second.use != Phase::Use::Cleared ? &known->second : nullptr;
}

/// Only accesses of one strength, which is not Weak, may come in any order.
void Scheduler::touch_cell(ir::ValueId id, uint32_t cell, const LaneMask& lanes, Event::Kind kind, Strength strength) {
  touch(id, lanes,
        {.strength = strength,
         .writes = kernel_[id].op != ir::Op::Load,
         .bytes = ir::kCellBytes,
         .address = channels_[cell].address,
         .is_followed = true});
  record({kind, id, cell, focus_on(lanes)->guard()}, strand());
}

std::optional<Scheduler::Step> Scheduler::use_cell(ir::ValueId id) {
  const ir::Instruction& access = kernel_[id];
  if (access.op != ir::Op::Store && split_by_cell(access)) return Step::Interrupted;
  const Value guard = (*strand().focus)(decider_.resolve(state_, operand(access.operands[1])));
  if (!guard->is_concrete()) return std::nullopt;
  const LaneMask lanes = strand().lanes() & algebra_.possible_lanes(guard);
  if (lanes.empty()) return std::nullopt;
  if (access.op != ir::Op::Atomic) return access.op == ir::Op::Load ? load_cells(id, lanes) : store_cells(id, lanes);
  const std::optional<uint32_t> cell = find_cell(access);
  if (!cell) return std::nullopt;
  const Value value = (*focus_on(lanes))(operand(access.operands[2]));
  if (static_cast<ir::AtomicOp>(access.detail) == ir::AtomicOp::And)
    return clear_bits(id, *cell, lanes, value) ? std::optional(Step::Done) : std::nullopt;
  Phase* const known = contents_of(cell);
  if (known == nullptr || known->use == Phase::Use::CountedDown || !value->scalar()) return std::nullopt;
  *known = {.bytes = algebra_.add(known->bytes, *value->scalar() * count_of(lanes)), .use = Phase::Use::AddedTo};
  touch_cell(id, *cell, lanes, Event::Kind::Arrive, Strength::Relaxed);
  return Step::Done;
}

std::optional<Scheduler::Step> Scheduler::load_cells(ir::ValueId id, const LaneMask& lanes) {
  const ir::Instruction& load = kernel_[id];
  std::vector<uint32_t> cells;
  for (uint32_t offset = 0; offset < load.memory.bytes; offset += load.memory.cell_bytes) {
    if (const auto cell = find_cell(load, offset); contents_of(cell) != nullptr) cells.push_back(cell.value());
  }
  if (cells.empty()) return std::nullopt;
  touch(id, lanes, {.bytes = load.memory.bytes, .address = cell_address(load), .is_followed = true});
  for (const uint32_t cell : cells) record({Event::Kind::Await, id, cell, focus_on(lanes)->guard()}, strand());
  if (context_.slice.contains(id)) evaluator_.recompute(strand().group, id);
  return Step::Done;
}

void Scheduler::set_cell(ir::ValueId id, uint32_t cell, const LaneMask& lanes, Value value, bool is_choice) {
  state_.phases[cell] = {.bytes = value, .use = is_choice ? Phase::Use::Chosen : Phase::Use::Set};
  record({Event::Kind::Init, id, cell, focus_on(lanes)->guard()}, strand());
}

std::optional<Scheduler::Step> Scheduler::store_cells(ir::ValueId id, const LaneMask& lanes) {
  constexpr size_t kMaxPlaces = 32;
  const ir::Instruction& store = kernel_[id];
  const Value address = cell_address(store);
  const std::vector<LaneMask> places = focus_on(lanes)->classes({address});
  if (places.size() > kMaxPlaces) return std::nullopt;
  const unsigned size = store.memory.cell_bytes, part = kernel_[store.operands[2]].width / 8;
  std::vector<std::tuple<uint32_t, const LaneMask*, Value>> writes;
  for (const LaneMask& writers : places) {
    Focus& focus = *focus_on(writers);
    for (uint32_t offset = 0; offset < store.memory.bytes; offset += size) {
      const auto cell = channels_.cell(strand().rank, algebra_.add(focus(address), offset), size, store.site);
      Value value = focus(operand(store.operands[2 + offset / part]));
      if (value->level != domain::Level::Block && count_of(writers) > 1) return std::nullopt;
      // Like any word that all threads load from one place, it counts as an index.
      if (value->level != domain::Level::Block && lanes == strand().lanes() && places.size() == 1)
        return make_uniform({value}, store.site, ir::kNone, true);
      if (value->level != domain::Level::Block)
        value = evaluator_.unknown(8 * part, domain::Level::Block, value->provenance);
      if (!cell) return std::nullopt;
      value = algebra_.quotient(value, int64_t{1} << 8 * (offset % part));
      writes.emplace_back(*cell, &writers, domain::wrap(algebra_, value, 8 * size));
    }
  }
  touch(id, lanes,
        {.writes = true,
         .bytes = store.memory.bytes,
         .address = address,
         .is_followed = true,
         .is_collective = store.memory.is_collective});
  for (const auto& [cell, writers, value] : writes) set_cell(id, cell, *writers, value, size == 1);
  return Step::Done;
}

void Scheduler::read_cell(ir::ValueId element) {
  const ir::Instruction& load = kernel_[kernel_[element].operands[0]];
  const Phase* const known = contents_of(find_cell(load, kernel_[element].immediate));
  if (known == nullptr || !(*strand().focus)(decider_.resolve(state_, operand(load.operands[1])))->is_concrete())
    return evaluator_.recompute(strand().group, element);
  strand().group.values[context_.slice.slot[element]] = domain::wrap(algebra_, known->bytes, kernel_[element].width);
}

/// Returns false if it is to be run as an ordinary access.
bool Scheduler::clear_bits(ir::ValueId id, uint32_t cell, const LaneMask& lanes, Value kept) {
  if (!kept->is_concrete() || contents_of(cell) != nullptr) return false;
  const auto [entry, is_first] =
      state_.phases.try_emplace(cell, Phase{.bytes = algebra_.zero(), .use = Phase::Use::Cleared});
  int64_t cleared = entry->second.bytes->constant.offset;
  lanes.for_each([&](unsigned lane) { cleared |= static_cast<uint32_t>(~kept->constant[lane]); });
  entry->second.bytes = algebra_.constant(cleared);
  touch_cell(id, cell, lanes, is_first ? Event::Kind::Init : Event::Kind::Arrive, Strength::Relaxed);
  return true;
}

/// Each round leaves the bits as clear as it found them.
Scheduler::Step Scheduler::meet_in_word(ir::ValueId id) {
  const ir::Instruction& barrier = kernel_[id];
  if (split_by_cell(barrier)) return Step::Interrupted;
  const std::optional<uint32_t> cell = find_cell(barrier);
  const Value bit = operand(barrier.operands[1]), members = operand(barrier.operands[2]);
  if (members->is_concrete() && !members->scalar()) return make_uniform({members}, barrier.site, ir::kNone);
  const auto mask = static_cast<uint32_t>(members->scalar().value_or(0));
  const auto word = cell ? state_.phases.find(*cell) : state_.phases.end();
  if (mask == 0 || word == state_.phases.end() || word->second.use != Phase::Use::Cleared ||
      (mask & ~word->second.bytes->constant.offset) != 0)
    throw values::GiveUp{barrier.site, "the word in which its warps meet is not known to start clear"};
  const uint32_t channel = channels_.in_word(*cell, mask, barrier.site);
  const LaneMask lanes = strand().lanes();
  // A second lane could set its warp's bit again before the first has seen it clear.
  const LaneMask present = channels_.meeting_in[*cell] = channels_.meeting_in[*cell] | lanes;
  const auto is_stranger = [&](unsigned lane) {
    const unsigned warp = lane / ir::kWarpSize;
    return static_cast<uint32_t>(bit->constant[lane]) != 1U << warp || (mask >> warp & 1) == 0 ||
           std::popcount(present.warp(warp)) != 1;
  };
  if (!bit->is_concrete() || !lanes.where(is_stranger).empty())
    throw values::GiveUp{barrier.site, "it is not known that one lane of each warp sets that warp's bit in this word"};
  touch_cell(id, *cell, lanes, Event::Kind::Arrive, Strength::Ordered);
  join_round(id, channel, std::popcount(mask) * int64_t{ir::kWarpSize});
  count_arrival(id, channel);
  return Step::Interrupted;
}

/// Until they have passed, threads go on reading the word, and one of them clears it.
void Scheduler::leave_word(const Strand& waiting) {
  touch(instruction_at(waiting), waiting.lanes(),
        {.strength = Strength::Ordered,
         .writes = true,
         .bytes = ir::kCellBytes,
         .address = channels_[channels_.cell_of(waiting.channel)].address,
         .is_followed = true});
}

/// Any thread may be the last, so each is shown to write the mbarriers, and none learns anything from having come late.
Scheduler::Step Scheduler::count_down(ir::ValueId id) {
  const ir::Instruction& instruction = kernel_[id];
  if (split_by_cell(instruction)) return Step::Interrupted;
  const LaneMask lanes = strand().lanes();
  const std::optional<uint32_t> cell = find_cell(instruction);
  std::vector<uint32_t> mbarriers;
  for (const ir::ValueId address : std::span(instruction.operands).subspan(1))
    mbarriers.push_back(rings_.locate(state_, strand(), strand().rank, settled(address), instruction.site));
  Phase* const known = contents_of(cell);
  const bool is_counted = known != nullptr && known->use != Phase::Use::AddedTo;
  const int64_t left =
      (is_counted ? state_.knowledge->simplify(known->bytes)->scalar().value_or(0) : 0) - count_of(lanes);
  if (left < 0 || channels_.ended_by.try_emplace(*cell, mbarriers).first->second != mbarriers)
    throw values::GiveUp{instruction.site,
                         "it is not known that the thread that ends these mbarriers is their last user"};
  *known = {.bytes = algebra_.constant(left), .use = Phase::Use::CountedDown};
  for (const uint32_t channel : mbarriers) {
    touch(id, lanes,
          {.strength = Strength::Relaxed,
           .writes = true,
           .bytes = ir::kMbarrierBytes,
           .address = channels_[channel].address,
           .is_mbarrier = true});
  }
  touch_cell(id, *cell, lanes, Event::Kind::Arrive, Strength::Relaxed);
  if (left > 0) return Step::Done;
  record({Event::Kind::Complete, id, *cell}, strand());
  for (const uint32_t channel : mbarriers) {
    record({.kind = Event::Kind::Init, .instruction = id, .number = channel, .access = {.channel = *cell}}, strand());
    end_mbarrier(channel, id);
  }
  return Step::Done;
}

}  // namespace syncprove::roles
