#include "ptx/linking.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <set>

#include "ptx/lexer.h"

namespace syncprove::ptx {
namespace {

using SymbolSet = std::set<std::string_view>;

bool is_exported(const Function& function) { return function.is_visible && function.has_body && !function.is_kernel; }

/// The names of one module that others cannot use.
SymbolSet private_symbols(const Module& module) {
  SymbolSet names;
  for (const Function& function : module.functions) {
    if (function.has_body && !function.is_visible) names.insert(function.name);
  }
  for (const Declaration& variable : module.variables) {
    if (!variable.is_visible && !variable.is_extern) names.insert(variable.name);
  }
  return names;
}

class Linker {
 public:
  explicit Linker(const Module& module) : text_(*module.text), taken_(private_symbols(module)) {
    note_functions(module, {});
  }

  bool needs(const Module& library) const {
    return std::ranges::any_of(library.functions, [&](const Function& function) {
      return is_exported(function) && declared_.contains(function.name) && !defined_.contains(function.name);
    });
  }

  void append(const Module& library) {
    SymbolSet renamed = private_symbols(library);
    renamed.insert(taken_.begin(), taken_.end());
    std::vector<Span> omitted;
    for (const Function& function : library.functions) {
      // Each module that uses an inline function or a template has the same copy of it.
      if (function.is_kernel || (!renamed.contains(function.name) && defined_.contains(function.name)))
        omitted.push_back(function.span);
    }
    ++libraries_;
    text_ += '\n';
    copy_tokens(library, renamed, omitted);
    note_functions(library, renamed);
  }

  std::string take_text() { return std::move(text_); }

 private:
  void note_functions(const Module& module, const SymbolSet& renamed) {
    for (const Function& function : module.functions) {
      if (!renamed.contains(function.name)) (function.has_body ? defined_ : declared_).insert(function.name);
    }
    files_ += module.files.empty() ? 0 : module.files.rbegin()->first;
  }

  void copy_tokens(const Module& library, const SymbolSet& renamed, std::span<const Span> omitted) {
    const std::string_view from = *library.text;
    uint32_t copied = 0;
    const auto replace = [&](uint32_t begin, uint32_t end, std::string_view by) {
      text_.append(from.substr(copied, begin - copied)).append(by);
      copied = end;
    };
    Lexer lexer(from, library.path);
    const auto skip_while = [&](auto test) {
      while (lexer.peek().kind != Token::Kind::End && test(lexer.peek())) lexer.take();
    };
    for (bool names_file = false; lexer.peek().kind != Token::Kind::End;) {
      const Token token = lexer.take();
      if (!omitted.empty() && token.begin >= omitted[0].begin) {
        skip_while([&](const Token& next) { return next.begin < omitted[0].end; });
        omitted = omitted.subspan(1);
        replace(token.begin, lexer.taken_end(), {});
      } else if (token.is_directive("version") || token.is_directive("target") || token.is_directive("address_size")) {
        skip_while([](const Token& next) { return next.kind != Token::Kind::Directive; });
        replace(token.begin, lexer.taken_end(), {});
      } else if (token.is_directive("section")) {
        skip_while([](const Token& next) { return !next.is('{'); });
        lexer.skip_braces();
        replace(token.begin, lexer.taken_end(), {});
      } else if (uint32_t file = 0; names_file && token.kind == Token::Kind::Number) {
        std::from_chars(token.text.data(), token.text.data() + token.text.size(), file);
        replace(token.begin, lexer.taken_end(), std::to_string(files_ + file));
      } else if (token.kind == Token::Kind::Word && renamed.contains(token.text)) {
        replace(token.begin, lexer.taken_end(), fmt::format("{}$linked{}", token.text, libraries_));
      }
      names_file = token.is_directive("file") || token.is_directive("loc") || token.text == "inlined_at";
    }
    text_.append(from.substr(copied));
  }

  std::string text_;
  SymbolSet taken_;  ///< Private to the first module, whose text stays as it is
  SymbolSet declared_, defined_;
  uint32_t files_ = 0;  ///< The highest number of a source file so far
  unsigned libraries_ = 0;
};

}  // namespace

std::string link(const Module& module, std::span<const Module> libraries) {
  Linker linker(module);
  std::vector<const Module*> left;
  for (const Module& library : libraries) {
    if (std::tie(library.target, library.address_bits, library.version_major, library.version_minor) ==
        std::tie(module.target, module.address_bits, module.version_major, module.version_minor))
      left.push_back(&library);
  }
  for (;;) {
    const auto next = std::ranges::find_if(left, [&](const Module* library) { return linker.needs(*library); });
    if (next == left.end()) return linker.take_text();
    linker.append(**next);
    left.erase(next);
  }
}

std::string without_other_kernels(const Program& program, const Function& kernel) {
  const std::string_view from = *program.module().text;
  std::string text;
  uint32_t copied = 0;
  for (const Function* other : program.kernels()) {
    const auto is_other = [&](const Function* addressed) { return addressed->name == other->name; };
    if (other == &kernel || std::ranges::any_of(program.addressed_functions(), is_other)) continue;
    text.append(from.substr(copied, other->span.begin - copied));
    text.append(std::count(from.begin() + other->span.begin, from.begin() + other->span.end, '\n'), '\n');
    copied = other->span.end;
  }
  return text.append(from.substr(copied));
}

}  // namespace syncprove::ptx
