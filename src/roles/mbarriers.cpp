// In the schedule that is run, a copy lands at once. That it may land later is the second phase's concern.
#include <fmt/core.h>

#include <set>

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

bool counts_bytes(Signal kind) { return kind == Signal::Expect || kind == Signal::Deliver; }

}  // namespace

uint32_t Scheduler::locate(Value address, const LaneMask& lanes, ir::SiteId site, std::optional<unsigned> rank) {
  const auto [local, owner] = evaluator_.place_in_cluster((*focus_on(lanes))(address));
  const auto known = rank ? *rank : owner != nullptr ? owner->scalar() : std::nullopt;
  if (!known) throw values::GiveUp{site, "it is not known which block this mbarrier belongs to"};
  evaluator_.check_peer(*known, site);
  return rings_.locate(state_, strand(), *known, evaluator_.in_shared_space(strand().group, local, ir::Space::Shared),
                       site);
}

Phase& Scheduler::phase_of(uint32_t channel, ir::ValueId id) {
  const auto found = state_.phases.find(channel);
  if (found == state_.phases.end())
    fail(Kind::MbarrierMisuse, {kernel_[id].site}, "an mbarrier may be used before it is initialised");
  rings_.note_use(channel, strand());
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
          .orders_memory = releases,
          .only_shared = (kernel_[id].index & ir::kOnlyShared) != 0,
          .orders_tensors = (kernel_[id].index & ir::kOrdersTensors) != 0},
         strand());
  pacing_.note_contribution(state_, channel, strand(),
                            kind == Contribution::Delivery || kind == Contribution::AfterCopies);
}

void Scheduler::report_narrow_waits() {
  const values::EventGraph& graph = context_.recorder.graph;
  std::set<uint32_t> fed_from_afar;
  for (const Event& event : graph.events) {
    if (event.kind == Event::Kind::Arrive && graph.channels[event.number].block != event.block &&
        (event.orders_memory || kernel_[event.instruction].op == ir::Op::BulkCopy))
      fed_from_afar.insert(graph.first_in_row(event.number));
  }
  for (const Event& event : graph.events) {
    if (event.kind != Event::Kind::Await || !fed_from_afar.contains(graph.first_in_row(event.number))) continue;
    const ir::Instruction& wait = kernel_[event.instruction];
    if (static_cast<ir::Ordering>(wait.immediate) == ir::Ordering::Block)
      context_.recorder.report({Kind::NarrowWait, {wait.site}});
  }
}

/// A token is good for its own phase and the one after.
void Scheduler::expire_tokens(uint32_t channel, bool parity) {
  domain::Substitution expire(algebra_);
  if (evaluator_.expire(channel, parity, expire)) replace_everywhere(expire);
}

void Scheduler::complete(uint32_t channel, ir::ValueId id) {
  Phase& phase = state_.phases.at(channel);
  phase.begin_next(algebra_.zero());
  expire_tokens(channel, phase.parity);
  record({Event::Kind::Complete, id, channel}, strand());
}

void Scheduler::complete_if_due(uint32_t channel, ir::ValueId id) {
  const Phase& phase = state_.phases.at(channel);
  if (phase.pending == 0 && phase.is_due(state_.knowledge->simplify(phase.bytes))) complete(channel, id);
}

/// Which copy of a loop was the last shows only when the loop is left.
void Scheduler::complete_overdue() {
  for (const auto& [channel, phase] : state_.phases) {
    if (phase.use == Phase::Use::Mbarrier && phase.pending == 0 && !phase.bytes->is_concrete() &&
        state_.knowledge->proves(algebra_.is_zero(phase.bytes)))
      complete(channel, ir::kNone);
  }
}

/// The waits for the phase before it have been checked only if the schedule saw it end, or if it cannot have.
void Scheduler::require_known_end(const Phase& phase, ir::SiteId site) {
  if (phase.use != Phase::Use::Mbarrier || phase.pending != 0 || phase.bytes->is_concrete()) return;
  if (state_.knowledge->decide(algebra_.is_zero(phase.bytes)) != false) {
    context_.recorder.report(
        {Kind::NotModelled, {site}, "it is not known whether an mbarrier's last phase gets the bytes that it expects"});
  }
}

void Scheduler::touch(ir::ValueId id, const LaneMask& lanes, const values::Access& access) {
  values::World path = world();
  evaluator_.touch(path, strand().group, id, focus_on(lanes)->guard(), access);
  state_.tails = std::move(path.tails);
}

