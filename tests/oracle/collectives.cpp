// What threads get from a collective, once they have met at it.
#include <bit>

#include "oracle/arithmetic.h"
#include "oracle/machine.h"

namespace syncprove::oracle {
namespace {

/// The lane that `shfl` reads, unless it is out of range.
std::optional<int> source_lane(Mode mode, int lane, uint32_t b, uint32_t c) {
  const int distance = b % 32;
  const int segment_mask = c >> 8 & 31;
  const int bound = (lane & segment_mask) | (c & 31 & ~segment_mask);
  int source = (lane & segment_mask) | (distance & ~segment_mask);
  if (mode == Mode::Up) source = lane - distance;
  if (mode == Mode::Down) source = lane + distance;
  if (mode == Mode::Bfly) source = lane ^ distance;
  return (mode == Mode::Up ? source >= bound : source <= bound) ? std::optional(source) : std::nullopt;
}

}  // namespace

void Machine::shuffle(Lanes lanes) {
  std::array<std::optional<Value>, kWarpSize> offered;
  for (const uint32_t id : lanes) offered[id % kWarpSize] = read(threads_[id], threads_[id].waiting_at->sources.at(0));
  for (const uint32_t id : lanes) {
    Thread& thread = threads_[id];
    const Instruction& instruction = *thread.waiting_at;
    const int lane = id % kWarpSize;
    const std::optional<int> source = source_lane(instruction.mode, lane, read(thread, instruction.sources.at(1)).bits,
                                                  read(thread, instruction.sources.at(2)).bits);
    const std::optional<Value> value = offered[source.value_or(lane)];
    if (!value) report(Event::UndefinedValue, thread, instruction);
    write(thread, instruction.results[0], value.value_or(Value{0, kFromInput}));
    if (instruction.results.size() == 2) write(thread, instruction.results[1], {source.has_value(), kFromThreadId});
  }
}

void Machine::match(Lanes lanes) {
  std::array<Value, kWarpSize> offered;
  Origins origins = kFromThreadId;
  for (const uint32_t id : lanes) {
    offered[id % kWarpSize] = read(threads_[id], threads_[id].waiting_at->sources.at(0));
    origins |= offered[id % kWarpSize].origins;
  }
  for (const uint32_t id : lanes) {
    const Instruction& instruction = *threads_[id].waiting_at;
    const auto key = [&](uint32_t thread) { return instruction.type.extend(offered[thread % kWarpSize].bits); };
    uint32_t alike = 0;
    for (const uint32_t other : lanes) alike |= key(other) == key(id) ? 1U << other % kWarpSize : 0;
    const bool all_agree = static_cast<size_t>(std::popcount(alike)) == lanes.size();
    write(threads_[id], instruction.results[0], {instruction.mode == Mode::Any || all_agree ? alike : 0, origins});
    if (instruction.results.size() == 2) write(threads_[id], instruction.results[1], {all_agree, origins});
  }
}

/// Any lane may be chosen, but for one mask it is always the same.
void Machine::elect(Lanes lanes, uint32_t mask) {
  const bool takes_lowest = launch_.seed == 0 || launch_.allowances.elected_lane;
  const uint32_t leader = lanes[takes_lowest ? 0 : mix(launch_.seed, mask) % lanes.size()];
  for (const uint32_t id : lanes) {
    const std::vector<Operand>& results = threads_[id].waiting_at->results;
    write(threads_[id], results.at(0), {leader % kWarpSize});
    write(threads_[id], results.at(1), {id == leader, kFromThreadId});
  }
}

/// Gives the results of `vote`, `redux` and `bar.red`. Participants that wait at a plain barrier are left out.
void Machine::reduce(Lanes participants) {
  std::optional<uint64_t> total;
  uint32_t ballot = 0;
  uint32_t votes = 0;
  Origins origins = 0;
  for (const uint32_t id : participants) {
    const Instruction& instruction = *threads_[id].waiting_at;
    if (instruction.results.empty()) continue;
    const Value value =
        read(threads_[id], instruction.op == Op::BarRed ? instruction.sources.back() : instruction.sources[0]);
    origins |= value.origins;
    ballot |= (value.bits & 1) << id % kWarpSize;
    votes += value.bits & 1;
    if (instruction.op == Op::Redux) {
      total = total ? combine(instruction.mode, instruction.type, *total, value.bits) : value.bits;
    }
  }
  const auto tally = [&](Mode mode) -> uint64_t {
    switch (mode) {
      case Mode::All:
      case Mode::And: return votes == participants.size();
      case Mode::Any:
      case Mode::Or: return votes != 0;
      case Mode::Uni: return votes == 0 || votes == participants.size();
      case Mode::Ballot: return ballot;
      default: return votes;
    }
  };
  for (const uint32_t id : participants) {
    const Instruction& instruction = *threads_[id].waiting_at;
    if (instruction.results.empty()) continue;
    write(threads_[id], instruction.results[0], {total.value_or(tally(instruction.mode)), origins});
  }
}

}  // namespace syncprove::oracle
