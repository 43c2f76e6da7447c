// Streams, events and graphs. All work is done at once, so only a graph that is built node by node has any state: a
// captured launch is recorded when it is captured.
#include <algorithm>
#include <list>

#include "recorder/stand_in/stand_in.h"

namespace syncprove::recorder {
namespace {

struct Node {
  const void* function = nullptr;  ///< Null if it launches nothing
  Launch launch;
  std::vector<std::string> arguments;
  std::vector<const Node*> predecessors;  ///< By programmatic edges

  Status set(const KernelNode& parameters) {
    if (parameters.extra != nullptr) return lack("a kernel node with `extra` arguments");
    if (const Status status = validate(parameters.function, launch_of(parameters))) return status;
    function = parameters.function;
    std::tie(launch.grid, launch.block, launch.shared_bytes) =
        std::tie(parameters.grid, parameters.block, parameters.shared_bytes);
    arguments.clear();
    for (const Kernel::Parameter& parameter : find_kernel(function)->parameters)
      arguments.emplace_back(static_cast<const char*>(parameters.arguments[arguments.size()]), parameter.bytes);
    return kSuccess;
  }

  void record() {
    Kernel* kernel = find_kernel(function);
    if (kernel == nullptr) return;
    std::vector<void*> pointers(arguments.size());
    std::ranges::transform(arguments, pointers.begin(), [](std::string& bytes) { return bytes.data(); });
    Launch whole = launch;
    whole.arguments = pointers.data();
    if (predecessors.empty()) record_node(*kernel, whole, nullptr);
    for (const Node* before : predecessors) record_node(*kernel, whole, find_kernel(before->function));
  }
};

struct Graph {
  std::list<Node> nodes;
};

std::set<Handle>& capturing_streams() {
  static auto* const streams = new std::set<Handle>;
  return *streams;
}

Status record_graph(Graph* graph) {
  if (graph == nullptr) return fail(kInvalidValue);
  const std::lock_guard lock(state_mutex());
  for (Node& node : graph->nodes) node.record();
  return kSuccess;
}

}  // namespace

/// For each call that has nothing to do.
CUDA_ENTRY Status syncprove_succeed() { return kSuccess; }
/// For each call that would wait for launches, or come between two.
CUDA_ENTRY Status syncprove_interrupt() {
  const std::lock_guard lock(state_mutex());
  record_interruption();
  return kSuccess;
}
CUDA_ENTRY Status syncprove_create(Handle* result) { return give(result, new_handle()); }
CUDA_ENTRY Status syncprove_give_zero(int* result) { return give(result, 0); }

CUDA_ENTRY Status cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
  for (int* priority : {least, greatest}) {
    if (priority != nullptr) *priority = 0;
  }
  return kSuccess;
}

/// Programs divide by it.
CUDA_ENTRY Status cudaEventElapsedTime(float* milliseconds) { return give(milliseconds, 1); }

CUDA_ENTRY Status cudaLaunchHostFunc(Handle, void (*function)(void*), void* data) {
  function(data);
  return kSuccess;
}

CUDA_ENTRY Status cudaStreamAddCallback(Handle stream, void (*function)(Handle, Status, void*), void* data) {
  function(stream, kSuccess, data);
  return kSuccess;
}

CUDA_ENTRY Status cudaGraphCreate(Graph** result) { return give(result, new Graph); }

CUDA_ENTRY Status cudaGraphDestroy(Graph* graph) {
  // An executable graph may still be updated through the nodes, and takes its attributes from them.
  return graph == nullptr ? fail(kInvalidValue) : kSuccess;
}

CUDA_ENTRY Status cudaStreamBeginCapture(Handle stream) {
  const std::lock_guard lock(state_mutex());
  return capturing_streams().insert(stream).second ? kSuccess : fail(kInvalidValue);
}

CUDA_ENTRY Status cudaStreamIsCapturing(Handle stream, int* status) {
  const std::lock_guard lock(state_mutex());
  return give(status, capturing_streams().contains(stream));
}

CUDA_ENTRY Status cudaStreamEndCapture(Handle stream, Graph** result) {
  const std::lock_guard lock(state_mutex());
  return capturing_streams().erase(stream) != 0 ? cudaGraphCreate(result) : fail(kInvalidValue);
}

CUDA_ENTRY Status cudaGraphAddEmptyNode(Node** result, Graph* graph) {
  return graph == nullptr ? fail(kInvalidValue) : give(result, &graph->nodes.emplace_back());
}

CUDA_ENTRY Status cudaGraphKernelNodeSetParams(Node* node, const KernelNode* parameters) {
  const std::lock_guard lock(state_mutex());
  return node->set(*parameters);
}

CUDA_ENTRY Status cudaGraphAddKernelNode(Node** result, Graph* graph, Node**, size_t, const KernelNode* parameters) {
  const Status status = cudaGraphAddEmptyNode(result, graph);
  return status != kSuccess ? status : cudaGraphKernelNodeSetParams(*result, parameters);
}

CUDA_ENTRY Status cudaGraphAddChildGraphNode(Node** result, Graph* graph, Node**, size_t, Graph* child) {
  std::ranges::copy(child->nodes, std::back_inserter(graph->nodes));
  return cudaGraphAddEmptyNode(result, graph);
}

CUDA_ENTRY Status cudaGraphAddDependencies(Graph*, Node** from, Node** to, const GraphEdge* edges, size_t count) {
  for (size_t i = 0; edges != nullptr && i < count; ++i) {
    if (edges[i].type == GraphEdge::kProgrammatic) to[i]->predecessors.push_back(from[i]);
  }
  return kSuccess;
}

CUDA_ENTRY Status cudaGraphKernelNodeSetAttribute(Node* node, LaunchAttribute::Id id, const Dim3* value) {
  const LaunchAttribute attribute{id, *value};
  node->launch.apply({&attribute, 1});
  return kSuccess;
}

CUDA_ENTRY Status cudaGraphInstantiate(Handle* result, Graph* graph) {
  const Status status = record_graph(graph);
  return status != kSuccess ? status : syncprove_create(result);
}

CUDA_ENTRY Status cudaGraphExecUpdate(Handle, Graph* graph, int* outcome) {
  const Status status = record_graph(graph);
  return status != kSuccess ? status : give(outcome, 0);
}

CUDA_ENTRY Status cudaGraphExecKernelNodeSetParams(Handle, const Node* node, const KernelNode* parameters) {
  const std::lock_guard lock(state_mutex());
  Node updated = *node;
  const Status status = updated.set(*parameters);
  if (status == kSuccess) updated.record();
  return status;
}

}  // namespace syncprove::recorder
