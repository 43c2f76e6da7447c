#include "ptx/translation.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>
#include <utility>

namespace syncprove::ptx {
namespace {

/// The families that are left out on purpose. They are known not to branch, so a barrier far from them can still be
/// edited.
constexpr std::tuple<std::string_view, std::string_view, ir::Ignorance> kRefusals[] = {
    {"tcgen05", "these forms of tensor-memory operations", ir::Ignorance::NoJump},
    {"getctarank", "queries of an address's block", ir::Ignorance::NoOrder},
    {"tensormap", "these changes to a tensor map", ir::Ignorance::NoJump},
    {"fabric", "fabric operations", ir::Ignorance::NoJump},
    {"alloca stacksave stackrestore", "run-time stack allocations", ir::Ignorance::NoOrder},
    {"st.async.global red.async.global", "asynchronous stores to global memory", ir::Ignorance::NoJump},
    {"wgmma.sp", "sparse asynchronous matrix products", ir::Ignorance::NoOrder},
    {"fence.async::generic", "one-way fences for the async proxy", ir::Ignorance::NoJump},
};

std::vector<std::string_view> words_of(std::string_view list) {
  std::vector<std::string_view> words;
  for (size_t begin = 0; begin < list.size();) {
    const size_t end = std::min(list.find(' ', begin), list.size());
    words.push_back(list.substr(begin, end - begin));
    begin = end + 1;
  }
  return words;
}

bool fits_pattern(std::string_view word, std::string_view pattern) {
  for (const char wanted : pattern) {
    const size_t length = wanted == '#' ? std::min(word.find_first_not_of("0123456789"), word.size())
                                        : static_cast<size_t>(word.starts_with(wanted));
    if (length == 0) return false;
    word.remove_prefix(length);
  }
  return word.empty();
}

bool is_form_of(const Opcode& opcode, const Opcode& required) {
  return opcode.name == required.name &&
         std::ranges::all_of(required.modifiers, [&](std::string_view modifier) { return opcode.has(modifier); });
}

/// One name of a row.
struct Form {
  Opcode required;
  std::vector<std::string_view> allowed;
  const Translation* translation;

  bool allows(std::string_view word) const {
    return required.has(word) ||
           std::ranges::any_of(allowed, [&](std::string_view pattern) { return fits_pattern(word, pattern); });
  }

  bool fits(const Opcode& opcode) const {
    return is_form_of(opcode, required) && (opcode.types.empty() || allows(kTyped)) &&
           std::ranges::all_of(opcode.modifiers, [&](std::string_view word) { return word != kTyped && allows(word); });
  }
};

std::unordered_map<std::string_view, std::vector<Form>> index_forms() {
  std::unordered_map<std::string_view, std::vector<Form>> forms;
  for (const auto family : {integer_translations(), float_translations(), memory_translations(), sync_translations(),
                            async_translations(), tensor_translations(), control_translations()}) {
    for (const Translation& row : family) {
      std::vector<std::string_view> allowed;
      for (const std::string_view list : row.qualifiers) std::ranges::copy(words_of(list), std::back_inserter(allowed));
      for (const std::string_view name : words_of(row.names)) {
        const Opcode required(name);
        forms[required.name].push_back({required, allowed, &row});
      }
    }
  }
  return forms;
}

}  // namespace

const Translation* find_translation(const Opcode& opcode) {
  static const auto forms = index_forms();
  const auto family = forms.find(opcode.name);
  if (family == forms.end()) return nullptr;
  const auto form = std::ranges::find_if(family->second, [&](const Form& each) { return each.fits(opcode); });
  return form == family->second.end() ? nullptr : form->translation;
}

std::optional<NotModelled> reason_for_refusal(const Opcode& opcode) {
  for (const auto& [names, what, ignorance] : kRefusals) {
    if (std::ranges::any_of(words_of(names), [&](std::string_view name) { return is_form_of(opcode, Opcode(name)); }))
      return NotModelled{fmt::format("{} (`{}`) are not modelled", what, opcode.name), ignorance};
  }
  return std::nullopt;
}

}  // namespace syncprove::ptx
