// The block shapes that a kernel may be meant for, by what its code reads and its directives allow.
#pragma once

#include "check/analysis.h"

namespace syncprove::check {

struct ShapeTraits {
  explicit ShapeTraits(const Subject& subject);

  std::array<bool, 3> reads_axis{};
  bool reads_size = false;
  bool needs_whole_warps = false;  ///< It exchanges values between lanes
  bool uses_warps = false;         ///< It has a warp-wide instruction, or reads the lane's number
  bool has_block_barrier = false;
  bool has_warp_index = false;
  bool has_shared_variable = false;
  bool synchronizes = false;  ///< It has anything at all that the property `shared` is about
  /// Fewer warps make some of the same accesses, in the same order, so a proof for a shape covers those that it
  /// contains.
  bool is_monotone = false;
};

/// Those with the same rows are together, the largest first.
std::vector<ir::Shape> candidate_shapes(const ir::Kernel& kernel, const ShapeTraits& traits);

/// Warpgroups, with or without a warp that produces for them; the likeliest first.
std::vector<ir::Shape> shapes_of_roles();

/// Lower for a shape that is more common.
unsigned rarity_of(ir::Shape shape, const ir::Kernel& kernel);

/// Whether the threads of `inner` are the first threads of `outer`, with the same indices.
bool is_prefix(ir::Shape inner, ir::Shape outer);

}  // namespace syncprove::check
