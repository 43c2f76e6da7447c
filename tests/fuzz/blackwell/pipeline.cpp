#include <fmt/format.h>

#include "fuzz/blackwell/idioms.h"
#include "fuzz/blackwell/tensor_memory.h"
#include "fuzz/blackwell/tiles.h"

namespace syncprove::fuzz::blackwell {
namespace {

constexpr int kBoxChunks = hopper::kBoxBytes / 16;
/// An A that all stages share lies after the longest ring.
constexpr int kResidentChunk = 16 * kBoxChunks;

/// What a dispatched warp finds in its byte.
enum Order : uint8_t { kLoad, kMultiply, kExit };

class Gemm {
 public:
  explicit Gemm(Builder& builder) : b_(builder) {}

  Block build() {
    b_.idiom = !has_products_ ? "ring" : (b_.is_paired ? "paired GEMM" : "GEMM");
    Block code{assign(
        steps_, b_.pick<Expr>({apply(Op::Max, parameter(0), 0), parameter(0) & 0xff, b_.between(1, 9), parameter(0)}))};
    add_rings();
    if (has_products_ && boxes_ == 1) {
      code += b_.when(equal(b_.thread(), 0),
                      {assembly("st.bulk.weak.shared::cta [$0], 4096, 0;", {b_.tile(kResidentChunk, 16)})});
      code += b_.unless_dropped(b_.proxy_fence(), "fence after st.bulk");
      if (b_.is_paired) code += b_.meet(true, "barrier after st.bulk");
    }
    code += has_products_ ? memory_.start() : b_.initialize_rings();
    code += dispatches_ ? dispatch() : assign_roles();
    if (has_products_ && !has_epilogue_warps_) (code += warp_barrier()) += epilogue_tile();
    if (!has_products_) return b_.target.cluster > 1 ? code += b_.meet(true, "closing barrier") : code;
    if (!dispatches_ && !frees_after_tail_) code += b_.meet(b_.target.cluster > 1, "closing barrier");
    return code += memory_.free();
  }

 private:
  int workers() const { return folds_ ? 1 : 2; }
  int readers() const { return b_.threads - 32 * (has_products_ ? workers() : 1); }

  void add_rings() {
    b_.add_ring(kFull, stages_, 1, "a full stage");
    b_.add_ring(kEmpty, stages_, !has_products_ ? readers() : (multicasts_ ? b_.target.cluster : 1), "an empty stage");
    if (!has_products_) return;
    b_.add_ring(kSumsFull, buffers_, 1, "full sums");
    if (has_epilogue_warps_)
      b_.add_ring(kSumsEmpty, buffers_, readers() / (releases_by_warp_ ? 32 : 1) * (b_.is_paired ? 2 : 1),
                  "empty sums");
  }

  Block assign_roles() {
    Block others = !has_products_ ? reader() : (has_epilogue_warps_ ? tiles_.repeat(epilogue_tile()) : Block{});
    if (has_products_ && !folds_) others = {b_.when(equal(b_.warp, 1), multiplier(), others)};
    return {b_.when(equal(b_.warp, 0), folds_ ? folded() : loader(), others)};
  }

  /// As in Triton: the other warps tell each worker, through a byte, what to run between two block barriers.
  Block dispatch() {
    const auto meet = [&](const std::string& name) { return b_.unless_dropped({barrier("barrier.sync", 1)}, name); };
    const auto tell = [&](Order first, Order second) {
      return b_.when(equal(b_.thread(), 64), {store(b_.role_byte(0), first), store(b_.role_byte(1), second)});
    };
    const Expr order = b_.fresh_variable();
    Block turn = meet("worker's first barrier");
    turn += load(order, b_.role_byte(b_.warp));
    turn += meet("worker's second barrier");
    Block work{b_.when(equal(order, kLoad), loader(), multiplier())};
    turn += b_.when(unequal(order, kExit), work += meet("worker's last barrier"));

    Block lead{tell(kLoad, b_.errs("two loaders") ? kLoad : kMultiply), barrier("barrier.sync", 1)};
    const bool dismisses_early = b_.errs("workers dismissed early");
    if (dismisses_early) lead += tell(kExit, kExit);
    lead += barrier("barrier.sync", 1);
    lead += tiles_.repeat(epilogue_tile());
    lead += barrier("barrier.sync", 1);
    if (!dismisses_early) lead += b_.unless_dropped({tell(kExit, kExit)}, "order to exit");
    lead += Block{barrier("barrier.sync", 1), barrier("barrier.sync", 1)};
    return {b_.when(b_.warp < 2, {b_.loop(order, kLoad, unequal(order, kExit), order, turn)}, lead)};
  }

  Place box(const Expr& stage, int number) const { return b_.tile((stage * boxes_ + number) * kBoxChunks, 16); }

