// A kernel's arguments, as `--arg` spells them.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace syncprove::gpu {

struct Argument {
  struct Buffer {
    size_t offset = 0;  ///< Of the pointer to it, within the argument
    std::string content;
  };

  std::string text;
  std::string bytes;
  std::vector<Buffer> buffers;
};

/// Files are looked for in `folder`. Equal seeds give equal random data. Throws InputError.
Argument parse_argument(const std::string& text, const std::filesystem::path& folder, uint64_t seed);

/// The data of a NumPy file. Throws InputError.
std::string read_npy(const std::string& path);

}  // namespace syncprove::gpu
