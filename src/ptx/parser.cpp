#include "ptx/parser.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <tuple>

#include "ptx/lexer.h"
#include "ptx/operand_parser.h"
#include "ptx/skipping.h"
#include "support/error.h"

namespace syncprove::ptx {
namespace {

constexpr uint64_t kMaxElements = uint64_t{1} << 48;

bool is_state_space(std::string_view name) {
  return name == "reg" || name == "param" || name == "shared" || name == "local" || name == "global" ||
         name == "const" || name == "tex";
}

/// The directives of a function that change nothing that we model.
bool is_tuning_directive(std::string_view name) {
  static constexpr std::string_view kNames[] = {
      "maxnreg",        "local_maxnreg",        "minnctapersm",       "maxnctapersm",
      "maxclusterrank", "explicitcluster",      "blocksareclusters",  "noreturn",
      "abi_preserve",   "abi_preserve_control", "abi_preserve_after", "language"};
  return std::ranges::find(kNames, name) != std::end(kNames);
}

bool starts_definition(std::string_view directive) {
  return is_state_space(directive) || directive == "extern" || directive == "visible" || directive == "weak" ||
         directive == "common" || directive == "entry" || directive == "func";
}

/// Undoes the escapes that compilers write into `.file` paths: octal bytes, quotes and backslashes.
std::string unescape(std::string_view text) {
  std::string plain;
  for (size_t i = 0; i < text.size(); ++i) {
    const std::string_view escape = text[i] == '\\' ? text.substr(i + 1, 3) : std::string_view();
    unsigned char byte = 0;
    if (escape.size() == 3 && std::from_chars(escape.begin(), escape.end(), byte, 8).ptr == escape.end()) {
      plain += static_cast<char>(byte);
      i += 3;
    } else {
      if (escape.starts_with('\\') || escape.starts_with('"')) ++i;
      plain += text[i];
    }
  }
  return plain;
}

class Parser {
 public:
  explicit Parser(Module& module) : module_(module), lexer_(*module.text, module.path) {}

  void parse_module() {
    parse_version();
    while (lexer_.peek().kind != Token::Kind::End) parse_top_level();
    if (module_.target.empty()) lexer_.fail("the module has no `.target` directive");
  }

 private:
  using Place = std::tuple<uint32_t, uint32_t, uint32_t>;

  bool at(Token::Kind kind) const { return lexer_.peek().kind == kind; }

  bool accept_directive(std::string_view name) {
    if (!lexer_.peek().is_directive(name)) return false;
    lexer_.take();
    return true;
  }

  std::string_view take(Token::Kind kind, std::string_view what) {
    if (!at(kind)) lexer_.fail_expected(what);
    return lexer_.take().text;
  }

  std::string_view take_name() { return take(Token::Kind::Word, "a name"); }

  void skip_past(char punctuation) {
    while (!at(Token::Kind::End) && !lexer_.peek().is(punctuation)) lexer_.take();
    lexer_.expect(punctuation);
  }

  void parse_version() {
    if (at(Token::Kind::End)) lexer_.fail("the file is empty");
    if (!accept_directive("version")) lexer_.fail("this is not PTX: a module starts with `.version`");
    const std::string_view text = lexer_.peek().text;
    const auto major = std::from_chars(text.begin(), text.end(), module_.version_major);
    if (major.ec != std::errc() || major.ptr == text.end() ||
        std::from_chars(major.ptr + 1, text.end(), module_.version_minor).ec != std::errc()) {
      lexer_.fail_expected("a version such as 8.7");
    }
    lexer_.take();
  }

  void parse_top_level() {
    if (accept_directive("target")) {
      do {
        if (const std::string_view name = take_name(); name.starts_with("sm_") || name.starts_with("compute_")) {
          module_.target = name;
        }
      } while (lexer_.accept(','));
    } else if (accept_directive("address_size")) {
      module_.address_bits = parse_count(lexer_);
      if (module_.address_bits != 32 && module_.address_bits != 64) lexer_.fail("`.address_size` must be 32 or 64");
    } else if (accept_directive("section")) {
      lexer_.take();
      lexer_.skip_braces();
    } else if (accept_directive("alias")) {
      // An alias makes its target callable under a name that no body carries.
      skip_past(',');
      module_.variables.push_back({.space = "alias", .initializer_names = {take_name()}});
      lexer_.expect(';');
    } else if (accept_directive("nv_intermediate_source_section")) {
      skip_source_section();
    } else if (lexer_.accept('@')) {
      skip_debug_line();
    } else if (!at(Token::Kind::Directive) || starts_definition(lexer_.peek().text)) {
      parse_definition();
    } else if (!parse_annotation()) {
      module_.unknown.push_back(skip_directive(lexer_));
    }
  }

