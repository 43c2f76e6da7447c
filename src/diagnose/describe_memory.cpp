// Faults of single accesses.
#include <fmt/core.h>

#include "diagnose/describe.h"

namespace syncprove::diagnose {

Finding describe_overrun(const ir::Kernel& kernel, const check::Bounds& bounds,
                         const std::optional<witness::Inputs>& inputs) {
  const values::Problem& problem = bounds.problem;
  const std::string label = bounds.overrun
                                ? fmt::format("this {} leaves it in thread {}",
                                              access_noun(kernel[bounds.overrun->instruction]), bounds.overrun->thread)
                                : "in this access";
  Finding finding{"out-of-bounds", problem.reason, {locate(kernel, problem.sites[0], label)}};
  if (problem.hangs_on_data) finding.notes.emplace_back("whether it happens depends on loaded data");
  finding.help = "check the array's size, the block shape and the bound on the index";
  if (bounds.overrun && inputs) add_witness({*inputs, {bounds.overrun->thread, bounds.overrun->thread}}, finding);
  return finding;
}

Finding describe_unwritten_read(const ir::Kernel& kernel, const check::Initialisation& read,
                                const witness::Inputs& inputs) {
  const std::string object = object_text(kernel, read.read, ir::Space::Shared);
  const unsigned thread = read.result.thread;
  Finding finding{
      "uninitialised-read",
      fmt::format("a word of {} that no thread has written reaches a result", object),
      {locate(kernel, kernel[read.read].site, fmt::format("this {} takes it", access_noun(kernel[read.read]))),
       locate(kernel, kernel[read.result.store].site, fmt::format("thread {} writes what comes of it", thread))},
      {"shared memory starts out holding what an earlier block left there"},
      "write every word that is read, also in the threads that have no data"};
  if (object.starts_with('`')) finding.variable = object.substr(1, object.size() - 2);
  add_witness({inputs, {thread, thread}}, finding);
  return finding;
}

}  // namespace syncprove::diagnose
