#include "launches/replay.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstring>

#include "ir/closure.h"
#include "ir/passes.h"
#include "support/cuda_launch.h"

namespace syncprove::launches {
namespace {

using ir::Op;

constexpr int64_t kPointerBytes = 8;
/// A buffer starts where its first pointer keeps its alignment.
constexpr uint64_t kBufferAlignment = 256;

/// How a kernel uses what it reads through a pointer.
struct Reading {
  bool is_read = false;
  bool steers = false;  ///< As an integer, it reaches an address or a branch
  unsigned float_bits = 0;
};

Reading find_reading(const ir::Kernel& code, const std::vector<std::vector<ir::ValueId>>& users,
                     const ir::ParameterField& field) {
  const std::vector<bool> points = ir::derived_values(
      code, users,
      [&](ir::ValueId id) {
        return code[id].op == Op::Parameter && ir::ParameterField(code[id].index, code[id].immediate) == field;
      },
      [&](ir::ValueId id) {
        return code[id].width == 64 && (ir::is_arithmetic(code[id].op) || code[id].op == Op::Phi);
      });
  const auto loads = [&](ir::ValueId id) {
    return (code[id].op == Op::Load || code[id].op == Op::Atomic) && points[code[id].operands[0]];
  };
  const std::vector<bool> is_data = ir::derived_values(code, users, loads, [&](ir::ValueId id) {
    return code[id].op == Op::Element || code[id].op == Op::Phi || code[id].op == Op::Shuffle ||
           (ir::is_arithmetic(code[id].op) && code[id].op != Op::Float);
  });
  Reading reading;
  for (const ir::Block& block : code.blocks) {
    reading.steers |= block.condition != ir::kNone && is_data[block.condition];
    for (const ir::ValueId id : block.body) {
      const ir::Instruction& step = code[id];
      const bool copies = (step.op == Op::AsyncCopy && points[step.operands[2]]) ||
                          (step.op == Op::BulkCopy && points[step.operands[1]]);
      reading.is_read |= loads(id) || copies;
      reading.steers |= (ir::is_access(step.op) && is_data[step.operands[0]]) ||
                        (step.op == Op::AsyncCopy && is_data[step.operands[2]]) || (step.op == Op::Atomic && loads(id));
      const auto is_loaded_whole = [&](ir::ValueId operand) {
        return is_data[operand] && !ir::is_arithmetic(code[operand].op);
      };
      if (step.op == Op::Float && std::ranges::any_of(step.operands, is_loaded_whole))
        reading.float_bits = step.operand_width;
    }
  }
  return reading;
}

/// Then any of its bytes may be.
bool is_read_through_address(const ir::Kernel& code, const std::vector<std::vector<ir::ValueId>>& users,
                             uint32_t parameter) {
  const std::vector<bool> reached = ir::derived_values(
      code, users,
      [&](ir::ValueId id) {
        return code[id].op == Op::AddressOf && code.variables[code[id].index].parameter == parameter;
      },
      [&](ir::ValueId id) { return code[id].op != Op::BulkCopy; });
  for (ir::ValueId id = 0; id < reached.size(); ++id) {
    if (reached[id] && ir::is_access(code[id].op)) return true;
  }
  return false;
}

bool only_stores_through(const ir::Kernel& code, const ir::ParameterField& map) {
  return std::ranges::none_of(code.instructions, [&](const ir::Instruction& step) {
    if (step.op != Op::BulkCopy || !ir::BulkCopy(step).is_tensor ||
        ir::BulkCopy(step).route == ir::BulkCopy::Route::Store)
      return false;
    return ir::tensor_map_of(code, ir::BulkCopy(step)).value_or(map) == map;
  });
}

/// Whether a field holds what may be an address, though the recorder found no memory behind it.
bool is_stale(const ir::ParameterUse& use, const Sighting& seen) {
  int64_t word = 0;
  if (use.width == 64 && use.parameter < seen.arguments.size() && use.offset >= 0 &&
      use.offset + kPointerBytes <= std::ssize(seen.arguments[use.parameter]))
    std::memcpy(&word, &seen.arguments[use.parameter][use.offset], sizeof word);
  return may_be_address(word);
}

std::string find_obstacle(const ir::ParameterField& field, const Sighting& seen) {
  if (seen.layouts.contains(field) && seen.layouts.at(field).empty())
    return fmt::format("{} is a tensor map in device memory, or one that is not tiled", name_of(field));
  if (seen.addresses.at(field).allocation == 0)
    return fmt::format("{} points into no allocation of CUDA's", name_of(field));
  return field.second % kPointerBytes != 0 ? fmt::format("the pointer {} is not aligned", name_of(field)) : "";
}

}  // namespace

ReplayWriter::ReplayWriter(const ir::Kernel& code)
    : code_(code), users_(ir::users_of(code)), uses_(ir::parameter_uses(code)) {
  for (const ir::Parameter& parameter : code.parameters) is_read_.emplace_back(parameter.bytes);
  for (const ir::ParameterUse& use : uses_) {
    std::vector<bool>& bytes = is_read_[use.parameter];
    for (int64_t byte = 0; byte < std::ssize(bytes); ++byte)
      bytes[byte] = bytes[byte] || (byte >= use.offset && 8 * (byte - use.offset) < use.width);
  }
  for (uint32_t parameter = 0; parameter < is_read_.size(); ++parameter) {
    if (is_read_through_address(code, users_, parameter)) is_read_[parameter].assign(is_read_[parameter].size(), true);
  }
}

bool ReplayWriter::is_read(uint32_t parameter, int64_t offset, int64_t bytes) const {
  for (int64_t byte = offset;
       parameter < is_read_.size() && byte < std::min(offset + bytes, std::ssize(is_read_[parameter])); ++byte) {
    if (is_read_[parameter][byte]) return true;
  }
  return false;
}

bool ReplayWriter::is_used(const ir::ParameterField& address, const Sighting& seen) const {
  return seen.layouts.contains(address) || is_read(address.first, address.second, kPointerBytes);
}

/// Pairs of small halves are finite in every format. An index or a count of 0 leads nowhere else.
ReplayWriter::Filling ReplayWriter::filling_for(const ir::ParameterField& field, const Sighting& seen) const {
  constexpr Filling kZeros{"u8", 1, ":0"}, kHalves{"f16", 2, ""}, kFloats{"f32", 4, ""}, kDoubles{"f64", 8, ""};
  if (const auto map = seen.layouts.find(field); map != seen.layouts.end()) {
    if (only_stores_through(code_, field)) return kZeros;
    // By CUtensorMapDataType.
    const auto has_type = [&](int type) { return map->second.starts_with(fmt::format("type={} ", type)); };
    return has_type(9)                                                   ? Filling{"bf16", 2, ""}
           : has_type(8)                                                 ? kDoubles
           : has_type(7) || has_type(10) || has_type(11) || has_type(12) ? kFloats
                                                                         : kHalves;
  }
  if (!fillings_.contains(field)) {
    const Reading reading = find_reading(code_, users_, field);
    fillings_[field] = !reading.is_read || reading.steers ? kZeros
                       : reading.float_bits == 64         ? kDoubles
                       : reading.float_bits == 32         ? kFloats
                                                          : kHalves;
  }
  return fillings_.at(field);
}

/// Each pointer decides the content up to the next.
std::string ReplayWriter::spell_buffer(const Pointers::mapped_type& pointers, const Sighting& seen) const {
  std::vector<std::string> pieces;
  const auto add_zeros = [&](uint64_t bytes) {
    if (bytes != 0) pieces.push_back(fmt::format("u8[{}]:0", bytes));
  };
  add_zeros(pointers.begin()->first % kBufferAlignment);
  for (auto pointer = pointers.begin(); pointer != pointers.end(); ++pointer) {
    const auto next = std::next(pointer);
    const uint64_t bytes =
        (next == pointers.end() ? seen.addresses.at(pointer->second).size : next->first) - pointer->first;
    const Filling filling = filling_for(pointer->second, seen);
    if (bytes >= filling.bytes)
      pieces.push_back(fmt::format("{}[{}]{}", filling.type, bytes / filling.bytes, filling.value));
    add_zeros(bytes % filling.bytes);
  }
  return fmt::format("{}", fmt::join(pieces, ","));
}

std::string ReplayWriter::spell_argument(uint32_t parameter, const Pointers& pointers, const Sighting& seen) const {
  std::string bytes = seen.arguments[parameter];
  for (const ir::ParameterUse& use : uses_) {
    if (use.parameter == parameter && is_stale(use, seen))
      bytes.replace(use.offset, kPointerBytes, kPointerBytes, '\0');
  }
  std::vector<std::string> fields;
  for (int64_t at = 0; at < std::ssize(bytes);) {
    const ir::ParameterField field{parameter, at};
    const auto address = seen.addresses.find(field);
    if (address == seen.addresses.end() || !is_used(field, seen) || !find_obstacle(field, seen).empty()) {
      if (fields.empty() || !fields.back().starts_with("hex:")) fields.emplace_back("hex:");
      fields.back() += fmt::format("{:02x}", is_read(parameter, at, 1) ? static_cast<uint8_t>(bytes[at]) : 0);
      ++at;
      continue;
    }
    const auto& [lowest, first] = *pointers.at(address->second.allocation).begin();
    const uint64_t place = address->second.place - lowest / kBufferAlignment * kBufferAlignment;
    const std::string pointer = fmt::format("@{}{}", name_of(first), place == 0 ? "" : fmt::format("+{}", place));
    const bool is_map = seen.layouts.contains(field);
    fields.push_back(is_map ? fmt::format("map({} {})", pointer, seen.layouts.at(field)) : pointer);
    at += is_map ? static_cast<int64_t>(kTensorMapBytes) : kPointerBytes;
  }
  return fmt::format("{}", fmt::join(fields, ","));
}

Replay ReplayWriter::describe(const Sample& sample, const Sighting& seen) const {
  Replay replay{sample};
  if (seen.arguments.size() != code_.parameters.size()) replay.obstacle = "the launch did not show them";
  std::set<ir::ParameterField> followed;
  for (const ir::ParameterUse& use : uses_) {
    if (use.is_pointer) followed.emplace(use.parameter, use.offset);
    if (use.is_pointer && is_stale(use, seen))
      replay.obstacle = name_of({use.parameter, use.offset}) + " points to no memory";
  }
  Pointers pointers;
  for (const auto& [field, address] : seen.addresses) {
    if (!is_used(field, seen)) continue;
    const std::string obstacle = find_obstacle(field, seen);
    if (obstacle.empty()) pointers[address.allocation].try_emplace(address.place, field);
    // The padding of a struct may hold anything.
    if (!obstacle.empty() && (followed.contains(field) || seen.layouts.contains(field))) replay.obstacle = obstacle;
  }
  if (sample.launch.boxes.others && !seen.uploaded_boxes.empty())
    replay.obstacle = "the kernel has tensor maps in device memory";
  if (!replay.obstacle.empty()) return replay;
  for (const auto& [allocation, some] : pointers)
    replay.buffers[name_of(some.begin()->second)] = spell_buffer(some, seen);
  for (uint32_t parameter = 0; parameter < seen.arguments.size(); ++parameter)
    replay.arguments.push_back(spell_argument(parameter, pointers, seen));
  return replay;
}

}  // namespace syncprove::launches
