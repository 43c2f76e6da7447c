#include "restructure/lane_code.h"

#include <fmt/core.h>

#include <algorithm>

namespace syncprove::restructure {
namespace {

using domain::LaneMask;
using ir::kWarpSize;

constexpr unsigned kThreadBits = 10;
constexpr uint32_t kAllBits = ir::kMaxThreads - 1;
constexpr size_t kMaxFields = 3;

/// The cheapest come first.
std::vector<ThreadTest> tests_true_for(const LaneMask& threads) {
  using Form = ThreadTest::Form;
  const unsigned first = threads.front();
  uint32_t varying = 0, last = 0, last_lane = 0, warps = 0;
  threads.for_each([&](unsigned thread) {
    varying |= thread ^ first;
    last = thread;
    last_lane = std::max(last_lane, thread % kWarpSize);
    warps |= 1U << thread / kWarpSize;
  });
  std::vector<ThreadTest> tests;
  for (uint32_t bit = 1; bit < ir::kMaxThreads; bit *= 2) tests.push_back({Form::Equal, bit, first & bit});
  tests.insert(tests.end(), {{Form::Below, kAllBits, last + 1},
                             {Form::Equal, kAllBits & ~varying, first & ~varying},
                             {Form::Below, kWarpSize - 1, last_lane + 1},
                             {Form::Warp, warps}});
  return tests;
}

}  // namespace

std::optional<ThreadTest> ThreadTest::separating(const LaneMask& yes, const LaneMask& no) {
  const std::vector<ThreadTest> direct = tests_true_for(yes), inverse = tests_true_for(no);
  for (size_t i = 0; i < direct.size(); ++i) {
    ThreadTest opposite = inverse[i];
    opposite.is_inverted = true;
    for (const ThreadTest& test : {direct[i], opposite}) {
      if ((yes | no).where([&](unsigned thread) { return test.holds(thread); }) == yes) return test;
    }
  }
  return std::nullopt;
}

bool ThreadTest::holds(unsigned thread) const {
  const bool plain = form == Form::Equal   ? (thread & mask) == value
                     : form == Form::Below ? (thread & mask) < value
                                           : (mask >> thread / kWarpSize & 1) != 0;
  return plain != is_inverted;
}

std::string ThreadTest::emit(Patch& patch, ir::Shape block, Code& code) const {
  std::string tested = patch.thread(block);
  const auto derive = [&](std::string_view opcode, const std::string& left, const std::string& right) {
    tested = patch.new_register(32);
    code.push_back(fmt::format("{} {}, {}, {};", opcode, tested, left, right));
  };
  if (form == Form::Warp) {
    derive("shr.u32", std::string(tested), "5");
    derive("shr.u32", fmt::format("{:#x}", mask), std::string(tested));
  }
  if (form == Form::Warp || mask != kAllBits)
    derive("and.b32", std::string(tested), std::to_string(form == Form::Warp ? 1 : mask));
  std::string predicate = patch.new_register(1);
  const char* relation = form == Form::Below ? (is_inverted ? "ge" : "lt") : (is_inverted ? "ne" : "eq");
  code.push_back(fmt::format("setp.{}.u32 {}, {}, {};", relation, predicate, tested, form == Form::Warp ? 1 : value));
  return predicate;
}

/// Reads each bit's weight off two threads that differ in that bit alone.
std::optional<ThreadSum> ThreadSum::fitting(const LaneMask& threads, const std::vector<uint32_t>& table,
                                            uint32_t significant) {
  ThreadSum sum;
  for (unsigned bit = 0; bit < kThreadBits; ++bit) {
    const LaneMask pairs =
        threads.where([&](unsigned thread) { return (thread >> bit & 1) == 0 && threads.has(thread | 1U << bit); });
    const uint32_t weight = pairs.empty() ? 0 : (table[pairs.front() | 1U << bit] - table[pairs.front()]) & significant;
    if (weight == 0) continue;
    const int shift = std::countr_zero(weight) - static_cast<int>(bit);
    const auto field =
        std::find_if(sum.fields.begin(), sum.fields.end(), [&](const Field& known) { return known.shift == shift; });
    field == sum.fields.end() ? sum.fields.push_back({1U << bit, shift}) : void(field->mask |= 1U << bit);
  }
  sum.constant = (table[threads.front()] - sum.value(threads.front())) & significant;
  const auto is_wrong = [&](unsigned thread) { return (sum.value(thread) & significant) != table[thread]; };
  return sum.fields.size() <= kMaxFields && threads.where(is_wrong).empty() ? std::optional(sum) : std::nullopt;
}

uint32_t ThreadSum::value(unsigned thread) const {
  uint32_t sum = constant;
  for (const auto [mask, shift] : fields) sum += shift < 0 ? (thread & mask) >> -shift : (thread & mask) << shift;
  return sum;
}

std::string ThreadSum::emit(Patch& patch, ir::Shape block, std::string start, Code& code) const {
  for (const auto [mask, shift] : fields) {
    const std::string part = patch.new_register(32);
    code.push_back(fmt::format("and.b32 {}, {}, {};", part, patch.thread(block), mask));
    if (shift != 0)
      code.push_back(fmt::format("{0} {1}, {1}, {2};", shift < 0 ? "shr.u32" : "shl.b32", part, std::abs(shift)));
    if (start != "0") code.push_back(fmt::format("add.u32 {0}, {0}, {1};", part, start));
    start = part;
  }
  return start;
}

std::optional<LaneMap> LaneMap::fitting(const LaneMask& threads, const std::vector<uint32_t>& sources) {
  const unsigned lane = threads.front() % kWarpSize, from = sources[threads.front()];
  for (const LaneMap& map : {LaneMap{Form::Butterfly, {lane ^ from}},
                             from < lane ? LaneMap{Form::Up, {lane - from}} : LaneMap{Form::Down, {from - lane}}}) {
    if (threads.where([&](unsigned thread) { return map.source(thread) != sources[thread]; }).empty()) return map;
  }
  const std::optional<ThreadSum> sum = ThreadSum::fitting(threads, sources, kWarpSize - 1);
  return sum ? std::optional(LaneMap{Form::Index, *sum}) : std::nullopt;
}

unsigned LaneMap::source(unsigned thread) const {
  const unsigned lane = thread % kWarpSize, amount = operand.value(thread) % kWarpSize;
  if (form == Form::Butterfly) return lane ^ amount;
  if (form == Form::Up) return lane >= amount ? lane - amount : lane;
  if (form == Form::Down) return lane + amount < kWarpSize ? lane + amount : lane;
  return amount;
}

std::string LaneMap::emit(Patch& patch, ir::Shape block, const std::string& value, Code& code) const {
  const std::string lane = operand.emit(patch, block, std::to_string(operand.constant), code);
  std::string result = patch.new_register(32);
  code.push_back(fmt::format("shfl.sync.{}.b32 {}, {}, {}, {}, 0xffffffff;",
                             std::array{"bfly", "up", "down", "idx"}[static_cast<size_t>(form)], result, value, lane,
                             form == Form::Up ? 0 : kWarpSize - 1));
  return result;
}

}  // namespace syncprove::restructure
