// Watches a run for pairs of accesses that nothing orders. It may miss a pair, but reports none that is ordered.
#pragma once

#include <map>

#include "witness/machine.h"

namespace syncprove::witness {

/// What the chain lacks that should lead from one block to another: access, barrier, fence, write of a word; and then
/// read of that word, fence, barrier, access.
enum class Link : uint8_t { Everything, BarrierBefore, Release, Acquire, BarrierAfter };

struct Race {
  Touch first;
  Touch second;
  bool in_flight = false;  ///< The first is a copy that has not been waited for
  int64_t age = -1;        ///< Of that copy: groups committed after its own, or -1 if it is not committed
  bool first_thread_exited = false;
  Link missing = Link::Everything;
  ir::ValueId signal = ir::kNone;  ///< The write or the read beside the missing link

  bool stores_agree() const {
    return first.is_store && second.is_store && first.value == second.value && first.value != kUnknown;
  }
  bool crosses_warps() const {
    return first.block != second.block || first.thread / ir::kWarpSize != second.thread / ir::kWarpSize;
  }
};

/// Whether they are whole accesses to the same bytes of which one is atomic, so that only their order is in question.
bool are_atomic(const ir::Kernel& kernel, const Touch& first, const Touch& second);

/// One race for each pair of instructions, in the order of the run, and for whether the first is in flight.
using Races = std::map<std::tuple<ir::ValueId, ir::ValueId, bool>, Race>;

class RaceDetector : public Observer {
 public:
  /// Only the instructions in `watched` are looked at.
  RaceDetector(const ir::Kernel& kernel, const std::vector<bool>& watched, unsigned threads);

  void touch(const Touch& touch) override;
  void commit(unsigned thread) override { ++threads_[thread].groups; }
  void wait(unsigned thread, ir::ValueId instruction, uint32_t count) override;
  void barrier() override { ++epoch_; }
  void order_all() override {
    shared_chunks_.clear();
    global_chunks_.clear();
    for (Thread& thread : threads_) thread = {.clocks = thread.clocks, .exit_epoch = thread.exit_epoch};
  }
  void warp_barrier(unsigned warp, uint32_t lanes) override;
  void fence(unsigned thread, ir::ValueId /*instruction*/, uint64_t step) override {
    fenced_at_[thread / ir::kWarpSize] = step;
  }
  void exit(unsigned thread) override { threads_[thread].exit_epoch = epoch_; }

  const Races& races() const { return races_; }
  /// After a finished run: a thread that left this copy in flight, when it exited.
  std::optional<unsigned> abandons(ir::ValueId copy) const;

 private:
  /// When an access was made, or a copy landed.
  struct Moment {
    uint32_t epoch = 0;
    uint32_t clock = 0;
  };
  struct Copy {
    ir::ValueId instruction;
    int64_t group;
    std::optional<Moment> landed;
  };
  struct Thread {
    std::array<uint32_t, ir::kWarpSize> clocks{};  ///< The warp barriers of each lane that this thread is ordered after
    int64_t groups = 0;
    std::vector<Copy> copies;
    size_t landed = 0;
    uint32_t exit_epoch = UINT32_MAX;
  };
  struct Record {
    Touch touch;
    Moment moment;
    size_t copy = 0;
  };

  /// The accesses to a few bytes that not all threads are yet ordered after.
  struct Chunk {
    std::vector<Record> records;
    uint32_t epoch = 0;  ///< When those that are were last dropped
    bool has_write = false;
  };

  Chunk& chunk_at(ir::Space space, uint64_t number);
  std::optional<Moment> completed_at(const Record& record) const;
  bool is_ordered_for_all(const Record& record) const;
  bool is_ordered(const Record& record, const Touch& later) const;
  void compare(const Record& earlier, const Touch& later);
  void remember(std::vector<Record>& records, const Record& record) const;

  const ir::Kernel& kernel_;
  const std::vector<bool>& watched_;
  std::vector<Thread> threads_;
  uint32_t epoch_ = 0;
  std::array<uint64_t, ir::kMaxThreads / ir::kWarpSize> fenced_at_{};
  uint64_t polled_at_ = 0;
  unsigned chunk_bits_ = 2;
  bool watches_global_writes_ = false;
  std::vector<Chunk> shared_chunks_;
  std::unordered_map<uint64_t, Chunk> global_chunks_;
  Races races_;
};

}  // namespace syncprove::witness
