// What the symbols of the first phase stand for. It gives a new symbol to whatever a thread gets from another, loads,
// or computes in floating point, and notes here where that came from.
#pragma once

#include <unordered_map>

#include "values/event_graph.h"

namespace syncprove::values {

/// It holds in the threads that ran the instruction.
struct Definition {
  enum class Kind : uint8_t {
    Copied,    ///< The low `width` bits of the operand in the thread that `lanes` names
    Voted,     ///< A bit for each of the lanes `lanes` of the warp in which the operand holds
    Matched,   ///< A bit for each of those in which the operand is the thread's own
    Reduced,   ///< The operand of all those, combined
    Computed,  ///< The function of the operands that the instruction is
    Loaded,    ///< What lies at the operand, with the instruction the Element
    Ticket,    ///< What lay there before an atomic addition
  };

  Kind kind = Kind::Computed;
  ir::ValueId instruction = ir::kNone;
  std::vector<Value> operands;
  domain::Lanes lanes;
  uint8_t width = 32;
  EventId event = ir::kNone;  ///< Of an access to shared memory
  /// It comes from an exchange between lanes, however indirectly.
  bool follows_exchange = false;
  /// The same, and by way of values that differ between lanes alone.
  bool mixes_lanes = false;
  /// It seems to come from data that is each warp's own, so that following it all the way would not make threads agree.
  bool is_of_own_data = false;
  /// It is a sum that ptxas may fuse with a product, so that its operands do not commute.
  bool may_fuse = false;
};

struct Transfers {
  struct Stored {
    Value address;  ///< Not simplified by the store's guard, so it also describes the threads that skip the store
    std::vector<Value> values;  ///< They fill the access in equal parts; empty if they do not
  };

  /// A shuffle from a lane that data chooses.
  struct Fetch {
    Value value;
    Value source;
  };

  const Definition* definition_of(const domain::Atom* symbol) const {
    const auto found = definitions.find(symbol);
    return found != definitions.end() ? &found->second : nullptr;
  }

  std::unordered_map<const domain::Atom*, Definition> definitions;
  /// Only on request, for the events of `st.shared` and `atom.shared`. The entry of any other event is left from a
  /// guess that was taken back.
  std::unordered_map<EventId, Stored> stores;
  std::unordered_map<const domain::Atom*, Fetch> fetches;  ///< Only on request
};

/// What the access adds to its word if it is an atomic count of 32 bits: a value, or kNone for 1. Else nothing.
std::optional<ir::ValueId> counted_amount(const ir::Kernel& kernel, const ir::Instruction& access);

}  // namespace syncprove::values
