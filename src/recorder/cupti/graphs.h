// A graph is read when it is instantiated, since only then are its nodes' attributes and edges complete.
#pragma once

#include "recorder/cupti/kernels.h"

namespace syncprove::recorder {

class Graphs {
 public:
  explicit Graphs(Kernels& kernels) : kernels_(kernels) {}

  /// The driver tells of a conditional node's bodies only when it makes them.
  void note_node(Handle node, const GraphNode& parameters);
  void record_graph(Handle graph);
  /// `node` gives the attributes.
  void record_kernel(Handle node, const KernelNodeV2& parameters, Kernel* predecessor = nullptr);

 private:
  Kernel& kernel_of(const KernelNodeV2& parameters);

  Kernels& kernels_;
  std::unordered_map<Handle, std::vector<Handle>> bodies_;
};

}  // namespace syncprove::recorder
