#include "fuzz/blackwell/tiles.h"

#include <fmt/format.h>

namespace syncprove::fuzz::blackwell {
namespace {

constexpr int kAnswerBytes = 16;

}  // namespace

Tiles::Tiles(Builder& builder, Schedule schedule)
    : schedule(schedule), builder_(builder), slots_(builder.between(1, 2)) {
  if (schedule != Schedule::Stolen) return;
  builder.add_ring(kAnswerFull, slots_, 1, "answers");
  builder.add_ring(kAnswerEmpty, slots_, builder.threads * builder.target.cluster, "readers of an answer");
}

Block Tiles::repeat(Block body, const Expr& asks) const {
  Builder& b = builder_;
  if (schedule == Schedule::Single) return body;
  if (schedule == Schedule::Counted) return {b.repeat(b.fresh_variable(), parameter(1), std::move(body))};
  const Cursor cursor(b, slots_);
  const Expr has_more = b.fresh_variable();
  b.fresh_variable();
  Block tile;
  if (asks.op != Op::Constant || asks.value != 0)
    tile += b.when(b.target.cluster > 1 ? apply(Op::Both, asks, equal(b.rank, 0)) : asks, request(cursor));
  tile += body;
  tile += receive(cursor, has_more);
  return {b.loop(has_more, 1, has_more, has_more, tile += cursor.advance())};
}

Block Tiles::request(const Cursor& cursor) const {
  Builder& b = builder_;
  const bool multicasts = b.target.cluster > 1;
  const Place full = b.mbarrier(cursor.stage() + kAnswerFull);
  const int bytes = b.amount(kAnswerBytes, kAnswerBytes, "wrong size of an answer");
  Block issue;
  if (!multicasts) issue += arrive_expecting(full, bytes);
  for (int rank = 0; multicasts && rank < static_cast<int>(b.target.cluster); ++rank) {
    issue += assembly(fmt::format("{{ .reg .b32 far; mapa.shared::cluster.u32 far, $0, {}; "
                                  "mbarrier.arrive.expect_tx{}.shared::cluster.b64 _, [far], {}; }}",
                                  rank, b.remote_ordering(), bytes),
                      {full});
  }
  issue += assembly(
      fmt::format("clusterlaunchcontrol.try_cancel.async.shared::cta.mbarrier::complete_tx::bytes{}.b128 [$0], [$1];",
                  multicasts && !b.errs("answer not multicast") ? ".multicast::cluster::all" : ""),
      {b.answer(cursor.stage()), full});
  Block code =
      b.unless_dropped(b.wait(b.mbarrier(cursor.stage() + kAnswerEmpty), cursor.phase() ^ 1), "wait for a free answer");
  return code += b.in_leader(issue);
}

Block Tiles::receive(const Cursor& cursor, const Expr& has_more) const {
  Builder& b = builder_;
  const Place empty = b.mbarrier(cursor.stage() + kAnswerEmpty);
  const Block release{b.target.cluster > 1 ? b.arrive_in(0, empty) : arrive(empty)};
  const bool is_early = b.errs("answer released early");
  Block code = b.unless_dropped(b.wait(b.mbarrier(cursor.stage() + kAnswerFull), cursor.phase()), "wait for an answer");
  if (is_early) code += release;
  code += assembly(has_more, 2,
                   "{ .reg .b128 q; .reg .pred c; ld.shared.b128 q, [$2]; mov.b32 $1, 0; "
                   "clusterlaunchcontrol.query_cancel.is_canceled.pred.b128 c, q; selp.b32 $0, 1, 0, c; "
                   "@c clusterlaunchcontrol.query_cancel.get_first_ctaid::x.b32.b128 $1, q; }",
                   {b.answer(cursor.stage())});
  code += assign(variable(0), variable(0) + variable(has_more.value + 1));
  if (!b.cuts_corner(b.target.allowances.proxy_fence, "dropped fence after an answer")) code += b.proxy_fence();
  return is_early ? code : code += release;
}

}  // namespace syncprove::fuzz::blackwell
