#include <fmt/format.h>

#include <optional>

#include "fuzz/hopper/idioms.h"
#include "fuzz/hopper/ring.h"

namespace syncprove::fuzz::hopper {
namespace {

constexpr int kMeeting = 2 * kMaxStages;

Ring choose_ring(Builder& b) {
  const Reader reader =
      b.threads % 128 == 0 && b.percent(80) ? Reader::Wgmma : b.pick({Reader::Loads, Reader::Matrices});
  const auto transport = static_cast<Transport>(b.pick({0, 0, 1, 2, 3}));
  return {b, b.stages(transport <= Transport::Bulk ? 1 : 2), transport, reader, false};
}

class LockstepPipeline {
 public:
  explicit LockstepPipeline(Builder& builder) : b_(builder) {}

  Block build() {
    std::vector<int> counts(kMeeting + 1);
    if (ring_.fills_by_async_proxy()) std::fill_n(counts.begin(), ring_.stages, b_.amount(1, 1, "wrong full count"));
    if (meeting_ != Meeting::Barrier) counts[kMeeting] = b_.amount(b_.threads, b_.pick({1, 32}), "wrong meeting count");
    Block code = b_.initialize(counts, false);
    Block tile = ring_.fills_by_async_proxy() ? bulk_loop() : lane_loop();
    tile += ring_.collect();
    std::optional<Epilogue> epilogue;
    const Expr number = b_.fresh_variable();
    if (kBoxBytes % b_.threads == 0 && b_.percent(40))
      tile += epilogue.emplace(b_, Group{0, b_.threads}, 0).store(number);
    code += b_.percent(30) ? Block{b_.repeat(number, parameter(1), tile)} : tile;
    if (epilogue) code += epilogue->drain();
    if (!ring_.fills_by_async_proxy() || b_.percent(50)) return code;
    Block ends;
    for (int stage = 0; stage < ring_.stages; ++stage)
      ends += assembly("mbarrier.inval.shared::cta.b64 [$0];", {ring_.full(stage)});
    code += barrier();
    return code += b_.in_leader_of({0}, ends);
  }

 private:
  enum class Meeting : uint8_t { Barrier, Token, Parity };

  /// Orders the whole block.
  Block meet(const std::string& name) {
    const Place place = b_.mbarrier(kMeeting);
    Block code;
    if (meeting_ == Meeting::Barrier) code += b_.percent(20) ? Block{barrier(), barrier()} : Block{barrier()};
    if (meeting_ == Meeting::Token) {
      code += assembly(fmt::format("{{ .reg .b64 token; .reg .pred w; mbarrier.arrive.shared::cta.b64 token, [$0]; "
                                   "AGAIN: mbarrier.{}_wait.shared::cta.b64 w, [$0], token; @!w bra AGAIN; }}",
                                   b_.pick({"try", "test"})),
                       {place});
    }
    if (meeting_ == Meeting::Parity) {
      code += arrive(place);
      code += b_.wait(place, parity_);
      code += b_.unless_dropped({assign(parity_, parity_ ^ 1)}, "flip of the parity");
    }
    return b_.unless_dropped(code, name);
  }

  Block bulk_loop() {
    const Cursor filled(b_, ring_.stages), cursor(b_, ring_.stages);
    const auto fetch = [&](const Expr& step) {
      Block code = b_.in_leader_of({0}, ring_.fill_in_bulk(filled.stage(), step));
      return b_.when(step < parameter(0), code += filled.advance());
    };
    const bool lags = ring_.reader == Reader::Wgmma && ring_.stages > 1 && b_.percent(50);
    const int ahead = b_.amount(ring_.stages - (lags ? 1 : 0), 1, "wrong distance ahead");
    const Expr step = b_.fresh_variable();
    Block code{b_.repeat(step, ahead, {fetch(step)})};
    const Expr parity = b_.errs("wrong parity in the consumer") ? b_.pick<Expr>({cursor.phase() ^ 1, 0})
                                                                : cursor.parity("the consumer");
    Block body = b_.unless_dropped(b_.wait(ring_.full(cursor.stage()), parity), "wait for a full stage");
    body += ring_.read(cursor.stage());
    body += ring_.await_reads(lags ? 1 : 0);
    body += ring_.fence_after_reading();
    body += meet("barrier before the refill");
    body += fetch(step + ahead);
    code += b_.repeat(step, parameter(0), body += cursor.advance());
    if (lags) (code += ring_.await_reads(0)) += meet("barrier after the loop");
    return code;
  }

  Block lane_loop() {
    const bool copies = ring_.transport == Transport::Copies;
    const auto fetch = [&](const Expr& step) {
      const Expr fills = apply(Op::Both, step < parameter(0), equal(b_.warp, 0));
      Block code{b_.when(fills, ring_.fill_by_lanes(b_.modulo(step, ring_.stages), step))};
      return copies ? code += commit() : code;
    };
    const Expr step = b_.fresh_variable();
    const int ahead = b_.amount(ring_.stages - 1, 1, "wrong distance ahead");
    Block code{b_.repeat(step, ahead, fetch(step))};
    Block body;
    if (copies) body += wait_groups(b_.errs("copy wait too loose") ? ahead : b_.pick({0, ahead - 1, ahead - 1}));
    body += ring_.fence_after_filling();
    body += meet("barrier in the loop");
    body += fetch(step + ahead);
    body += ring_.read(b_.modulo(step, ring_.stages));
    code += b_.repeat(step, parameter(0), body += ring_.await_reads(0));
    if (copies) code += wait_groups(0);
    return code += meet("barrier after the loop");
  }

  Builder& b_;
  const Ring ring_ = choose_ring(b_);
  const Meeting meeting_ = static_cast<Meeting>(b_.pick({0, 0, 0, 1, 2}));
  const Expr parity_ = b_.fresh_variable();
};

}  // namespace

Block lockstep_pipeline(Builder& builder) { return LockstepPipeline(builder).build(); }

}  // namespace syncprove::fuzz::hopper
