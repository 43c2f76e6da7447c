#include "oracle/memory_model.h"

#include <algorithm>

namespace syncprove::oracle {

Ordering::AccessId MemoryModel::record(const Access& access) {
  const Instruction& instruction = *access.instruction;
  const Chain* chain = instruction.op == Op::St ? nullptr : observed_by(access);
  // A reduction continues a chain, but its thread learns nothing.
  const bool reads = instruction.op == Op::Ld || instruction.op == Op::Atom;
  if (chain != nullptr && reads) observe(access, *chain);
  if (reads && instruction.acquires) {
    for (auto [entry, end] = threads_[access.thread].seen.equal_range(access.address); entry != end; ++entry)
      acquire(access.thread, instruction.scope, *entry->second);
  }
  const Ordering::AccessId id = ordering_.record(access);
  // The writes that a read observes come before all that follows it, even if nothing is acquired.
  if (chain != nullptr && reads) ordering_.acquire(access.thread, chain->writes);
  if (access.writes) write(access, id, chain);
  return id;
}

void MemoryModel::fence(uint32_t thread, const Instruction& instruction) {
  ThreadState& state = threads_[thread];
  if (instruction.acquires) {
    for (const auto& [address, releases] : state.seen) acquire(thread, instruction.scope, *releases);
    if (instruction.scope == Scope::Device) state.seen.clear();
  }
  for (size_t i = 0; instruction.is_sequential && i < fenced_writes_.size(); ++i) {
    if (ordering_.clock_of(thread).ended.include(fenced_writes_[i].write))
      acquire(thread, instruction.scope, fenced_writes_[i].fences);
  }
  if (!instruction.releases) return;
  const Release released = release(thread, instruction.scope);
  merge(state.fences, released);
  if (instruction.is_sequential) sequential_fences_.push_back(released);
}

const MemoryModel::Chain* MemoryModel::observed_by(const Access& access) const {
  const auto chain = chains_.find(access.address);
  if (chain == chains_.end()) return nullptr;
  const Access& last = chain->second.last;
  const bool is_morally_strong =
      last.bytes == access.bytes &&
      scopes_.are_mutual(last.thread, last.instruction->scope, access.thread, access.instruction->scope);
  return is_morally_strong ? &chain->second : nullptr;
}

void MemoryModel::observe(const Access& read, const Chain& chain) {
  if (!chain.releases) return;
  auto& seen = threads_[read.thread].seen;
  const auto [first, end] = seen.equal_range(read.address);
  if (first == end || std::prev(end)->second != chain.releases) seen.emplace(read.address, chain.releases);
}

void MemoryModel::acquire(uint32_t thread, Scope scope, const Releases& releases) {
  for (const Release& release : releases) {
    if (scopes_.are_mutual(thread, scope, release.thread, release.scope)) ordering_.acquire(thread, release.clock);
  }
}

void MemoryModel::write(const Access& access, Ordering::AccessId id, const Chain* continued) {
  constexpr uint64_t kWidestAccess = 32;
  const Instruction& instruction = *access.instruction;
  Chain chain = continued != nullptr ? *continued : Chain{};
  for (auto other = chains_.lower_bound(access.address - std::min(access.address, kWidestAccess));
       other != chains_.end() && other->first < access.address + access.bytes;) {
    other = other->first + other->second.last.bytes > access.address ? chains_.erase(other) : std::next(other);
  }
  if (instruction.scope == Scope::Weak) return;

  if (chain.writes.epoch++ == 0) chain.writes.source = ordering_.new_source();
  ordering_.add_end(id, chain.writes);
  note_sequential_fences(access.thread, chain.writes);
  chain.last = access;
  ThreadState& state = threads_[access.thread];
  Releases& here = state.released[access.address];
  if (instruction.releases) merge(here, release(access.thread, instruction.scope));
  if (!state.fences.empty() || !here.empty()) {
    Releases releases = chain.releases ? *chain.releases : Releases{};
    for (const Release& fence : state.fences) merge(releases, fence);
    for (const Release& earlier : here) merge(releases, earlier);
    chain.releases = std::make_shared<const Releases>(std::move(releases));
  }
  chains_[access.address] = std::move(chain);
}

void MemoryModel::note_sequential_fences(uint32_t thread, Stamp write) {
  ThreadState& state = threads_[thread];
  for (size_t i = 0; i < sequential_fences_.size(); ++i) {
    const Release& fence = sequential_fences_[i];
    // The fence ended its thread's epoch, so only a later one shows that it has been run.
    const bool precedes =
        fence.thread == thread || ordering_.clock_of(thread).ended[fence.thread] > fence.clock->ended[fence.thread];
    if (!precedes || !state.merged_sequential.insert(i).second) continue;
    merge(state.sequential, fence);
    state.informed_chains.clear();
  }
  if (!state.sequential.empty() && state.informed_chains.insert(write.source).second)
    fenced_writes_.push_back({write, state.sequential});
}

MemoryModel::Release MemoryModel::release(uint32_t thread, Scope scope) {
  Clock clock;
  ordering_.release({&thread, 1}, clock);
  return {thread, scope, ordering_.publish(std::move(clock))};
}

/// Releases of one block and scope reach the same threads, so they are kept as one.
void MemoryModel::merge(Releases& releases, const Release& added) {
  const auto alike = std::find_if(releases.begin(), releases.end(), [&](const Release& release) {
    return release.scope == added.scope && scopes_.are_mutual(release.thread, Scope::Block, added.thread, Scope::Block);
  });
  if (alike == releases.end()) return releases.push_back(added);
  if (alike->clock == added.clock) return;
  Clock sum = *alike->clock;
  sum.join(*added.clock);
  alike->clock = ordering_.publish(std::move(sum));
}

}  // namespace syncprove::oracle