  /// It quotes a compiler's input, which need not be made of PTX tokens.
  void skip_source_section() {
    lexer_.expect('{');
    for (int depth = 1; depth > 0;) {
      if (at(Token::Kind::End)) lexer_.fail_expected("`}`");
      depth += static_cast<int>(lexer_.peek().is('{')) - static_cast<int>(lexer_.peek().is('}'));
      lexer_.peek().is_directive("source_begin") ? lexer_.skip_text_through(".source_end") : void(lexer_.take());
    }
  }

  /// The rest of `@@DWARF ...`.
  void skip_debug_line() {
    lexer_.expect('@');
    if (lexer_.peek().text != "DWARF") lexer_.fail_expected("`DWARF`");
    lexer_.skip_text_through("\n");
  }

  /// The directives that may stand both inside and outside a function, and change no behaviour.
  bool parse_annotation() {
    if (accept_directive("loc")) {
      parse_loc();
    } else if (accept_directive("loc_intermediate")) {
      parse_place();
    } else if (accept_directive("pragma")) {
      skip_past(';');
    } else if (accept_directive("file")) {
      const auto index = static_cast<uint32_t>(parse_count(lexer_));
      std::string path = unescape(take(Token::Kind::String, "a file name"));
      if (at(Token::Kind::String)) {
        const std::string name = unescape(lexer_.take().text);
        path = name.starts_with('/') ? name : path + "/" + name;
      }
      module_.files[index] = std::move(path);
      while (lexer_.accept(',')) parse_count(lexer_, UINT64_MAX);
    } else {
      return false;
    }
    return true;
  }

  Place parse_place() {
    const uint32_t file = parse_count(lexer_), line = parse_count(lexer_);
    return {file, line, parse_count(lexer_)};
  }

  int32_t add_line(const Place& place, int32_t inlined_at) {
    module_.lines.push_back({std::get<0>(place), std::get<1>(place), std::get<2>(place), inlined_at});
    return latest_line_at_[place] = static_cast<int32_t>(module_.lines.size() - 1);
  }

  void parse_loc() {
    const Place place = parse_place();
    int32_t inlined_at = -1;
    while (lexer_.accept(',')) {
      if (take_name() != "inlined_at") {
        if (!accept_directive("debug_str")) take_name();
        if (lexer_.accept('+')) parse_count(lexer_);
        continue;
      }
      const Place caller = parse_place();
      const auto known = latest_line_at_.find(caller);
      inlined_at = known != latest_line_at_.end() ? known->second : add_line(caller, -1);
    }
    current_line_ = add_line(place, inlined_at);
  }

  void parse_definition() {
    const uint32_t begin = lexer_.peek().begin;
    bool is_extern = false, is_visible = false;
    for (;;) {
      if (accept_directive("extern")) {
        is_extern = true;
      } else if (accept_directive("visible") || accept_directive("weak") || accept_directive("common")) {
        is_visible = true;
      } else {
        break;
      }
    }
    if (lexer_.peek().is_directive("entry") || lexer_.peek().is_directive("func")) {
      parse_function(is_visible);
      module_.functions.back().span = {begin, lexer_.taken_end()};
    } else if (at(Token::Kind::Directive) && is_state_space(lexer_.peek().text)) {
      const size_t first = module_.variables.size();
      parse_variables(module_.variables, is_extern);
      for (size_t i = first; i < module_.variables.size(); ++i) module_.variables[i].is_visible = is_visible;
    } else {
      lexer_.fail_expected("a function, a variable or a module directive");
    }
  }

  void skip_attribute() {
    lexer_.expect('(');
    for (int depth = 1; depth > 0; lexer_.take()) {
      if (at(Token::Kind::End)) lexer_.fail_expected("`)`");
      depth += static_cast<int>(lexer_.peek().is('(')) - static_cast<int>(lexer_.peek().is(')'));
    }
  }

