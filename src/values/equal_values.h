// Lets the first phase see that threads agree where its polynomials cannot: it keeps the definitions of the symbols,
// and gives a value a symbol of a wider level if its terms (thread_terms.h) are the same in all the threads of a group.
#pragma once

#include <map>
#include <memory>

#include "domain/algebra.h"
#include "values/transfers.h"

namespace syncprove::values {

struct Context;

class EqualValues {
 public:
  explicit EqualValues(Context& context);
  ~EqualValues();
  EqualValues(const EqualValues&) = delete;
  EqualValues& operator=(const EqualValues&) = delete;

  /// Notes what a new symbol stands for, and returns it. Among roles nothing is noted.
  Value define(Value symbol, Definition definition);
  /// The symbol for a Float or Pure of these operands, which is a new one unless that has been computed before.
  Value compute(ir::ValueId id, std::vector<Value> operands, const domain::SymbolSpec& spec);
  /// An equal value in the threads of `guard`, which is as uniform as they can be shown to be.
  Value unify(Value value, unsigned width, Value guard);
  /// Whether an atomic counter handed it out, to this lane or to another.
  bool is_ticket(const domain::Atom* symbol) const;

 private:
  struct Terms;

  bool has_symbol(Value value, bool Definition::*trait) const;
  /// Whether every warp computes it from its own unknowns as the first does, as far as its lanes mix.
  bool repeats_in_warps(Value value, int depth);
  bool has_own_data(Value value) const;
  bool may_fuse(const ir::Instruction& step, const std::vector<Value>& operands) const;
  /// Whether each of the threads holds what its leader does.
  bool agree(Value value, unsigned width, const LaneMask& lanes, domain::Lanes leaders);
  Value find_uniform(Value value, unsigned width, const LaneMask& lanes);

  Context& context_;
  Transfers own_;
  Transfers& transfers_;
  uint64_t exchanged_symbols_ = 0;
  std::map<std::vector<uint32_t>, Value> computed_;
  std::map<std::array<uint32_t, 3>, Value> unified_;
  std::unordered_map<const domain::Atom*, bool> repeating_;
  std::unique_ptr<Terms> terms_;
};

}  // namespace syncprove::values
