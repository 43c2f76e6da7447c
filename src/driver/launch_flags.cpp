#include "driver/launch_flags.h"

#include <fmt/core.h>

#include <charconv>

#include "driver/driver.h"
#include "report/rules.h"
#include "support/error.h"

namespace syncprove::driver {
namespace {

constexpr uint32_t kMaxBlockDepth = 64;

ir::Shape parse_shape(const std::string& flag, const std::string& text) {
  ir::Shape shape;
  const char *at = text.data(), *end = at + text.size();
  for (uint32_t& extent : shape.extent) {
    const auto [next, error] = std::from_chars(at, end, extent);
    if (error != std::errc() || extent == 0 || extent > INT32_MAX) break;
    if (next == end) return shape;
    if (*next != ',' && *next != 'x') break;
    at = next + 1;
  }
  throw InputError(fmt::format("`{} {}`: expected one to three positive numbers, as in 32,8", flag, text));
}

ir::Shape parse_block(const std::string& text) {
  const ir::Shape shape = parse_shape("--block", text);
  if (shape.extent[0] > ir::kMaxThreads || shape.extent[1] > ir::kMaxThreads || shape.extent[2] > kMaxBlockDepth ||
      shape.threads() > ir::kMaxThreads) {
    throw InputError(fmt::format("`--block {}`: a block has at most {} threads, and {} in z", text, ir::kMaxThreads,
                                 kMaxBlockDepth));
  }
  return shape;
}

uint32_t parse_effort(const std::string& text) {
  constexpr uint32_t kMaxEffort = 1000;
  uint32_t effort = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), effort);
  if (error != std::errc() || end != text.data() + text.size() || effort > kMaxEffort)
    throw InputError(fmt::format("`--effort {}`: expected a number from 0 to {}", text, kMaxEffort));
  return effort;
}

uint32_t parse_bytes(const std::string& text) {
  uint32_t bytes = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), bytes);
  if (error != std::errc() || end != text.data() + text.size() || bytes > INT32_MAX)
    throw InputError(fmt::format("`--shared {}`: expected a number of bytes", text));
  return bytes;
}

ir::Shape parse_cluster(const std::string& text) {
  const ir::Shape shape = parse_shape("--cluster", text);
  const auto is_large = [](uint32_t blocks) { return blocks > ir::kMaxClusterBlocks; };
  if (std::any_of(shape.extent.begin(), shape.extent.end(), is_large) || is_large(shape.threads()))
    throw InputError(fmt::format("`--cluster {}`: a cluster has at most {} blocks", text, ir::kMaxClusterBlocks));
  return shape;
}

/// `BYTES`, `param2=BYTES` or `param0[128]=BYTES`; like `--param`, also `2=BYTES` and `0+128=BYTES`.
void add_box(values::Boxes& boxes, const std::string& text) {
  constexpr uint32_t kLargestBox = 256 * 1024;
  std::string_view rest = text;
  const auto skip = [&](std::string_view word) {
    const bool is_there = rest.starts_with(word);
    if (is_there) rest.remove_prefix(word.size());
    return is_there;
  };
  const auto read = [&](uint32_t& number) {
    const auto [next, error] = std::from_chars(rest.data(), rest.data() + rest.size(), number);
    rest.remove_prefix(next - rest.data());
    return error == std::errc();
  };
  uint32_t parameter = 0, offset = 0, bytes = 0;
  const bool is_named = text.find('=') != std::string::npos;
  if (is_named) skip("param");
  const bool has_name =
      !is_named ||
      (read(parameter) && (skip("[") ? read(offset) && skip("]") : !skip("+") || read(offset)) && skip("="));
  if (!has_name || !read(bytes) || !rest.empty() || bytes == 0 || bytes > kLargestBox)
    throw InputError(
        fmt::format("`--box {}`: expected BYTES or paramN[OFFSET]=BYTES, with BYTES from 1 to {}", text, kLargestBox));
  is_named ? void(boxes.by_map[{parameter, offset}] = bytes) : void(boxes.others = bytes);
}

/// `2=8` and `0+16=8` name a parameter by its index and a byte offset.
std::string parameter_assumption(const std::string& text) {
  const size_t equals = text.find('=');
  std::string value = equals == std::string::npos ? "" : text.substr(equals + 1);
  value.erase(0, value.find_first_not_of(" \t")).erase(value.find_last_not_of(" \t") + 1);
  if (equals == 0 || value.empty() || value.find_first_not_of("-0123456789xabcdefABCDEF") != std::string::npos ||
      (value[0] != '-' && std::isdigit(value[0]) == 0)) {
    throw InputError(fmt::format("`--param {}`: expected NAME=INTEGER, as in n=256", text));
  }
  std::string name = text.substr(0, equals);
  if (const size_t plus = name.find('+'); plus != std::string::npos)
    name = fmt::format("{}[{}]", name.substr(0, plus), name.substr(plus + 1));
  return fmt::format("{}{} == {}", std::isdigit(static_cast<unsigned char>(name[0])) != 0 ? "param" : "", name, value);
}

