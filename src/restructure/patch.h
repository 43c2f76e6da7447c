#pragma once

#include <map>

#include "restructure/listing.h"

namespace syncprove::restructure {

/// Instructions and labels, one to an item.
using Code = std::vector<std::string>;

/// Changes to a listing. All other text stays as it is.
class Patch {
 public:
  static constexpr std::string_view kLabelStart = "$syncprove_", kRegisterStart = "%sp";

  explicit Patch(const Listing& listing);

  /// Declares a register; one of 1 bit is a predicate.
  std::string new_register(unsigned bits);
  std::string new_label();
  /// A name for a variable, which is the same for the same `stem`.
  std::string variable_name(std::string_view stem) const;
  /// Puts a declaration at the top of the kernel.
  void declare(std::string declaration) { prologue_.push_back(std::move(declaration)); }
  /// A register with the thread's linear index in its block.
  const std::string& thread(ir::Shape block);

  /// Runs whenever control falls into `line` from the line above. Insertions at one place keep their order.
  void insert(LineId line, const Code& code);
  /// The same for a copy of the line `original`, with the line information above it.
  void insert_copy(LineId line, LineId original, std::string_view text);
  void replace(LineId line, const Code& code);
  /// Gives a static shared array a larger size, in this kernel alone.
  void enlarge(std::string_view variable, uint64_t bytes);

  /// The line break of the text.
  std::string_view newline() const { return std::string_view(newline_).substr(0, newline_.size() - 1); }
  bool empty() const { return insertions_.empty() && replacements_.empty(); }
  Listing apply() const;

 private:
  struct Piece {
    std::string text;
    LineId origin;
  };

  const Listing& listing_;
  std::string prefix_;
  std::string newline_;
  std::map<unsigned, uint32_t> registers_;  ///< How many, by width
  uint32_t labels_ = 0;
  std::string thread_;
  Code prologue_;
  std::map<LineId, std::vector<Piece>> insertions_;
  std::map<LineId, Code> replacements_;
};

}  // namespace syncprove::restructure
