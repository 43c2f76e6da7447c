#include <fmt/format.h>

#include "fuzz/grid/idioms.h"

namespace syncprove::fuzz::grid {
namespace {

/// Each protocol is one chain: write, barrier, fence, signal; then signal, fence, barrier, read. An access that
/// releases or acquires stands for the signal and its fence.
class Protocols {
 public:
  explicit Protocols(Builder& builder) : b_(builder) {}

  Block build() {
    Block code{assign(me_, b_.block_number())};
    Block body;
    switch (b_.below(6)) {
      case 0: body = last_block(); break;
      case 1: body = flag(); break;
      case 2: body = semaphore(); break;
      case 3: body = lock(); break;
      default: body = grid_barrier();
    }
    if (repeats_) {
      b_.idiom += " in a loop";
      code += assign(goal_, 0);
      body = {b_.repeat(round_, b_.pick<Expr>({2, parameter(1) & 3, parameter(1) & 3, parameter(1) & 3}), body)};
    }
    code += body;
    return code += b_.keep_result();
  }

 private:
  Place cell(const Expr& index) const { return b_.word(Array::Control, index); }
  /// The first of the `count` things that are the present round's own.
  Expr for_round(const Expr& count, const std::string& things) {
    return !repeats_ || b_.errs("rounds share " + things) ? Expr(0) : round_ * count;
  }
  Statement in_leader(Block body) { return b_.when(leader_test_, std::move(body)); }

  /// A block's part of the data: an element for each thread, or one for the leader.
  Place part(const Expr& owner) {
    return b_.data(
        by_leader_ ? owner : owner * b_.threads + (b_.percent(75) ? b_.thread() : b_.permute(b_.thread(), b_.threads)));
  }
  Block in_workers(Block body) { return by_leader_ ? Block{in_leader(std::move(body))} : body; }
  Block join(const std::string& name) {
    return leaders_contend_ || (by_leader_ && b_.percent(60)) ? Block{} : b_.order_block(name);
  }
  Block modify(const Expr& owner) {
    const Place place = part(owner);
    Block code = b_.consume(place);
    return in_workers(code += store(place, b_.value()));
  }

  Block fence(const std::string& side) {
    if (b_.errs(side + " fence at block scope")) return {assembly(b_.pick({"membar.cta;", "fence.acq_rel.cta;"}))};
    return b_.unless_dropped(
        {assembly(b_.pick({"membar.gl;", "membar.gl;", "fence.acq_rel.gpu;", "fence.sc.gpu;", "membar.sys;"}))},
        side + " fence");
  }

  /// The modifiers of a signal, which has `ordering` unless fences give it that.
  std::string strong(const std::string& ordering, bool has_fence, bool is_atomic) {
    const bool is_relaxed = has_fence || b_.errs("relaxed for " + ordering);
    if (b_.errs("signal at block scope")) return fmt::format(".{}.cta", is_relaxed ? "relaxed" : ordering);
    if (!is_atomic && b_.errs("weak signal")) return "";
    if (is_relaxed && b_.percent(60)) return is_atomic ? "" : ".volatile";
    return fmt::format(".{}.{}", is_relaxed ? "relaxed" : ordering, b_.pick({"gpu", "gpu", "sys"}));
  }

  /// The block's earlier accesses come before the leader's `signal`.
  Block release(const Block& signal) {
    Block code, lead = fences_release_ ? fence("release") : Block{};
    if (fences_release_ && !by_leader_ && b_.errs("fence before the barrier")) code = std::exchange(lead, {});
    code += join("barrier before the release");
    const bool fences_late = fences_release_ && b_.errs("fence after the signal");
    lead.insert(fences_late ? lead.begin() : lead.end(), signal.begin(), signal.end());
    return code += in_leader(lead);
  }

  Block set(const Place& place, const Expr& value) {
    const bool is_atomic = b_.percent(30);
    const std::string modifiers = strong("release", fences_release_, is_atomic);
    return release({is_atomic ? assembly(b_.fresh_variable(), 1, "atom" + modifiers + ".global.exch.b32 $0, [$1], $2;",
                                         {place}, {value})
                              : assembly("st" + modifiers + ".global.u32 [$0], $1;", {place}, {value})});
  }

