// A ring of S slots goes through 2S places, and with each every other state of the roles comes up again. So its slots
// and phases become functions of one unknown number, the ring's origin, and its mbarriers are named by their distance
// from that (values::Ring). At each checkpoint the origin is moved on with the roles, which makes all rotations one
// state.
//
// Nothing here takes the kernel to be symmetric: the values stay exact for every origin. If a role turns out to treat
// one slot otherwise than the rest, the exploration starts again with that ring's places kept apart.
#pragma once

#include <bitset>

#include "roles/channels.h"
#include "roles/registers.h"
#include "roles/ring_registers.h"

namespace syncprove::roles {

/// Whether all that is unknown in the atom is the origin of a ring.
bool is_place_in_ring(const values::EventGraph& graph, const domain::Atom& atom);

class Rings {
 public:
  Rings(values::Context& context, values::Evaluator& evaluator, Registers& registers, Channels& channels)
      : context_(context),
        graph_(context.recorder.graph),
        algebra_(context.algebra),
        evaluator_(evaluator),
        registers_(registers),
        channels_(channels),
        webs_(context.kernel, context.slice) {}

  /// Must come before any symbol is born.
  void find();
  /// For a new exploration.
  void reset();

  /// Gives a slot or phase that has just been computed its one short form.
  void tidy(values::Group& group, ir::ValueId id);
  /// For anything but its creation.
  void note_use(uint32_t channel, const Strand& user);
  /// An inferred box is tested against the very bytes that are read.
  void keep_all_apart();
  /// The channel of the mbarrier at this address within its own block.
  uint32_t locate(const State& state, const Strand& user, unsigned rank, Value address, ir::SiteId site);
  /// A parity as that channel counts it.
  Value relative_parity(const State& state, uint32_t channel, Value parity);
  /// For what cannot be told by its distance from an origin.
  void require_absolute(Value value);
  void require_absolute(const State& state, uint32_t channel);
  /// The origin of the ring in which this register is a position, if that is unknown by now; else 0.
  Value origin_of(const State& state, ir::ValueId position) const;

  /// For a state that has come to a checkpoint. Returns what renames its values, which its facts also need.
  std::vector<domain::Substitution> rotate(State& state);

 private:
  static constexpr size_t kMaxWarps = size_t{ir::kMaxClusterBlocks} * LaneMask::kWarps;
  static size_t warp_of(const Strand& strand) {
    return strand.rank * LaneMask::kWarps + strand.lanes().front() / ir::kWarpSize;
  }

  /// What is known of a ring before it is run.
  struct Layout {
    std::vector<std::vector<Value>> arrays;  ///< The addresses of its mbarriers, by slot
    std::vector<bool> precedes_start;        ///< By block: a role there may yet take a constant for its slot
    std::bitset<kMaxWarps> users;            ///< By `warp_of`: the strands that have used its mbarriers
    std::bitset<kMaxWarps> left_out;         ///< Those whose slots were taken to stand still, in this exploration
    bool is_absolute = false;                ///< Its places are kept apart
  };

  // ring_layouts.cpp
  /// The mbarrier that an instruction names if the slot is this number. Null if that takes more.
  Value address_for(ir::ValueId user, ir::ValueId slot, int64_t number);
  /// Those for each number; or nothing.
  std::vector<Value> find_array(ir::ValueId user, ir::ValueId slot, int64_t slots);
  void note_absolute_use(ir::ValueId user);
  bool compute(values::Group& group, ir::ValueId id, ir::ValueId slot);
  void add_ring(int64_t slots, const std::vector<ir::ValueId>& webs, std::vector<std::vector<Value>> arrays);

  // rings.cpp
  /// kNone unless the value depends on an origin, and on no symbol that was born later.
  uint32_t ring_in(Value value) const;
  uint32_t ring_of(ir::ValueId id) const;
  Value at_origin(Value value, uint32_t ring, int64_t origin);
  Value slot_at(uint32_t ring, int64_t distance);
  Value lap_at(uint32_t ring, int64_t distance);
  Value shortest_form(Value value, uint32_t ring);
  [[noreturn]] void keep_apart(uint32_t ring);
  bool find_rows(uint32_t ring);
  bool free_origin(State& state, uint32_t ring);
  int64_t lead_of(const State& state, uint32_t ring) const;
  domain::Substitution rotate(State& state, uint32_t ring, int64_t distance);

  values::Context& context_;
  values::EventGraph& graph_;
  domain::Algebra& algebra_;
  values::Evaluator& evaluator_;
  Registers& registers_;
  Channels& channels_;
  RingRegisters webs_;
  std::vector<Layout> layouts_;  ///< By ring
  std::bitset<values::kMaxChannels> used_;
  std::map<ir::ValueId, uint32_t> ring_of_web_;
  std::unordered_map<Value, uint32_t> ring_at_;  ///< By the address of an mbarrier
  std::unordered_map<Value, Value> shortest_;
  std::map<std::pair<unsigned, uint32_t>, uint32_t> located_;  ///< By rank and address
  std::map<std::pair<uint32_t, uint32_t>, Value> parities_;    ///< By channel and parity
};

}  // namespace syncprove::roles
