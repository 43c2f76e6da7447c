#pragma once

#include <vector>

#include "ir/precondition.h"
#include "values/launch.h"

namespace syncprove::witness {

/// What the 32-bit word at address A of global memory holds before the launch.
enum class Fill : uint8_t {
  Hash,  ///< 0x3f000000 | (A / 4 * 2654435761 mod 2^32) >> 8, which is also a float between 0.5 and 2
  Iota,  ///< A / 4 mod 32
  Zero,
  Ones,  ///< 1
  Ramp,  ///< 50 times Iota, which will do for a table of offsets
  Tiny,  ///< Hash less 0x07000000: floats near 1 / 16,000, which will do for probabilities
};

struct Argument {
  ir::ParameterUse use;
  int64_t value = 0;
};

/// Everything that a concrete run of one block depends on.
struct Inputs {
  ir::Shape block;
  ir::Shape grid;
  std::array<uint32_t, 3> block_index{};
  std::vector<Argument> arguments;
  Fill fill = Fill::Hash;
  ir::Shape cluster;  ///< `block_index` is that of its first block
  values::Boxes boxes;
  std::optional<uint64_t> dynamic_shared_bytes;
  /// The blocks of the grid that run, from `block_index` on. With several, a word of global memory that an atomic or
  /// volatile access is the first to touch holds 0.
  ir::Shape blocks;
  /// Some pointers were made null on a guess. A run that then follows a null pointer shows nothing.
  bool leaves_out_buffers = false;
};

}  // namespace syncprove::witness
