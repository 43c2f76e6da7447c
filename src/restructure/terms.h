// Names for values that are not known. Two values have one term if they are computed alike from equal inputs.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "restructure/machine.h"
#include "support/hash.h"

namespace syncprove::restructure {

/// A value of at most 4 bytes; its user knows how many. It is a number, a hash of how the value was made, a choice
/// between two terms, or a row of bytes.
using Term = uint64_t;

/// A Boolean function of terms, as a decision diagram. Equal functions are equal numbers.
using Condition = uint32_t;
inline constexpr Condition kNever = 0, kAlways = 1;

constexpr uint64_t combine(uint64_t hash, uint64_t value) { return mix(mix(hash, 0x2545f4914f6cdd1d) + value, 0); }
inline uint64_t combine(uint64_t hash, std::string_view text) { return combine(hash, SequenceHash()(text)); }

constexpr bool is_number(Term term) { return term >> 32 == 0; }
/// Its lowest bits are free to count its bytes.
constexpr Term term_for(uint64_t hash) { return hash >> 4 << 2 | Term{1} << 62; }

class Terms {
 public:
  /// What any method throws past the limit on memory.
  struct TooMany {};

  /// That the term, a predicate, is true.
  Condition holds(Term term);
  Condition both(Condition a, Condition b) { return select(a, b, kNever); }
  Condition either(Condition a, Condition b) { return select(a, kAlways, b); }
  Condition negate(Condition a) { return select(a, kNever, kAlways); }

  Term choose(Condition when, Term then, Term otherwise);
  /// The same value wherever the condition holds, without the choices that it settles.
  Term under(Term term, Condition known) { return known == kAlways || !is_node(term) ? term : settle(term, known); }

  Term part(Term term, unsigned offset, unsigned bytes);
  Term with_part(Term word, unsigned offset, unsigned bytes, Term piece);
  /// A word whose bits are all the highest of these bytes.
  Term sign_of(Term term, unsigned bytes);
  /// A word from fewer bytes.
  Term extend(Term term, unsigned bytes, bool is_signed);

 private:
  struct Decision {
    Term test;
    Condition yes, no;
  };
  /// A choice between its first two items, or with kNever a row of bytes.
  struct Node {
    Condition when = kNever;
    unsigned count = 0;
    std::array<Term, kWordBytes> items{};
  };
  enum class Operation : uint8_t { Decide, Select, Mentions, Restrict, Intern, Settle, Part, Join };

  static bool is_node(Term term) { return term >> 63 != 0; }
  Node node_of(Term term) const { return nodes_[static_cast<uint32_t>(term)]; }
  static uint64_t key_of(Operation operation, uint64_t a, uint64_t b, uint64_t c);
  static uint64_t key_of(Operation operation, const Node& node);
  template <class Make>
  uint64_t remember(uint64_t key, Make make);

  Condition decide(Term test, Condition yes, Condition no);
  Condition select(Condition when, Condition then, Condition otherwise);
  bool mentions(Condition condition, Term test);
  /// What `known` says of the tests in `other`.
  Condition bearing_on(Condition known, Condition other);
  /// `other` must not be a constant.
  bool implies(Condition known, Condition other);
  Term intern(const Node& node);
  Term settle(Term term, Condition known);
  Term join(const Node& row);

  /// Constants come after every test.
  std::vector<Decision> decisions_{{UINT64_MAX, kNever, kNever}, {UINT64_MAX, kAlways, kAlways}};
  std::vector<Node> nodes_;
  std::unordered_map<uint64_t, uint64_t> memo_;
};

}  // namespace syncprove::restructure
