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
  /// A phi that holds a place in an array, beside the phi of its slot.
  struct Offset {
    int64_t stride = 0;
    ir::ValueId next = ir::kNone;  ///< What it gets on some edge, as a function of `next_slot`
    ir::ValueId next_slot = ir::kNone;
  };

  RingRegisters(const ir::Kernel& kernel, const values::Slice& slice);

  /// A member that stands for the web of this slot or position; else kNone.
  ir::ValueId web_of(ir::ValueId id) const;
  /// By web: the length of its ring.
  const std::map<ir::ValueId, int64_t>& lengths() const { return lengths_; }
  /// The one member of a web from which an address is computed; else kNone.
  ir::ValueId slot_in(ir::ValueId address) const;
  /// The slot whose laps a phase counts, or with which an offset moves; else kNone.
  ir::ValueId partner_of(ir::ValueId id) const { return partner_[id]; }
  /// Null for a phase.
  const Offset* offset(ir::ValueId id) const { return offsets_.contains(id) ? &offsets_.at(id) : nullptr; }
  /// The blocks in which a web gets a first value.
  std::vector<ir::BlockId> starts_of(ir::ValueId web) const;

 private:
  /// What the value is for this slot. Anything else that it depends on counts as `others`.
  std::optional<int64_t> evaluate(ir::ValueId id, ir::ValueId slot, int64_t number, std::optional<int64_t> others = {},
                                  int depth = 0) const;
  /// A loop may carry a buffer's offset beside its slot.
  void find_offsets(const ir::Block& block);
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
  std::vector<ir::ValueId> partner_;
  std::map<ir::ValueId, int64_t> lengths_;
  std::map<ir::ValueId, Offset> offsets_;
};

}  // namespace syncprove::roles
