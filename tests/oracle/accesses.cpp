#include <algorithm>
#include <bit>

#include "oracle/arithmetic.h"
#include "oracle/machine.h"

namespace syncprove::oracle {
namespace {

bool contains(Region region, uint64_t offset, uint32_t bytes) {
  return offset >= region.begin && offset + bytes <= uint64_t{region.begin} + region.bytes;
}

}  // namespace

bool Machine::is_in_shared_memory(uint64_t offset, uint32_t bytes) const {
  const auto holds = [&](Region region) { return contains(region, offset, bytes); };
  return holds({program_.dynamic_shared_base, launch_.dynamic_shared_bytes}) ||
         std::any_of(program_.static_shared.begin(), program_.static_shared.end(), holds);
}

/// The alignment is that of the size unless it is given.
std::optional<Access> Machine::locate(const Thread& thread, const Instruction& instruction, size_t operand, Space space,
                                      uint32_t bytes, uint32_t alignment) {
  const Value pointer = read_steering(thread, instruction, instruction.sources.at(operand));
  uint64_t address = pointer.bits;
  if (space == Space::Shared || space == Space::Cluster) address = kSharedWindow + static_cast<uint32_t>(address);
  if (space == Space::Local) address = kLocalWindow + static_cast<uint32_t>(address);

  bool is_in_bounds = true;
  if (in_window(kSharedWindow, address)) {
    if (thread.rank >> (32 - kRankShift) != 0) throw Unsupported("shared memory in so many blocks");
    const bool is_mapped = program_.is_for_hopper && rank_of(address) != 0;
    const uint32_t rank = is_mapped ? rank_of(address) - 1 : thread.rank;
    if (is_mapped) address = in_block(0, address);
    is_in_bounds = is_in_shared_memory(address - kSharedWindow, bytes) &&
                   (space == Space::Shared ? rank == thread.rank : rank < blocks_.size());
    address = in_block(rank, address);
  } else if (in_window(kLocalWindow, address)) {
    is_in_bounds = address - kLocalWindow + bytes <= thread.stack.size();
  }
  if (!is_in_bounds || address % (alignment != 0 ? alignment : bytes) != 0) {
    report(is_in_bounds ? Event::Misaligned : Event::OutOfBounds, thread, instruction);
    return std::nullopt;
  }
  Access access{&instruction, thread.id, address, bytes, false, (pointer.origins & kFromThreadId) == 0};
  access.pointers = pointer.origins & kPointers;
  if (launch_.runs_grid && std::has_single_bit(access.pointers) &&
      address < launch_.parameter(std::countr_zero(access.pointers) - std::countr_zero(Origins{kFirstPointer}))) {
    report(Event::NegativeOffset, thread, instruction);
  }
  return access;
}

Value Machine::fetch(const Thread& thread, const Access& access, uint32_t offset, uint32_t bytes) {
  const uint64_t address = access.address + offset;
  std::array<uint8_t, 8> buffer{};
  Value value{0, access.address_is_uniform ? Origins{0} : Origins{kFromThreadId}};
  if (in_window(kLocalWindow, address)) {
    for (uint32_t i = 0; i < bytes; ++i) {
      buffer[i] = thread.stack[address - kLocalWindow + i].bits;
      value.origins |= thread.stack[address - kLocalWindow + i].origins;
    }
  } else {
    const bool is_written = memory_.read(address, std::span(buffer).first(bytes));
    if (!is_written && in_window(kSharedWindow, address)) report(Event::UndefinedValue, thread, *access.instruction);
    value.origins |= kFromInput;
    for (uint32_t i = 0; i < bytes && !launch_.garbled_reads.empty(); ++i) {
      if (launch_.garbled_reads.contains({thread.id, ordering_.last_ordinal(thread.id), address + i}))
        buffer[i] ^= mix(address + i, thread.id) | 1;
    }
  }
  for (uint32_t i = 0; i < bytes; ++i) value.bits |= uint64_t{buffer[i]} << 8 * i;
  return value;
}

void Machine::put(Thread& thread, uint64_t address, uint32_t bytes, Value value) {
  std::array<uint8_t, 8> buffer{};
  for (uint32_t i = 0; i < bytes; ++i) buffer[i] = value.bits >> 8 * i;
  if (!in_window(kLocalWindow, address)) return memory_.write(address, std::span(buffer).first(bytes));
  for (uint32_t i = 0; i < bytes; ++i) thread.stack[address - kLocalWindow + i] = {buffer[i], value.origins};
}

Ordering::AccessId Machine::record(const Access& access, const Clock* view) {
  if (in_window(kLocalWindow, access.address)) return 0;
  const Ordering::AccessId id = model_ && view == nullptr ? model_->record(access) : ordering_.record(access, view);
  if (!program_.is_for_hopper || !in_window(kSharedWindow, access.address)) return id;
  watch(id, access);
  const auto object = mbarriers_.upper_bound(access.address - kMbarrierBytes);
  if (!access.is_mbarrier && object != mbarriers_.end() && object->first < access.address + access.bytes)
    misuse(access);
  return id;
}

void Machine::load(Thread& thread, const Instruction& instruction) {
  const uint32_t bytes = instruction.type.bytes();
  const auto access = locate(thread, instruction, 0, instruction.space, bytes * instruction.results.size());
  if (!access) return;
  record(*access);
  for (size_t i = 0; i < instruction.results.size(); ++i) {
    const Value value = fetch(thread, *access, i * bytes, std::min(bytes, 8U));
    write(thread, instruction.results[i], {instruction.type.extend(value.bits), value.origins});
  }
}

void Machine::store(Thread& thread, const Instruction& instruction) {
  const uint32_t bytes = instruction.type.bytes();
  const size_t elements = instruction.sources.size() - 1;
  auto access = locate(thread, instruction, 0, instruction.space, bytes * elements);
  if (!access) return;
  access->writes = true;
  for (size_t i = 0; i < elements; ++i) {
    const Value value = read(thread, instruction.sources[i + 1]);
    put(thread, access->address + i * bytes, bytes, value);
    access->value_digest = mix(access->value_digest, instruction.type.extend(value.bits));
  }
  record(*access);
}

void Machine::store_zeros(Thread& thread, const Instruction& instruction) {
  constexpr uint32_t kUnit = 8;
  const auto bytes = static_cast<uint32_t>(read_steering(thread, instruction, instruction.sources.at(1)).bits);
  if (bytes % kUnit != 0) return report(Event::Misaligned, thread, instruction);
  auto access = locate(thread, instruction, 0, instruction.space, bytes, kUnit);
  if (!access || bytes == 0) return;
  access->writes = true;
  for (uint32_t offset = 0; offset < bytes; offset += kUnit) put(thread, access->address + offset, kUnit, {});
  record(*access);
}

void Machine::update_atomically(Thread& thread, const Instruction& instruction) {
  const Type type = instruction.type;
  auto access = locate(thread, instruction, 0, instruction.space, type.bytes());
  if (!access) return;
  access->writes = true;
  const uint64_t operand = read(thread, instruction.sources.at(1)).bits;
  const uint64_t swap = read(thread, instruction.sources.back()).bits;
  access->value_digest = mix(type.extend(operand), type.extend(swap));
  record(*access);
  const uint64_t old = fetch(thread, *access, 0, type.bytes()).bits;
  put(thread, access->address, type.bytes(), {combine(instruction.mode, type, old, operand, swap)});
  if (instruction.op == Op::Atom) write(thread, instruction.results.at(0), {old, kFromInput | kFromThreadId});
}

// Each element is charged to the lane that receives or gives it, not to the lane that names the row.
void Machine::move_matrices(Lanes lanes) {
  const Instruction& instruction = *threads_[lanes[0]].waiting_at;
  if (lanes.size() != kWarpSize) return report(Event::BadWarpOperation, threads_[lanes[0]], instruction);
  const bool stores = instruction.op == Op::Stmatrix;
  const size_t matrices = stores ? instruction.sources.size() - 1 : instruction.results.size();
  std::vector<std::optional<Access>> rows(8 * matrices);
  for (size_t row = 0; row < rows.size(); ++row) {
    rows[row] = locate(threads_[lanes[row]], instruction, 0, instruction.space, 16);
  }
  const bool transposes = instruction.mode == Mode::Trans;
  for (uint32_t lane = 0; lane < kWarpSize; ++lane) {
    Thread& thread = threads_[lanes[lane]];
    for (size_t matrix = 0; matrix < matrices; ++matrix) {
      uint64_t fragment = stores ? read(thread, instruction.sources[matrix + 1]).bits : 0;
      for (uint32_t half = 0; half < 2; ++half) {
        const uint32_t major = lane / 4;
        const uint32_t minor = lane % 4 * 2 + half;
        const std::optional<Access>& row = rows[8 * matrix + (transposes ? minor : major)];
        if (!row) continue;
        const Access element{&instruction,
                             thread.id,
                             row->address + 2 * (transposes ? major : minor),
                             2,
                             stores,
                             false,
                             fragment >> 16 * half & 0xffff};
        record(element);
        if (stores) put(thread, element.address, 2, {element.value_digest});
        if (!stores) fragment |= fetch(thread, element, 0, 2).bits << 16 * half;
      }
      if (!stores) write(thread, instruction.results[matrix], {fragment, kFromInput | kFromThreadId});
    }
  }
}

void Machine::start_copy(Thread& thread, const Instruction& instruction) {
  const auto bytes = static_cast<uint32_t>(read(thread, instruction.sources.at(2)).bits);
  const auto last = static_cast<uint32_t>(read(thread, instruction.sources.back()).bits);
  const uint32_t source_bytes = instruction.has_ignore_source ? (last & 1 ? 0 : bytes) : last;
  if (source_bytes > bytes) return report(Event::OutOfBounds, thread, instruction);
  auto destination = locate(thread, instruction, 0, Space::Shared, bytes);
  auto source = locate(thread, instruction, 1, Space::Global, bytes);
  if (!destination || !source) return;
  destination->writes = true;
  destination->value_digest = mix(source->address, source_bytes);
  source->bytes = source_bytes;

  Copy copy{destination->address, source->address, bytes, source_bytes, thread.committed_groups, instruction.ptx_line};
  copy.write = record(*destination);
  if (source_bytes != 0) copy.read = record(*source);
  if (launch_.seed != 0 && random_.percent(launch_.seed % 3 == 1 ? 100 : 25)) land(copy);
  thread.unawaited_copies.push_back(copies_.size());
  thread.copies.push_back(copies_.size());
  copies_.push_back(copy);
}

void Machine::land(Copy& copy) {
  if (copy.has_landed) return;
  copy.has_landed = true;
  std::array<uint8_t, 16> buffer{};
  memory_.read(copy.source, std::span(buffer).first(copy.source_bytes));
  memory_.write(copy.destination, std::span(buffer).first(copy.bytes));
}

void Machine::await_copies(Thread& thread, uint32_t groups_left) {
  std::erase_if(thread.unawaited_copies, [&](uint32_t index) {
    Copy& copy = copies_[index];
    if (copy.group + groups_left >= thread.committed_groups) return false;
    land(copy);
    ordering_.complete_copy(copy.write);
    if (copy.read) ordering_.complete_copy(*copy.read);
    return true;
  });
}

}  // namespace syncprove::oracle
