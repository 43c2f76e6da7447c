#include "project/config.h"

#include <fmt/core.h>
#include <fnmatch.h>
#define TOML_ENABLE_FORMATTERS 0
#include <toml++/toml.h>

#include "source/constant.h"
#include "support/demangle.h"
#include "support/error.h"
#include "support/files.h"

namespace syncprove::project {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kConfigVersion = 1;

class Reader {
 public:
  explicit Reader(std::string path) : path_(std::move(path)) {}

  Config read() const {
    toml::table top;
    try {
      top = toml::parse(read_file(path_));
    } catch (const toml::parse_error& error) {
      throw InputError(fmt::format("{}:{}: {}", path_, error.source().begin.line, error.description()));
    }
    const int64_t version = top["version"].value_exact<int64_t>().value_or(0);
    if (version > kConfigVersion)
      throw InputError(fmt::format("{} is of version {}, which needs a newer syncprove", path_, version));
    if (version != kConfigVersion)
      throw InputError(fmt::format("{} must start with `version = {}`", path_, kConfigVersion));
    Config config;
    config.folder = fs::weakly_canonical(fs::absolute(path_).parent_path());
    for (const auto& [key, value] : top) {
      if (key == "baseline") {
        config.baseline = config.folder / text(value);
      } else if (key == "arch") {
        config.architecture = text(value);
      } else if (key == "nvcc-flags" || key == "exclude") {
        (key == "exclude" ? config.excluded : config.compiler_flags) = texts(value);
      } else if (key == "kernel") {
        if (!value.is_array_of_tables()) fail(value, "kernels are listed as `[[kernel]]`, with two brackets");
        for (const toml::node& table : *value.as_array()) config.kernels.push_back(kernels(*table.as_table()));
      } else if (key != "version") {
        fail(value, fmt::format("unknown key `{}`; the launch of a kernel goes under `[[kernel]]`", key.str()));
      }
    }
    return config;
  }

 private:
  std::string place(const toml::node& node) const { return fmt::format("{}:{}", path_, node.source().begin.line); }

  [[noreturn]] void fail(const toml::node& node, std::string_view cause) const {
    throw InputError(fmt::format("{}: {}", place(node), cause));
  }

  /// A list of numbers is one shape.
  std::string text(const toml::node& node) const {
    if (node.is_string()) return node.as_string()->get();
    if (node.is_integer()) return std::to_string(node.as_integer()->get());
    if (!node.is_array() || !node.is_homogeneous(toml::node_type::integer))
      fail(node, "expected a string or a whole number");
    std::string joined;
    for (const toml::node& item : *node.as_array()) joined += (joined.empty() ? "" : ",") + text(item);
    return joined;
  }

  std::vector<std::string> texts(const toml::node& node) const {
    std::vector<std::string> values;
    if (node.is_table()) {
      for (const auto& [name, value] : *node.as_table())
        values.push_back(fmt::format("{}={}", name.str(), text(value)));
    } else if (node.is_array() && !node.is_homogeneous(toml::node_type::integer)) {
      for (const toml::node& item : *node.as_array()) values.push_back(text(item));
    } else {
      values.push_back(text(node));
    }
    return values;
  }

  Config::Kernels kernels(const toml::table& table) const {
    Config::Kernels result{place(table)};
    for (const auto& [key, value] : table) {
      std::string flag(key.str());
      std::replace(flag.begin(), flag.end(), '_', '-');
      if (flag == "name") {
        result.name.emplace(text(value), fmt::format("{}: `{}`", place(value), text(value)));
      } else if (flag == "file") {
        result.file = text(value);
      } else if (value.is_boolean() && !value.as_boolean()->get()) {
        result.switched_off.push_back(flag);
      } else {
        result.flags[flag] = value.is_boolean() ? std::vector<std::string>() : texts(value);
      }
    }
    return result;
  }