constexpr LaunchFlag kLaunchFlags[] = {
    {"block", "X[,Y[,Z]]", true, "Block shape; repeat it for several. Guessed if absent",
     [](check::Options& options, const std::string& value) {
       const ir::Shape shape = parse_block(value);
       if (std::find(options.blocks.begin(), options.blocks.end(), shape) == options.blocks.end())
         options.blocks.push_back(shape);
     }},
    {"grid", "X[,Y[,Z]]", false, "Grid size; any size if absent",
     [](check::Options& options, const std::string& value) { options.grid = parse_shape("--grid", value); }},
    {"shared", "BYTES", false, "Dynamic shared memory at launch",
     [](check::Options& options, const std::string& value) { options.dynamic_shared_bytes = parse_bytes(value); }},
    {"cluster", "X[,Y[,Z]]", false, "Cluster shape, for a kernel that does not state it",
     [](check::Options& options, const std::string& value) { options.cluster = parse_cluster(value); }},
    {"box", "[MAP=]BYTES", true,
     "Bytes that a tensor copy moves, for one tensor map such as param0[128] or for all others",
     [](check::Options& options, const std::string& value) { add_box(options.boxes, value); }},
    {"assume", "EXPR", true, "A precondition, such as 'n % 4 == 0 && n >= blockDim.x' or 'pow2(n)'",
     [](check::Options& options, const std::string& value) { options.assumptions.push_back(value); }},
    {"param", "NAME=VALUE", true, "Fix an integer parameter, by name, INDEX or INDEX+OFFSET",
     [](check::Options& options, const std::string& value) {
       options.assumptions.push_back(parameter_assumption(value));
     }},
    {"assume-noalias", nullptr, false, "Pointer parameters overlap neither each other nor variables",
     [](check::Options& options, const std::string&) { options.assume_no_alias = true; }},
    {"depends-on", "PARAM", true,
     "The launch is programmatically dependent, and the grid before writes through this pointer",
     [](check::Options& options, const std::string& value) { options.dependences.push_back(value); }},
    {"allow", "RULE", true, "Take this rule's warnings, or the `common` ones, as assumptions; never hides an error",
     [](check::Options& options, const std::string& value) {
       if (value != check::kCommon && value != check::kDistinctIndices &&
           std::ranges::count(report::rules(), value, &report::Rule::name) == 0)
         throw InputError(fmt::format("`--allow {}`: there is no such rule; `syncprove rule` lists them", value));
       options.allowed_rules.insert(value);
     }},
    {"effort", "N", false, "Multiplies the limits on work for a kernel (default 1)",
     [](check::Options& options, const std::string& value) { options.effort = parse_effort(value); }},
};

}  // namespace

std::span<const LaunchFlag> launch_flags() { return kLaunchFlags; }

check::Options options_from(const LaunchFlags& flags) {
  for (const auto& given : flags) {
    if (std::none_of(std::begin(kLaunchFlags), std::end(kLaunchFlags),
                     [&](const LaunchFlag& flag) { return given.first == flag.name; }))
      throw InputError(fmt::format("there is no launch flag `--{}`; see `syncprove check --help`", given.first));
  }
  check::Options options;
  for (const LaunchFlag& flag : kLaunchFlags) {
    const auto given = flags.find(flag.name);
    if (given == flags.end()) continue;
    const std::vector<std::string>& values = given->second;
    if (flag.type == nullptr ? !values.empty() : values.empty() || (values.size() > 1 && !flag.repeats))
      throw InputError(fmt::format("`--{}` takes {}", flag.name,
                                   flag.type == nullptr ? "no value"
                                   : flag.repeats       ? "a value"
                                                        : "one value"));
    if (flag.type == nullptr) flag.apply(options, {});
    for (const std::string& value : values) flag.apply(options, value);
  }
  return options;
}

void validate(const LaunchFlags& launch) {
  const check::Options options = options_from(launch);
  for (std::string unknown_name; const std::string& text : options.assumptions)
    check::parse_assumption({}, text, unknown_name);
}

}  // namespace syncprove::driver
