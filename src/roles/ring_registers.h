// Which values hold a place in a ring. These are guesses, on which only the speed of a proof depends (rings.h).
#pragma once

#include <map>

#include "values/slice.h"

namespace syncprove::roles {

/// The operand that names an instruction's mbarrier, or kNone.
ir::ValueId mbarrier_of(const ir::Instruction& step);

/// A web is all the copies of one slot number, as it goes through phis and is moved on.
class RingRegisters {
 public:
  RingRegisters(const ir::Kernel& kernel, const values::Slice& slice);

  /// A member that stands for the web of this slot or position; else kNone.
  ir::ValueId web_of(ir::ValueId id) const;
  /// By web: the length of its ring.
  const std::map<ir::ValueId, int64_t>& lengths() const { return lengths_; }
  /// The one member of a web from which an address is computed; else kNone.
  ir::ValueId slot_in(ir::ValueId address) const;
  /// The slot whose laps a phase counts; else kNone.
  ir::ValueId slot_of_phase(ir::ValueId phase) const { return slot_of_phase_[phase]; }
  /// The blocks in which a web gets a first value.
  std::vector<ir::BlockId> starts_of(ir::ValueId web) const;

 private:
  /// What the value is for this slot, if it depends on nothing else.
  std::optional<int64_t> evaluate(ir::ValueId id, ir::ValueId slot, int64_t number, int depth = 0) const;
  /// The length of the ring, if the value is another slot moved on by one; else 0.
  int64_t find_step(ir::ValueId id);
  /// The values of which this one is a copy, if it is a slot.
  std::vector<ir::ValueId> sources_of(ir::ValueId id) const;
  /// The nearest members of webs from which a value is computed.
  std::vector<ir::ValueId> members_in(ir::ValueId value) const;
  bool join(ir::ValueId a, ir::ValueId b);
  bool depends_only_on_slots(ir::ValueId id, int depth = 0) const;
  void pair(ir::ValueId phase, ir::ValueId slot);

  const ir::Kernel& kernel_;
  const values::Slice& slice_;
  // By value, or kNone.
  std::vector<ir::ValueId> parent_;  ///< Towards the member that stands for its web
  std::vector<ir::ValueId> before_step_;
  std::vector<ir::ValueId> slot_of_phase_;
  std::map<ir::ValueId, int64_t> lengths_;
};

}  // namespace syncprove::roles
