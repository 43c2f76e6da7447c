#include <optional>

#include "fuzz/hopper/idioms.h"
#include "fuzz/hopper/ring.h"

namespace syncprove::fuzz::hopper {
namespace {

// Ids of named barriers, or with kOrder also numbers of mbarriers; one for each stage or group.
constexpr int kNamedFull = 1;
constexpr int kNamedEmpty = kNamedFull + kMaxStages;
constexpr int kNamedGroup = kNamedEmpty + kMaxStages;
constexpr int kOrder = kNamedGroup + 2;

/// Who arrives for a group of consumers.
enum class Release : uint8_t { Threads, Warps, Group };
/// How the producer gets through its first round, in which no stage has been released.
enum class Start : uint8_t { ParityOne, Counted, Primed };

struct Roles {
  int group_size;
  int groups;
  int first_consumer;
  int producer_warp;
};

Roles choose_roles(Builder& b) {
  const int size = b.threads > 128 && b.percent(85) ? 128 : (b.threads > 64 ? b.pick({32, 64}) : 32);
  const int groups = b.threads > 2 * size && b.percent(80) ? 2 : 1;
  const int spare = b.threads - groups * size;
  if (spare % size == 0 && b.percent(60)) return {size, groups, spare, b.below(spare / 32)};
  return {size, groups, 0, groups * size / 32};
}

Ring choose_ring(Builder& b, const Roles& roles) {
  const int stages = b.stages(1);
  const auto transport =
      static_cast<Transport>(b.target.cluster > 1 ? b.pick({0, 0, 0, 1, 1, 2}) : b.pick({0, 0, 1, 2, 2, 3}));
  const Reader reader = roles.group_size == 128 && b.percent(75)
                            ? Reader::Wgmma
                            : b.pick({Reader::Loads, Reader::Loads, Reader::Matrices});
  return {b, stages, transport, reader, b.target.cluster > 1 && transport <= Transport::Bulk && b.percent(85)};
}

class Pipeline {
 public:
  explicit Pipeline(Builder& builder) : b_(builder) {}

  Block build() {
    Block code{assign(steps_, b_.pick<Expr>({apply(Op::Max, parameter(0), 0), apply(Op::Max, parameter(0), 0),
                                             b_.between(1, 7), takes_turns_ ? parameter(0) & 0xffff : parameter(0)}))};
    code += b_.initialize(mbarrier_counts(), ring_.multicasts);
    if (b_.percent(15)) code += barrier();
    const Expr member = b_.thread() - roles_.first_consumer;
    const Block producer = produce();
    Block consumer;
    if (roles_.groups > 1) consumer += assign(slot_, b_.quotient(member, roles_.group_size));
    consumer += consume();
    const Expr consumes = apply(Op::LessUnsigned, member, roles_.groups * roles_.group_size);
    code += b_.when(equal(b_.warp, roles_.producer_warp), producer, {b_.when(consumes, consumer)});
    if (ring_.multicasts && !has_tail_)
      return code += b_.unless_dropped(b_.sync_cluster(b_.percent(50)), "closing cluster barrier");
    if (ring_.multicasts || b_.percent(70)) return code;
    // All stages are free again.
    code += b_.percent(30) ? Block{barrier(), barrier()} : b_.unless_dropped({barrier()}, "closing barrier");
    return code += store(b_.tile(b_.thread(), 1), variable(0));
  }

 private:
  int consumers_per_stage() const { return (takes_turns_ ? 1 : roles_.groups) * roles_.group_size; }
  bool ties_copies() const {
    return ring_.transport == Transport::Copies && signal_ >= 2 &&
           (ring_.reader != Reader::Wgmma || b_.target.allowances.proxy_fence);
  }

  std::vector<int> mbarrier_counts() {
    std::vector<int> counts(kOrder + 2);
    if (takes_turns_ && !orders_by_name_)
      counts[kOrder] = counts[kOrder + 1] = b_.amount(roles_.group_size, 32, "wrong order count");
    if (is_named_) return counts;
    const int arrivals = ring_.fills_by_async_proxy() || (signal_ == 0 && !ties_copies()) ? 1 : 32;
    const int each = release_ == Release::Threads ? 1 : (release_ == Release::Warps ? 32 : roles_.group_size);
    const int releases = consumers_per_stage() / each * (ring_.multicasts ? b_.target.cluster : 1);
    std::fill_n(counts.begin(), ring_.stages, b_.amount(arrivals, 1, "wrong full count"));
    std::fill_n(counts.begin() + kMaxStages, ring_.stages,
                b_.amount(releases, b_.pick({1, (releases + 1) / 2}), "wrong empty count"));
    return counts;
  }

