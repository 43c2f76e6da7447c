// One buffer may hold several arrays, each from a start that the launch decides: `out[i]` and `out[rows * n + j]`.
#pragma once

#include <deque>

#include "global/ownership.h"

namespace syncprove::global {

using Part = std::vector<const Place*>;

/// The places by their starts. Empty unless there are a few.
std::vector<Part> find_parts(Polynomials& polynomials, const Part& places);
/// The same, but places that give each block the same share stay together, as the copies of an unrolled loop do.
std::vector<Part> find_arrays(Polynomials& polynomials, const Translator& translator, const Part& places);

/// The same bytes in fewer places: a long row of copies at equal distances becomes one, which `merged` keeps.
Part merge_copies(Polynomials& polynomials, const Part& places, std::deque<Place>& merged);

/// Whether one part ends before the other starts. With `may_require` it adds to the layout what that needs.
bool are_apart(Polynomials& polynomials, Layout& layout, const Part& first, const Part& second, bool may_require);

}  // namespace syncprove::global
