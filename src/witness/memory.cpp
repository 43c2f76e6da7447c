#include "witness/memory.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace syncprove::witness {
namespace {

using ir::Space;

constexpr int64_t kSharedBytes = 1 << 19;
/// An address that names its block has the rank plus one from this bit on.
constexpr unsigned kRankShift = 24;
constexpr int64_t kRankMask = int64_t{0x7f} << kRankShift;
constexpr int64_t kLargestBlockBytes = 228 * 1024;
/// Each variable is followed by a gap, so that running off its end does not land in the next one.
constexpr int64_t kSpacing = 1024;
constexpr int64_t kRegionBytes = 0x1000'0000;
constexpr int64_t kLocalBegin = kRegionBytes, kParameterBegin = 2 * kRegionBytes, kConstantBegin = 3 * kRegionBytes;
constexpr int64_t kGlobalVariableBegin = int64_t{0x7e} << 48;
constexpr uint64_t kThreadLocalMemory = uint64_t{0x7d} << 48;

uint32_t initial_word(Fill fill, uint64_t address) {
  const auto index = static_cast<uint32_t>(address / 4);
  switch (fill) {
    case Fill::Hash: return 0x3f000000 | (index * 2654435761U) >> 8;
    case Fill::Iota: return index % 32;
    case Fill::Ones: return 1;
    case Fill::Ramp: return (index % 32 + 1) * 50;
    case Fill::Tiny: return 0x38000000 | (index * 2654435761U) >> 8;
    default: return 0;
  }
}

}  // namespace

Memory::Memory(const ir::Kernel& kernel, const Inputs& inputs)
    : kernel_(kernel),
      fill_(inputs.fill),
      blocks_(inputs.cluster.threads()),
      names_blocks_(ir::reaches_peers(kernel)),
      addresses_(kernel.variables.size()),
      parameter_addresses_(kernel.parameters.size()),
      dynamic_bytes_(static_cast<int64_t>(
          std::min<uint64_t>(inputs.dynamic_shared_bytes.value_or(kLargestBlockBytes), kSharedBytes))) {
  int64_t shared = kSpacing, local = kLocalBegin, parameters = kParameterBegin, constants = kConstantBegin,
          globals = kGlobalVariableBegin;
  for (uint32_t index = 0; index < addresses_.size(); ++index) {
    const ir::Variable& variable = kernel.variables[index];
    const Space space = variable.space;
    int64_t& next = space == Space::Shared      ? shared
                    : space == Space::Local     ? local
                    : space == Space::Parameter ? parameters
                    : space == Space::Constant  ? constants
                                                : globals;
    addresses_[index] = next;
    if (space == Space::Shared) shared_variables_.push_back(index);
    if (variable.parameter != ir::kNone) parameter_addresses_[variable.parameter] = next;
    if (variable.bytes != 0)
      next += (static_cast<int64_t>(std::min<uint64_t>(variable.bytes, kRegionBytes)) / kSpacing + 2) * kSpacing;
  }
  dynamic_begin_ = shared;
  for (const uint32_t index : shared_variables_) {
    if (kernel.variables[index].bytes == 0) addresses_[index] = dynamic_begin_;
  }
  for (const auto& [use, value] : inputs.arguments) {
    store({Space::Parameter, static_cast<uint64_t>(parameter_addresses_[use.parameter])}, use.offset, use.width / 8,
          value);
  }
}

int64_t Memory::in_peer(int64_t address, int64_t rank) {
  return (address & ~kRankMask) | (static_cast<int64_t>(static_cast<uint64_t>(rank + 1) << kRankShift) & kRankMask);
}

Place Memory::locate(Space space, int64_t address, uint32_t bytes, unsigned block, unsigned thread) const {
  if (space == Space::Generic) {
    const int64_t region = address / kRegionBytes;
    space = address >> 32 == kWindow >> 32 ? Space::Shared
            : region == 1                  ? Space::Local
            : region == 2                  ? Space::Parameter
            : region == 3                  ? Space::Constant
                                           : Space::Global;
  }
  if (space == Space::Local)
    return {space,
            kThreadLocalMemory + (uint64_t{block * ir::kMaxThreads + thread} << 32) + static_cast<uint32_t>(address)};
  if (space != Space::Shared) return {space, static_cast<uint64_t>(address)};
  int64_t begin = static_cast<uint32_t>(address);
  if (const int64_t named = begin >> kRankShift; named > 0 && named <= blocks_ && names_blocks_) {
    block = named - 1;
    begin &= ~kRankMask;
  }
  for (const uint32_t index : shared_variables_) {
    const auto size = static_cast<int64_t>(kernel_.variables[index].bytes);
    const int64_t end = std::min(addresses_[index] + (size != 0 ? size : dynamic_bytes_), kSharedBytes);
    if (begin >= addresses_[index] && begin + bytes <= end)
      return {space, static_cast<uint64_t>(block * kSharedBytes + begin), index, begin - addresses_[index], block};
  }
  return {space, static_cast<uint64_t>(begin)};
}

