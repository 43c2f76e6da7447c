// Sorts the accesses to global memory by the buffer that they go to. Different pointers are taken to lead to different
// buffers, so only the accesses of one buffer need to be compared.
#pragma once

#include "global/uniformity.h"
#include "values/event_graph.h"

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

}  // namespace syncprove::global
