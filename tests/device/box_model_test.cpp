// Runs the copies from a mapped matrix without a GPU. Unlike compute-sanitizer, the model sees every byte that a map
// holds.
#include <gtest/gtest.h>

#include <algorithm>

#include "model.h"

namespace syncprove::detail {
namespace {

using model::Isa;
using model::Machine;
using model::Team;

constexpr int kSourceStart = 1024;

// In elements, but for `offset`.
struct BoxCase {
  int offset, rows, cols, stride, row_step, row, col;
};

template <class Layout, int Unit, int Blocks>
class MappedTile {
 public:
  MappedTile(Machine& machine, const BoxCase& c) : machine_(machine), c_(c) {
    using Cut = Boxes<Layout, Blocks>;
    machine.reset();
    std::fill_n(machine.writable.begin(), Layout::kBytes, true);
    for (int row = 0; row < c.rows; ++row) std::fill_n(&machine.readable[index(row, 0)], c.cols * Unit, true);
    for (int i = 0; i < stripes(); ++i) {
      maps_.push_back({make_stripe(&machine.global[index(0, 0)], c.rows, c.cols * Unit, c.stride * Unit, i, stripes()),
                       Unit, Cut::kRows, Cut::kRowBytes, Layout::kContiguousRows ? 0 : Layout::kRowBytes - kChunk});
    }
  }

  bool is_reached() const {
    return std::ranges::all_of(maps_, [&](const model::Map& map) {
      return map.stripe.can_be_mapped() && (map.stripe.head == 0 || c_.col * Unit >= map.stripe.head);
    });
  }

  bool fits_chunks() const { return Layout::kCover > 0 || origin().is_aligned(); }

  // Each block's share lands in every block, so all shares together make one block's tile.
  void copy_boxes() {
    for (machine_.block = 0; machine_.block < Blocks; ++machine_.block) {
      machine_.run([&] {
        model::Barrier barrier;
        start_boxes<Isa, Layout, Unit, Blocks>(Team(), machine_.shared.data(), origin(), maps_.data(), barrier);
        machine_.wait();
      });
    }
    compare();
  }

  void copy_chunks() {
    const int first = c_.row & (c_.row_step - 1);
    const Window window =
        make_window(&machine_.global[index(first, 0)], Unit, (c_.rows - first + c_.row_step - 1) / c_.row_step, c_.cols,
                    c_.stride * c_.row_step, (c_.row - first) / c_.row_step, c_.col);
    machine_.run([&] {
      start_whole_chunks<Isa, Layout>(Team(), machine_.shared.data(), window);
      machine_.wait();
      Team::sync();
      load_row_ends<Isa, Layout, Unit>(Team(), machine_.shared.data(), window);
    });
    compare();
  }

 private:
  int stripes() const { return Layout::kStripes * c_.row_step; }
  int index(int row, int col) const { return kSourceStart + c_.offset + (row * c_.stride + col) * Unit; }

  BoxOrigin origin() const {
    return {low_bits(&machine_.global[index(0, 0)]), static_cast<unsigned>(c_.stride * Unit), c_.row, c_.col * Unit,
            exponent(stripes())};
  }

  void compare() {
    for (int i = 0; i < Layout::kRows; ++i) {
      const int row = c_.row + i * c_.row_step, start = index(row, c_.col);
      const int shift = Layout::kCover > 0 ? start & (kSector - 1) : 0;
      for (int byte = 0; byte < Layout::kRowBytes; ++byte) {
        const int source_byte = c_.col * Unit + byte;
        const bool inside = row >= 0 && row < c_.rows && source_byte >= 0 && source_byte < c_.cols * Unit;
        const char expected = inside ? machine_.global[start + byte] : '\0';
        machine_.check(machine_.shared[Layout::offset(i, shift + byte)] == expected, "wrong byte");
      }
    }
  }

  Machine& machine_;
  BoxCase c_;
  std::vector<model::Map> maps_;
};

template <class Layout, int Unit, int Blocks = 1>
void sweep(int row_step = 1) {
  constexpr int kWide = (Layout::kRowBytes + 32) / Unit, kPerChunk = kChunk / Unit;
  Machine machine;
  int by_boxes = 0, by_chunks = 0;
  for (int offset = 0; offset < kSector; offset += Unit) {
    for (const auto& [cols, stride] :
         {std::pair{kWide, kWide}, {kWide + 1, kWide + 1}, {kWide - 3, kWide + 2}, {1, 3}}) {
      for (int col = -kPerChunk - 1; col <= cols; ++col) {
        const BoxCase c = {offset, Layout::kRows * row_step + 1, cols, stride, row_step, col % 3 * 2, col};
        MappedTile<Layout, Unit, Blocks> tile(machine, c);
        if (!tile.fits_chunks()) continue;
        if (tile.is_reached()) {
          tile.copy_boxes();
          ++by_boxes;
        }
        tile.copy_chunks();
        ++by_chunks;
        ASSERT_EQ(machine.fault, "") << "at +" << offset << ", " << cols << " columns " << stride << " apart, from "
                                     << col;
      }
    }
  }
  EXPECT_GT(by_boxes, 0);
  EXPECT_GT(by_chunks, by_boxes);
}

TEST(BoxModel, StripedTilesAtEveryOffsetAndColumn) {
  sweep<StripedLayout<16, 32, 16>, 2>();
  sweep<StripedLayout<24, 64, 8>, 4, 2>();
  sweep<StripedLayout<8, 96, 4>, 8>();
}

TEST(BoxModel, SwizzledTilesAtEveryOffsetAndColumn) {
  sweep<SwizzledLayout<4, 32>, 1>(16);
  sweep<SwizzledLayout<5, 64>, 2>(8);
  sweep<SwizzledLayout<16, 128>, 4, 2>();
}

TEST(BoxModel, AMapStartsAndEndsInsideItsRows) {
  alignas(16) const std::array<char, 64> bytes{};
  const Stripe stripe = make_stripe(&bytes[2], 20, 42, 42, 1, 16);
  EXPECT_EQ(stripe.start, &bytes[48]);
  EXPECT_EQ(stripe.row_bytes, 38);
  EXPECT_EQ(stripe.rows, 2);
  EXPECT_TRUE(stripe.can_be_mapped());
  EXPECT_FALSE(make_stripe(&bytes[2], 20, 14, 42, 0, 16).can_be_mapped());
  EXPECT_FALSE(make_stripe(&bytes[2], 1, 42, 42, 1, 16).can_be_mapped());
  EXPECT_FALSE(make_stripe(&bytes[2], 20, 42, 42, 0, 1).can_be_mapped());
}

}  // namespace
}  // namespace syncprove::detail
