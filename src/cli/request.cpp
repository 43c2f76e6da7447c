#include "cli/request.h"

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <charconv>
#include <thread>

#include "gpu/statistics.h"
#include "report/rules.h"
#include "restructure/pass.h"
#include "support/error.h"

namespace syncprove::cli {
namespace {

constexpr uint32_t kMaxBlockDepth = 64;
constexpr unsigned kMaxJobs = 1024;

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
  const std::string value = equals == std::string::npos ? "" : CLI::detail::trim_copy(text.substr(equals + 1));
  if (equals == 0 || value.empty() || value.find_first_not_of("-0123456789xabcdefABCDEF") != std::string::npos ||
      (value[0] != '-' && std::isdigit(value[0]) == 0)) {
    throw InputError(fmt::format("`--param {}`: expected NAME=INTEGER, as in n=256", text));
  }
  std::string name = text.substr(0, equals);
  if (const size_t plus = name.find('+'); plus != std::string::npos)
    name = fmt::format("{}[{}]", name.substr(0, plus), name.substr(plus + 1));
  return fmt::format("{}{} == {}", std::isdigit(static_cast<unsigned char>(name[0])) != 0 ? "param" : "", name, value);
}

std::vector<std::string> rule_names() {
  std::vector<std::string> names;
  for (const report::Rule& rule : report::rules()) names.emplace_back(rule.name);
  return names;
}

struct LaunchFlag {
  const char* name;
  const char* type;  ///< Null for a switch
  bool repeats;
  const char* help;
  void (*apply)(check::Options& options, const std::string& value);
};

/// Each is also a key for a kernel in syncprove.toml, and a keyword of the Python functions.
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
    {"assume-noalias", nullptr, false, "Different pointer parameters do not overlap",
     [](check::Options& options, const std::string&) { options.assume_no_alias = true; }},
    {"allow", "RULE", true, "Take this rule's warnings as assumptions; never hides an error",
     [](check::Options& options, const std::string& value) {
       if (const auto names = rule_names(); std::find(names.begin(), names.end(), value) == names.end())
         throw InputError(fmt::format("`--allow {}`: there is no such rule; `syncprove rule` lists them", value));
       options.allowed_rules.insert(value);
     }},
};

void add_launch_flags(CLI::App& command, LaunchFlags& flags) {
  for (const LaunchFlag& flag : kLaunchFlags) {
    const std::string name = flag.name;
    const auto keep = [&flags, name](const std::vector<std::string>& values) { flags[name] = values; };
    CLI::Option* option = flag.type == nullptr
                              ? command.add_flag_callback(
                                    "--" + name, [keep] { keep({}); }, flag.help)
                              : command.add_option_function<std::vector<std::string>>("--" + name, keep, flag.help)
                                    ->type_name(flag.type)
                                    ->allow_extra_args(false);
    option->group("The launch");
  }
}

void add_common_flags(CLI::App& command, Request& request) {
  add_launch_flags(command, request.launch_flags);
  command.add_option("--kernel", request.kernel_pattern, "Only kernels whose mangled or demangled name matches")
      ->type_name("REGEX");
  command.add_flag("--strict", request.strict, "Exit with 1 also if a kernel is unproved");
  const auto require = [&request](const std::string&) { request.requires_global = true; };
  command.add_option_function<std::string>("--require", require, "Exit with 1 also if this property is not proved")
      ->check(CLI::IsMember({"global"}));
  static const std::vector<std::string> kFormats{"text", "json", "sarif", "html"};
  const auto set_format = [&request](const std::string& name) {
    request.format = static_cast<Format>(std::find(kFormats.begin(), kFormats.end(), name) - kFormats.begin());
  };
  command.add_option_function<std::string>("--format", set_format, "Form of the report")
      ->check(CLI::IsMember(kFormats));
  command.add_option("--color", request.colour, "When to use colour")
      ->check(CLI::IsMember({"auto", "always", "never"}));
  command.add_option("-j,--jobs", request.jobs, "Kernels to analyse at once; the output is the same")
      ->check(CLI::Range(1U, kMaxJobs));
  command.add_option("--arch", request.architecture, "Target for .cu input (default sm_80)")->type_name("sm_NN");
  const auto add_path = [&](const char* name, std::string& path, const char* help) {
    return command.add_option(name, path, help)->type_name("PATH")->group("The project");
  };
  add_path("-p", request.database, "Compile as compile_commands.json in this build folder says; paths select files");
  CLI::Option* config = add_path("--config", request.config, "Instead of the nearest syncprove.toml");
  command.add_flag("!--no-config", request.finds_config, "Read no syncprove.toml")
      ->excludes(config)
      ->group("The project");
  CLI::Option* baseline = add_path("--baseline", request.baseline, "The findings in this file do not fail the run");
  if (command.get_name() == "check")
    add_path("--write-baseline", request.new_baseline, "Accept today's findings, in this file")->excludes(baseline);
  command.add_flag("!--no-cache", request.uses_cache, "Neither read nor write cached results")->group("The project");
  command.footer("Flags after `--` go to nvcc. `-` as a path is standard input.");
}