void Scheduler::end_mbarrier(uint32_t channel, ir::ValueId id) {
  require_known_end(phase_of(channel, id), kernel_[id].site);
  state_.phases.erase(channel);
  for (const bool parity : {false, true}) expire_tokens(channel, parity);
}

void Scheduler::signal(ir::ValueId id, uint32_t channel, const LaneMask& lanes, Value amount) {
  const ir::SiteId site = kernel_[id].site;
  const auto kind = static_cast<Signal>(kernel_[id].detail);
  const int64_t each = (*focus_on(lanes))(amount)->scalar().value_or(-1), count = each * count_of(lanes);
  const bool is_unusable = kind == Signal::Init && each == 0;
  if (!counts_bytes(kind) && kind != Signal::Invalidate && !is_unusable && (each < 1 || each > kMaxCount)) {
    if (!amount->is_concrete())
      throw values::GiveUp{site, "an mbarrier's count is not known" + evaluator_.fixing_hint(amount, {})};
    fail(Kind::MbarrierMisuse, {site}, fmt::format("an mbarrier is given a count of {}", each));
  }
  if (kind == Signal::Init || kind == Signal::Invalidate) {
    rings_.require_absolute(state_, channel);
    touch(id, lanes,
          {.writes = true, .bytes = ir::kMbarrierBytes, .address = channels_[channel].address, .is_mbarrier = true});
    record({Event::Kind::Init, id, channel, focus_on(lanes)->guard()}, strand());
    if (kind == Signal::Invalidate) return end_mbarrier(channel, id);
    if (count_of(lanes) > 1 && count_of(lanes.whole_warps()) == ir::kWarpSize)
      context_.recorder.report({Kind::LooseInit, {site}, "several lanes of a warp initialise one mbarrier together"});
    if (is_unusable)
      context_.recorder.report({Kind::LooseInit, {site}, "an mbarrier that is never used is given a count of 0"});
    if (state_.phases.contains(channel) || count_of(lanes.whole_warps()) > ir::kWarpSize) {
      context_.recorder.report(
          {Kind::MbarrierMisuse, {site}, "an mbarrier may be initialised again with no `inval` between"});
    }
    state_.phases[channel] = {each, each, false, algebra_.zero()};
    channels_[channel].count = each;
    if (is_unusable) state_.phases.erase(channel);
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
    if (!phase.arrive(count)) {
      fail(Kind::PhaseSlip, {site},
           fmt::format("{} arrivals may reach an mbarrier whose phase takes only {} more", count, phase.pending));
    }
    contribute(channel, id, lanes,
               kind == Signal::Arrive              ? Contribution::Arrival
               : kind == Signal::ArriveAfterCopies ? Contribution::AfterCopies
                                                   : Contribution::AfterProducts);
  }
  if (kind != Signal::Drop) complete_if_due(channel, id);
}

Scheduler::Step Scheduler::signal(ir::ValueId id) {
  const ir::Instruction& instruction = kernel_[id];
  const auto kind = static_cast<Signal>(instruction.detail);
  const Value address = settled_place(instruction.operands[0]);
  const Value amount = counts_bytes(kind) ? operand(instruction.operands[1]) : settled(instruction.operands[1]);
  if (instruction.operands.size() > 2) {
    const Value ranks = settled(instruction.operands[2]);
    if (!ranks->is_concrete())
      throw values::GiveUp{instruction.site,
                           "it is not known which blocks this arrival goes to" + evaluator_.fixing_hint(ranks, {})};
    for (const LaneMask& lanes : strand().focus->classes({address, ranks})) {
      for (uint32_t rest = ranks->constant[lanes.front()]; rest != 0; rest &= rest - 1)
        signal(id, locate(address, lanes, instruction.site, std::countr_zero(rest)), lanes, amount);
    }
    return Step::Done;
  }
  Value token = algebra_.zero();
  for (const LaneMask& lanes : strand().focus->classes({address, amount})) {
    const uint32_t channel = locate(address, lanes, instruction.site);
    if (context_.slice.contains(id)) {
      token = algebra_.select(focus_on(lanes)->guard(), evaluator_.token(channel, phase_of(channel, id).parity), token);
      strand().group.values[context_.slice.slot[id]] = token;
    }
    signal(id, channel, lanes, amount);
  }
  return Step::Done;
}

