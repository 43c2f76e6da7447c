// Rings whose slots and laps are nearly alike, for a prover that takes all rotations of a ring as one state.
#include <fmt/format.h>

#include <optional>

#include "fuzz/hopper/idioms.h"
#include "fuzz/hopper/ring.h"

namespace syncprove::fuzz::hopper {
namespace {

constexpr int kSlotChunks = kBoxBytes / 16;

/// A ring from one warp to some others. The two rings of a kernel have the numbers 0 and 1.
class Channel {
 public:
  Channel(Builder& builder, int number, int slots, int readers)
      : slots(slots), b_(builder), number_(number), readers_(readers) {}

  void add_counts(std::vector<int>& counts) const {
    counts.resize(2 * kMaxStages * (number_ + 1));
    const auto first = counts.end() - ptrdiff_t{2} * kMaxStages;
    std::fill_n(first, slots, is_bulk_ ? 1 : 32);
    std::fill_n(first + kMaxStages, slots, readers_);
    if (b_.percent(30) && b_.errs("wrong empty count at one slot")) --first[kMaxStages + b_.below(slots)];
  }

  Block start(bool writes) const {
    if (first_ == 0) return {};
    const End& end = writes ? writer_ : reader_;
    Block code = end.cursor.start_at(first_);
    if (end.carries_offset) code += b_.unless_dropped({assign(end.offset, first_ * kSlotChunks)}, "first offset");
    const int idle = idles_ ? first_ - (b_.errs("one slot left a lap behind") ? 1 : 0) : 0;
    for (int slot = 0; slot < idle; ++slot) {
      if (writes) code += is_bulk_ ? b_.in_leader({arrive(full(slot))}) : Block{arrive(full(slot))};
      if (!writes) (code += b_.wait(full(slot), 0)) += arrive(empty(slot));
    }
    return code;
  }

  Block write() const {
    const Cursor& cursor = writer_.cursor;
    Block code = wait(empty(cursor.stage()), cursor, 1, "the producer");
    const Place signal = full(cursor.stage());
    const Expr start = place_of(cursor.stage(), offset(writer_));
    if (is_bulk_) {
      const std::string copy = fmt::format(
          "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [$0], [$1], {}, [$2];", kBoxBytes);
      const Place source = Builder::global(Array::In, cursor.count * kSlotChunks, 16);
      code += b_.in_leader({arrive_expecting(signal, kBoxBytes), assembly(copy, {b_.tile(start, 16), source, signal})});
    } else {
      code += cursor.in_order({store(b_.tile(start + b_.lane(), 16), cursor.count + variable(0))}, {arrive(signal)},
                              "early signal");
    }
    return code += advance(writer_);
  }

  Block read() const {
    const Cursor& cursor = reader_.cursor;
    Block code = wait(full(cursor.stage()), cursor, 0, "the consumer");
    Expr start = place_of(cursor.stage(), offset(reader_));
    if (b_.errs("seldom reads a neighbouring slot")) {
      const Expr neighbour = b_.modulo(cursor.stage() + b_.pick({1, slots - 1}), slots);
      start = choose(cursor.seldom(), place_of(neighbour, neighbour * kSlotChunks), start);
    }
    Block reads = b_.consume(b_.tile((start + b_.lane()) * 4 + b_.below(4), 4));
    if (is_bulk_ && !b_.cuts_corner(b_.target.allowances.proxy_fence, "dropped fence after reading"))
      reads += b_.proxy_fence();
    code += cursor.in_order(reads, {arrive(empty(cursor.stage()))}, "early release");
    return code += advance(reader_);
  }

  const int slots;

 private:
  struct End {
    Cursor cursor;
    Expr offset;
    bool carries_offset;
  };

  End choose_end() const { return {{b_, slots, 85}, b_.fresh_variable(), b_.percent(40)}; }
  Place full(const Expr& slot) const { return b_.mbarrier(slot + 2 * kMaxStages * number_); }
  Place empty(const Expr& slot) const { return full(slot + kMaxStages); }
  static Expr offset(const End& end) { return end.carries_offset ? end.offset : end.cursor.stage() * kSlotChunks; }

  /// The first chunk of a slot. A spare slot follows each ring, for an offset that wraps too late.
  Expr place_of(const Expr& slot, const Expr& offset) const {
    const Expr start = offset + number_ * (kMaxStages + 1) * kSlotChunks;
    return overlapping_ == 0 ? start : start - choose(equal(slot, overlapping_), kSlotChunks / 2, 0);
  }

