// A kernel's arguments, as `--arg` spells them.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace syncprove::gpu {

/// The arguments of cuTensorMapEncodeTiled, but for the address.
struct MapLayout {
  std::vector<uint64_t> extents, strides;
  std::vector<uint32_t> box, steps;
  int type = -1, interleave = 0, swizzle = 0, promotion = 0, fill = 0;
};

struct Argument {
  struct Pointer {
    size_t offset = 0;  ///< Within the argument
    size_t buffer = 0;
    uint64_t place = 0;            ///< Within the buffer
    std::optional<MapLayout> map;  ///< What stands there is then a tensor map of that address
  };

  std::string text;
  std::string bytes;
  std::vector<Pointer> pointers;
};

struct Arguments {
  struct Buffer {
    size_t argument = 0;  ///< The first that points into it
    std::string content;
  };

  std::vector<Argument> list;
  std::vector<Buffer> buffers;
};

/// A text, and the folder in which its files are looked for.
struct Spelling {
  std::string text;
  std::filesystem::path folder;
};

/// `named` has the buffers that `@NAME` can mean. Equal seeds give equal random data. Throws InputError.
Arguments parse_arguments(const std::vector<Spelling>& spellings, const std::map<std::string, Spelling>& named,
                          uint64_t seed);

/// The data of a NumPy file. Throws InputError.
std::string read_npy(const std::string& path);

}  // namespace syncprove::gpu
