// Runs the copy algorithms themselves, without a GPU, at every alignment.
#include <gtest/gtest.h>

#include <algorithm>

#include "model.h"
#include "syncprove/async_copy/detail/span_copy.h"
#include "syncprove/async_copy/detail/tile_copy.h"

namespace syncprove::detail {
namespace {

using model::Isa;
using model::Machine;
using model::Team;
using model::Way;
using Ways = std::set<Way>;

// Leaves room before the source for tiles that hang over its top and left.
constexpr int kSourceStart = 2048;

struct TileCase {
  int element, offset, rows, cols, stride, row, col;
  bool has_slack = false;
};

class CopyModel : public testing::Test {
 protected:
  template <int Unit, class Barrier>
  void copy_span(int to, int from, int size, int available) {
    machine.reset();
    std::fill_n(&machine.writable[to], size, true);
    std::fill_n(&machine.readable[kSourceStart + from], available, true);
    char* destination = &machine.shared[to];
    const char* source = &machine.global[kSourceStart + from];
    machine.run([&] {
      const Team team;
      Barrier barrier;
      const StagedChunks staged =
          SpanCopy<Isa, Team, Unit, Unit>(team, destination, size, source, available).start(barrier);
      machine.wait();
      Team::sync();
      if (staged.count != 0) realign_span<Isa>(team, destination, staged);
    });
    for (int i = 0; i < size; ++i) machine.check(destination[i] == (i < available ? source[i] : 0), "wrong byte");
  }

  template <int Unit, class Barrier>
  void sweep_spans() {
    for (int offsets = 0; offsets < 256; ++offsets) {
      const int to = offsets / 16, from = offsets % 16;
      if (to % Unit != 0 || from % Unit != 0) continue;
      for (const int bytes : {0, 1, 15, 16, 33, 48, 63, 79, 301, 560}) {
        for (const int missing : {0, 1, 18, 290}) {
          const int size = bytes / Unit * Unit, available = std::max(bytes - missing, 0) / Unit * Unit;
          copy_span<Unit, Barrier>(to, from, size, available);
          ASSERT_EQ(machine.fault, "") << available << " of " << size << " bytes from +" << from << " to +" << to;
        }
      }
    }
  }

  template <class Layout, int Unit, class Barrier = NoBarrier, int Alignment = Unit, class Instructions = Isa>
  void copy_tile(const TileCase& c) {
    machine.reset();
    std::fill_n(machine.writable.begin(), Layout::kBytes, true);
    const int first = kSourceStart + c.offset, pitch = c.stride * c.element, row_bytes = c.cols * c.element;
    for (int row = 0; row < c.rows; ++row) std::fill_n(&machine.readable[first + row * pitch], row_bytes, true);
    machine.readable[first + (c.rows - 1) * pitch + row_bytes + 15] = c.has_slack;
    const Window window =
        make_window(&machine.global[first], c.element, c.rows, c.cols, c.stride, c.row, c.col, c.has_slack);
    machine.run([&] {
      const Team team;
      Barrier barrier;
      const bool covered =
          TileCopy<Instructions, Team, Layout, Unit, Alignment>(team, machine.shared.data(), window).start(barrier);
      machine.wait();
      Team::sync();
      if (covered) realign_tile<Isa, Layout>(team, machine.shared.data(), window.shifts<kChunk>());
    });
    for (int row = 0; row < Layout::kRows; ++row) {
      const int start = first + (c.row + row) * pitch + c.col * c.element;
      const int shift = Layout::kMisaligned == Misaligned::kKeepShifted ? start % 32 : 0;
      for (int byte = 0; byte < Layout::kRowBytes; ++byte) {
        const int source_byte = c.col * c.element + byte;
        const bool inside = c.row + row >= 0 && c.row + row < c.rows && source_byte >= 0 && source_byte < row_bytes;
        const char expected = inside ? machine.global[start + byte] : '\0';
        machine.check(machine.shared[Layout::offset(row, shift + byte)] == expected, "wrong byte");
      }
    }
  }

  // Each matrix is wider than the tile, except the last, so that the interior and every edge occur.
  template <class Layout, int Unit, class Barrier = NoBarrier, class Instructions = Isa>
  void sweep_tiles(int element) {
    const int chunk = 16 / element, wide = (Layout::kRowBytes + 80) / element;
    const std::pair<int, int> origins[] = {
        {0, 0},        {1, 2 * chunk}, {0, 1}, {-2, -1}, {0, -2 * chunk}, {0, -2 * chunk - 1}, {3, 5 * chunk + 1},
        {0, wide + 2}, {30, 0}};
    const std::pair<int, int> widths[] = {
        {wide, wide}, {wide - 1, wide}, {wide + 1, wide + 1}, {wide, wide + 2}, {wide, wide + 4}, {wide, wide + 8},
        {1, 3}};
    for (int offset = 0; offset < 32; offset += Unit) {
      for (const auto& [cols, stride] : widths) {
        for (const auto& [row, col] : origins) {
          copy_tile<Layout, Unit, Barrier, Unit, Instructions>(
              {element, offset, Layout::kRows + 1, cols, stride, row, col});
          ASSERT_EQ(machine.fault, "") << element << "-byte elements at +" << offset << ", " << cols << " columns "
                                       << stride << " apart, origin " << row << ", " << col;
        }
      }
    }
  }