Value Scheduler::parity_of_token(Value token, uint32_t channel, ir::SiteId site) {
  token = (*strand().focus)(token);
  if (!evaluator_.is_token(token)) throw values::GiveUp{site, "it is not known which phase this wait is for"};
  const auto holders = [&](bool odd) {
    const auto term = std::ranges::find(token->terms, evaluator_.token(channel, odd)->atom(), &domain::Term::atom);
    return term == token->terms.end() ? algebra_.zero() : algebra_.constant(term->coefficient);
  };
  const Value even = holders(false), odd = holders(true);
  const Value own = algebra_.add(algebra_.multiply(even, evaluator_.token(channel, false)),
                                 algebra_.multiply(odd, evaluator_.token(channel, true)));
  if (own != token || !algebra_.add(even, odd)->is(1))
    fail(Kind::MbarrierMisuse, {site}, "a wait may be given a token of another mbarrier, or of a phase long past");
  return odd;
}

std::optional<Scheduler::Step> Scheduler::aim_at_phase(ir::ValueId id) {
  const ir::Instruction& instruction = kernel_[id];
  const Value address = settled_place(instruction.operands[0]);
  Value phase = operand(instruction.operands[1]);
  if (instruction.detail != 0) {
    phase = decider_.settle(state_, phase);
    if (address->level != Level::Block) return make_uniform({address}, instruction.site, ir::kNone);
    phase = parity_of_token(phase, locate(address, strand().lanes(), instruction.site), instruction.site);
  }
  phase = (*strand().focus)(decider_.settle(state_, algebra_.remainder(phase, 2)));
  if (address->level != Level::Block || phase->level != Level::Block)
    return make_uniform({address, phase}, instruction.site, ir::kNone);
  strand().channel = locate(address, strand().lanes(), instruction.site);
  // A token names its phase as the channel counts it.
  if (instruction.detail == 0) phase = rings_.relative_parity(state_, strand().channel, phase);
  if (!phase->scalar()) return make_uniform({phase}, instruction.site, ir::kNone);
  strand().parity = phase->is(1);
  if (channels_[strand().channel].block != strand().rank)
    fail(Kind::MbarrierMisuse, {instruction.site}, "a thread waits on an mbarrier of another block");
  phase_of(strand().channel, id);
  return std::nullopt;
}

Scheduler::Step Scheduler::peek_phase(ir::ValueId id) {
  if (!context_.slice.contains(id)) return Step::Done;
  if (const auto step = aim_at_phase(id)) return *step;
  Strand& own = strand();
  own.group.values[context_.slice.slot[id]] =
      evaluator_.peek(own.channel, own.parity, static_cast<ir::Ordering>(kernel_[id].immediate));
  record({.kind = Event::Kind::Peek,
          .instruction = id,
          .number = own.channel,
          .is_early = !phase_of(own.channel, id).has_left(own.parity)},
         own);
  return Step::Done;
}

Scheduler::Step Scheduler::await_phase(ir::ValueId id) {
  const ir::Instruction& instruction = kernel_[id];
  if (strand().status != Strand::Status::AtPhase) {
    const Value skips = instruction.operands.size() > 2
                            ? (*strand().focus)(decider_.resolve(state_, operand(instruction.operands[2])))
                            : algebra_.zero();
    if (skips->is(1)) return Step::Done;
    if (skips->is_concrete() && !skips->is(0)) return make_uniform({skips}, instruction.site, ir::kNone);
    if (const auto step = aim_at_phase(id)) return *step;
    // A thread that skips the wait has seen the same phase end, and has acquired as much.
    const auto is_own_peek = [&](ir::Ordering ordering) {
      return static_cast<int64_t>(ordering) >= instruction.immediate &&
             skips == evaluator_.peek(strand().channel, strand().parity, ordering);
    };
    if (!skips->is(0) &&
        std::ranges::none_of(std::array{ir::Ordering::Block, ir::Ordering::Cluster, ir::Ordering::Relaxed},
                             is_own_peek))
      fail(Kind::PhaseSlip, {instruction.site}, "a wait may be skipped though no test has seen its phase end");
    strand().status = Strand::Status::AtPhase;
    if (pacing_.produces(strand())) return Step::Interrupted;
  }
  const bool must_wait = !phase_of(strand().channel, id).has_left(strand().parity);
  strand().status = must_wait ? Strand::Status::AtPhase : Strand::Status::Running;
  if (must_wait) return Step::Interrupted;
  record({.kind = Event::Kind::Await,
          .instruction = id,
          .number = strand().channel,
          .orders_memory = static_cast<ir::Ordering>(instruction.immediate) != ir::Ordering::Relaxed,
          .only_shared = (instruction.index & ir::kOnlyShared) != 0,
          .orders_tensors = (instruction.index & ir::kOrdersTensors) != 0},
         strand());
  return Step::Done;
}

