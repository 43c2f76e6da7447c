#include "fuzz/blackwell/idioms.h"
#include "fuzz/blackwell/tensor_memory.h"
#include "fuzz/blackwell/tiles.h"

namespace syncprove::fuzz::blackwell {
namespace {

constexpr int kRegions = 3;

class Rounds {
 public:
  explicit Rounds(Builder& builder) : b_(builder) {}

  Block build() {
    b_.idiom = "rounds";
    b_.add_ring(kSumsFull, 1, hands_over_ ? 2 : 1, "commits");
    Block code = memory_.start();
    Block body;
    Step previous = Step::Refill;
    for (int count = b_.between(2, 4); count > 0; --count) {
      const Step step = b_.pick({Step::Store, Step::Load, Step::Load, Step::Product, Step::Product, Step::Refill});
      if (needs_meeting(previous, step) || b_.percent(25)) body += b_.meet(b_.is_paired, "barrier between rounds");
      body += round(step);
      previous = step;
    }
    code += tiles_.repeat(body, equal(b_.warp, 0));
    code += b_.meet(b_.target.cluster > 1, "closing barrier");
    return code += memory_.free();
  }

 private:
  enum class Step : uint8_t { Store, Load, Product, Refill };

  bool needs_meeting(Step previous, Step next) const {
    const auto stays_in_warp = [&](Step step) { return step <= Step::Load && b_.threads <= 128; };
    if (previous == Step::Product && all_await_products_ && !has_bystanders_) return next == Step::Product;
    return !stays_in_warp(previous) || !stays_in_warp(next);
  }

  Expr region(int index) const { return memory_.base + index % kRegions * memory_.sum_columns(); }
  /// The next region, which by mistake reaches back into this one.
  Expr region_after(int index) {
    return index % kRegions + 1 < kRegions && b_.errs("columns overlap") ? region(index + 1) - b_.pick({1, 8})
                                                                         : region(index + 1);
  }

  Block round(Step step) {
    const int index = b_.pick({0, 0, 0, 1, 1, 2});
    if (step == Step::Product) return product(index);
    if (step == Step::Refill) return refill();
    return move_rows(region(index), step == Step::Store);
  }

  /// Warps four apart have the same lanes, so they share out the columns.
  Block move_rows(const Expr& address, bool stores) {
    const bool splits = b_.threads > 128 && !(stores && b_.errs("warps four apart store the same columns"));
    const Expr own = splits ? address + (b_.warp >> 2) * 8 : address;
    const int columns = b_.threads > 128 ? 8 : b_.pick({8, 16});
    Block code = stores ? memory_.store(own, columns) : memory_.load(own, columns);
    return code += memory_.await(stores);
  }

  Block refill() {
    const int bytes = 2 * kOperandBytes;
    Block code;
    if (b_.percent(40)) {
      const int start = b_.below(2) * kOperandBytes / 8;
      code += b_.when(
          equal(b_.thread(), b_.below(b_.threads)),
          {assembly("st.bulk.weak.shared::cta [$0], " + std::to_string(kOperandBytes) + ", 0;", {b_.tile(start, 8)})});
    } else {
      code += b_.when(b_.thread() < bytes / 16, {store(b_.tile(b_.thread(), 16), variable(0))});
    }
    return code += b_.unless_dropped(b_.proxy_fence(), "fence after filling");
  }

  Block in_issuer(int warp, Block body, bool by_number = false) {
    const Block code = b_.in_leader_of({32 * warp}, std::move(body), by_number);
    return b_.is_paired && !b_.errs("both blocks issue") ? Block{b_.when(b_.is_even_block(), code)} : code;
  }

  Block product(int index) {
    const Place operand_b = b_.tile(0, 16), operand_a = b_.tile(kOperandBytes / 16, 16);
    const bool reads_columns = b_.percent(40);
    const OperandA a = reads_columns ? OperandA{.address = region(index + 2)} : OperandA{operand_a};
    int issuer = b_.below(b_.threads / 32);
    const Place done = b_.mbarrier(kSumsFull);
    Block issue;
    const Block fill = reads_columns && b_.percent(50) ? Block{memory_.copy(a.address, operand_a)} : Block{};
    const bool fills_late = !fill.empty() && b_.errs("copy after the product");
    if (!fills_late) issue += fill;
    issue += memory_.multiply(region(index), a, operand_b, 0);
    if (fills_late) issue += fill;

    Block code;
    if (hands_over_ || b_.percent(40)) {
      // Another thread may continue the pipeline, but its commit does not cover the first one's operations.
      if (hands_over_) {
        code += in_issuer(issuer, issue += memory_.commit(done));
        issue.clear();
        code += b_.meet(false, "barrier between products");
        issuer = (issuer + 1) % (b_.threads / 32);
      }
      const bool shifts = index + 1 < kRegions && b_.errs("second product shifted");
      issue += memory_.multiply(region(index) + (shifts ? 8 : 0), a, operand_b, 1);
    }
    if (b_.percent(50)) {
      code += in_issuer(issuer, issue += memory_.commit(done));
    } else {
      code += in_issuer(issuer, issue);
      const bool by_number =
          b_.elects && b_.cuts_corner(b_.target.allowances.elected_lane, "lane 0 commits for the elected lane");
      code += in_issuer(b_.errs("another warp commits") ? (issuer + 1) % (b_.threads / 32) : issuer,
                        memory_.commit(done), by_number);
    }
    if (has_bystanders_) code += beside_product(index);
    const Block wait = b_.unless_dropped(b_.wait(done, parity_), "wait for the product");
    code += all_await_products_ ? wait : Block{b_.when(equal(b_.warp, 0), wait)};
    code += b_.fence("after");
    return code += b_.unless_dropped({assign(parity_, parity_ ^ 1)}, "flip of the parity");
  }

  /// Uses what the product in flight leaves alone: other columns, or the lanes that 64 rows do not fill.
  Block beside_product(int index) {
    if (memory_.rows_in_block() == 128 || b_.is_paired) return move_rows(region_after(index), b_.percent(50));
    Block code = memory_.load(region(index), 8, b_.errs("wrong half of the lanes") ? 0 : 1);
    return code += memory_.await(false);
  }

  Builder& b_;
  TensorMemory memory_{b_, kRegions*(b_.is_paired ? kRegionColumns : kRegionColumns / 2), b_.below(b_.threads / 32)};
  const Tiles tiles_{b_, static_cast<Tiles::Schedule>(b_.pick({0, 0, 0, 1, 1, 2}))};
  const bool all_await_products_ = b_.percent(75);
  const bool hands_over_ = !b_.is_paired && b_.percent(12);
  const bool has_bystanders_ = b_.percent(40);
  const Expr parity_ = b_.fresh_variable();
};

}  // namespace

Block tensor_rounds(Builder& builder) { return Rounds(builder).build(); }

}  // namespace syncprove::fuzz::blackwell