  Statement hand_off(const char* opcode, const Expr& id) {
    return named_barrier(
        opcode, id,
        b_.percent(50) ? b_.amount(32 + consumers_per_stage(), 32, "wrong barrier count") : 32 + consumers_per_stage());
  }

  Block over_tiles(const Expr& first, int stride, Block body) {
    if (!is_persistent_) return body;
    return {b_.loop(tile_, first, tile_ < parameter(1), tile_ + stride, std::move(body))};
  }

  Block acquire(const Cursor& cursor) {
    const int flip = (start_ == Start::Primed) == b_.errs("wrong parity in the producer") ? 1 : 0;
    Block wait = is_named_ ? Block{hand_off("bar.sync", cursor.stage() + kNamedEmpty)}
                           : b_.wait(ring_.empty(cursor.stage()), cursor.parity("the producer") ^ flip);
    if (start_ != Start::Counted) return wait;
    return {b_.when(b_.amount(ring_.stages, 1, "first round miscounted") <= cursor.count, wait)};
  }

  Block fill_by_lanes(const Cursor& cursor) {
    const Place full = ring_.full(cursor.stage());
    Block code = ring_.fill_by_lanes(cursor.stage(), cursor.count);
    if (!is_named_ && ties_copies()) {
      if ((signal_ == 2) != b_.errs("wrong kind of copy arrival")) {
        code += assembly("cp.async.mbarrier.arrive.noinc.shared::cta.b64 [$0];", {full});
      } else {
        code += b_.unless_dropped({assembly("cp.async.mbarrier.arrive.shared::cta.b64 [$0];", {full})}, "copy arrival");
      }
      return signal_ == 2 ? code : code += arrive(full);
    }
    if (ring_.transport == Transport::Copies)
      code += Block{commit(), wait_groups(b_.errs("copy wait too loose") ? 1 : 0)};
    code += ring_.fence_after_filling();
    if (is_named_) return code += hand_off("bar.arrive", cursor.stage() + kNamedFull);
    if (signal_ != 0) return code += arrive(full);
    code += b_.unless_dropped({warp_barrier()}, "warp barrier before the arrival");
    return code += b_.in_leader({arrive(full)});
  }

  Block produce() {
    const Cursor cursor(b_, ring_.stages);
    const bool is_alone = ring_.fills_by_async_proxy() && b_.percent(60);
    Block step = b_.unless_dropped(acquire(cursor), "wait for an empty stage");
    if (ring_.fills_by_async_proxy()) {
      const Block fill = ring_.fill_in_bulk(cursor.stage(), cursor.count);
      step += is_alone ? fill : b_.in_leader(fill);
    } else {
      step += fill_by_lanes(cursor);
    }
    step += cursor.advance();
    const Expr steps = steps_ + (b_.errs("producer's trip count") ? b_.pick({-1, 1}) : 0);
    Block code = over_tiles(0, 1, {b_.repeat(b_.fresh_variable(), steps, step)});
    if (has_tail_) {
      Block tail = acquire(cursor);
      code += b_.repeat(b_.fresh_variable(), b_.amount(ring_.stages, 1, "wrong length of the tail"),
                        tail += cursor.advance());
    }
    return is_alone ? b_.in_leader(code) : code;
  }

  Block release(const Expr& stage) {
    Block code = ring_.fence_after_reading();
    if (is_named_) return code += hand_off("bar.arrive", stage + kNamedEmpty);
    Block arrivals;
    for (int rank = 0; ring_.multicasts && rank < static_cast<int>(b_.target.cluster); ++rank) {
      arrivals +=
          b_.arrive_in(rank == 0 && b_.errs("releases its own block only") ? b_.rank : rank, ring_.empty(stage));
    }
    if (!ring_.multicasts) arrivals += arrive(ring_.empty(stage));
    if (release_ == Release::Threads) return code += arrivals;
    // A wgmma wait is one of the whole warp. Ordinary reads need a barrier.
    if (release_ == Release::Warps) {
      if (ring_.reader != Reader::Wgmma || b_.percent(50))
        code += b_.unless_dropped({warp_barrier()}, "warp barrier before the release");
      return code += b_.in_leader(arrivals);
    }
    const bool is_allowed = ring_.reader == Reader::Wgmma && b_.target.allowances.warpgroup_wait && !is_priming_;
    if (!b_.cuts_corner(is_allowed, "dropped barrier before the release")) code += b_.sync_group(group_);
    return code += b_.in_leader_of(group_, arrivals);
  }

