// Watches a run for pairs of accesses that nothing orders, with vector clocks. It may miss a pair, but reports none
// that is ordered, nor one that only a warning's reading of the ISA leaves unordered.
#pragma once

#include <set>

#include "witness/clocks.h"
#include "witness/race.h"

namespace syncprove::witness {

/// How an asynchronous access ends.
struct Ending {
  ir::Queue queue = ir::Queue::Copy;
  bool by_async_proxy = false;
  uint32_t channel = 0;  ///< For Queue::Mbarrier, with the phase that it counts towards
  uint32_t phase = 0;

  bool has_group() const { return queue < ir::Queue::Mbarrier; }
};

/// Threads are numbered through the whole cluster.
class Hazards {
 public:
  /// For one block, whose threads meet only at its barrier or in their warps. Only `watched` accesses are compared.
  Hazards(const ir::Kernel& kernel, const std::vector<bool>& watched, unsigned threads);
  /// For blocks whose threads meet through channels.
  Hazards(const ir::Kernel& kernel, const std::vector<bool>& watched, unsigned threads_per_block, unsigned blocks);

  void touch(const Touch& touch, Ending ending = {});
  void commit(unsigned thread, ir::Queue queue) { ++groups_of(thread, queue).committed; }
  void wait(unsigned thread, const ir::SyncPoint& wait);
  /// What the thread has started in this queue so far also ends with this phase.
  void tie(unsigned thread, ir::Queue queue, uint32_t channel, uint32_t phase);

  /// A barrier of all the threads that have not exited.
  void meet_all();
  void meet_in_warp(unsigned first_thread, uint32_t lanes);
  /// All that has happened, copies included, is taken to be ordered before all that is to come.
  void forget_all();
  void exit(unsigned thread) { threads_[thread].has_exited = true; }
  void proxy_fence(unsigned thread, bool covers_cluster);
  void fence(unsigned thread, uint64_t step);
  /// Then even a relaxed operation may order memory.
  bool has_fenced() const { return has_fenced_; }
  Clocks& clocks() { return clocks_; }

  const Races& races() const { return races_; }
  /// Pairs that are ordered, but with no proxy fence anywhere between them.
  const Races& unfenced() const { return unfenced_; }
  /// After a finished run: a thread whose last copy by this instruction nobody has awaited.
  std::optional<unsigned> abandons(ir::ValueId copy) const;

 private:
  struct Groups {
    int64_t committed = 0;
    std::vector<uint32_t> read_at;  ///< By group: when the thread knew that it had read, and that it had ended
    std::vector<uint32_t> ended_at;
  };
  struct Tie {
    uint64_t serial;
    ir::Queue queue;
    uint32_t channel;
    uint32_t phase;
  };
  struct Fence {
    Stamp stamp;
    Clocks::View view;
  };
  struct Thread {
    std::array<Groups, static_cast<size_t>(ir::Queue::Mbarrier)> groups;
    std::vector<Tie> ties;
    std::set<unsigned> continued;  ///< The threads whose products its own follow in the pipeline
    Fence in_block;                ///< Its last proxy fence, and the last that covers other blocks too
    Fence in_cluster;
    bool has_exited = false;
  };
  struct Record {
    Touch touch;
    Ending ending;
    Stamp stamp;
    int64_t group = 0;
    uint64_t serial = 0;
    bool is_overwritten = false;
  };
  /// The accesses to a few bytes.
  struct Chunk {
    std::vector<Record> records;
    uint32_t barriers = 0;  ///< When those that all threads are ordered after were last dropped
    bool has_write = false;
  };

  unsigned thread_of(const Touch& touch) const {
    return (has_channels_ ? touch.block * threads_per_block_ : 0) + touch.thread;
  }
  Groups& groups_of(unsigned thread, ir::Queue queue) { return threads_[thread].groups[static_cast<size_t>(queue)]; }
  std::optional<Stamp> awaited_by(unsigned thread, const Record& record) const;
  bool is_ordered(const Record& record, unsigned thread) const;
  bool may_be_released(const Record& record) const;
  bool is_pipelined(const Record& earlier, const Record& later) const;
  bool may_be_fenced(const Record& record) const;
  void compare(const Record& earlier, const Record& later);
  Chunk& chunk_at(const Place& place, uint64_t number);
  void remember(std::vector<Record>& records, const Record& record) const;

  const ir::Kernel& kernel_;
  const std::vector<bool>& watched_;
  unsigned threads_per_block_;
  Clocks clocks_;
  std::vector<Thread> threads_;
  bool has_channels_ = true;
  bool watches_global_writes_ = true;
  unsigned chunk_bits_;
  uint64_t serial_ = 0;
  uint32_t barriers_ = 0;
  Clocks::View known_to_all_;
  bool has_fenced_ = false;
  std::vector<uint64_t> fenced_at_;  ///< By warp, in steps
  uint64_t polled_at_ = 0;
  std::vector<Chunk> shared_chunks_;  ///< Of the first block
  std::unordered_map<uint64_t, Chunk> other_chunks_;
  std::map<std::pair<ir::ValueId, unsigned>, Record> last_copies_;  ///< By instruction and thread
  /// The serials of a pair, which is likely to meet in the next chunk too.
  std::pair<uint64_t, uint64_t> last_in_order_;
  Races races_;
  Races unfenced_;
};

}  // namespace syncprove::witness
