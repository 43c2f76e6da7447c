#include "recorder/tensor_maps.h"

#include <cstring>
#include <string_view>

namespace syncprove::recorder {
namespace {

/// A larger copy is taken to hold data, and is not searched.
constexpr size_t kLargestTable = size_t{1} << 18;

/// The first word is the address, which a program may replace. CUTLASS clears a bit of the second.
uint64_t layout_of(const void* map) {
  uint64_t word = 0;
  std::memcpy(&word, static_cast<const char*>(map) + sizeof word, sizeof word);
  return word & ~(uint64_t{1} << 21);
}

size_t identity_of(const void* map) {
  constexpr size_t kSkipped = 2 * sizeof(uint64_t);
  return layout_of(map) ^
         std::hash<std::string_view>()({static_cast<const char*>(map) + kSkipped, kTensorMapBytes - kSkipped});
}

uint32_t bytes_of(uint64_t elements, int type, int interleave) {
  // By CUtensorMapDataType. The later types are padded in shared memory.
  constexpr std::array<uint64_t, 14> kBits{8, 16, 32, 32, 64, 64, 16, 32, 64, 16, 32, 32, 32, 4};
  return interleave == 0 && static_cast<size_t>(type) < kBits.size() ? elements * kBits[type] / 8 : 0;
}

}  // namespace

uint32_t box_bytes(const TiledMap& map) {
  uint64_t elements = map.box[0];  // The first step is ignored.
  for (uint32_t i = 1; i < map.rank; ++i) elements *= (map.box[i] + map.steps[i] - 1) / map.steps[i];
  return bytes_of(elements, map.type, map.interleave);
}

uint32_t box_bytes(const Im2colMap& map) {
  return bytes_of(uint64_t{map.channels} * map.pixels, map.type, map.interleave);
}

std::string layout_text(const TiledMap& map) {
  std::string text = "type=" + std::to_string(map.type);
  const auto add = [&](const char* key, const auto* numbers, uint32_t count) {
    for (uint32_t i = 0; i < count; ++i) text.append(i == 0 ? key : "x").append(std::to_string(numbers[i]));
  };
  add(" size=", map.extents, map.rank);
  add(" stride=", map.strides, map.rank - 1);
  add(" box=", map.box, map.rank);
  add(" step=", map.steps, map.rank);
  add(" interleave=", &map.interleave, 1);
  add(" swizzle=", &map.swizzle, 1);
  add(" l2=", &map.promotion, 1);
  add(" fill=", &map.fill, 1);
  return text;
}

void TensorMaps::add(const void* map, uint32_t box, std::string layout) {
  layouts_.insert(layout_of(map));
  boxes_[identity_of(map)] = {box, std::move(layout)};
}

void TensorMaps::note_upload(uint64_t destination, const void* source, size_t bytes) {
  uploaded_.erase(uploaded_.upper_bound(std::max(destination, kTensorMapBytes) - kTensorMapBytes),
                  uploaded_.lower_bound(destination + bytes));
  if (source == nullptr || bytes > kLargestTable || is_empty()) return;
  for (size_t at = -destination % kTensorMapAlignment; at + kTensorMapBytes <= bytes; at += kTensorMapAlignment) {
    if (const auto box = box_of(static_cast<const char*>(source) + at))
      uploaded_boxes_.insert(uploaded_[destination + at] = *box);
  }
}

std::optional<uint32_t> TensorMaps::box_of(const void* bytes) const {
  const auto found = layouts_.contains(layout_of(bytes)) ? boxes_.find(identity_of(bytes)) : boxes_.end();
  return found == boxes_.end() ? std::nullopt : std::optional(found->second.first);
}

const std::string& TensorMaps::layout_text_of(const void* bytes) const { return boxes_.at(identity_of(bytes)).second; }

std::optional<uint32_t> TensorMaps::box_at(uint64_t device_address) const {
  const auto found = uploaded_.find(device_address);
  return found == uploaded_.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace syncprove::recorder