  Statement poll(const Place& place) {
    const bool is_atomic = b_.percent(20);
    const std::string modifiers = strong("acquire", fences_acquire_, is_atomic);
    return assembly(
        seen_, 1,
        is_atomic ? "atom" + modifiers + ".global.add.u32 $0, [$1], 0;" : "ld" + modifiers + ".global.u32 $0, [$1];",
        {place});
  }

  /// `is_pending` compares what `read` gives with a value.
  Statement repeat_while(Statement read, const Expr& is_pending) {
    const Expr again = b_.fresh_variable();
    if (b_.percent(15)) return b_.loop(again, 1, again, is_pending, {read});
    const char* test = is_pending.op == Op::Less ? "lt" : (is_pending.op == Op::Equal ? "eq" : "ne");
    read.form = fmt::format("{{ .reg .pred w; AGAIN: {} setp.{}.s32 w, $0, $2; @w bra AGAIN; }}", read.form, test);
    read.values = {is_pending.operands[1]};
    return read;
  }

  /// Repeats `read` while `is_pending`. The block's later accesses come after it.
  Block acquire(const Statement& read, const Expr& is_pending, bool may_all_poll) {
    Block spin{b_.errs("wait without a loop") ? read : repeat_while(read, is_pending)};
    const Block after = fences_acquire_ ? fence("acquire") : Block{};
    if (may_all_poll && b_.percent(20)) return spin += after;
    const bool fences_late = fences_acquire_ && !by_leader_ && b_.errs("fence after the barrier");
    const bool fences_early = fences_acquire_ && b_.errs("fence before the wait");
    if (!fences_late) spin.insert(fences_early ? spin.begin() : spin.end(), after.begin(), after.end());
    Block code{in_leader(spin)};
    code += join("barrier after the acquire");
    return fences_late ? code += after : code;
  }

  Block last_block() {
    b_.idiom = "last block";
    const Expr is_last = b_.fresh_variable(), other = b_.fresh_variable();
    const char* ordering = fences_release_ ? "acquire" : (fences_acquire_ ? "release" : "acq_rel");
    const std::string modifiers = strong(ordering, fences_release_ && fences_acquire_, true);
    const bool wraps = b_.percent(30);
    const Place counter = cell(for_round(1, "a counter"));
    const Expr first = for_round(b_.block_count(), "their data");
    Block ticket{assembly(
        seen_, 1, fmt::format("atom{}.global.{}.u32 $0, [$1], $2;", modifiers, wraps ? "inc" : "add"), {counter},
        {wraps ? b_.block_count() - b_.below(2) : Expr(b_.amount(1, 1, "wrong step of the ticket"))})};
    ticket += assign(is_last, equal(seen_, b_.block_count() - b_.amount(1, 1, "wrong last ticket")));
    if (fences_acquire_) ticket += b_.percent(50) ? fence("acquire") : Block{b_.when(is_last, fence("acquire"))};
    const Place word{Array::SharedA, 0};
    const bool votes = b_.percent(30);
    if (!by_leader_ && !votes) ticket += store(word, is_last);

    Block code{assign(is_last, 0)};
    code += in_workers({store(part(first + me_), b_.value())});
    code += release(ticket);
    if (!by_leader_)
      code += votes ? Block{collective(Kind::BarrierReduce, is_last, "or", {is_last})}
                    : Block{barrier(), load(is_last, word)};
    if (b_.errs("written after the ticket")) code += in_workers({store(part(first + me_), b_.value())});
    Block finish{b_.repeat(other, b_.block_count(), b_.consume(part(first + other)))};
    if (!wraps && b_.percent(40)) finish += in_leader({store(counter, 0)});
    if (b_.errs("counter reset early"))
      code += b_.when(equal(me_, 0), {in_leader({assembly("st.volatile.global.u32 [$0], 0;", {counter})})});
    return code += b_.when(is_last, finish);
  }

