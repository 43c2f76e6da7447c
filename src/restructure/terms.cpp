#include "restructure/terms.h"

#include <algorithm>

namespace syncprove::restructure {

constexpr size_t kMostRemembered = 6'000'000;

uint64_t Terms::key_of(Operation operation, uint64_t a, uint64_t b, uint64_t c) {
  return combine(combine(combine(static_cast<uint64_t>(operation), a), b), c);
}

uint64_t Terms::key_of(Operation operation, const Node& node) {
  return combine(combine(key_of(operation, node.when, node.items[0], node.items[1]), node.items[2]),
                 combine(node.count, node.items[3]));
}

template <class Make>
uint64_t Terms::remember(uint64_t key, Make make) {
  if (const auto known = memo_.find(key); known != memo_.end()) return known->second;
  if (memo_.size() > kMostRemembered) throw TooMany();
  const uint64_t made = make();
  return memo_[key] = made;
}

Condition Terms::decide(Term test, Condition yes, Condition no) {
  if (yes == no) return yes;
  return remember(key_of(Operation::Decide, test, yes, no), [&] {
    decisions_.push_back({test, yes, no});
    return decisions_.size() - 1;
  });
}

Condition Terms::holds(Term term) {
  return is_number(term) ? (term != 0 ? kAlways : kNever) : decide(term, kAlways, kNever);
}

Condition Terms::select(Condition when, Condition then, Condition otherwise) {
  if (when == then) then = kAlways;
  if (when == otherwise) otherwise = kNever;
  if (when == kAlways || then == otherwise) return then;
  if (when == kNever) return otherwise;
  if (then == kAlways && otherwise == kNever) return when;
  return remember(key_of(Operation::Select, when, then, otherwise), [&] {
    const Term test = std::min({decisions_[when].test, decisions_[then].test, decisions_[otherwise].test});
    const auto given = [&](Condition Decision::*side) {
      const auto cut = [&](Condition one) { return decisions_[one].test == test ? decisions_[one].*side : one; };
      return select(cut(when), cut(then), cut(otherwise));
    };
    const Condition yes = given(&Decision::yes);
    return decide(test, yes, given(&Decision::no));
  });
}

bool Terms::mentions(Condition condition, Term test) {
  const Decision decision = decisions_[condition];
  if (decision.test >= test) return decision.test == test;
  // A row of tests is walked once, and needs no memory.
  if (std::min(decision.yes, decision.no) <= kAlways) return mentions(std::max(decision.yes, decision.no), test);
  return remember(key_of(Operation::Mentions, condition, test, 0),
                  [&] { return mentions(decision.yes, test) || mentions(decision.no, test); }) != 0;
}

Condition Terms::bearing_on(Condition known, Condition other) {
  if (known <= kAlways) return known;
  const Decision decision = decisions_[known];
  const auto project = [&] {
    const Condition yes = bearing_on(decision.yes, other), no = bearing_on(decision.no, other);
    return mentions(other, decision.test) ? decide(decision.test, yes, no) : either(yes, no);
  };
  return std::min(decision.yes, decision.no) <= kAlways
             ? project()
             : remember(key_of(Operation::Restrict, known, other, 0), project);
}

Term Terms::intern(const Node& node) {
  return remember(key_of(Operation::Intern, node), [&] {
    nodes_.push_back(node);
    return Term{1} << 63 | (nodes_.size() - 1);
  });
}

bool Terms::implies(Condition known, Condition other) {
  const Condition bearing = known == other ? known : bearing_on(known, other);
  return bearing != kAlways && both(bearing, other) == bearing;
}

Term Terms::choose(Condition when, Term then, Term otherwise) {
  if (when == kAlways || when == kNever) return when == kAlways ? then : otherwise;
  // What was written under a narrower condition is overwritten.
  while (is_node(otherwise)) {
    const Node earlier = node_of(otherwise);
    if (earlier.when == kNever || !implies(earlier.when, when)) break;
    otherwise = earlier.items[1];
  }
  return then == otherwise ? then : intern({when, 2, {then, otherwise}});
}

/// What a choice gives if its condition holds was settled when it was written. What it gives otherwise is older, so
/// only the conditions that enclose both can bear on that. This keeps a read from walking through all that came before.
Term Terms::settle(Term term, Condition known) {
  Node node = node_of(term);
  if (node.when == known) return under(node.items[0], known);
  if (node.when == kNever) {
    for (unsigned i = 0; i < node.count; ++i) node.items[i] = under(node.items[i], known);
    return join(node);
  }
  const Condition bearing = bearing_on(known, node.when);
  if (bearing == kAlways) return term;
  if (const Condition overlap = both(bearing, node.when); overlap == bearing || overlap == kNever)
    return under(node.items[overlap == bearing ? 0 : 1], known);
  return remember(key_of(Operation::Settle, term, bearing, 0),
                  [&] { return choose(node.when, node.items[0], under(node.items[1], bearing)); });
}

Term Terms::part(Term term, unsigned offset, unsigned bytes) {
  if (bytes == kWordBytes) return term;
  if (is_number(term)) return term >> 8 * offset & ((Term{1} << 8 * bytes) - 1);
  if (!is_node(term)) return term + offset;
  return remember(key_of(Operation::Part, term, offset, bytes), [&] {
    const Node node = node_of(term);
    if (node.when != kNever) {
      const Term then = part(node.items[0], offset, bytes);
      return choose(node.when, then, part(node.items[1], offset, bytes));
    }
    Node row{kNever, bytes};
    std::copy_n(node.items.begin() + offset, bytes, row.items.begin());
    return join(row);
  });
}

/// It undoes `part`, so that a value is the same term after a trip through memory in pieces.
Term Terms::join(const Node& row) {
  const Term first = row.items[0];
  const Condition when = is_node(first) ? node_of(first).when : kNever;
  bool are_numbers = true, are_adjacent = !is_number(first) && !is_node(first), are_choices = when != kNever;
  Term number = 0;
  for (unsigned i = 0; i < row.count; ++i) {
    are_numbers &= is_number(row.items[i]);
    are_adjacent &= row.items[i] == first + i;
    are_choices &= is_node(row.items[i]) && node_of(row.items[i]).when == when;
    number |= row.items[i] << 8 * i;
  }
  if (row.count == 1 || are_adjacent) return first;
  if (are_numbers) return number;
  if (!are_choices) return intern(row);
  return remember(key_of(Operation::Join, row), [&] {
    std::array<Term, 2> sides{};
    for (size_t side = 0; side < 2; ++side) {
      Node some = row;
      for (unsigned i = 0; i < row.count; ++i) some.items[i] = node_of(row.items[i]).items[side];
      sides[side] = join(some);
    }
    return choose(when, sides[0], sides[1]);
  });
}

Term Terms::with_part(Term word, unsigned offset, unsigned bytes, Term piece) {
  if (bytes == kWordBytes) return piece;
  Node row{kNever, kWordBytes};
  for (unsigned i = 0; i < kWordBytes; ++i)
    row.items[i] = i - offset < bytes ? part(piece, i - offset, 1) : part(word, i, 1);
  return join(row);
}

Term Terms::sign_of(Term term, unsigned bytes) {
  const Term top = part(term, bytes - 1, 1);
  return is_number(top) ? (top >= 0x80 ? UINT32_MAX : 0) : term_for(combine(top, "sign"));
}

Term Terms::extend(Term term, unsigned bytes, bool is_signed) {
  return bytes == kWordBytes ? term : with_part(is_signed ? sign_of(term, bytes) : 0, 0, bytes, term);
}

}  // namespace syncprove::restructure