void add_dump_flags(CLI::App& command, Request& request) {
  static const std::vector<std::string> kDumps{"ir", "events", "queries"};
  const auto add_dumps = [&request](const std::vector<std::string>& names) {
    for (const std::string& name : names)
      request.dumps.insert(static_cast<diagnose::Dump>(std::ranges::find(kDumps, name) - kDumps.begin()));
  };
  command
      .add_option_function<std::vector<std::string>>("--dump", add_dumps,
                                                     "Print this part of the analysis to standard error")
      ->check(CLI::IsMember(kDumps))
      ->allow_extra_args(false);
  command.add_flag_callback(
      "--stats", [&request] { request.dumps.insert(diagnose::Dump::Statistics); },
      "Print the analysis's work, and the limits that it hit, to standard error");
}

void add_level_flags(CLI::App& command, SpeedFlags& speed) {
  const auto set_level = [&speed](int level) {
    if (level != 1 && level != 2) throw InputError(fmt::format("there is no -O{}; the levels are -O1 and -O2", level));
    speed.level = level;
  };
  command.add_option_function<int>("-O", set_level,
                                   "1: delete and narrow barriers, and loosen waits, in place. 2: also restructure");
  command.add_option("--skip", speed.skipped, "Leave a restructuring of -O2 out")
      ->check(CLI::IsMember(std::vector<std::string>(restructure::kPassNames.begin(), restructure::kPassNames.end())))
      ->allow_extra_args(false);
  command.add_flag("--ignore-cost", speed.ignores_cost, "Let -O2 make the edits that it expects to lose time");
  command.add_flag("--grow-shared", speed.grows_shared, "Let -O2 need more dynamic shared memory than --shared");
}

