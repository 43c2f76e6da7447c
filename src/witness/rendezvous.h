// The barriers of a cluster in a concrete run, and what goes wrong with them. Copies land at once.
#pragma once

#include <map>
#include <string>

#include "ir/async.h"
#include "witness/hazards.h"

namespace syncprove::witness {

/// A thread of the cluster at an instruction.
struct Actor {
  unsigned block = 0;
  unsigned thread = 0;
  ir::ValueId instruction = ir::kNone;
};

struct ProtocolFault {
  enum class Kind : uint8_t {
    Deadlock,
    EarlyArrival,     ///< The second may count towards the phase of the first
    StaleWait,        ///< The second may pass before the phase that the first counts towards has ended
    MissedPhase,      ///< The first may come only after the second has ended the next phase too
    LateExpectation,  ///< The first may come after the second has ended its phase
    Overflow,         ///< More arrive than the phase takes
    BadCount,
    Uninitialised,  ///< With two actors: the second is not ordered after the first, which creates the mbarrier
    SplitWarp,
    PeerExit,
    Reinitialised,  ///< The second creates the mbarrier of the first again
    PlainAccess,    ///< The second touches the bytes of the mbarrier that the first has created
    FinalArrival,   ///< It ends a phase, though it promises not to
    ForeignToken,
    EndedEarly,      ///< The second ends the mbarrier, and nobody has awaited the copy by which the first arrives
    MixedReduction,  ///< The two meet at one barrier, and do not reduce alike
    LeakedColumns,   ///< The block ends, and has not freed what this allocated
    BadAllocation,   ///< The count is not one that the block may ask for
    BadRelease,      ///< It frees what is no allocation
    StrayColumns,    ///< It touches tensor memory that is not allocated
  };
  /// What some threads wait for in vain.
  struct Stall {
    Actor first;
    unsigned threads = 0;
    std::optional<Place> mbarrier;
    std::optional<uint32_t> barrier;  ///< With neither, it is the cluster's
    int64_t missing_arrivals = 0;
    int64_t arrivals = 0;  ///< That make a phase
    int64_t missing_bytes = 0;
    uint32_t phases = 0;  ///< That have ended
  };
  Kind kind = Kind::Deadlock;
  std::vector<Actor> actors;
  std::vector<Stall> stalls;
};

class Rendezvous {
 public:
  Rendezvous(const ir::Kernel& kernel, unsigned threads_per_block, unsigned blocks, Hazards& hazards);

  /// Returns the phase's token, or nothing if the run cannot go on.
  std::optional<int64_t> signal(Actor actor, const Place& mbarrier, ir::Signal kind, int64_t amount, bool releases);
  /// How a bulk copy that is about to signal the mbarrier ends.
  std::optional<Ending> ending_on(Actor actor, const Place& mbarrier);
  Progress await_phase(Actor actor, const Place& mbarrier, int64_t parity_or_token, bool acquires);
  /// Nothing if the mbarrier is not valid.
  std::optional<bool> has_ended(Actor actor, const Place& mbarrier, int64_t parity);
  void report(ProtocolFault::Kind kind, std::vector<Actor> actors);
  bool is_alive(unsigned block) const { return living_[block] > 0; }
  /// For any access that is not an operation on an mbarrier.
  void touch(const Touch& touch);
  /// `votes` is in and out: the thread's predicate, and how many of how many threads had theirs set.
  Progress barrier(Actor actor, int64_t id, int64_t count, std::array<int64_t, 2>& votes);
  Progress cluster_barrier(Actor actor, bool arrives, bool orders_memory);
  /// The actor touches another block's shared memory, at once or until the channel's phase ends.
  void visit(Actor actor, unsigned block, std::optional<Ending> ending = {});
  void meet_in_warpgroup(Actor actor);
  void exit(unsigned block, unsigned thread);
  /// When no thread can go on.
  void report_deadlock();

  std::vector<ProtocolFault> faults;  ///< The first of each kind

 private:
  struct Event {
    Actor actor;
    Stamp stamp;
    bool is_async = false;
  };
  struct Channel {
    std::optional<Place> mbarrier;
    std::optional<uint32_t> id;
    unsigned block = 0;
    std::optional<Event> created;
    int64_t expected = 0;
    int64_t pending = 0;
    int64_t bytes = 0;
    uint32_t phases = 0;
    uint32_t first_phase = 0;                 ///< Since it was last created
    std::array<std::vector<Event>, 3> given;  ///< To the current phase, and the two before
    std::vector<Event> waits;
    std::vector<Event> expectations;
    std::array<int64_t, 2> votes{};
    std::array<int64_t, 2> last_votes{};
  };
  struct Thread {
    std::optional<Actor> waiting;
    uint32_t channel = 0;
    std::optional<uint32_t> ticket;  ///< The phase of the barrier that it has arrived at
    std::optional<uint32_t> cluster_ticket;
  };
  struct Warp {
    unsigned living = 0;
    std::vector<Actor> gathered;  ///< Its lanes that are at a barrier, until all are
  };
  struct Visit {
    Event event;
    std::optional<Ending> ending;
  };

  unsigned thread_of(Actor actor) const { return actor.block * threads_per_block_ + actor.thread; }
  unsigned warp_of(Actor actor) const { return actor.block * warps_per_block_ + actor.thread / ir::kWarpSize; }
  uint32_t channel_at(uint64_t key);
  std::optional<uint32_t> live_mbarrier(Actor actor, const Place& mbarrier);
  void note(std::vector<Event>& events, Actor actor, bool is_async = false);
  /// Reports what counted towards the phase `back` before the current one, if the actor is not ordered after it.
  void require_after(Actor actor, uint32_t channel, uint32_t back, ProtocolFault::Kind kind);
  void contribute(Actor actor, uint32_t channel, bool is_async);
  void trust_earlier_commits(Actor actor);
  void complete(uint32_t channel, Actor last);
  void count_warp(Warp& warp);
  void complete_barrier_if_due(uint32_t channel, Actor last);
  void complete_cluster_if_due(Actor last);
  Progress hold(Actor actor, uint32_t channel);
  void acquire(Actor actor, uint32_t channel, bool orders_memory);

  const ir::Kernel& kernel_;
  unsigned threads_per_block_;
  unsigned warps_per_block_;
  Hazards& hazards_;
  /// The order of execution, by warps. That credits a lane with what its warp has done, and so can only miss a fault.
  Clocks warps_clocks_;
  std::map<uint64_t, uint32_t> numbers_;
  std::vector<Channel> channels_;
  std::vector<Thread> threads_;
  std::vector<Warp> warps_;
  std::vector<unsigned> living_;  ///< By block
  std::vector<std::map<std::pair<unsigned, ir::ValueId>, Visit>> visits_;
  uint32_t cluster_;
};

}  // namespace syncprove::witness