  Block main_loop(const Cursor& cursor) {
    const Expr step = b_.fresh_variable();
    const Expr parity = b_.errs("wrong parity in the consumer") ? b_.pick<Expr>({cursor.phase() ^ 1, 0, step & 1})
                                                                : cursor.parity("the consumer");
    Block body = b_.unless_dropped(is_named_ ? Block{hand_off("bar.sync", cursor.stage() + kNamedFull)}
                                             : b_.wait(ring_.full(cursor.stage()), parity),
                                   "wait for a full stage");
    // The last product may go on running, and then the stage that is released is the one before.
    const bool lags = ring_.reader == Reader::Wgmma && ring_.stages > 1 && b_.percent(50);
    const Cursor behind = lags ? Cursor(b_, ring_.stages) : cursor;
    const auto release_next = [&] {
      Block code = release(behind.stage());
      return lags ? code += behind.advance() : code;
    };
    const bool is_early = b_.errs("early release");
    if (is_early) body += release_next();
    Block reads = ring_.read(cursor.stage());
    reads += ring_.await_reads(lags ? 1 : 0);
    if (lags && !is_early) reads += b_.when(0 < step, release_next());
    body += lags || is_early ? reads : cursor.in_order(reads, release_next(), "early release");
    if (b_.percent(10)) body += b_.sync_group(group_);
    Block code;
    if (lags) code += behind.catch_up(cursor);
    code += b_.repeat(step, steps_, body += cursor.advance());
    if (takes_turns_) code += pass_turn();
    if (lags) code += ring_.await_reads(0);
    if (lags && !is_early) code += b_.when(0 < steps_, b_.unless_dropped(release_next(), "last release"));
    return code += ring_.collect();
  }

  Block await_turn(const Expr& turn_parity) {
    if (orders_by_name_) return {named_barrier("bar.sync", slot_ + kOrder, 2 * roles_.group_size)};
    Block code = b_.wait(b_.mbarrier(slot_ + kOrder), turn_parity ^ slot_ ^ 1);
    return code += assign(turn_parity, turn_parity ^ 1);
  }

  Block pass_turn() {
    const Expr other = (slot_ ^ 1) + kOrder;
    return {orders_by_name_ ? named_barrier("bar.arrive", other, 2 * roles_.group_size) : arrive(b_.mbarrier(other))};
  }

  Block consume() {
    const Cursor cursor(b_, ring_.stages);
    Block code;
    if (start_ == Start::Primed) {
      const Expr stage = b_.fresh_variable();
      const Statement prime = b_.repeat(stage, ring_.stages, release(stage));
      code += takes_turns_ ? b_.when(equal(slot_, 0), {prime}) : prime;
    }
    is_priming_ = false;
    Block tile;
    if (takes_turns_) {
      Block second = cursor.skip(steps_);
      if (orders_by_name_) second += b_.unless_dropped(pass_turn(), "first turn");
      code += b_.when(equal(slot_, 1), second);
      tile += b_.unless_dropped(await_turn(b_.fresh_variable()), "wait for the turn");
    }
    tile += main_loop(cursor);
    if (takes_turns_) tile += b_.unless_dropped(cursor.skip(steps_), "skip of the other's tile");
    std::optional<Epilogue> epilogue;
    if (b_.percent(35)) tile += epilogue.emplace(b_, group_, slot_).store(tile_);
    code += takes_turns_ ? over_tiles(slot_, 2, tile) : over_tiles(0, 1, tile);
    return epilogue ? code += epilogue->drain() : code;
  }

  Builder& b_;
  const Roles roles_ = choose_roles(b_);
  const Ring ring_ = choose_ring(b_, roles_);
  const bool is_named_ = !ring_.fills_by_async_proxy() && b_.percent(35);
  const bool takes_turns_ = roles_.groups == 2 && b_.percent(45);
  const bool orders_by_name_ = b_.percent(40);
  const bool is_persistent_ = takes_turns_ || b_.percent(40);
  const bool has_tail_ = b_.percent(ring_.multicasts ? 60 : 25);
  const Release release_ = static_cast<Release>(b_.below(3));
  const Start start_ = static_cast<Start>(is_named_ ? b_.between(1, 2) : b_.pick({0, 0, 0, 1, 2}));
  /// The producer's lanes arrive: 0 through one of them, 1 all, 2 through their copies, 3 all and their copies.
  const int signal_ = b_.below(4);
  const Expr steps_ = b_.fresh_variable();
  const Expr tile_ = b_.fresh_variable();
  const Expr slot_ = roles_.groups > 1 ? b_.fresh_variable() : Expr(0);
  const Group group_{(roles_.groups > 1 ? slot_ * roles_.group_size : 0) + roles_.first_consumer, roles_.group_size,
                     slot_ + kNamedGroup};
  bool is_priming_ = true;
};

}  // namespace

Block specialised_pipeline(Builder& builder) { return Pipeline(builder).build(); }

}  // namespace syncprove::fuzz::hopper
