// Sorts the accesses to global memory by the buffer that they go to. Different pointers are taken to lead to different
// buffers, so only the accesses of one buffer need to be compared.
#pragma once

#include "global/translator.h"

namespace syncprove::global {

struct Buffers {
  Buffers(const ir::Kernel& kernel, const values::EventGraph& graph, const Uniformity& uniformity,
          const std::vector<bool>& skipped);

  /// Those that something writes. Of events that are alike, one stands for all.
  std::vector<std::vector<values::EventId>> written;
  /// A write or else a read that may go to any buffer, if that matters.
  std::optional<values::EventId> stray;
  bool has_several = false;
};

/// Two pointers that a loop swaps at each turn are a choice by the parity of its counter.
Value restore_swaps(const Source& source, Value address);

/// An access through `c ? p : q` has made one buffer of two. This takes each case to its own again.
std::vector<std::vector<Access>> split_by_pointer(const Source& source, std::vector<Access> accesses);

}  // namespace syncprove::global