  /// Each block reads the part of the one before it, or of the first.
  Block flag() {
    b_.idiom = "flag";
    const bool chains = b_.percent(50);
    const Expr source = chains ? me_ - 1 : Expr(0);
    const Expr awaited = chains && b_.errs("wrong flag") ? Expr(0) : source;
    // Each round has flags of its own, or raises the same ones further.
    const bool rises = repeats_ && b_.percent(50);
    const Expr flags = rises ? Expr(0) : for_round(b_.block_count(), "a flag");
    const Expr first = for_round(b_.block_count(), "their data");
    const bool is_hasty = b_.errs("waits for the old value");
    Block receive = acquire(poll(cell(flags + awaited)),
                            rises ? seen_ < round_ + (is_hasty ? 0 : 1) : equal(seen_, is_hasty ? 1 : 0), true);
    receive += in_workers(b_.consume(part(first + source)));
    const Block write = in_workers({store(part(first + me_), b_.value())});
    const bool is_late = b_.errs("written after the flag");
    Block send = is_late ? Block{} : write;
    send += set(cell(flags + me_), rises ? round_ + b_.amount(1, 1, "wrong progress") : Expr(1));
    if (is_late) send += write;
    if (b_.errs("flag raised by a reader too"))
      receive.insert(receive.begin(), b_.when(equal(me_, 2), set(cell(0), 1)));
    if (!chains) return {b_.when(b_.errs("two senders") ? me_ < 2 : equal(me_, 0), send, receive)};
    Block code{b_.when(0 < me_, receive)};
    return code += send;
  }

  /// Split-K: the blocks of one tile add to it in turn.
  Block semaphore() {
    b_.idiom = "semaphore";
    const bool has_tiles = b_.dimensions == 2;
    const Expr turn = has_tiles ? for_round(grid_size(1), "their turns") + block_index(1)
                                : for_round(b_.block_count(), "their turns") + me_;
    const Expr tile = has_tiles ? block_index(0) : Expr(0);
    const Place place = cell(has_tiles && b_.errs("tiles share a semaphore") ? Expr(0) : tile);
    const Expr is_pending =
        b_.errs("goes a turn early") ? seen_ < turn - 1 : b_.pick({unequal(seen_, turn), seen_ < turn});
    Block code = acquire(poll(place), is_pending, false);
    const bool is_late = b_.errs("turn passed early");
    if (!is_late) code += modify(tile);
    code += set(place, turn + b_.amount(1, 1, "wrong next turn"));
    return is_late ? code += modify(tile) : code;
  }

  Block lock() {
    b_.idiom = "lock";
    const Expr bucket = b_.pick<Expr>({0, 0, me_ & 1, round_, (me_ + round_) & 1});
    const Place place = cell(b_.errs("wrong lock") ? b_.pick<Expr>({me_ & 3, me_ + round_}) : bucket);
    const int held = b_.errs("lock left open") ? 0 : 1;
    const std::string take = b_.percent(70) ? fmt::format(".global.cas.b32 $0, [$1], 0, {};", held)
                                            : fmt::format(".global.exch.b32 $0, [$1], {};", held);
    const Statement attempt = assembly(seen_, 1, "atom" + strong("acquire", fences_acquire_, true) + take, {place});
    leaders_contend_ = by_leader_ && b_.percent(40);
    if (leaders_contend_) leader_test_ = equal(b_.thread() & 15, 0);
    Block code = acquire(attempt, unequal(seen_, 0), false);
    code += modify(bucket);
    code += set(place, 0);
    if (b_.errs("unlocked twice")) code += set(place, 0);
    if (b_.errs("read after the lock")) code += in_workers(b_.consume(part(bucket)));
    return by_leader_ && b_.percent(60) ? Block{in_leader(code)} : code;
  }

  /// The last block to arrive clears the counter, and changes the flag that the others wait on.
  Block meet_by_flag(const Expr& number) {
    const bool is_numbered = kind_ == Meeting::Numbered;
    const Expr before = b_.fresh_variable();
    Block lead;
    if (!is_numbered) lead = {assembly(before, 1, "ld.volatile.global.u32 $0, [$1];", {cell(1)})};
    lead += fence("release");
    lead += assembly(seen_, 1, fmt::format("atom.global.{}.u32 $0, [$1], $2;", count_wraps_ ? "inc" : "add"), {cell(0)},
                     {count_wraps_ ? b_.block_count() - 1 : Expr(1)});
    Block tell;
    if (!count_wraps_) tell += assembly("st.volatile.global.u32 [$0], 0;", {cell(0)});
    tell += fence("relay");
    const Expr next = is_numbered ? number + b_.amount(0, 1, "wrong number of the round") : before + 1;
    tell += b_.percent(50) ? assembly("red.global.add.u32 [$0], 1;", {cell(1)})
                           : assembly("st.volatile.global.u32 [$0], $1;", {cell(1)}, {next});
    const Expr is_pending = is_numbered ? seen_ < (b_.errs("round never advances") ? Expr(1) : number)
                                        : equal(seen_, b_.errs("generation never advances") ? Expr(0) : before);
    const Statement look = assembly(seen_, 1, "ld.volatile.global.u32 $0, [$1];", {cell(1)});
    lead += b_.when(equal(seen_, b_.block_count() - b_.amount(1, 1, "wrong last ticket")), tell,
                    {repeat_while(look, is_pending)});
    lead += fence("acquire");
    Block code = join("barrier before the release");
    code += in_leader(lead);
    return code += join("barrier after the acquire");
  }

