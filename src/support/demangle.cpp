#include "support/demangle.h"

#include <cxxabi.h>

#include <cstdlib>
#include <memory>

namespace syncprove {

std::string demangle(const std::string& symbol) {
  if (!symbol.starts_with("_Z")) return symbol;
  const std::unique_ptr<char, decltype(&std::free)> text(abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr),
                                                         &std::free);
  return text ? text.get() : symbol;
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
