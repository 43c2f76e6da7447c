// Warp collectives among some of the lanes, with the masks that programs make for them.
#include "fuzz/idioms.h"
#include "fuzz/statements.h"

namespace syncprove::fuzz {
namespace {

/// The lanes that take part, and how they name each other.
struct Party {
  Expr guard = 1;
  Expr mask = -1;
  Block before;  ///< Run by all lanes
  Block inside;
};

Party first_lanes(Choices& c) {
  const int count = c.between(1, 31);
  return {c.lane() < c.about(count), static_cast<int32_t>((1U << count) - 1)};
}

Party aligned_groups(Choices& c) {
  const int width = c.pick({2, 4, 8, 16});
  const Expr first = c.lane() & (32 - (c.slip() ? width / 2 : width));
  const Expr guard = c.quotient(c.thread(), c.slip() ? width / 2 : width) & 1;
  return {c.percent(50) ? guard : 1, Expr((1 << width) - 1) << first};
}

Party balloted(Choices& c) {
  Party party{c.divergent_condition(), c.fresh_variable()};
  if (c.percent(30)) {
    const Expr datum = c.fresh_variable();
    party.before += load(datum, c.at(Array::Control, c.thread()));
    party.guard = datum & 1;
  }
  party.before += collective(Kind::Vote, party.mask, "ballot", {party.guard});
  if (c.slip()) party.guard = c.pick({c.divergent_condition(), unary(Op::Not, party.guard), Expr(1)});
  return party;
}

Party active_lanes(Choices& c) {
  Party party{c.divergent_condition(), c.fresh_variable()};
  (c.slip() ? party.before : party.inside) += collective(Kind::ActiveMask, party.mask, "", {});
  return party;
}

Party matched(Choices& c) {
  const Expr key = c.modulo(c.thread(), c.between(2, 5)), mask = c.fresh_variable();
  const Expr guard = c.slip() ? c.divergent_condition() : c.pick({Expr(1), equal(key, 1)});
  return {guard, mask, {collective(Kind::Match, mask, "any", {key})}};
}

Party whole_warps(Choices& c) {
  const Expr warp = c.quotient(c.thread(), c.slip() ? 16 : 32);
  return {c.pick({c.uniform_condition(), warp & 1, c.thread() < c.about(32)})};
}

Block meet(Choices& c, const Expr& mask) {
  const Expr result = c.fresh_variable();
  const Statement meeting = c.pick<Statement>(
      {collective(Kind::Shuffle, result, c.pick({"up", "down", "bfly", "idx"}), {c.payload(), c.below(4), mask}),
       collective(Kind::Vote, result, c.pick({"ballot", "any", "all"}), {c.divergent_condition(), mask}),
       collective(Kind::Redux, result, c.pick({"add", "min", "max", "or"}), {c.payload(), mask}),
       collective(Kind::Match, result, c.pick({"any", "all"}), {c.payload() & 3, mask}), warp_barrier(mask)});
  return {meeting, assign(variable(0), variable(0) + result)};
}

}  // namespace

Block masked_collectives(Choices& c) {
  Party party = c.pick({first_lanes, aligned_groups, balloted, balloted, active_lanes, matched, whole_warps})(c);
  if (c.slip()) {
    const Expr one_lane = Expr(1) << c.below(32);
    party.mask = c.pick<Expr>({-1, -1, party.mask ^ one_lane, choose(c.divergent_condition(), party.mask, -1)});
  }
  for (int count = c.pick({1, 1, 2}); count > 0; --count) party.inside += meet(c, party.mask);
  Block code = party.before;
  code += party.guard.op == Op::Constant ? party.inside : Block{c.when(party.guard, party.inside)};
  // Lanes that are named in vain hang at a barrier, but not if they exit.
  return c.percent(70) ? code += c.sync() : code;
}

// Lanes leave a loop one by one, and a ballot tells the rest who is left.
Block carried_mask(Choices& c) {
  if (c.has_lost_threads || c.threads % 32 != 0) return masked_collectives(c);
  const Expr word = c.fresh_variable(), mask = c.fresh_variable(), i = c.fresh_variable();
  const Expr stays = c.fresh_variable(), trips = c.slip() ? (c.thread() & 1) + 1 : c.trip_count();
  const auto vote = [&](const Expr& among) { return collective(Kind::Vote, mask, "ballot", {stays, among}); };
  Block code{load(word, c.at(Array::Control, c.thread())), assign(mask, c.slip() ? 0xffff : -1)};
  Block body = meet(c, mask);
  body += Block{assign(stays, (word >> (i & 7)) & 1), vote(c.slip() ? -1 : mask)};
  if (c.slip()) body += meet(c, mask);
  body += c.when(c.slip() ? c.pick({stays, equal(word & 3, 0)}) : unary(Op::Not, stays), {{Kind::Break}});
  if (c.percent(50)) body += meet(c, mask);
  if (c.slip())
    body.insert(body.begin() + c.below(body.size()),
                c.when(c.divergent_condition(), {{c.pick({Kind::Break, Kind::Continue})}}));
  const Statement loop = c.loop(i, 0, i < trips, i + 1, body);
  code += c.slip() ? c.when(c.divergent_condition(), {loop}) : loop;
  return code += c.sync();
}

}  // namespace syncprove::fuzz
