#pragma once

#include "roles/registers.h"
#include "roles/state.h"

// Which strand runs next. Any choice is sound that starves nobody (starvation.h), so nothing here is trusted, and it
// cannot record an event. Each place where a strand rests, and each distance between two roles, is a state of its own:
// the aim is to have few.
namespace syncprove::roles {

/// Thrown when it turns out that states may have been joined that should stay apart, or that roles need another pace.
struct StartAgain {};

class Pacing {
 public:
  Pacing(const values::Context& context, const QuietRegions& quiet, const Registers& registers);

  /// `last` is the strand that has just run. Nothing if none can.
  std::optional<size_t> choose(State& state, size_t last);
  /// For a strand that has gone round a loop.
  bool needs_checkpoint(const State& state, Strand& strand);
  void release_at_checkpoint(State& state) const;

  bool produces(const Strand& strand) { return (bit_of(strand) & producers_) != 0; }
  void note_producer(const Strand& strand) { producers_ |= bit_of(strand); }
  void note_contribution(State& state, uint32_t channel, const Strand& strand, bool is_of_copy);
  /// For a strand that has just come to the head of a loop.
  void note_turn(State& state, Strand& strand, bool goes_round);
  void note_exit(State& state) const;

  /// Whether the strand stops before this instruction, until it is needed.
  bool rests_before(Strand& strand, const ir::Instruction& next);
  /// The same for the branch at the end of its block.
  bool rests_before_branch(Strand& strand);
  /// The same once it has left this loop.
  bool rests_after(Strand& strand, ir::Loop loop);

  /// From now on, roles skip empty tiles together. Returns false if they did so already.
  bool keep_idlers_in_step() { return !has_flattened_loop_ && !std::exchange(keeps_idlers_in_step_, true); }

 private:
  /// A bit that stands for the strand's first warp. Strands may share one.
  uint64_t bit_of(const Strand& strand);
  /// Until some are known, those of the mbarrier before it that takes as many arrivals: the two are likely in one ring.
  uint64_t feeders(uint32_t channel) const;
  /// The strands that consumers, or these producers, are waiting for.
  uint64_t find_awaited(const State& state, uint64_t needed_producers);
  /// Those whose copies consumers are waiting for.
  uint64_t find_awaited_copiers(const State& state);
  bool rests(const Strand& strand);
  /// Returns the strand that goes on in place of this resting one.
  size_t wake(State& state, size_t needed);
  /// Whether consumers go round their loops together. The blocks of a cluster would drift apart otherwise, and so would
  /// a role that acts only at the last of a tile's steps.
  bool goes_together() const;
  /// Whether each turn of its loops is a checkpoint.
  bool leads(const State& state, const Strand& strand);
  void let_others_keep_up(State& state) const;

  const ir::Kernel& kernel_;
  const ir::ControlFlow& flow_;
  const values::EventGraph& graph_;
  const QuietRegions& quiet_;
  const std::vector<bool> fills_;
  const bool lengths_vary_;
  const bool has_flattened_loop_;
  std::vector<std::pair<unsigned, unsigned>> warps_;
  std::vector<uint64_t> feeders_ = std::vector<uint64_t>(values::kMaxChannels);
  std::vector<uint64_t> copiers_ = feeders_;
  uint64_t producers_ = 0;  ///< The strands that start copies into shared memory
  bool keeps_idlers_in_step_ = false;
};

}  // namespace syncprove::roles
