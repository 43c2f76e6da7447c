// Rewrites accesses for one arbitrary thread of one arbitrary block. Only what is the same throughout the launch is
// then of Level::Block. Sums that the first phase has wrapped are unwrapped, by Premise::GlobalIndices.
#pragma once

#include <set>

#include "global/digits.h"
#include "global/dividers.h"
#include "global/polynomials.h"
#include "global/uniformity.h"
#include "ir/launch.h"
#include "ordering/overlap.h"

namespace syncprove::global {

/// A kernel, and what the first phase has made of it for one launch.
struct Source {
  const ir::Kernel& kernel;
  const ir::ControlFlow& flow;
  const ir::Launch& launch;
  const values::EventGraph& graph;
  domain::Algebra& algebra;
  const Uniformity& uniformity;
  std::span<const ir::Launch> samples = {};  ///< Recorded launches, which no layout condition may exclude
};

/// An access in the first phase's terms.
struct Access {
  ordering::Footprint footprint;
  bool is_aligned = false;  ///< To its size, or the hardware would stop the kernel
  const values::Event* event = nullptr;
};

Access access_of(const Source& source, const values::Event& event);

/// The headers of the loops around an event that were run out, with their turns. Only protocols need them.
std::vector<std::pair<ir::BlockId, int>> known_turns(const values::EventGraph& graph, const Uniformity& uniformity,
                                                     size_t event);

/// A number that a counter has given to one thread.
struct Ticket {
  ir::ValueId addition = ir::kNone;
  size_t buffer = 0;
  int64_t amount = 0;  ///< Of every addition
  values::EventId event = 0;
  Value counter = nullptr;    ///< Its address in the first phase, unless that is the same throughout the launch
  bool is_broadcast = false;  ///< To the thread's block
};
/// By the first phase's symbol.
using Tickets = std::map<const Atom*, Ticket>;

/// Where two places have the same `counter` and `number`, they have one ticket.
struct Draw {
  Value counter = nullptr;
  Value number = nullptr;
  bool is_broadcast = false;
};

/// An access in the new terms.
struct Place {
  Value address = nullptr;
  int64_t bytes = 0;
  bool is_aligned = false;
  Conditions facts;
  size_t origin = 0;  ///< Its number among the accesses; a choice in an address makes several places of one
  Draw draw = {};
};

struct Places {
  std::vector<Place> all;
  std::vector<Value> digits;  ///< Together they tell the thread within its block
  Value thread = nullptr;
  std::set<const Atom*> of_block;  ///< The symbols that all threads of a block share
};

/// Parameters that are taken not to be negative, each with a number that it is taken to be a multiple of.
using Multiples = std::map<ir::ParameterField, int64_t>;

/// The grid's size along an axis, as a key of Multiples.
inline ir::ParameterField grid_field(unsigned axis) { return {ir::kNone, axis}; }
inline std::string grid_name(unsigned axis) { return std::string("gridDim.") + "xyz"[axis]; }

/// What is taken to hold of the launch from the start.
struct Givens {
  Multiples sizes;
  std::span<const Divider> dividers = {};  ///< Each does divide by its divisor
  const Tickets* tickets = nullptr;
};

class Translator {
 public:
  Translator(const Source& source, Polynomials& polynomials, Givens givens);

