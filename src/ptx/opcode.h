#pragma once

#include <initializer_list>
#include <optional>
#include <string_view>
#include <vector>

#include "ir/kernel.h"

namespace syncprove::ptx {

struct Type {
  std::string_view name;
  unsigned bits = 0;

  bool is_signed() const { return name[0] == 's'; }
  /// One integer or predicate of at most 64 bits, as opposed to a float or a packed pair.
  bool is_integer() const;
  bool is_plain_float() const { return name == "f32" || name == "f64"; }
};

/// An opcode such as `ld.volatile.shared.v2.f32`, taken apart.
struct Opcode {
  explicit Opcode(std::string_view text);

  bool has(std::string_view modifier) const;
  bool has_any(std::initializer_list<std::string_view> wanted) const;
  /// Whether there is no modifier but these.
  bool has_only(std::initializer_list<std::string_view> known) const;
  std::optional<ir::Space> space() const;
  ir::Scope scope() const;
  unsigned vector_width() const;
  /// A number that all spellings of one instruction share, whatever their blanks and the order of their qualifiers.
  uint32_t form() const;

  std::string_view name;
  std::vector<std::string_view> modifiers;  ///< All but the name and the types
  std::vector<Type> types;
};

std::optional<ir::Space> space_named(std::string_view name);

}  // namespace syncprove::ptx