/// A copy that is all that a phase waits for can end it only by bringing exactly the bytes that are expected.
Value Scheduler::infer_box(ir::ValueId id, uint32_t channel, const LaneMask& lanes) {
  const ir::BulkCopy copy(kernel_[id]);
  const Phase& phase = phase_of(channel, id);
  const auto map = ir::tensor_map_of(kernel_, copy);
  if (!map || copy.multicasts || count_of(lanes) != 1 || phase.bytes->scalar().value_or(0) <= 0) return nullptr;
  rings_.keep_all_apart();
  context_.recorder.graph.inferred_boxes[*map] = phase.bytes->constant.offset;
  return phase.bytes;
}

Scheduler::Step Scheduler::bulk_copy(ir::ValueId id) {
  const ir::SiteId site = kernel_[id].site;
  const ir::BulkCopy copy(kernel_[id]);
  const Value address = settled_place(copy.mbarrier), ranks = settled(copy.ranks);
  if (!ranks->is_concrete())
    throw values::GiveUp{site, "it is not known which blocks this copy goes to" + evaluator_.fixing_hint(ranks, {})};
  Value bytes = evaluator_.copy_bytes(strand().group, id);
  const bool sets_cell = kernel_[id].memory.is_followed;
  const Value destination = sets_cell ? settled(copy.destination) : nullptr;
  // Whether a launch could be cancelled decides what every role does next, so the two cases stay apart.
  Value answer = algebra_.constant(-1);
  if (sets_cell && decider_.toss(state_)) answer = algebra_.fresh_symbol({{0, INT32_MAX}, Level::Block, {}, 32});
  if (copy.route == ir::BulkCopy::Route::Answer) {
    if (state_.was_refused || (!sets_cell && context_.flow.loop_depth[strand().group.block] > 0))
      context_.recorder.report(
          {Kind::NotModelled, {site}, "it may ask to cancel a launch after such a request has failed"});
    state_.was_refused |= answer->is(-1);
  } else {
    pacing_.note_producer(strand());
  }
  for (const LaneMask& lanes : strand().focus->classes({address, ranks, bytes != nullptr ? bytes : algebra_.zero()})) {
    std::vector<std::optional<unsigned>> targets;
    for (uint32_t rest = copy.multicasts ? ranks->constant[lanes.front()] : 0; rest != 0; rest &= rest - 1)
      targets.emplace_back(std::countr_zero(rest));
    if (!copy.multicasts) targets.emplace_back();
    for (const std::optional<unsigned> rank : targets) {
      const Value named = evaluator_.place_in_cluster((*focus_on(lanes))(address)).second;
      const auto parity = copy.to_pair && named != nullptr ? named->scalar() : std::nullopt;
      if (copy.to_pair && !parity) throw values::GiveUp{site, "it is not known which block this mbarrier belongs to"};
      const uint32_t channel =
          locate(address, lanes, site, rank && parity ? std::optional<unsigned>((*rank & ~1U) | (*parity & 1)) : rank);
      if (!copy.multicasts) {
        const Value owner = evaluator_.place_in_cluster((*focus_on(lanes))(operand(copy.destination))).second;
        const auto written = owner != nullptr ? state_.knowledge->simplify(owner)->scalar() : std::nullopt;
        if (!written || (*written ^ channels_[channel].block) > (copy.to_pair ? 1 : 0) || *written < 0)
          fail(Kind::MbarrierMisuse, {site}, "a copy may signal an mbarrier that is not in the block it writes to");
      }
      if (bytes == nullptr) bytes = infer_box(id, channel, lanes);
      if (bytes == nullptr) throw values::GiveUp{site, evaluator_.missing_boxes()};
      Phase& phase = phase_of(channel, id);
      values::World path = world();
      strand().group.known = state_.knowledge->facts();
      const auto cell = sets_cell ? channels_.cell(channels_[channel].block, (*focus_on(lanes))(destination),
                                                   kernel_[id].memory.cell_bytes, site)
                                  : std::nullopt;
      evaluator_.bulk_copy(path, strand().group, id,
                           {focus_on(lanes)->guard(), bytes, channel, rank, cell.has_value()});
      strand().group.known.clear();
      state_.tails = std::move(path.tails);
      if (cell) set_cell(id, *cell, lanes, answer, true);
      phase.bytes = algebra_.subtract(phase.bytes, total(bytes, lanes, site));
      contribute(channel, id, lanes, Contribution::Delivery);
      complete_if_due(channel, id);
    }
  }
  return Step::Done;
}

}  // namespace syncprove::roles
