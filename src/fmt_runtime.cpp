// The compiled part of fmt, so that the command need not load its shared library, nor the C++ library along with that.
// Whatever another release of fmt leaves undefined here still comes from there.
#include <fmt/format-inl.h>

template char fmt::detail::decimal_point_impl<char>(locale_ref);
template fmt::detail::thousands_sep_result<char> fmt::detail::thousands_sep_impl<char>(locale_ref);
