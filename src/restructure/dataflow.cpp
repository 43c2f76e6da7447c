#include "restructure/dataflow.h"

#include <algorithm>
#include <numeric>

namespace syncprove::restructure {
namespace {

bool is_understood(const Line& line, const Touch& touch) {
  if (!(line.is("ld") || line.is("st") || line.is("ldmatrix") || line.is("stmatrix")) || !touch.is_weak ||
      touch.variable == kNone)
    return false;
  return touch.lanes
      .where([&](unsigned thread) { return touch.offsets[thread] % std::min(touch.bytes, kWordBytes) != 0; })
      .empty();
}

bool has_overlapping_variables(const Machine& machine) {
  return std::count_if(machine.variables().begin(), machine.variables().end(), [](const ir::Variable& variable) {
           return variable.space == ir::Space::Shared && variable.bytes == 0;
         }) > 1;
}

/// Sets of accesses. The one past the last stands for the original place, and leads its set.
class Webs {
 public:
  explicit Webs(size_t accesses) : leader_(accesses + 1) { std::iota(leader_.begin(), leader_.end(), 0); }

  AccessId original() const { return leader_.size() - 1; }
  AccessId find(AccessId id) {
    while (leader_[id] != id) id = leader_[id] = leader_[leader_[id]];
    return id;
  }
  void join(AccessId a, AccessId b) {
    const auto [low, high] = std::minmax({find(a), find(b)});
    high == original() ? leader_[low] = high : leader_[high] = low;
  }

