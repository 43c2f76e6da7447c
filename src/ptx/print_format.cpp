#include "ptx/print_format.h"

#include <algorithm>
#include <charconv>
#include <string>

namespace syncprove::ptx {
namespace {

std::optional<std::string> text_of_literal(const Declaration& variable) {
  // Compilers put a `$` in a literal's name. The host or a kernel may have rewritten any other array.
  if (variable.name.find('$') == std::string_view::npos || type_bits(variable.type) != 8 ||
      !variable.initializer.starts_with('{'))
    return std::nullopt;
  std::string text;
  for (std::string_view rest = variable.initializer;;) {
    rest.remove_prefix(std::min(rest.find_first_not_of("{}, \t\r\n"), rest.size()));
    if (rest.empty()) return text;
    unsigned char byte = 0;
    const auto [end, error] = std::from_chars(rest.begin(), rest.end(), byte);
    const bool is_octal = rest[0] == '0' && byte != 0;
    if (error != std::errc() || is_octal) return std::nullopt;
    text += static_cast<char>(byte);
    rest = {end, rest.end()};
  }
}

/// The bytes that a conversion such as `08llx` takes; 0 where that depends on the host, or it is not known.
uint32_t argument_bytes(std::string_view conversion, uint32_t pointer_bytes) {
  const auto has = [&](std::string_view letters) {
    return conversion.find_first_of(letters) != std::string_view::npos;
  };
  if (has("*$Ljzt")) return 0;
  if (has("sp")) return pointer_bytes;
  if (has("aAeEfFgG") || conversion.find("ll") != std::string_view::npos) return 8;
  return has("cdiouxX") && !has("l") ? 4 : 0;
}

}  // namespace

std::optional<std::vector<uint32_t>> string_arguments(const Declaration& format, uint32_t pointer_bytes) {
  const std::optional<std::string> literal = text_of_literal(format);
  if (!literal) return std::nullopt;
  const std::string_view text = *literal;
  std::vector<uint32_t> offsets;
  uint32_t offset = 0;
  bool is_exact = true;
  for (size_t at = text.find('%'), end = 0; at != std::string_view::npos; at = text.find('%', end + 1)) {
    end = text.find_first_not_of("-+ #0123456789.*$hlLjzt", at + 1);
    if (end == std::string_view::npos) break;
    const std::string_view conversion = text.substr(at + 1, end - at);
    if (conversion == "%") continue;
    const uint32_t bytes = argument_bytes(conversion, pointer_bytes);
    is_exact &= bytes != 0;
    if (is_exact) offset = (offset + bytes - 1) / bytes * bytes;
    if (text[end] == 's' || text[end] == 'S') {
      if (!is_exact) return std::nullopt;
      offsets.push_back(offset);
    }
    offset += bytes;
  }
  return offsets;
}

}  // namespace syncprove::ptx
