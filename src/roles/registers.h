// What a paused strand must remember. Most of its live values are functions of a few roots, and can be computed again
// once those have been generalised; that keeps the relation between, say, a tile's number and its trip count.
#pragma once

#include <map>

#include "ir/launch.h"
#include "roles/quiet_regions.h"
#include "values/slice.h"

namespace syncprove::roles {

/// What a loop compares its counter with.
struct Bound {
  ir::ValueId value = 0;
  ir::ValueId step = ir::kNone;  ///< What it adds to the counter first, unless that is a constant
  bool varies = false;           ///< The length of the loop depends on the turn of one around it
  bool is_negated = false;       ///< The loop adds the value to its counter, and compares the sum with a constant

  bool operator==(const Bound&) const = default;
};

struct Root {
  ir::ValueId id = 0;
  /// Of a counter: the value with which it entered its loop; of that value, the length that it is near to.
  /// Only the distance from that is generalised.
  ir::ValueId start = ir::kNone;
  std::vector<Bound> bounds;
  bool looks_ahead = false;   ///< Its loop also tests whether it is near a bound, as a prefetch does
  bool is_innermost = false;  ///< It counts the turns of a loop that has no other counter within
  bool is_outer = false;      ///< It counts the turns of one that has
  bool starts_loop = false;   ///< It is the start of a counter that steers
  bool grows = false;         ///< It may take ever new values
  bool steers = false;        ///< Rendezvous or shared addresses depend on it
  bool restarts = false;      ///< It counts the steps of a tile, in one loop over all tiles
  bool scrambles = false;     ///< A loop multiplies or mixes it, so it may well wrap
  /// Its loop acts differently below this number, as one does that has its prologue folded in.
  std::optional<int64_t> threshold;
  int64_t stride = 0;   ///< Of a counter that each turn moves by a constant
  int64_t modulus = 0;  ///< Of a position in a ring that moves by whole tiles (ir/ring_skips.h)
  int64_t period = 1;   ///< Only its remainder by this chooses a stage or a phase
};

struct Memory {
  std::vector<Root> roots;
  /// The roots and what is computed from them, each after its operands.
  std::vector<ir::ValueId> values;
};

class Registers {
 public:
  Registers(const ir::Kernel& kernel, const ir::ControlFlow& flow, const values::Slice& slice, const ir::Launch& launch,
            const QuietRegions& quiet);

  /// For a strand that is about to run this instruction.
  const Memory& at(ir::BlockId block, uint32_t offset);
  bool is_root(ir::ValueId id) const;
  /// Whether no counter is carried by a loop within the one that this block heads.
  bool is_innermost(ir::BlockId header) const { return !has_inner_counter_[header]; }
  /// Whether the block's branch can leave a loop, and goes the same way in each of its turns.
  bool leaves_loop_by_invariant(ir::BlockId block) const;
  /// Whether the length of some loop that meets others depends on the turn of one around it.
  bool has_varying_length() const;
  /// Whether it takes few values, and chooses a buffer, a barrier or a path to one.
  bool is_stage(ir::ValueId id) const { return traits_[id].steers && !traits_[id].grows && traits_[id].modulus == 0; }
  bool has_flattened_loop() const { return std::ranges::any_of(traits_, &Root::restarts); }
  bool has_positions() const { return std::ranges::any_of(traits_, &Root::modulus); }
  /// Whether the loop with this header may have run before the block, in the same turn of all loops around it.
  bool has_ended(ir::BlockId header, ir::BlockId block) const;
  bool is_in_loop_of(ir::ValueId counter, ir::ValueId id) const {
    return !kernel_.constant(id) && flow_.is_header(block_of_[counter]) &&
           flow_.loop_at(block_of_[counter]).contains(block_of_[id]);
  }
  /// By value: a load of global data that the kernel has no visible way to write.
  const std::vector<bool>& stable_loads() const { return stable_; }

 private:
  /// A constant, or a number that follows from the parameters that the launch fixes, such as a ring's length.
  std::optional<int64_t> fixed(ir::ValueId id, int depth = 0) const;
  bool is_invariant(ir::Loop loop, ir::ValueId id, int depth = 0) const;
  void find_stable_loads();
  bool counts_steps_of_tile(ir::Loop loop, ir::ValueId phi) const;
  void find_counter(ir::BlockId header, ir::ValueId phi);
  void find_bounds(ir::Loop loop, Root& counter, ir::ValueId next);
  bool depends_on_outer_turn(ir::BlockId header, std::vector<ir::ValueId> values) const;
  void find_anchor(ir::ValueId phi);
  void find_positions();
  void find_growth();

  void find_periods();
  Memory remember(ir::BlockId block, std::vector<bool> live) const;
  bool keep_tests(ir::BlockId block, const Memory& memory, std::vector<bool>& live) const;
  std::vector<bool> live_at(ir::BlockId block, uint32_t offset) const;

  const ir::Kernel& kernel_;
  const ir::ControlFlow& flow_;
  const values::Slice& slice_;
  const ir::Launch& launch_;
  const QuietRegions& quiet_;
  std::vector<ir::BlockId> block_of_;
  std::vector<ir::ValueId> in_order_;
  std::vector<ir::ValueId> value_in_slot_;
  mutable std::map<ir::BlockId, std::vector<bool>> followers_;  ///< By header, then by block
  std::vector<bool> stable_;
  std::vector<bool> has_inner_counter_;  ///< By block
  std::vector<Root> traits_;             ///< By value, as if each were a root
  std::map<std::pair<ir::BlockId, uint32_t>, Memory> memories_;
};

}  // namespace syncprove::roles