  // The instructions that fill a tile in the middle of a matrix of 2-byte elements.
  template <class Layout, class Barrier = NoBarrier>
  Ways ways_at(int offset, int stride) {
    copy_tile<Layout, 2, Barrier>({2, offset, 8, 64, stride, 0, 16});
    return machine.ways;
  }

  Machine machine;
};

TEST_F(CopyModel, SpansAtEveryPairOfOffsets) {
  sweep_spans<1, NoBarrier>();
  sweep_spans<1, model::Barrier>();
  sweep_spans<2, NoBarrier>();
  sweep_spans<4, model::Barrier>();
  sweep_spans<16, NoBarrier>();
}

TEST_F(CopyModel, PaddedTilesAtEveryOffset) {
  for (const int element : {1, 2, 4, 8, 16}) sweep_tiles<PaddedLayout<5, 64>, 1, model::Barrier>(element);
  sweep_tiles<PaddedLayout<7, 48>, 1>(1);
  sweep_tiles<PaddedLayout<19, 16>, 2>(2);
  sweep_tiles<PaddedLayout<9, 128>, 2>(2);
  sweep_tiles<PaddedLayout<5, 96>, 4>(4);
  sweep_tiles<PaddedLayout<5, 32>, 16>(16);
}

TEST_F(CopyModel, ShiftedTilesAtEveryOffset) {
  for (const int element : {1, 2, 4, 8, 16}) sweep_tiles<ShiftedLayout<10, 32>, 1, model::Barrier>(element);
  sweep_tiles<ShiftedLayout<1, 512>, 2>(2);
  sweep_tiles<ShiftedLayout<17, 16>, 8>(8);
  sweep_tiles<StripedLayout<16, 32, 16>, 2, model::Barrier>(2);
}

TEST_F(CopyModel, SwizzledTilesAtEveryOffset) {
  sweep_tiles<SwizzledLayout<8, 32>, 1>(1);
  sweep_tiles<SwizzledLayout<9, 64>, 4, model::Barrier>(4);
  sweep_tiles<SwizzledLayout<10, 128>, 2>(2);
}

// On sm_75 a piece is read wholly or not at all.
TEST_F(CopyModel, TilesWithoutCpAsync) {
  sweep_tiles<PaddedLayout<7, 48>, 1, NoBarrier, model::IsaWithoutCpAsync>(1);
  sweep_tiles<ShiftedLayout<10, 32>, 2, NoBarrier, model::IsaWithoutCpAsync>(2);
}

TEST_F(CopyModel, AlignedOriginBeforeAMisalignedRow) {
  for (int lead = 0; lead < 16; ++lead) {
    copy_tile<SwizzledLayout<8, 128>, 2, NoBarrier, 16>({2, 2 * lead, 7, 61, 80, 0, -lead});
    EXPECT_EQ(machine.fault, "") << lead;
  }
}

TEST_F(CopyModel, GranulesWiderThanTheElements) {
  for (const int col : {-40, -8, 0, 16, 40}) {
    copy_tile<SwizzledLayout<8, 64>, 16>({2, 16, 7, 40, 48, 1, col});
    EXPECT_EQ(machine.fault, "") << col;
    copy_tile<PaddedLayout<8, 64>, 4>({2, 4, 7, 38, 42, 1, col + 2});
    EXPECT_EQ(machine.fault, "") << col;
  }
}

TEST_F(CopyModel, TilesTakeTheWidestWay) {
  using Padded = PaddedLayout<4, 32>;
  EXPECT_EQ((ways_at<Padded, model::Barrier>(0, 64)), Ways{Way::kBulk});
  EXPECT_EQ(ways_at<Padded>(0, 64), Ways{Way::kAsync16});
  EXPECT_EQ((ways_at<Padded, model::Barrier>(8, 64)), Ways{Way::kAsync8});
  EXPECT_EQ(ways_at<Padded>(0, 66), Ways{Way::kAsync4});
  EXPECT_EQ(ways_at<Padded>(0, 65), Ways{Way::kAsync16});
  EXPECT_EQ((ways_at<ShiftedLayout<4, 32>>(4, 66)), Ways{Way::kAsync16});
  EXPECT_EQ((ways_at<SwizzledLayout<4, 32>>(2, 64)), Ways{Way::kLoad});
}

TEST_F(CopyModel, SpansTakeTheWidestWay) {
  const auto ways = [&](int to, int from) {
    copy_span<1, model::Barrier>(to, from, 256, 256);
    return machine.ways;
  };
  EXPECT_EQ(ways(0, 0), Ways{Way::kBulk});
  EXPECT_EQ(ways(3, 3), (Ways{Way::kBulk, Way::kLoad}));
  EXPECT_EQ(ways(0, 8), Ways{Way::kAsync8});
  EXPECT_EQ(ways(8, 4), Ways{Way::kAsync4});
  EXPECT_EQ(ways(0, 1), (Ways{Way::kAsync16, Way::kLoad}));
}

TEST_F(CopyModel, APieceThatTheSourceEndsInTakesOrdinaryLoads) {
  copy_span<1, NoBarrier>(8, 0, 64, 51);
  EXPECT_EQ(machine.ways, (Ways{Way::kAsync8, Way::kLoad}));
  copy_tile<SwizzledLayout<4, 32>, 2>({2, 0, 4, 11, 16, 0, 0});
  EXPECT_EQ(machine.ways, (Ways{Way::kAsync16, Way::kLoad}));
  EXPECT_EQ(machine.fault, "");
}

TEST_F(CopyModel, RowsThatTheBufferOutlastsEndAsynchronously) {
  copy_tile<SwizzledLayout<4, 32>, 2>({2, 0, 4, 11, 16, 0, 0, true});
  EXPECT_EQ(machine.ways, (Ways{Way::kAsync16}));
  EXPECT_EQ(machine.fault, "");
  copy_tile<SwizzledLayout<4, 32>, 2>({2, 0, 5, 11, 16, 0, 0});
  EXPECT_EQ(machine.ways, (Ways{Way::kAsync16}));
  EXPECT_EQ(machine.fault, "");
}

TEST_F(CopyModel, ALeftEdgeLeavesTheRestAsynchronous) {
  copy_tile<SwizzledLayout<4, 128>, 2, NoBarrier, 16>({2, 6, 4, 50, 208, 0, -3});
  EXPECT_EQ(machine.ways, (Ways{Way::kAsync16, Way::kLoad}));
  copy_tile<SwizzledLayout<4, 128>, 2, NoBarrier, 16>({2, 6, 4, 201, 208, 0, -3});
  EXPECT_EQ(machine.ways, (Ways{Way::kAsync16, Way::kLoad}));
  EXPECT_EQ(machine.fault, "");
}

TEST_F(CopyModel, TheModelRejectsAnAsyncCopyThatTheSourceEndsIn) {
  machine.reset();
  std::fill_n(machine.writable.begin(), 16, true);
  std::fill_n(machine.readable.begin(), 6, true);
  machine.run([&] {
    if (Team::rank() == 0) Isa::copy_async_prefix<16>(machine.shared.data(), machine.global.data(), 6);
  });
  EXPECT_EQ(machine.fault, "piece ends outside the buffer");
}

TEST_F(CopyModel, UnalignedLoadsTouchOnlyTheWordsTheyNeed) {
  for (int offset = 0; offset < 16; ++offset) {
    machine.reset();
    std::copy_n(machine.global.begin(), 64, machine.shared.begin());
    const int begin = offset + 4, end = begin + 12;
    std::fill(&machine.writable[begin / 4 * 4], &machine.writable[(end + 3) / 4 * 4], true);
    unsigned words[3];
    machine.run([&] { load_words<Isa>(words, &machine.shared[offset], 1); });
    EXPECT_EQ(machine.fault, "");
    EXPECT_EQ(std::memcmp(words, &machine.shared[begin], sizeof(words)), 0) << offset;
  }
}

TEST(Layout, SwizzlesAreThoseOfThePtxManual) {
  const auto manual = [](unsigned address, unsigned width) {
    return address ^ ((address >> 7) & (width / 16 - 1)) << 4;
  };
  for (unsigned address = 0; address < 2048; ++address) {
    ASSERT_EQ((SwizzledLayout<64, 32>::offset(address / 32, address % 32)), manual(address, 32));
    ASSERT_EQ((SwizzledLayout<32, 64>::offset(address / 64, address % 64)), manual(address, 64));
    ASSERT_EQ((SwizzledLayout<16, 128>::offset(address / 128, address % 128)), manual(address, 128));
  }
}

TEST_F(CopyModel, TheModelCatchesWhatItClaimsTo) {
  const auto fault_of = [&](const std::function<void()>& body) {
    machine.reset();
    machine.fault.clear();
    std::fill_n(machine.writable.begin(), 64, true);
    machine.run(body);
    return machine.fault;
  };
  char* shared = machine.shared.data();
  EXPECT_EQ(fault_of([&] { Isa::load<1>(machine.global.data()); }), "read outside the source");
  EXPECT_EQ(fault_of([&] { Isa::load<4>(shared + 2); }), "misaligned access");
  EXPECT_EQ(fault_of([&] { Isa::store(shared + 64, Piece<1>{}); }), "access outside the destination");
  EXPECT_EQ(fault_of([&] { Isa::store(shared, Piece<1>{}); }), "access races with a write");
  EXPECT_EQ(fault_of([&] { Isa::copy_async_or_zero<4>(shared, machine.global.data(), false); }),
            "access to a copy in flight");
}

}  // namespace
}  // namespace syncprove::detail
