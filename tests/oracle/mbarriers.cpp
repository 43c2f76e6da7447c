// mbarriers (PTX ISA, "mbarrier"). A wait that fails suspends its thread until the phase changes, or until nothing else
// can happen and it times out; so a spin loop needs no special form. A wait shows all phases up to the one it sees.
#include <algorithm>

#include "oracle/machine.h"

namespace syncprove::oracle {
namespace {

constexpr int64_t kLargestCount = (1 << 20) - 1;
constexpr int kPercentThatTimeOutAtOnce = 20;

}  // namespace

std::optional<Access> Machine::locate_mbarrier(const Thread& thread, const Instruction& instruction, size_t operand,
                                               Space space) {
  std::optional<Access> object = locate(thread, instruction, operand, space, kMbarrierBytes);
  if (object) object->is_mbarrier = true;
  return object;
}

Machine::Mbarrier* Machine::find_mbarrier(const Access& object) {
  const auto entry = mbarriers_.find(object.address);
  if (entry == mbarriers_.end()) misuse(object);
  return entry == mbarriers_.end() ? nullptr : &entry->second;
}

void Machine::misuse(const Access& object) {
  is_stopped_ = true;
  report(Event::MbarrierMisuse, threads_[object.thread], *object.instruction);
}

void Machine::initialize_mbarrier(Thread& thread, const Instruction& instruction) {
  std::optional<Access> object = locate_mbarrier(thread, instruction, 0, instruction.space);
  if (!object) return;
  object->writes = true;
  const int64_t count = static_cast<uint32_t>(read(thread, instruction.sources.at(1)).bits);
  const bool is_local = in_window(kSharedWindow, object->address) && !is_remote(*object);
  if (!is_local || count < 1 || count > kLargestCount) return misuse(*object);
  if (const auto live = mbarriers_.find(object->address); live != mbarriers_.end()) {
    if (!joins_initialization(live->second, *object, count)) misuse(*object);
    return;
  }
  thread.unfenced_inits.push_back(record(*object));
  mbarriers_[object->address] = {.source = ordering_.new_source(),
                                 .expected = count,
                                 .pending = count,
                                 .completed = ordering_.publish({}),
                                 .init = *object,
                                 .init_record = thread.unfenced_inits.back(),
                                 .init_lanes = 1U << thread.id % kWarpSize};
}

/// Converged lanes that run one `init` initialise once, and each of them knows it.
bool Machine::joins_initialization(Mbarrier& barrier, const Access& object, int64_t count) {
  const uint32_t lane = 1U << object.thread % kWarpSize;
  if (!launch_.allowances.converged_lanes || barrier.init.instruction != object.instruction ||
      barrier.init.thread / kWarpSize != object.thread / kWarpSize || (barrier.init_lanes & lane) != 0 ||
      barrier.expected != count) {
    return false;
  }
  barrier.init_lanes |= lane;
  if (barrier.init_end.epoch == 0) {
    barrier.init_end = {ordering_.new_source(), 1};
    ordering_.add_end(barrier.init_record, barrier.init_end);
  }
  ordering_.acquire(object.thread, barrier.init_end);
  threads_[object.thread].unfenced_inits.push_back(barrier.init_record);
  return true;
}

void Machine::invalidate_mbarrier(Thread& thread, const Instruction& instruction) {
  std::optional<Access> object = locate_mbarrier(thread, instruction, 0, instruction.space);
  Mbarrier* barrier = object ? find_mbarrier(*object) : nullptr;
  if (barrier == nullptr) return;
  object->writes = true;
  record(*object);
  wake(barrier->suspended);
  mbarriers_.erase(object->address);
}

void Machine::update_mbarrier(Thread& thread, const Instruction& instruction) {
  const std::optional<Access> object = locate_mbarrier(thread, instruction, 0, instruction.space);
  Mbarrier* barrier = object ? find_mbarrier(*object) : nullptr;
  if (barrier == nullptr) return;
  ordering_.add_end(record(*object), barrier->phase_end());
  const int64_t operand =
      instruction.sources.size() > 1 ? static_cast<uint32_t>(read(thread, instruction.sources[1]).bits) : 1;
  if (instruction.op == Op::ExpectTx) return count_down(*barrier, *object, 0, -operand);
  if (instruction.op == Op::CompleteTx) return count_down(*barrier, *object, 0, operand);

  const bool reaches = !is_remote(*object) || instruction.scope >= Scope::Cluster || launch_.allowances.cluster_scope;
  if (!instruction.is_relaxed && reaches) ordering_.release({&thread.id, 1}, barrier->arrivals);
  const uint32_t phase = barrier->phase;
  if (!ordering_.clock_of(thread.id).ended.include({barrier->source, phase}))
    report(Event::ArrivalMaySlip, thread, instruction);
  // A token holds the phase, and above it the count that was pending.
  write(thread, instruction.results.at(0), {static_cast<uint64_t>(barrier->pending) << 32 | phase});
  const bool expects = instruction.mode == Mode::ExpectTx;
  const int64_t arrivals = expects ? 1 : operand;
  if (instruction.op == Op::ArriveDrop) barrier->expected -= arrivals;
  count_down(*barrier, *object, arrivals, expects ? -operand : 0);
  if (arrivals == 0 || (instruction.mode == Mode::NoComplete && barrier->phase != phase)) misuse(*object);
}

void Machine::count_down(Mbarrier& barrier, const Access& object, int64_t arrivals, int64_t bytes) {
  if (arrivals > 0 && !barrier.was_observed)
    report(Event::MbarrierMisuse, threads_[object.thread], *object.instruction);
  barrier.pending -= arrivals;
  barrier.bytes -= bytes;
  if (barrier.pending < 0 || std::abs(barrier.bytes) > kLargestCount) return misuse(object);
  if (barrier.pending != 0 || barrier.bytes != 0) return;
  barrier.arrivals.ended.raise(barrier.phase_end());
  barrier.completed = ordering_.publish(barrier.arrivals);
  barrier.pending = barrier.expected;
  barrier.was_observed = false;
  ++barrier.phase;
  wake(barrier.suspended);
}

void Machine::signal_later(const Access& object, std::vector<Ordering::AccessId> accesses, int64_t arrivals,
                           int64_t bytes) {
  const Mbarrier* barrier = find_mbarrier(object);
  if (barrier == nullptr) return;
  if (!ordering_.clock_of(object.thread).ended.include({barrier->source, barrier->phase}))
    report(Event::ArrivalMaySlip, threads_[object.thread], *object.instruction);
  accesses.push_back(record(object));
  in_flight_.push_back({object, std::move(accesses), arrivals, bytes});
}

void Machine::deliver_signal() {
  auto chosen = in_flight_.begin() + (launch_.seed == 0 ? 0 : random_.below(in_flight_.size()));
  if (launch_.allowances.tensor_order && chosen->released) {
    const uint32_t thread = chosen->object.thread;
    chosen = std::find_if(in_flight_.begin(), chosen,
                          [&](const Signal& other) { return other.released && other.object.thread == thread; });
  }
  const Signal signal = std::move(*chosen);
  in_flight_.erase(chosen);
  Mbarrier* barrier = find_mbarrier(signal.object);
  if (barrier == nullptr) return;
  for (const uint32_t copy : signal.copies) land(copies_[copy]);
  for (const Ordering::AccessId access : signal.accesses) ordering_.add_end(access, barrier->phase_end());
  if (signal.released) barrier->arrivals.join(*signal.released);
  count_down(*barrier, signal.object, signal.arrivals, signal.bytes);
}

void Machine::arrive_after_copies(Thread& thread, const Instruction& instruction) {
  const std::optional<Access> object = locate_mbarrier(thread, instruction, 0, instruction.space);
  Mbarrier* barrier = object ? find_mbarrier(*object) : nullptr;
  if (barrier == nullptr) return;
  if (instruction.mode != Mode::NoIncrement) ++barrier->pending;
  // Copies from before the thread's last such arrival are covered already, by an earlier phase.
  size_t& covered = thread.copies_covered_by[barrier->source];
  const std::vector<uint32_t> copies(thread.copies.begin() + covered, thread.copies.end());
  covered = thread.copies.size();
  std::vector<Ordering::AccessId> accesses;
  for (const uint32_t index : copies) {
    Copy& copy = copies_[index];
    accesses.push_back(copy.write);
    if (copy.read) accesses.push_back(*copy.read);
    if (!std::exchange(copy.is_tied, true)) watches_.push_back({copy.write, {thread.id, copy.ptx_line}, thread.rank});
  }
  signal_later(*object, std::move(accesses), 1, 0);
  in_flight_.back().copies = copies;
}

void Machine::test_phase(Thread& thread, const Instruction& instruction) {
  const std::optional<Access> object = locate_mbarrier(thread, instruction, 0, instruction.space);
  if (!object) is_stopped_ = true;
  Mbarrier* barrier = object ? find_mbarrier(*object) : nullptr;
  if (barrier == nullptr) return;
  const auto wanted = static_cast<uint32_t>(read_steering(thread, instruction, instruction.sources.at(1)).bits);
  const bool by_parity = instruction.mode == Mode::Parity;
  SharedClock seen = (barrier->phase ^ wanted) % 2 != 0 ? barrier->completed : nullptr;
  barrier->was_observed |= seen != nullptr;

  // Lanes that run a wait together are taken to see one phase, so a lane that came too late does not hang for that
  // alone: once nothing else can happen, it gets what the first lane saw.
  std::vector<PassedWait>& passed = warps_[thread.id / kWarpSize].passed_waits[barrier->source];
  uint32_t& round = thread.passed_waits[barrier->source];
  const bool follows = round < passed.size() && passed[round].wanted == wanted;
  if (follows && !seen && idle_timeouts_ > 0) seen = passed[round].seen;
  if (is_remote(*object) || (!by_parity && !follows && barrier->phase - wanted > 1)) return misuse(*object);

  write(thread, instruction.results.at(0), {seen != nullptr});
  // An early test must be able to fail at once in all lanes, or its warp would never run ahead.
  const uint64_t last_failed = std::exchange(thread.last_failed_test, seen ? 0 : object->address);
  if (!seen && last_failed != object->address && launch_.seed % 2 == 1) return;
  if (seen) {
    if (round++ == passed.size()) passed.push_back({wanted, seen});
    ++thread.all_passed_waits;
    record(*object);
    if (!instruction.is_relaxed) ordering_.acquire(thread.id, seen);
  } else if (launch_.seed == 0 || !random_.percent(kPercentThatTimeOutAtOnce)) {
    thread.waiting_at = &instruction;
    barrier->suspended.push_back(thread.id);
  }
}

void Machine::wake(std::vector<uint32_t>& suspended) {
  resume(suspended);
  suspended.clear();
}

}  // namespace syncprove::oracle
