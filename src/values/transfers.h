// How values pass between threads. The first phase gives a new symbol to whatever a thread gets from another; on
// request it also notes where that came from.
#pragma once

#include <unordered_map>
#include <variant>

#include "values/event_graph.h"

namespace syncprove::values {

/// Each note holds in the threads that ran the instruction.
struct Transfers {
  struct Shuffled {
    Value value;
    domain::Lanes source;  ///< Within the warp
  };
  struct Voted {
    Value predicate;
    domain::Lanes voters;  ///< For each thread, the lanes of its warp
  };
  struct Loaded {
    EventId event;
    int64_t offset;
  };
  struct Stored {
    Value address;  ///< Not simplified by the store's guard, so it also describes the threads that skip the store
    std::vector<Value> values;  ///< They fill the access in equal parts; empty if they do not
  };

  std::unordered_map<const domain::Atom*, std::variant<Shuffled, Voted, Loaded>> origins;
  /// For the events of `st.shared`. The entry of any other event is left from a guess that was taken back.
  std::unordered_map<EventId, Stored> stores;
};

}  // namespace syncprove::values
