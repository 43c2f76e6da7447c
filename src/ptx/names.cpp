#include "ptx/names.h"

#include <algorithm>
#include <cctype>
#include <charconv>

namespace syncprove::ptx {

void Names::close_scope() {
  for (std::vector<Entry>* entries : scopes_.back()) entries->pop_back();
  scopes_.pop_back();
}

void Names::add(Table& table, std::string_view name, Binding binding) {
  std::vector<Entry>& entries = table[name];
  entries.push_back({binding, scopes_.size()});
  scopes_.back().push_back(&entries);
}

void Names::bind(std::string_view name, Binding binding) { add(single_, name, binding); }

uint32_t Names::new_register(const Declaration& declaration) {
  // A 128-bit register is only ever moved whole or taken apart by opaque instructions, so 64 bits can stand for it.
  const unsigned bits = std::min(type_bits(declaration.type), 64U);
  const uint32_t first = builder_.add_variable(bits);
  for (uint32_t element = 1; element < declaration.vector_width; ++element) builder_.add_variable(bits);
  return first;
}

void Names::declare_registers(const Declaration& declaration) {
  if (declaration.range == 0) {
    bind(declaration.name, {true, new_register(declaration), &declaration});
  } else {
    add(ranges_, declaration.name, {true, 0, &declaration});
  }
}

std::optional<Binding> Names::find(std::string_view name) {
  if (name.size() < 3 || name[name.size() - 2] != '.') return find_whole(name);
  const size_t element = std::string_view("xyzwrgba").find(name.back());
  const auto whole = find_whole(name.substr(0, name.size() - 2));
  if (!whole || whole->elements() == 1 || element == std::string_view::npos || element % 4 >= whole->elements())
    return std::nullopt;
  return Binding{true, static_cast<uint32_t>(whole->index + element % 4), whole->declaration, true};
}

std::optional<Binding> Names::find_whole(std::string_view name) {
  std::optional<Binding> found;
  size_t depth = 0;
  if (const auto single = single_.find(name); single != single_.end() && !single->second.empty()) {
    found = single->second.back().binding;
    depth = single->second.back().depth;
  }
  for (size_t split = name.size(); split-- > 1 && std::isdigit(static_cast<unsigned char>(name[split])) != 0;) {
    const auto range = ranges_.find(name.substr(0, split));
    uint32_t number = 0;
    if (range == ranges_.end() || std::from_chars(&name[split], name.end(), number).ec != std::errc()) continue;
    for (Entry& entry : range->second) {
      if (entry.depth <= depth || number >= entry.binding.declaration->range) continue;
      const auto [member, is_new] = entry.members.try_emplace(number);
      if (is_new) member->second = new_register(*entry.binding.declaration);
      found = {true, member->second, entry.binding.declaration};
      depth = entry.depth;
    }
  }
  return found;
}

}  // namespace syncprove::ptx
