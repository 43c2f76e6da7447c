#include "report/sources.h"

#include "source/tokens.h"
#include "support/error.h"
#include "support/files.h"

namespace syncprove::report {

const std::string* Sources::text(const std::string& path, const std::string& input) {
  const auto [entry, is_new] = files_.try_emplace(path);
  for (const std::filesystem::path& candidate :
       {std::filesystem::path(".") / path, std::filesystem::path(input).parent_path() / path}) {
    std::error_code absent;
    if (!is_new || entry->second || !std::filesystem::is_regular_file(candidate, absent)) continue;
    try {
      entry->second = read_file(std::filesystem::absolute(candidate));
    } catch (const InputError&) {
      entry->second.reset();
    }
  }
  return entry->second ? &*entry->second : nullptr;
}

Sources::Line Sources::find(const Entry& entry, const diagnose::Location& location) {
  const diagnose::Frame* frame = location.user_frame();
  const std::string* source = frame != nullptr ? text(frame->file, entry.kernel.file) : nullptr;
  if (source != nullptr && line_of(*source, frame->line)) return {relative_path(frame->file), frame->line, source};
  return {entry.kernel.file + (entry.kernel.file.ends_with(".cu") ? " (its PTX)" : ""), location.input_line, nullptr,
          &entry};
}

std::optional<std::string_view> Sources::Line::code(uint32_t line) const {
  if (source != nullptr) return line_of(*source, line);
  const auto kept = entry->input_lines.find(line);
  return kept == entry->input_lines.end() ? std::nullopt : std::optional<std::string_view>(kept->second);
}

std::vector<std::string> Sources::quotations(const Entry& entry, const diagnose::Finding& finding) {
  std::vector<std::string> texts;
  for (const diagnose::Location& location : finding.locations) {
    const Line line = find(entry, location);
    const source::Tokens tokens(line.code(line.number).value_or(""));
    std::string& code = texts.emplace_back();
    for (size_t at = 0; at < tokens.size() && tokens[at] != "#"; ++at) {
      if (line.source == nullptr && tokens[at - 1] == "%") continue;
      const bool is_spaced = !code.empty() && tokens[at].kind != source::Token::Kind::Symbol &&
                             tokens[at - 1].kind != source::Token::Kind::Symbol;
      code.append(is_spaced ? " " : "").append(tokens[at].text);
    }
    std::replace_if(
        code.begin(), code.end(), [](char c) { return c < ' ' || c > '~'; }, '?');
    if (code.empty()) code.push_back('?');
  }
  std::sort(texts.begin(), texts.end());
  return texts;
}

std::string relative_path(const std::string& path) {
  std::error_code unknown;
  const std::filesystem::path normal = std::filesystem::path(path).lexically_normal();
  const std::string relative = normal.lexically_relative(std::filesystem::current_path(unknown)).string();
  return relative.empty() || relative.starts_with("..") ? normal.string() : relative;
}

std::optional<std::string_view> line_of(std::string_view text, uint32_t number) {
  size_t begin = 0;
  for (uint32_t line = 1; line < number && begin != std::string_view::npos; ++line) {
    begin = text.find('\n', begin);
    if (begin != std::string_view::npos) ++begin;
  }
  if (begin >= text.size()) return std::nullopt;
  std::string_view line = text.substr(begin, text.find('\n', begin) - begin);
  if (line.ends_with('\r')) line.remove_suffix(1);
  return line;
}

}  // namespace syncprove::report
