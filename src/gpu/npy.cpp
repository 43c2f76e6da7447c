// The .npy format: a magic string, a version, the length of a Python dictionary that describes the array, and the data.
#include <fmt/core.h>

#include <charconv>
#include <cstring>

#include "gpu/arguments.h"
#include "support/error.h"
#include "support/files.h"

namespace syncprove::gpu {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";

/// What follows a key in the header.
std::string_view value_of(std::string_view header, std::string_view key) {
  const size_t at = header.find(fmt::format("'{}':", key));
  const size_t start = at == std::string_view::npos ? at : header.find_first_not_of(' ', at + key.size() + 3);
  if (start == std::string_view::npos) throw InputError(fmt::format("its header has no `{}`", key));
  return header.substr(start);
}

uint64_t data_bytes(std::string_view header) {
  const std::string_view type = value_of(header, "descr");
  if (type.starts_with("'>")) throw InputError("its numbers are big-endian, and a GPU's are not");
  uint64_t bytes = 0;
  if (type.size() > 3 && type[0] == '\'' && std::string_view("biufcV").find(type[2]) != std::string_view::npos)
    std::from_chars(type.begin() + 3, type.end(), bytes);
  if (bytes == 0) throw InputError("it holds something other than plain numbers");
  const std::string_view shape = value_of(header, "shape").substr(0, value_of(header, "shape").find(')'));
  for (const char* at = shape.begin(); at != shape.end();) {
    uint64_t extent = 1;
    const char* end = std::from_chars(at, shape.end(), extent).ptr;
    at = end == at ? at + 1 : end;
    if (__builtin_mul_overflow(bytes, extent, &bytes)) throw InputError("its shape is too large");
  }
  return bytes;
}

}  // namespace

std::string read_npy(const std::string& path) {
  std::string content = read_file(path);
  try {
    constexpr size_t kLengthAt = 8;
    if (!content.starts_with(kMagic) || content.size() < kLengthAt + 4)
      throw InputError("it is not a NumPy array file");
    const size_t length_bytes = content[kMagic.size()] == 1 ? 2 : 4;
    uint32_t length = 0;
    std::memcpy(&length, &content[kLengthAt], length_bytes);
    const size_t start = kLengthAt + length_bytes + length;
    if (start > content.size()) throw InputError("it ends within its header");
    const uint64_t bytes = data_bytes(std::string_view(content).substr(start - length, length));
    if (bytes == 0) throw InputError("its array is empty");
    if (bytes != content.size() - start)
      throw InputError(
          fmt::format("its header promises {} bytes of data, but it has {}", bytes, content.size() - start));
    content.erase(0, start);
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", path, error.what()));
  }
  return content;
}

}  // namespace syncprove::gpu
