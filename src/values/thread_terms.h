// Equal values across threads. A value of the first phase, as one thread holds it, becomes a term with no lanes, in
// which each symbol is replaced by its definition. Terms are interned and sums commute, so two threads surely hold the
// same number if their terms are the same pointer:
//
//   y = x + shuffle_xor(x, 1)      is  add(x0, x1)  in thread 0 and in thread 1
//   z = any(flags[lane])           is  a function of the same 32 words in every warp
//
// Like the rest of the analysis, it takes loads of one address to agree unless they may change. In shared memory that
// holds up to the first race, which is then reported.
#pragma once

#include <set>

#include "domain/arithmetic.h"
#include "values/transfers.h"

namespace syncprove::values {

class ThreadTerms {
 public:
  enum class Depth : uint8_t {
    Exchanges,  ///< What a thread had before an exchange is an unknown, and so is what its whole warp shares
    All,
  };

  /// What an unknown stands for: an atom of the first phase, in one thread.
  struct Meaning {
    const domain::Atom* symbol;
    unsigned thread;
    uint32_t past;
  };

  /// No symbol is born so late.
  static constexpr uint32_t kPresent = UINT32_MAX;

  /// `terms` has one lane.
  ThreadTerms(const ir::Kernel& kernel, const Transfers& transfers, domain::Algebra& terms, Depth depth);

  /// The symbols born at `past` or later stand for what they were some turns ago.
  Value in_thread(Value value, unsigned thread, uint32_t past = kPresent);
  /// One term for all that are plainly congruent modulo 2^width.
  Value bits_of(Value term, unsigned width);
  std::optional<Meaning> meaning_of(const domain::Atom* unknown) const;
  uint64_t work() const { return work_; }

  /// By event: a number that two events share only if nothing writes shared memory between them. Without it, only the
  /// threads of one load agree.
  std::span<const EventId> memory_states;
  /// The loads that are taken to give anything, and those that have been taken to agree.
  std::set<ir::ValueId> distrusted, trusted;

 private:
  /// Of a mask of lanes.
  using Bits = std::array<Value, ir::kWarpSize>;

  Value of_atom(const domain::Atom* atom, unsigned thread, uint32_t past);
  Value of_compound(const domain::Atom& atom, unsigned thread, uint32_t past);
  /// Null if it is not followed.
  Value of_definition(const domain::Atom* symbol, const Definition& definition, unsigned thread, uint32_t past);
  Value of_warp(const Definition& definition, unsigned thread, uint32_t past);
  Value of_load(const domain::Atom* symbol, const Definition& definition, unsigned thread, uint32_t past);
  /// The same for what is plain about the bits of a mask.
  Value of_mask_operation(const domain::Atom& atom, std::span<const Value> operands);
  Value mask_of(const Bits& bits);
  Value count_of(const Bits& bits);
  /// An unknown function that `name` stands for.
  Value call(const std::array<uint32_t, 4>& name, uint8_t width, std::vector<Value> operands, bool commutes);
  Value number_of(Value term, unsigned width) { return arithmetic_.as_signed(term, width); }

  const ir::Kernel& kernel_;
  const Transfers& transfers_;
  domain::Algebra& terms_;
  Depth depth_;
  domain::Arithmetic arithmetic_;
  std::unordered_map<std::array<uint32_t, 3>, std::array<Value, ir::kWarpSize>, SequenceHash> known_;
  std::unordered_map<std::array<uint32_t, 4>, Value, SequenceHash> functions_;
  std::unordered_map<const domain::Atom*, Meaning> meanings_;
  std::unordered_map<Value, Bits> masks_;
  unsigned nesting_ = 0;
  uint64_t work_ = 0;
};

/// Terms share their parts, so their size says nothing of their cost.
inline constexpr unsigned kAnyTermSize = UINT32_MAX;

}  // namespace syncprove::values