  /// For one thread. In a pair, the even block's barrier counts the bytes of both.
  Block fill() {
    const Expr stage = filled_.stage();
    const Place full = b_.mbarrier(stage + kFull);
    const int bytes =
        b_.amount(boxes_ * hopper::kBoxBytes * (b_.is_paired ? 2 : 1), hopper::kBoxBytes, "wrong byte total");
    const Statement expect = arrive_expecting(full, bytes);
    Block code{b_.is_paired ? b_.when(b_.is_even_block(), {expect}) : expect};
    const bool signals_leader = b_.is_paired && !b_.errs("peer signals its own barrier");
    const std::string form = fmt::format(
        "{{ {}{}cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes{}{} [$0], [$1, {{$3, "
        "$3}}], [{}]{}; }}",
        signals_leader ? b_.in_even_block(2, 4) : "",
        multicasts_ ? fmt::format(".reg .b16 mask; mov.b16 mask, {}; ", (1 << b_.target.cluster) - 1) : "",
        multicasts_ ? ".multicast::cluster" : "", b_.is_paired ? ".cta_group::2" : "", signals_leader ? "far" : "$2",
        multicasts_ ? ", mask" : "");
    for (int number = 0; number < boxes_; ++number) {
      const Statement copy =
          assembly(form, {box(stage, number), Builder::global(Array::TensorMaps, 0, hopper::kMapBytes), full},
                   {filled_.count, b_.rank});
      code += multicasts_ ? b_.when(equal(b_.rank, number), {copy}) : copy;
    }
    return code;
  }

  /// A role is played by one lane, or by a warp whose leader issues everything.
  Block issue(Block body) { return are_alone_ ? body : b_.in_leader(std::move(body)); }
  Block play(Block role) { return are_alone_ ? b_.in_leader(std::move(role)) : role; }

  Block load_step() {
    Block code = free_stage_.wait();
    code += issue(fill());
    code += filled_.advance();
    return code += free_stage_.peek();
  }

  /// Keeps the block alive until the arrivals from others have landed.
  Block load_tail() {
    if (!b_.is_paired && !multicasts_ && b_.percent(75)) return {};
    Block step = free_stage_.wait();
    step += filled_.advance();
    step += free_stage_.peek();
    return {b_.repeat(b_.fresh_variable(), b_.amount(stages_, 1, "wrong length of the tail"), step)};
  }

  Block loader() {
    const Expr steps = steps_ + (b_.errs("loader's trip count") ? b_.pick({-1, 1}) : 0);
    Block code = free_stage_.peek();
    code += tiles_.repeat({b_.repeat(b_.fresh_variable(), steps, load_step())}, 1);
    return play(code += load_tail());
  }

  Block reader() {
    Block step = full_stage_.wait();
    const Block release{arrive(b_.mbarrier(used_.stage() + kEmpty))};
    const bool is_early = b_.errs("early release");
    if (is_early) step += release;
    Block reads =
        b_.consume(b_.tile(used_.stage() * (boxes_ * hopper::kBoxBytes / 4) + b_.modulo(b_.thread(), 128), 4));
    if (!b_.cuts_corner(b_.target.allowances.proxy_fence, "dropped fence after reading")) reads += b_.proxy_fence();
    step += is_early ? reads : used_.in_order(reads, release, "early release");
    step += used_.advance();
    step += full_stage_.peek();
    Block code = full_stage_.peek();
    return code += tiles_.repeat({b_.repeat(b_.fresh_variable(), steps_, step)});
  }

  Block in_even_block(Block body) { return b_.is_paired ? Block{b_.when(b_.is_even_block(), std::move(body))} : body; }

  Expr sums(const Cursor& buffer) const { return memory_.base + (buffers_ == 1 ? Expr(0) : buffer.stage() * spacing_); }

  Block multiply_step(const Expr& step) {
    const Expr stage =
        stages_ > 1 && b_.errs("reads the next stage") ? b_.modulo(used_.stage() + 1, stages_) : used_.stage();
    const OperandA a = boxes_ == 2 ? OperandA{box(stage, 1)} : OperandA{b_.tile(kResidentChunk, 16), true};
    const Block release = memory_.commit(b_.mbarrier(used_.stage() + kEmpty), multicasts_);
    const bool is_early = b_.errs("commit before the product");
    Block products = is_early ? release : Block{};
    for (int slice = b_.pick({1, 1, 2}); slice > 0; --slice)
      products += memory_.multiply(sums(written_), a, box(stage, 0), step);
    Block code = full_stage_.wait();
    code += issue(is_early ? products : used_.in_order(products, release, "early commit"));
    code += used_.advance();
    return code += full_stage_.peek();
  }

  Block acquire_sums() {
    if (!has_epilogue_warps_) return {};
    const Expr parity = b_.errs("wrong parity for empty sums") ? written_.phase() : written_.phase() ^ 1;
    Block code = b_.unless_dropped(b_.wait(b_.mbarrier(written_.stage() + kSumsEmpty), parity), "wait for empty sums");
    return code += b_.fence("after");
  }

  Block publish_sums() {
    Block code = issue(memory_.commit(b_.mbarrier(written_.stage() + kSumsFull)));
    return code += written_.advance();
  }

