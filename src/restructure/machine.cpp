#include "restructure/machine.h"

#include <algorithm>

#include "ir/matrix_descriptor.h"
#include "ptx/lowering.h"

namespace syncprove::restructure {
namespace {

using ir::Instruction;
using ir::Op;
using ir::Space;
using Kind = ptx::Statement::Kind;

constexpr std::string_view kProbe = "%syncprove guard";  // No PTX name has a blank
constexpr int64_t kMaxSharedBytes = 1 << 18;

/// As a Datum's variable: what turns a shared address into a generic one.
constexpr uint32_t kWindow = kNone - 1;

Datum number(int64_t value) { return {value, kNone, true}; }

Column column_of(std::vector<Datum> data) {
  if (std::all_of(data.begin(), data.end(), [&](const Datum& datum) { return datum == data[0]; })) data.resize(1);
  if (data.size() == 1 && !data[0].is_known) return nullptr;
  return std::make_shared<const std::vector<Datum>>(std::move(data));
}

}  // namespace

std::pair<int64_t, int64_t> Touch::span() const {
  int64_t first = INT64_MAX, last = 0;
  for (size_t item = 0; item < offsets.size(); ++item) {
    if (has(item)) first = std::min<int64_t>(first, offsets[item]), last = std::max<int64_t>(last, offsets[item]);
  }
  return {first, last + bytes};
}

unsigned Touch::turns() const {
  constexpr unsigned kBanks = 32;
  unsigned total = 0;
  std::vector<uint32_t> words;
  for (unsigned first = 0; first < offsets.size(); first += ir::kWarpSize, words.clear()) {
    for (unsigned thread = first; thread < first + ir::kWarpSize; ++thread) {
      for (unsigned at = 0; lanes.has(thread) && at < bytes; at += kWordBytes)
        words.push_back((offsets[thread] + at) / kWordBytes);
    }
    std::ranges::sort(words);
    std::array<unsigned, kBanks> asked{};
    for (size_t i = 0; i < words.size(); ++i) asked[words[i] % kBanks] += i == 0 || words[i] != words[i - 1] ? 1 : 0;
    total += std::ranges::max(asked);
  }
  return total;
}

Machine::Machine(const Listing& listing, values::Launch launch, std::optional<int64_t> placement)
    : launch_(std::move(launch)), placement_(placement), code_(listing.size()), guards_(listing.size(), kNone) {
  lower(listing);
  values_.resize(kernel_.instructions.size());
  for (ir::ValueId id = 0; id < values_.size(); ++id) {
    const Instruction& instruction = kernel_[id];
    if (instruction.op == Op::Constant) values_[id] = column_of({number(instruction.immediate)});
    if (instruction.op == Op::ReadVariable || instruction.op == Op::WriteVariable)
      register_count_ = std::max(register_count_, instruction.index + 1);
    if (instruction.op == Op::AddressOf && placement && variables()[instruction.index].space == Space::Shared)
      placed_variable_ = instruction.index;
    has_generic_shared_ |=
        instruction.op == Op::Builtin && static_cast<ir::Builtin>(instruction.detail) == ir::Builtin::SharedWindow;
    if (instruction.site == 0) continue;
    const uint32_t tag = kernel_.sites[instruction.site].input_line;
    if (tag / 2 >= code_.size()) {
      if (instruction.op == Op::WriteVariable) indices_[tag / 2 - code_.size()] = instruction.index;
      continue;
    }
    Range& range = code_[tag / 2];
    range = {range.end == 0 ? id : range.begin, id + 1};
    if (tag % 2 == 0 && instruction.op == Op::WriteVariable) guards_[tag / 2] = instruction.operands[0];
  }
}

/// Leaves the IR as the builder made it, with registers as variables and instructions in the order of the text. Each
/// site tells its line, and a move before each guarded line makes the guard's value visible. Moves at the end tell
/// which variable each register is.
void Machine::lower(const Listing& listing) {
  ptx::Function probed = listing.kernel();
  probed.body = {{.kind = Kind::Declaration, .declaration = static_cast<uint32_t>(probed.declarations.size())}};
  probed.declarations.push_back({.space = "reg", .type = "pred", .name = kProbe});
  for (LineId line = 0; line < listing.size(); ++line) {
    if (const ptx::Statement& first = listing[line].front(); !first.guard.empty()) {
      probed.body.push_back({.text = "mov.pred",
                             .operands = {{.name = kProbe}, {.negated = first.guard_negated, .name = first.guard}},
                             .ptx_line = 2 * line});
    }
    for (const ptx::Statement& statement : listing[line].statements)
      probed.body.emplace_back(statement).ptx_line = 2 * line + 1;
  }
  Names names;
  for (const ptx::Statement& statement : listing.kernel().body) {
    for (const ptx::Operand& result : results_of(statement)) add_names(result, names);
  }
  for (const std::string_view name : names) {
    if (listing.register_bits(name) == 0) continue;
    probed.body.push_back({.text = "mov.b64",
                           .operands = {{.name = name}, {.kind = ptx::Operand::Kind::Integer}},
                           .ptx_line = 2 * static_cast<uint32_t>(listing.size() + names_.size())});
    names_.push_back(name);
  }
  indices_.resize(names_.size(), kNone);
  ptx::lower_kernel(listing.program(), probed, kernel_);
}

Effects Machine::run(LineId line, Path& path) {
  Effects effects;
  const auto is_probe = [&](ir::ValueId id) { return kernel_.sites[kernel_[id].site].input_line % 2 == 0; };
  ir::ValueId id = code_[line].begin;
  const auto step = [&](const LaneMask& lanes) {
    const Instruction& instruction = kernel_[id];
    if (instruction.op == Op::WriteVariable) {
      path.registers[instruction.index] = values_[instruction.operands[0]];
    } else if (ir::has_effect(instruction.op)) {
      note_effect(instruction, lanes, effects);
    } else if (instruction.op != Op::Constant) {
      values_[id] = compute(instruction, path);
      if (instruction.op == Op::Shuffle) effects.sources = values_[instruction.operands[1]];
    }
  };
  for (; id < code_[line].end && is_probe(id); ++id) step(path.lanes);
  effects.runs = guards_[line] == kNone ? path.lanes : where_may_be(guards_[line], true, path.lanes);
  if (guards_[line] != kNone) effects.skips = where_may_be(guards_[line], false, path.lanes);
  for (; id < code_[line].end; ++id) step(effects.runs);
  return effects;
}

void Machine::join(Path& into, const Path& other) const {
  for (size_t index = 0; index < into.registers.size(); ++index) {
    const Column &mine = into.registers[index], &theirs = other.registers[index];
    if (mine == theirs) continue;
    std::vector<Datum> data(threads());
    for (unsigned thread = 0; thread < data.size(); ++thread) {
      const Datum a = in_thread(mine, thread), b = in_thread(theirs, thread);
      data[thread] = !other.lanes.has(thread) ? a : !into.lanes.has(thread) || a == b ? b : Datum();
    }
    into.registers[index] = column_of(std::move(data));
  }
  into.lanes = into.lanes | other.lanes;
}

uint32_t Machine::register_of(std::string_view name) const {
  const auto found = std::ranges::lower_bound(names_, name);
  return found != names_.end() && *found == name ? indices_[found - names_.begin()] : kNone;
}

void Machine::learn(LineId line, uint32_t index, std::vector<Datum> data, Path& path) {
  path.registers[index] = column_of(std::move(data));
  // The later lines of the block use the value itself.
  for (ir::ValueId id = code_[line].begin; id < code_[line].end; ++id) {
    const Instruction& write = kernel_[id];
    if (write.op == Op::WriteVariable && write.index == index && kernel_[write.operands[0]].op != Op::Constant)
      values_[write.operands[0]] = path.registers[index];
  }
}

void Machine::forget_written(LineId line, Path& path) const {
  for (ir::ValueId id = code_[line].begin; id < code_[line].end; ++id) {
    if (kernel_[id].op == Op::WriteVariable) path.registers[kernel_[id].index] = nullptr;
  }
}

bool Machine::may_touch_shared(LineId line) const {
  return std::any_of(kernel_.instructions.begin() + code_[line].begin, kernel_.instructions.begin() + code_[line].end,
                     [&](const Instruction& instruction) { return is_shared_access(instruction); });
}

Column Machine::compute(const Instruction& instruction, const Path& path) const {
  if (instruction.op == Op::ReadVariable) return path.registers[instruction.index];
  if (instruction.op == Op::Element) return column_of({parameter(instruction)});
  if (instruction.op == Op::AddressOf)
    return column_of({instruction.index == placed_variable_ ? number(*placement_) : Datum{0, instruction.index, true}});
  const bool is_modelled = (ir::is_arithmetic(instruction.op) && instruction.op != Op::Float) ||
                           instruction.op == Op::Builtin || (instruction.op == Op::Shuffle && placement_);
  if (!is_modelled) return nullptr;
  bool varies = instruction.op == Op::Builtin || instruction.op == Op::Shuffle;
  for (const ir::ValueId operand : instruction.operands) {
    if (values_[operand] == nullptr && instruction.op != Op::Select && instruction.width != 1) return nullptr;
    varies |= values_[operand] != nullptr && values_[operand]->size() > 1;
  }
  std::vector<Datum> data(varies ? threads() : 1);
  for (unsigned thread = 0; thread < data.size(); ++thread) data[thread] = compute_in(instruction, thread);
  return column_of(std::move(data));
}

Datum Machine::compute_in(const Instruction& instruction, unsigned thread) const {
  if (instruction.op == Op::Builtin) return builtin(instruction, thread);
  std::array<Datum, 3> in{};
  std::array<int64_t, 3> numbers{};
  bool all_numbers = true;
  for (size_t i = 0; i < instruction.operands.size(); ++i) {
    in[i] = in_thread(values_[instruction.operands[i]], thread);
    numbers[i] = in[i].number;
    all_numbers &= in[i].is_number();
  }
  if (instruction.op == Op::Select) return in[0].is_number() ? in[in[0].number != 0 ? 1 : 2] : Datum();
  if (instruction.op == Op::Shuffle) {
    // The warp's number in a matrix descriptor is broadcast from lane 0, only to mark it as uniform.
    const Datum first = in_thread(values_[instruction.operands[0]], thread / ir::kWarpSize * ir::kWarpSize);
    return in[0] == first && in[1] == number(0) && in[2] == number(-1) ? first : Datum();
  }
  if (all_numbers) {
    const auto result = ir::evaluate(instruction, std::span(numbers).first(instruction.operands.size()));
    return result ? number(*result) : Datum();
  }
  if (instruction.width == 1 && (instruction.op == Op::And || instruction.op == Op::Or)) {
    const Datum decisive = number(instruction.op == Op::Or ? 1 : 0);
    return in[0] == decisive || in[1] == decisive ? decisive : Datum();
  }
  return offset_arithmetic(instruction, in[0], in[1]);
}

/// Only what holds wherever the variable is placed.
Datum Machine::offset_arithmetic(const Instruction& instruction, Datum left, Datum right) const {
  if ((left.is_number() || left.variable == kWindow) && ir::is_commutative(instruction)) std::swap(left, right);
  if (left.variable >= kWindow || instruction.width < (left.is_generic ? 64 : 32)) return {};
  if (right.variable == kWindow) {
    if (instruction.op != (left.is_generic ? Op::Sub : Op::Add)) return {};
    return {left.number, left.variable, true, !left.is_generic};
  }
  const auto at = [&](uint64_t offset) {
    return Datum{ir::wrap(offset, instruction.width), left.variable, true, left.is_generic};
  };
  const auto offset = static_cast<uint64_t>(left.number), other = static_cast<uint64_t>(right.number);
  const ir::Variable& variable = variables()[left.variable];
  switch (instruction.op) {
    case Op::Add: return right.is_number() ? at(offset + other) : Datum();
    case Op::Sub: return right.is_number() ? at(offset - other) : Datum();
    case Op::Or: return right.is_number() && other < variable.alignment ? at(offset | other) : Datum();
    case Op::Xor: return right.is_number() && other < variable.alignment ? at(offset ^ other) : Datum();
    case Op::ZExt:
    case Op::SExt:
    case Op::Trunc: return variable.space == Space::Shared && offset < kMaxSharedBytes ? left : Datum();
    default: return {};
  }
}

Datum Machine::builtin(const Instruction& instruction, unsigned thread) const {
  switch (static_cast<ir::Builtin>(instruction.detail)) {
    case ir::Builtin::ThreadIndex: return number(launch_.block.coordinate(thread, instruction.index));
    case ir::Builtin::BlockSize: return number(launch_.block.extent[instruction.index]);
    case ir::Builtin::Lane: return number(thread % ir::kWarpSize);
    case ir::Builtin::SharedWindow: return {0, kWindow, true};
    default: return {};
  }
}

Datum Machine::parameter(const Instruction& element) const {
  const Instruction& load = kernel_[element.operands[0]];
  if (load.op != Op::Load || load.memory.space != Space::Parameter) return {};
  const Column& address = values_[load.operands[0]];
  if (address == nullptr || address->size() != 1 || address->front().variable >= kWindow) return {};
  const auto fixed = launch_.parameters.find(
      {variables()[address->front().variable].parameter, address->front().number + element.immediate});
  if (fixed == launch_.parameters.end() || fixed->second.width != element.width) return {};
  return number(ir::wrap(fixed->second.value, element.width));
}

LaneMask Machine::where_may_be(ir::ValueId condition, bool value, const LaneMask& lanes) const {
  const Column& column = values_[condition];
  const Datum opposite = number(value ? 0 : 1);
  if (column == nullptr || column->size() == 1) return in_thread(column, 0) == opposite ? LaneMask() : lanes;
  return lanes.where([&](unsigned thread) { return (*column)[thread] != opposite; });
}

bool Machine::is_shared_access(const Instruction& instruction) const {
  if (!ir::is_access(instruction.op)) return instruction.op == Op::MatrixRead;
  if (instruction.memory.space != Space::Generic) return instruction.memory.space == Space::Shared;
  // A generic access can also name a shared array itself.
  const Instruction* base = &kernel_[instruction.operands[0]];
  if (base->op == Op::Add) base = &kernel_[base->operands[0]];
  return has_generic_shared_ || (base->op == Op::AddressOf && variables()[base->index].space == Space::Shared);
}

Touch Machine::touch(const Instruction& access, const LaneMask& lanes) const {
  const ir::Memory& memory = access.memory;
  const bool is_weak = (access.op == Op::Load || access.op == Op::Store) && memory.strength == ir::Strength::Weak;
  Touch result{.reads = access.op != Op::Store && access.op != Op::AsyncCopy,
               .writes = access.op == Op::Store || access.op == Op::Atomic || access.op == Op::AsyncCopy,
               .is_weak = is_weak,
               .is_plain = is_weak && !memory.by_warp,
               .is_generic = memory.space == Space::Generic,
               .bytes = memory.bytes,
               .lanes = where_may_be(access.operands[1], true, lanes),
               .unguarded = lanes - where_may_be(access.operands[1], false, lanes)};
  if (result.lanes.empty()) return result;
  result.offsets.resize(threads());
  const auto place_of = [&](unsigned thread) {
    const Datum address = in_thread(values_[access.operands[0]], thread);
    if (address.is_generic != result.is_generic) return Datum();
    return address.is_number() && placement_ ? Datum{address.number - *placement_, placed_variable_, true} : address;
  };
  const uint32_t variable = place_of(result.lanes.front()).variable;
  if (variable >= kWindow || variables()[variable].space != Space::Shared) return result;
  const uint64_t size = variables()[variable].bytes;
  const int64_t limit = size == 0 ? kMaxSharedBytes : static_cast<int64_t>(std::min<uint64_t>(size, kMaxSharedBytes));
  const LaneMask lost = result.lanes.where([&](unsigned thread) {
    const Datum place = place_of(thread);
    result.offsets[thread] = static_cast<int32_t>(place.number);
    return place.variable != variable || place.number < 0 || place.number > limit - memory.bytes;
  });
  if (lost.empty()) result.variable = variable;
  return result;
}

Touch Machine::touch_matrix(const Instruction& read, const LaneMask& lanes) const {
  Touch result{.reads = true, .bytes = ir::kDescriptorUnit, .lanes = lanes, .is_matrix = true};
  std::vector<Datum> descriptors;
  lanes.for_each([&](unsigned thread) {
    const Datum descriptor = in_thread(values_[read.operands[0]], thread);
    if (thread % ir::kWarpgroupSize == 0 || descriptors.empty() || descriptors.back() != descriptor)
      descriptors.push_back(descriptor);
  });
  for (const Datum& descriptor : descriptors) {
    const auto layout = ir::MatrixLayout::decode(descriptor.number, {read.index, read.detail != 0});
    if (!placement_ || !descriptor.is_number() || !layout) return result;
    for (const int64_t piece :
         layout->pieces((descriptor.number & (ir::kDescriptorStarts - 1)) * ir::kDescriptorUnit)) {
      if (piece < *placement_ || piece >= kMaxSharedBytes) return result;
      result.offsets.push_back(static_cast<int32_t>(piece - *placement_));
    }
  }
  result.variable = placed_variable_;
  return result;
}

void Machine::note_access(const Instruction& access, const LaneMask& lanes, Effects& effects) const {
  const ir::Memory& memory = access.memory;
  if (memory.space == Space::Parameter || memory.space == Space::Constant) return;
  if (is_shared_access(access)) effects.touches.push_back(touch(access, lanes));
  if (memory.space != Space::Local) effects.touches_memory = effects.touches_memory | lanes;
  effects.reads_elsewhere |= access.op == Op::AsyncCopy;
  if (memory.space == Space::Shared || (is_shared_access(access) && effects.touches.back().variable != kNone)) return;
  effects.reads_elsewhere |= access.op != Op::Store && !memory.read_only;
  effects.is_observable |= access.op != Op::Load || memory.strength != ir::Strength::Weak;
}

void Machine::note_effect(const Instruction& instruction, const LaneMask& lanes, Effects& effects) const {
  switch (instruction.op) {
    case Op::Barrier:
    case Op::WarpBarrier: return;
    case Op::Load:
    case Op::Store:
    case Op::Atomic:
    case Op::AsyncCopy: return note_access(instruction, lanes, effects);
    case Op::MatrixRead: effects.touches.push_back(touch_matrix(instruction, lanes)); break;
    case Op::MatrixProduct:
    case Op::MatrixFence:
    case Op::ProxyFence:
    case Op::Commit:
    case Op::Wait: break;
    case Op::Fence:
    case Op::Observe: effects.is_observable = true; break;
    default: effects.is_foreign = effects.is_observable = true;
  }
  effects.touches_memory = effects.touches_memory | lanes;
}

}  // namespace syncprove::restructure