  /// Waits until all blocks have come for the `number`th time.
  Block meet_grid(const Expr& number) {
    if (kind_ == Meeting::Numbered || kind_ == Meeting::Generation) return meet_by_flag(number);
    const bool stays = b_.errs("goal never advances");
    const Place counter = cell(kind_ == Meeting::Fresh && !stays ? number : Expr(0));
    const Expr ticket = b_.fresh_variable(), count = b_.block_count();
    const std::string add = strong("release", fences_release_, true) + ".global.add.u32 ";
    Block code;
    if (kind_ == Meeting::Carried) code += assign(goal_, repeats_ && !stays ? goal_ + count : count);
    code += release({kind_ != Meeting::Ticket && b_.percent(50)
                         ? assembly("red" + add + "[$0], 1;", {counter})
                         : assembly(ticket, 1, "atom" + add + "$0, [$1], 1;", {counter})});
    const Expr goal = kind_ == Meeting::Carried          ? goal_
                      : kind_ == Meeting::Fresh || stays ? count
                      : kind_ == Meeting::Ticket         ? (apply(Op::Div, ticket, count) + 1) * count
                                                         : count * number;
    return code += acquire(poll(counter), seen_ < (b_.errs("one block not awaited") ? goal - 1 : goal), false);
  }

  /// Rounds are kept apart by a second barrier, or by parts of their own: two in turn, or one for each.
  Block grid_barrier() {
    b_.idiom = "grid barrier";
    const bool meets_twice = repeats_ && b_.percent(50);
    const Expr count = b_.block_count(), number = meets_twice ? round_ * 2 + 1 : round_ + 1;
    const bool alternates = b_.percent(50);
    const auto first = [&](const Expr& round) {
      return meets_twice ? Expr(0) : (alternates ? round & 1 : round) * count;
    };
    const Expr other = b_.pick<Expr>({0, count - 1 - me_, apply(Op::Rem, me_ + 1, count)});
    const bool reads_first = repeats_ && !meets_twice && b_.percent(50);
    const Expr read = first(round_ + b_.amount(0, 1, "reads another round")) + other;
    Block code = reads_first ? in_workers(b_.consume(part(read))) : Block{};
    code += in_workers({store(part(first(round_ + (reads_first ? 1 : 0)) + me_), b_.value())});
    code += meet_grid(number);
    if (!reads_first) code += in_workers(b_.consume(part(read)));
    return meets_twice ? code += b_.unless_dropped(meet_grid(number + 1), "second grid barrier") : code;
  }

  /// How a block comes by what it waits for at a grid barrier.
  enum class Meeting : uint8_t { Computed, Carried, Ticket, Fresh, Numbered, Generation };

  Builder& b_;
  const bool by_leader_ = b_.percent(35);
  const bool fences_release_ = b_.percent(60);
  const bool fences_acquire_ = b_.percent(60);
  const bool count_wraps_ = b_.percent(40);
  const bool repeats_ = b_.percent(50);
  const Meeting kind_ = static_cast<Meeting>(b_.below(6));
  Expr leader_test_ = equal(b_.thread(), b_.percent(85) ? 0 : b_.threads - 1);
  /// Several threads of a block take the lock, so its holder must not wait for the block.
  bool leaders_contend_ = false;
  const Expr round_ = repeats_ ? b_.fresh_variable() : Expr(0);
  const Expr goal_ = b_.fresh_variable();
  const Expr me_ = b_.fresh_variable();
  const Expr seen_ = b_.fresh_variable();
};

}  // namespace

Block protocol(Builder& builder) { return Protocols(builder).build(); }

}  // namespace syncprove::fuzz::grid
