#include "gpu/arguments.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>
#include <random>
#include <span>

#include "support/cuda_launch.h"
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

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (size_t at = 0, end = 0; at <= text.size(); at = end + 1)
    pieces.push_back(text.substr(at, (end = std::min(text.find(separator, at), text.size())) - at));
  return pieces;
}

/// The name of a file may have commas in it.
std::vector<std::string_view> fields_of(const Spelling& spelling) {
  std::error_code absent;
  if (spelling.text.ends_with(".npy") && std::filesystem::exists(spelling.folder / spelling.text, absent))
    return {spelling.text};
  return split(spelling.text, ',');
}

/// The type with which a field starts, up to the `:` or `[` after it.
Type type_of(std::string_view field) {
  const size_t name_end = field.find_first_of(":[");
  const Type* type = std::ranges::find(kTypes, field.substr(0, name_end), &Type::name);
  if (type == std::end(kTypes) || name_end == std::string_view::npos)
    throw InputError(
        "expected a number such as i32:7, a buffer such as f32[1024], a .npy file, hex:BYTES or bytes:FILE");
  return *type;
}

std::string make_content(std::string_view field, const std::filesystem::path& folder, std::mt19937_64& random) {
  if (field.ends_with(".npy")) return read_npy(folder / field);
  const Type type = type_of(field);
  const std::string_view rest = field.substr(type.name.size() + 1);
  const size_t close = rest.find(']');
  if (close == std::string_view::npos ||
      (close + 1 < rest.size() && (rest[close + 1] != ':' || close + 2 == rest.size())))
    throw InputError("expected TYPE[COUNT], TYPE[COUNT]:VALUE or TYPE[COUNT]:LOW..HIGH");
  return make_buffer(type, parse_number<uint64_t>(rest.substr(0, close)), rest.substr(std::min(close + 2, rest.size())),
                     random);
}

MapLayout parse_layout(std::span<const std::string_view> settings) {
  MapLayout map;
  for (const std::string_view setting : settings) {
    const std::string_view key = setting.substr(0, setting.find('=')),
                           value = setting.substr(std::min(key.size() + 1, setting.size()));
    std::vector<uint64_t>* wide = key == "size" ? &map.extents : key == "stride" ? &map.strides : nullptr;
    std::vector<uint32_t>* narrow = key == "box" ? &map.box : key == "step" ? &map.steps : nullptr;
    int* code = key == "type"         ? &map.type
                : key == "interleave" ? &map.interleave
                : key == "swizzle"    ? &map.swizzle
                : key == "l2"         ? &map.promotion
                : key == "fill"       ? &map.fill
                                      : nullptr;
    if (wide == nullptr && narrow == nullptr && code == nullptr)
      throw InputError(
          fmt::format("`{}` is none of type, size, stride, box, step, interleave, swizzle, l2 and fill", key));
    if (code != nullptr) *code = parse_number<int>(value);
    for (const std::string_view number : split(value, 'x')) {
      if (wide != nullptr) wide->push_back(parse_number<uint64_t>(number));
      if (narrow != nullptr) narrow->push_back(parse_number<uint32_t>(number));
    }
  }
  const size_t rank = map.extents.size();
  if (map.steps.empty()) map.steps.resize(rank, 1);
  if (map.type < 0 || map.strides.size() + 1 != rank || map.box.size() != rank || map.steps.size() != rank)
    throw InputError(
        "a tensor map needs a type, a size and a box for each dimension, and a stride for each but the first");
  return map;
}

class ArgumentParser {
 public:
  explicit ArgumentParser(const std::map<std::string, Spelling>& named) : named_(named) {}

  void add(const Spelling& spelling, uint64_t seed) {
    random_.seed(seed);
    folder_ = spelling.folder;
    Argument argument{spelling.text};
    try {
      for (const std::string_view field : fields_of(spelling)) append_field(argument, field);
    } catch (const InputError& error) {
      throw InputError(fmt::format("`--arg {}`: {}", spelling.text, error.what()));
    }
    result.list.push_back(std::move(argument));
  }

  Arguments result;

 private:
  size_t add_buffer(std::string content) {
    result.buffers.push_back({result.list.size(), std::move(content)});
    return result.buffers.size() - 1;
  }

  size_t buffer_named(const std::string& name) {
    if (made_.contains(name)) return made_[name];
    if (!named_.contains(name)) throw InputError(fmt::format("no `--buffer` is named `{}`", name));
    std::string content;
    try {
      for (const std::string_view piece : fields_of(named_.at(name)))
        content += make_content(piece, named_.at(name).folder, random_);
    } catch (const InputError& error) {
      throw InputError(fmt::format("`--buffer {}={}`: {}", name, named_.at(name).text, error.what()));
    }
    return made_[name] = add_buffer(std::move(content));
  }

  Argument::Pointer parse_pointer(std::string_view field) {
    if (!field.starts_with('@')) return {.buffer = add_buffer(make_content(field, folder_, random_))};
    const size_t plus = std::min(field.find('+'), field.size());
    Argument::Pointer pointer{.buffer = buffer_named(std::string(field.substr(1, plus - 1))),
                              .place = plus == field.size() ? 0 : parse_number<uint64_t>(field.substr(plus + 1))};
    if (pointer.place > result.buffers[pointer.buffer].content.size())
      throw InputError("it points past the end of its buffer");
    return pointer;
  }

  void append_field(Argument& argument, std::string_view field) {
    if (field.starts_with("hex:")) return void(argument.bytes += parse_hexadecimal(field.substr(4)));
    if (field.starts_with("bytes:")) return void(argument.bytes += read_file(folder_ / field.substr(6)));
    if (field.starts_with("map(") && field.ends_with(')')) {
      const std::vector<std::string_view> words = split(field.substr(4, field.size() - 5), ' ');
      Argument::Pointer& pointer = argument.pointers.emplace_back(parse_pointer(words[0]));
      pointer.map = parse_layout(std::span(words).subspan(1));
      pointer.offset = (argument.bytes.size() + kTensorMapAlignment - 1) / kTensorMapAlignment * kTensorMapAlignment;
      return argument.bytes.resize(pointer.offset + kTensorMapBytes);
    }
    if (field.starts_with('@') || field.ends_with(".npy") || field[type_of(field).name.size()] == '[') {
      argument.pointers.push_back(parse_pointer(field));
      argument.pointers.back().offset = append_aligned(argument, 0, sizeof(uint64_t));
      return;
    }
    const Type type = type_of(field);
    const std::string_view number = field.substr(type.name.size() + 1);
    append_aligned(argument,
                   type.is_float() ? float_bits(parse_number<double>(number), type) : parse_integer(number, type),
                   type.bytes);
  }

  const std::map<std::string, Spelling>& named_;
  std::map<std::string, size_t> made_;
  std::filesystem::path folder_;
  std::mt19937_64 random_;
};

}  // namespace

Arguments parse_arguments(const std::vector<Spelling>& spellings, const std::map<std::string, Spelling>& named,
                          uint64_t seed) {
  ArgumentParser parser(named);
  for (size_t i = 0; i < spellings.size(); ++i) parser.add(spellings[i], seed << 16 | i);
  return std::move(parser.result);
}

}  // namespace syncprove::gpu
