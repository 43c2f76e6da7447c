// Bulk and tensor copies, and `st.async` (PTX ISA, "Bulk copy", "Tensor copy"). The data moves at once and only the
// completion comes later: a run in which that makes a difference has a hazard anyway. The global side of a tensor copy
// is hidden in its map, so it is not recorded, and a load brings made-up data unless the launch places the tensor.
#include "oracle/machine.h"

namespace syncprove::oracle {
namespace {

constexpr uint32_t kChunk = 16;
constexpr uint32_t kTensorAlignment = 128;

}  // namespace

Machine::Box Machine::find_box(const Thread& thread, const Instruction& copy) const {
  const uint64_t address = read(thread, copy.sources.at(copy.space == Space::Global ? 0 : 1)).bits;
  const std::vector<Region>& parameters = program_.routines[0].parameters;
  for (const auto& [place, bytes] : launch_.boxes) {
    const auto [parameter, offset] = place;
    const bool is_by_value =
        parameter < parameters.size() && address == kLocalWindow + parameters[parameter].begin + offset;
    if (!is_by_value && address != launch_.parameter(parameter) + offset) continue;
    if (!launch_.tensors.contains(place)) return {bytes};
    return {bytes, launch_.tensors.at(place) + (read(thread, copy.row).bits & UINT32_MAX) * bytes};
  }
  if (launch_.box_bytes == 0) throw Unsupported("tensor copy of unknown size");
  return {launch_.box_bytes};
}

void Machine::move_bytes(uint64_t destination, std::optional<uint64_t> source, uint32_t bytes) {
  for (uint32_t offset = 0; offset < bytes; offset += kChunk) {
    std::array<uint8_t, kChunk> chunk{};
    if (source) {
      memory_.read(*source + offset, chunk);
    } else {
      chunk.fill(mix(destination, offset));
    }
    memory_.write(destination + offset, chunk);
  }
}

void Machine::start_bulk_copy(Thread& thread, const Instruction& instruction) {
  const std::vector<Operand>& operands = instruction.sources;
  const bool is_store = instruction.space == Space::Global;
  const bool is_tensor = instruction.op == Op::TensorCopy;
  const Box box = is_tensor ? find_box(thread, instruction) : Box{};
  const uint32_t bytes = is_tensor ? box.bytes : read_steering(thread, instruction, operands.at(2)).bits;
  if (bytes % kChunk != 0 || bytes > kDynamicSharedBase) {
    is_stopped_ = true;
    return report(Event::Misaligned, thread, instruction);
  }
  std::array<std::optional<Access>, 2> ends;
  for (const size_t end : {0, 1}) {
    const Space space = end == 0 ? instruction.space : instruction.source_space;
    if (is_tensor && space == Space::Global) continue;
    ends[end] = locate(thread, instruction, end, space, bytes, is_tensor ? kTensorAlignment : kChunk);
    // Its bytes would never be counted, and all that follows would be a consequence.
    is_stopped_ |= !ends[end];
  }
  if (is_stopped_) return;
  auto& [destination, source] = ends;
  if (destination) destination->writes = true;

  std::optional<Ordering::AccessId> source_read;
  if (source) source_read = record(*source);
  const std::optional<uint64_t> from = source ? source->address : box.address;
  if (is_store) {
    thread.bulk_stores.push_back({thread.committed_bulk_groups, source_read});
    if (box.address) move_bytes(*box.address, from, bytes);
    if (!destination) return;
    thread.bulk_stores.back().write = record(*destination);
    return move_bytes(destination->address, from, bytes);
  }

  const size_t signal_operand = is_tensor ? 2 : 3;
  std::optional<Access> object = locate_mbarrier(thread, instruction, signal_operand, instruction.space);
  if (!object) return;
  const uint64_t receivers = instruction.multicasts ? read(thread, operands.at(signal_operand + 1)).bits & 0xffff
                                                    : 1U << rank_of(destination->address);
  if (receivers >> blocks_.size() != 0) return report(Event::OutOfBounds, thread, instruction);
  for (uint32_t rank = 0; rank < blocks_.size(); ++rank) {
    if ((receivers >> rank & 1) == 0) continue;
    destination->address = in_block(rank, destination->address);
    // A pair's copy may signal either block of the destination's pair.
    const uint32_t parity = (instruction.is_paired ? rank_of(object->address) : rank) & 1;
    if (instruction.multicasts) object->address = in_block((rank & ~1U) | parity, object->address);
    if (rank_of(object->address) != ((rank & ~1U) | parity)) return misuse(*object);
    std::vector<Ordering::AccessId> accesses{record(*destination)};
    if (source_read) accesses.push_back(*source_read);
    move_bytes(destination->address, from, bytes);
    signal_later(*object, std::move(accesses), 0, bytes);
  }
}

void Machine::await_bulk_stores(Thread& thread, const Instruction& instruction) {
  const uint64_t groups_left = read(thread, instruction.sources.at(0)).bits;
  std::erase_if(thread.bulk_stores, [&](BulkStore& store) {
    if (store.group + groups_left >= thread.committed_bulk_groups) return false;
    if (store.read) ordering_.complete_copy(*std::exchange(store.read, std::nullopt));
    if (instruction.mode == Mode::Read) return false;
    if (store.write) ordering_.complete_copy(*store.write);
    return true;
  });
}

void Machine::store_asynchronously(Thread& thread, const Instruction& instruction) {
  const uint32_t bytes = instruction.type.bytes();
  const size_t elements = instruction.sources.size() - 2;
  std::optional<Access> destination = locate(thread, instruction, 0, instruction.space, bytes * elements);
  const std::optional<Access> object = locate_mbarrier(thread, instruction, elements + 1, instruction.space);
  if (!destination || !object) return;
  destination->writes = true;
  for (size_t i = 0; i < elements; ++i) {
    put(thread, destination->address + i * bytes, bytes, read(thread, instruction.sources[i + 1]));
  }
  signal_later(*object, {record(*destination)}, 0, destination->bytes);
}

}  // namespace syncprove::oracle