  std::string path_;
};

template <class Value>
void substitute(LaunchFlags& flags, Value value_of) {
  for (auto& [name, values] : flags) {
    for (std::string& text : values) {
      for (size_t open = 0, close = 0; (close = text.find('}', open = text.find('{'))) != std::string::npos;)
        text.replace(open, close - open + 1, std::to_string(value_of(text.substr(open + 1, close - open - 1))));
    }
  }
}

source::Constant evaluate(const std::string& expression, const source::Instantiation& kernel) {
  const source::Tokens tokens(expression);
  return source::evaluate(tokens, {0, tokens.size()}, [&](size_t token) {
    source::Constant value;
    for (size_t i = 0; i < kernel.arguments.size(); ++i) {
      if (tokens[token] == fmt::format("template{}", i)) value = kernel.arguments[i];
    }
    return value;
  });
}

bool names_kernel(const Pattern& pattern, const std::string& symbol) {
  const std::string full = function_name(symbol);
  const source::Instantiation kernel(full);
  const std::array names{symbol, full, kernel.qualified, kernel.name,
                         kernel.name + full.substr(kernel.qualified.size())};
  return std::any_of(names.begin(), names.end(), [&](const std::string& name) { return pattern.matches_all_of(name); });
}

/// A pattern that names a folder also matches all that is in it.
bool matches_path(const fs::path& folder, const std::string& pattern, const fs::path& path) {
  std::error_code unknown;
  std::string glob = fs::path(pattern).lexically_normal();
  if (glob.ends_with('/')) glob.pop_back();
  return fnmatch(glob.c_str(), fs::relative(fs::absolute(path), folder, unknown).c_str(), FNM_LEADING_DIR) == 0;
}

}  // namespace

void overlay(LaunchFlags& flags, const LaunchFlags& later) {
  for (const auto& [name, values] : later) {
    std::vector<std::string> merged = values;
    for (const std::string& earlier : flags[name]) {
      const auto replaces = [&, is_parameter = name == "param"](const std::string& value) {
        return value == earlier || (is_parameter && value.starts_with(earlier.substr(0, earlier.find('=') + 1)));
      };
      if ((name == "assume" || name == "param" || name == "allow") &&
          std::none_of(values.begin(), values.end(), replaces))
        merged.push_back(earlier);
    }
    flags[name] = std::move(merged);
  }
}

Config::Config(const fs::path& path) : Config(Reader(path).read()) {}

bool Config::applies(const Kernels& table, const std::string& symbol, const std::string& input) const {
  return (!table.name || names_kernel(*table.name, symbol)) &&
         (table.file.empty() || matches_path(folder, table.file, input));
}

LaunchFlags Config::flags_for(const std::string& symbol, const std::string& input) const {
  LaunchFlags result;
  if (kernels.empty()) return result;
  const std::string full = function_name(symbol);
  const source::Instantiation kernel(full);
  for (const Kernels& table : kernels) {
    if (!applies(table, symbol, input)) continue;
    LaunchFlags flags = table.flags;
    substitute(flags, [&](const std::string& expression) {
      if (const source::Constant value = evaluate(expression, kernel)) return *value;
      throw InputError(fmt::format(
          "{}: `{{{}}}` has no value for `{}`; `template0` is its first template argument, if that is an integer",
          table.place, expression, full));
    });
    overlay(result, flags);
    for (const std::string& name : table.switched_off) result.erase(name);
  }
  return result;
}

bool Config::excludes(const fs::path& input) const {
  return std::any_of(excluded.begin(), excluded.end(),
                     [&](const std::string& pattern) { return matches_path(folder, pattern, input); });
}

fs::path find_config(const fs::path& folder) {
  std::error_code absent;
  for (fs::path at = fs::weakly_canonical(fs::absolute(folder / ".", absent), absent); !at.empty();
       at = at.parent_path()) {
    if (fs::exists(at / "syncprove.toml", absent)) return fs::proximate(at / "syncprove.toml", absent);
    if (at == at.parent_path()) break;
  }
  return {};
}

LaunchFlags with_sample_values(LaunchFlags flags) {
  substitute(flags, [](const std::string&) { return 1; });
  return flags;
}

}  // namespace syncprove::project
