#include "cli/request.h"

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <charconv>
#include <thread>

#include "driver/driver.h"
#include "driver/launch_flags.h"
#include "gpu/statistics.h"
#include "report/rules.h"
#include "restructure/pass.h"
#include "support/error.h"

namespace syncprove::cli {
namespace {

constexpr unsigned kMaxJobs = 1024;

constexpr uint64_t kLeastMemoryMib = 16, kMostMemoryMib = uint64_t{1} << 24;

report::Shard parse_shard(const std::string& text) {
  report::Shard shard{0, 0};
  const char* end = text.data() + text.size();
  const char* slash = std::from_chars(text.data(), end, shard.index).ptr;
  if (*slash != '/' || std::from_chars(slash + 1, end, shard.count).ptr != end || shard.index == 0 ||
      shard.index > shard.count || shard.count > driver::kMaxShards)
    throw InputError(
        fmt::format("`--shard {}`: expected I/N with I from 1 to N, and N up to {}", text, driver::kMaxShards));
  return shard;
}

std::vector<std::string> rule_names() {
  std::vector<std::string> names;
  for (const report::Rule& rule : report::rules()) names.emplace_back(rule.name);
  return names;
}

void add_launch_flags(CLI::App& command, driver::LaunchFlags& flags) {
  for (const driver::LaunchFlag& flag : driver::launch_flags()) {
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

void add_report_flags(CLI::App& command, Request& request) {
  command.add_flag("--strict", request.strict, "Exit with 1 also if a kernel is unproved");
  const auto require = [&request](const std::string&) { request.requires_global = true; };
  command.add_option_function<std::string>("--require", require, "Exit with 1 also if this property is not proved")
      ->check(CLI::IsMember({"global"}));
  const auto& formats = report::kFormatNames;
  const auto set_format = [&](const std::string& name) {
    request.format = static_cast<report::Format>(std::ranges::find(formats, name) - formats.begin());
  };
  command.add_option_function<std::string>("--format", set_format, "Form of the report")
      ->check(CLI::IsMember(std::vector<std::string>(formats.begin(), formats.end())));
  command.add_option("--color", request.colour, "When to use colour")
      ->check(CLI::IsMember({"auto", "always", "never"}));
  command.add_flag("-v,--verbose", request.is_verbose, "List every kernel, with its notes and assumptions");
}

void add_common_flags(CLI::App& command, Request& request) {
  // Setting up every command's flags would take longer than a small kernel's proof.
  if (command.get_name() != request.command_name) return;
  add_launch_flags(command, request.settings.launch);
  command.add_option("--kernel", request.inputs.kernel_pattern, "Only kernels whose mangled or demangled name matches")
      ->type_name("REGEX");
  add_report_flags(command, request);
  command.add_option("-j,--jobs", request.settings.jobs, "Kernels to analyse at once; the output is the same")
      ->check(CLI::Range(1U, kMaxJobs));
  const bool runs = command.get_name() == "run";
  command
      .add_option("--arch", request.inputs.architecture,
                  runs ? "With no GPU, the device to pose as (default: the program's newest target)"
                       : "Target for .cu input (default sm_80)")
      ->type_name("sm_NN");
  command
      .add_option(runs ? "--record" : "--launches", request.record,
                  runs ? "Keep the launches in this file, for `--launches`" : "The launches that `run --record` kept")
      ->type_name("FILE")
      ->group("The launch");
  const auto add_path = [&](const char* name, std::string& path, const char* help) {
    return command.add_option(name, path, help)->type_name("PATH")->group("The project");
  };
  if (!runs)
    add_path("-p", request.inputs.database,
             "Compile as compile_commands.json in this build folder says; paths select files");
  CLI::Option* config = add_path("--config", request.inputs.config, "Instead of the nearest syncprove.toml");
  command.add_flag("!--no-config", request.inputs.finds_config, "Read no syncprove.toml")
      ->excludes(config)
      ->group("The project");
  CLI::Option* baseline =
      add_path("--baseline", request.settings.baseline, "The findings in this file do not fail the run");
  if (command.get_name() == "check" || runs)
    add_path("--write-baseline", request.settings.new_baseline, "Accept today's findings, in this file")
        ->excludes(baseline);
  command.add_flag("!--no-cache", request.settings.uses_cache, "Neither read nor write cached results")
      ->group("The project");
  command.footer(runs ? "The program and its arguments follow `--`."
                      : "Flags after `--` go to the compiler. `-` as a path is standard input.");
}

void add_survey_flags(CLI::App& command, Request& request) {
  command
      .add_option("--max-memory", request.settings.memory_mib,
                  fmt::format("A kernel whose analysis needs more is unproved (default {})", driver::kDefaultMemoryMib))
      ->type_name("MIB")
      ->check(CLI::Range(kLeastMemoryMib, kMostMemoryMib));
  if (command.get_name() != "explain") {
    const auto set_shard = [&request](const std::string& text) { request.inputs.shard = parse_shard(text); };
    command
        .add_option_function<std::string>("--shard", set_shard,
                                          "Check only part I of N; `merge` joins the JSON reports")
        ->type_name("I/N")
        ->group("The project");
  }
  static const std::vector<std::string> kDumps{"ir", "events", "queries"};
  const auto add_dumps = [&request](const std::vector<std::string>& names) {
    for (const std::string& name : names)
      request.settings.dumps.insert(static_cast<diagnose::Dump>(std::ranges::find(kDumps, name) - kDumps.begin()));
  };
  command
      .add_option_function<std::vector<std::string>>("--dump", add_dumps,
                                                     "Print this part of the analysis to standard error")
      ->check(CLI::IsMember(kDumps))
      ->allow_extra_args(false);
  command.add_flag_callback(
      "--stats", [&request] { request.settings.dumps.insert(diagnose::Dump::Statistics); },
      "Print the analysis's work, and the limits that it hit, to standard error");
}

void add_level_flags(CLI::App& command, Request& request) {
  driver::Optimization& speed = request.optimization;
  const auto set_level = [&request](unsigned level) {
    request.optimization.level = level;
    request.has_level = true;
  };
  command.add_option_function<unsigned>(
      "-O", set_level, "1: delete and narrow barriers, and loosen waits, in place. 2: also restructure");
  command.add_option("--skip", speed.skipped, "Leave a restructuring of -O2 out")
      ->check(CLI::IsMember(std::vector<std::string>(restructure::kPassNames.begin(), restructure::kPassNames.end())))
      ->allow_extra_args(false);
  command.add_flag("--ignore-cost", speed.ignores_cost, "Let -O2 make the edits that it expects to lose time");
  command.add_flag("--grow-shared", speed.grows_shared, "Let -O2 need more dynamic shared memory than --shared");
}

void add_timing_flags(CLI::App& command, Request& request) {
  TimingFlags& speed = request.timing;
  add_level_flags(command, request);
  add_common_flags(command, request);
  const auto add = [&](const char* name, auto& value, const char* type, const char* help) {
    return command.add_option(name, value, help)->type_name(type)->allow_extra_args(false)->group("Timing");
  };
  add("--arg", speed.arguments, "VALUE",
      "The next argument: i32:7, 'f32[1024]', 'i32[64]:0..9', x.npy, hex:00ff, bytes:FILE, @NAME+8, 'map(...)'; commas "
      "make a struct. paramN=VALUE replaces one");
  add("--buffer", speed.buffers, "NAME=CONTENT", "A buffer that arguments share, or new data for one of a record");
  command.add_flag("--cooperative", speed.is_cooperative, "Make a cooperative launch")->group("Timing");
  add("--launch", speed.launch_file, "FILE", "JSON with kernel, grid, block, args and more; flags override it");
  add("--rounds", speed.rounds, "N", "Samples of each variant (default 51)")
      ->check(CLI::Range(gpu::kMinRounds, 100'000U));
  add("--timeout", speed.timeout_seconds, "SECONDS", "The limit on one launch (default 10)")
      ->check(CLI::PositiveNumber);
  add("--seed", speed.seed, "N", "For the random data and the order of samples");
}

void add_timing_commands(CLI::App& bench, CLI::App& tune, Request& request) {
  TimingFlags& speed = request.timing;
  bench
      .add_option("FILE", request.inputs.paths,
                  ".ptx, .cubin or .cu files, against the first; or one, against its optimized forms")
      ->required();
  bench.add_flag("--each", speed.times_each, "Also time each edit alone");
  bench.add_flag("--ceiling", speed.times_ceiling,
                 "Also time it with all barriers narrowed, which is racy; with --each, one by one");
  bench.add_option("-o,--output", request.output, "Write the report here")->type_name("FILE");
  add_timing_flags(bench, request);
  tune.add_option("FILE", request.inputs.paths, "A .ptx or .cu file")->required()->expected(1);
  tune.add_option("-D", speed.defines,
                  "A macro's values, the present one first; --grid, --block and --shared may compute with it")
      ->type_name("NAME=A,B,...")
      ->allow_extra_args(false);
  tune.add_flag("--any-output", speed.accepts_any_output, "A variant may win although its output differs");
  tune.add_option("-o,--output", request.output, "Write the chosen PTX here")->type_name("FILE");
  add_timing_flags(tune, request);
}

void validate_level(const Request& request) {
  driver::validate(request.optimization);
  if (request.optimization.level == 2 && request.edits_source())
    throw InputError("-O2 edits PTX only, so it takes no `--diff` or `--write`");
  if (request.needs_gpu() && !request.inputs.database.empty()) throw InputError("timing takes files, not `-p`");
}

void validate_paths(const Request& request) {
  if (request.command == Command::Run && request.program.empty())
    throw InputError("`run` needs a program, as in `syncprove run -- ./tests`");
  if (std::error_code absent;
      !request.record.empty() && request.record != "-" &&
      (request.record == request.output || std::filesystem::equivalent(request.record, request.output, absent)))
    throw InputError(fmt::format("`-o {}` would overwrite the record", request.output));
  if (request.command == Command::Run && request.record == "-") throw InputError("`--record` takes a file, not `-`");
  const bool has_recorded_code = request.command == Command::Run || (!request.record.empty() && !request.rewrites());
  if (request.command != Command::Rule && request.inputs.names_no_code() && !has_recorded_code)
    throw InputError("a PATH is required, or `-p` with a build folder; see `syncprove --help`");
  if (request.rewrites() && !request.edits_source() && request.inputs.paths.size() > 1)
    throw InputError("expected one FILE, unless `--diff` or `--write` is given; see `syncprove --help`");
  if (request.source_output.writes_files && !request.source_output.makes_patch && request.output != "-")
    throw InputError("`--write` edits the source in place, so `-o` has nothing to write");
}

}  // namespace

bool Request::reads_only_ptx() const {
  return inputs.database.empty() && inputs.linked.empty() &&
         std::ranges::all_of(inputs.paths, [](const std::string& path) {
           std::error_code absent;
           return path.ends_with(".ptx") && std::filesystem::is_regular_file(path, absent);
         });
}

std::optional<Request> parse_command_line(int argc, const char* const* argv) {
  Request request{.settings = {.jobs = std::max(std::thread::hardware_concurrency(), 1U), .isolates = true}};
  const char* const* separator = std::find(argv, argv + argc, std::string_view("--"));
  if (argc > 1) request.command_name = argv[1];
  if (separator != argv + argc) request.inputs.compiler_flags.assign(separator + 1, argv + argc);

  CLI::App app("Proves, explains and trims the synchronization of GPU kernels, with no GPU.", "syncprove");
  app.set_version_flag("--version", "syncprove " SYNCPROVE_VERSION);
  app.require_subcommand(1);
  app.footer("Exit status: 0 no errors, 1 a kernel is faulty, 2 something was not checked.");
  const auto add_command = [&](Command command, const char* name, const char* help) {
    return app.add_subcommand(name, help)->callback([&request, command] { request.command = command; });
  };
  for (CLI::App* command : {add_command(Command::Check, "check", "Prove each kernel, or report its faults"),
                            add_command(Command::Explain, "explain", "Say why each barrier and wait is there")}) {
    command->add_option("PATH", request.inputs.paths,
                        ".cu, .ptx or .mlir files, binaries with PTX in them, or folders");
    add_common_flags(*command, request);
    add_survey_flags(*command, request);
    command
        ->add_option("--link", request.inputs.linked,
                     "A file or folder of the same link, into which calls are followed")
        ->type_name("PATH")
        ->allow_extra_args(false)
        ->group("The project");
    command->add_option("-o,--output", request.output, "Write the report here")->type_name("FILE");
  }
  CLI::App* run =
      add_command(Command::Run, "run", "Run a program, and check each kernel under the launches that it makes");
  add_common_flags(*run, request);
  add_survey_flags(*run, request);
  run->add_option("-o,--output", request.output, "Write the report here")->type_name("FILE");
  run->positionals_at_end()->add_option("PROGRAM", request.program, "The program and its arguments");
  CLI::App* optimize = add_command(Command::Optimize, "opt", "Write PTX with less synchronization");
  app.get_subcommand("explain")->add_flag("--sass", request.settings.shows_sass,
                                          "Also show what ptxas makes of each; two builds of a kernel are compared");
  add_level_flags(*optimize, request);
  for (CLI::App* command :
       {optimize, add_command(Command::Fix, "fix", "Write PTX with the missing synchronization added")}) {
    command->add_option("FILE", request.inputs.paths,
                        "A .ptx or .cu file; for source edits, any number of .cu files or folders");
    command->add_flag("--diff", request.source_output.makes_patch, "Write a patch to the CUDA source instead of PTX");
    command->add_flag("--write", request.source_output.writes_files, "Edit the CUDA source in place");
    command->add_option("-o,--output", request.output, "Write the PTX or the patch here; otherwise to standard output")
        ->type_name("FILE");
    add_common_flags(*command, request);
  }
  CLI::App* merge =
      add_command(Command::Merge, "merge", "Join the JSON reports of `check --shard` into one, in any format");
  merge->add_option("REPORT", request.inputs.paths, "Files from `check --format json`")->required();
  merge->add_option("-o,--output", request.output, "Write the report here")->type_name("FILE");
  merge->add_flag("--partial", request.is_partial, "Shards may be missing, as when one report is only to be converted");
  add_report_flags(*merge, request);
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
  if (request.needs_gpu() && !request.has_level) request.optimization.level = 2;
  if (request.output != "-") request.inputs.output = request.output;
  request.settings.draws_pictures = request.format == report::Format::Html;
  if (request.command == Command::Run) {
    if (!request.program.empty() && separator != argv + argc) request.program.emplace_back("--");
    std::ranges::move(std::exchange(request.inputs.compiler_flags, {}), std::back_inserter(request.program));
  }
  validate_level(request);
  // A launch file and the macros of `tune` complete the flags later.
  if (!request.needs_gpu()) driver::validate(request.settings.launch);
  validate_paths(request);
  if (request.command != Command::Run && !request.record.empty())
    request.inputs.launches = driver::read_launches(request.record);
  return request;
}

}  // namespace syncprove::cli
