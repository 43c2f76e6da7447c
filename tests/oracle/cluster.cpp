// The cluster barrier, and the rule that a block's shared memory is used only while the block is there (PTX ISA,
// "barrier.cluster", "Shared State Space").
#include "oracle/machine.h"

namespace syncprove::oracle {

void Machine::arrive_in_cluster(Thread& thread, const Instruction& instruction) {
  if (thread.cluster_arrivals++ != thread.cluster_waits) {
    is_stopped_ = true;
    return report(Event::BarrierMisuse, thread, instruction);
  }
  if (!instruction.is_relaxed) ordering_.release({&thread.id, 1}, cluster_.arrivals);
  cluster_.executed.resize(cluster_.rounds + 1);
  ordering_.release({&thread.id, 1}, cluster_.executed.back());
  for (const Ordering::AccessId init : std::exchange(thread.fenced_inits, {})) {
    ordering_.add_end(init, {cluster_.source, thread.cluster_arrivals});
  }
  ++cluster_.arrived;
  try_cluster_barrier();
}

void Machine::try_cluster_barrier() {
  if (cluster_.arrived == 0 || cluster_.arrived != live_threads_) return;
  cluster_.arrived = 0;
  cluster_.arrivals.ended.raise({cluster_.source, ++cluster_.rounds});
  cluster_.completed = ordering_.publish(cluster_.arrivals);
  for (const uint32_t id : cluster_.waiting) pass_cluster_barrier(threads_[id]);
  wake(cluster_.waiting);
}

void Machine::wait_in_cluster(Thread& thread, const Instruction& instruction) {
  if (thread.cluster_waits < cluster_.rounds) return pass_cluster_barrier(thread);
  thread.waiting_at = &instruction;
  cluster_.waiting.push_back(thread.id);
}

void Machine::pass_cluster_barrier(Thread& thread) {
  ++thread.cluster_waits;
  ordering_.acquire(thread.id, cluster_.completed);
}

void Machine::leave_cluster(const Thread& thread) {
  ordering_.release({&thread.id, 1}, blocks_[thread.rank].at_exit);
  if (thread.cluster_arrivals > cluster_.rounds) --cluster_.arrived;
  try_cluster_barrier();
}

void Machine::watch(Ordering::AccessId id, const Access& access) {
  const Thread& thread = threads_[access.thread];
  const uint32_t rank = rank_of(access.address);
  const bool is_async = is_asynchronous(access.instruction->op);
  const Site site{thread.id, access.instruction->ptx_line};
  if (rank == thread.rank) {
    if (is_bulk(access.instruction->op) || access.instruction->op == Op::StAsync) watches_.push_back({id, site, rank});
    return;
  }
  // Even a relaxed arrival at the cluster barrier comes after the thread's synchronous accesses.
  watches_.push_back({id, site, rank, is_async ? 0 : thread.cluster_arrivals + 1});
  bool has_started = thread.cluster_waits > 0;
  for (uint32_t peer = 0; !has_started && peer < threads_per_block_; ++peer) {
    has_started = ordering_.clock_of(thread.id).ended[rank * threads_per_block_ + peer] != 0;
  }
  if (!has_started) outcome_.add({Event::AbsentPeer, site, site});
}

void Machine::check_watches() {
  for (const auto& [access, site, rank, round] : watches_) {
    const Clock& at_exit = blocks_[rank].at_exit;
    if (ordering_.ends_before(access, at_exit) || (round != 0 && at_exit.ended.include({cluster_.source, round})))
      continue;
    // A copy that some thread has waited for is over, whether or not this block may read what it wrote.
    const uint32_t passed = at_exit.ended[cluster_.source];
    if (passed > 0 && ordering_.ends_before(access, cluster_.executed[passed - 1])) continue;
    outcome_.add({rank == threads_[site.thread].rank ? Event::CopyInFlightAtExit : Event::AbsentPeer, site, site});
  }
}

}  // namespace syncprove::oracle
