// Runs one line for all threads of a block, on the numbers that no input can change: thread indices, constants and
// offsets into shared arrays. Everything else is unknown. The meaning of each instruction comes from its lowering.
#pragma once

#include "domain/lane_mask.h"
#include "restructure/listing.h"
#include "values/launch.h"

namespace syncprove::restructure {

using domain::LaneMask;

inline constexpr unsigned kWordBytes = 4;

struct Datum {
  int64_t number = 0;
  uint32_t variable = kNone;  ///< If set, the number is an offset from this variable's address
  bool is_known = false;
  bool is_generic = false;  ///< It is the generic address of a shared variable

  bool is_number() const { return is_known && variable == kNone; }
  bool operator==(const Datum&) const = default;
};

/// A register in every thread: null if it is known in none, and one item if it is the same in all.
using Column = std::shared_ptr<const std::vector<Datum>>;

inline Datum in_thread(const Column& column, unsigned thread) {
  return column == nullptr ? Datum() : (*column)[column->size() == 1 ? 0 : thread];
}

inline unsigned count_warps(const LaneMask& lanes) {
  unsigned warps = 0;
  for (unsigned warp = 0; warp < LaneMask::kWarps; ++warp) warps += lanes.warp(warp) != 0 ? 1 : 0;
  return warps;
}

/// The threads that may be at one place, with their registers.
struct Path {
  LaneMask lanes;
  std::vector<Column> registers;
};

/// An access that may be to shared memory.
struct Touch {
  bool reads = false;
  bool writes = false;
  bool is_weak = false;   ///< An ordinary load or store, of registers or of a matrix's rows
  bool is_plain = false;  ///< The same, and the thread moves the very bytes that it names
  bool is_generic = false;
  uint32_t bytes = 0;
  LaneMask lanes;                ///< Those whose guard may hold
  LaneMask unguarded;            ///< Those whose guard certainly holds
  uint32_t variable = kNone;     ///< kNone unless the place of every thread is known, and in this variable
  std::vector<int32_t> offsets;  ///< By thread; of a matrix operand, its pieces
  bool is_matrix = false;

  bool has(size_t item) const { return is_matrix || lanes.has(item); }
  /// Its first byte and the one past its last. The variable must be known.
  std::pair<int64_t, int64_t> span() const;
  /// The turns of the shared-memory unit that it takes: for each warp, the most words that it asks of one bank.
  unsigned turns() const;
};

/// What a line does besides computing.
struct Effects {
  LaneMask runs;                 ///< The threads whose guard may hold
  LaneMask skips;                ///< Those whose guard may fail
  LaneMask touches_memory;       ///< Or has any other effect that barriers order, or that an exit would lose
  bool is_foreign = false;       ///< It touches or orders shared memory in a way that `touches` does not tell
  bool reads_elsewhere = false;  ///< It reads memory that is not shared, and that may change
  bool is_observable = false;    ///< It writes such memory, or matters for more than its results
  std::vector<Touch> touches;
  Column sources;  ///< Of a shuffle: the lane from which each thread receives
};

class Machine {
 public:
  /// With a `placement`, the kernel's only shared variable starts at that address.
  Machine(const Listing& listing, values::Launch launch, std::optional<int64_t> placement = std::nullopt);

  unsigned threads() const { return launch_.block.threads(); }
  const std::vector<ir::Variable>& variables() const { return kernel_.variables; }
  Path entry() const { return {LaneMask::first(threads()), std::vector<Column>(register_count_)}; }

  /// The lines of a block must run in order and on one path.
  Effects run(LineId line, Path& path);
  void join(Path& into, const Path& other) const;

  /// The index in a Path of a register of the top level, or kNone.
  uint32_t register_of(std::string_view name) const;
  uint32_t register_count() const { return register_count_; }
  /// Tells more about a register than the line that has just written it showed.
  void learn(LineId line, uint32_t index, std::vector<Datum> data, Path& path);

  void forget_written(LineId line, Path& path) const;
  bool may_touch_shared(LineId line) const;

 private:
  struct Range {
    ir::ValueId begin = 0;
    ir::ValueId end = 0;
  };

  void lower(const Listing& listing);
  Column compute(const ir::Instruction& instruction, const Path& path) const;
  Datum compute_in(const ir::Instruction& instruction, unsigned thread) const;
  Datum offset_arithmetic(const ir::Instruction& instruction, Datum left, Datum right) const;
  Datum builtin(const ir::Instruction& instruction, unsigned thread) const;
  Datum parameter(const ir::Instruction& element) const;
  LaneMask where_may_be(ir::ValueId condition, bool value, const LaneMask& lanes) const;
  bool is_shared_access(const ir::Instruction& instruction) const;
  Touch touch(const ir::Instruction& access, const LaneMask& lanes) const;
  Touch touch_matrix(const ir::Instruction& read, const LaneMask& lanes) const;
  void note_access(const ir::Instruction& access, const LaneMask& lanes, Effects& effects) const;
  void note_effect(const ir::Instruction& instruction, const LaneMask& lanes, Effects& effects) const;

  const values::Launch launch_;
  const std::optional<int64_t> placement_;
  ir::Kernel kernel_;
  std::vector<Range> code_;              ///< By line
  std::vector<ir::ValueId> guards_;      ///< By line
  std::vector<std::string_view> names_;  ///< Of the registers, sorted
  std::vector<uint32_t> indices_;        ///< By name
  uint32_t register_count_ = 0;
  uint32_t placed_variable_ = kNone;
  bool has_generic_shared_ = false;
  std::vector<Column> values_;
};

}  // namespace syncprove::restructure
