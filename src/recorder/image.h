// What a program hands to the driver as device code: a fat binary, a cubin or PTX.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace syncprove::recorder {

/// The bytes of the image that starts here. Linked code has several pieces, as only its objects hold the PTX.
std::vector<std::string_view> pieces_of_image(const void* start);

bool is_fat_binary(std::string_view image);
bool is_cubin(std::string_view image);

/// An entry of a fat binary.
struct Code {
  bool is_ptx = false;
  unsigned architecture = 0;  ///< 90 for sm_90
  std::string_view suffix;    ///< `a` for that architecture alone, `f` for its family
  std::string_view stored;
  uint64_t flags = 0;
  uint64_t bytes = 0;  ///< Once it is unpacked

  std::string target() const { return "sm_" + std::to_string(architecture).append(suffix); }
};

/// The PTX and the cubins of fat binaries that lie end to end.
std::vector<Code> codes_in(std::string_view fat_binaries);

/// The one that the driver runs on this device, or null.
const Code* code_for(const std::vector<Code>& codes, unsigned device);

}  // namespace syncprove::recorder
