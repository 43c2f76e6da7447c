// A tensor map is opaque, so its box is noted when it is encoded, and found again by the map's bytes.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <unordered_set>

#include "recorder/abi.h"

namespace syncprove::recorder {

/// The bytes that one copy moves; 0 for a layout in which they differ from the bytes that it covers.
uint32_t box_bytes(const TiledMap& map);
uint32_t box_bytes(const Im2colMap& map);

/// All but its address, as `--arg` spells it; empty for a kind that `bench` cannot make.
std::string layout_text(const TiledMap& map);
inline std::string layout_text(const Im2colMap&) { return {}; }

class TensorMaps {
 public:
  bool is_empty() const { return boxes_.empty(); }

  void add(const void* map, uint32_t box, std::string layout = {});
  /// `source` is null if it cannot be read.
  void note_upload(uint64_t destination, const void* source, size_t bytes);

  std::optional<uint32_t> box_of(const void* bytes) const;
  /// The map must have a box.
  const std::string& layout_text_of(const void* bytes) const;
  std::optional<uint32_t> box_at(uint64_t device_address) const;
  /// Of all maps that were ever copied to the device.
  const std::set<uint32_t>& uploaded_boxes() const { return uploaded_boxes_; }

 private:
  std::unordered_set<uint64_t> layouts_;  ///< Rules most other bytes out without hashing them
  std::unordered_map<size_t, std::pair<uint32_t, std::string>> boxes_;
  std::map<uint64_t, uint32_t> uploaded_;
  std::set<uint32_t> uploaded_boxes_;
};

}  // namespace syncprove::recorder
