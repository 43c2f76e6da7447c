// A cell holds what this schedule has left in it. Every other schedule leaves the same, because the second phase is
// shown its loads and stores as weak ones, which must be ordered with each other and with the additions between them,
// and because it finds any other write that comes between (ordering/phases.h).
#include "domain/arithmetic.h"
#include "ir/async.h"
#include "roles/scheduler.h"

namespace syncprove::roles {

using values::Event;

std::optional<uint32_t> Scheduler::find_cell(const ir::Instruction& access) {
  const Value address = evaluator_.in_shared_space(settled(access.operands[0]), access.memory.space);
  return channels_.cell(strand().rank, (*strand().focus)(address), access.site);
}

bool Scheduler::split_by_cell(const ir::Instruction& access) {
  const Value address = (*strand().focus)(settled(access.operands[0]));
  const bool differs = address->level == domain::Level::Warp && address->birth == 0;
  if (differs) make_uniform({address}, access.site, ir::kNone);
  return differs;
}

void Scheduler::touch_cell(ir::ValueId id, uint32_t cell, const LaneMask& lanes, Event::Kind kind) {
  touch(id, lanes,
        {.strength = kind == Event::Kind::Arrive ? ir::Strength::Relaxed : ir::Strength::Weak,
         .writes = kind != Event::Kind::Await,
         .bytes = ir::kCellBytes,
         .address = channels_[cell].address,
         .is_followed = true});
  record({kind, id, cell, focus_on(lanes)->guard()}, strand());
}

std::optional<Scheduler::Step> Scheduler::use_cell(ir::ValueId id) {
  const ir::Instruction& access = kernel_[id];
  if (split_by_cell(access)) return Step::Interrupted;
  const std::optional<uint32_t> cell = find_cell(access);
  const Value guard = (*strand().focus)(decider_.resolve(state_, operand(access.operands[1])));
  if (!cell || !guard->is_concrete()) return std::nullopt;
  const LaneMask lanes = strand().lanes() & algebra_.possible_lanes(guard);
  const auto known = state_.phases.find(*cell);
  if (access.op == ir::Op::Load) {
    if (known == state_.phases.end() || lanes.empty()) return std::nullopt;
    touch_cell(id, *cell, lanes, Event::Kind::Await);
    if (context_.slice.contains(id)) evaluator_.recompute(strand().group, id);
    return Step::Done;
  }
  if (lanes.empty()) return Step::Done;
  const Value value = (*focus_on(lanes))(operand(access.operands[2]));
  if (access.op == ir::Op::Atomic) {
    if (known == state_.phases.end() || known->second.use == Phase::Use::CountedDown || !value->scalar())
      return std::nullopt;
    known->second.bytes = algebra_.add(known->second.bytes, *value->scalar() * count_of(lanes));
    known->second.use = Phase::Use::AddedTo;
    touch_cell(id, *cell, lanes, Event::Kind::Arrive);
    return Step::Done;
  }
  if (count_of(lanes) > 1 && !value->scalar()) return std::nullopt;
  const bool is_common = value->level == domain::Level::Block;
  // Like any word that all threads load from one place, it counts as an index.
  if (!is_common && lanes == strand().lanes()) return make_uniform({value}, access.site, ir::kNone, true);
  state_.phases[*cell] = {.bytes = is_common ? value : evaluator_.unknown(32, domain::Level::Block, value->provenance),
                          .use = Phase::Use::Set};
  touch_cell(id, *cell, lanes, Event::Kind::Init);
  return Step::Done;
}

void Scheduler::read_cell(ir::ValueId element) {
  const ir::Instruction& load = kernel_[kernel_[element].operands[0]];
  const std::optional<uint32_t> cell = find_cell(load);
  const auto known = cell ? state_.phases.find(*cell) : state_.phases.end();
  const bool was_followed = known != state_.phases.end() &&
                            (*strand().focus)(decider_.resolve(state_, operand(load.operands[1])))->is_concrete();
  if (!was_followed) return evaluator_.recompute(strand().group, element);
  strand().group.values[context_.slice.slot[element]] = domain::wrap(algebra_, known->second.bytes, 32);
}

/// Any thread may be the last, so each is shown to write the mbarriers, and none learns anything from having come late.
Scheduler::Step Scheduler::count_down(ir::ValueId id) {
  const ir::Instruction& instruction = kernel_[id];
  if (split_by_cell(instruction)) return Step::Interrupted;
  const LaneMask lanes = strand().lanes();
  const std::optional<uint32_t> cell = find_cell(instruction);
  std::vector<uint32_t> mbarriers;
  for (const ir::ValueId address : std::span(instruction.operands).subspan(1))
    mbarriers.push_back(channels_.mbarrier(strand().rank, settled(address), instruction.site));
  const auto known = cell ? state_.phases.find(*cell) : state_.phases.end();
  const bool is_counted = known != state_.phases.end() && known->second.use != Phase::Use::AddedTo;
  const int64_t left =
      (is_counted ? state_.knowledge->simplify(known->second.bytes)->scalar().value_or(0) : 0) - count_of(lanes);
  if (left < 0 || channels_.ended_by.try_emplace(*cell, mbarriers).first->second != mbarriers)
    throw values::GiveUp{instruction.site,
                         "it is not known that the thread that ends these mbarriers is their last user"};
  known->second = {.bytes = algebra_.constant(left), .use = Phase::Use::CountedDown};
  for (const uint32_t channel : mbarriers) {
    touch(id, lanes,
          {.strength = ir::Strength::Relaxed,
           .writes = true,
           .bytes = ir::kMbarrierBytes,
           .address = channels_[channel].address,
           .is_mbarrier = true});
  }
  touch_cell(id, *cell, lanes, Event::Kind::Arrive);
  if (left > 0) return Step::Done;
  record({Event::Kind::Complete, id, *cell}, strand());
  for (const uint32_t channel : mbarriers) {
    record({.kind = Event::Kind::Init, .instruction = id, .number = channel, .access = {.channel = *cell}}, strand());
    end_mbarrier(channel, id);
  }
  return Step::Done;
}

}  // namespace syncprove::roles
