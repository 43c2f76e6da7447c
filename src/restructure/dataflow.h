// Which store each shared load reads, thread by thread and cell by cell.
//
// A cell is a word of 4 bytes, or less if the kernel has narrower accesses. A version is the content that one thread's
// store gives one cell. If the thread only may store, the version is either that or the one before. Versions are
// followed along a chain of epochs. Where a chain ends, or an access is not understood, all of them are forgotten, and
// what is loaded later must have been left in its original place.
#pragma once

#include "restructure/trace.h"

namespace syncprove::restructure {

using VersionId = uint32_t;
using AccessId = uint32_t;

/// Whatever was in memory when the versions were last forgotten.
inline constexpr VersionId kForgotten = 0;

/// A weak load or store at known places.
struct Access {
  const Step* step = nullptr;
  const Touch* touch = nullptr;
  unsigned cell_bytes = 0;
  unsigned cells = 0;
  LaneMask sure;                ///< The threads that make it whenever its epoch runs
  std::vector<VersionId> seen;  ///< By `slot`: the version that was there before it
  VersionId first = 0;          ///< Of a store: its versions are this plus the slot

  size_t slot(unsigned thread, unsigned part) const { return size_t{thread} * cells + part; }
  uint32_t cell(unsigned thread, unsigned part) const { return touch->offsets[thread] / cell_bytes + part; }
  /// The registers of 32 bits that its data fill, the last perhaps in part.
  unsigned words() const { return (touch->bytes + kWordBytes - 1) / kWordBytes; }
};

class Dataflow {
 public:
  struct Source {
    AccessId store;
    unsigned thread;
    unsigned part;
  };

  /// Which stores must reach memory, and which accesses must agree on a place.
  struct Residency {
    std::vector<bool> is_needed;  ///< By access
    /// By access: the least of those that must use the same copy of their array, or kNone if that is the original.
    std::vector<AccessId> web;
  };

  /// It has no accesses if the trace is not in step.
  explicit Dataflow(const Traced& traced);

  const std::vector<Access>& accesses() const { return accesses_; }
  /// Whether some access is at a place that is not known.
  bool has_stray_access() const { return read_blindly_until_.contains(kNone); }
  Source source_of(VersionId version) const;
  /// Whether nothing that follows a store in its epoch can touch its cells.
  bool is_last_in_epoch(AccessId store) const { return !touched_again_[store]; }

  /// `is_detached` marks the loads that no longer read memory, and the conditional stores that write their cells even
  /// where the condition fails.
  Residency residency(const std::vector<bool>& is_detached) const;

 private:
  struct Cell {
    uint32_t variable;
    uint32_t index;

    auto operator<=>(const Cell&) const = default;
  };
  /// The versions that were current when they were forgotten.
  struct Leftovers {
    uint32_t time;
    std::vector<VersionId> versions;
  };

  void add(const Step& step, const Touch& touch);
  void forget(uint32_t variable, uint32_t time);
  /// The latest moment, in steps, after which this one can still run.
  uint32_t horizon(const Step& step) const;

  const Trace& trace_;
  unsigned cell_bytes_ = kWordBytes;
  std::vector<Access> accesses_;
  std::vector<AccessId> stores_;
  std::vector<bool> touched_again_;
  VersionId next_version_ = 1;
  std::map<uint32_t, std::vector<VersionId>> current_;  ///< By variable and cell
  std::vector<Leftovers> leftovers_;
  std::map<uint32_t, uint32_t> read_blindly_until_;  ///< By variable, or kNone for any
};

/// The operand that holds a load's or store's address.
inline size_t address_index(const Touch& touch) { return touch.writes ? 0 : 1; }

}  // namespace syncprove::restructure
