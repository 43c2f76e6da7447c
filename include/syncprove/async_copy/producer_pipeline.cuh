// A pipeline in which some warps only copy and the others only compute, so that no step has a block barrier.
#pragma once

#include "continuation.cuh"
#include "detail/ring_barrier.cuh"
#include "team.cuh"

namespace syncprove {

// How the consumers read a slot. wgmma reads through the async proxy, for which the producer has to fence its writes.
enum class Reads { kOrdinary, kAsynchronous };

// The shared memory of such a pipeline. With `Blocks` above one, a slot is refilled only when it is free in every block
// of the cluster, so that they can share a MappedMatrix.
template <class Slot, int Stages, Reads How = Reads::kOrdinary, int Blocks = 1>
struct Ring {
  static_assert(Stages >= 2, "a pipeline needs two stages");
  static_assert(Blocks >= 1 && Blocks <= 8, "a cluster has 1 to 8 blocks");

  Slot slots[Stages];
  // Those that say "full", then those that say "empty". Raw words, since a __shared__ variable cannot have a
  // constructor.
  unsigned long long detail_barriers[2 * Stages];
};

namespace detail {

// A peer's copy may overwrite what this block stored, so a shared ring needs the proxy fence too.
template <Reads How, int Blocks>
inline constexpr bool kProducerFences = How == Reads::kAsynchronous || Blocks > 1;

// A slot and its barriers. Pointers are carried along rather than derived from the index, for which ptxas would find
// the ring's address anew in every step.
template <class Slot, int Stages, Reads How, int Blocks>
struct RingPosition {
  using Barrier = RingBarrier<Blocks, kProducerFences<How, Blocks>>;

  Slot* slot;
  Barrier* barriers;
  unsigned index = 0, parity = 0;

  SYNCPROVE_DEVICE explicit RingPosition(Ring<Slot, Stages, How, Blocks>& ring)
      : slot(ring.slots), barriers(reinterpret_cast<Barrier*>(ring.detail_barriers)) {}

  SYNCPROVE_DEVICE Barrier& full() const { return barriers[0]; }
  SYNCPROVE_DEVICE Barrier& empty() const { return barriers[Stages]; }

  SYNCPROVE_DEVICE void advance() {
    const bool wraps = index == Stages - 1;
    const int step = wraps ? 1 - Stages : 1;
    slot += step, barriers += step, index += step, parity ^= wraps;
  }
};

// The block's warps from `First` to its last.
template <int First, int Count>
struct LastWarps {
  static constexpr int kSize = 32 * Count;

  SYNCPROVE_DEVICE int rank() const {
    const unsigned rank = threadIdx.x - 32 * First;
    __builtin_assume(rank < kSize);
    return rank;
  }
  SYNCPROVE_DEVICE void sync() const {
    if constexpr (Count == 1) {
      __syncwarp();
    } else {
      asm volatile("bar.sync 1, %0;" ::"n"(kSize) : "memory");
    }
  }
};

template <class Team, class Slot, int Stages, Reads How, int Blocks>
class Producer {
 public:
  SYNCPROVE_DEVICE explicit Producer(Ring<Slot, Stages, How, Blocks>& ring) : next_(ring) {}
  Producer(const Producer&) = delete;

  SYNCPROVE_DEVICE Team team() const { return {}; }

  // Waits for a free slot and calls `produce(slot, barrier)`, which starts copies into it and returns their
  // continuation. The barrier is only for passing to those copies.
  template <class Produce>
  SYNCPROVE_DEVICE void push(Produce&& produce) {
    auto& full = next_.full();
    next_.empty().detail_wait(next_.parity ^ 1);
    const auto continuation = produce(*next_.slot, full);
    static_assert(kIsContinuationOf<::cuda::std::remove_const_t<decltype(continuation)>, Team>,
                  "produce must return a continuation of the producer's team");
    if constexpr (Ptx::kHasBulkCopy && kProducerFences<How, Blocks>) {
      finish_for_async_proxy(team(), Access::work(continuation), Ptx::mbarrier(full));
    } else {
      tie_to_phase(team(), Access::work(continuation), Ptx::mbarrier(full));
    }
    // One warp tells the peers too. In a step that shares nothing, their consumers could otherwise release the slot
    // again before this producer has seen it free.
    full.detail_arrive_in_peers(Team::kSize - 1 - team().rank());
    full.detail_arrive();
    next_.advance();
  }

 private:
  RingPosition<Slot, Stages, How, Blocks> next_;
};

template <class Slot, int Stages, Reads How, int Blocks>
class Consumer {
 public:
  SYNCPROVE_DEVICE explicit Consumer(Ring<Slot, Stages, How, Blocks>& ring) : next_(ring), oldest_(ring) {}
  Consumer(const Consumer&) = delete;

  // Waits for the next slot, which the warp may use until it releases it.
  SYNCPROVE_DEVICE Slot& acquire() {
    next_.full().detail_wait(next_.parity);
    Slot& slot = *next_.slot;
    next_.advance();
    return slot;
  }

  // Gives back the oldest slot that the warp holds. Its reads of it, asynchronous ones too, must have ended.
  SYNCPROVE_DEVICE void release() {
    Ptx::fence_shared_for_async_proxy();
    oldest_.empty().detail_arrive_in_peers(threadIdx.x % 32);
    oldest_.empty().detail_arrive();
    oldest_.advance();
  }

 private:
  RingPosition<Slot, Stages, How, Blocks> next_, oldest_;
};

}  // namespace detail

// Splits a one-dimensional block of just these warps: the first `ConsumerWarps` call `consume(consumer)`, and the rest
// `produce(producer)`. Every consumer warp acquires and releases each slot that the producer pushes. Several producer
// warps take named barrier 1. On return no copy is in flight and all have synchronized, so the ring can be reused.
template <int ConsumerWarps, int ProducerWarps, class Slot, int Stages, Reads How, int Blocks, class Produce,
          class Consume>
SYNCPROVE_DEVICE void run_producer_pipeline(Ring<Slot, Stages, How, Blocks>& ring, Produce&& produce,
                                            Consume&& consume) {
  using namespace detail;
  static_assert(ConsumerWarps > 0 && ProducerWarps > 0, "a pipeline needs a producer and a consumer");
  const Block<32 * (ConsumerWarps + ProducerWarps)> block;
  require_cluster<Blocks>();
  auto* const barriers = RingPosition(ring).barriers;
  if (block.rank() == 0) {
    SYNCPROVE_UNROLL()
    for (int i = 0; i < Stages; ++i) {
      init(&barriers[i], 32 * ProducerWarps + Blocks - 1);
      init(&barriers[Stages + i], ConsumerWarps * (32 + Blocks - 1));
    }
  }
  // Earlier accesses to the slots come before the first tensor copy, even a peer's.
  Ptx::fence_shared_for_async_proxy();
  sync_blocks<Blocks>();
  if (block.rank() < 32 * ConsumerWarps) {
    Consumer consumer(ring);
    consume(consumer);
  } else {
    Producer<LastWarps<ConsumerWarps, ProducerWarps>, Slot, Stages, How, Blocks> producer(ring);
    produce(producer);
    Ptx::wait_all();
  }
  sync_blocks<Blocks>();
  if (block.rank() == 0) {
    SYNCPROVE_UNROLL()
    for (int i = 0; i < 2 * Stages; ++i) Ptx::invalidate(barriers[i]);
  }
  block.sync();
}

}  // namespace syncprove
