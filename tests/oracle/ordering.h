// Happens-before by vector clocks. Every byte keeps the accesses that some live thread is not yet ordered after, and
// each new access is compared with them. An asynchronous access begins when it is issued and ends when it has been
// waited for; in between it is unordered with everything, its own thread included.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "oracle/clock.h"
#include "oracle/instruction.h"
#include "oracle/memory.h"
#include "oracle/oracle.h"
#include "oracle/origins.h"

namespace syncprove::oracle {

struct Access {
  const Instruction* instruction = nullptr;
  uint32_t thread = 0;
  uint64_t address = 0;  ///< Generic
  uint32_t bytes = 0;
  bool writes = false;
  bool address_is_uniform = false;
  uint64_t value_digest = 0;  ///< Of what is stored or added, a copy's source, or a product's accumulator and shape
  bool is_mbarrier = false;   ///< `init` and `inval` count as writes of the object, and all else as reads
  Origins pointers = 0;       ///< The parameters from which the address is computed
};

/// How the threads of a grid, numbered cluster by cluster, fall into scopes.
struct Scopes {
  uint32_t threads_per_block = 0;
  uint32_t threads_per_cluster = 0;

  /// Whether each of two operations is strong for the other's thread.
  bool are_mutual(uint32_t thread, Scope scope, uint32_t other, Scope other_scope) const {
    const Scope narrower = std::min(scope, other_scope);
    const uint32_t size = narrower == Scope::Block ? threads_per_block : threads_per_cluster;
    return narrower == Scope::Device || (narrower != Scope::Weak && thread / size == other / size);
  }
};

class Ordering {
 public:
  using AccessId = uint32_t;

  /// Without `has_async_proxy`, an access is forgotten once all threads are ordered after it. With `scopes`, a
  /// pair in global memory is a race unless it is morally strong.
  Ordering(uint32_t threads, bool has_async_proxy, const Allowances& allowances, std::optional<Scopes> scopes,
           Outcome& outcome);

  /// Reports the earlier accesses that conflict with this one and are not ordered before it. An access that several
  /// threads issue together gives their `common_view`.
  AccessId record(const Access& access, const Clock* view = nullptr);
  size_t recorded() const { return records_.size(); }
  uint32_t last_ordinal(uint32_t thread) const { return access_counts_[thread] - 1; }
  /// Ends an asynchronous access at the present moment of its thread.
  void complete_copy(AccessId id);
  /// Whoever knows of `end` is ordered after the access too.
  void add_end(AccessId id, Stamp end) { records_[id].other_ends.push_back(end); }
  bool ends_before(AccessId id, const Clock& clock) const;

  /// A component of the clocks that is no thread: it counts the phases of an mbarrier, for example.
  uint32_t new_source() { return sources_++; }
  const Clock& clock_of(uint32_t thread) const { return *clocks_[thread]; }
  /// What every one of the threads is ordered after.
  Clock common_view(std::span<const uint32_t> threads) const;

  /// Adds all that the threads have done and seen to `clock`.
  void release(std::span<const uint32_t> threads, Clock& clock);
  /// The threads must have released into `clock`.
  void acquire(std::span<const uint32_t> threads, Clock clock, bool are_all_live_threads);
  /// Fixes a clock, so that many threads can acquire it cheaply.
  SharedClock publish(Clock clock);
  void acquire(uint32_t thread, const SharedClock& clock);
  void acquire(uint32_t thread, Stamp stamp);
  void fence_async_proxy(uint32_t thread);

 private:
  static constexpr uint32_t kInFlight = UINT32_MAX;

  struct Record {
    Access access;
    uint32_t ordinal = 0;
    uint32_t epoch = 0;  ///< Of its own thread
    AccessId last_compared_with = 0;
    uint32_t issue_epoch = 0;
    AccessId successor = 0;  ///< If not 0, another thread's product that follows it in the pipeline, and so ends later
    std::vector<Stamp> other_ends;
  };
  struct Link {
    AccessId record = 0;
    uint32_t next = 0;  ///< 0 ends a list
  };
  struct History {
    uint32_t reads = 0;
    uint32_t writes = 0;
  };

  bool has_ended(const Record& record, const Epochs& known) const;
  void compare_with_list(uint32_t& head, AccessId id, const Clock* view);
  bool needs_proxy_fence(const Access& earlier, const Access& later) const;
  void report(Event event, const Record& earlier, const Record& later);

  Outcome& outcome_;
  bool has_async_proxy_;
  Allowances allowances_;
  std::optional<Scopes> scopes_;
  uint32_t sources_;
  uint32_t serials_ = 0;
  uint64_t comparisons_ = 0;
  std::vector<uint32_t> epochs_;
  std::vector<uint32_t> fenced_epochs_;
  std::vector<uint32_t> access_counts_;
  std::vector<SharedClock> clocks_;
  SharedClock known_to_all_;
  // Threads mostly have equal clocks and do the same to them, so each result is computed once.
  std::map<std::pair<uint32_t, uint32_t>, SharedClock> joined_;
  std::map<std::pair<uint32_t, uint32_t>, SharedClock> of_stamp_;
  std::map<uint32_t, SharedClock> fenced_;
  std::map<std::pair<const Instruction*, uint64_t>, uint32_t> racy_loads_;  ///< The first thread at each address
  std::vector<Record> records_;
  std::vector<Link> links_{1};
  std::unordered_map<uint64_t, std::array<History, kPageBytes / 4>> histories_;  ///< One for each word
};

}  // namespace syncprove::oracle
