// What strong accesses and fences add to happens-before (PTX ISA, "Memory Consistency Model"). A read always gets the
// last write of the run; whether that orders anything is decided here. Two `fence.sc` synchronize only where the other
// order is impossible: where a write after the first is observed before the second, whichever threads make them.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <unordered_map>
#include <vector>

#include "oracle/ordering.h"

namespace syncprove::oracle {

class MemoryModel {
 public:
  MemoryModel(Ordering& ordering, Scopes scopes) : ordering_(ordering), scopes_(scopes) {}

  /// Records the access, with what it acquires before and what it releases after.
  Ordering::AccessId record(const Access& access);
  void fence(uint32_t thread, const Instruction& instruction);

 private:
  /// The first operation of a release pattern.
  struct Release {
    uint32_t thread = 0;
    Scope scope = Scope::Weak;
    SharedClock clock;
  };
  using Releases = std::vector<Release>;
  /// A strong write and the atomics that followed it, each morally strong with the one before. Whoever reads from the
  /// last observes them all.
  struct Chain {
    Access last;
    Stamp writes;  ///< Its epoch counts them
    std::shared_ptr<const Releases> releases;
  };
  /// A strong write, and the `fence.sc` operations that it is ordered after.
  struct FencedWrite {
    Stamp write;
    Releases fences;
  };
  struct ThreadState {
    Releases sequential;  ///< The `fence.sc` operations that its writes are ordered after
    std::set<size_t> merged_sequential;
    std::set<uint32_t> informed_chains;     ///< Those in which it has written since `sequential` last grew
    Releases fences;                        ///< Any later strong write completes their patterns
    std::map<uint64_t, Releases> released;  ///< Likewise, but only a write to that address
    std::multimap<uint64_t, std::shared_ptr<const Releases>>
        seen;  ///< Observed at that address, and yet to be acquired
  };

  const Chain* observed_by(const Access& access) const;
  void observe(const Access& read, const Chain& chain);
  void acquire(uint32_t thread, Scope scope, const Releases& releases);
  void write(const Access& access, Ordering::AccessId id, const Chain* continued);
  void note_sequential_fences(uint32_t thread, Stamp write);
  Release release(uint32_t thread, Scope scope);
  void merge(Releases& releases, const Release& added);

  Ordering& ordering_;
  Scopes scopes_;
  std::map<uint64_t, Chain> chains_;
  std::vector<Release> sequential_fences_;
  std::vector<FencedWrite> fenced_writes_;
  std::unordered_map<uint32_t, ThreadState> threads_;
};

}  // namespace syncprove::oracle
