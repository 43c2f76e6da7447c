// The results of checking, as plain records. They know nothing of how they will be shown.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "witness/inputs.h"

namespace syncprove::check {

enum class Severity : uint8_t { Note, Warning, Error };
enum class Verdict : uint8_t { Proved, Unproved, Faulty };

struct Frame {
  std::string file;
  uint32_t line = 0;
  uint32_t column = 0;

  /// Whether the file belongs to the system or to a well-known library.
  bool is_library() const;
};

struct Location {
  uint32_t input_line = 0;
  std::vector<Frame> frames;  ///< Innermost first; empty without line information
  std::string label;

  /// The innermost frame that is not in a library, or failing that the outermost; null if there is none.
  const Frame* user_frame() const;
  /// The same for all copies of one source line.
  std::pair<std::string, uint32_t> identity() const;
  /// "line 13", or "line 52 of the PTX".
  std::string line_text() const;
};

struct Witness {
  witness::Inputs inputs;
  std::array<unsigned, 2> threads{};
};

struct Finding {
  std::string rule;
  Severity severity = Severity::Note;
  std::string message;
  std::vector<Location> locations;
  std::vector<std::string> notes;
  std::string help;
  std::string variable;
  bool is_advice = false;     ///< It has no bearing on the verdict
  bool is_allowable = false;  ///< `--allow` can turn it into an assumption
  std::optional<Witness> witness;
};

struct KernelReport {
  std::string name;
  std::string display_name;
  std::string file;
  std::vector<ir::Shape> shapes;
  bool shape_is_guess = false;
  Verdict verdict = Verdict::Proved;
  std::vector<std::string> assumptions;
  std::vector<std::string> unproved;
  std::vector<Finding> findings;
};

Location locate(const ir::Kernel& kernel, ir::SiteId site, std::string label = {});
/// "128x1x1".
std::string shape_text(ir::Shape shape);
/// "128,1,1".
std::string shape_flag(ir::Shape shape);
/// A shared variable's name in the source.
std::string variable_name(const ir::Variable& variable);
/// The name by which `--param` and `--assume` know a parameter, or bytes of one.
std::string parameter_name(const ir::Kernel& kernel, const ir::ParameterUse& use);

}  // namespace syncprove::check
