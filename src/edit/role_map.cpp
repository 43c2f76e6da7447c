#include "edit/role_map.h"

#include <fmt/core.h>

#include <numeric>

#include "diagnose/describe.h"

namespace syncprove::edit {
namespace {

using domain::LaneMask;
using values::Event;
using ActionKind = RoleMap::Action::Kind;

/// All the events in which the threads of one block do one thing at one instruction.
struct Deed {
  ir::ValueId instruction = ir::kNone;
  ActionKind kind = ActionKind::Init;
  uint32_t channel = ir::kNone;
  unsigned rank = 0;
  LaneMask lanes;
  bool reaches_peers = false;

  bool waits() const { return kind == ActionKind::Wait || kind == ActionKind::Sync; }
  bool arrives() const { return kind == ActionKind::Arrive || kind == ActionKind::Commit || kind == ActionKind::Sync; }
  bool meets() const { return waits() || arrives(); }
};

std::optional<ActionKind> kind_of_access(const ir::Instruction& instruction, const values::Access& access) {
  if (instruction.op == ir::Op::TensorAccess && access.by_warp)
    return access.writes ? ActionKind::TensorStore : ActionKind::TensorLoad;
  if (access.space != ir::Space::Shared || access.is_mbarrier) return std::nullopt;
  switch (instruction.op) {
    case ir::Op::AsyncCopy: return ActionKind::Copy;
    case ir::Op::BulkCopy: return access.writes ? ActionKind::BulkLoad : ActionKind::BulkStore;
    case ir::Op::OperandRead:
    case ir::Op::MatrixRead: return ActionKind::Product;
    default: return access.writes ? ActionKind::Write : ActionKind::Read;
  }
}

std::optional<ActionKind> kind_of_event(const ir::Kernel& kernel, const Event& event) {
  if (event.instruction == ir::kNone) return std::nullopt;
  const ir::Instruction& instruction = kernel[event.instruction];
  // A cell is data to its reader, and the count that ends a pipeline is no part of any role.
  if (instruction.op == ir::Op::CountDown || (instruction.memory.is_followed && event.kind != Event::Kind::Access))
    return std::nullopt;
  switch (event.kind) {
    case Event::Kind::Access: return kind_of_access(instruction, event.access);
    case Event::Kind::Wait:
      switch (kernel.sync_points[event.number].queue) {
        case ir::Queue::Bulk: return ActionKind::AwaitBulkStores;
        case ir::Queue::Matrix: return ActionKind::AwaitProducts;
        case ir::Queue::Copy: return ActionKind::AwaitCopies;
        default: return ActionKind::AwaitTensors;
      }
    case Event::Kind::Init:
      if (static_cast<ir::Signal>(instruction.detail) != ir::Signal::Init) return std::nullopt;
      return ActionKind::Init;
    case Event::Kind::Arrive:
      if (event.contribution == values::Contribution::Delivery) return std::nullopt;
      if (event.contribution == values::Contribution::AfterProducts) return ActionKind::Commit;
      if (event.contribution == values::Contribution::Expectation) return ActionKind::Expect;
      return instruction.op == ir::Op::Barrier ? ActionKind::Sync : ActionKind::Arrive;
    case Event::Kind::Await: return instruction.op == ir::Op::Barrier ? ActionKind::Sync : ActionKind::Wait;
    default: return std::nullopt;
  }
}

std::vector<Deed> collect_deeds(const ir::Kernel& kernel, check::Analysis& analysis) {
  const values::EventGraph& graph = analysis.graph;
  std::vector<Deed> deeds;
  std::map<std::tuple<ir::ValueId, ActionKind, uint32_t, unsigned>, size_t> known;
  for (const Event& event : graph.events) {
    const std::optional<ActionKind> kind = kind_of_event(kernel, event);
    if (!kind) continue;
    const bool is_access = event.kind == Event::Kind::Access;
    const bool is_on_channel = event.kind == Event::Kind::Arrive || event.kind == Event::Kind::Await;
    const uint32_t channel = is_on_channel                   ? event.number
                             : *kind == ActionKind::BulkLoad ? event.access.channel
                                                             : ir::kNone;
    const auto [entry, is_new] = known.try_emplace({event.instruction, *kind, channel, event.block}, deeds.size());
    if (is_new) deeds.push_back({event.instruction, *kind, channel, event.block});
    Deed& deed = deeds[entry->second];
    const LaneMask& lanes = analysis.algebra.possible_lanes(event.guard);
    deed.lanes = deed.lanes | (is_access && event.access.by_warp ? lanes.whole_warps() : lanes);
    deed.reaches_peers |= is_access ? event.access.block != event.block
                                    : is_on_channel && graph.channels[channel].address != nullptr &&
                                          graph.channels[channel].block != event.block;
  }
  // `arrive.expect_tx` is one instruction to its reader.
  std::set<ir::SiteId> arrivals;
  for (const Deed& deed : deeds) {
    if (deed.arrives()) arrivals.insert(kernel[deed.instruction].site);
  }
  std::erase_if(deeds, [&](const Deed& deed) {
    return deed.kind == ActionKind::Expect && arrivals.contains(kernel[deed.instruction].site);
  });
  return deeds;
}

/// The frames of a location from one of them outwards, as a key.
std::string stack_from(const diagnose::Location& location, size_t first) {
  std::string key;
  for (const diagnose::Frame& frame : std::span(location.frames).subspan(first))
    key += fmt::format("{}:{}:{}\n", frame.file, frame.line, frame.column);
  return key;
}

/// Most of these instructions stand in small wrappers, whose line says nothing. So each is placed in the innermost of
/// the user's calls that also does something on another line.
std::map<ir::ValueId, diagnose::Location> place_deeds(const ir::Kernel& kernel, const std::vector<Deed>& deeds) {
  std::map<ir::ValueId, diagnose::Location> places;
  std::map<std::string, std::set<uint32_t>> lines_in_call;
  for (const Deed& deed : deeds) {
    if (places.contains(deed.instruction)) continue;
    const diagnose::Location& place = places[deed.instruction] =
        diagnose::locate(kernel, kernel[deed.instruction].site);
    for (size_t i = 0; i < place.frames.size(); ++i)
      lines_in_call[stack_from(place, i + 1)].insert(place.frames[i].line);
  }
  for (auto& [instruction, place] : places) {
    if (place.frames.empty()) continue;
    ptrdiff_t first = place.user_frame() - place.frames.data();
    while (first + 1 < std::ssize(place.frames) && lines_in_call[stack_from(place, first + 1)].size() == 1) ++first;
    place.frames.erase(place.frames.begin(), place.frames.begin() + first);
  }
  return places;
}

class RoleMapper {
 public:
  RoleMapper(const ir::Kernel& kernel, check::Analysis& analysis)
      : kernel_(kernel),
        graph_(analysis.graph),
        all_(analysis.algebra.pool().all()),
        deeds_(collect_deeds(kernel, analysis)),
        places_(place_deeds(kernel, deeds_)) {}

