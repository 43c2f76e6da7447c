#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "ir/kernel.h"

namespace syncprove::domain {

/// A set of a block's threads. Throughout the analysis a "lane" is a thread of the block, numbered from 0 to 1023.
class LaneMask {
 public:
  static constexpr unsigned kWarps = ir::kMaxThreads / ir::kWarpSize;

  static LaneMask first(unsigned lanes) {
    LaneMask mask;
    for (unsigned warp = 0; warp < lanes / 32; ++warp) mask.warps_[warp] = ~0U;
    if (lanes % 32 != 0) mask.warps_[lanes / 32] = (1U << lanes % 32) - 1;
    return mask;
  }

  bool has(unsigned lane) const { return (warps_[lane / 32] >> lane % 32 & 1) != 0; }
  void add(unsigned lane) { warps_[lane / 32] |= 1U << lane % 32; }
  uint32_t warp(unsigned index) const { return warps_[index]; }
  void set_warp(unsigned index, uint32_t lanes) { warps_[index] = lanes; }
  bool empty() const {
    uint32_t any = 0;
    for (const uint32_t lanes : warps_) any |= lanes;
    return any == 0;
  }

  /// The lowest lane; the mask must not be empty.
  unsigned front() const {
    unsigned warp = 0;
    while (warps_[warp] == 0) ++warp;
    return 32 * warp + std::countr_zero(warps_[warp]);
  }

  template <class Visit>
  void for_each(Visit visit) const {
    for (unsigned warp = 0; warp < kWarps; ++warp) {
      for (uint32_t rest = warps_[warp]; rest != 0; rest &= rest - 1) visit(32 * warp + std::countr_zero(rest));
    }
  }

  template <class Test>
  LaneMask where(Test test) const {
    LaneMask result;
    for_each([&](unsigned lane) {
      if (test(lane)) result.add(lane);
    });
    return result;
  }

  /// A bit for each warp that has a lane here.
  uint32_t warps() const {
    uint32_t bits = 0;
    for (unsigned warp = 0; warp < kWarps; ++warp) bits |= static_cast<uint32_t>(warps_[warp] != 0) << warp;
    return bits;
  }

  /// Every lane of each warp that has one here.
  LaneMask whole_warps() const {
    return combine(*this, [](uint32_t lanes, uint32_t) { return lanes != 0 ? ~0U : 0; });
  }

  LaneMask operator&(const LaneMask& other) const {
    return combine(other, [](uint32_t a, uint32_t b) { return a & b; });
  }
  LaneMask operator|(const LaneMask& other) const {
    return combine(other, [](uint32_t a, uint32_t b) { return a | b; });
  }
  LaneMask operator-(const LaneMask& other) const {
    return combine(other, [](uint32_t a, uint32_t b) { return a & ~b; });
  }
  bool operator==(const LaneMask&) const = default;
  bool operator<(const LaneMask& other) const { return warps_ < other.warps_; }

 private:
  template <class Combine>
  LaneMask combine(const LaneMask& other, Combine operation) const {
    LaneMask result;
    for (unsigned warp = 0; warp < kWarps; ++warp) result.warps_[warp] = operation(warps_[warp], other.warps_[warp]);
    return result;
  }

  std::array<uint32_t, kWarps> warps_{};
};

}  // namespace syncprove::domain
