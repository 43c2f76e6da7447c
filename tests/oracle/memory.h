// The contents of shared and global memory, in one sparse space of generic addresses.
#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <map>
#include <span>
#include <unordered_map>

#include "oracle/oracle.h"

namespace syncprove::oracle {

inline constexpr uint64_t kSharedWindow = uint64_t{0x7f} << 56;
inline constexpr uint64_t kLocalWindow = uint64_t{0x7e} << 56;

inline bool in_window(uint64_t window, uint64_t address) { return (address - window) >> 32 == 0; }

/// The blocks of a cluster divide the shared window. A kernel's pointers name a block as its rank plus one, since 0
/// means their own.
inline constexpr int kRankShift = 27;

inline uint32_t rank_of(uint64_t address) { return static_cast<uint32_t>(address) >> kRankShift; }

inline uint64_t in_block(uint64_t rank, uint64_t address) {
  return (address ^ uint64_t{rank_of(address)} << kRankShift) | rank << kRankShift;
}

/// Accesses to tensor memory are recorded as if to this part of their block's shared window. It has no contents.
inline constexpr uint64_t kTensorMemory = 1 << (kRankShift - 1);

inline bool is_in_tensor_memory(uint64_t address) {
  return in_window(kSharedWindow, address) && (address & kTensorMemory) != 0;
}

inline constexpr uint64_t kPageBytes = 256;

/// Each read and write is aligned to its size, at most 32 bytes, so it never spans two pages.
class Memory {
 public:
  explicit Memory(const Launch& launch) : launch_(launch) {}

  /// Returns whether every byte had been written.
  bool read(uint64_t address, std::span<uint8_t> bytes);
  void write(uint64_t address, std::span<const uint8_t> bytes);
  std::map<uint64_t, uint32_t> written_global_words() const;

 private:
  struct Page {
    std::array<uint8_t, kPageBytes> bytes;
    std::bitset<kPageBytes> written;
  };

  Page& page_of(uint64_t address);

  const Launch& launch_;
  std::unordered_map<uint64_t, Page> pages_;
};

}  // namespace syncprove::oracle
