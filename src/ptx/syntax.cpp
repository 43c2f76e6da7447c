#include "ptx/syntax.h"

#include <utility>

namespace syncprove::ptx {

unsigned type_bits(std::string_view type) {
  if (type.size() < 2) return 0;
  if (type[0] == 'b' || type[0] == 'u' || type[0] == 's' || type[0] == 'f') {
    const std::string_view size = type.substr(1);
    if (size == "32" || size == "16x2" || size == "8x4") return 32;
    if (size == "64" || size == "32x2") return 64;
    if (size == "16") return 16;
    if (size == "8") return 8;
    if (size == "128") return 128;
  }
  static constexpr std::pair<std::string_view, unsigned> kOthers[] = {
      {"pred", 1},    {"bf16", 16},   {"bf16x2", 32}, {"tf32", 32},    {"e4m3x2", 16},  {"e5m2x2", 16},
      {"e2m1x2", 8},  {"e2m3x2", 16}, {"e3m2x2", 16}, {"ue8m0x2", 16}, {"e4m3x4", 32},  {"e5m2x4", 32},
      {"e2m1x4", 16}, {"e2m3x4", 32}, {"e3m2x4", 32}, {"texref", 64},  {"surfref", 64}, {"samplerref", 64}};
  for (const auto& [name, bits] : kOthers) {
    if (type == name) return bits;
  }
  return 0;
}

uint64_t size_in_bytes(const Declaration& variable) {
  return variable.elements * variable.vector_width * ((type_bits(variable.type) + 7) / 8);
}

uint32_t alignment_of(const Declaration& variable) {
  return variable.alignment != 0 ? variable.alignment : variable.vector_width * ((type_bits(variable.type) + 7) / 8);
}

}  // namespace syncprove::ptx
