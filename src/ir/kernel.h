// The engine's input: one kernel, with its calls inlined, as a control-flow graph in SSA form.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ir/effects.h"

namespace syncprove::ir {

using ValueId = uint32_t;  ///< An instruction, and the value that it gives
using BlockId = uint32_t;
using SiteId = uint32_t;
inline constexpr uint32_t kNone = UINT32_MAX;
inline constexpr unsigned kWarpSize = 32;
inline constexpr unsigned kMaxThreads = 1024;
inline constexpr unsigned kWarpgroupSize = 128;
inline constexpr unsigned kMaxClusterBlocks = 16;

enum class Space : uint8_t { Generic, Shared, Global, Local, Parameter, Constant, Register, Tensor };

/// The threads for which a strong access or a fence is one.
enum class Scope : uint8_t { Block, Cluster, Device };

enum class Strength : uint8_t {
  Weak,
  Volatile,
  Relaxed,  ///< Atomic, with no ordering
  Ordered,  ///< Atomic, with acquire or release
};

struct Memory {
  Space space = Space::Generic;
  Strength strength = Strength::Weak;
  bool by_warp = false;    ///< A lane names the bytes, but any lane of its warp may move them
  bool read_only = false;  ///< The program promises that nobody writes them while it runs
  uint32_t bytes = 0;
  bool is_followed = false;    ///< It may use a cell: a word of shared memory whose contents steer the roles
  bool may_change = false;     ///< Of a load: someone may write meanwhile, so that threads need not read the same
  bool is_hoisted = false;     ///< Of a load: all threads make it, and its guard says only who uses the result
  uint32_t unused = 0;         ///< Of a load: a bit for each byte on which nothing depends
  uint8_t cell_bytes = 4;      ///< The size of those cells
  bool is_collective = false;  ///< Of a store: its whole warp is ordered after it
  Scope scope = Scope::Device;
  bool is_non_coherent = false;  ///< Of a load: it may give what the bytes held when the kernel began
  uint8_t elements = 1;          ///< Of a vector, each of which is an access of its own in the memory model

  bool operator==(const Memory&) const = default;
};

/// The offset and length of each run of bytes that something depends on.
inline std::vector<std::pair<uint32_t, uint32_t>> used_runs(const Memory& memory) {
  if (memory.unused == 0) return {{0, memory.bytes}};
  std::vector<std::pair<uint32_t, uint32_t>> runs;
  for (uint32_t byte = 0; byte < memory.bytes; ++byte) {
    if ((memory.unused >> byte & 1) != 0) continue;
    if (runs.empty() || runs.back().first + runs.back().second != byte) runs.emplace_back(byte, 0);
    ++runs.back().second;
  }
  return runs;
}

struct Instruction : Operation {
  SiteId site = 0;
  uint32_t index = 0;
  int64_t immediate = 0;
  Memory memory;
  std::vector<ValueId> operands;

  bool operator==(const Instruction&) const = default;
};

struct Block {
  enum class Exit : uint8_t { Jump, Branch, Return, Trap };
  std::vector<ValueId> phis;  ///< Their operands follow the order of `predecessors`
  std::vector<ValueId> body;
  Exit exit = Exit::Return;
  ValueId condition = kNone;
  std::vector<BlockId> successors;  ///< A branch takes the first if its condition holds; the two differ
  std::vector<BlockId> predecessors;
  SiteId exit_site = 0;

  bool operator==(const Block&) const = default;
};

struct Variable {
  std::string name;
  Space space = Space::Shared;
  uint64_t bytes = 0;  ///< 0 if it is sized at launch; all such variables of a space may overlap
  uint32_t alignment = 1;
  uint32_t parameter = kNone;  ///< The kernel parameter that it holds
  bool starts_nonzero = false;
  bool holds_addresses = false;  ///< Its initializer takes some
  bool is_pointed_to = false;    ///< An initializer takes its address

  bool operator==(const Variable&) const = default;
};

struct Parameter {
  std::string name;
  uint32_t bytes = 0;
  bool is_float = false;
  std::string source_name;  ///< Empty if it is not known

  bool operator==(const Parameter&) const = default;
};

/// A line of the user's source.
struct SourceLine {
  uint32_t file = 0;
  uint32_t line = 0;
  uint32_t column = 0;
  uint32_t inlined_at = kNone;
};

struct LineTable {
  std::vector<std::string> files;
  std::vector<SourceLine> lines;
};

/// Where an instruction came from.
struct Site {
  uint32_t input_line = 0;       ///< In the file that the front end read
  uint32_t source_line = kNone;  ///< In the LineTable
  SiteId caller = kNone;

  bool operator==(const Site&) const = default;
};

/// A block barrier or wait as the front end can edit it. Inlining may give one several instructions.
struct SyncPoint {
  enum class Kind : uint8_t { Barrier, Wait };
  Kind kind = Kind::Barrier;
  SiteId site = 0;
  uint32_t origin = 0;  ///< The front end's handle
  uint32_t count = 0;   ///< Of a wait: the groups that may stay in flight
  bool aligned = true;  ///< Of a barrier: all threads must reach this very instruction
  std::string pinned;   ///< Why the front end cannot edit it, or empty
  Queue queue = Queue::Copy;
  bool reads_only = false;  ///< Of a wait: the sources have been read, but the destinations may be unwritten

  bool operator==(const SyncPoint&) const = default;
};

struct Shape {
  std::array<uint32_t, 3> extent{1, 1, 1};

  uint32_t threads() const { return extent[0] * extent[1] * extent[2]; }
  uint32_t coordinate(uint32_t thread, unsigned dimension) const {
    const uint32_t below = dimension == 0 ? 1 : dimension == 1 ? extent[0] : extent[0] * extent[1];
    return thread / below % extent[dimension];
  }
  auto operator<=>(const Shape&) const = default;
};

struct Kernel {
  std::string name;
  SiteId site = 0;
  std::vector<Instruction> instructions;
  std::vector<Block> blocks;  ///< The first is the entry, and has no predecessor
  std::vector<Variable> variables;
  std::vector<Parameter> parameters;
  std::vector<SyncPoint> sync_points;
  std::vector<std::string> unsupported_reasons;
  /// The calls through a pointer, each of which has become a choice among the functions that the input has for it.
  std::vector<SiteId> indirect_calls;
  std::vector<Site> sites;
  std::shared_ptr<const LineTable> line_table;
  std::optional<Shape> required_shape;
  std::optional<Shape> largest_shape;  ///< Bounds only the number of threads
  std::optional<Shape> required_cluster;
  /// The target is known to run warps of 32 lanes, so that a barrier can be narrowed to one.
  bool has_warps = true;
  /// Each access names its buffer, as a memref does, so no index leads to another one.
  bool names_buffers = false;

  const Instruction& operator[](ValueId id) const { return instructions[id]; }
  std::optional<int64_t> constant(ValueId id) const {
    return instructions[id].op == Op::Constant ? std::optional(instructions[id].immediate) : std::nullopt;
  }
  bool operator==(const Kernel&) const = default;
};

}  // namespace syncprove::ir
