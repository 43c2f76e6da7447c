// How a value that a loop carries is described at the top of an arbitrary iteration. Each description is a guess that
// one pass over the body confirms or replaces by a coarser one, so the last pass is a proof by induction.
#pragma once

#include "domain/arithmetic.h"
#include "values/event_graph.h"

namespace syncprove::values {

/// What holds at a back edge.
struct TurnFacts {
  const Conditions& known;
  /// Whether the second condition follows from those and the first.
  std::function<bool(Value, Value)> proves;
};

class Induction {
 public:
  enum class Form : uint8_t {
    Formula,  ///< A function of the loop's counter: `start + 4 q`, `(q + 1) mod 3`
    Finite,   ///< One of a few exact values, each with its own copy of the body: a stage index that wraps
    Symbol,   ///< `start + stride * h`, with h unknown; or `anchor + stride * h`, with h in a short range
  };

  Induction(unsigned width, bool places_shared) : width_(width), places_shared_(places_shared) {}

  Form form() const { return form_; }
  /// Begins the analysis of one entry into the loop. What earlier entries have shown about the form is kept.
  void enter(Value start, const domain::Atom* counter);
  /// Begins a pass. Returns the value at the top of the body, unless the form is Finite.
  Value begin_pass(domain::Algebra& algebra, domain::Arithmetic& arithmetic);
  /// Whether the value at a back edge fits the description. If not, the description has been changed.
  bool confirm(domain::Algebra& algebra, domain::Arithmetic& arithmetic, Value next, const TurnFacts& facts,
               std::vector<Step>& steps);
  void give_up_exact_values() { form_ = Form::Symbol; }
  /// The symbol of the Symbol form, if it has one that starts at 0.
  const domain::Atom* symbol() const {
    return form_ == Form::Symbol && !is_unrelated_to_start() && origin_ == first_ ? symbol_->atom() : nullptr;
  }

 private:
  /// An index that stays in one row or ring, wherever in it it starts.
  struct Window {
    bool keeps_offsets;  ///< The anchor has the known part of the start, and not only its wide terms
    int64_t stride;
    domain::Range range;
  };

  bool is_unrelated_to_start() const { return width_ == 1 || multiplies_; }
  bool is_invariant(Value value) const { return value->birth < counter_->birth; }
  bool confirm_formula(domain::Algebra& algebra, domain::Arithmetic& arithmetic, Value next, const TurnFacts& facts);
  bool confirm_symbol(domain::Algebra& algebra, domain::Arithmetic& arithmetic, Value next, std::vector<Step>& steps);

  Value begin_in_window(domain::Algebra& algebra);
  bool confirm_window(domain::Algebra& algebra, Value next, const TurnFacts& facts, std::vector<Step>& steps);
  /// For a symbol that has been confirmed: a window that this back edge keeps.
  std::optional<Window> find_window(domain::Algebra& algebra, Value next, const TurnFacts& facts) const;

  unsigned width_;
  bool places_shared_;
  Form form_ = Form::Formula;
  Value step_ = nullptr;
  uint64_t stride_ = 0;
  domain::SymbolSpec spec_{{0, 0}, Level::Block, {}, 32};
  int range_changes_ = 0;
  /// It is multiplied at each turn, like a hash or a bit that moves out, so it is no index and may well wrap.
  bool multiplies_ = false;
  bool alternates_ = false;  ///< Its formula has parities, which only the solver can show equal
  std::optional<Window> window_;
  bool may_have_window_ = true;

  // Of the current entry and pass.
  Value start_ = nullptr;
  const domain::Atom* counter_ = nullptr;
  Value formula_ = nullptr;
  int guesses_ = 0;
  Value top_ = nullptr;
  Value symbol_ = nullptr;
  Value first_ = nullptr;   ///< The number that it starts with
  Value origin_ = nullptr;  ///< Its value where the symbol is 0
};

}  // namespace syncprove::values