bool Memory::is_filled(Space space, uint64_t address) const {
  // The module's own variables may have initializers, which are not kept.
  return !has_forgotten_ && space == Space::Global && static_cast<int64_t>(address) >> 48 != kGlobalVariableBegin >> 48;
}

Memory::Page& Memory::page(Space space, uint64_t address) {
  const uint64_t number = address / kPageBytes;
  if (space == Space::Shared) {
    if (number >= shared_.size()) shared_.resize(number + 1);
    return shared_[number];
  }
  const auto [entry, is_new] = others_.try_emplace(number);
  if (is_new && is_filled(space, address)) {
    for (unsigned i = 0; i < kPageBytes; i += 4) {
      const uint32_t word = initial_word(fill_, number * kPageBytes + i);
      std::memcpy(&entry->second.bytes[i], &word, sizeof word);
    }
    entry->second.known = ~uint64_t{0};
  }
  return entry->second;
}

int64_t Memory::load(const Place& place, int64_t offset, unsigned bytes) {
  const uint64_t address = place.address + offset, first = address % kPageBytes;
  if (first + bytes > kPageBytes) return kUnknown;
  // Most of global memory is only read, and needs no page.
  if (address % 4 + bytes <= 8 && is_filled(place.space, address) && !others_.contains(address / kPageBytes)) {
    const uint64_t words = initial_word(fill_, address) | uint64_t{initial_word(fill_, address + 4)} << 32;
    return ir::wrap(words >> 8 * (address % 4), 8 * bytes);
  }
  const Page& held = page(place.space, address);
  if ((~held.known >> first & ((1U << bytes) - 1)) != 0) {
    const auto part = [&](uint64_t at) -> int64_t {
      return (held.known >> at & 1) != 0     ? held.bytes[at]
             : (held.written >> at & 1) != 0 ? held.unknowns[at]
                                             : unknown_named(address);
    };
    int64_t whole = part(first);
    for (uint64_t at = first + 1; at < first + bytes; ++at) {
      if (part(at) != part(at - 1)) whole = unknown_named(mix(whole, part(at)));
    }
    return whole;
  }
  uint64_t value = 0;
  for (unsigned i = 0; i < bytes; ++i) value |= uint64_t{held.bytes[first + i]} << (8 * i);
  return ir::wrap(value, 8 * bytes);
}

void Memory::store(const Place& place, int64_t offset, unsigned bytes, int64_t value) {
  for (unsigned done = 0; done < bytes;) {
    const uint64_t address = place.address + offset + done, first = address % kPageBytes;
    const unsigned count = std::min<unsigned>(bytes - done, kPageBytes - first);
    const uint64_t bits = ir::to_unsigned(-1, count) << first;
    Page& held = page(place.space, address);
    held.written |= bits;
    held.known = is_unknown(value) ? held.known & ~bits : held.known | bits;
    if (is_unknown(value)) {
      held.unknowns.resize(kPageBytes);
      std::fill_n(&held.unknowns[first], count, value);
    } else {
      for (unsigned i = 0; i < count; ++i) held.bytes[first + i] = static_cast<uint8_t>(value >> 8 * ((done + i) % 8));
    }
    done += count;
  }
}

int64_t Memory::parameter(uint32_t index, int64_t offset, unsigned bytes) {
  return load({Space::Parameter, static_cast<uint64_t>(parameter_addresses_[index])}, offset, bytes);
}

void Memory::forget() {
  has_forgotten_ = true;
  shared_.clear();
  std::erase_if(others_, [](const auto& entry) {
    return entry.first * kPageBytes / kRegionBytes != kParameterBegin / kRegionBytes;
  });
}

bool Memory::is_written(const Place& place, int64_t offset, unsigned bytes) {
  if (has_forgotten_) return true;
  const uint64_t address = place.address + offset;
  return (page(place.space, address).written >> address % kPageBytes & ir::to_unsigned(-1, bytes)) != 0;
}

uint64_t Memory::static_bytes_written() const {
  uint64_t count = 0;
  for (size_t i = 0; i < std::min<size_t>(shared_.size(), dynamic_begin_ / kPageBytes); ++i)
    count += std::popcount(shared_[i].written);
  return count;
}

}  // namespace syncprove::witness
