#include "recorder/cupti/graphs.h"

namespace syncprove::recorder {
namespace {

std::optional<KernelNodeV2> kernel_parameters(Handle node) {
  KernelNodeV2 parameters{};
  return ask_driver("cuGraphKernelNodeGetParams_v2", node, &parameters) == 0 ? std::optional(parameters) : std::nullopt;
}

/// By the node that depends.
std::multimap<Handle, Handle> programmatic_edges(Handle graph) {
  size_t count = 0;
  ask_driver("cuGraphGetEdges_v2", graph, nullptr, nullptr, nullptr, &count);
  std::vector<Handle> from(count), to(count);
  std::vector<GraphEdge> edges(count);
  if (count != 0) ask_driver("cuGraphGetEdges_v2", graph, from.data(), to.data(), edges.data(), &count);
  std::multimap<Handle, Handle> found;
  for (size_t i = 0; i < edges.size(); ++i) {
    if (edges[i].type == GraphEdge::kProgrammatic) found.emplace(to[i], from[i]);
  }
  return found;
}

}  // namespace

void Graphs::note_node(Handle node, const GraphNode& parameters) {
  if (parameters.type == GraphNode::kConditional)
    bodies_[node].assign(parameters.conditional.bodies, parameters.conditional.bodies + parameters.conditional.count);
}

Kernel& Graphs::kernel_of(const KernelNodeV2& parameters) {
  return kernels_.find(parameters.common.function != nullptr ? parameters.common.function : parameters.kernel);
}

void Graphs::record_kernel(Handle node, const KernelNodeV2& parameters, Kernel* predecessor) {
  Launch launch = launch_of(parameters.common);
  for (const auto id : {LaunchAttribute::kCluster, LaunchAttribute::kPreferredCluster, LaunchAttribute::kCooperative}) {
    LaunchAttribute attribute{id};
    if (ask_driver("cuGraphKernelNodeGetAttribute", node, id, &attribute.value) == 0) launch.apply({&attribute, 1});
  }
  record_node(kernel_of(parameters), launch, predecessor);
}

void Graphs::record_graph(Handle graph) {
  size_t count = 0;
  if (ask_driver("cuGraphGetNodes", graph, nullptr, &count) != 0) report_problem("a CUDA graph could not be read");
  std::vector<Handle> nodes(count);
  if (count != 0) ask_driver("cuGraphGetNodes", graph, nodes.data(), &count);
  const std::multimap<Handle, Handle> edges = programmatic_edges(graph);
  for (Handle node : nodes) {
    int type = -1;
    ask_driver("cuGraphNodeGetType", node, &type);
    if (Handle child = nullptr;
        type == GraphNode::kGraph && ask_driver("cuGraphChildGraphNodeGetGraph", node, &child) == 0)
      record_graph(child);
    for (Handle body : type == GraphNode::kConditional ? bodies_[node] : std::vector<Handle>()) record_graph(body);
    if (type != GraphNode::kKernel) continue;
    const auto parameters = kernel_parameters(node);
    if (!parameters) return report_problem("a kernel node of a CUDA graph could not be read");
    if (!edges.contains(node)) record_kernel(node, *parameters);
    for (auto [edge, end] = edges.equal_range(node); edge != end; ++edge) {
      const auto before = kernel_parameters(edge->second);
      record_kernel(node, *parameters, before ? &kernel_of(*before) : nullptr);
    }
  }
}

}  // namespace syncprove::recorder
