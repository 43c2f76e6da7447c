// Makes the exploration finite. States that agree in where every strand is, in every barrier's counts and in every
// stage index share a checkpoint. It describes their counters by a lattice and some invariants, and is explored again
// whenever a state arrives that it does not cover. When none is left to explore, that is a proof by induction.
#pragma once

#include <set>

#include "roles/decider.h"
#include "roles/invariants.h"
#include "roles/lengths.h"
#include "roles/pacing.h"
#include "roles/rings.h"

namespace syncprove::roles {

struct Checkpoint {
  Lattice lattice;
  Row variables;
  Row free;     ///< By place: a symbol where the lattice cannot describe the values, else null
  Row lengths;  ///< As `tile_lengths` gives them
  Knowledge* knowledge = nullptr;
  values::EventId start = 0;
  int versions = 0;
  std::optional<State> unexplored;
  bool counts_bytes = false;  ///< An mbarrier is part way through a loop of copies
};

class Checkpoints {
 public:
  Checkpoints(values::Context& context, values::Evaluator& evaluator, Registers& registers, Lengths& lengths,
              Rings& rings, const Pacing& pacing, Decider& decider)
      : context_(context),
        algebra_(context.algebra),
        evaluator_(evaluator),
        registers_(registers),
        lengths_(lengths),
        rings_(rings),
        pacing_(pacing),
        decider_(decider) {}

  /// The strand is the one that is about to go round its loop again.
  void arrive(State state, size_t strand);
  /// Keeps a state until the loops of this depth have settled.
  void postpone(State state, uint32_t depth);
  std::optional<State> take_unexplored();
  /// Whether its checkpoint has since been widened, and will be explored again with all that this state stands for.
  static bool is_outdated(const State& state) {
    return state.origin.checkpoint != nullptr && state.origin.checkpoint->versions != state.origin.version;
  }
  /// Facts that are known before any loop begins are worth keeping.
  void note_first_facts(const Conditions& facts);
  /// Forgets all checkpoints. A thorough search for invariants finds more, and takes much longer.
  void reset(bool thorough);

 private:
  /// Whose value a place in a row is.
  struct Place {
    size_t strand = 0;
    const Root* root = nullptr;  ///< Null for the bytes that an mbarrier still expects
    uint32_t channel = 0;
    int64_t residue = -1;  ///< Of a root that has a period, if it is known
    int64_t modulus = 0;   ///< The root is the remainder of this place, plus its ring's origin, by it
  };
  struct Summary {
    const Checkpoint* like = nullptr;  ///< What a new checkpoint for it takes after
    std::vector<uint32_t> key;
    std::vector<Place> places;
    Row row;
    std::vector<uint32_t> layout;  ///< The part of the key that says what the places are
    std::vector<std::pair<Place, Value>> positions;
    Row lengths;
  };

  const Checkpoint* find_like(const Summary& summary);
  void settle_stages(State& state);
  void rotate(State& state);
  Summary summarise(State& state, bool is_innermost);
  void summarise_modes(Knowledge& knowledge, bool ignores_lengths, Summary& summary);
  Conditions find_invariants(const Checkpoint& checkpoint, State& state, const Summary& summary,
                             const std::vector<Instance>& instances, bool guesses);
  void note_entry(Knowledge& knowledge, Value length);
  void note_unrolling(Value length);
  void note_length(const Root& counter, const Strand& strand, Value length);
  void guess_progress(InvariantFinder& finder, const State& state, const Row& turns);
  bool counts_last_turns(Value fact) const;
  void summarise_roots(State& state, size_t strand, Summary& summary);
  void summarise_tiles(State& state, Summary& summary);
  /// The counter itself, its start, or what its loop compares it with.
  Value value_in(Strand& strand, const Root& counter, ir::ValueId id);
  /// The registers that hold a length of the present tile; null for one that may not be its register's own number.
  Row tile_lengths(State& state);
  void look_from(const Strand& strand);
  bool is_exact(const Strand& strand, const Root& root, Value value);
  /// What the checkpoint's variables are in a state that it covers.
  std::optional<Row> match(const Checkpoint& checkpoint, const Summary& summary, Knowledge& knowledge) const;
  void widen(Checkpoint& checkpoint, State state, const Summary& summary, uint32_t depth);
  void free_places(Checkpoint& checkpoint, const State& state, const Summary& summary, Row& earlier, Row& row);
  Value symbol_for(const State& state, const Place& place, int64_t detail, const domain::SymbolSpec& spec);
  Row choose_variables(const Checkpoint& checkpoint, const State& state, const Summary& summary,
                       const std::vector<Instance>& instances, bool stand_ins);
  void generalise(State& state, const Summary& summary, const Row& row);
  void link(const std::vector<values::EventId>& tails, const Checkpoint& checkpoint, const Row& variables);

  values::Context& context_;
  domain::Algebra& algebra_;
  values::Evaluator& evaluator_;
  Registers& registers_;
  Lengths& lengths_;
  Rings& rings_;
  const Pacing& pacing_;
  Decider& decider_;
  std::unordered_map<std::vector<uint32_t>, Checkpoint, SequenceHash> checkpoints_;
  /// The deepest loops first, so that one settles before what follows it.
  std::map<std::pair<int64_t, size_t>, Checkpoint*> queue_;
  std::map<std::pair<int64_t, size_t>, State> postponed_;
  size_t queued_ = 0;
  std::unordered_map<std::vector<uint32_t>, std::deque<const Checkpoint*>, SequenceHash> latest_;  ///< By layout
  Conditions first_facts_;
  /// Conditions on the launch under which a loop is entered. A role that skips its loop leaves no other trace of why.
  Conditions entries_;
  /// Each `n % 4` of turns that follow an unrolled loop.
  std::vector<const domain::Atom*> last_turns_;
  std::map<std::pair<unsigned, ir::BlockId>, Value> lengths_of_loops_;  ///< By the role's first warp, and header
  size_t modes_known_ = 0;
  bool thorough_ = false;
  std::map<std::vector<int64_t>, Value> symbols_;
  std::map<std::pair<ir::ValueId, const Focus*>, std::set<uint32_t>> exact_values_;
  std::map<std::tuple<ir::ValueId, unsigned, const Focus*>, std::set<uint32_t>> leads_;
};

}  // namespace syncprove::roles
