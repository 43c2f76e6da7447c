#pragma once

#include <string>

namespace syncprove {

/// The C++ name for a symbol, or the symbol itself if it is not mangled.
std::string demangle(const std::string& symbol);

/// A function's demangled name without its return type and parameters.
std::string function_name(const std::string& symbol);

}  // namespace syncprove
