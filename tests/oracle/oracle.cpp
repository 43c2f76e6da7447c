#include "oracle/oracle.h"

#include <fmt/format.h>

#include <algorithm>

#include "oracle/machine.h"
#include "oracle/random.h"

namespace syncprove::oracle {

void Launch::set_parameter(size_t index, uint64_t value, size_t offset, size_t bytes) {
  parameters.resize(std::max(parameters.size(), index + 1));
  std::vector<uint8_t>& parameter = parameters[index];
  parameter.resize(std::max(parameter.size(), offset + bytes));
  for (size_t i = 0; i < std::min(bytes, sizeof value); ++i) parameter[offset + i] = value >> (8 * i);
}

uint64_t Launch::parameter(size_t index) const {
  uint64_t value = 0;
  const size_t bytes = index < parameters.size() ? std::min(parameters[index].size(), sizeof value) : 0;
  for (size_t i = 0; i < bytes; ++i) value |= uint64_t{parameters[index][i]} << 8 * i;
  return value;
}

uint32_t Launch::initial_word(Fill fill, uint64_t address) const {
  const uint64_t word = address / 4;
  switch (fill) {
    case Fill::Zero: return 0;
    case Fill::Ones: return 1;
    case Fill::Iota: return word % 32;
    case Fill::Hash: return static_cast<uint32_t>(word * 2654435761U) >> 8 | 0x3f000000;
    case Fill::Ramp: return (word % 32 + 1) * 50;
    case Fill::Tiny: return static_cast<uint32_t>(word * 2654435761U) >> 8 | 0x38000000;
    case Fill::Noise: return mix(word, seed) % 8;
  }
  return 0;
}

std::string_view name_of(Event event) {
  switch (event) {
    case Event::Race: return "race";
    case Event::AsyncHazard: return "async hazard";
    case Event::SameValueWrite: return "same-value write";
    case Event::VolatilePair: return "unordered volatile pair";
    case Event::AtomicPair: return "unordered atomic pair";
    case Event::AtomicConflict: return "atomic conflict";
    case Event::PolledFlag: return "polled flag";
    case Event::DivergentBarrier: return "divergent barrier";
    case Event::WarpsAtDifferentBarriers: return "warps at different barriers";
    case Event::Deadlock: return "deadlock";
    case Event::CopyInFlightAtExit: return "copy in flight at exit";
    case Event::ExitBeforeBarrier: return "exit before barrier";
    case Event::BadWarpOperation: return "bad warp operation";
    case Event::ActiveMaskRead: return "active mask read";
    case Event::OutOfBounds: return "out of bounds";
    case Event::Misaligned: return "misaligned access";
    case Event::Trap: return "trap";
    case Event::StepLimit: return "step limit";
    case Event::UndefinedValue: return "undefined value";
    case Event::IndexOverflow: return "index overflow";
    case Event::RacyUniformLoad: return "racy uniform load";
    case Event::MbarrierMisuse: return "mbarrier misuse";
    case Event::BarrierMisuse: return "barrier misuse";
    case Event::MissingProxyFence: return "missing proxy fence";
    case Event::RegisterHazard: return "register hazard";
    case Event::MissingWgmmaFence: return "missing wgmma fence";
    case Event::AbsentPeer: return "absent peer";
    case Event::TensorMemoryMisuse: return "tensor memory misuse";
    case Event::NegativeOffset: return "negative offset";
    case Event::ArrivalMaySlip: return "arrival may slip";
    case Event::MoveInFlight: return "move in flight";
  }
  return "";
}

std::string describe(const Finding& finding) {
  const auto& [event, first, second, in_global_memory, address, bytes] = finding;
  std::string text = fmt::format("{}: thread {} at line {}", name_of(event), first.thread, first.ptx_line);
  if (first.thread != second.thread || first.ptx_line != second.ptx_line) {
    text += fmt::format(" and thread {} at line {}", second.thread, second.ptx_line);
  }
  if (!in_global_memory && is_in_tensor_memory(kSharedWindow + address)) return text + ", in tensor memory";
  if (address != 0) text += fmt::format(", {} address {:#x}", in_global_memory ? "global" : "shared", address);
  return text;
}

void Outcome::add(const Finding& finding) {
  const auto repeats = [&](const Finding& known) {
    return known.event == finding.event && known.in_global_memory == finding.in_global_memory &&
           std::minmax(known.first.ptx_line, known.second.ptx_line) ==
               std::minmax(finding.first.ptx_line, finding.second.ptx_line);
  };
  if (std::none_of(findings.rbegin(), findings.rend(), repeats)) findings.push_back(finding);
}

bool Outcome::has(Event event) const {
  return std::any_of(findings.begin(), findings.end(), [&](const Finding& finding) { return finding.event == event; });
}

Outcome run(const Program& program, const Launch& launch) { return Machine(program, launch).run(); }

bool depends_on_loads(const Program& program, Launch launch, const Outcome& outcome, std::span<const Finding> pairs) {
  // A product is not computed, so its operands would seem to go nowhere.
  if (program.has_descriptors) return true;
  for (const Finding& pair : pairs) {
    const Site& load = pair.first.is_load ? pair.first : pair.second;
    const uint64_t begin = pair.address + (pair.in_global_memory ? 0 : kSharedWindow);
    for (uint32_t i = 0; i < pair.bytes; ++i) launch.garbled_reads.emplace(load.thread, load.ordinal, begin + i);
  }
  return run(program, launch).write_digest != outcome.write_digest;
}

}  // namespace syncprove::oracle
