#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "diagnose/describe.h"
#include "ir/closure.h"
#include "ir/print.h"
#include "ir/tensor_memory.h"

namespace syncprove::diagnose {
namespace {

using ir::Op;
using ordering::Conflict;
using Excuse = Conflict::Excuse;
using witness::Race;
using witness::Touch;

/// The one shared variable whose address flows into an access's, or kNone.
uint32_t variable_of(const ir::Kernel& kernel, const ir::Instruction& access) {
  if (access.operands.empty()) return ir::kNone;
  const bool reads_shared = access.op == Op::BulkCopy && ir::BulkCopy(access).route == ir::BulkCopy::Route::Store;
  std::set<uint32_t> found;
  ir::closure(kernel, {access.operands[reads_shared ? 1 : 0]}, [&](ir::ValueId id, auto& work) {
    const ir::Instruction& part = kernel[id];
    if (part.op == Op::AddressOf && kernel.variables[part.index].space == ir::Space::Shared) found.insert(part.index);
    if (part.op != Op::Element) work.insert(work.end(), part.operands.begin(), part.operands.end());
  });
  return found.size() == 1 ? *found.begin() : ir::kNone;
}

bool is_product(const ir::Instruction& access) {
  return access.op == Op::MatrixRead || access.op == Op::RegisterUse || access.op == Op::OperandRead ||
         access.op == Op::TensorAccess;
}

const char* work_in_flight(const ir::Instruction& access) {
  if (access.op == Op::TensorAccess && ir::is_by_warp(ir::use_of(access))) return "a load or store of tensor memory";
  return is_product(access) ? "a matrix product" : "a copy";
}

std::string headline(const ir::Kernel& kernel, const std::string& object, const Race& race) {
  if (race.first.place.space == ir::Space::Register)
    return "registers can be used while a matrix product still holds them";
  if (race.in_flight && race.first.place.space == ir::Space::Tensor) {
    return fmt::format("tensor memory can be {} while a {} is still in flight",
                       kernel[race.second.instruction].op == Op::Free ? "freed"
                       : race.second.writes                           ? "written"
                                                                      : "read",
                       access_noun(kernel[race.first.instruction]));
  }
  if (race.in_flight && !race.first.writes)
    return fmt::format("{} can be written while a {} is still reading it", object,
                       access_noun(kernel[race.first.instruction]));
  if (race.in_flight)
    return fmt::format("{} can be {} while a copy into it is still in flight", object,
                       race.second.writes ? "written" : "read");
  const char* other = race.first.block != race.second.block               ? "another block"
                      : race.first.thread / 32 != race.second.thread / 32 ? "another warp"
                                                                          : "another lane of the warp";
  if (!race.first.writes) return fmt::format("{} can be overwritten while {} is still reading it", object, other);
  if (!race.second.writes) return fmt::format("{} can be read before {} has written it", object, other);
  return fmt::format("two threads can write the same bytes of {}", object);
}

void explain_order(const ir::Kernel& kernel, const Race& race, Language language, Finding& finding) {
  const std::string first = finding.locations[0].line_text(), second = finding.locations[1].line_text();
  const bool wraps = finding.locations[1].identity().first == finding.locations[0].identity().first &&
                     finding.locations[1].input_line <= finding.locations[0].input_line;
  const std::string later = wraps ? fmt::format("{} in a later iteration", second) : second;
  const ir::Instruction& earlier = kernel[race.first.instruction];
  const char* work = is_product(earlier) ? "product" : "copy";
  const std::optional<ir::Queue> queue = race.in_flight ? ir::queue_of(kernel, earlier) : std::nullopt;
  if (queue == ir::Queue::TensorCore) {
    finding.notes.push_back(
        fmt::format("at {} the thread has seen no phase end that a commit of it counts towards", later));
    finding.help = "let the thread that starts it run `tcgen05.commit`, and wait on that mbarrier first";
  } else if (queue == ir::Queue::TensorLoad || queue == ir::Queue::TensorStore) {
    finding.notes.push_back(fmt::format("at {} its warp has not awaited it", later));
    finding.help = fmt::format("run `tcgen05.wait::{}` before the columns are used again or handed on",
                               queue == ir::Queue::TensorLoad ? "ld" : "st");
  } else if (race.in_flight &&
             (ir::is_rendezvous(earlier) || (earlier.op == Op::AsyncCopy && race.age < 0 && ir::has_roles(kernel)))) {
    finding.notes.push_back(
        fmt::format("at {} the thread has not seen the end of the mbarrier phase that covers the copy", later));
    finding.help = "wait on the copy's mbarrier first, with the parity of that very phase";
  } else if (race.in_flight) {
    finding.notes.push_back(
        race.age < 0 ? fmt::format("at {} the {} has not been committed, so no `wait_group` covers it", later, work)
                     : fmt::format("at {} the {}'s group has {} newer group{} and no wait has covered it", later, work,
                                   race.age, race.age == 1 ? "" : "s"));
    finding.help = fmt::format(
        "the thread that starts a {} must commit it and wait for it; other threads need a barrier after that wait",
        work);
  } else if (race.first.step == race.second.step) {
    finding.notes.emplace_back("both threads run the same instruction, so no barrier can order them");
    finding.help = "let one thread write, give each its own address, or use an atomic";
  } else if (ir::has_roles(kernel)) {
    finding.notes.push_back(fmt::format("no chain of arrivals and waits leads from {} to {}", first, second));
    finding.help =
        "let the first thread arrive on a barrier after its access, and the second wait for that phase before its own";
  } else if (race.first_thread_exited) {
    finding.notes.push_back(
        fmt::format("thread {} exits without passing another barrier, so later barriers do not order its access",
                    race.first.thread));
    finding.help = "let every thread reach the next barrier before it returns";
  } else {
    finding.notes.push_back(fmt::format("no barrier lies between {}{} and {}",
                                        race.first.is_async ? fmt::format("the wait for the {} of ", work) : "", first,
                                        later));
    const auto [barrier, warp_barrier] = barriers_in(language);
    finding.help = !race.crosses_warps() && warp_barrier != barrier
                       ? fmt::format("order them with `{}` if only lanes of one warp collide, else with `{}`",
                                     warp_barrier, barrier)
                       : fmt::format("put a `{}` between them, where every thread reaches it", barrier);
  }
}

const char* excuse_note(Excuse excuse) {
  switch (excuse) {
    case Excuse::Volatile:
      return "both accesses are volatile, which keeps each of them whole but puts them in no order";
    case Excuse::Atomics: return "neither access can be torn, but the result depends on which comes first";
    case Excuse::ChosenByData:
      return "a lookup in loaded data picks the threads; if that data is unique or sorted, it picks only one";
    case Excuse::AcrossShuffle:
      return "only a warp-wide instruction lies between them, which waits for the warp but does not order memory";
    case Excuse::InOneLoop:
      return "the two lanes would have to be in different runs of one instruction, which PTX allows";
    case Excuse::TensorOrder:
      return "shipped kernels count on the tensor core keeping this order, but the PTX ISA does not list it";
    default:
      return "a matrix load or store waits for its warp, but PTX does not say that it orders the warp's other accesses";
  }
}

Finding describe_race(const ir::Kernel& kernel, const Conflict& conflict, const check::Evidence& evidence,
                      Language language) {
  const Race& race = evidence.race;
  const bool shared = conflict.space == ir::Space::Shared;
  Finding finding{race.in_flight ? "async-hazard" : "race"};
  finding.variable = shared ? ir::variable_name(kernel.variables[race.first.place.variable]) : "";
  const std::string object =
      shared ? fmt::format("`{}`", finding.variable) : object_text(kernel, conflict.first, conflict.space);
  finding.message = headline(kernel, object, race);
  for (const Touch* touch : {&race.first, &race.second}) {
    finding.locations.push_back(locate(kernel, kernel[touch->instruction].site, touch_label(kernel, *touch)));
  }
  explain_order(kernel, race, language, finding);
  if (conflict.excuse != Excuse::None) {
    finding.notes.emplace_back(excuse_note(conflict.excuse));
  } else if (race.stores_agree() && !race.in_flight) {
    finding.rule = "same-value-write";
    finding.notes.emplace_back("no run showed different values, but it is not proved that they agree");
  } else if (kernel[conflict.first].memory.strength == ir::Strength::Volatile &&
             kernel[conflict.second].memory.strength == ir::Strength::Volatile) {
    finding.notes.emplace_back(excuse_note(Excuse::Volatile));
  }
  add_witness({evidence.inputs, {race.first.thread, race.second.thread}}, finding);
  return finding;
}

Finding describe_suspicion(const ir::Kernel& kernel, const Conflict& conflict) {
  const std::string object = object_text(kernel, conflict.first, conflict.space);
  const bool in_flight = conflict.kind == Conflict::Kind::AsyncHazard;
  Finding finding{in_flight ? "async-hazard" : "race"};
  if (object.starts_with('`')) finding.variable = object.substr(1, object.size() - 2);
  finding.locations = {locate(kernel, kernel[conflict.first].site, "this " + access_noun(kernel[conflict.first])),
                       locate(kernel, kernel[conflict.second].site,
                              conflict.at_once ? "may touch the same bytes in two threads"
                                               : "may meet this " + access_noun(kernel[conflict.second]))};
  if (conflict.excuse == Excuse::SameValue) {
    finding.rule = "same-value-write";
    finding.message = fmt::format("several threads write one value to the same bytes of {}", object);
    finding.notes.emplace_back("the values are proved equal, so the result does not depend on which write comes last");
    return finding;
  }
  const bool is_in_warp = conflict.excuse >= Excuse::AcrossShuffle && conflict.excuse <= Excuse::InOneLoop;
  finding.message =
      conflict.data_dependent ? fmt::format("whether two accesses to {} collide depends on loaded data", object)
      : in_flight ? fmt::format("{} may be used while {} is in flight", object, work_in_flight(kernel[conflict.first]))
                  : fmt::format("two {} may touch the same bytes of {} with no barrier between",
                                is_in_warp ? "lanes of a warp" : "threads", object);
  if (conflict.excuse != Excuse::TensorOrder)
    finding.notes.emplace_back(
        conflict.data_dependent ? "they are apart only if the data makes them so, as a permutation would" : kUndecided);
  if (conflict.excuse != Excuse::None) finding.notes.emplace_back(excuse_note(conflict.excuse));
  return finding;
}

Finding describe_abandoned_copy(const ir::Kernel& kernel, const Conflict& conflict,
                                const std::optional<check::Evidence>& evidence, Language language) {
  Finding finding{
      "copy-in-flight-at-exit",
      evidence ? "a thread exits without waiting for its copy" : "a copy may be in flight when its thread exits",
      {locate(kernel, kernel[conflict.first].site, "this copy"),
       locate(kernel, conflict.exit_site, "may not have landed here")}};
  const ir::Instruction& copy = kernel[conflict.first];
  finding.help = copy.op == Op::OperandRead ? "commit it, and wait for that phase"
                 : ir::is_rendezvous(copy)  ? "let some thread wait for the phase that the copy ends"
                 : copy.op == Op::BulkCopy  ? "end with `cp.async.bulk.wait_group.read 0` after a commit"
                 : language != Language::Cuda
                     ? "wait for all copies before the kernel ends"
                     : "end with `cp.async.wait_all`, or `__pipeline_wait_prior(0)` after a commit";
  if (evidence) add_witness({evidence->inputs, {evidence->race.first.thread, evidence->race.first.thread}}, finding);
  return finding;
}

}  // namespace

std::string touch_label(const ir::Kernel& kernel, const Touch& touch) {
  const Op op = kernel[touch.instruction].op;
  const char* verb = op == Op::Atomic                                ? "atomically updates"
                     : op == Op::MatrixRead || op == Op::OperandRead ? "starts a matrix product that reads"
                     : touch.is_async ? (touch.writes ? "starts a copy into" : "starts a copy from")
                     : touch.writes   ? "writes"
                                      : "reads";
  std::string who = op == Op::MatrixRead ? fmt::format("warpgroup {}", touch.thread / ir::kWarpgroupSize)
                    : kernel[touch.instruction].memory.by_warp
                        ? fmt::format("warp {} (for thread {})", touch.thread / 32, touch.thread)
                        : fmt::format("thread {} (warp {})", touch.thread, touch.thread / 32);
  if (touch.place.space != ir::Space::Global && (touch.block != 0 || touch.place.block != 0))
    who += fmt::format(" of block {}", touch.block);
  if (touch.place.space == ir::Space::Register)
    return fmt::format("{} {}", who, touch.is_async ? "starts a matrix product" : "uses its registers");
  if (touch.place.space == ir::Space::Tensor) {
    const int64_t column = touch.offset % ir::kTensorLane, lane = touch.offset / ir::kTensorLane * 16;
    return fmt::format("{} {} columns {}-{} of lanes {}-{}{}", who,
                       op == Op::Free ? "frees"
                                      : fmt::format("starts a {} that {}", access_noun(kernel[touch.instruction]),
                                                    touch.writes ? "writes" : "reads"),
                       column, column + touch.bytes - 1, lane, lane + 15,
                       touch.place.block != touch.block ? fmt::format(" in block {}", touch.place.block) : "");
  }
  if (touch.place.space != ir::Space::Shared)
    return fmt::format("{} {} {} bytes of global memory at {:#x}", who, verb, touch.bytes, touch.place.address);
  return fmt::format("{} {} bytes {}-{} of `{}`{}", who, verb, touch.offset, touch.offset + touch.bytes - 1,
                     ir::variable_name(kernel.variables[touch.place.variable]),
                     touch.place.block != touch.block ? fmt::format(" in block {}", touch.place.block) : "");
}

std::string access_noun(const ir::Instruction& instruction) {
  if (instruction.op == Op::BulkCopy && !ir::BulkCopy(instruction).by_async_proxy()) return "write";
  if (instruction.op == Op::RegisterUse && instruction.detail != 0) return "matrix product";
  if (instruction.op == Op::Signal && static_cast<ir::Signal>(instruction.detail) <= ir::Signal::Invalidate)
    return "mbarrier's creation or end";
  if (instruction.op == Op::TensorAccess) {
    switch (ir::use_of(instruction)) {
      case ir::TensorUse::Load: return "load";
      case ir::TensorUse::Store: return "store";
      case ir::TensorUse::Copy: return "copy";
      case ir::TensorUse::Shift: return "shift";
      default: break;
    }
  }
  return std::string(ir::effects::of(instruction.op).noun);
}

std::string object_text(const ir::Kernel& kernel, ir::ValueId access, ir::Space space) {
  if (space != ir::Space::Shared)
    return space == ir::Space::Register ? "registers" : space == ir::Space::Tensor ? "tensor memory" : "global memory";
  const uint32_t variable = variable_of(kernel, kernel[access]);
  return variable == ir::kNone ? "shared memory" : fmt::format("`{}`", ir::variable_name(kernel.variables[variable]));
}

Finding describe_conflict(const ir::Kernel& kernel, const check::Obligation& obligation, Language language) {
  const auto& [conflict, race, is_between_blocks] = std::get<check::Ordering>(obligation.subject);
  if (is_between_blocks && race && obligation.witness)
    return describe_race_of_blocks(kernel, *race, *obligation.witness, language);
  const auto evidence =
      race && obligation.witness ? std::optional(check::Evidence{*obligation.witness, *race}) : std::nullopt;
  if (conflict.kind == Conflict::Kind::InFlightAtExit)
    return describe_abandoned_copy(kernel, conflict, evidence, language);
  if (conflict.kind == Conflict::Kind::MissingFence) return describe_missing_fence(kernel, conflict, evidence);
  if (conflict.excuse == Excuse::WarpgroupWait)
    return describe_warpgroup_wait(describe_suspicion(kernel, conflict).locations);
  return evidence ? describe_race(kernel, conflict, *evidence, language) : describe_suspicion(kernel, conflict);
}

}  // namespace syncprove::diagnose
