#include "oracle/ordering.h"

#include <algorithm>
#include <optional>

#include "oracle/random.h"

namespace syncprove::oracle {
namespace {

constexpr size_t kMaxUnorderedPairs = 1 << 16;
constexpr uint64_t kComparisonsPerStep = 4;

bool is_atomic(const Instruction& instruction) { return instruction.op == Op::Atom || instruction.op == Op::Red; }

bool commute(const Instruction& a, const Instruction& b) {
  const bool is_commutative = a.mode >= Mode::And && a.mode <= Mode::Max && !a.type.is_float();
  return is_commutative && a.mode == b.mode && a.type.kind == b.type.kind && !a.result_is_read && !b.result_is_read;
}

/// What an unordered overlap with at least one write amounts to; nothing if its order cannot be observed.
std::optional<Event> classify(const Access& first, const Access& second) {
  const Instruction& a = *first.instruction;
  const Instruction& b = *second.instruction;
  const bool same_bytes = first.address == second.address && first.bytes == second.bytes;
  if (first.is_mbarrier && second.is_mbarrier) return Event::MbarrierMisuse;
  if (a.op == Op::Dealloc && b.op == Op::Dealloc) return std::nullopt;  // The two warps of a pair
  if (is_asynchronous(a.op) || is_asynchronous(b.op)) return Event::AsyncHazard;
  const auto unless_polled = [&](Event event) { return a.is_polled || b.is_polled ? Event::PolledFlag : event; };
  if (is_atomic(a) && is_atomic(b)) {
    if (!same_bytes || a.mode != b.mode) return unless_polled(Event::AtomicConflict);
    return commute(a, b) ? std::nullopt : std::optional(Event::AtomicPair);
  }
  if (a.op == Op::StBulk && b.op == Op::StBulk) return Event::SameValueWrite;  // Both write zeros
  if (!same_bytes) return Event::Race;
  const bool are_alike = &a == &b || (a.op == Op::St && b.op == Op::St && !a.is_polled && !b.is_polled);
  if (are_alike && first.value_digest == second.value_digest) return Event::SameValueWrite;
  if ((is_atomic(a) && b.is_volatile) || (a.is_volatile && is_atomic(b))) return unless_polled(Event::AtomicConflict);
  return a.is_volatile && b.is_volatile ? unless_polled(Event::VolatilePair) : Event::Race;
}

/// The same by the memory model alone (PTX ISA, "Data-races").
std::optional<Event> classify(const Access& first, const Access& second, const Scopes& scopes) {
  const Instruction& a = *first.instruction;
  const Instruction& b = *second.instruction;
  if (is_asynchronous(a.op) || is_asynchronous(b.op)) return Event::AsyncHazard;
  if (first.address != second.address || first.bytes != second.bytes) return Event::Race;
  if (scopes.are_mutual(first.thread, a.scope, second.thread, b.scope)) return std::nullopt;
  const bool store_the_same = a.op == Op::St && b.op == Op::St && first.value_digest == second.value_digest;
  return store_the_same ? Event::SameValueWrite : Event::Race;
}

/// Whether two tcgen05 operations run in the order of their issue (PTX ISA, "Pipelined tcgen05 Instructions").
bool are_pipelined(const Access& earlier, const Access& later, const Allowances& allowances) {
  const Op op = earlier.instruction->op;
  if (allowances.tensor_order && earlier.thread == later.thread && is_in_tensor_memory(later.address)) {
    if (op == Op::TensorLd && later.instruction->op == Op::TensorSt) return true;
    if ((op == Op::TensorCp || (op == Op::Mma && !earlier.writes)) && takes_descriptors(later.instruction->op))
      return true;
  }
  return later.instruction->op == Op::Mma &&
         (op == Op::TensorCp || (op == Op::Mma && earlier.value_digest == later.value_digest));
}

}  // namespace

Ordering::Ordering(uint32_t threads, bool has_async_proxy, const Allowances& allowances, std::optional<Scopes> scopes,
                   Outcome& outcome)
    : outcome_(outcome),
      has_async_proxy_(has_async_proxy),
      allowances_(allowances),
      scopes_(scopes),
      sources_(threads),
      epochs_(threads, 1),
      fenced_epochs_(threads),
      access_counts_(threads),
      clocks_(threads, publish({})),
      known_to_all_(clocks_[0]) {}

Ordering::AccessId Ordering::record(const Access& access, const Clock* view) {
  const AccessId id = records_.size();
  const uint32_t ordinal = access_counts_[access.thread]++;
  const uint32_t epoch = epochs_[access.thread];
  records_.push_back({access, ordinal, is_asynchronous(access.instruction->op) ? kInFlight : epoch, id, epoch});
  // A sum, since the threads' interleaving must not matter.
  outcome_.access_digest +=
      mix(mix(access.address, access.bytes * 2 + access.writes), uint64_t{ordinal} << 16 | access.thread);
  if (access.writes) outcome_.write_digest += mix(mix(access.address, access.value_digest), access.thread);

  History* page = nullptr;
  for (uint64_t word = access.address / 4; word * 4 < access.address + access.bytes; ++word) {
    if (page == nullptr || word * 4 % kPageBytes == 0) page = histories_[word * 4 / kPageBytes].data();
    History& history = page[word % (kPageBytes / 4)];
    compare_with_list(history.writes, id, view);
    if (access.writes) compare_with_list(history.reads, id, view);

    uint32_t& head = access.writes ? history.writes : history.reads;
    links_.push_back({id, head});
    head = links_.size() - 1;
  }
  return id;
}

bool Ordering::has_ended(const Record& record, const Epochs& known) const {
  return known.include({record.access.thread, record.epoch}) ||
         (record.successor != 0 && has_ended(records_[record.successor], known)) ||
         std::any_of(record.other_ends.begin(), record.other_ends.end(), [&](Stamp end) { return known.include(end); });
}

bool Ordering::ends_before(AccessId id, const Clock& clock) const { return has_ended(records_[id], clock.ended); }

void Ordering::compare_with_list(uint32_t& head, AccessId id, const Clock* view) {
  const Access& access = records_[id].access;
  const Clock& clock = view != nullptr ? *view : *clocks_[access.thread];
  // Whoever has waited for a bulk copy sees its bytes, whatever was done to them before it.
  const bool is_shared = in_window(kSharedWindow, access.address);
  const bool replaces_all = access.writes && is_bulk(access.instruction->op) && is_shared;
  for (uint32_t* link = &head; *link != 0;) {
    Record& earlier = records_[links_[*link].record];
    const Access& other = earlier.access;
    const bool is_own = view == nullptr && other.thread == access.thread;
    const bool follows = are_pipelined(other, access, allowances_) &&
                         (other.thread == access.thread || clock.ended.include({other.thread, earlier.issue_epoch}));
    const bool is_ordered = follows || (is_own && earlier.epoch != kInFlight) || has_ended(earlier, clock.ended);
    // An atomic poll, or a product in a pipeline, stands for the thread's earlier runs of its instruction.
    const bool repeats = is_own && other.instruction == access.instruction && other.address == access.address;
    const bool replaces = replaces_all || (repeats && ((follows && access.instruction->op == Op::Mma) ||
                                                       (scopes_ && access.instruction->op == Op::Atom)));
    if (follows && other.thread != access.thread && access.writes && earlier.successor == 0) earlier.successor = id;
    if (is_ordered && (replaces || known_to_all_->ended.include({other.thread, earlier.epoch}))) {
      *link = links_[*link].next;
      if (!replaces) continue;
    } else {
      link = &links_[*link].next;
    }
    // Histories grow in a loop without barriers, so comparisons must count towards the limit on work.
    if (++comparisons_ % kComparisonsPerStep == 0) ++outcome_.steps;
    const bool overlaps = other.address < access.address + access.bytes && access.address < other.address + other.bytes;
    if (!overlaps || earlier.last_compared_with == id) continue;
    earlier.last_compared_with = id;
    if (!is_ordered) {
      const auto event = scopes_ && !is_shared ? classify(other, access, *scopes_) : classify(other, access);
      if (event) report(*event, earlier, records_[id]);
    } else if (needs_proxy_fence(other, access) && !(is_own && earlier.epoch <= fenced_epochs_[other.thread]) &&
               !has_ended(earlier, clock.fenced)) {
      report(Event::MissingProxyFence, earlier, records_[id]);
    }
  }
}

bool Ordering::needs_proxy_fence(const Access& earlier, const Access& later) const {
  if (!uses_async_proxy(later.instruction->op) || uses_async_proxy(earlier.instruction->op)) return false;
  if (earlier.is_mbarrier || later.is_mbarrier || !in_window(kSharedWindow, later.address)) return false;
  if (is_in_tensor_memory(later.address)) return false;
  return !allowances_.proxy_fence || (!later.writes && !is_asynchronous(earlier.instruction->op));
}

void Ordering::report(Event event, const Record& earlier, const Record& later) {
  const auto site = [](const Record& record) {
    const Instruction& instruction = *record.access.instruction;
    return Site{record.access.thread, instruction.ptx_line, record.ordinal,
                instruction.op == Op::Wgmma ? 128U : (takes_whole_warp(instruction.op) ? 32U : 1U),
                instruction.op == Op::Ld || instruction.op == Op::Ldmatrix};
  };
  const uint64_t address = std::max(earlier.access.address, later.access.address);
  const uint64_t end =
      std::min(earlier.access.address + earlier.access.bytes, later.access.address + later.access.bytes);
  const bool is_global = !in_window(kSharedWindow, address);
  Finding finding{event,
                  site(earlier),
                  site(later),
                  is_global,
                  is_global ? address : address - kSharedWindow,
                  static_cast<uint32_t>(end - address)};
  outcome_.add(finding);
  if (outcome_.unordered.size() < kMaxUnorderedPairs) {
    outcome_.unordered.push_back(finding);
  } else {
    outcome_.unordered_is_complete = false;
  }

  const Access& read = earlier.access.writes ? later.access : earlier.access;
  if (!is_global || read.instruction->op != Op::Ld || read.instruction->is_volatile) return;
  if (earlier.access.pointers == later.access.pointers) return;
  // An address computed from the thread's id can still be uniform, as `id / 32` is in a single warp.
  const uint32_t first_reader = racy_loads_.try_emplace({read.instruction, read.address}, read.thread).first->second;
  if (read.address_is_uniform || first_reader != read.thread) {
    finding.event = Event::RacyUniformLoad;
    outcome_.add(finding);
  }
}

void Ordering::complete_copy(AccessId id) { records_[id].epoch = epochs_[records_[id].access.thread]; }

Clock Ordering::common_view(std::span<const uint32_t> threads) const {
  std::map<const Clock*, std::vector<uint32_t>> holders;
  for (const uint32_t thread : threads) holders[clocks_[thread].get()].push_back(thread);
  std::optional<Clock> common;
  for (const auto& [clock, members] : holders) {
    Clock view = *clock;
    // A thread knows more of itself than its clock says, which matters only if no other has just that clock.
    if (members.size() == 1) {
      view.ended.raise({members[0], epochs_[members[0]]});
      view.fenced.raise({members[0], fenced_epochs_[members[0]]});
    }
    if (!common) common = view;
    common->ended.meet(view.ended);
    common->fenced.meet(view.fenced);
  }
  return *common;
}

void Ordering::release(std::span<const uint32_t> threads, Clock& clock) {
  for (const uint32_t thread : threads) {
    clock.join(*clocks_[thread]);
    clock.ended.raise({thread, epochs_[thread]++});
    clock.fenced.raise({thread, fenced_epochs_[thread]});
  }
}

void Ordering::acquire(std::span<const uint32_t> threads, Clock clock, bool are_all_live_threads) {
  const SharedClock shared = publish(std::move(clock));
  for (const uint32_t thread : threads) clocks_[thread] = shared;
  if (are_all_live_threads && !has_async_proxy_) known_to_all_ = shared;
}

SharedClock Ordering::publish(Clock clock) {
  clock.serial = ++serials_;
  return std::make_shared<const Clock>(std::move(clock));
}

void Ordering::acquire(uint32_t thread, const SharedClock& clock) {
  // Threads that spin on an atomic make a new clock at every turn.
  constexpr size_t kMostRemembered = 20'000;
  if (joined_.size() > kMostRemembered) joined_.clear();
  SharedClock& joined = joined_[{clocks_[thread]->serial, clock->serial}];
  if (!joined) {
    Clock sum = *clocks_[thread];
    sum.join(*clock);
    joined = publish(std::move(sum));
  }
  clocks_[thread] = joined;
}

void Ordering::acquire(uint32_t thread, Stamp stamp) {
  SharedClock& clock = of_stamp_[{stamp.source, stamp.epoch}];
  if (!clock) {
    Clock single;
    single.ended.raise(stamp);
    clock = publish(std::move(single));
  }
  acquire(thread, clock);
}

void Ordering::fence_async_proxy(uint32_t thread) {
  fenced_epochs_[thread] = epochs_[thread]++;
  if (!allowances_.proxy_fence) return;
  SharedClock& fenced = fenced_[clocks_[thread]->serial];
  if (!fenced) fenced = publish({clocks_[thread]->ended, clocks_[thread]->ended});
  clocks_[thread] = fenced;
}

}  // namespace syncprove::oracle
