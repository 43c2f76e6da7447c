// The log of a spool, as recorder/protocol.h describes it.
#pragma once

#include <filesystem>

#include "global/sharing.h"
#include "ir/launch.h"

namespace syncprove::launches {

/// A launch as a recorder saw it, before its kernel's code says which bytes matter.
struct Sighting {
  struct Address {
    size_t allocation = 0;  ///< Equal for two in one allocation; 0 if it is in none of CUDA's
    size_t pointer = 0;     ///< Equal for equal addresses
    size_t ended = 0;       ///< The allocation that ends where it points, if its own begins there; else 0
    uint64_t place = 0;     ///< In the allocation
    uint64_t size = 0;      ///< Of the allocation
  };
  ir::Shape grid, block;
  std::optional<ir::Shape> cluster;
  uint32_t shared_bytes = 0;
  bool is_cooperative = false;
  std::string predecessor;
  std::vector<std::string> arguments;  ///< With zeros for the addresses
  std::map<ir::ParameterField, Address> addresses;
  std::map<ir::ParameterField, uint32_t> boxes;       ///< 0 where the size is not known
  std::map<ir::ParameterField, std::string> layouts;  ///< Of the same maps; empty where a replay cannot make it
  std::set<uint32_t> uploaded_boxes;
  /// The predecessor's launch, if this one came straight after it. Its addresses are numbered like this one's.
  struct Earlier {
    std::string image;
    bool was_dependent = false;
    std::map<ir::ParameterField, Address> addresses;
  };
  std::optional<Earlier> earlier;
  global::Sharings sharings;  ///< What the predecessor's code makes of that
};

/// An image on one kind of device.
struct Residence {
  std::string image;
  unsigned device = 0;
  unsigned ptx_version = 0;

  auto operator<=>(const Residence&) const = default;
};

using Sightings = std::map<std::string, std::vector<Sighting>>;  ///< By kernel

struct Log {
  std::map<Residence, Sightings> launches;
  std::map<std::string, std::set<std::string>> files;  ///< By image
  std::set<std::pair<std::string, std::string>> cut;   ///< Images and kernels
  std::set<std::string> problems;
  std::set<std::string> notes;
};

Log read_log(const std::filesystem::path& spool);

}  // namespace syncprove::launches
