// The results of checking, as plain records. They know nothing of how they will be shown.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "check/verdict.h"
#include "witness/inputs.h"

namespace syncprove::diagnose {

enum class Severity : uint8_t { Note, Warning, Error };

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
  std::array<unsigned, 2> blocks{};  ///< Among those that run; they differ only for a race between blocks

  /// The index of the first or second thread's block: "3", or "(0, 1)".
  std::string block_text(size_t side) const;
};

struct Finding {
  std::string rule;
  std::string message;
  std::vector<Location> locations;
  std::vector<std::string> notes;
  std::string help;
  std::string variable;
  Severity severity = Severity::Note;
  bool is_advice = false;     ///< It has no bearing on the verdict
  bool is_allowable = false;  ///< `--allow` can turn it into an assumption
  std::optional<Witness> witness;
  std::vector<Finding> folded;  ///< Those that seem to have the same cause, and that this one stands for
};

struct KernelReport {
  std::string name;
  std::string display_name;
  std::string file;
  std::vector<ir::Shape> shapes;
  bool shape_is_guess = false;
  check::Verdict verdict = check::Verdict::Unproved;
  check::Verdicts properties;
  std::vector<std::string> assumptions;
  std::vector<std::string> unproved;
  std::vector<std::string> unproved_global;
  std::vector<std::string> proved_if;  ///< With these as assumptions, what is not proved would be
  std::vector<Finding> findings;
  bool family_rests_on_arrays =
      false;             ///< It is proved, but for shapes that more than its directives and assertions chose
  bool is_stub = false;  ///< It does nothing but trap, as libraries make a kernel do on a target that it is not for
};

/// Adds a finding, or folds it into one that has the same cause.
void add_finding(std::vector<Finding>& findings, Finding finding);

Location locate(const ir::Kernel& kernel, ir::SiteId site, std::string label = {});
}  // namespace syncprove::diagnose