  /// As in CUTLASS, the wait for the last sums to be read may stand in for the closing barrier.
  Block multiply_tail() {
    if (!frees_after_tail_) return {};
    Block step = acquire_sums();
    return {
        b_.repeat(b_.fresh_variable(), b_.amount(buffers_, 1, "wrong tail of the sums"), step += written_.advance())};
  }

  Block multiplier() {
    const Expr step = b_.fresh_variable();
    Block tile = acquire_sums();
    tile += b_.repeat(step, steps_, multiply_step(step));
    Block code = in_even_block(full_stage_.peek());
    code += tiles_.repeat(in_even_block(tile += publish_sums()));
    return play(code += multiply_tail());
  }

  /// One warp loads and multiplies in one loop, whose first trips only load.
  Block folded() {
    const int ahead = b_.errs("loads too far ahead") ? stages_ : b_.between(1, stages_ - 1);
    const int start = b_.percent(50) ? -ahead : 0;
    const Expr trip = b_.fresh_variable();
    const Expr loaded = trip + -start, multiplied = trip + (-start - ahead);
    Block body{b_.when(loaded < steps_, load_step())};
    body += b_.when(b_.amount(1, 1, "multiplies from the wrong trip") - 1 <= multiplied,
                    in_even_block(multiply_step(multiplied)));
    Block tile = in_even_block(acquire_sums());
    tile += b_.loop(trip, start, multiplied < steps_, trip + 1, body);
    tile += in_even_block(publish_sums());
    Block code = free_stage_.peek();
    code += in_even_block(full_stage_.peek());
    code += tiles_.repeat(tile, 1);
    code += load_tail();
    return play(code += multiply_tail());
  }

  Block release_sums() {
    const Place empty = b_.mbarrier(read_.stage() + kSumsEmpty);
    const bool is_remote = b_.is_paired && !b_.errs("peer releases its own sums");
    const Block arrival{is_remote ? b_.arrive_in_even_block(empty) : arrive(empty)};
    Block code = b_.fence("before");
    if (!releases_by_warp_) return code += arrival;
    if (!b_.target.allowances.converged_lanes || b_.percent(50)) code += warp_barrier();
    return code += b_.in_leader(arrival);
  }

  Block epilogue_tile() {
    const Expr parity = b_.errs("wrong parity for full sums") ? read_.phase() ^ 1 : read_.phase();
    Block code = b_.unless_dropped(b_.wait(b_.mbarrier(read_.stage() + kSumsFull), parity), "wait for full sums");
    code += b_.fence("after");
    code += memory_.load(sums(read_) + b_.below(memory_.sum_columns() / 8) * 8, 8);
    if (!has_epilogue_warps_) return code += memory_.await(false);
    const bool is_early = b_.errs("sums released before the wait");
    if (is_early) code += release_sums();
    code += memory_.await(false);
    if (!is_early) code += release_sums();
    return code += read_.advance();
  }

  Builder& b_;
  const bool has_products_ = b_.is_paired || b_.percent(80);
  const bool multicasts_ = b_.target.cluster == 2 && !b_.is_paired && has_products_;
  const bool folds_ = has_products_ && b_.percent(b_.threads == 64 ? 60 : 20);
  const bool has_epilogue_warps_ = has_products_ && readers() > 0 && b_.percent(75);
  const bool dispatches_ = has_epilogue_warps_ && !folds_ && b_.target.cluster == 1 && b_.percent(20);
  const bool frees_after_tail_ = has_epilogue_warps_ && !dispatches_ && b_.target.cluster == 1 && b_.percent(30);
  const bool releases_by_warp_ = b_.percent(40);
  const int stages_ = b_.pick({2, 2, 2, 2, 2, 3, 3, 3, 4, 4, 5, 6, kMaxStages});
  /// With multicast each block loads one, or its commits could run a phase ahead of the other's.
  const int boxes_ = multicasts_ ? 2 : b_.between(1, 2);
  const Tiles tiles_{b_,
                     static_cast<Tiles::Schedule>(has_epilogue_warps_ || !has_products_ ? b_.pick({0, 1, 1, 2}) : 0)};
  const bool are_alone_ = tiles_.schedule != Tiles::Schedule::Stolen && !frees_after_tail_ && b_.percent(60);
  const int buffers_ = tiles_.schedule == Tiles::Schedule::Single ? 1 : b_.between(1, 2);
  TensorMemory memory_{b_, 2 * kRegionColumns,
                       frees_after_tail_ ? workers() - 1 : (dispatches_ ? 2 : b_.below(b_.threads / 32))};
  const int spacing_ = memory_.sum_columns() - (buffers_ > 1 && has_products_ && b_.errs("sums overlap") ? 8 : 0);
  const Expr steps_ = b_.fresh_variable();
  const Cursor filled_{b_, stages_};
  const Cursor used_{b_, stages_};
  const Cursor written_{b_, buffers_};
  const Cursor read_{b_, buffers_};
  const Waiter free_stage_{b_, filled_, kEmpty, true, "an empty stage"};
  const Waiter full_stage_{b_, used_, kFull, false, "a full stage"};
};

}  // namespace

Block pipeline(Builder& builder) { return Gemm(builder).build(); }

}  // namespace syncprove::fuzz::blackwell
