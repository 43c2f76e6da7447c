// Copies a contiguous span into shared memory by the widest way the two addresses allow. Unlike a tile, the
// destination has no spare room: nothing outside it is written, not even for a moment.
#pragma once

#include "bytes.h"

namespace syncprove::detail {

// Source chunks that landed `shift` bytes too high in the destination. The last of them only feeds the one before,
// and its final contents wait in registers meanwhile, one byte for each of the first sixteen threads.
struct StagedChunks {
  int first_byte;
  int count;
  unsigned shift;
  Piece<1> held;
};

// `Unit` is the alignment of the elements. `Alignment` is what is known of both addresses, at least `Unit`.
template <class Isa, class Team, int Unit, int Alignment>
class SpanCopy {
  static_assert(Team::kSize >= kChunk, "a team has at least 16 threads");

 public:
  static constexpr bool kMayRealign = Alignment < 4;

  // Fills `size` bytes: the first `available` from the source, the rest with zeros.
  SYNCPROVE_DEVICE SpanCopy(const Team& team, char* destination, int size, const char* source, int available)
      : team_(team), destination_(destination), source_(source), size_(size), available_(available) {}

  // If the result's count is not zero, realign_span must run once the copies have landed.
  template <class Barrier>
  SYNCPROVE_DEVICE StagedChunks start(Barrier& barrier) const {
    if (congruent<kChunk>()) {
      start_congruent<kChunk>(barrier);
    } else if (congruent<8>()) {
      start_congruent<8>(barrier);
    } else if (congruent<4>()) {
      start_congruent<4>(barrier);
    } else {
      return start_covering();
    }
    return {};
  }

 private:
  SYNCPROVE_DEVICE unsigned distance() const { return low_bits(source_) - Isa::shared_bits(destination_); }

  template <int Width>
  SYNCPROVE_DEVICE bool congruent() const {
    return Alignment >= Width || distance() % Width == 0;
  }

  template <int Width>
  SYNCPROVE_DEVICE int bytes_to_boundary() const {
    return Alignment >= Width ? 0 : (0U - Isa::shared_bits(destination_)) % Width;
  }

  template <int Width, class Barrier>
  SYNCPROVE_DEVICE void start_congruent(Barrier& barrier) const {
    const int head = clamp(bytes_to_boundary<Width>(), 0, size_);
    const int tail = size_ - (size_ - head) % Width;
    int begin = head;
    if constexpr (kIsBarrier<Barrier> && Isa::kHasBulkCopy && Width == kChunk) {
      const int bulk = (available_ - head) / kChunk * kChunk;
      if (bulk > 0) {
        Isa::prepare_bulk(team_, barrier, bulk);
        if (team_.rank() == 0) Isa::copy_bulk(destination_ + head, source_ + head, bulk, barrier);
        begin += bulk;
      }
    }
    start_pieces<Width>(begin, tail, 0);
    load_range(0, head);
    load_range(tail, size_);
  }

  SYNCPROVE_DEVICE StagedChunks start_covering() const {
    const int shift = distance() % kChunk;
    int head = bytes_to_boundary<kChunk>();
    if (head < shift) head += kChunk;  // The first covering chunk must not start before the source.
    const int count = (size_ - head) / kChunk;
    if (count < 2) {
      load_range(0, size_);
      return {};
    }
    const int tail = head + count * kChunk;
    start_pieces<kChunk>(head, tail, shift);
    const Piece<1> held = team_.rank() < kChunk ? load_or_zero<1>(tail - kChunk + team_.rank()) : Piece<1>{};
    load_range(0, head);
    load_range(tail, size_);
    return {head, count, static_cast<unsigned>(shift), held};
  }

  template <int Width>
  SYNCPROVE_DEVICE void start_pieces(int begin, int end, int shift) const {
    for (int round = begin; round < end; round += Team::kSize * Width) {
      const int byte = round + team_.rank() * Width;
      if (byte >= end) continue;
      copy_clipped<Isa, Width, Unit>(destination_ + byte, source_ + byte - shift, available_ - byte + shift, false);
    }
  }

  template <int Width>
  SYNCPROVE_DEVICE Piece<Width> load_or_zero(int byte) const {
    return byte < available_ ? Isa::template load<Width>(source_ + byte) : Piece<Width>{};
  }

  SYNCPROVE_DEVICE void load_range(int begin, int end) const {
    SYNCPROVE_UNROLL(1)
    for (int byte = begin + team_.rank() * Unit; byte < end; byte += Team::kSize * Unit) {
      Isa::store(destination_ + byte, load_or_zero<Unit>(byte));
    }
  }

  const Team& team_;
  char* destination_;
  const char* source_;
  int size_;
  int available_;
};

// Moves the staged chunks down, in place. Rounds ascend, so none reads what an earlier one wrote.
template <class Isa, class Team>
SYNCPROVE_DEVICE void realign_span(const Team& team, char* destination, const StagedChunks& staged) {
  char* first = destination + staged.first_byte;
  const int last = staged.count - 1;
  for (int round = 0; round < last; round += Team::kSize) {
    const int index = round + team.rank();
    char* chunk = first + index * kChunk;
    Chunk moved = {};
    if (index < last) {
      moved = realign(Isa::template load<kChunk>(chunk), Isa::template load<kChunk>(chunk + kChunk), staged.shift);
    }
    team.sync();
    if (index < last) Isa::store(chunk, moved);
  }
  if (team.rank() < kChunk) Isa::store(first + last * kChunk + team.rank(), staged.held);
}

}  // namespace syncprove::detail
