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
    switch (b_.below(5)) {
      case 0: code += last_block(); break;
      case 1: code += flag(); break;
      case 2: code += semaphore(); break;
      case 3: code += lock(); break;
      default: code += grid_barrier();
    }
    return code += b_.keep_result();
  }

 private:
  Place cell(const Expr& index) const { return b_.word(Array::Control, index); }
  Statement in_leader(Block body) { return b_.when(equal(b_.thread(), leader_), std::move(body)); }

  /// A block's part of the data: an element for each thread, or one for the leader.
  Place part(const Expr& owner) {
    return b_.data(
        by_leader_ ? owner : owner * b_.threads + (b_.percent(75) ? b_.thread() : b_.permute(b_.thread(), b_.threads)));
  }
  Block in_workers(Block body) { return by_leader_ ? Block{in_leader(std::move(body))} : body; }
  Block join(const std::string& name) { return by_leader_ && b_.percent(60) ? Block{} : b_.order_block(name); }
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
    Block ticket{assembly(
        seen_, 1, fmt::format("atom{}.global.{}.u32 $0, [$1], $2;", modifiers, wraps ? "inc" : "add"), {cell(0)},
        {wraps ? b_.block_count() - b_.below(2) : Expr(b_.amount(1, 1, "wrong step of the ticket"))})};
    ticket += assign(is_last, equal(seen_, b_.block_count() - b_.amount(1, 1, "wrong last ticket")));
    if (fences_acquire_) ticket += b_.percent(50) ? fence("acquire") : Block{b_.when(is_last, fence("acquire"))};
    const Place word{Array::SharedA, 0};
    const bool votes = b_.percent(30);
    if (!by_leader_ && !votes) ticket += store(word, is_last);

    Block code = in_workers({store(part(me_), b_.value())});
    code += release(ticket);
    if (!by_leader_)
      code += votes ? Block{collective(Kind::BarrierReduce, is_last, "or", {is_last})}
                    : Block{barrier(), load(is_last, word)};
    if (b_.errs("written after the ticket")) code += in_workers({store(part(me_), b_.value())});
    Block finish{b_.repeat(other, b_.block_count(), b_.consume(part(other)))};
    if (!wraps && b_.percent(40)) finish += in_leader({store(cell(0), 0)});
    if (b_.errs("counter reset early"))
      code += b_.when(equal(me_, 0), {in_leader({assembly("st.volatile.global.u32 [$0], 0;", {cell(0)})})});
    return code += b_.when(is_last, finish);
  }

  /// Each block reads the part of the one before it, or of the first.
  Block flag() {
    b_.idiom = "flag";
    const bool chains = b_.percent(50);
    const Expr source = chains ? me_ - 1 : Expr(0);
    const Expr awaited = chains && b_.errs("wrong flag") ? Expr(0) : source;
    Block receive = acquire(poll(cell(awaited)), equal(seen_, b_.errs("waits for the old value") ? 1 : 0), true);
    receive += in_workers(b_.consume(part(source)));
    const Block write = in_workers({store(part(me_), b_.value())});
    const bool is_late = b_.errs("written after the flag");
    Block send = is_late ? Block{} : write;
    send += set(cell(me_), 1);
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
    const Expr turn = has_tiles ? block_index(1) : me_, tile = has_tiles ? block_index(0) : Expr(0);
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
    const Expr bucket = b_.percent(30) ? me_ & 1 : Expr(0);
    const Place place = cell(b_.errs("wrong lock") ? me_ & 3 : bucket);
    const int held = b_.errs("lock left open") ? 0 : 1;
    const std::string take = b_.percent(70) ? fmt::format(".global.cas.b32 $0, [$1], 0, {};", held)
                                            : fmt::format(".global.exch.b32 $0, [$1], {};", held);
    Block code = acquire(assembly(seen_, 1, "atom" + strong("acquire", fences_acquire_, true) + take, {place}),
                         unequal(seen_, 0), false);
    code += modify(bucket);
    code += set(place, 0);
    if (b_.errs("unlocked twice")) code += set(place, 0);
    if (b_.errs("read after the lock")) code += in_workers(b_.consume(part(bucket)));
    return b_.percent(20) ? Block{b_.repeat(b_.fresh_variable(), 2, code)} : code;
  }

  /// Waits until the counter shows that all blocks have come for the `number`th time.
  Block meet_grid(const Expr& number) {
    const std::string add = strong("release", fences_release_, true) + ".global.add.u32 ";
    Block code = release({b_.percent(50) ? assembly("red" + add + "[$0], 1;", {cell(0)})
                                         : assembly(b_.fresh_variable(), 1, "atom" + add + "$0, [$1], 1;", {cell(0)})});
    const Expr goal = b_.block_count() * (b_.errs("goal never advances") ? Expr(1) : number);
    return code += acquire(poll(cell(0)), seen_ < (b_.errs("one block not awaited") ? goal - 1 : goal), false);
  }

  Block grid_barrier() {
    b_.idiom = "grid barrier";
    const bool repeats = b_.percent(40);
    const Expr round = repeats ? b_.fresh_variable() : Expr(0);
    Block code = in_workers({store(part(me_), b_.value())});
    code += meet_grid(repeats ? round * 2 + 1 : Expr(1));
    code += in_workers(
        b_.consume(part(b_.pick<Expr>({0, b_.block_count() - 1 - me_, apply(Op::Rem, me_ + 1, b_.block_count())}))));
    if (!repeats) return code;
    code += b_.unless_dropped(meet_grid(round * 2 + 2), "second grid barrier");
    return {b_.repeat(round, b_.pick<Expr>({2, parameter(1) & 3}), code)};
  }

  Builder& b_;
  const bool by_leader_ = b_.percent(35);
  const bool fences_release_ = b_.percent(60);
  const bool fences_acquire_ = b_.percent(60);
  const int leader_ = b_.percent(85) ? 0 : b_.threads - 1;
  const Expr me_ = b_.fresh_variable();
  const Expr seen_ = b_.fresh_variable();
};

}  // namespace

Block protocol(Builder& builder) { return Protocols(builder).build(); }

}  // namespace syncprove::fuzz::grid
