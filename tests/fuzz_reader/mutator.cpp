// Changed bytes seldom get past the parser, so most mutations move whole words and lines, and reach the later stages.
#include <algorithm>
#include <cctype>
#include <cstdint>
#include <random>
#include <string>
#include <string_view>
#include <vector>

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

namespace {

using Pieces = std::vector<std::string_view>;

constexpr std::string_view kNumbers[] = {"0",
                                         "1",
                                         "3",
                                         "-1",
                                         "31",
                                         "32",
                                         "64",
                                         "255",
                                         "1024",
                                         "65536",
                                         "2147483647",
                                         "4294967295",
                                         "0x4000000000000000",
                                         "0x7fffffffffffffff",
                                         "0x8000000000000000"};

bool is_in_word(unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '%' || c == '$'; }
bool is_in_line(unsigned char c) { return c != '\n'; }

Pieces split(std::string_view text, bool (*is_inside)(unsigned char)) {
  Pieces pieces;
  for (auto at = text.begin(); (at = std::find_if(at, text.end(), is_inside)) != text.end();) {
    const auto end = std::find_if_not(at, text.end(), is_inside);
    pieces.emplace_back(at, end);
    at = end;
  }
  return pieces;
}

std::string mutate(std::string_view text, const Pieces& words, std::minstd_rand& random) {
  const auto pick = [&](const auto& pieces) { return pieces[random() % std::size(pieces)]; };
  const auto replace = [&](std::string_view piece, std::string_view by) {
    return std::string(text).replace(piece.data() - text.data(), piece.size(), by);
  };
  if (random() % 3 == 0) {
    const Pieces lines = split(text, is_in_line);
    const std::string_view line = pick(lines);
    return replace(line, random() % 3 == 0 ? "" : std::string(line).append("\n").append(pick(lines)));
  }
  const std::string_view word = pick(words);
  if (std::isdigit(static_cast<unsigned char>(word[0])) != 0 && random() % 4 != 0) return replace(word, pick(kNumbers));
  // A register mostly gives way to a register, a label to a label, and a modifier or opcode to another.
  std::string_view other = pick(words);
  const auto kind = [](std::string_view each) {
    return std::isalpha(static_cast<unsigned char>(each[0])) != 0 ? 'a' : each[0];
  };
  for (int tries = 0; tries < 4 && kind(other) != kind(word); ++tries) other = pick(words);
  return replace(word, other);
}

}  // namespace

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size, unsigned seed) {
  std::minstd_rand random(seed);
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  const Pieces words = split(text, is_in_word);
  if (words.empty() || random() % 5 == 0) return LLVMFuzzerMutate(data, size, max_size);
  const std::string changed = mutate(text, words, random);
  return std::copy_n(changed.begin(), std::min(changed.size(), max_size), data) - data;
}
