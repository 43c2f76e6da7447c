#include "ptx/opcode.h"

#include <algorithm>

#include "ptx/syntax.h"
#include "support/hash.h"

namespace syncprove::ptx {

bool Type::is_integer() const {
  if (name == "pred") return true;
  return bits <= 64 && name.size() <= 3 && (name[0] == 'b' || name[0] == 'u' || name[0] == 's');
}

Opcode::Opcode(std::string_view text) {
  constexpr std::string_view kSeparators = ". \t\r\n";
  for (size_t begin = 0; begin < text.size();) {
    const size_t end = std::min(text.find_first_of(kSeparators, begin), text.size());
    const std::string_view part = text.substr(begin, end - begin);
    if (begin == 0) {
      name = part;
    } else if (const unsigned bits = type_bits(part)) {
      types.push_back({part, bits});
    } else if (!part.empty()) {
      modifiers.push_back(part);
    }
    begin = end + 1;
  }
}

bool Opcode::has(std::string_view modifier) const {
  return std::find(modifiers.begin(), modifiers.end(), modifier) != modifiers.end();
}

bool Opcode::has_any(std::initializer_list<std::string_view> wanted) const {
  return std::any_of(wanted.begin(), wanted.end(), [&](std::string_view modifier) { return has(modifier); });
}

bool Opcode::has_only(std::initializer_list<std::string_view> known) const {
  return std::all_of(modifiers.begin(), modifiers.end(), [&](std::string_view modifier) {
    return std::find(known.begin(), known.end(), modifier) != known.end();
  });
}

std::optional<ir::Space> Opcode::space() const {
  for (const std::string_view modifier : modifiers) {
    if (const auto found = space_named(modifier)) return found;
  }
  return std::nullopt;
}

ir::Scope Opcode::scope() const {
  return has("cta") ? ir::Scope::Block : has("cluster") ? ir::Scope::Cluster : ir::Scope::Device;
}

unsigned Opcode::vector_width() const { return has("v2") ? 2 : has("v4") ? 4 : has("v8") ? 8 : 1; }

uint32_t Opcode::form() const {
  const SequenceHash hash;
  uint64_t form = hash(name);
  for (const Type& type : types) form = mix(form, hash(type.name));
  for (const std::string_view modifier : modifiers) form += hash(modifier);
  return static_cast<uint32_t>(form);
}

std::optional<ir::Space> space_named(std::string_view name) {
  if (name == "shared" || name == "shared::cta" || name == "shared::cluster") return ir::Space::Shared;
  if (name == "global") return ir::Space::Global;
  if (name == "local") return ir::Space::Local;
  if (name == "param" || name == "param::entry" || name == "param::func") return ir::Space::Parameter;
  if (name == "const") return ir::Space::Constant;
  return std::nullopt;
}

}  // namespace syncprove::ptx
