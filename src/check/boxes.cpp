#include "check/boxes.h"

#include <algorithm>

#include "ordering/coverage.h"
#include "roles/scheduler.h"
#include "values/bounds.h"

namespace syncprove::check {
namespace {

using Sizes = std::map<ir::ParameterField, uint32_t>;

/// A box is a multiple of this.
constexpr uint32_t kLeastBox = 16;

std::optional<ir::ParameterField> map_of_load(const ir::Kernel& kernel, const ir::Instruction& step) {
  const bool is_load = step.op == ir::Op::BulkCopy && ir::BulkCopy(step).is_tensor &&
                       ir::BulkCopy(step).route == ir::BulkCopy::Route::Load;
  return is_load ? ir::tensor_map_of(kernel, ir::BulkCopy(step)) : std::nullopt;
}

/// The maps with no box whose copies are followed by another for the same mbarrier. The last of a phase gets what is
/// left.
Sizes find_leaders(const ir::Kernel& kernel, const values::Boxes& boxes) {
  Sizes leaders;
  std::optional<ir::ParameterField> previous;
  for (const ir::Block& block : kernel.blocks) {
    for (const ir::ValueId id : block.body) {
      const auto map = map_of_load(kernel, kernel[id]);
      if (map && previous && !boxes.of(previous)) leaders[*previous] = kLeastBox;
      if (map || kernel[id].op == ir::Op::Signal || kernel[id].op == ir::Op::AwaitPhase) previous = map;
    }
  }
  return leaders;
}

/// By map: the least distance from one of its destinations to the next, to an mbarrier, or to the end of the variable.
Sizes measure_rooms(const Subject& subject, const values::Launch& launch) {
  const ir::Kernel& kernel = subject.kernel;
  domain::Algebra algebra(launch.block.threads());
  domain::Solver solver(algebra);
  const values::EventGraph graph =
      roles::build_event_graph(kernel, subject.flow, subject.slice, launch, algebra, solver);
  std::map<std::pair<uint32_t, int64_t>, std::set<ir::ParameterField>> starts;
  for (const values::Event& event : graph.events) {
    const values::Access& access = event.access;
    if (event.kind != values::Event::Kind::Access || access.space != ir::Space::Shared || access.address == nullptr)
      continue;
    const auto map = map_of_load(kernel, kernel[event.instruction]);
    const uint32_t variable =
        map || access.is_mbarrier ? values::variable_of(kernel, graph, access.address) : ir::kNone;
    const domain::Value offset =
        variable == ir::kNone ? nullptr : algebra.subtract(access.address, graph.addresses[variable]);
    if (offset == nullptr || !offset->is_concrete()) continue;
    algebra.possible_lanes(event.guard).for_each([&](unsigned lane) {
      auto& maps = starts[{variable, offset->constant[lane]}];
      if (map) maps.insert(*map);
    });
  }
  Sizes rooms;
  for (auto at = starts.begin(); at != starts.end(); ++at) {
    const auto [variable, offset] = at->first;
    const auto next = std::next(at);
    const uint64_t size = kernel.variables[variable].bytes != 0 ? kernel.variables[variable].bytes
                                                                : launch.dynamic_shared_bytes.value_or(0);
    const int64_t room =
        (next != starts.end() && next->first.first == variable ? next->first.second : static_cast<int64_t>(size)) -
        offset;
    for (const ir::ParameterField& map : at->second) {
      if (room < kLeastBox) continue;
      uint32_t& least = rooms.try_emplace(map, room).first->second;
      least = std::min<int64_t>(least, room);
    }
  }
  return rooms;
}

bool holds(const Analysis& analysis) {
  return analysis.is_faithful() &&
         std::ranges::count(analysis.graph.problems, values::Problem::Kind::UncoveredBox, &values::Problem::kind) == 0;
}

}  // namespace

std::unique_ptr<Analysis> share_out_boxes(const Subject& subject, const Analysis& failed) {
  values::Launch launch = failed.launch;
  if (holds(failed) || !subject.kernel.unsupported_reasons.empty() ||
      (launch.supposed_boxes = find_leaders(subject.kernel, launch.boxes)).empty())
    return nullptr;
  const Sizes rooms = measure_rooms(subject, launch);
  for (auto& [map, bytes] : launch.supposed_boxes) {
    if (!rooms.contains(map)) return nullptr;
    bytes = rooms.at(map);
  }
  auto analysis = std::make_unique<Analysis>(subject, launch);
  // A room may also hold padding or another array, and then the sizes that add up are not the true ones.
  if (!holds(*analysis) || !ordering::boxes_are_read_whole(subject.kernel, analysis->graph, analysis->algebra))
    return nullptr;
  return analysis;
}

}  // namespace syncprove::check