 private:
  std::vector<AccessId> leader_;
};

}  // namespace

Dataflow::Dataflow(const Traced& traced) : trace_(traced.trace) {
  if (!trace_.is_in_step || has_overlapping_variables(traced.machine)) return;
  for (const Step& step : trace_.steps) {
    for (const Touch& touch : step.touches) {
      if (is_understood(traced.listing[step.line], touch)) cell_bytes_ = std::min(cell_bytes_, touch.bytes);
    }
  }
  uint32_t epoch = 0;
  for (uint32_t time = 0; time < trace_.steps.size(); ++time) {
    const Step& step = trace_.steps[time];
    for (; epoch < step.epoch; ++epoch) {
      if (trace_.epochs[epoch].closer == kNone) forget(kNone, time);
    }
    for (const Touch& touch : step.touches) {
      if (touch.lanes.empty()) continue;
      if (is_understood(traced.listing[step.line], touch)) {
        add(step, touch);
        continue;
      }
      for (const AccessId store : stores_)
        touched_again_[store] = touched_again_[store] || accesses_[store].step->epoch == epoch;
      forget(touch.variable, time);
      uint32_t& until = read_blindly_until_[touch.variable];
      until = std::max(until, horizon(step));
    }
  }
  forget(kNone, trace_.steps.size());
}

uint32_t Dataflow::horizon(const Step& step) const {
  const Epoch& epoch = trace_.epochs[step.epoch];
  if (epoch.loop == kNone) return &step - trace_.steps.data();
  return std::partition_point(trace_.steps.begin(), trace_.steps.end(),
                              [&](const Step& other) { return other.epoch <= epoch.reach; }) -
         trace_.steps.begin();
}

void Dataflow::add(const Step& step, const Touch& touch) {
  Access access{&step, &touch, cell_bytes_, touch.bytes / cell_bytes_, step.here & touch.unguarded};
  access.seen.resize(touch.offsets.size() * access.cells);
  if (touch.writes) {
    access.first = next_version_;
    next_version_ += access.seen.size();
    stores_.push_back(accesses_.size());
  }
  touched_again_.push_back(false);
  accesses_.push_back(std::move(access));
  Access& added = accesses_.back();
  std::vector<VersionId>& cells = current_[touch.variable];
  touch.lanes.for_each([&](unsigned thread) {
    for (unsigned part = 0; part < added.cells; ++part) {
      const uint32_t cell = added.cell(thread, part);
      if (cell >= cells.size()) cells.resize(cell + 1, kForgotten);
      if (cells[cell] != kForgotten) {
        const AccessId store = source_of(cells[cell]).store;
        if (accesses_[store].step->epoch == step.epoch) touched_again_[store] = true;
      }
      added.seen[added.slot(thread, part)] = cells[cell];
      if (touch.writes) cells[cell] = added.first + added.slot(thread, part);
    }
  });
}

void Dataflow::forget(uint32_t variable, uint32_t time) {
  Leftovers left{time};
  for (auto& [id, cells] : current_) {
    if (variable != kNone && id != variable) continue;
    std::copy_if(cells.begin(), cells.end(), std::back_inserter(left.versions),
                 [](VersionId version) { return version != kForgotten; });
    cells.clear();
  }
  if (!left.versions.empty()) leftovers_.push_back(std::move(left));
}

Dataflow::Source Dataflow::source_of(VersionId version) const {
  const AccessId id = *std::prev(std::partition_point(
      stores_.begin(), stores_.end(), [&](AccessId store) { return accesses_[store].first <= version; }));
  const Access& store = accesses_[id];
  return {id, (version - store.first) / store.cells, (version - store.first) % store.cells};
}

Dataflow::Residency Dataflow::residency(const std::vector<bool>& is_detached) const {
  Residency result{std::vector<bool>(accesses_.size())};
  Webs webs(accesses_.size());
  std::vector<bool> is_version_needed(next_version_);
  std::map<Cell, uint32_t> read_until;  // For cells that are read when their version is forgotten
  bool has_grown = false;

  // `reader` must find in memory the version that it saw in this slot.
  const auto need_seen = [&](AccessId reader, unsigned thread, unsigned part) {
    for (;;) {
      const Access& access = accesses_[reader];
      const VersionId version = access.seen[access.slot(thread, part)];
      if (version == kForgotten) {
        webs.join(reader, webs.original());
        uint32_t& until = read_until[{access.touch->variable, access.cell(thread, part)}];
        has_grown |= until <= horizon(*access.step);
        until = std::max(until, horizon(*access.step) + 1);
        return;
      }
      const Source source = source_of(version);
      webs.join(reader, source.store);
      result.is_needed[source.store] = true;
      if (is_version_needed[version] || accesses_[source.store].sure.has(source.thread) || is_detached[source.store])
        return;
      is_version_needed[version] = true;
      reader = source.store, thread = source.thread, part = source.part;
    }
  };
  for (AccessId id = 0; id < accesses_.size(); ++id) {
    if (accesses_[id].touch->writes || is_detached[id]) continue;
    result.is_needed[id] = true;
    accesses_[id].touch->lanes.for_each([&](unsigned thread) {
      for (unsigned part = 0; part < accesses_[id].cells; ++part) need_seen(id, thread, part);
    });
  }
  const auto is_read_after = [&](Cell cell, uint32_t time) {
    const auto until = read_until.find(cell);
    return (until != read_until.end() && until->second > time) ||
           std::any_of(read_blindly_until_.begin(), read_blindly_until_.end(), [&](const auto& blind) {
             return (blind.first == kNone || blind.first == cell.variable) && blind.second >= time;
           });
  };
  do {
    has_grown = false;
    for (const Leftovers& left : leftovers_) {
      for (const VersionId version : left.versions) {
        const auto [id, thread, part] = source_of(version);
        const Access& store = accesses_[id];
        if (!is_read_after({store.touch->variable, store.cell(thread, part)}, left.time)) continue;
        result.is_needed[id] = true;
        webs.join(id, webs.original());
        if (!store.sure.has(thread) && !is_detached[id]) need_seen(id, thread, part);
      }
    }
  } while (has_grown);
  for (AccessId id = 0; id < accesses_.size(); ++id)
    result.web.push_back(webs.find(id) == webs.original() ? kNone : webs.find(id));
  return result;
}

}  // namespace syncprove::restructure
