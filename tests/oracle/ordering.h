// Happens-before by vector clocks. Every byte keeps the accesses that some live thread is not yet ordered after, and
// each new access is compared with them. A copy is an access that begins when it is issued and ends when its thread has
// waited for it; in between it is unordered with everything, that thread included.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <unordered_map>
#include <vector>

#include "oracle/instruction.h"
#include "oracle/memory.h"
#include "oracle/oracle.h"

namespace syncprove::oracle {

/// For each thread, the last of its epochs that is known to have ended. Empty stands for all zeros.
using Clock = std::vector<uint32_t>;

struct Access {
  const Instruction* instruction = nullptr;
  uint32_t thread = 0;
  uint64_t address = 0;  ///< Generic
  uint32_t bytes = 0;
  bool writes = false;
  bool address_is_uniform = false;
  uint64_t value_digest = 0;  ///< Of what a plain store writes
};

class Ordering {
 public:
  using AccessId = uint32_t;

  Ordering(uint32_t threads, Outcome& outcome);

  /// Reports the earlier accesses that conflict with this one and are not ordered before it.
  AccessId record(const Access& access);
  void complete_copy(AccessId id);

  /// Adds all that the threads have done and seen to `clock`.
  void release(std::span<const uint32_t> threads, Clock& clock);
  /// The threads must have released into `clock`.
  void acquire(std::span<const uint32_t> threads, Clock clock, bool are_all_live_threads);

 private:
  static constexpr uint32_t kInFlight = UINT32_MAX;

  struct Record {
    Access access;
    uint32_t ordinal = 0;
    uint32_t epoch = 0;
    AccessId last_compared_with = 0;
  };
  struct Link {
    AccessId record = 0;
    uint32_t next = 0;  ///< 0 ends a list
  };
  struct History {
    uint32_t reads = 0;
    uint32_t writes = 0;
  };

  void compare_with_list(uint32_t& head, AccessId id);
  void report(const Record& earlier, const Record& later);

  Outcome& outcome_;
  uint64_t comparisons_ = 0;
  std::vector<uint32_t> epochs_;
  std::vector<uint32_t> access_counts_;
  std::vector<std::shared_ptr<const Clock>> clocks_;
  std::shared_ptr<const Clock> known_to_all_;
  std::map<std::pair<const Instruction*, uint64_t>, uint32_t> racy_loads_;  ///< The first thread at each address
  std::vector<Record> records_;
  std::vector<Link> links_{1};
  std::unordered_map<uint64_t, std::array<History, kPageBytes / 4>> histories_;  ///< One for each word
};

}  // namespace syncprove::oracle
