#include "timing/sweep.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cstdint>

#include "support/error.h"

namespace syncprove::timing {
namespace {

constexpr size_t kMaxSettings = 256;
constexpr size_t kMaxExpressionLength = 256;

bool is_word_character(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

std::vector<std::string> split(const std::string& text) {
  std::vector<std::string> items(1);
  for (const char c : text) c == ',' ? void(items.emplace_back()) : items.back().push_back(c);
  return items;
}

/// Whole numbers, parameters, `+ - * /` and parentheses.
class Calculator {
 public:
  Calculator(std::string_view text, const Setting& setting) : rest_(text), setting_(setting) {}

  int64_t whole() {
    if (rest_.size() > kMaxExpressionLength) throw InputError("it is too long");
    const int64_t value = sum();
    if (!rest_.empty()) throw InputError(fmt::format("expected an operator before `{}`", rest_));
    return value;
  }

 private:
  bool accept(char c) {
    while (rest_.starts_with(' ')) rest_.remove_prefix(1);
    const bool found = rest_.starts_with(c);
    rest_.remove_prefix(found ? 1 : 0);
    return found;
  }

  static int64_t bounded(int64_t value) {
    if (value > INT32_MAX || value < INT32_MIN) throw InputError("a number in it is too large");
    return value;
  }

  int64_t sum() {
    int64_t value = product();
    for (bool adds = false; (adds = accept('+')) || accept('-');)
      value = bounded(adds ? value + product() : value - product());
    return value;
  }

  int64_t product() {
    int64_t value = term();
    for (bool multiplies = false; (multiplies = accept('*')) || accept('/');) {
      const int64_t other = term();
      if (!multiplies && other == 0) throw InputError("it divides by zero");
      value = bounded(multiplies ? value * other : value / other);
    }
    return value;
  }

  int64_t term() {
    if (accept('(')) {
      const int64_t value = sum();
      if (!accept(')')) throw InputError("a `)` is missing");
      return value;
    }
    std::string_view word(rest_.begin(), std::find_if_not(rest_.begin(), rest_.end(), is_word_character));
    rest_.remove_prefix(word.size());
    const auto define =
        std::find_if(setting_.begin(), setting_.end(), [&](const Define& one) { return one.name == word; });
    if (define != setting_.end()) word = define->value;
    int64_t value = 0;
    if (const auto [end, error] = std::from_chars(word.begin(), word.end(), value);
        error != std::errc() || end != word.end())
      throw InputError(fmt::format("`{}` is neither a whole number nor a parameter from `-D`", word));
    return bounded(value);
  }

  std::string_view rest_;
  const Setting& setting_;
};

}  // namespace

std::vector<Setting> list_settings(const std::vector<std::string>& flags) {
  std::vector<Setting> settings(1);
  for (const std::string& flag : flags) {
    const size_t equals = flag.find('=');
    const std::string name = flag.substr(0, equals);
    const std::vector<std::string> values = split(flag.substr(equals + 1));
    if (equals == std::string::npos || name.empty() || !std::all_of(name.begin(), name.end(), is_word_character) ||
        std::find(values.begin(), values.end(), "") != values.end())
      throw InputError(fmt::format("`-D {}`: expected NAME=VALUE[,VALUE...], as in STAGES=2,3,4", flag));
    if (std::any_of(settings[0].begin(), settings[0].end(), [&](const Define& define) { return define.name == name; }))
      throw InputError(fmt::format("`-D {}` is given twice", name));
    if (settings.size() * values.size() > kMaxSettings)
      throw InputError(fmt::format("the `-D` flags have more than {} combinations", kMaxSettings));
    std::vector<Setting> longer;
    for (const Setting& setting : settings) {
      for (const std::string& value : values) longer.emplace_back(setting).push_back({name, value});
    }
    settings = std::move(longer);
  }
  return settings;
}

std::string evaluate_list(const std::string& text, const Setting& setting) {
  std::string result;
  for (const std::string& item : split(text)) {
    const bool is_plain = item.find_first_not_of("0123456789x") == std::string::npos;
    try {
      result += "," + (is_plain ? item : std::to_string(Calculator(item, setting).whole()));
    } catch (const InputError& error) {
      throw InputError(fmt::format("`{}`: {}", item, error.what()));
    }
  }
  return result.substr(1);
}

}  // namespace syncprove::timing
