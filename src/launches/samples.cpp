#include "launches/samples.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "ir/closure.h"
#include "ir/precondition.h"
#include "launches/replay.h"

namespace syncprove::launches {
namespace {

constexpr int64_t kAddressBytes = 8;

/// The reads of parameters that are worth a sample: all but those that only feed floating-point arithmetic.
std::vector<ir::ParameterUse> integer_uses(const ir::Kernel& code) {
  const auto is_choice = [](ir::Op op) { return op == ir::Op::Phi || op == ir::Op::Select; };
  const auto fields_behind = [&](bool floats) {
    std::vector<ir::ValueId> used;
    for (const ir::Instruction& user : code.instructions) {
      // What is only stored, or only goes into a function that the analysis does not know, may be of either kind.
      const bool tells = !is_choice(user.op) && user.op != ir::Op::Pure && user.op != ir::Op::Store;
      if (tells && (user.op == ir::Op::Float) == floats)
        used.insert(used.end(), user.operands.begin(), user.operands.end());
    }
    const std::vector<bool> reached = ir::closure(code, std::move(used), [&](ir::ValueId id, auto& more) {
      if (is_choice(code[id].op)) more.insert(more.end(), code[id].operands.begin(), code[id].operands.end());
    });
    std::set<ir::ParameterField> fields;
    for (ir::ValueId id = 0; id < reached.size(); ++id) {
      if (reached[id] && code[id].op == ir::Op::Parameter) fields.emplace(code[id].index, code[id].immediate);
    }
    return fields;
  };
  const std::set<ir::ParameterField> as_float = fields_behind(true), as_integer = fields_behind(false);
  std::vector<ir::ParameterUse> uses = ir::parameter_uses(code);
  std::erase_if(uses, [&](const ir::ParameterUse& use) {
    const ir::ParameterField field{use.parameter, use.offset};
    return code.parameters[use.parameter].is_float || (as_float.contains(field) && !as_integer.contains(field));
  });
  return uses;
}

std::optional<int64_t> value_of(const ir::ParameterUse& use, const Sighting& seen) {
  const int64_t bytes = use.width / 8;
  if (use.parameter >= seen.arguments.size() || bytes == 0 || bytes > kAddressBytes || use.offset < 0 ||
      use.offset + bytes > std::ssize(seen.arguments[use.parameter]))
    return std::nullopt;
  // The recorder knows an address by the memory behind it, however the kernel reads it.
  if (seen.addresses.upper_bound({use.parameter, use.offset - kAddressBytes}) !=
      seen.addresses.lower_bound({use.parameter, use.offset + bytes}))
    return std::nullopt;
  int64_t value = 0;
  std::memcpy(&value, &seen.arguments[use.parameter][use.offset], bytes);
  value = value << (64 - use.width) >> (64 - use.width);
  return may_be_address(value) || (use.is_pointer && value != 0) ? std::nullopt : std::optional(value);
}

/// A map that the code does not name may be any in view, so its box is known only if they all agree.
ir::Boxes boxes_of(const std::set<std::optional<ir::ParameterField>>& maps, const Sighting& seen) {
  ir::Boxes boxes;
  std::set<uint32_t> in_view = seen.uploaded_boxes;
  bool names_unseen = false;
  for (const auto& [field, bytes] : seen.boxes) {
    in_view.insert(bytes);
    if (bytes != 0 && (maps.contains(field) || maps.contains(std::nullopt))) boxes.by_map[field] = bytes;
  }
  for (const auto& map : maps) names_unseen |= map && !boxes.by_map.contains(*map);
  if (maps.contains(std::nullopt) && !names_unseen && in_view.size() == 1 && !in_view.contains(0))
    boxes.others = *in_view.begin();
  return boxes;
}

std::set<std::set<ir::ParameterField>> groups_of(const std::map<size_t, std::set<ir::ParameterField>>& classes) {
  std::set<std::set<ir::ParameterField>> groups;
  for (const auto& [number, fields] : classes) {
    if (fields.size() > 1) groups.insert(fields);
  }
  return groups;
}

Sample sample_of(const std::vector<ir::ParameterUse>& uses, const Sighting& seen) {
  Sample sample{{.block = seen.block, .grid = seen.grid, .dynamic_shared_bytes = seen.shared_bytes},
                seen.is_cooperative,
                seen.predecessor};
  std::map<size_t, std::set<ir::ParameterField>> allocations, pointers;
  for (const ir::ParameterUse& use : uses) {
    const ir::ParameterField field{use.parameter, use.offset};
    if (const auto value = value_of(use, seen)) sample.launch.parameters[field] = {use.width, *value};
    const auto address = seen.addresses.find(field);
    if (address == seen.addresses.end()) continue;
    if (address->second.allocation != 0) allocations[address->second.allocation].insert(field);
    pointers[address->second.pointer].insert(field);
  }
  sample.same_allocation = groups_of(allocations);
  sample.same_address = groups_of(pointers);
  sample.sharings = seen.sharings;
  return sample;
}

/// The numbers by which samples differ, each under a key of its own.
std::map<ir::ParameterField, int64_t> measures_of(const ir::Launch& launch) {
  std::map<ir::ParameterField, int64_t> measures;
  // No field has a negative offset, so these come first.
  measures[{0, -1}] = static_cast<int64_t>(launch.dynamic_shared_bytes.value_or(0));
  for (int axis = 0; axis < 3; ++axis) measures[{0, -2 - axis}] = launch.grid.value_or(ir::Shape()).extent[axis];
  for (const auto& [field, fixed] : launch.parameters) measures[field] = fixed.value;
  return measures;
}

/// A condition that every sample meets gets assumed, so those that break the most conditions are kept first: the least,
/// the greatest and the least aligned value of each number, one that is no power of two, and for each two arguments one
/// in which the first is smaller. The rest are spread evenly.
std::set<size_t> choose(const std::vector<const Sample*>& samples, bool& lacks_extremes) {
  std::map<ir::ParameterField, std::vector<std::pair<int64_t, size_t>>> columns;
  for (size_t i = 0; i < samples.size(); ++i) {
    for (const auto& [key, value] : measures_of(samples[i]->launch)) columns[key].emplace_back(value, i);
  }
  std::set<size_t> chosen;
  const auto keep = [&](size_t index) {
    return (chosen.size() < kMostSamples && chosen.insert(index).second) || chosen.contains(index);
  };
  const auto keep_least = [&](const auto& column, auto measure) {
    lacks_extremes |= !keep(std::ranges::min(column, {}, measure).second);
  };
  std::erase_if(columns, [](const auto& column) {
    return std::ranges::min(column.second).first == std::ranges::max(column.second).first;
  });
  for (const auto& [key, column] : columns) {
    keep_least(column, [](const auto& entry) { return entry.first; });
    keep_least(column, [](const auto& entry) { return ~entry.first; });
    if (key.second < 0) continue;
    keep_least(column, [](const auto& entry) { return std::countr_zero(static_cast<uint64_t>(entry.first)); });
    keep_least(column, [](const auto& entry) { return std::has_single_bit(static_cast<uint64_t>(entry.first)); });
  }
  for (const auto& [key, column] : columns) {
    for (const auto& [other_key, other] : columns) {
      if (key == other_key || key.second < 0 || other_key.second < 0) continue;
      if (other.size() < samples.size()) continue;
      const auto& values = other;
      keep_least(column, [&](const auto& entry) { return entry.first >= values[entry.second].first; });
    }
  }
  for (size_t i = 0; i < kMostSamples; ++i) keep(i * samples.size() / kMostSamples);
  return chosen;
}

}  // namespace

Kernel distil(const ir::Kernel& code, const std::vector<Sighting>& sightings) {
  const std::vector<ir::ParameterUse> uses = integer_uses(code);
  const auto maps = ir::tensor_maps_of(code);
  std::set<Sample> distinct;
  Kernel kernel;
  const ReplayWriter replays(code);
  for (const Sighting& seen : sightings) {
    Sample sample = sample_of(uses, seen);
    sample.launch.boxes = boxes_of(maps, seen);
    sample.launch.cluster = code.required_cluster ? code.required_cluster : seen.cluster;
    // The order in which processes wrote their launches must make no difference.
    if (!kernel.replay || !is_smaller(sample.launch, kernel.replay->sample.launch)) {
      Replay replay = replays.describe(sample, seen);
      if (!kernel.replay || is_smaller(kernel.replay->sample.launch, sample.launch) || replay > *kernel.replay)
        kernel.replay = std::move(replay);
    }
    distinct.insert(std::move(sample));
  }
  std::map<Sample, std::vector<const Sample*>> groups;
  for (const Sample& sample : distinct) {
    const ir::Launch& launch = sample.launch;
    const ir::Launch facts{.block = launch.block, .cluster = launch.cluster, .boxes = launch.boxes};
    groups[{facts, sample.is_cooperative, sample.predecessor, {}, {}, sample.sharings}].push_back(&sample);
  }
  for (const auto& [facts, samples] : groups) {
    for (const size_t index : choose(samples, kernel.lacks_extremes)) kernel.samples.insert(*samples[index]);
  }
  kernel.is_cut = kernel.samples.size() < distinct.size();
  // A value that only some launches have is no sample, and must not become one by the others' being left out.
  const auto count_values = [](const Sample& sample) { return sample.launch.parameters.size(); };
  const auto least = [&](const std::set<Sample>& some) {
    return count_values(std::ranges::min(some, {}, count_values));
  };
  kernel.lacks_extremes |= kernel.is_cut && least(kernel.samples) > least(distinct);
  return kernel;
}

}  // namespace syncprove::launches
