// In the schedule that is run, a copy lands at once. That it may land later is the second phase's concern.
#include <fmt/core.h>

#include "ir/async.h"
#include "roles/scheduler.h"

namespace syncprove::roles {
namespace {

using domain::Level;
using ir::Signal;
using values::Contribution;
using values::Event;
using Kind = values::Problem::Kind;

constexpr int64_t kMaxCount = (1 << 20) - 1;

int64_t count_of(const LaneMask& lanes) {
  int64_t count = 0;
  for (unsigned warp = 0; warp < LaneMask::kWarps; ++warp) count += std::popcount(lanes.warp(warp));
  return count;
}

bool counts_bytes(Signal kind) { return kind == Signal::Expect || kind == Signal::Deliver; }

}  // namespace

uint32_t Scheduler::locate(Value address, const LaneMask& lanes, ir::SiteId site, std::optional<unsigned> rank) {
  const auto [local, owner] = evaluator_.place_in_cluster((*focus_on(lanes))(address));
  const auto known = rank ? *rank : owner != nullptr ? owner->scalar() : std::nullopt;
  if (!known) throw values::GiveUp{site, "it is not known which block this mbarrier belongs to"};
  evaluator_.check_peer(*known, site);
  return channels_.mbarrier(*known, local, site);
}

Phase& Scheduler::phase_of(uint32_t channel, ir::ValueId id) {
  const auto found = state_.phases.find(channel);
  if (found == state_.phases.end())
    fail(Kind::MbarrierMisuse, {kernel_[id].site}, "an mbarrier may be used before it is initialised");
  return found->second;
}

Value Scheduler::total(Value amount, const LaneMask& lanes, ir::SiteId site) {
  const int64_t threads = count_of(lanes);
  amount = (*focus_on(lanes))(amount);
  if (amount->level != Level::Block && threads > 1)
    throw values::GiveUp{site, "how many bytes its threads copy is not known"};
  return algebra_.scale(amount, {threads});
}

void Scheduler::contribute(uint32_t channel, ir::ValueId id, const LaneMask& lanes, Contribution kind) {
  const auto ordering = static_cast<ir::Ordering>(kernel_[id].immediate);
  const bool releases = kind == Contribution::Arrival && ordering != ir::Ordering::Relaxed;
  if (releases && ordering == ir::Ordering::Block && channels_[channel].block != strand().rank)
    context_.recorder.report({Kind::NarrowScope, {kernel_[id].site}});
  record({.kind = Event::Kind::Arrive,
          .instruction = id,
          .number = channel,
          .guard = focus_on(lanes)->guard(),
          .contribution = kind,
          .orders_memory = releases},
         strand());
  channels_.add_feeder(channel, strand());
  state_.phases.at(channel).contributors |= channels_.bit_of(strand());
}

void Scheduler::complete_if_due(uint32_t channel, ir::ValueId id) {
  Phase& phase = state_.phases.at(channel);
  if (phase.pending != 0 || !state_.knowledge->simplify(phase.bytes)->is(0)) return;
  phase = {phase.expected, phase.expected, !phase.parity, algebra_.zero()};
  record({Event::Kind::Complete, id, channel}, strand());
}

void Scheduler::signal(ir::ValueId id, uint32_t channel, const LaneMask& lanes, Value amount) {
  const ir::SiteId site = kernel_[id].site;
  const auto kind = static_cast<Signal>(kernel_[id].detail);
  const int64_t each = (*focus_on(lanes))(amount)->scalar().value_or(-1), count = each * count_of(lanes);
  if (!counts_bytes(kind) && kind != Signal::Invalidate && (each < 1 || each > kMaxCount)) {
    if (!amount->is_concrete())
      throw values::GiveUp{site, "an mbarrier's count is not known" + evaluator_.fixing_hint(amount, {})};
    fail(Kind::MbarrierMisuse, {site}, fmt::format("an mbarrier is given a count of {}", each));
  }
  if (kind == Signal::Init || kind == Signal::Invalidate) {
    values::World path = world();
    evaluator_.overwrite_mbarrier(path, id, focus_on(lanes)->guard(), channels_[channel].address);
    state_.tails = std::move(path.tails);
    record({Event::Kind::Init, id, channel, focus_on(lanes)->guard()}, strand());
    state_.phases.erase(channel);
    if (kind == Signal::Init) state_.phases[channel] = {each, each, false, algebra_.zero()};
    if (kind == Signal::Init) channels_[channel].count = each;
    return;
  }
  Phase& phase = phase_of(channel, id);
  if (kind == Signal::Drop) {
    phase.expected -= count;
  } else if (counts_bytes(kind)) {
    const Value bytes = total(amount, lanes, site);
    phase.bytes = algebra_.add(phase.bytes, algebra_.scale(bytes, {kind == Signal::Expect ? 1 : -1}));
    if (kind == Signal::Expect) phase.announced += static_cast<uint32_t>(bytes->scalar().value_or(ir::kNone));
    channels_[channel].bytes = std::clamp<uint64_t>(phase.announced, channels_[channel].bytes, ir::kNone);
    contribute(channel, id, lanes, kind == Signal::Expect ? Contribution::Expectation : Contribution::Delivery);
  } else if (kind == Signal::ExpectCopies) {
    contribute(channel, id, lanes, Contribution::ExpectedCopies);
  } else {
    if (count > phase.pending) {
      fail(Kind::PhaseSlip, {site},
           fmt::format("{} arrivals may reach an mbarrier whose phase takes only {} more", count, phase.pending));
    }
    phase.pending -= count;
    contribute(channel, id, lanes, kind == Signal::Arrive ? Contribution::Arrival : Contribution::AfterCopies);
  }
  if (kind != Signal::Drop) complete_if_due(channel, id);
}

Scheduler::Step Scheduler::signal(ir::ValueId id) {
  const ir::Instruction& instruction = kernel_[id];
  const auto kind = static_cast<Signal>(instruction.detail);
  const Value address = settled(instruction.operands[0]);
  const Value amount = counts_bytes(kind) ? operand(instruction.operands[1]) : settled(instruction.operands[1]);
  Value token = algebra_.zero();
  for (const LaneMask& lanes : strand().focus->classes({address, amount})) {
    const uint32_t channel = locate(address, lanes, instruction.site);
    if (context_.slice.contains(id)) {
      token = algebra_.select(focus_on(lanes)->guard(), evaluator_.token(phase_of(channel, id).parity), token);
      strand().group.values[context_.slice.slot[id]] = token;
    }
    signal(id, channel, lanes, amount);
  }
  return Step::Done;
}

Scheduler::Step Scheduler::await_phase(ir::ValueId id) {
  const ir::Instruction& instruction = kernel_[id];
  if (strand().status != Strand::Status::AtPhase) {
    const Value address = settled(instruction.operands[0]);
    Value phase = operand(instruction.operands[1]);
    if (instruction.detail != 0) {
      phase = decider_.settle(state_, phase);
      for (const bool odd : {false, true})
        phase = domain::substitute(algebra_, phase, evaluator_.token(odd)->atom(), algebra_.constant(odd ? 1 : 0));
      if (!phase->is_concrete()) throw values::GiveUp{instruction.site, "it is not known which phase this wait is for"};
    }
    phase = (*strand().focus)(decider_.settle(state_, algebra_.remainder(phase, 2)));
    if (address->level != Level::Block || !phase->scalar())
      return make_uniform({address, phase}, instruction.site, ir::kNone);
    strand().channel = locate(address, strand().lanes(), instruction.site);
    strand().parity = phase->is(1);
    if (channels_[strand().channel].block != strand().rank)
      fail(Kind::MbarrierMisuse, {instruction.site}, "a thread waits on an mbarrier of another block");
    phase_of(strand().channel, id);
    strand().status = Strand::Status::AtPhase;
    if (produces(strand())) return Step::Interrupted;
  }
  const bool must_wait = phase_of(strand().channel, id).parity == strand().parity;
  strand().status = must_wait ? Strand::Status::AtPhase : Strand::Status::Running;
  if (must_wait) return Step::Interrupted;
  record({.kind = Event::Kind::Await,
          .instruction = id,
          .number = strand().channel,
          .orders_memory = static_cast<ir::Ordering>(instruction.immediate) != ir::Ordering::Relaxed},
         strand());
  return Step::Done;
}

/// A copy that is all that a phase waits for can end it only by bringing exactly the bytes that are expected.
Value Scheduler::infer_box(ir::ValueId id, uint32_t channel, const LaneMask& lanes) {
  const ir::BulkCopy copy(kernel_[id]);
  const Phase& phase = phase_of(channel, id);
  const auto map = ir::tensor_map_of(kernel_, copy);
  if (!map || copy.multicasts || count_of(lanes) != 1 || phase.bytes->scalar().value_or(0) <= 0) return nullptr;
  context_.recorder.graph.inferred_boxes[*map] = phase.bytes->constant.offset;
  return phase.bytes;
}

Scheduler::Step Scheduler::bulk_copy(ir::ValueId id) {
  const ir::SiteId site = kernel_[id].site;
  const ir::BulkCopy copy(kernel_[id]);
  const Value address = settled(copy.mbarrier), ranks = settled(copy.ranks);
  if (!ranks->is_concrete())
    throw values::GiveUp{site, "it is not known which blocks this copy goes to" + evaluator_.fixing_hint(ranks, {})};
  Value bytes = evaluator_.copy_bytes(strand().group, id);
  channels_.producers |= channels_.bit_of(strand());
  for (const LaneMask& lanes : strand().focus->classes({address, ranks, bytes != nullptr ? bytes : algebra_.zero()})) {
    std::vector<std::optional<unsigned>> targets;
    for (uint32_t rest = copy.multicasts ? ranks->constant[lanes.front()] : 0; rest != 0; rest &= rest - 1)
      targets.emplace_back(std::countr_zero(rest));
    if (!copy.multicasts) targets.emplace_back();
    for (const std::optional<unsigned> rank : targets) {
      const uint32_t channel = locate(address, lanes, site, rank);
      if (!copy.multicasts) {
        const Value owner = evaluator_.place_in_cluster((*focus_on(lanes))(operand(copy.destination))).second;
        if (owner == nullptr || !state_.knowledge->simplify(owner)->is(channels_[channel].block))
          fail(Kind::MbarrierMisuse, {site}, "a copy may signal an mbarrier that is not in the block it writes to");
      }
      if (bytes == nullptr) bytes = infer_box(id, channel, lanes);
      if (bytes == nullptr) throw values::GiveUp{site, evaluator_.missing_boxes()};
      Phase& phase = phase_of(channel, id);
      values::World path = world();
      strand().group.known = state_.knowledge->facts();
      evaluator_.bulk_copy(path, strand().group, id, {focus_on(lanes)->guard(), bytes, channel, rank});
      strand().group.known.clear();
      state_.tails = std::move(path.tails);
      phase.bytes = algebra_.subtract(phase.bytes, total(bytes, lanes, site));
      contribute(channel, id, lanes, Contribution::Delivery);
      complete_if_due(channel, id);
    }
  }
  return Step::Done;
}

}  // namespace syncprove::roles