  /// With `in_one_block`, the places may be made in different runs of one loop, which then keep their own counters.
  Places translate(std::span<const Access> accesses, bool in_one_block = false);
  /// A value of the IR, as the thread has last computed it. What is no sum or product has a symbol of its own.
  Value express(ir::ValueId id);
  /// The same for the address of a load, store or atomic, unless the first phase has a better form of it.
  Value address_of(ir::ValueId access);
  Places places_of(ir::ValueId access);
  /// The instruction behind such a symbol, or kNone.
  ir::ValueId meaning_of(const Atom* symbol) const;
  /// Whether it is made only of the launch, the block's index and the turns of loops.
  bool is_of_block(Value value) const;
  /// Null unless it is such a value.
  Value evaluate(ir::ValueId id);
  /// How often the thread has gone round the loop since it entered it.
  Value turn(ir::BlockId header);
  /// The headers of the loops whose turns may change it.
  std::vector<ir::BlockId> loops_of(Value value) const;
  /// The symbols that all threads of the grid share, while they are in the same turn of each of these loops.
  std::vector<const Atom*> shared_in(std::span<const ir::BlockId> headers);
  /// As `--assume` takes it. Empty if it has something with no name.
  std::string text(Value value) const;
  bool is_parameter(const Atom* atom) const;
  /// Whether a recorded launch is known to break this condition on the launch.
  bool excludes_sample(Value condition);
  const Conditions& launch_facts() const { return launch_facts_; }

  /// Both are constants along an axis on which the grid is one block wide.
  std::array<Value, 3> block{};
  std::array<Value, 3> grid{};
  /// The integer parameters that have come up, with their names.
  std::map<ir::ParameterField, std::string> parameters;
  /// What those in addresses would have to be multiples of, for no division to round.
  Multiples divisors;
  /// What the addresses have needed of the given dividers, as `--assume` takes it.
  std::set<std::string> divider_conditions;
  /// The additions whose counters are taken to start at zero.
  std::set<ir::ValueId> drawn;

 private:
  struct Scope {
    const Radices& radices;
    Places& places;
    const domain::LaneMask& threads;
    Conditions facts;
    bool in_one_block = false;
    std::unordered_map<const Atom*, Value> done;
    int choices = 0;  ///< Around what is being converted
    std::vector<Polynomials::Split> optional_divisions;
    const Atom* ticket = nullptr;  ///< The one in the address, in the first phase
  };

  Value parameter(const ir::Instruction& read, bool may_be_pointer);
  Value symbol(const Atom* atom, Scope& scope);
  Value convert(domain::Lanes numbers, Scope& scope);
  Value convert(Value value, Scope& scope);
  Value convert_term(const domain::Term& term, Scope& scope);
  Value convert_atom(const Atom* atom, Scope& scope);
  Value convert_division(ir::Operation operation, Value dividend, Value divisor, Scope& scope);
  Value convert_fast_division(const Atom* shift, Scope& scope);
  Value reduce(Value sum, int64_t modulus);
  Value unwrap(const Atom* remainder, Scope& scope);
  Draw draw_in(Value address, Scope& scope);
  void add_fact(Value condition, Scope& scope);
  void note_divisors(Value address);
  Value straighten(Value value);
  void add_cases(Place place, int depth, Places& into);
  std::string text(const Atom* atom) const;
  Value constant(ir::ValueId id);
  Value express_operation(ir::ValueId id);
  Value express_induction(ir::ValueId phi);

  const Source& source_;
  Polynomials& polynomials_;
  domain::Algebra& algebra_;
  Multiples sizes_;
  std::span<const Divider> dividers_;
  const Tickets* tickets_;
  std::map<size_t, Value> draws_;  ///< By buffer
  std::set<ir::ParameterField> pointers_;
  Digits digits_;
  int64_t own_modulus_;
  Conditions launch_facts_;
  std::map<std::tuple<uint32_t, int64_t, unsigned>, Value> inputs_;
  std::map<ir::ValueId, Value> constants_;
  std::map<const void*, Value> privates_;  ///< By atom or table
  std::map<std::pair<unsigned, unsigned>, Value> digit_symbols_;
  std::map<const Atom*, std::string> names_;
  std::map<const Atom*, ir::ParameterField> fields_;
  std::unordered_map<Value, Value> straightened_;
  std::map<ir::ValueId, Value> expressed_;
  std::map<ir::ValueId, Value> addresses_;
  std::map<const Atom*, ir::ValueId> meanings_;
  std::map<ir::BlockId, Value> turns_;
  std::vector<std::pair<const Atom*, ir::ValueId>> unvarying_;  ///< Those of `privates_` that only a loop changes
};

}  // namespace syncprove::global
