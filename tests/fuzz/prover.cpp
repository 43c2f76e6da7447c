#include "fuzz/prover.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "fuzz/launches.h"
#include "fuzz/process.h"
#include "support/hash.h"

namespace syncprove::oracle {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Allowances, proxy_fence, warpgroup_wait, elected_lane, cluster_scope,
                                                register_hazard, converged_lanes, tensor_order)
}

namespace syncprove::fuzz {
namespace hopper {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Target, cluster, names_maps, allowances, is_blackwell)
}

namespace {

using nlohmann::json;
using oracle::Fill;

constexpr std::string_view kHeaderPrefix = "// setup: ";
/// One kernel in so many is never skipped, so that what happens at the limits on work is tested too.
constexpr int kPatientPeriod = 16;

oracle::Launch read_witness(const json& witness) {
  static const std::map<std::string, Fill> kFills = {{"zero", Fill::Zero}, {"ones", Fill::Ones}, {"iota", Fill::Iota},
                                                     {"hash", Fill::Hash}, {"ramp", Fill::Ramp}, {"tiny", Fill::Tiny}};
  oracle::Launch launch{.block = witness.at("block"),
                        .block_index = witness.at("block_index"),
                        .grid = witness.at("grid"),
                        .global_fill = kFills.at(witness.at("fill"))};
  for (const json& parameter : witness.at("parameters")) {
    launch.set_parameter(parameter.at("index"), parameter.at("value"), parameter.at("offset"), parameter.at("bytes"));
  }
  return launch;
}

ReportedError read_error(const json& finding) {
  ReportedError error{finding.at("rule"), finding.at("message")};
  for (const json& location : finding.at("locations")) error.ptx_lines.push_back(location.at("ptx_line"));
  if (finding.contains("witness")) {
    const json& witness = finding["witness"];
    error.witness = read_witness(witness);
    witness.at("threads").get_to(error.threads);
    error.witness_text = witness.dump();
  }
  return error;
}

Report read_report(const json& kernel, const Setup& setup) {
  static const std::map<std::string, Verdict> kVerdicts = {
      {"proved", Verdict::Proved}, {"faulty", Verdict::Faulty}, {"unproved", Verdict::Unproved}};
  Report report{kVerdicts.at(setup.tests_global ? kernel.at("properties").at("global") : kernel.at("verdict"))};
  report.conditions = kernel.value("proved_if", report.conditions);
  report.is_shared_proved = kernel.at("properties").at("shared") == "proved";
  // A family's proof is for all its members, so any of them may be launched.
  if (const json& blocks = kernel.at("blocks"); !blocks.empty())
    report.block = blocks[SequenceHash()(kernel.at("name").get<std::string>()) % blocks.size()].get<oracle::Dim3>();
  for (const json& finding : kernel.at("findings")) {
    if (finding.at("severity") == "error") report.errors.push_back(read_error(finding));
    report.leaves_arrays |= finding.at("rule") == "out-of-bounds";
  }
  for (ReportedError& error : report.errors) {
    if (!error.witness || !setup.hopper) continue;
    setup.hopper->apply(*error.witness);
    error.witness->allowances = oracle::kAllowAll;  // What can be allowed is never an error
    error.witness->allowances.converged_lanes = setup.is_blackwell();
  }
  const json reasons = setup.tests_global ? kernel.value("unproved_global", json::array()) : kernel.at("unproved");
  if (!reasons.empty()) report.reason = reasons[0].is_string() ? reasons[0].get<std::string>() : reasons[0].dump();
  return report;
}

Prover::Reports read_reports(const std::string& output, const Setup& setup, const Prover::Words& kernels) {
  Prover::Reports reports;
  try {
    const json document = json::parse(output);
    for (const json& kernel : document.at("kernels")) reports[kernel.at("name")] = read_report(kernel, setup);
  } catch (const json::exception& error) {
    throw CommandFailure(fmt::format("`check` printed unexpected JSON: {}", error.what()));
  }
  if (!std::ranges::all_of(kernels, [&](const std::string& name) { return reports.contains(name); }))
    throw CommandFailure("`check` left a kernel out of its report");
  return reports;
}

}  // namespace

void keep(Promise promise, oracle::Launch& launch) {
  const auto n0 = static_cast<int32_t>(launch.parameter(3));
  const auto n1 = static_cast<int32_t>(launch.parameter(4));
  if (promise == Promise::FixedTrips) launch.set_parameter(3, 3, 0, 4);
  if (promise == Promise::EvenTrips) {
    launch.set_parameter(3, std::max(2, n0 & -2), 0, 4);
    launch.set_parameter(4, std::min(4, n1), 0, 4);
  }
  if (promise == Promise::NoAlias) {
    for (uint64_t pointer = 0; pointer < 3; ++pointer) launch.set_parameter(pointer, (pointer + 1) << 32);
  }
}

