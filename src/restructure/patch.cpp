#include "restructure/patch.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>

namespace syncprove::restructure {
namespace {

/// `.pragma "used_bytes_mask"` describes the next load, so it must go when that load does.
std::string without_load_hint(std::string_view gap) {
  std::string text(gap);
  const size_t hint = text.find("\"used_bytes_mask");
  const size_t pragma = hint == std::string::npos ? hint : text.rfind(".pragma", hint);
  if (pragma != std::string::npos) text.erase(pragma, text.find(';', hint) + 1 - pragma);
  return text;
}

char letter_for(unsigned bits) { return "p??bhrdq"[std::countr_zero(bits)]; }

/// Gathers text, and for each of its lines the line of the user's file.
struct Output {
  void copy(std::string_view piece) {
    text += piece;
    for (auto count = std::count(piece.begin(), piece.end(), '\n'); count > 0; --count)
      input_lines.push_back(source[++at]);
  }
  void skip(std::string_view piece) { at += std::count(piece.begin(), piece.end(), '\n'); }
  void add(std::string_view piece, uint32_t input_line) {
    text += piece;
    input_lines.insert(input_lines.end(), std::count(piece.begin(), piece.end(), '\n'), input_line);
  }

  const std::vector<uint32_t>& source;
  size_t at = 0;
  std::string text;
  std::vector<uint32_t> input_lines{source[0]};
};

}  // namespace

Patch::Patch(const Listing& listing) : listing_(listing) {
  for (int serial = 0; prefix_.empty() || listing.text().find(prefix_) != std::string::npos; ++serial)
    prefix_ = fmt::format("sp{}_", serial);
  const size_t first_break = listing.text().find('\n');
  newline_ = first_break != std::string::npos && first_break > 0 && listing.text()[first_break - 1] == '\r' ? "\r\n\t"
                                                                                                            : "\n\t";
}

std::string Patch::new_register(unsigned bits) {
  return fmt::format("%{}{}{}", prefix_, letter_for(bits), registers_[bits]++);
}

std::string Patch::new_label() { return fmt::format("{}{}{}", kLabelStart, prefix_, labels_++); }

std::string Patch::variable_name(std::string_view stem) const { return prefix_ + std::string(stem); }

const std::string& Patch::thread(ir::Shape block) {
  if (!thread_.empty()) return thread_;
  thread_ = new_register(32);
  prologue_.push_back(fmt::format("mov.u32 {}, %tid.x;", thread_));
  uint32_t below = block.extent[0];
  for (size_t axis = 1; axis < 3; below *= block.extent[axis++]) {
    if (block.extent[axis] == 1) continue;
    const std::string coordinate = new_register(32);
    prologue_.push_back(fmt::format("mov.u32 {}, %tid.{};", coordinate, "xyz"[axis]));
    prologue_.push_back(fmt::format("mad.lo.u32 {0}, {1}, {2}, {0};", thread_, coordinate, below));
  }
  return thread_;
}

void Patch::insert(LineId line, const Code& code) {
  for (const std::string& item : code)
    insertions_[line].push_back({newline_ + item, std::min(line, listing_.size() - 1)});
}

void Patch::insert_copy(LineId line, LineId original, std::string_view text) {
  insertions_[line].push_back({std::string(listing_.text(listing_.gap_before(original))).append(text), original});
}

void Patch::replace(LineId line, const Code& code) { replacements_[line] = code; }

void Patch::enlarge(std::string_view variable, uint64_t bytes) {
  const auto declaration_of = [&](const ptx::Declaration& old) {
    return print(old, old.name, old.name == variable ? bytes : ptx::size_in_bytes(old));
  };
  const std::vector<ptx::Declaration>& declarations = listing_.kernel().declarations;
  for (LineId line = 0; line < listing_.size(); ++line) {
    const std::span<const ptx::Statement> names = listing_[line].statements;
    for (size_t at = 0; listing_[line].is(ptx::Statement::Kind::Declaration) && at < names.size(); ++at) {
      if (declarations[names[at].declaration].name != variable) continue;
      Code& code = replacements_[line];
      while (code.size() < names.size()) code.push_back(declaration_of(declarations[names[code.size()].declaration]));
      code[at] = declaration_of(declarations[names[at].declaration]);
      return;
    }
  }
  // Other kernels may use a variable of the module, so a local one hides it.
  prologue_.push_back(declaration_of(*listing_.program().find_variable(variable)));
}

Listing Patch::apply() const {
  Output out{listing_.input_lines()};
  out.copy(listing_.text({0, listing_.gap_before(0).begin}));
  for (const auto& [bits, count] : registers_) {
    out.add(fmt::format("{}.reg .{} %{}{}<{}>;", newline_, bits == 1 ? "pred" : fmt::format("b{}", bits), prefix_,
                        letter_for(bits), count),
            listing_.input_line(0));
  }
  for (const std::string& item : prologue_) out.add(newline_ + item, listing_.input_line(0));
  for (LineId line = 0;; ++line) {
    if (const auto pieces = insertions_.find(line); pieces != insertions_.end()) {
      for (const Piece& piece : pieces->second) out.add(piece.text, listing_.input_line(piece.origin));
    }
    if (line == listing_.size()) break;
    const std::string_view gap = listing_.text(listing_.gap_before(line)), old = listing_.text(listing_[line].span);
    const auto code = replacements_.find(line);
    if (code == replacements_.end()) {
      out.copy(gap);
      out.copy(old);
      continue;
    }
    std::string kept = without_load_hint(gap);
    // A line that is dropped leaves no blank one, unless a comment above it needs the line break.
    if (code->second.empty() && kept.find_first_not_of(" \t\r\n") == std::string::npos) kept.clear();
    out.add(fmt::format("{}{}", kept, fmt::join(code->second, newline_)), listing_.input_line(line));
    out.skip(gap);
    out.skip(old);
  }
  out.copy(std::string_view(listing_.text()).substr(listing_.gap_before(listing_.size()).begin));
  return {std::move(out.text), listing_, std::move(out.input_lines)};
}

}  // namespace syncprove::restructure
