#include "support/demangle.h"

#include <cxxabi.h>

#include <charconv>
#include <cstdlib>
#include <memory>

namespace syncprove {

namespace {

/// The demangler refuses very long symbols. Their outer name, before any template arguments, is still easy to read.
std::string outer_name(const std::string& symbol) {
  std::string name;
  const char *at = symbol.data() + (symbol.starts_with("_ZN") ? 3 : 2), *end = symbol.data() + symbol.size();
  for (size_t length = 0;; at += length) {
    const auto [text, error] = std::from_chars(at, end, length);
    if (error != std::errc() || length > static_cast<size_t>(end - text)) break;
    name.append(name.empty() ? "" : "::").append(text, length);
    at = text;
  }
  return name.empty() || at == end || *at != 'I' ? symbol : name + "<...>";
}

}  // namespace

std::string demangle(const std::string& symbol) {
  // With separate compilation, nvcc puts the length and name of its module before a static kernel's symbol.
  if (constexpr std::string_view kStatic = "__nv_static_"; symbol.starts_with(kStatic)) {
    size_t length = 0;
    const size_t digits_end =
        std::from_chars(&symbol[kStatic.size()], symbol.data() + symbol.size(), length).ptr - symbol.data();
    if (length < symbol.size() && digits_end + length + 2 < symbol.size() &&
        symbol.compare(digits_end + length + 2, 2, "_Z") == 0)
      return demangle(symbol.substr(digits_end + length + 2));
  }
  if (!symbol.starts_with("_Z")) return symbol;
  const std::unique_ptr<char, decltype(&std::free)> text(abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr),
                                                         &std::free);
  return text ? text.get() : outer_name(symbol);
}

std::string function_name(const std::string& symbol) {
  std::string name = demangle(symbol);
  if (name.starts_with("void ")) name.erase(0, name.find(' ') + 1);
  int depth = 0;
  for (size_t i = name.size(); name.ends_with(')') && i-- > 0;) {
    depth += static_cast<int>(name[i] == ')') - static_cast<int>(name[i] == '(');
    if (depth == 0) return name.substr(0, i);
  }
  return name;
}

}  // namespace syncprove
