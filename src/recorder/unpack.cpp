#include "recorder/unpack.h"

#include <lz4.h>
#include <zstd.h>

#include <cstring>

namespace syncprove::recorder {

std::string unpack_ptx(const Code& code) {
  constexpr uint64_t kLz4 = 1 << 13, kZstd = 1 << 15, kMostBytes = 1 << 30;
  std::string text(code.stored);
  if ((code.flags & (kLz4 | kZstd)) != 0) {
    if (code.bytes > kMostBytes || code.stored.size() > kMostBytes) return {};
    text.assign(code.bytes, '\0');
    const size_t made = (code.flags & kZstd) != 0
                            ? ZSTD_decompress(text.data(), text.size(), code.stored.data(), code.stored.size())
                            : LZ4_decompress_safe(code.stored.data(), text.data(), static_cast<int>(code.stored.size()),
                                                  static_cast<int>(text.size()));
    if (made != text.size()) return {};
  }
  text.resize(std::strlen(text.c_str()));
  return text;
}

}  // namespace syncprove::recorder
