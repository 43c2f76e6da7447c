#include "oracle/memory.h"

#include <cstring>

namespace syncprove::oracle {

Memory::Page& Memory::page_of(uint64_t address) {
  const uint64_t begin = address - address % kPageBytes;
  const auto [entry, is_new] = pages_.try_emplace(begin);
  if (is_new) {
    const Fill fill = in_window(kSharedWindow, address) ? launch_.shared_fill : launch_.global_fill;
    for (uint64_t offset = 0; offset < kPageBytes; offset += 4) {
      const auto given = launch_.global_words.find(begin + offset);
      const uint32_t word =
          given != launch_.global_words.end() ? given->second : launch_.initial_word(fill, begin + offset);
      std::memcpy(&entry->second.bytes[offset], &word, sizeof word);
    }
  }
  return entry->second;
}

bool Memory::read(uint64_t address, std::span<uint8_t> bytes) {
  const Page& page = page_of(address);
  bool is_written = true;
  for (size_t i = 0; i < bytes.size(); ++i) {
    bytes[i] = page.bytes[address % kPageBytes + i];
    is_written &= page.written[address % kPageBytes + i];
  }
  return is_written;
}

void Memory::write(uint64_t address, std::span<const uint8_t> bytes) {
  Page& page = page_of(address);
  for (size_t i = 0; i < bytes.size(); ++i) {
    page.bytes[address % kPageBytes + i] = bytes[i];
    page.written[address % kPageBytes + i] = true;
  }
}

std::map<uint64_t, uint32_t> Memory::written_global_words() const {
  std::map<uint64_t, uint32_t> words;
  for (const auto& [begin, page] : pages_) {
    if (in_window(kSharedWindow, begin) || page.written.none()) continue;
    for (uint64_t i = 0; i < kPageBytes; i += 4) {
      if (page.written[i] || page.written[i + 1] || page.written[i + 2] || page.written[i + 3]) {
        std::memcpy(&words[begin + i], &page.bytes[i], sizeof(uint32_t));
      }
    }
  }
  return words;
}

}  // namespace syncprove::oracle