  Declaration parse_variable_type() {
    Declaration variable{.space = take(Token::Kind::Directive, "a state space")};
    while (at(Token::Kind::Directive)) {
      const std::string_view word = lexer_.take().text;
      if (word == "align") {
        const uint32_t alignment = parse_count(lexer_);
        if (!variable.is_pointer) variable.alignment = alignment;
      } else if (word == "attribute") {
        skip_attribute();
      } else if (word == "ptr") {
        variable.is_pointer = true;
      } else if (word == "v2" || word == "v4" || word == "v8") {
        variable.vector_width = word[1] - '0';
      } else if (type_bits(word) != 0) {
        variable.type = word;
      } else if (!variable.is_pointer || !is_state_space(word)) {
        variable.unknown_qualifier = word;
      }
    }
    // The unknown one may be its type. Whatever uses the variable is not modelled.
    if (variable.type.empty() && !variable.unknown_qualifier.empty()) variable.type = "b8";
    if (variable.type.empty()) lexer_.fail_expected("a type");
    return variable;
  }

  Declaration parse_declarator(Declaration variable) {
    variable.name = take_name();
    if (lexer_.accept('<')) {
      variable.range = parse_count(lexer_);
      lexer_.expect('>');
    }
    while (lexer_.accept('[')) {
      variable.is_array = true;
      const uint64_t limit = kMaxElements / std::max<uint64_t>(variable.elements, 1);
      variable.elements *= lexer_.peek().is(']') ? 0 : parse_count(lexer_, limit);
      lexer_.expect(']');
    }
    if (lexer_.accept('=')) parse_initializer(variable);
    return variable;
  }

  void parse_initializer(Declaration& variable) {
    variable.has_initializer = true;
    const uint32_t begin = lexer_.peek().begin;
    for (int depth = 0; depth > 0 || !(lexer_.peek().is(';') || lexer_.peek().is(','));) {
      if (at(Token::Kind::End)) lexer_.fail_expected("`;`");
      const Token token = lexer_.take();
      depth += static_cast<int>(token.is('{')) - static_cast<int>(token.is('}'));
      if (token.kind == Token::Kind::Word) variable.initializer_names.push_back(token.text);
      variable.initializer = std::string_view(*module_.text).substr(begin, lexer_.taken_end() - begin);
    }
  }

  void parse_variables(std::vector<Declaration>& into, bool is_extern) {
    Declaration type = parse_variable_type();
    type.is_extern = is_extern;
    do {
      into.push_back(parse_declarator(type));
    } while (lexer_.accept(','));
    lexer_.expect(';');
  }

  std::vector<Declaration> parse_parameters() {
    std::vector<Declaration> parameters;
    if (!lexer_.accept('(') || lexer_.accept(')')) return parameters;
    do {
      parameters.push_back(parse_declarator(parse_variable_type()));
    } while (lexer_.accept(','));
    lexer_.expect(')');
    return parameters;
  }

  void parse_function(bool is_visible) {
    Function function{.is_visible = is_visible, .ptx_line = lexer_.peek().line};
    function.is_kernel = lexer_.take().text == "entry";
    if (accept_directive("attribute")) skip_attribute();
    function.results = parse_parameters();
    function.name = take_name();
    function.parameters = parse_parameters();
    while (at(Token::Kind::Directive)) {
      if (!parse_annotation()) parse_function_directive(function);
    }
    if (!lexer_.accept(';')) parse_body(function);
    module_.functions.push_back(std::move(function));
  }

  void parse_function_directive(Function& function) {
    const Token name = lexer_.take();
    if (name.text != "reqntid" && name.text != "maxntid" && name.text != "reqnctapercluster")
      return skip_function_directive(function, name);
    ThreadDirective directive;
    for (size_t count = 0; at(Token::Kind::Number) && count < directive.extent.size(); ++count) {
      directive.extent[count] = parse_count(lexer_);
      if (!lexer_.accept(',')) break;
    }
    directive.span = {name.begin, lexer_.taken_end()};
    if (name.text == "reqntid") {
      function.reqntid = directive;
    } else if (name.text == "maxntid") {
      if (function.maxntid) function.overridden_maxntid.push_back(function.maxntid->span);
      function.maxntid = directive;
    } else {
      function.reqnctapercluster = directive;
    }
  }

  void skip_function_directive(Function& function, const Token& name) {
    if (!is_tuning_directive(name.text))
      function.unknown.push_back({fmt::format("the directive `.{}` is not known", name.text), name.line});
    if (lexer_.peek().is('(')) skip_attribute();
    while (at(Token::Kind::Number) || at(Token::Kind::String) || at(Token::Kind::Word)) {
      lexer_.take();
      if (!lexer_.accept(',')) break;
    }
  }

