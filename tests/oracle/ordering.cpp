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
  if (a.op == Op::Copy || b.op == Op::Copy) return Event::AsyncHazard;
  if (is_atomic(a) && is_atomic(b)) {
    return same_bytes && commute(a, b) ? std::nullopt : std::optional(Event::AtomicPair);
  }
  if (!same_bytes) return Event::Race;
  if (&a == &b && first.value_digest == second.value_digest) return Event::SameValueWrite;
  if ((is_atomic(a) && b.is_volatile) || (a.is_volatile && is_atomic(b))) return Event::AtomicPair;
  return a.is_volatile && b.is_volatile ? Event::VolatilePair : Event::Race;
}

}  // namespace

Ordering::Ordering(uint32_t threads, Outcome& outcome)
    : outcome_(outcome),
      epochs_(threads, 1),
      access_counts_(threads),
      clocks_(threads, std::make_shared<const Clock>(threads)),
      known_to_all_(clocks_[0]) {}

Ordering::AccessId Ordering::record(const Access& access) {
  const AccessId id = records_.size();
  const uint32_t ordinal = access_counts_[access.thread]++;
  records_.push_back({access, ordinal, access.instruction->op == Op::Copy ? kInFlight : epochs_[access.thread], id});
  // A sum, since the threads' interleaving must not matter.
  outcome_.access_digest += mix(mix(access.address, access.bytes * 2 + access.writes), ordinal << 10 | access.thread);

  auto& page = histories_[access.address / kPageBytes];
  const uint64_t offset = access.address % kPageBytes;
  for (uint64_t word = offset / 4; word * 4 < offset + access.bytes; ++word) {
    History& history = page[word];
    compare_with_list(history.writes, id);
    if (access.writes) compare_with_list(history.reads, id);
    uint32_t& head = access.writes ? history.writes : history.reads;
    links_.push_back({id, head});
    head = links_.size() - 1;
  }
  return id;
}

void Ordering::compare_with_list(uint32_t& head, AccessId id) {
  const Access& access = records_[id].access;
  const Clock& clock = *clocks_[access.thread];
  for (uint32_t* link = &head; *link != 0;) {
    Record& earlier = records_[links_[*link].record];
    const Access& other = earlier.access;
    if (earlier.epoch <= (*known_to_all_)[other.thread]) {
      *link = links_[*link].next;
      continue;
    }
    link = &links_[*link].next;
    // Histories grow in a loop without barriers, so comparisons must count towards the limit on work.
    if (++comparisons_ % kComparisonsPerStep == 0) ++outcome_.steps;
    const bool is_ordered = earlier.epoch <= (other.thread == access.thread ? epochs_ : clock)[other.thread];
    const bool overlaps = other.address < access.address + access.bytes && access.address < other.address + other.bytes;
    if (is_ordered || !overlaps || earlier.last_compared_with == id) continue;
    earlier.last_compared_with = id;
    report(earlier, records_[id]);
  }
}

void Ordering::report(const Record& earlier, const Record& later) {
  const std::optional<Event> event = classify(earlier.access, later.access);
  if (!event) return;
  const auto site = [](const Record& record) {
    const Instruction& instruction = *record.access.instruction;
    return Site{record.access.thread, instruction.ptx_line, record.ordinal, instruction.op == Op::Ldmatrix};
  };
  const uint64_t address = std::max(earlier.access.address, later.access.address);
  const bool is_global = !in_window(kSharedWindow, address);
  Finding finding{*event, site(earlier), site(later), is_global, is_global ? address : address - kSharedWindow};
  outcome_.add(finding);
  if (outcome_.unordered.size() < kMaxUnorderedPairs) {
    outcome_.unordered.push_back(finding);
  } else {
    outcome_.unordered_is_complete = false;
  }

  const Access& read = earlier.access.writes ? later.access : earlier.access;
  if (!is_global || read.instruction->op != Op::Ld || read.instruction->is_volatile) return;
  // An address computed from the thread's id can still be uniform, as `id / 32` is in a single warp.
  const uint32_t first_reader = racy_loads_.try_emplace({read.instruction, read.address}, read.thread).first->second;
  if (read.address_is_uniform || first_reader != read.thread) {
    finding.event = Event::RacyUniformLoad;
    outcome_.add(finding);
  }
}

void Ordering::complete_copy(AccessId id) { records_[id].epoch = epochs_[records_[id].access.thread]; }

void Ordering::release(std::span<const uint32_t> threads, Clock& clock) {
  clock.resize(epochs_.size());
  const Clock* joined = nullptr;
  for (const uint32_t thread : threads) {
    if (clocks_[thread].get() != joined) {
      joined = clocks_[thread].get();
      for (size_t i = 0; i < clock.size(); ++i) clock[i] = std::max(clock[i], (*joined)[i]);
    }
    clock[thread] = epochs_[thread]++;
  }
}

void Ordering::acquire(std::span<const uint32_t> threads, Clock clock, bool are_all_live_threads) {
  const auto shared = std::make_shared<const Clock>(std::move(clock));
  for (const uint32_t thread : threads) clocks_[thread] = shared;
  if (are_all_live_threads) known_to_all_ = shared;
}

}  // namespace syncprove::oracle
