// Runs the kernels of two PTX files side by side, and fails if an edited one gains an unordered pair of accesses or
// changes its results. Usage: mlir_compare_ptx oracle|gpu BEFORE AFTER X Y ARGUMENT...
// X and Y are the block's extents. An argument is a number, or @N for the address of word N of one buffer.
#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <set>

#include "oracle/gpu.h"
#include "oracle/program.h"
#include "ptx/parser.h"
#include "support/files.h"

namespace syncprove::oracle {
namespace {

constexpr uint64_t kOracleBuffer = uint64_t{1} << 40;
constexpr uint64_t kMaxSteps = 50'000'000;
constexpr int kNoDevice = 77;

using Pair = std::tuple<bool, uint64_t, uint32_t, uint32_t>;

std::set<Pair> unordered_pairs(const Outcome& outcome) {
  std::set<Pair> pairs;
  for (const Finding& pair : outcome.unordered) {
    const auto [low, high] = std::minmax(pair.first.thread, pair.second.thread);
    pairs.emplace(pair.in_global_memory, pair.address, low, high);
  }
  return pairs;
}

Launch make_launch(std::span<char*> words, uint64_t buffer) {
  Launch launch{.block = {static_cast<uint32_t>(std::stoul(words[0])), static_cast<uint32_t>(std::stoul(words[1])), 1}};
  for (size_t i = 2; i < words.size(); ++i)
    launch.set_parameter(i - 2, words[i][0] == '@' ? buffer + 4 * std::stoull(words[i] + 1) : std::stoull(words[i]));
  launch.global_fill = Fill::Hash;
  launch.dynamic_shared_bytes = 0;
  launch.max_steps = kMaxSteps;
  return launch;
}

/// What is wrong, or nothing.
const char* compare_in_oracle(const Program& before, const Program& after, const Launch& launch) {
  const Outcome old_run = run(before, launch), new_run = run(after, launch);
  if (old_run.global_words.empty() || old_run.has(Event::OutOfBounds) || old_run.has(Event::StepLimit))
    return "the original does not run properly";
  if (!old_run.unordered_is_complete) return nullptr;
  if (!std::ranges::includes(unordered_pairs(old_run), unordered_pairs(new_run))) return "it gains an unordered pair";
  return old_run.unordered.empty() && old_run.global_words != new_run.global_words ? "its results change" : nullptr;
}

const char* compare_on_gpu(Gpu& gpu, const ptx::Module& before, const ptx::Module& after, const std::string& name,
                           const Launch& launch) {
  constexpr int kRuns = 200;
  std::vector<uint32_t> input(Gpu::kBufferWords);
  for (size_t i = 0; i < input.size(); ++i) input[i] = std::bit_cast<uint32_t>(static_cast<float>(i * i % 251));
  gpu.load(*before.text);
  const std::vector<uint32_t> expected = gpu.run(name, launch, input);
  if (expected == input) return "the original writes nothing";
  gpu.load(*after.text);
  for (int i = 0; i < kRuns; ++i) {
    if (gpu.run(name, launch, input) != expected) return "its results change";
  }
  return nullptr;
}

int compare(std::span<char*> words) {
  const bool on_gpu = std::string_view(words[0]) == "gpu";
  const std::unique_ptr<Gpu> gpu = on_gpu ? Gpu::open() : nullptr;
  if (on_gpu && !gpu) return kNoDevice;
  const ptx::Module before = ptx::parse(read_file(words[1]), words[1]),
                    after = ptx::parse(read_file(words[2]), words[2]);
  const Launch launch = make_launch(words.subspan(3), gpu ? gpu->buffer_address() : kOracleBuffer);
  int compared = 0, failed = 0;
  for (const ptx::Function& function : before.functions) {
    if (!function.is_kernel) continue;
    const std::string name(function.name);
    const char* fault = gpu ? compare_on_gpu(*gpu, before, after, name, launch)
                            : compare_in_oracle(load(before, name), load(after, name), launch);
    ++compared;
    if (fault == nullptr) continue;
    fmt::print("{}: {}\n", name, fault);
    ++failed;
  }
  fmt::print("{} kernels compared, {} differ\n", compared, failed);
  return failed == 0 ? 0 : 1;
}

}  // namespace
}  // namespace syncprove::oracle

int main(int argc, char** argv) {
  try {
    if (argc >= 6) return syncprove::oracle::compare({argv + 1, argv + argc});
    std::fputs("usage: mlir_compare_ptx oracle|gpu BEFORE AFTER X Y ARGUMENT...\n", stderr);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
  }
  return 2;
}