std::vector<std::string> Setup::flags() const {
  std::vector<std::string> words;
  for (const oracle::Dim3& block : blocks) {
    if (passes_blocks) words.insert(words.end(), {"--block", fmt::format("{}", fmt::join(block, ","))});
  }
  if (promise == Promise::FixedTrips) words.insert(words.end(), {"--param", "3=3"});
  if (promise == Promise::EvenTrips)
    words.insert(words.end(), {"--assume", "param3 % 2 == 0 && param3 >= 2 && param4 <= 4"});
  if (promise == Promise::NoAlias) words.emplace_back("--assume-noalias");
  for (const std::string& word : hopper ? hopper->flags() : std::vector<std::string>()) words.push_back(word);
  return words;
}

std::vector<std::string> Setup::sample_flags() const {
  std::vector<std::string> words;
  for (const auto& [index, value] : sample) words.insert(words.end(), {"--param", fmt::format("{}={}", index, value)});
  return words;
}

std::string Setup::header() const {
  json fields{{"blocks", blocks}, {"passes_blocks", passes_blocks}, {"promise", promise}, {"sample", sample}};
  if (hopper) fields["hopper"] = *hopper;
  if (tests_global) fields["tests_global"] = true;
  return std::string(kHeaderPrefix) + fields.dump();
}

Setup Setup::from_header(const std::string& module) {
  if (!module.starts_with(kHeaderPrefix)) throw std::runtime_error("the first line is no setup comment");
  const json fields = json::parse(module.substr(kHeaderPrefix.size(), module.find('\n') - kHeaderPrefix.size()));
  Setup setup{fields.at("blocks"), fields.at("passes_blocks"), fields.at("promise")};
  if (fields.contains("hopper")) setup.hopper = fields["hopper"].get<hopper::Target>();
  if (fields.contains("sample")) fields["sample"].get_to(setup.sample);
  setup.tests_global = fields.value("tests_global", false);
  return setup;
}

Prover::Prover(Tools tools) : tools_(std::move(tools)) {
  // Generated kernels freely read what nobody wrote, and would be unproved for that alone. Releases without the rule
  // refuse the flag.
  const std::string rule = "uninitialised-read";
  if (run_command({tools_.syncprove, "rule"}, folder_.path(), 0).find(rule) != std::string::npos)
    standing_flags_.insert(standing_flags_.end(), {"--allow", rule});
}

std::optional<std::string> Prover::run(Words words, const std::string& ptx, const Setup& setup, const Words& kernels,
                                       bool may_skip) {
  const std::string input = folder_.path() / "module.ptx";
  write_file(input, ptx);
  words.insert(words.begin(), tools_.syncprove);
  words.insert(words.end(), {input, "--kernel", fmt::format("^({})$", fmt::join(kernels, "|"))});
  for (const Words& more : {standing_flags_, setup.flags()}) words.insert(words.end(), more.begin(), more.end());
  const bool hurries = may_skip && tools_.skip_after > 0 && !is_drawn(kernels[0], Draw::Patience, kPatientPeriod);
  try {
    return run_command(words, folder_.path(), 1, hurries ? tools_.skip_after : tools_.seconds_per_command);
  } catch (const CommandTimeout&) {
    if (!hurries) throw;
    return std::nullopt;
  }
}

Prover::Reports Prover::check(const std::string& ptx, const Setup& setup, const Words& kernels, const Words& flags) {
  if (kernels.empty()) return {};
  // The flags take lists, so they must not come just before the path.
  Words words{"check"};
  words.insert(words.end(), flags.begin(), flags.end());
  words.insert(words.end(), {"--format", "json"});
  return read_reports(run(words, ptx, setup, kernels, false).value(), setup, kernels);
}

Prover::Reports Prover::check_unless_slow(const std::string& ptx, const Setup& setup, const Words& kernels) {
  if (tools_.skip_after == 0) return check(ptx, setup, kernels, {});
  Reports reports;
  for (const std::string& kernel : kernels) {
    if (const auto output = run({"check", "--format", "json"}, ptx, setup, {kernel}, true))
      reports.merge(read_reports(*output, setup, {kernel}));
  }
  return reports;
}

std::string Prover::optimize(const std::string& ptx, const Setup& setup, const Words& kernels, int level) {
  if (kernels.empty()) return ptx;
  const std::string output = folder_.path() / "edited.ptx";
  Words words{"opt", "-o", output};
  if (level == 2) words.insert(words.end(), {"-O2", "--ignore-cost"});
  run(words, ptx, setup, kernels, false);
  return read_file(output);
}

std::string Prover::fix_unless_slow(const std::string& ptx, const Setup& setup, const std::string& kernel) {
  const std::string output = folder_.path() / "edited.ptx";
  return run({"fix", "-o", output}, ptx, setup, {kernel}, true) ? read_file(output) : ptx;
}

}  // namespace syncprove::fuzz
