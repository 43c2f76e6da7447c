#include "restructure/lane_code.h"

#include <fmt/core.h>

#include <algorithm>

namespace syncprove::restructure {
namespace {

using domain::LaneMask;
using ir::kWarpSize;

constexpr unsigned kThreadBits = 10;
constexpr uint32_t kAllBits = ir::kMaxThreads - 1;
constexpr size_t kMaxFields = 3, kMaxXorFields = 8;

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
                                            uint32_t significant, bool by_xor) {
  ThreadSum sum{.by_xor = by_xor};
  const auto difference = [&](uint32_t a, uint32_t b) { return (by_xor ? a ^ b : a - b) & significant; };
  for (unsigned bit = 0; bit < kThreadBits; ++bit) {
    const LaneMask pairs =
        threads.where([&](unsigned thread) { return (thread >> bit & 1) == 0 && threads.has(thread | 1U << bit); });
    uint32_t weight = pairs.empty() ? 0 : difference(table[pairs.front() | 1U << bit], table[pairs.front()]);
    for (; weight != 0; weight &= weight - 1) {
      const int shift = std::countr_zero(weight) - static_cast<int>(bit);
      const auto field = std::ranges::find(sum.fields, shift, &Field::shift);
      field == sum.fields.end() ? sum.fields.push_back({1U << bit, shift}) : void(field->mask |= 1U << bit);
    }
  }
  sum.constant = difference(table[threads.front()], sum.value(threads.front()));
  const auto is_wrong = [&](unsigned thread) { return (sum.value(thread) & significant) != table[thread]; };
  return sum.fields.size() <= (by_xor ? kMaxXorFields : kMaxFields) && threads.where(is_wrong).empty()
             ? std::optional(sum)
             : std::nullopt;
}

uint32_t ThreadSum::value(unsigned thread) const {
  uint32_t sum = constant;
  for (const auto [mask, shift] : fields) {
    const uint32_t part = shift < 0 ? (thread & mask) >> -shift : (thread & mask) << shift;
    sum = by_xor ? sum ^ part : sum + part;
  }
  return sum;
}

std::string ThreadSum::emit(Patch& patch, ir::Shape block, std::string start, Code& code) const {
  for (const auto [mask, shift] : fields) {
    const std::string part = patch.new_register(32);
    code.push_back(fmt::format("and.b32 {}, {}, {};", part, patch.thread(block), mask));
    if (shift != 0)
      code.push_back(fmt::format("{0} {1}, {1}, {2};", shift < 0 ? "shr.u32" : "shl.b32", part, std::abs(shift)));
    if (start != "0") code.push_back(fmt::format("{0} {1}, {1}, {2};", by_xor ? "xor.b32" : "add.u32", part, start));
    start = part;
  }
  return start;
}

std::optional<ThreadSum> AddressCode::fitting(const LaneMask& threads, const std::vector<int32_t>& offsets) {
  const std::vector<uint32_t> table(offsets.begin(), offsets.end());
  const std::optional<ThreadSum> sum = ThreadSum::fitting(threads, table);
  return sum ? sum : ThreadSum::fitting(threads, table, UINT32_MAX, true);
}

AddressCode::Address AddressCode::emit(uint32_t place, const std::string& variable, const ThreadSum& offset,
                                       Code& code) {
  std::string key = fmt::format("{} {}", place, offset.by_xor);
  uint32_t varying = 0;
  for (const ThreadSum::Field& field : offset.fields) {
    key += fmt::format(" {} {}", field.mask, field.shift);
    varying |= ThreadSum{0, {field}}.value(field.mask);
  }
  std::string& fields = known_[key];
  if (fields.empty()) fields = offset.emit(patch_, block_, "0", code);
  // The constant's other bits go into the instruction.
  const uint32_t flipped = offset.by_xor ? offset.constant & varying : 0;
  std::string& base = known_[fmt::format("{}: {} {}", key, flipped, variable)];
  if (base.empty()) {
    const std::string start = patch_.new_register(32);
    base = patch_.new_register(32);
    code.push_back(fmt::format("mov.u32 {}, {};", start, variable));
    if (flipped != 0) code.push_back(fmt::format("xor.b32 {}, {}, {};", base, fields, flipped));
    code.push_back(fmt::format("add.u32 {}, {}, {};", base, start, flipped != 0 ? base : fields));
  }
  return {base, static_cast<int32_t>(offset.constant - flipped)};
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

std::string LaneMap::emit(Patch& patch, ir::Shape block, const std::string& value, const LaneMask& present,
                          const std::string& members, Code& code) const {
  std::string lane = operand.emit(patch, block, std::to_string(operand.constant), code);
  Form used = form;
  // PTX leaves a shuffle from an absent lane undefined, so a thread that would make one reads its own.
  const auto misses = [&](unsigned thread) { return !present.has(thread / kWarpSize * kWarpSize + source(thread)); };
  if (!present.where(misses).empty()) {
    const std::string own = patch.new_register(32), from = patch.new_register(32), bit = patch.new_register(32),
                      is_absent = patch.new_register(1);
    const char* step = std::array{"xor.b32", "sub.u32", "add.u32", "and.b32"}[static_cast<size_t>(form)];
    code.push_back(fmt::format("and.b32 {}, {}, 31;", own, patch.thread(block)));
    code.push_back(fmt::format("{} {}, {}, {};", step, from, form == Form::Index ? "31" : own, lane));
    code.push_back(fmt::format("shr.u32 {}, {}, {};", bit, members, from));
    code.push_back(fmt::format("and.b32 {0}, {0}, 1;", bit));
    code.push_back(fmt::format("setp.eq.u32 {}, {}, 0;", is_absent, bit));
    code.push_back(fmt::format("selp.b32 {0}, {1}, {0}, {2};", from, own, is_absent));
    lane = from, used = Form::Index;
  }
  std::string result = patch.new_register(32);
  code.push_back(fmt::format("shfl.sync.{}.b32 {}, {}, {}, {}, {};",
                             std::array{"bfly", "up", "down", "idx"}[static_cast<size_t>(used)], result, value, lane,
                             used == Form::Up ? 0 : kWarpSize - 1, members));
  return result;
}

}  // namespace syncprove::restructure
