#include "gpu/arguments.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>
#include <random>

#include "support/error.h"
#include "support/files.h"

namespace syncprove::gpu {
namespace {

constexpr uint64_t kMaxBufferBytes = uint64_t{1} << 36;

struct Type {
  std::string_view name;
  unsigned bytes;

  bool is_float() const { return name[0] == 'f' || name[0] == 'b'; }
};

constexpr Type kTypes[] = {{"i8", 1},  {"u8", 1},  {"i16", 2}, {"u16", 2},  {"i32", 4}, {"u32", 4},
                           {"i64", 8}, {"u64", 8}, {"f16", 2}, {"bf16", 2}, {"f32", 4}, {"f64", 8}};

/// Rounds to nearest even, in a format of 16 bits.
uint64_t to_half(double value, int fraction_bits) {
  const int bias = (1 << (14 - fraction_bits)) - 1;
  const uint64_t sign = std::signbit(value) ? 0x8000 : 0, infinity = uint64_t{2U * bias + 1} << fraction_bits;
  if (!std::isfinite(value)) return sign | infinity | (std::isnan(value) ? 1 : 0);
  const int exponent = value == 0 ? 1 - bias : std::max(std::ilogb(value), 1 - bias);
  const auto digits = static_cast<uint64_t>(std::nearbyint(std::ldexp(std::abs(value), fraction_bits - exponent)));
  return sign | std::min(infinity, (static_cast<uint64_t>(exponent + bias - 1) << fraction_bits) + digits);
}

uint64_t float_bits(double value, Type type) {
  if (type.bytes == 8) return std::bit_cast<uint64_t>(value);
  if (type.bytes == 4) return std::bit_cast<uint32_t>(static_cast<float>(value));
  return to_half(value, type.name == "f16" ? 10 : 7);
}

template <class Number, class... Base>
Number parse_number(std::string_view text, Base... base) {
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number, base...);
  if (error != std::errc() || end != text.end())
    throw InputError(fmt::format("`{}` is not a number of this type", text));
  return number;
}

uint64_t parse_integer(std::string_view text, Type type) {
  const bool is_hexadecimal = text.starts_with("0x"), is_signed = type.name[0] == 'i' && !is_hexadecimal;
  const uint64_t bits = is_hexadecimal ? parse_number<uint64_t>(text.substr(2), 16)
                        : is_signed    ? parse_number<int64_t>(text)
                                       : parse_number<uint64_t>(text);
  if (type.bytes < 8 && (bits + (is_signed ? uint64_t{1} << (8 * type.bytes - 1) : 0)) >> (8 * type.bytes) != 0)
    throw InputError(fmt::format("{} does not fit in {}", text, type.name));
  return bits;
}

/// `fill` is one value, or LOW..HIGH for random ones; by default floats lie in -1..1 and integers are any.
std::string make_buffer(Type type, uint64_t count, std::string_view fill, std::mt19937_64& random) {
  if (count == 0 || count > kMaxBufferBytes / type.bytes) throw InputError("a buffer has from 1 element to 64 GiB");
  const size_t dots = fill.find("..");
  const std::string_view low = fill.substr(0, dots),
                         high = dots == std::string_view::npos ? low : fill.substr(dots + 2);
  std::string content(count * type.bytes, '\0');
  const auto generate = [&](auto next) {
    for (size_t at = 0; at < content.size(); at += type.bytes) {
      const uint64_t bits = next();
      std::memcpy(&content[at], &bits, type.bytes);
    }
  };
  if (type.is_float()) {
    const double from = fill.empty() ? -1 : parse_number<double>(low),
                 to = fill.empty() ? 1 : parse_number<double>(high);
    if (to < from) throw InputError("the range is empty");
    generate([&] {
      return float_bits(
          low == high && !fill.empty() ? from : from + (to - from) * 0x1p-53 * static_cast<double>(random() >> 11),
          type);
    });
  } else {
    const uint64_t from = fill.empty() ? 0 : parse_integer(low, type),
                   to = fill.empty() ? UINT64_MAX : parse_integer(high, type);
    if (!fill.empty() && (type.name[0] == 'i' ? static_cast<int64_t>(to) < static_cast<int64_t>(from) : to < from))
      throw InputError("the range is empty");
    generate([&] { return to - from == UINT64_MAX ? random() : from + random() % (to - from + 1); });
  }
  return content;
}

std::string parse_hexadecimal(std::string_view digits) {
  if (digits.size() % 2 != 0) throw InputError("each byte needs two hexadecimal digits");
  std::string bytes;
  for (size_t at = 0; at < digits.size(); at += 2)
    bytes += static_cast<char>(parse_number<uint8_t>(digits.substr(at, 2), 16));
  return bytes;
}

/// As in a C struct, a number or pointer is aligned to its size.
size_t append_aligned(Argument& argument, uint64_t bits, size_t bytes) {
  const size_t offset = (argument.bytes.size() + bytes - 1) / bytes * bytes;
  argument.bytes.resize(offset + bytes);
  std::memcpy(&argument.bytes[offset], &bits, bytes);
  return offset;
}

void append_field(Argument& argument, std::string_view field, const std::filesystem::path& folder,
                  std::mt19937_64& random) {
  const auto append_buffer = [&](std::string content) {
    argument.buffers.push_back({append_aligned(argument, 0, sizeof(uint64_t)), std::move(content)});
  };
  if (field.starts_with("hex:")) return void(argument.bytes += parse_hexadecimal(field.substr(4)));
  if (field.starts_with("bytes:")) return void(argument.bytes += read_file(folder / field.substr(6)));
  if (field.ends_with(".npy")) return append_buffer(read_npy(folder / field));
  const size_t name_end = field.find_first_of(":[");
  const Type* type = std::find_if(std::begin(kTypes), std::end(kTypes),
                                  [&](const Type& known) { return known.name == field.substr(0, name_end); });
  if (type == std::end(kTypes) || name_end == std::string_view::npos)
    throw InputError(
        "expected a number such as i32:7, a buffer such as f32[1024], a .npy file, hex:BYTES or bytes:FILE");
  const std::string_view rest = field.substr(name_end + 1);
  if (field[name_end] == ':') {
    append_aligned(argument,
                   type->is_float() ? float_bits(parse_number<double>(rest), *type) : parse_integer(rest, *type),
                   type->bytes);
    return;
  }
  const size_t close = rest.find(']');
  if (close == std::string_view::npos ||
      (close + 1 < rest.size() && (rest[close + 1] != ':' || close + 2 == rest.size())))
    throw InputError("expected TYPE[COUNT], TYPE[COUNT]:VALUE or TYPE[COUNT]:LOW..HIGH");
  append_buffer(make_buffer(*type, parse_number<uint64_t>(rest.substr(0, close)),
                            rest.substr(std::min(close + 2, rest.size())), random));
}

}  // namespace

Argument parse_argument(const std::string& text, const std::filesystem::path& folder, uint64_t seed) {
  Argument argument{text};
  std::mt19937_64 random(seed);
  try {
    if (std::error_code absent; text.ends_with(".npy") && std::filesystem::exists(folder / text, absent)) {
      append_field(argument, text, folder, random);
      return argument;
    }
    for (size_t at = 0, end = 0; at <= text.size(); at = end + 1) {
      end = std::min(text.find(',', at), text.size());
      append_field(argument, std::string_view(text).substr(at, end - at), folder, random);
    }
  } catch (const InputError& error) {
    throw InputError(fmt::format("`--arg {}`: {}", text, error.what()));
  }
  return argument;
}

}  // namespace syncprove::gpu
