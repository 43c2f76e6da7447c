#include <fmt/format.h>
#include <fmt/ranges.h>

#include "check/describe.h"

namespace syncprove::check {
namespace {

using ir::Op;
using ordering::Conflict;
using Excuse = Conflict::Excuse;
using witness::Race;
using witness::Touch;

constexpr size_t kMaxNamedArguments = 6;

/// The one shared variable whose address flows into `address` by sums and choices, or kNone.
uint32_t variable_of(const ir::Kernel& kernel, ir::ValueId address) {
  uint32_t found = ir::kNone;
  std::vector<bool> seen(kernel.instructions.size());
  for (std::vector<ir::ValueId> work{address}; !work.empty();) {
    const ir::ValueId id = work.back();
    work.pop_back();
    const ir::Instruction& instruction = kernel[id];
    if (seen[id] || instruction.op == Op::Element) continue;
    seen[id] = true;
    if (instruction.op == Op::AddressOf && kernel.variables[instruction.index].space == ir::Space::Shared) {
      if (found != ir::kNone && found != instruction.index) return ir::kNone;
      found = instruction.index;
    }
    work.insert(work.end(), instruction.operands.begin(), instruction.operands.end());
  }
  return found;
}

std::string touch_label(const ir::Kernel& kernel, const Touch& touch) {
  const Op op = kernel[touch.instruction].op;
  const char* verb = op == Op::Atomic      ? "atomically updates"
                     : op == Op::AsyncCopy ? (touch.writes ? "starts a copy into" : "starts a copy from")
                     : touch.writes        ? "writes"
                                           : "reads";
  const std::string who = kernel[touch.instruction].memory.by_warp
                              ? fmt::format("warp {} (for thread {})", touch.thread / 32, touch.thread)
                              : fmt::format("thread {} (warp {})", touch.thread, touch.thread / 32);
  if (touch.place.space != ir::Space::Shared)
    return fmt::format("{} {} {} bytes of global memory at {:#x}", who, verb, touch.bytes, touch.place.address);
  return fmt::format("{} {} bytes {}-{} of `{}`", who, verb, touch.offset, touch.offset + touch.bytes - 1,
                     variable_name(kernel.variables[touch.place.variable]));
}

std::string headline(const std::string& object, const Race& race) {
  if (race.in_flight && !race.first.writes)
    return fmt::format("{} can be written while a copy is still reading it", object);
  if (race.in_flight)
    return fmt::format("{} can be {} while a copy into it is still in flight", object,
                       race.second.writes ? "written" : "read");
  const char* other = race.first.thread / 32 != race.second.thread / 32 ? "another warp" : "another lane of the warp";
  if (!race.first.writes) return fmt::format("{} can be overwritten while {} is still reading it", object, other);
  if (!race.second.writes) return fmt::format("{} can be read before {} has written it", object, other);
  return fmt::format("two threads can write the same bytes of {}", object);
}

void explain_order(const Race& race, Finding& finding) {
  const std::string first = finding.locations[0].line_text(), second = finding.locations[1].line_text();
  const bool wraps = finding.locations[1].identity().first == finding.locations[0].identity().first &&
                     finding.locations[1].input_line <= finding.locations[0].input_line;
  const std::string later = wraps ? fmt::format("{} in a later iteration", second) : second;
  const bool in_warp = race.first.thread / 32 == race.second.thread / 32;
  if (race.in_flight) {
    finding.notes.push_back(
        race.age < 0 ? fmt::format("at {} the copy has not been committed, so no `wait_group` covers it", later)
                     : fmt::format("at {} the copy's group has {} newer group{} and no wait has covered it", later,
                                   race.age, race.age == 1 ? "" : "s"));
    finding.help =
        "the thread that starts a copy must commit it and wait for it; other threads need a barrier after that wait";
  } else if (race.first.step == race.second.step) {
    finding.notes.emplace_back("both threads run the same instruction, so no barrier can order them");
    finding.help = "let one thread write, give each its own address, or use an atomic";
  } else if (race.first_thread_exited) {
    finding.notes.push_back(
        fmt::format("thread {} exits without passing another barrier, so later barriers do not order its access",
                    race.first.thread));
    finding.help = "let every thread reach the next barrier before it returns";
  } else {
    finding.notes.push_back(fmt::format("no barrier lies between {}{} and {}",
                                        race.first.is_async ? "the wait for the copy of " : "", first, later));
    finding.help = in_warp
                       ? "order them with `__syncwarp()` if only lanes of one warp collide, else with `__syncthreads()`"
                       : "put a `__syncthreads()` between them, where every thread reaches it";
  }
}

const char* excuse_note(Excuse excuse) {
  switch (excuse) {
    case Excuse::Volatile:
      return "both accesses are volatile, which keeps each of them whole but puts them in no order";
    case Excuse::AcrossShuffle:
      return "only a shuffle or vote lies between them; those wait for the warp but do not order memory";
    default:
      return "a matrix load or store waits for its warp, but PTX does not say that it orders the warp's other accesses";
  }
}

std::string arguments_text(const ir::Kernel& kernel, const witness::Inputs& inputs) {
  std::vector<std::string> parts;
  for (const auto& [use, value] : inputs.arguments) {
    if (!use.is_pointer && !kernel.parameters[use.parameter].is_float)
      parts.push_back(fmt::format("{} = {}", parameter_name(kernel, use), value));
  }
  if (parts.size() > kMaxNamedArguments) {
    parts.resize(kMaxNamedArguments);
    parts.emplace_back("... (`--format json` has all)");
  }
  if (inputs.block_index != std::array<uint32_t, 3>{})
    parts.push_back(fmt::format("blockIdx = ({})", fmt::join(inputs.block_index, ", ")));
  return parts.empty() ? std::string() : fmt::format(" with {}", fmt::join(parts, ", "));
}

Finding describe_race(const ir::Kernel& kernel, const Conflict& conflict, const Evidence& evidence) {
  const Race& race = evidence.race;
  const bool shared = conflict.space == ir::Space::Shared;
  Finding finding{race.in_flight ? "async-hazard" : "race", Severity::Error};
  finding.variable = shared ? variable_name(kernel.variables[race.first.place.variable]) : "";
  const std::string object = shared ? fmt::format("`{}`", finding.variable) : "global memory";
  finding.message = headline(object, race);
  for (const Touch* touch : {&race.first, &race.second}) {
    finding.locations.push_back(locate(kernel, kernel[touch->instruction].site, touch_label(kernel, *touch)));
  }
  explain_order(race, finding);
  if (conflict.excuse != Excuse::None) {
    finding.severity = Severity::Warning;
    finding.notes.emplace_back(excuse_note(conflict.excuse));
  } else if (race.stores_agree() && !race.in_flight) {
    finding.rule = "same-value-write";
    finding.severity = Severity::Warning;
    finding.notes.emplace_back("no run showed different values, but it is not proved that they agree");
  }
  finding.is_allowable = finding.severity == Severity::Warning;
  add_witness(kernel, {evidence.inputs, {race.first.thread, race.second.thread}}, finding);
  return finding;
}

Finding describe_suspicion(const ir::Kernel& kernel, const Conflict& conflict) {
  const std::string object = object_text(kernel, conflict.first, conflict.space);
  const bool in_flight = conflict.kind == Conflict::Kind::AsyncHazard;
  Finding finding{in_flight ? "async-hazard" : "race", Severity::Note};
  if (object.starts_with('`')) finding.variable = object.substr(1, object.size() - 2);
  finding.locations = {locate(kernel, kernel[conflict.first].site, "this " + access_noun(kernel[conflict.first])),
                       locate(kernel, kernel[conflict.second].site,
                              conflict.at_once ? "may touch the same bytes in two threads"
                                               : "may meet this " + access_noun(kernel[conflict.second]))};
  if (conflict.excuse == Excuse::SameValue) {
    finding.rule = "same-value-write";
    finding.message = fmt::format("several threads write one value to the same bytes of {}", object);
    finding.notes.emplace_back("the values are proved equal, so the result does not depend on which write comes last");
    finding.is_advice = true;
    return finding;
  }
  finding.message =
      conflict.data_dependent ? fmt::format("whether two accesses to {} collide depends on loaded data", object)
      : in_flight             ? fmt::format("{} may be used while a copy into it is in flight", object)
                  : fmt::format("two threads may touch the same bytes of {} with no barrier between", object);
  finding.notes.emplace_back(conflict.data_dependent
                                 ? "they are apart only if the data makes them so, as a permutation would"
                                 : "this could be neither excluded nor shown on concrete values");
  if (conflict.excuse != Excuse::None) finding.notes.emplace_back(excuse_note(conflict.excuse));
  finding.is_allowable = conflict.excuse != Excuse::None;
  return finding;
}

Finding describe_abandoned_copy(const ir::Kernel& kernel, const Conflict& conflict,
                                const std::optional<Evidence>& evidence) {
  Finding finding{
      "copy-in-flight-at-exit",
      evidence ? Severity::Warning : Severity::Note,
      evidence ? "no thread waits for a copy before the kernel ends" : "a copy may be in flight when its thread exits",
      {locate(kernel, kernel[conflict.first].site, "this copy"),
       locate(kernel, conflict.exit_site, "may not have landed here")}};
  finding.help = "end with `cp.async.wait_all`, or `__pipeline_wait_prior(0)` after a commit";
  finding.is_advice = !evidence && conflict.excuse == Excuse::OthersWait;
  finding.is_allowable = true;
  if (evidence)
    add_witness(kernel, {evidence->inputs, {evidence->race.first.thread, evidence->race.first.thread}}, finding);
  return finding;
}

}  // namespace

void add_witness(const ir::Kernel& kernel, Witness witness, Finding& finding) {
  finding.notes.push_back(fmt::format("seen in a block of {} threads{}", shape_text(witness.inputs.block),
                                      arguments_text(kernel, witness.inputs)));
  finding.witness = std::move(witness);
}

std::string access_noun(const ir::Instruction& instruction) {
  switch (instruction.op) {
    case Op::Load: return "read";
    case Op::Store: return "write";
    case Op::AsyncCopy: return "copy";
    case Op::Atomic: return "atomic update";
    default: return "fence";
  }
}

std::string object_text(const ir::Kernel& kernel, ir::ValueId access, ir::Space space) {
  if (space != ir::Space::Shared) return "global memory";
  const uint32_t variable = variable_of(kernel, kernel[access].operands[0]);
  return variable == ir::kNone ? "shared memory" : fmt::format("`{}`", variable_name(kernel.variables[variable]));
}

std::optional<Finding> describe_conflict(const Subject& subject, const Conflict& conflict,
                                         const std::optional<Evidence>& evidence) {
  if (conflict.kind == Conflict::Kind::InFlightAtExit)
    return describe_abandoned_copy(subject.kernel, conflict, evidence);
  std::optional<Finding> finding;
  if (evidence) finding = describe_race(subject.kernel, conflict, *evidence);
  if (conflict.space == ir::Space::Global)
    return finding && finding->severity == Severity::Error ? finding : std::nullopt;
  return finding ? finding : describe_suspicion(subject.kernel, conflict);
}

}  // namespace syncprove::check
