#include "recorder/image.h"

#include <elf.h>

#include <algorithm>
#include <cstring>
#include <tuple>

#include "recorder/abi.h"

namespace syncprove::recorder {
namespace {

constexpr std::string_view kFatMagic = "\x50\xed\x55\xba";

struct FatHeader {
  uint32_t magic;
  uint16_t version;
  uint16_t header_bytes;
  uint64_t bytes;
};

struct EntryHeader {
  enum Kind : uint16_t { kPtx = 1, kCubin = 2 };
  static constexpr uint64_t kSpecific = 1 << 20, kFamily = 1 << 21;
  Kind kind;
  uint16_t version;
  uint32_t header_bytes;
  uint64_t padded_bytes;
  uint32_t packed_bytes;  ///< 0 if it is not compressed
  std::array<uint32_t, 2> unused;
  uint32_t architecture;
  uint64_t name;
  uint64_t flags;
  uint64_t reserved;
  uint64_t unpacked_bytes;
};

template <class T>
T read_as(const char* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

size_t cubin_bytes(const char* start) {
  const auto header = read_as<Elf64_Ehdr>(start);
  size_t end = std::max(header.e_shoff + size_t{header.e_shnum} * header.e_shentsize,
                        header.e_phoff + size_t{header.e_phnum} * header.e_phentsize);
  for (size_t i = 0; i < header.e_shnum; ++i) {
    const auto section = read_as<Elf64_Shdr>(start + header.e_shoff + i * header.e_shentsize);
    // NVIDIA's own types include some that take no room in the file.
    if (section.sh_type == SHT_PROGBITS) end = std::max<size_t>(end, section.sh_offset + section.sh_size);
  }
  return end;
}

bool runs_on(const Code& code, unsigned device) {
  if (code.suffix == "a") return code.architecture == device;
  const bool is_portable = code.is_ptx && code.suffix.empty();
  return code.architecture <= device && (is_portable || code.architecture / 10 == device / 10);
}

}  // namespace

bool is_fat_binary(std::string_view image) { return image.starts_with(kFatMagic); }
bool is_cubin(std::string_view image) { return image.starts_with(ELFMAG); }

std::vector<std::string_view> pieces_of_image(const void* start) {
  const char* bytes = static_cast<const char*>(start);
  const std::string_view magic(bytes, strnlen(bytes, kFatMagic.size()));
  if (is_cubin(magic)) return {{bytes, cubin_bytes(bytes)}};
  if (is_fat_binary(magic)) {
    const auto header = read_as<FatHeader>(bytes);
    return {{bytes, header.header_bytes + header.bytes}};
  }
  if (magic.size() < kFatMagic.size() || read_as<uint32_t>(bytes) != FatBinaryWrapper::kMagic) return {bytes};
  const auto wrapper = read_as<FatBinaryWrapper>(bytes);
  std::vector<std::string_view> pieces = pieces_of_image(wrapper.data);
  const char* const* object = wrapper.version == FatBinaryWrapper::kLinkedVersion ? wrapper.linked_from : nullptr;
  for (; object != nullptr && *object != nullptr; ++object) pieces.push_back(pieces_of_image(*object)[0]);
  return pieces;
}

std::vector<Code> codes_in(std::string_view fat_binaries) {
  std::vector<Code> codes;
  const auto take = [](std::string_view& from, uint64_t count) {
    const std::string_view taken = from.substr(0, count);
    from.remove_prefix(taken.size());
    return taken;
  };
  while (is_fat_binary(fat_binaries) && fat_binaries.size() >= sizeof(FatHeader)) {
    const auto header = read_as<FatHeader>(fat_binaries.data());
    take(fat_binaries, std::max<size_t>(header.header_bytes, sizeof header));
    for (std::string_view rest = take(fat_binaries, header.bytes); rest.size() >= sizeof(EntryHeader);) {
      const auto entry = read_as<EntryHeader>(rest.data());
      take(rest, std::max<size_t>(entry.header_bytes, sizeof entry));
      const std::string_view stored = take(rest, entry.padded_bytes);
      if (entry.kind != EntryHeader::kPtx && entry.kind != EntryHeader::kCubin) continue;
      const char* suffix = (entry.flags & EntryHeader::kSpecific) != 0 ? "a"
                           : (entry.flags & EntryHeader::kFamily) != 0 ? "f"
                                                                       : "";
      codes.push_back({entry.kind == EntryHeader::kPtx, entry.architecture, suffix,
                       entry.packed_bytes == 0 ? stored : stored.substr(0, entry.packed_bytes), entry.flags,
                       entry.unpacked_bytes});
    }
  }
  return codes;
}

const Code* code_for(const std::vector<Code>& codes, unsigned device) {
  const auto merit = [](const Code& code) {
    return std::tuple(!code.is_ptx, code.architecture, code.suffix == "a", code.suffix == "f");
  };
  const Code* best = nullptr;
  for (const Code& code : codes) {
    if (runs_on(code, device) && (best == nullptr || merit(code) > merit(*best))) best = &code;
  }
  return best;
}

}  // namespace syncprove::recorder