void add_timing_flags(CLI::App& command, Request& request) {
  SpeedFlags& speed = request.speed;
  add_level_flags(command, speed);
  add_common_flags(command, request);
  const auto add = [&](const char* name, auto& value, const char* type, const char* help) {
    return command.add_option(name, value, help)->type_name(type)->allow_extra_args(false)->group("Timing");
  };
  add("--arg", speed.arguments, "VALUE",
      "The next argument: i32:7, 'f32[1024]', 'i32[64]:0..9', x.npy, hex:00ff, bytes:FILE; commas make a struct");
  add("--launch", speed.launch_file, "FILE", "JSON with kernel, grid, block, shared and args; flags override it");
  add("--rounds", speed.rounds, "N", "Samples of each variant (default 51)")
      ->check(CLI::Range(gpu::kMinRounds, 100'000U));
  add("--timeout", speed.timeout_seconds, "SECONDS", "The limit on one launch (default 10)")
      ->check(CLI::PositiveNumber);
  add("--seed", speed.seed, "N", "For the random data and the order of samples");
}

void add_timing_commands(CLI::App& bench, CLI::App& tune, Request& request) {
  SpeedFlags& speed = request.speed;
  bench
      .add_option("FILE", request.paths,
                  ".ptx, .cubin or .cu files, against the first; or one, against its optimized forms")
      ->required();
  bench.add_flag("--each", speed.times_each, "Also time each edit alone");
  bench.add_flag("--ceiling", speed.times_ceiling,
                 "Also time it with all barriers narrowed, which is racy; with --each, one by one");
  bench.add_option("-o,--output", request.output, "Write the report here")->type_name("FILE");
  add_timing_flags(bench, request);
  tune.add_option("FILE", request.paths, "A .ptx or .cu file")->required()->expected(1);
  tune.add_option("-D", speed.defines,
                  "A macro's values, the present one first; --grid, --block and --shared may compute with it")
      ->type_name("NAME=A,B,...")
      ->allow_extra_args(false);
  tune.add_flag("--any-output", speed.accepts_any_output, "A variant may win although its output differs");
  tune.add_option("-o,--output", request.output, "Write the chosen PTX here")->type_name("FILE");
  add_timing_flags(tune, request);
}

void validate_level(const Request& request) {
  const SpeedFlags& speed = request.speed;
  if (speed.level == 2 && request.edits_source())
    throw InputError("-O2 edits PTX only, so it takes no `--diff` or `--write`");
  const bool restructures = speed.level == 2 || (speed.level == 0 && request.needs_gpu());
  if (!restructures && (!speed.skipped.empty() || speed.ignores_cost || speed.grows_shared))
    throw InputError("`--skip`, `--ignore-cost` and `--grow-shared` need -O2");
  if (request.needs_gpu() && !request.database.empty()) throw InputError("timing takes files, not `-p`");
}

void validate_paths(const Request& request) {
  if (request.command != Command::Rule && request.paths.empty() && request.database.empty())
    throw InputError("a PATH is required, or `-p` with a build folder; see `syncprove --help`");
  if (request.rewrites() && !request.edits_source() && request.paths.size() > 1)
    throw InputError("expected one FILE, unless `--diff` or `--write` is given; see `syncprove --help`");
  if (request.writes_source && !request.prints_diff && request.output != "-")
    throw InputError("`--write` edits the source in place, so `-o` has nothing to write");
}

}  // namespace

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

std::optional<Request> parse_command_line(int argc, const char* const* argv) {
  Request request{.jobs = std::max(std::thread::hardware_concurrency(), 1U)};
  const char* const* separator = std::find(argv, argv + argc, std::string_view("--"));
  if (separator != argv + argc) request.compiler_flags.assign(separator + 1, argv + argc);

  CLI::App app("Proves, explains and trims the synchronization of GPU kernels, with no GPU.", "syncprove");
  app.set_version_flag("--version", "syncprove " SYNCPROVE_VERSION);
  app.require_subcommand(1);
  app.footer("Exit status: 0 no errors, 1 a kernel is faulty, 2 the tool could not do its job.");
  const auto add_command = [&](Command command, const char* name, const char* help) {
    return app.add_subcommand(name, help)->callback([&request, command] { request.command = command; });
  };
  for (CLI::App* command : {add_command(Command::Check, "check", "Prove each kernel, or report its faults"),
                            add_command(Command::Explain, "explain", "Say why each barrier and wait is there")}) {
    command->add_option("PATH", request.paths, ".cu, .ptx or .mlir files, binaries with PTX in them, or folders");
    add_common_flags(*command, request);
    add_dump_flags(*command, request);
    command->add_option("-o,--output", request.output, "Write the report here")->type_name("FILE");
  }
  CLI::App* optimize = add_command(Command::Optimize, "opt", "Write PTX with less synchronization");
  app.get_subcommand("explain")->add_flag("--sass", request.speed.shows_sass,
                                          "Also show what ptxas makes of each; two builds of a kernel are compared");
  add_level_flags(*optimize, request.speed);
  for (CLI::App* command :
       {optimize, add_command(Command::Fix, "fix", "Write PTX with the missing synchronization added")}) {
    command->add_option("FILE", request.paths,
                        "A .ptx or .cu file; for source edits, any number of .cu files or folders");
    command->add_flag("--diff", request.prints_diff, "Write a patch to the CUDA source instead of PTX");
    command->add_flag("--write", request.writes_source, "Edit the CUDA source in place");
    command->add_option("-o,--output", request.output, "Write the PTX or the patch here; otherwise to standard output")
        ->type_name("FILE");
    add_common_flags(*command, request);
  }
  app.add_subcommand(
      "nvcc", "Run nvcc with the arguments that follow, and check what it compiles; SYNCPROVE_MODE=opt also edits it");
  CLI::App* bench = add_command(Command::Bench, "bench", "Compare variants of a kernel on a GPU");
  add_timing_commands(*bench, *add_command(Command::Tune, "tune", "Search edits and macro values on a GPU"), request);
  add_command(Command::Rule, "rule", "Show a rule's manual page, or list the rules")
      ->add_option("NAME", request.rule)
      ->check(CLI::IsMember(rule_names()));
  try {
    if (argc > 1 && argv[1][0] != '-' &&
        app.get_subcommands([&](CLI::App* command) { return command->get_name() == argv[1]; }).empty()) {
      throw InputError(fmt::format("there is no command `{}`; see `syncprove --help`", argv[1]));
    }
    app.parse(static_cast<int>(separator - argv), argv);
  } catch (const CLI::Success& finished) {
    app.exit(finished);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    throw InputError(fmt::format("{}; see `syncprove --help`", error.what()));
  }
  validate_level(request);
  // A launch file and the macros of `tune` complete the flags later.
  if (!request.needs_gpu()) request.options = options_from(request.launch_flags);
  validate_paths(request);
  return request;
}

Request parse_embedded(const std::vector<std::string>& words) {
  std::vector<const char*> arguments{"syncprove"};
  for (const std::string& word : words) arguments.push_back(word.c_str());
  const std::optional<Request> request = parse_command_line(static_cast<int>(arguments.size()), arguments.data());
  if (!request || request->paths.size() != 1 || request->output != "-" || request->edits_source() ||
      !request->database.empty() || !request->new_baseline.empty())
    throw InputError("only flags that name no input or output can be given here");
  return *request;
}

}  // namespace syncprove::cli