  Block wait(const Place& barrier, const Cursor& cursor, int flip, const std::string& role) const {
    Expr parity = cursor.parity(role) ^ flip;
    if (first_ > 0 && !idles_ && !b_.errs("first slot ignored in " + role)) parity = parity ^ (cursor.stage() < first_);
    const Block code = b_.wait(barrier, parity);
    return b_.errs("seldom no wait in " + role) ? Block{b_.when(equal(cursor.seldom(), 0), code)} : code;
  }

  Block advance(const End& end) const {
    Block code = end.cursor.advance();
    if (!end.carries_offset) return code;
    const Expr next = end.offset + kSlotChunks;
    const Expr wraps = b_.percent(50)
                           ? equal(end.cursor.stage(), 0)
                           : equal(next, b_.amount(slots, 1, "offset wraps at the wrong slot") * kSlotChunks);
    const int restart = b_.errs("offset restarts at the second slot") ? kSlotChunks : 0;
    return code += assign(end.offset, choose(wraps, restart, next));
  }

  Builder& b_;
  const int number_;
  const int readers_;
  const bool is_bulk_ = b_.percent(50);
  const int first_ = b_.percent(35) ? b_.between(1, slots - 1) : 0;
  /// The slots before the first go through a lap without data. Otherwise they stay a phase behind the cursors.
  const bool idles_ = b_.percent(60);
  /// The slot that starts within the one before, if any.
  const int overlapping_ = b_.errs("two slots overlap") ? b_.between(1, slots - 1) : 0;
  const End writer_ = choose_end();
  const End reader_ = choose_end();
};

class Rotation {
 public:
  explicit Rotation(Builder& builder) : b_(builder) {}

  Block build() {
    std::vector<int> counts;
    first_.add_counts(counts);
    std::optional<Channel> second;
    if (has_second_) {
      const int slots = first_.slots == 2 ? b_.pick({3, 3, 4}) : b_.pick({2, 2, first_.slots == 3 ? 4 : 3});
      second.emplace(b_, 1, slots, relays_ ? 32 : 32 * reading_warps_).add_counts(counts);
    }
    Block code{
        assign(steps_, b_.pick<Expr>({apply(Op::Max, parameter(0), 1), (parameter(0) & 3) + 1, b_.between(1, 4)})),
        assign(tiles_, b_.pick<Expr>({parameter(1) & 0xff, (parameter(1) & 0xff) + 3, parameter(1)}))};
    code += b_.initialize(counts, false);

    Role producer{first_.start(true), first_.write()};
    Role consumer{first_.start(false), first_.read()};
    Role finisher;
    if (second) {
      add(relays_ ? consumer : producer, second->start(true), second->write());
      add(relays_ ? finisher : consumer, second->start(false), second->read());
    }
    Block others;
    if (relays_) others += b_.when(equal(b_.warp, reading_warps_ + 1), play(finisher));
    others = {b_.when(b_.warp <= reading_warps_, play(consumer), others)};
    return code += b_.when(equal(b_.warp, 0), play(producer), others);
  }

 private:
  struct Role {
    Block start, each_step, last_step;
  };

  void add(Role& role, const Block& start, const Block& step) const {
    role.start += start;
    (is_once_a_tile_ ? role.last_step : role.each_step) += step;
  }

  Block play(Role role) {
    const Expr trip = b_.fresh_variable(), step = b_.fresh_variable();
    if (!is_once_a_tile_) return role.start += b_.repeat(trip, parameter(0), role.each_step);
    if (b_.percent(25)) {
      Block tile{b_.repeat(step, steps_, role.each_step)};
      return role.start += b_.repeat(trip, tiles_, tile += role.last_step);
    }
    const Expr is_last = equal(step, steps_ - b_.amount(1, 1, "acts at the wrong step"));
    Block body = role.each_step;
    body += b_.when(is_last, role.last_step);
    const int restart = b_.errs("later tiles are a step short") ? 1 : 0;
    body += assign(step, choose(equal(step, steps_ - 1), restart, step + 1));
    return role.start += b_.repeat(trip, tiles_ * steps_ - (b_.errs("last step dropped") ? 1 : 0), body);
  }

  Builder& b_;
  const bool has_second_ = b_.percent(60);
  /// The second ring leads from the first consumer warp to a warp of its own.
  const bool relays_ = has_second_ && b_.threads > 64 && b_.percent(50);
  const bool is_once_a_tile_ = has_second_ && b_.percent(60);
  const int reading_warps_ = !relays_ && b_.threads > 64 ? b_.between(1, 2) : 1;
  const Channel first_{b_, 0, b_.pick({2, 2, 3, 3, 3, 4, kMaxStages}), 32 * reading_warps_};
  const Expr steps_ = b_.fresh_variable();
  const Expr tiles_ = b_.fresh_variable();
};

}  // namespace

Block rotating_rings(Builder& builder) { return Rotation(builder).build(); }

}  // namespace syncprove::fuzz::hopper
