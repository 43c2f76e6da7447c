// Faults between blocks, and between one grid and the next.
#include <fmt/format.h>

#include "diagnose/describe.h"
#include "ir/print.h"

namespace syncprove::diagnose {
namespace {

using witness::Link;

void explain_link(const ir::Kernel& kernel, const witness::Race& race, Language language, Finding& finding) {
  if (race.missing == Link::Everything || race.signal == ir::kNone) {
    finding.notes.emplace_back("nothing orders the two blocks, and a block barrier cannot");
    finding.help =
        "give each block its own bytes, use an atomic for every access to them, or let a second launch do the later "
        "part";
    return;
  }
  const bool is_writer = race.missing < Link::Acquire;
  const Location signal = locate(kernel, kernel[race.signal].site,
                                 is_writer ? "the first block signals here" : "the second block sees the signal here");
  const std::string own = finding.locations[is_writer ? 0 : 1].line_text(), other = signal.line_text();
  const std::string between =
      is_writer ? fmt::format("between {} and {}", own, other) : fmt::format("between {} and {}", other, own);
  const bool lacks_barrier = race.missing == Link::BarrierBefore || race.missing == Link::BarrierAfter;
  finding.notes.push_back(fmt::format("the {} block has no {} {}", is_writer ? "first" : "second",
                                      lacks_barrier ? "barrier" : "fence with the scope of the device", between));
  finding.help =
      lacks_barrier
          ? fmt::format("put a `{}` {}, with the fence on the side of the signal", barriers_in(language).block, between)
          : fmt::format("put a `__threadfence()` {}, or make the signal {}; a scope of one block is not enough",
                        between, is_writer ? "a release" : "an acquire");
  finding.locations.push_back(signal);
}

}  // namespace

Finding describe_race_of_blocks(const ir::Kernel& kernel, const witness::Race& race, const witness::Inputs& inputs,
                                Language language) {
  Finding finding{"race", !race.first.writes
                              ? "global memory can be overwritten while another block is still reading it"
                          : !race.second.writes ? "global memory can be read before another block has written it"
                                                : "two blocks can write the same bytes of global memory"};
  Witness seen{inputs, {race.first.thread, race.second.thread}, {race.first.block, race.second.block}};
  for (size_t side = 0; const witness::Touch* touch : {&race.first, &race.second}) {
    const char* verb = kernel[touch->instruction].op == ir::Op::Atomic ? "atomically updates"
                       : touch->writes                                 ? "writes"
                                                                       : "reads";
    finding.locations.push_back(locate(kernel, kernel[touch->instruction].site,
                                       fmt::format("thread {} of block {} {} {} bytes at {:#x}", touch->thread,
                                                   seen.block_text(side++), verb, touch->bytes, touch->place.address)));
  }
  explain_link(kernel, race, language, finding);
  add_witness(std::move(seen), finding);
  return finding;
}

std::string describe_global_doubt(const ir::Kernel& kernel, const check::Ordering& ordering) {
  const ordering::Conflict& conflict = ordering.conflict;
  const std::string first = access_noun(kernel[conflict.first]), second = access_noun(kernel[conflict.second]);
  const std::string other =
      conflict.first == conflict.second
          ? "itself"
          : fmt::format("the {} of {}", second, locate(kernel, kernel[conflict.second].site).line_text());
  if (conflict.kind == ordering::Conflict::Kind::MissingFence)
    return fmt::format(
        "a {} may meet {}, and one of them is non-coherent or goes through the async proxy with no fence", first,
        other);
  return fmt::format("this {} may meet {} in {}{}", first, other,
                     ordering.is_between_blocks ? "another block" : "another thread of the block",
                     conflict.data_dependent ? ", since an address comes from loaded data" : "");
}

Finding describe_dependence(const ir::Kernel& kernel, const check::Dependence& dependence,
                            const std::optional<witness::Inputs>& inputs) {
  const auto& [access, pointer, is_non_coherent, overwrites] = dependence.access;
  const std::string name = ir::parameter_name(kernel, {pointer.first, std::max<int64_t>(pointer.second, 0), 64}),
                    noun = access_noun(kernel[access]);
  Finding finding{
      "dependent-launch",
      is_non_coherent ? fmt::format("`{}` is read by a non-coherent load, though the grid before writes it", name)
                      : fmt::format("`{}` {} be {} while the grid before is still {} it", name, inputs ? "can" : "may",
                                    overwrites ? "overwritten" : "used", overwrites ? "reading" : "writing"),
      {locate(kernel, kernel[access].site,
              is_non_coherent ? "this " + noun : fmt::format("this {} follows no `griddepcontrol.wait`", noun))}};
  finding.help =
      is_non_coherent
          ? "such a load may be moved above the wait; drop `__ldg`, or `__restrict__` from the `const` pointer"
          : "call `cudaGridDependencySynchronize()` before it, in every role that uses the data";
  inputs&& dependence.thread ? add_witness({*inputs, {*dependence.thread, *dependence.thread}}, finding)
                             : void(finding.notes.emplace_back(kUndecided));
  return finding;
}

}  // namespace syncprove::diagnose
