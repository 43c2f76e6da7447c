#include "source/launch_sites.h"

#include <algorithm>
#include <map>

namespace syncprove::source {
namespace {

/// Bounds the following of names, which may be circular or fan out.
constexpr int kMaxLookups = 200;

/// The values of names, as seen from where they are used.
class Scope {
 public:
  explicit Scope(const Tokens& tokens) : tokens_(tokens) {}

  void bind(std::string_view name, int64_t value) { bound_[name] = value; }

  Constant value(TokenRange range) {
    return evaluate(tokens_, range, [&](size_t token) { return named(tokens_[token].text, token); });
  }

  std::optional<ir::Shape> shape(TokenRange range) {
    if (range.size() == 1 && tokens_[range.first].is_name() && !bound_.contains(tokens_[range.first].text)) {
      if (const auto given = initializer(tokens_[range.first].text, range.first)) return shape(*given);
    }
    if (tokens_[range.first] == "dim3") ++range.first;
    if (tokens_[range.first].is_any({"(", "{"}) && tokens_.partner(range.first) == range.end - 1)
      range = {range.first + 1, range.end - 1};
    const std::vector<TokenRange> extents = tokens_.split(range);
    ir::Shape result;
    if (extents.empty() || extents.size() > result.extent.size()) return std::nullopt;
    for (size_t axis = 0; axis < extents.size(); ++axis) {
      const Constant extent = value(extents[axis]);
      if (!extent || *extent < 1 || *extent > ir::kMaxThreads) return std::nullopt;
      result.extent[axis] = *extent;
    }
    return result.threads() <= ir::kMaxThreads ? std::optional(result) : std::nullopt;
  }

 private:
  Constant named(std::string_view name, size_t use) {
    if (const auto known = bound_.find(name); known != bound_.end()) return known->second;
    if (const auto given = initializer(name, use)) {
      const bool braced = tokens_[given->first] == "{";
      return value(braced ? TokenRange{given->first + 1, given->end - 1} : *given);
    }
    return macro(name, use);
  }

  /// A macro that is defined twice, or tested, may have another value in the build.
  Constant macro(std::string_view name, size_t use) {
    std::optional<Tokens> definition;
    for (const Token& directive : tokens_.directives()) {
      if (directive.text.find(name) == std::string_view::npos || lookups_ > kMaxLookups) continue;
      const Tokens words(directive.text.substr(1));
      const bool defines = words[0] == "define" && words[1] == name;
      if ((defines && definition) || is_conditional(directive)) return std::nullopt;
      if (defines) definition = words;
    }
    if (!definition) return std::nullopt;
    return evaluate(*definition, {2, definition->size()},
                    [&](size_t token) { return named((*definition)[token].text, use); });
  }

  /// Of the nearest declaration that is in scope, if the variable keeps that value.
  std::optional<TokenRange> initializer(std::string_view name, size_t use) {
    if (++lookups_ > kMaxLookups) return std::nullopt;
    for (size_t at = use; at-- > 0;) {
      if (tokens_[at] == "}" && !shares_its_names(tokens_.partner(at))) at = std::min(at, tokens_.partner(at));
      if (tokens_[at] != name || !is_declared(at)) continue;
      const bool assigned = tokens_[at + 1] == "=";
      if ((!assigned && !tokens_[at + 1].is_any({"(", "{"})) || is_parameter(at)) return std::nullopt;
      TokenRange range{at + (assigned ? 2 : 1), at + 1};
      while (range.end < tokens_.size() && !tokens_[range.end].is_any({",", ";", "}"}))
        range.end = tokens_.next(range.end);
      return changes(name, range.end) ? std::nullopt : std::optional(range);
    }
    return std::nullopt;
  }

  bool shares_its_names(size_t open) const {
    return tokens_[open - 1].is_any({"namespace", "enum"}) || tokens_[open - 2].is_any({"namespace", "enum"});
  }

  bool is_declared(size_t at) const {
    if (tokens_[at - 1].is_name()) return !tokens_[at - 1].is_any({"return", "else", "case", "do"});
    return (tokens_[at - 1] == "," && tokens_[at + 1].is_any({"=", "(", "{"})) ||
           (tokens_[at - 1] == "{" && shares_its_names(at - 1));
  }

  /// A default value says nothing about a call. The variable of a `for` counts as a parameter too.
  bool is_parameter(size_t at) const {
    while (at-- > 0 && !tokens_[at].is_any({";", "{", "}"})) {
      if (tokens_[at].is_any({"(", "template"})) return true;
      at = std::min(at, tokens_.partner(at));
    }
    return false;
  }

  bool changes(std::string_view name, size_t from) const {
    for (size_t at = from; at < tokens_.size() && !(tokens_[at] == "}" && tokens_.partner(at) < from); ++at) {
      if (tokens_[at] != name || is_declared(at)) continue;
      const size_t after = at + (tokens_[at + 1] == "." ? 3 : 1);
      for (const std::string_view symbol : {"=", "+=", "-=", "*=", "/=", "<<=", ">>=", "++", "--"}) {
        if (tokens_.spells(after, symbol) && !tokens_.spells(after, "==")) return true;
      }
      if (tokens_[at - 1] == "&" || tokens_.spells(at - 2, "++") || tokens_.spells(at - 2, "--")) return true;
    }
    return false;
  }

  const Tokens& tokens_;
  std::map<std::string_view, int64_t> bound_;
  int lookups_ = 0;
};

}  // namespace

LaunchSites::LaunchSites(std::string text) : text_(std::move(text)), tokens_(text_) {
  for (size_t at = 1; at < tokens_.size(); ++at) {
    if (!tokens_.spells(at, "<<<")) continue;
    Site site{at - 1};
    if (tokens_[at - 1] == ">") {
      size_t open = at - 1;
      while (open > 0 && tokens_[open] != ";" && (tokens_[open] != "<" || tokens_.closing_angle(open) != at - 1))
        --open;
      site = {open - 1, tokens_.split({open + 1, at - 1}, true)};
    }
    size_t close = at + 3;
    while (close < tokens_.size() && !tokens_.spells(close, ">>>")) close = tokens_.next(close);
    if (const auto parts = tokens_.split({at + 3, close}); parts.size() > 1) site.block = parts[1];
    sites_.push_back(std::move(site));
  }
}

std::vector<ir::Shape> LaunchSites::shapes_of(const Instantiation& kernel) const {
  std::vector<ir::Shape> shapes;
  for (const Site& site : sites_) {
    if (tokens_[site.name] != kernel.name) continue;
    Scope scope(tokens_);
    bool launches_it = true;
    for (size_t i = 0; i < std::min(site.arguments.size(), kernel.arguments.size()); ++i) {
      if (!kernel.arguments[i]) continue;
      const Constant given = scope.value(site.arguments[i]);
      launches_it &= !given || given == kernel.arguments[i];
      if (!given && site.arguments[i].size() == 1)
        scope.bind(tokens_[site.arguments[i].first].text, *kernel.arguments[i]);
    }
    if (!launches_it) continue;
    const std::optional<ir::Shape> shape = scope.shape(site.block);
    if (!shape) return {};
    if (std::find(shapes.begin(), shapes.end(), *shape) == shapes.end()) shapes.push_back(*shape);
  }
  return shapes;
}

}  // namespace syncprove::source
