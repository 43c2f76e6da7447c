// A cubin is an ELF file whose kernels are function symbols with a flag.
#include <elf.h>

#include <cstring>

#include "gpu/machine_code.h"
#include "support/error.h"

namespace syncprove::gpu {
namespace {

constexpr uint8_t kEntryFlag = 0x10;

std::string_view slice(std::string_view whole, uint64_t offset, uint64_t bytes) {
  if (offset > whole.size() || bytes > whole.size() - offset) throw InputError("the cubin is cut short or damaged");
  return whole.substr(offset, bytes);
}

template <class Record>
Record record_at(std::string_view table, uint64_t index) {
  Record record{};
  std::memcpy(&record, slice(table, index * sizeof(Record), sizeof(Record)).data(), sizeof(Record));
  return record;
}

}  // namespace

bool is_cubin(const std::string& content) { return content.starts_with(ELFMAG); }

std::vector<std::string> kernels_in_cubin(const std::string& cubin) {
  const auto header = record_at<Elf64_Ehdr>(cubin, 0);
  if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != EM_CUDA)
    throw InputError("this ELF file is no cubin; `cuobjdump -xelf all` takes those out of a program");
  // The driver is given no length, so it must not be sent past the end.
  slice(cubin, header.e_phoff, uint64_t{header.e_phnum} * sizeof(Elf64_Phdr));
  const std::string_view sections = slice(cubin, header.e_shoff, uint64_t{header.e_shnum} * sizeof(Elf64_Shdr));
  std::vector<std::string> names;
  for (unsigned index = 0; index < header.e_shnum; ++index) {
    const auto section = record_at<Elf64_Shdr>(sections, index);
    if (section.sh_type == SHT_PROGBITS) slice(cubin, section.sh_offset, section.sh_size);
    if (section.sh_type != SHT_SYMTAB) continue;
    const auto strings = record_at<Elf64_Shdr>(sections, section.sh_link);
    const std::string_view symbols = slice(cubin, section.sh_offset, section.sh_size),
                           text = slice(cubin, strings.sh_offset, strings.sh_size);
    for (uint64_t at = 0; at < symbols.size() / sizeof(Elf64_Sym); ++at) {
      const auto symbol = record_at<Elf64_Sym>(symbols, at);
      if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || (symbol.st_other & kEntryFlag) == 0) continue;
      names.emplace_back(slice(text, symbol.st_name, text.find('\0', symbol.st_name) - symbol.st_name));
    }
  }
  return names;
}

}  // namespace syncprove::gpu