  void parse_body(Function& function) {
    function.has_body = true;
    function.body_begin = lexer_.peek().begin;
    current_line_ = -1;
    latest_line_at_.clear();
    lexer_.expect('{');
    for (int depth = 0;;) {
      Statement statement{.span = {lexer_.peek().begin}, .ptx_line = lexer_.peek().line, .source_line = current_line_};
      if (lexer_.accept('{')) {
        if (++depth > kMaxNesting) lexer_.fail(fmt::format("scopes nest deeper than the limit of {}", kMaxNesting));
        statement.kind = Statement::Kind::ScopeBegin;
      } else if (lexer_.accept('}')) {
        if (depth-- == 0) return;
        statement.kind = Statement::Kind::ScopeEnd;
      } else if (at(Token::Kind::Directive)) {
        if (!parse_annotation()) parse_local_variables(function, statement);
        continue;
      } else if (lexer_.accept(';') || !parse_label_or_instruction(function, statement)) {
        continue;
      }
      statement.span.end = lexer_.taken_end();
      function.body.push_back(std::move(statement));
    }
  }

  void parse_local_variables(Function& function, Statement statement) {
    if (!starts_definition(lexer_.peek().text)) return function.unknown.push_back(skip_directive(lexer_));
    const bool is_extern = accept_directive("extern");
    if (!is_state_space(lexer_.peek().text)) lexer_.fail_expected("an instruction or a declaration");
    statement.kind = Statement::Kind::Declaration;
    statement.declaration = function.declarations.size();
    parse_variables(function.declarations, is_extern);
    statement.span.end = lexer_.taken_end();
    for (; statement.declaration < function.declarations.size(); ++statement.declaration) {
      function.body.push_back(statement);
    }
  }

  /// Returns false where there is no statement: for the prototype or targets of an indirect call, and unknown text.
  bool parse_label_or_instruction(Function& function, Statement& statement) {
    if (lexer_.accept('@')) {
      statement.guard_negated = lexer_.accept('!');
      statement.guard = take_name();
    }
    statement.text = take(Token::Kind::Word, "an instruction");
    if (statement.guard.empty() && lexer_.accept(':')) {
      if (accept_directive("callprototype") || accept_directive("calltargets")) {
        skip_past(';');
        return false;
      }
      statement.kind = accept_directive("branchtargets") ? Statement::Kind::BranchTargets : Statement::Kind::Label;
      if (statement.kind == Statement::Kind::Label) return true;
    }
    if (at(Token::Kind::Directive)) statement.text = parse_detached_modifiers(statement.text);
    if (lexer_.accept(';')) return true;
    const Token first = lexer_.peek();
    try {
      parse_operands(statement);
      return true;
    } catch (const UnexpectedToken&) {
      lexer_.rewind(first);
      std::optional<UnknownText> unknown = skip_operands(lexer_, statement.text);
      if (!unknown) throw;
      function.unknown.push_back(std::move(*unknown));
      return false;
    }
  }

  void parse_operands(Statement& statement) {
    statement.operands.reserve(3);
    do {
      statement.operands.push_back(parse_operand(lexer_));
    } while (lexer_.accept(','));
    lexer_.expect(';');
  }

  /// Inline assembly may write `ld.shared .f32`; the opcode then spans the blanks.
  std::string_view parse_detached_modifiers(std::string_view opcode) {
    while (at(Token::Kind::Directive)) lexer_.take();
    return {opcode.data(), module_.text->data() + lexer_.taken_end()};
  }

  Module& module_;
  Lexer lexer_;
  int32_t current_line_ = -1;
  std::map<Place, int32_t> latest_line_at_;
};

}  // namespace

Module parse(std::string text, std::string path) {
  if (text.starts_with("\x7f"
                       "ELF"))
    throw InputError(fmt::format("{}: this is a binary (ELF), not PTX text", path));
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    throw InputError(fmt::format("{}: this is UTF-16 text; save the PTX as UTF-8", path));
  }
  // The first `//` would hide the rest of such a file.
  if (text.find('\n') == std::string::npos && text.find('\r') != std::string::npos) {
    throw InputError(fmt::format("{}: its lines end in a bare CR; save the PTX with LF or CRLF", path));
  }
  Module module{.text = std::make_shared<const std::string>(std::move(text)), .path = std::move(path)};
  Parser(module).parse_module();
  return module;
}

}  // namespace syncprove::ptx
