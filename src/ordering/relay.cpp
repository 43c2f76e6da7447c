#include "ordering/relay.h"

#include "support/hash.h"

namespace syncprove::ordering {
namespace {

using domain::Lanes;
using values::Contribution;
using Kind = Event::Kind;

/// A power of two.
constexpr size_t kRememberedChanges = 1 << 13;

// Masks are long, and mostly differ early.
bool meet(const LaneMask& a, const LaneMask& b, unsigned warps) {
  for (unsigned warp = 0; warp < warps; ++warp) {
    if ((a.warp(warp) & b.warp(warp)) != 0) return true;
  }
  return false;
}

bool lies_within(const LaneMask& part, const LaneMask& whole, unsigned warps = LaneMask::kWarps) {
  for (unsigned warp = 0; warp < warps; ++warp) {
    if ((part.warp(warp) & ~whole.warp(warp)) != 0) return false;
  }
  return true;
}

}  // namespace

bool Order::precedes(const Order& other) const {
  if (landed != other.landed || everyone != other.everyone || lanes != other.lanes || fenced != other.fenced ||
      awaited != other.awaited)
    return false;
  if (reach == other.reach || reach == nullptr || other.reach == nullptr) return reach == other.reach;
  return (reach->arriving & ~other.reach->arriving).none() && (reach->released & ~other.reach->released).none() &&
         (reach->audience == other.reach->audience || Relay::covers(other.reach, reach->audience->threads));
}

Relay::Relay(const values::EventGraph& graph, domain::Algebra& algebra)
    : graph_(graph),
      algebra_(algebra),
      own_lane_(algebra.pool().generate([](unsigned lane) { return static_cast<int32_t>(1U << lane % 32); })),
      waiters_(graph.channels.size(), nobody_->threads),
      changes_(graph.has_roles ? kRememberedChanges : 1) {
  for (const Event& event : graph.events) {
    if (event.kind != Kind::Await) continue;
    LaneMask& lanes = waiters_[graph.first_in_row(event.number)][event.block];
    lanes = lanes | algebra.possible_lanes(event.guard);
  }
}

const Reach* Relay::intern(const Reach& reach) {
  using Channels = decltype(reach.arriving);
  const uint64_t hash = mix(mix(std::hash<Channels>()(reach.arriving), std::hash<Channels>()(reach.released)),
                            reinterpret_cast<uintptr_t>(reach.audience));
  if (const Reach* known = by_hash_.find(hash, [&](const Reach& other) { return other == reach; })) return known;
  by_hash_.insert(hash, &reaches_.emplace_back(reach));
  return &reaches_.back();
}

const Audience* Relay::intern(const values::Threads& threads) {
  uint64_t hash = 1;
  for (const LaneMask& lanes : threads) {
    for (unsigned warp = 0; warp < warps_; ++warp) hash = mix(hash, lanes.warp(warp));
  }
  if (const Audience* known =
          audience_by_hash_.find(hash, [&](const Audience& other) { return other.threads == threads; }))
    return known;
  Audience& added = audiences_.emplace_back(Audience{threads});
  for (size_t block = 0; block < threads.size(); ++block)
    added.warps.at(block) = {threads[block].warps(), ~(algebra_.pool().all() - threads[block]).warps()};
  audience_by_hash_.insert(hash, &added);
  return &added;
}

template <class Change>
const Reach* Relay::changed(const Reach* reach, const Event& event, Change change) {
  const Value detail = event.kind == Kind::Rotation ? event.steps[0].step
                       : event.kind == Kind::Await  ? event.guard
                                                    : nullptr;
  const uint64_t cause = (uint64_t{detail != nullptr ? detail->id : 0} << 32) | event.number << 16 | event.block << 8 |
                         static_cast<uint8_t>(event.kind);
  Changed& known = changes_[mix(mix(1, reinterpret_cast<uintptr_t>(reach)), cause) & (changes_.size() - 1)];
  if (known.before != reach || known.cause != cause) known = {reach, cause, change()};
  return known.after;
}

const LaneMask& Relay::threads_of(const Reach* reach, unsigned block) {
  static const LaneMask nobody;
  return reach != nullptr ? reach->audience->threads[block] : nobody;
}

bool Relay::covers(const Reach* reach, const values::Threads& threads) {
  for (unsigned block = 0; block < threads.size(); ++block) {
    if (!lies_within(threads[block], threads_of(reach, block))) return false;
  }
  return true;
}

const Reach* Relay::with_threads(const Reach* reach, unsigned block, const LaneMask& lanes) {
  if (lies_within(lanes, threads_of(reach, block), warps_)) return reach;
  Reach wider = copy_of(reach);
  values::Threads threads = wider.audience->threads;
  threads[block] = threads[block] | lanes;
  wider.audience = intern(threads);
  return intern(wider);
}

const Reach* Relay::with_arrival(const Reach* reach, uint32_t channel) {
  Reach wider = copy_of(reach);
  wider.arriving.set(channel);
  return intern(wider);
}

const Reach* Relay::rotated(const Reach& reach, const Event& rotation) {
  Reach next = reach;
  for (const std::vector<uint32_t>& row : graph_.rings[rotation.number].rows) {
    for (const uint32_t channel : row) {
      const uint32_t now = graph_.rotated(channel, rotation);
      next.arriving[now] = reach.arriving[channel];
      next.released[now] = reach.released[channel];
    }
  }
  return intern(next);
}

LaneMask Relay::heard_by(const Order& order, Origin origin, unsigned block, const LaneMask& lanes) const {
  if (order.reach != nullptr && meet(order.reach->audience->threads[block], lanes, warps_)) return origin.lanes;
  if (block != origin.block || !order.is_done()) return {};
  if (order.lanes == own_lane_ || order.lanes.is(0)) return origin.lanes & lanes;
  const LaneMask near = origin.lanes & lanes.whole_warps();
  if (order.lanes.is(-1)) return near;
  return near.where(
      [&](unsigned lane) { return ((order.lanes[lane] | 1U << lane % 32) & lanes.warp(lane / 32)) != 0; });
}

std::optional<std::array<unsigned, 2>> Relay::find_unordered(const Order& order, Origin origin, unsigned block,
                                                             const LaneMask& lanes) const {
  if (lies_within(lanes, threads_of(order.reach, block), warps_)) return std::nullopt;
  const LaneMask open = lanes - threads_of(order.reach, block);
  if (block != origin.block || !order.is_done()) return std::array{origin.lanes.front(), open.front()};
  std::optional<std::array<unsigned, 2>> found;
  origin.lanes.for_each([&](unsigned lane) {
    LaneMask rest = open;
    rest.set_warp(lane / 32, open.warp(lane / 32) & ~static_cast<uint32_t>(order.lanes[lane]));
    if (!found && !rest.empty()) found = {lane, rest.front()};
  });
  return found;
}

void Relay::meet_in_warp(Order& order, Lanes members, Value guard) {
  if (!order.is_done() || order.everyone) return;
  if (members.is(-1)) {
    order.lanes = members;
    return;
  }
  const LaneMask present = guard->is_concrete() ? algebra_.possible_lanes(guard) : LaneMask();
  order.lanes = algebra_.pool().generate([&](unsigned lane) {
    auto after = static_cast<uint32_t>(order.lanes[lane] | members[lane]);
    for (uint32_t rest = order.lanes[lane] & present.warp(lane / 32); rest != 0; rest &= rest - 1) {
      after |= members[lane / 32 * 32 + std::countr_zero(rest)];
    }
    return static_cast<int32_t>(after);
  });
}

void Relay::spread_in_warps(Order& order, const Event& meeting, Lanes members) {
  if (order.reach == nullptr || !meeting.guard->is_concrete()) return;
  const LaneMask& present = algebra_.possible_lanes(meeting.guard);
  const LaneMask& known = order.reach->audience->threads[meeting.block];
  if (!meet(known, present, warps_) || lies_within(present, known, warps_)) return;
  const LaneMask reached = known & present;
  const LaneMask met = (present & reached.whole_warps()) - reached;
  order.reach = with_threads(order.reach, meeting.block, members.is(-1) ? met : met.where([&](unsigned lane) {
    return (members[lane] & reached.warp(lane / 32)) != 0;
  }));
}

std::optional<Passage> Relay::arrive(const Event& event, const Order& order, Origin origin, Carriage carriage) {
  if (order.reach != nullptr && order.reach->arriving[event.number]) return std::nullopt;
  const LaneMask& lanes = algebra_.possible_lanes(event.guard);
  const bool has_heard = meet(threads_of(order.reach, event.block), lanes, warps_);
  if (!has_heard && event.block != origin.block) return std::nullopt;
  const bool follows_copies =
      event.contribution == Contribution::AfterCopies || event.contribution == Contribution::ExpectedCopies;
  const bool commits = event.contribution == Contribution::AfterProducts;
  const bool releases = (event.orders_memory && (!event.only_shared || carriage.home == event.block)) ||
                        (carriage.is_in_tensor_memory && (event.orders_tensors || commits));
  LaneMask passed;
  if (carriage.execution || (releases && carriage.form == BarrierForm::Block)) {
    passed = heard_by(order, origin, event.block, lanes);
  } else if (follows_copies && carriage.queue == ir::Queue::Copy && order.fenced && event.block == origin.block) {
    passed = origin.lanes & lanes;
  } else if (commits && has_heard) {
    // What others have released to the thread is over. Whether a commit releases its own stores is not documented.
    passed = origin.lanes;
  }
  if (commits && carriage.queue == ir::Queue::TensorCore && event.block == origin.block)
    passed = passed | (origin.lanes & lanes);
  // To tell those who know already would only make one more state.
  if (passed.empty() ||
      ((order.landed || order.awaited) && covers(order.reach, waiters_[graph_.first_in_row(event.number)]) &&
       graph_.channels[event.number].kind != values::Channel::Kind::Cell))
    return std::nullopt;
  Passage passage{passed, order};
  passage.order.reach = changed(order.reach, event, [&] { return with_arrival(order.reach, event.number); });
  return passage;
}

std::optional<Passage> Relay::barrier(const Event& event, const Order& order, Origin origin, BarrierForm form) {
  const LaneMask& lanes = algebra_.possible_lanes(event.guard);
  Passage passage{heard_by(order, origin, event.block, lanes), order};
  if (form == BarrierForm::None || passage.lanes.empty()) return std::nullopt;
  if (form == BarrierForm::Block) {
    passage.order.reach = with_threads(order.reach, event.block, lanes);
  } else {
    spread_in_warps(passage.order, event, {-1});
    // A lane that has exited orders nothing more, so the others of its warp must not be credited for it.
    if (event.block == origin.block && (origin.lanes - lanes).empty()) meet_in_warp(passage.order, {-1}, event.guard);
  }
  return passage.order == order ? std::nullopt : std::optional(passage);
}

std::optional<Passage> Relay::pass(const Event& event, const Order& order, Origin origin, Carriage carriage) {
  const Reach* reach = order.reach;
  bool awaited = order.awaited;
  switch (event.kind) {
    case Kind::Arrive: return arrive(event, order, origin, carriage);
    case Kind::Barrier: return barrier(event, order, origin, carriage.form);
    case Kind::Init:
    case Kind::Complete:
      if (reach != nullptr && (reach->arriving[event.number] || reach->released[event.number])) {
        reach = changed(reach, event, [&] {
          Reach next = *reach;
          next.released[event.number] = event.kind == Kind::Complete && reach->arriving[event.number];
          next.arriving.reset(event.number);
          return intern(next);
        });
      }
      break;
    case Kind::Await:
      if (reach != nullptr && reach->released[event.number] &&
          (carriage.execution || (event.orders_memory && (!event.only_shared || carriage.home)) ||
           (carriage.is_in_tensor_memory && event.orders_tensors))) {
        reach = changed(reach, event,
                        [&] { return with_threads(reach, event.block, algebra_.possible_lanes(event.guard)); });
        awaited = true;
      }
      break;
    case Kind::Exit:
      if (event.guard->is_concrete()) reach = with_threads(reach, event.block, algebra_.possible_lanes(event.guard));
      break;
    case Kind::Census:
      for (unsigned block = 0; block < graph_.blocks; ++block)
        reach = with_threads(reach, block, algebra_.pool().all() - graph_.censuses[event.number][block]);
      break;
    case Kind::Rotation:
      if (reach != nullptr) reach = changed(reach, event, [&] { return rotated(*reach, event); });
      break;
    default: break;
  }
  if (reach == order.reach && awaited == order.awaited) return std::nullopt;
  Passage passage{origin.lanes, order};
  passage.order.reach = reach;
  passage.order.awaited = awaited;
  return passage;
}

}  // namespace syncprove::ordering
