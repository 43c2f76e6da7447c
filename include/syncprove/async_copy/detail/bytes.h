// Byte arithmetic under every copy.
//
// The .h files of this folder are plain C++17. They reach memory only through an `Isa` parameter, which is
// detail::Ptx on the device and a checking model in the host tests.
#pragma once

#ifdef __CUDACC__
#define SYNCPROVE_DEVICE __device__ __forceinline__
#else
#define SYNCPROVE_DEVICE inline
#endif

#ifdef __CUDA_ARCH__
#define SYNCPROVE_PRAGMA(text) _Pragma(#text)
#define SYNCPROVE_UNROLL(...) SYNCPROVE_PRAGMA(unroll __VA_ARGS__)
#else
#define SYNCPROVE_UNROLL(...)
#endif

namespace syncprove::detail {

// The widest cp.async, and the granule of bulk copies.
inline constexpr int kChunk = 16;
// What L2 delivers. cp.async fetches a sector twice unless its two chunks land in one aligned 32 bytes of shared
// memory.
inline constexpr int kSector = 32;
// Where a tensor copy may start in shared memory.
inline constexpr int kBoxAlignment = 128;

template <int Width>
struct alignas(Width) Piece {
  unsigned words[Width / 4];
};
template <>
struct Piece<2> {
  unsigned short bits;
};
template <>
struct Piece<1> {
  unsigned char bits;
};
using Chunk = Piece<kChunk>;

SYNCPROVE_DEVICE int clamp(int value, int low, int high) {
  const int raised = value < low ? low : value;
  return raised > high ? high : raised;
}

SYNCPROVE_DEVICE constexpr int exponent(int power_of_two) {
  return power_of_two > 1 ? 1 + exponent(power_of_two / 2) : 0;
}

// Enough of an address to tell its alignment.
SYNCPROVE_DEVICE unsigned low_bits(const void* address) {
  return static_cast<unsigned>(reinterpret_cast<unsigned long long>(address));
}

// The four bytes that start `bytes % 4` bytes into the pair (low, high).
SYNCPROVE_DEVICE unsigned funnel(unsigned low, unsigned high, unsigned bytes) {
#ifdef __CUDA_ARCH__
  return __funnelshift_r(low, high, bytes * 8);
#else
  return static_cast<unsigned>((static_cast<unsigned long long>(high) << 32 | low) >> (bytes % 4 * 8));
#endif
}

// The chunk that starts `shift` (0 to 15) bytes into the pair (low, high). Whole words move through two levels of
// selects, because indexing by `shift / 4` would put the array in local memory.
SYNCPROVE_DEVICE Chunk realign(const Chunk& low, const Chunk& high, unsigned shift) {
  unsigned words[8] = {low.words[0],  low.words[1],  low.words[2],  low.words[3],
                       high.words[0], high.words[1], high.words[2], high.words[3]};
  SYNCPROVE_UNROLL()
  for (int i = 0; i < 6; ++i) words[i] = (shift & 8) != 0 ? words[i + 2] : words[i];
  SYNCPROVE_UNROLL()
  for (int i = 0; i < 5; ++i) words[i] = (shift & 4) != 0 ? words[i + 1] : words[i];
  Chunk result;
  SYNCPROVE_UNROLL()
  for (int i = 0; i < 4; ++i) result.words[i] = funnel(words[i], words[i + 1], shift);
  return result;
}

// Reads `Count` words from `shift` (0 to 3) bytes past a word boundary, touching only the words that hold a wanted
// byte.
template <class Isa, int Count>
SYNCPROVE_DEVICE void load_shifted_words(unsigned (&words)[Count], const char* aligned, unsigned shift) {
  unsigned cover[Count + 1];
  SYNCPROVE_UNROLL()
  for (int i = 0; i < Count; ++i) cover[i] = Isa::template load<4>(aligned + 4 * i).words[0];
  cover[Count] = shift != 0 ? Isa::template load<4>(aligned + 4 * Count).words[0] : 0;
  SYNCPROVE_UNROLL()
  for (int i = 0; i < Count; ++i) words[i] = funnel(cover[i], cover[i + 1], shift);
}

template <class Isa, int Count>
SYNCPROVE_DEVICE void load_words(unsigned (&words)[Count], const char* address, int first_word) {
  const unsigned shift = Isa::shared_bits(address) % 4;
  load_shifted_words<Isa>(words, address - shift + 4 * first_word, shift);
}

// Starts filling `Width` bytes: the first `available` (any multiple of `Unit`) from the source, the rest with zeros.
// Without cp.async, the piece must be available wholly or not at all.
template <class Isa, int Width, int Unit>
SYNCPROVE_DEVICE void start_clipped(char* destination, const char* source, int available) {
  if constexpr (Unit < Width && Isa::kHasAsyncCopy) {
    Isa::template copy_async_prefix<Width>(destination, source, clamp(available, 0, Width));
  } else {
    Isa::template copy_async_or_zero<Width>(destination, source, available > 0);
  }
}

// The same for a piece in which the source's buffer may end. cp.async can stop reading early, but compute-sanitizer
// takes it to read all `Width` bytes, so such a piece takes ordinary loads.
template <class Isa, int Width, int Unit>
SYNCPROVE_DEVICE void copy_clipped(char* destination, const char* source, int available, bool buffer_goes_on) {
  const bool is_split = Unit < Width && (available > 0) & (available < Width);
  if (__builtin_expect(is_split & !(Isa::kHasAsyncCopy && buffer_goes_on), false)) {
    SYNCPROVE_UNROLL(1)
    for (int byte = 0; byte < Width; byte += Unit) {
      Isa::store(destination + byte, byte < available ? Isa::template load<Unit>(source + byte) : Piece<Unit>{});
    }
  } else {
    start_clipped<Isa, Width, Unit>(destination, source, available);
  }
}

// Stands where a barrier would, in the copies that were given none and so cannot use the bulk engine.
struct NoBarrier {};

template <class Barrier>
inline constexpr bool kIsBarrier = true;
template <>
inline constexpr bool kIsBarrier<NoBarrier> = false;

}  // namespace syncprove::detail