  RoleMap run() {
    map_.is_partial = graph_.is_cut_short;
    find_roles();
    find_rings();
    for (const Deed& deed : deeds_) {
      for (size_t role = 0; role < map_.roles.size(); ++role) add_action(role, deed);
    }
    return std::move(map_);
  }

 private:
  /// Where a warp waits, or failing that where it arrives. The cluster barrier is for everybody, and tells nothing.
  std::set<ir::ValueId> meetings_of(unsigned rank, unsigned warp) const {
    std::set<ir::ValueId> waits, arrivals;
    for (const Deed& deed : deeds_) {
      if (deed.rank != rank || deed.lanes.warp(warp) == 0 || !deed.meets() ||
          graph_.channels[deed.channel].kind == values::Channel::Kind::Cluster)
        continue;
      (deed.waits() ? waits : arrivals).insert(deed.instruction);
    }
    return waits.empty() ? arrivals : waits;
  }

  void find_roles() {
    std::map<std::set<ir::ValueId>, size_t> known;
    for (unsigned rank = 0; rank < graph_.blocks; ++rank) {
      for (unsigned warp = 0; warp < LaneMask::kWarps && all_.warp(warp) != 0; ++warp) {
        const auto [entry, is_new] = known.try_emplace(meetings_of(rank, warp), map_.roles.size());
        if (is_new) map_.roles.push_back({values::Threads(graph_.blocks)});
        map_.roles[entry->second].threads[rank].set_warp(warp, all_.warp(warp));
      }
    }
  }

  size_t first_role_in(const Deed& deed) const {
    size_t role = 0;
    while (role < map_.roles.size() && (map_.roles[role].threads[deed.rank] & deed.lanes).empty()) ++role;
    return role;
  }

