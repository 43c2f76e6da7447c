#include "restructure/cost.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

namespace syncprove::restructure {
namespace {

constexpr uint64_t kKiB = 1024;
/// The most that can be static, and the most that a launch gets without asking for more.
constexpr uint64_t kDefaultLimit = 48 * kKiB;

struct Multiprocessor {
  unsigned capability;
  uint64_t shared_bytes;
  uint64_t reserved_per_block;
  unsigned threads;
  unsigned blocks;
};

/// From the table of compute capabilities in the CUDA programming guide.
constexpr Multiprocessor kMultiprocessors[] = {{0, 48 * kKiB, 0, 2048, 32},       {70, 96 * kKiB, 0, 2048, 32},
                                               {75, 64 * kKiB, 0, 1024, 16},      {80, 164 * kKiB, kKiB, 2048, 32},
                                               {86, 100 * kKiB, kKiB, 1536, 16},  {87, 164 * kKiB, kKiB, 1536, 16},
                                               {89, 100 * kKiB, kKiB, 1536, 24},  {90, 228 * kKiB, kKiB, 2048, 32},
                                               {110, 228 * kKiB, kKiB, 1536, 24}, {120, 100 * kKiB, kKiB, 1536, 24}};

const Multiprocessor& multiprocessor_of(std::string_view target) {
  unsigned capability = 0;
  if (target.starts_with("sm_")) std::from_chars(target.data() + 3, target.end(), capability);
  return *std::find_if(std::rbegin(kMultiprocessors), std::rend(kMultiprocessors),
                       [&](const Multiprocessor& known) { return known.capability <= capability; });
}

}  // namespace

std::string find_obstacle(std::string_view target, SharedUse before, SharedUse after, bool launch_may_change) {
  const Multiprocessor& multiprocessor = multiprocessor_of(target);
  if (after.static_bytes > kDefaultLimit)
    return fmt::format("it needs {} bytes of static shared memory, and the limit is {}", after.static_bytes,
                       kDefaultLimit);
  if (after.total() + multiprocessor.reserved_per_block > multiprocessor.shared_bytes)
    return fmt::format("it needs {} bytes of shared memory, more than {} has", after.total(), target);
  const bool changes_launch =
      after.dynamic_bytes != before.dynamic_bytes || (after.dynamic_bytes > 0 && after.total() > kDefaultLimit);
  if (changes_launch && !launch_may_change)
    return "the launch would need more shared memory, which `--grow-shared` with `--shared BYTES` allows";
  return {};
}

unsigned resident_blocks(std::string_view target, unsigned threads, SharedUse use) {
  const Multiprocessor& multiprocessor = multiprocessor_of(target);
  const uint64_t per_block = std::max<uint64_t>(use.total() + multiprocessor.reserved_per_block, 1);
  return std::min({multiprocessor.blocks, multiprocessor.threads / ((threads + 31) / 32 * 32),
                   static_cast<unsigned>(multiprocessor.shared_bytes / per_block)});
}

}  // namespace syncprove::restructure
