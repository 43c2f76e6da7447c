// The syntax tree of a PTX module. It gives no instruction a meaning, and every name is a view into the module's text,
// so that a writer can edit by byte offset and keep all the rest.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace syncprove::ptx {

/// A range of bytes in the module's text.
struct Span {
  uint32_t begin = 0;
  uint32_t end = 0;
};

struct Operand {
  enum class Kind : uint8_t {
    Name,     ///< `%r1`, `%tid.x`, `label`, `_`, `!%p`, `array+8`
    Integer,  ///< `-12`, `0x1f`
    Float32,  ///< `0f3F800000`
    Float64,  ///< `0d3FF0000000000000`, `1.5`
    Address,  ///< `[%r1+4]`, `[64]`; further items, as in `[tex, {%r1}]`, are in `parts`
    Vector,   ///< `{a, b}`
    List,     ///< `(a, b)`
    Pair,     ///< `d|p`
  };
  Kind kind = Kind::Name;
  bool negated = false;
  bool has_minus = false;   ///< `-%r1`
  bool is_unified = false;  ///< `[%rd1].unified`
  std::string_view name;
  int64_t value = 0;  ///< The integer, the float's bits, or the offset from `name`
  std::vector<Operand> parts;
};

struct Declaration {
  std::string_view space;  ///< Without the dot: `reg`, `shared`, `local`, `param`, `global`, `const`, ...
  std::string_view type;   ///< Without the dot: `b8`, `pred`, ...
  std::string_view name;
  uint32_t range = 0;  ///< N in `%r<N>`, which declares %r0 to %r(N-1)
  uint32_t vector_width = 1;
  uint32_t alignment = 0;  ///< 0 where none is stated
  uint64_t elements = 1;   ///< 0 for an array of unstated size
  bool is_array = false;
  bool is_extern = false;
  bool is_visible = false;  ///< Other modules can name it
  bool is_pointer = false;  ///< Has the `.ptr` attribute
  bool has_initializer = false;
  std::string_view unknown_qualifier;               ///< Without the dot, or empty
  std::string_view initializer;                     ///< The text after `=`, or empty
  std::vector<std::string_view> initializer_names;  ///< The symbols whose addresses the initializer takes
};

/// One `.loc`, linked to the place into which it was inlined.
struct SourceLine {
  uint32_t file = 0;
  uint32_t line = 0;
  uint32_t column = 0;
  int32_t inlined_at = -1;  ///< Index into Module::lines
};

struct Statement {
  enum class Kind : uint8_t { Instruction, Label, Declaration, ScopeBegin, ScopeEnd, BranchTargets };
  Kind kind = Kind::Instruction;
  bool guard_negated = false;
  std::string_view text;   ///< The opcode with its modifiers (`ld.shared.f32`), or the label
  std::string_view guard;  ///< The predicate of `@p`, or empty
  std::vector<Operand> operands;
  Span span;                 ///< From the guard to the semicolon
  uint32_t ptx_line = 0;     ///< Counted from 1
  int32_t source_line = -1;  ///< Index into Module::lines
  uint32_t declaration = 0;  ///< Index into Function::declarations
};

/// A directive or instruction that the parser stepped over.
struct UnknownText {
  std::string reason;
  uint32_t ptx_line = 0;
  std::vector<std::string_view> names;  ///< All that it mentions, and so may declare, change or call
};

struct ThreadDirective {
  std::array<uint32_t, 3> extent{1, 1, 1};
  Span span;
};

struct Function {
  std::string_view name;
  bool is_kernel = false;
  bool is_visible = false;  ///< Other modules can call it
  bool has_body = false;
  std::vector<Declaration> results;
  std::vector<Declaration> parameters;
  std::optional<ThreadDirective> reqntid;
  std::optional<ThreadDirective> maxntid;
  std::vector<Span> overridden_maxntid;  ///< ptxas heeds only the last
  std::optional<ThreadDirective> reqnctapercluster;
  uint32_t ptx_line = 0;
  Span span;                ///< All of it, with its linkage
  uint32_t body_begin = 0;  ///< Offset of the opening brace
  std::vector<Declaration> declarations;
  std::vector<Statement> body;
  std::vector<UnknownText> unknown;
};

struct Module {
  std::shared_ptr<const std::string> text;
  std::string path;
  uint32_t version_major = 0;
  uint32_t version_minor = 0;
  std::string_view target;  ///< `sm_80`, `sm_90a`
  uint32_t address_bits = 32;
  std::vector<Declaration> variables;
  std::vector<Function> functions;   ///< Prototypes included
  std::vector<UnknownText> unknown;  ///< Outside any function
  std::vector<SourceLine> lines;
  std::map<uint32_t, std::string> files;
};

/// The size of a fundamental type such as `u32` or `f16x2` in bits; 1 for `pred`; 0 if it is no type.
unsigned type_bits(std::string_view type);

/// The size of a variable in bytes; 0 for an array of unstated size.
uint64_t size_in_bytes(const Declaration& variable);

/// The stated alignment, or else the natural one.
uint32_t alignment_of(const Declaration& variable);

}  // namespace syncprove::ptx
