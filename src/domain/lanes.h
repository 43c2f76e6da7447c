// One known integer per thread. It is held as an offset plus a shared table that starts at 0, so a uniform value needs
// no table, adding a constant costs nothing, and equality is a comparison of two words.
#pragma once

#include <deque>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "domain/lane_mask.h"
#include "domain/range.h"
#include "support/hash.h"

namespace syncprove::domain {

/// Among which threads a value is known to be the same.
enum class Level : uint8_t { Block, Warp, Thread };

struct LaneTable {
  std::vector<int64_t> values;
  Range range;
  uint64_t bits = 0;  ///< The OR of the values
  uint32_t id = 0;
  Level level = Level::Thread;
  mutable uint64_t known_gcd = 0;

  uint64_t gcd() const;
};

struct Lanes {
  int64_t offset = 0;
  const LaneTable* table = nullptr;

  int64_t operator[](unsigned lane) const {
    return table == nullptr ? offset : static_cast<int64_t>(static_cast<uint64_t>(offset) + table->values[lane]);
  }
  bool is_uniform() const { return table == nullptr; }
  bool is(int64_t value) const { return table == nullptr && offset == value; }
  Level level() const { return table == nullptr ? Level::Block : table->level; }
  Range range() const;
  /// A number that divides every lane; 0 if all are 0.
  uint64_t gcd() const;
  unsigned trailing_zeros() const { return std::countr_zero(offset | (table == nullptr ? 0 : table->bits)); }
  bool operator==(const Lanes&) const = default;
};

/// Makes and owns the tables for one block size. Its arithmetic wraps at 64 bits.
class LanePool {
 public:
  explicit LanePool(unsigned lanes);

  unsigned size() const { return size_; }
  const LaneMask& all() const { return all_; }
  size_t bytes_held() const { return tables_.size() * scratch_[0].size() * sizeof(int64_t); }

  template <class ValueOf>
  Lanes generate(ValueOf value_of) {
    for (unsigned lane = 0; lane < size_; ++lane) result_[lane] = value_of(lane);
    return intern_result();
  }

  /// Lane by lane `ir::evaluate`; nothing if that is unspecified in some lane.
  std::optional<Lanes> evaluate(ir::Operation operation, std::span<const Lanes> operands);
  Lanes binary(ir::Op op, Lanes a, Lanes b, unsigned width = 64);
  Lanes add(Lanes a, Lanes b);
  Lanes multiply(Lanes a, Lanes b);
  Lanes floor_div(Lanes a, int64_t divisor);
  Lanes floor_mod(Lanes a, int64_t divisor);
  Lanes wrap(Lanes a, unsigned width);
  Lanes from_mask(const LaneMask& mask);
  /// The table as a multiple of the one that all its multiples share. Its numbers must be far from overflow.
  std::pair<const LaneTable*, int64_t> factorize(const LaneTable* table);

 private:
  Lanes intern_result();

  unsigned size_;
  LaneMask all_;
  std::array<std::vector<int64_t>, 2> scratch_;
  std::vector<int64_t> result_;
  std::deque<LaneTable> tables_;
  std::unordered_map<const LaneTable*, std::pair<const LaneTable*, int64_t>> factorized_;
  std::unordered_multimap<uint64_t, const LaneTable*> by_hash_;
  /// By the ids of two tables, and by the id of one and a factor. Null where the result is 0 throughout.
  std::unordered_map<std::array<int64_t, 2>, const LaneTable*, SequenceHash> sums_, multiples_;
};

}  // namespace syncprove::domain
