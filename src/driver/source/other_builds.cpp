#include "driver/source/other_builds.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cctype>

#include "source/constant.h"
#include "support/demangle.h"

namespace syncprove::driver {
namespace {

constexpr std::string_view kUnderIf = "it has code under `#if`, whose other arms may need its barriers";

std::string assertion(const std::set<std::string>& alternatives) {
  return fmt::format(R"(static_assert({}, "the synchronization below is not proved for this build");)",
                     fmt::join(alternatives, " || "));
}

std::string same_type(std::string_view name, std::string_view type) {
  return fmt::format("::std::is_same<{}, {}>::value", name, type);
}

/// A test that a macro has this value; empty unless the value is plainly a number or a type.
std::string macro_test(std::string_view name, std::string_view value) {
  const source::Tokens words(value);
  bool is_number = words.size() > 0, is_type = is_number;
  for (size_t at = 0; at < words.size(); ++at) {
    const source::Token& word = words[at];
    const bool is_macro = word.is_name() && std::ranges::none_of(word.text, [](char c) { return std::islower(c); });
    is_number &= word.kind == source::Token::Kind::Number || is_macro ||
                 word.is_any({"true", "false", "(", ")", "+", "-", "*", "/", "%", "<", ">"});
    is_type &= word.text.ends_with("_t") || word.is_any({"float", "double", "half", "__half", "__nv_bfloat16", "int",
                                                         "unsigned", "signed", "long", "short", "char"});
  }
  if (is_number) return fmt::format(fmt::runtime(words.size() == 1 ? "{} == {}" : "({}) == ({})"), name, value);
  return is_type ? same_type(name, value) : "";
}

/// The same for a template parameter and the demangler's spelling of its argument.
std::string argument_test(std::string_view name, std::string_view argument) {
  const source::Tokens words(argument);
  // Lambdas, packs and what is private to a file have no spelling that compiles.
  if (words.size() == 0 || argument.find_first_of("{[") != std::string_view::npos ||
      argument.find("anonymous") != std::string_view::npos || argument.find(")::") != std::string_view::npos)
    return "";
  const bool is_type = words[0].is_name() && !words[0].is_any({"true", "false"});
  return is_type ? same_type(name, argument) : fmt::format("{} == {}", name, argument);
}

void pin_template(const source::Tokens& tokens, const source::Function& definition,
                  const std::vector<const ir::Kernel*>& kernels, BuildPins& pins) {
  const std::vector<std::string_view> names = source::template_parameters(tokens, definition);
  if (names.empty()) return;
  bool is_plain = std::ranges::count(source::names_in(tokens, definition.head), "template") == 1 &&
                  tokens.text(definition.head).find("...") == std::string_view::npos;
  std::set<std::string> alternatives;
  for (const ir::Kernel* kernel : kernels) {
    const std::vector<std::string> arguments = source::Instantiation(function_name(kernel->name)).spellings;
    is_plain &= arguments.size() == names.size();
    std::vector<std::string> tests;
    for (size_t i = 0; is_plain && i < names.size(); ++i) {
      if (!names[i].empty()) is_plain = !tests.emplace_back(argument_test(names[i], arguments[i])).empty();
    }
    const bool needs_brackets = tests.size() > 1 && kernels.size() > 1;
    if (!tests.empty())
      alternatives.insert(fmt::format(fmt::runtime(needs_brackets ? "({})" : "{}"), fmt::join(tests, " && ")));
  }
  if (!is_plain) {
    pins.obstacle = "other template arguments may need its barriers, and no `static_assert` can name these";
  } else if (!alternatives.empty()) {
    pins.statements.push_back(assertion(alternatives));
  }
}

/// The names of the headers that an `#if` chooses among, and of those that they include.
std::set<std::string, std::less<>> chosen_headers(const SourceView& view) {
  std::set<std::string, std::less<>> chosen;
  for (size_t known = SIZE_MAX; known != chosen.size();) {
    known = chosen.size();
    for (const auto& file : view.files) {
      for (const source::Inclusion& one : source::find_inclusions(file->tokens)) {
        if (one.has_other_arm || chosen.contains(file->path.filename().string())) chosen.emplace(one.name);
      }
    }
  }
  return chosen;
}

}  // namespace

OtherBuilds::OtherBuilds(const SourceView& view) : view_(view) {
  const auto chosen = chosen_headers(view);
  for (const auto& file : view.files) {
    for (source::Declaration& one : source::find_declarations(file->tokens, file->outline)) {
      one.has_other_forms |= chosen.contains(file->path.filename().string());
      declarations_[one.name].push_back(std::move(one));
    }
  }
  for (const auto& file : view.files) {
    for (const source::Function& function : file->outline.functions) {
      if (source::is_kernel(file->tokens, function))
        named_by_kernel_[&function] = close(source::names_in(file->tokens, function.body));
    }
  }
  std::vector<std::map<std::string, std::string>> by_kernel;
  for (const Job& job : view.kernels) {
    for (const auto& [name, value] : by_kernel.emplace_back(project::macros_given(*job.origin->compilation)))
      given_[name].insert(value);
  }
  // A default is in view only if some compilation leaves its macro alone.
  for (const auto& [name, declarations] : declarations_) {
    const bool is_left =
        std::ranges::any_of(by_kernel, [key = std::string(name)](const auto& macros) { return !macros.contains(key); });
    for (const source::Declaration& one : declarations) {
      if (one.default_value && is_left) given_[std::string(name)].emplace(*one.default_value);
    }
  }
}

/// From the project's functions that the kernel has code from, through all that they name: a helper may leave no
/// instruction.
std::set<std::string_view> OtherBuilds::names_reached(const ir::Kernel& kernel, BuildPins& pins) const {
  std::set<std::pair<std::string, uint32_t>> lines;
  for (ir::SiteId site = 0; site < kernel.sites.size(); ++site) {
    for (const diagnose::Frame& frame : diagnose::locate(kernel, site).frames) {
      if (!frame.is_library()) lines.emplace(frame.file, frame.line);
    }
  }
  std::set<const source::Function*> seen;
  std::vector<std::string_view> work;
  for (const auto& [path, line] : lines) {
    const std::optional<size_t> file = view_.file_named(path);
    const source::Function* function = file ? view_.files[*file]->function_at(line) : nullptr;
    if (!file || function == nullptr || !seen.insert(function).second) continue;
    const source::Tokens& tokens = view_.files[*file]->tokens;
    if (source::holds_conditional(tokens, function->body)) pins.obstacle = kUnderIf;
    // Its own name is left out: whichever definition was compiled is the one that is edited.
    for (size_t at = function->head.first; at < function->body.end; ++at) {
      const bool is_own = at < function->head.end && tokens[at + 1] == "(";
      if (tokens[at].is_name() && !is_own) work.push_back(tokens[at].text);
    }
  }
  return close(std::move(work));
}

/// The names, and all that their declarations name in turn.
std::set<std::string_view> OtherBuilds::close(std::vector<std::string_view> names) const {
  constexpr size_t kShortestPart = 3;
  std::set<std::string_view> reached;
  bool pastes = false;
  while (!names.empty()) {
    const std::string_view name = names.back();
    names.pop_back();
    if (const auto known = declarations_.find(name); reached.insert(name).second && known != declarations_.end()) {
      for (const source::Declaration& one : known->second) {
        names.insert(names.end(), one.uses.begin(), one.uses.end());
        pastes |= one.pastes;
      }
    }
    if (!names.empty() || !pastes) continue;
    for (const auto& declared : declarations_) {
      const auto is_part = [whole = declared.first](std::string_view part) {
        return part.size() >= kShortestPart && (whole.starts_with(part) || whole.ends_with(part));
      };
      if (!reached.contains(declared.first) && std::ranges::any_of(reached, is_part)) names.push_back(declared.first);
    }
  }
  return reached;
}

std::set<const source::Function*> OtherBuilds::kernels_naming(size_t file, const source::Function& helper) const {
  const source::Tokens& tokens = view_.files[file]->tokens;
  const source::Function* outermost = view_.files[file]->function_at(tokens[helper.body.first].line);
  std::set<const source::Function*> kernels;
  if (outermost == nullptr || source::is_kernel(tokens, *outermost)) return kernels;
  for (const size_t name : source::names_of(tokens, *outermost)) {
    for (const auto& [kernel, names] : named_by_kernel_) {
      if (names.contains(tokens[name].text)) kernels.insert(kernel);
    }
  }
  return kernels;
}

void OtherBuilds::pin_name(std::string_view name, BuildPins& pins) const {
  if (const auto values = given_.find(name); values != given_.end()) {
    std::set<std::string> tests;
    for (const std::string& value : values->second) tests.insert(macro_test(name, value));
    if (!tests.contains("")) return pins.statements.push_back(assertion(tests));
    pins.obstacle =
        fmt::format("another value of `{}` may need its barriers, and no `static_assert` can name this one", name);
  } else if (const auto known = declarations_.find(name); known != declarations_.end()) {
    const auto varies = [&](const source::Declaration& one) {
      return one.has_other_forms || one.condition != known->second[0].condition;
    };
    if (std::ranges::any_of(known->second, varies))
      pins.obstacle =
          fmt::format("it uses `{}`, which depends on an `#if` whose other arms may need its barriers", name);
  }
}

BuildPins OtherBuilds::pin(size_t file, const source::Function* definition,
                           const std::vector<const ir::Kernel*>& kernels) const {
  BuildPins pins;
  std::set<std::string_view> names;
  for (const ir::Kernel* kernel : kernels) names.merge(names_reached(*kernel, pins));
  for (const std::string_view name : names) pin_name(name, pins);
  if (names.contains("__CUDA_ARCH__"))
    pins.obstacle = "it uses `__CUDA_ARCH__`, whose other values may need its barriers";
  if (definition != nullptr) {
    pin_template(view_.files[file]->tokens, *definition, kernels, pins);
  } else if (!pins.statements.empty() || std::ranges::any_of(kernels, [](const ir::Kernel* kernel) {
               return function_name(kernel->name).ends_with('>');
             })) {
    pins = {{}, "other builds may need its barriers, and its definition cannot be given a `static_assert`"};
  }
  return pins;
}

}  // namespace syncprove::driver
