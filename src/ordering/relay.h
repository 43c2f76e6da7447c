// How being ordered after an access passes from thread to thread, through warps and channels.
#pragma once

#include <bitset>
#include <deque>
#include <optional>

#include "domain/algebra.h"
#include "ordering/routes.h"
#include "ordering/sync_plan.h"
#include "support/intern_table.h"
#include "values/event_graph.h"

namespace syncprove::ordering {

using domain::LaneMask;
using domain::Value;
using values::Event;
using values::EventId;

/// Some threads of a cluster. Interned, so that equal pointers mean equal contents.
struct Audience {
  /// A bit for each warp that has some of the threads, and for each that has none but those.
  struct Warps {
    uint32_t some = 0;
    uint32_t whole = 0;
  };
  values::Threads threads;
  std::array<Warps, ir::kMaxClusterBlocks> warps;
};

/// Interned too.
struct Reach {
  /// Ordered after the access, whichever of its threads made it; or gone, which does as well.
  const Audience* audience = nullptr;
  std::bitset<values::kMaxChannels> arriving;  ///< The channels whose current phase will pass it on
  std::bitset<values::kMaxChannels> released;  ///< Those whose last phase does

  bool operator==(const Reach&) const = default;
};

/// Who is ordered after an access.
struct Order {
  bool landed = true;     ///< False while its own thread does not know that an asynchronous access has ended
  bool everyone = false;  ///< The whole block
  domain::Lanes lanes;    ///< For each thread, the lanes of its warp
  bool fenced = true;     ///< False while its thread owes a proxy fence
  bool awaited = false;   ///< Some thread has learned of it from a channel
  const Reach* reach = nullptr;

  /// Whether its own thread can pass it on.
  bool is_done() const { return landed && fenced; }
  bool operator==(const Order&) const = default;
  /// Whether the two are alike, but that the other may have spread further.
  bool precedes(const Order& other) const;
};

/// The threads that made an access.
struct Origin {
  unsigned block = 0;
  const LaneMask& lanes;
};

/// What an event does for some of those threads.
struct Passage {
  LaneMask lanes;
  Order order;
};

struct Carriage {
  /// Only the order of execution matters, which a relaxed arrival or a shuffle gives too.
  bool execution = false;
  std::optional<ir::Queue> queue;  ///< Of an asynchronous access
  bool is_in_tensor_memory = false;
  BarrierForm form = BarrierForm::Block;  ///< Of the event, if it is a barrier that a plan has edited
  std::optional<unsigned> home;           ///< Of an access to shared memory: the block that holds it
};

class Relay {
 public:
  Relay(const values::EventGraph& graph, domain::Algebra& algebra);

  /// For the events of channels and of barriers among roles, and for the end of threads. Nothing if it changes nothing.
  std::optional<Passage> pass(const Event& event, const Order& order, Origin origin, Carriage carriage);
  /// Whether the event is sure to leave the order as it is, here or by `spread_in_warps` and `meet_in_warp`. The warps
  /// are those of the origin, if the event is of its block.
  static bool ignores(const Signpost& event, const Order& order, uint32_t own_warps);
  /// Passes the order on to the lanes that meet one that it has reached. The access's own lanes are not among those.
  void spread_in_warps(Order& order, const Event& meeting, domain::Lanes members);
  /// The same for the lanes that meet those of the access, or any that these have met.
  void meet_in_warp(Order& order, domain::Lanes members, Value guard);
  /// The origin's lanes that some of these threads are ordered after.
  LaneMask heard_by(const Order& order, Origin origin, unsigned block, const LaneMask& lanes) const;
  /// One of the origin's lanes, and one of these threads that is not ordered after it.
  std::optional<std::array<unsigned, 2>> find_unordered(const Order& order, Origin origin, unsigned block,
                                                        const LaneMask& lanes) const;

  const Reach* with_threads(const Reach* reach, unsigned block, const LaneMask& lanes);
  const Reach* with_arrival(const Reach* reach, uint32_t channel);
  static const LaneMask& threads_of(const Reach* reach, unsigned block);
  static bool covers(const Reach* reach, const values::Threads& threads);
  domain::Lanes own_lane() const { return own_lane_; }

 private:
  struct Changed {
    const Reach* before = nullptr;
    uint64_t cause = 0;
    const Reach* after = nullptr;
  };

  /// What `change()` gives. Walks pass the same events in the same states again and again, so the latest are kept.
  template <class Change>
  const Reach* changed(const Reach* reach, const Event& event, Change change);
  const Reach* intern(const Reach& reach);
  const Audience* intern(const values::Threads& threads);
  Reach copy_of(const Reach* reach) const { return reach != nullptr ? *reach : Reach{nobody_}; }
  const Reach* rotated(const Reach& reach, const Event& rotation);
  std::optional<Passage> arrive(const Event& event, const Order& order, Origin origin, Carriage carriage);
  std::optional<Passage> barrier(const Event& event, const Order& order, Origin origin, BarrierForm form);

  const values::EventGraph& graph_;
  domain::Algebra& algebra_;
  const unsigned warps_ = (algebra_.pool().size() + ir::kWarpSize - 1) / ir::kWarpSize;
  domain::Lanes own_lane_;  ///< Each lane's bit in its warp
  std::deque<Reach> reaches_;
  InternTable<Reach> by_hash_;
  std::deque<Audience> audiences_;
  InternTable<Audience> audience_by_hash_;
  const Audience* nobody_ = intern(values::Threads(graph_.blocks));
  std::vector<values::Threads> waiters_;  ///< By the first channel in a row
  std::vector<Changed> changes_;
};

inline bool Relay::ignores(const Signpost& event, const Order& order, uint32_t own_warps) {
  using Kind = Event::Kind;
  const Reach* reach = order.reach;
  const Audience::Warps reached = reach != nullptr ? reach->audience->warps[event.block] : Audience::Warps();
  const bool is_unheard = ((own_warps | reached.some) & event.warps) == 0;
  const bool is_old_news = (event.warps & ~reached.whole) == 0;
  switch (event.kind) {
    case Kind::Arrive: return is_unheard || (reach != nullptr && reach->arriving[event.number]);
    case Kind::Barrier:
    case Kind::WarpBarrier:
    case Kind::Exchange: return is_unheard || (is_old_news && (own_warps & event.warps) == 0);
    case Kind::Init:
    case Kind::Complete: return reach == nullptr || (!reach->arriving[event.number] && !reach->released[event.number]);
    case Kind::Await: return reach == nullptr || !reach->released[event.number] || (is_old_news && order.awaited);
    default: return false;
  }
}

}  // namespace syncprove::ordering