  /// By channel: one that stands for its ring. Unrolling gives each slot instructions of its own, but not source lines.
  std::vector<uint32_t> link_channels() const {
    std::vector<uint32_t> leader(graph_.channels.size());
    std::iota(leader.begin(), leader.end(), 0);
    std::map<std::tuple<std::string, values::Channel::Kind, ActionKind, size_t, uint32_t>, uint32_t> by_code;
    std::map<std::tuple<values::Channel::Kind, uint32_t, uint32_t>, uint32_t> by_place;
    const auto link = [&](uint32_t a, uint32_t b) {
      std::replace(leader.begin(), leader.end(), uint32_t{leader[a]}, uint32_t{leader[b]});
    };
    for (uint32_t channel = 0; channel < leader.size(); ++channel) link(channel, graph_.first_in_row(channel));
    for (const Deed& deed : deeds_) {
      if (!deed.meets()) continue;
      const values::Channel& channel = graph_.channels[deed.channel];
      const std::tuple in_any_block(channel.kind, channel.address != nullptr ? channel.address->id : channel.id,
                                    channel.count);
      link(deed.channel, by_place.try_emplace(in_any_block, deed.channel).first->second);
      const diagnose::Location& place = places_.at(deed.instruction);
      const std::string code = place.frames.empty() ? std::to_string(place.input_line) : stack_from(place, 0);
      link(deed.channel,
           by_code.try_emplace({code, channel.kind, deed.kind, first_role_in(deed), channel.count}, deed.channel)
               .first->second);
    }
    return leader;
  }

  /// An mbarrier that nobody meets at is in no ring.
  void find_rings() {
    const std::vector<uint32_t> leader = link_channels();
    std::map<uint32_t, size_t> known;
    for (uint32_t index = 0; index < leader.size(); ++index) {
      const auto use = std::find_if(deeds_.begin(), deeds_.end(), [&](const Deed& deed) {
        return deed.meets() && graph_.first_in_row(deed.channel) == graph_.first_in_row(index);
      });
      if (use == deeds_.end()) continue;
      const values::Channel& channel = graph_.channels[index];
      const auto [entry, is_new] = known.try_emplace(leader[index], map_.rings.size());
      const std::string variable = channel.address != nullptr ? variable_of(*use) : "";
      if (is_new)
        map_.rings.push_back({.kind = channel.kind, .variable = variable, .count = channel.count, .bytes = 0});
      RoleMap::Ring& ring = map_.rings[ring_of_[index] = entry->second];
      ring.slots.insert(channel.address != nullptr ? channel.address->constant.offset : channel.id);
      if (ring.variable != variable) ring.variable.clear();
      ring.bytes = !ring.bytes || channel.bytes == ir::kNone ? std::nullopt
                                                             : std::optional(std::max(*ring.bytes, channel.bytes));
    }
  }

  std::string variable_of(const Deed& deed) const {
    const std::string object = diagnose::object_text(kernel_, deed.instruction, ir::Space::Shared);
    return object.starts_with('`') ? object.substr(1, object.size() - 2) : "";
  }

  void add_action(size_t role, const Deed& deed) {
    const LaneMask lanes = map_.roles[role].threads[deed.rank] & deed.lanes;
    if (lanes.empty()) return;
    RoleMap::Action wanted{
        deed.kind, RoleMap::Action::is_access(deed.kind) ? variable_of(deed) : "", {}, values::Threads(graph_.blocks)};
    if (ring_of_.contains(deed.channel)) wanted.ring = ring_of_.at(deed.channel);
    std::vector<RoleMap::Action>& actions = map_.roles[role].actions;
    auto action = std::find_if(actions.begin(), actions.end(), [&](const RoleMap::Action& other) {
      return other.kind == wanted.kind && other.variable == wanted.variable && other.ring == wanted.ring;
    });
    if (action == actions.end()) action = actions.insert(action, wanted);
    action->threads[deed.rank] = action->threads[deed.rank] | lanes;
    action->reaches_peers |= deed.reaches_peers;
    const diagnose::Location& place = places_.at(deed.instruction);
    if (std::none_of(action->locations.begin(), action->locations.end(),
                     [&](const diagnose::Location& other) { return other.identity() == place.identity(); }))
      action->locations.push_back(place);
    if (deed.arrives()) map_.rings[ring_of_.at(deed.channel)].arriving.insert(role);
    if (deed.waits()) map_.rings[ring_of_.at(deed.channel)].waiting.insert(role);
  }

  const ir::Kernel& kernel_;
  const values::EventGraph& graph_;
  const LaneMask& all_;
  const std::vector<Deed> deeds_;  ///< In the order of their first events
  const std::map<ir::ValueId, diagnose::Location> places_;
  std::map<uint32_t, size_t> ring_of_;  ///< By channel
  RoleMap map_;
};

}  // namespace

std::optional<RoleMap> map_roles(const check::Result& result) {
  for (const auto& analysis : result.analyses) {
    if (!analysis->graph.has_roles || !analysis->graph.is_complete) continue;
    RoleMap map = RoleMapper(result.subject->kernel, *analysis).run();
    if (!map.rings.empty()) return map;
  }
  return std::nullopt;
}

}  // namespace syncprove::edit
