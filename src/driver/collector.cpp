#include "driver/collector.h"

#include "project/cache.h"
#include "support/error.h"

namespace syncprove::driver {

Collector::Collector(const Inputs& inputs, const Settings& settings, const Listener& listener,
                     const std::vector<Input>& found)
    : inputs_(inputs),
      settings_(settings),
      listener_(listener),
      is_one_named_file_(found.size() == 1 && !found[0].was_found && found[0].kind != Input::Kind::Binary &&
                         !inputs.shard),
      report_{.shard = inputs.shard},
      silencer_(settings),
      assumptions_(settings.launch) {
  for (const Input& input : found) silencer_.read_baseline(*input.config);
  if (!report_.shard) return;
  // Folders differ from one machine to the next.
  std::string names;
  for (const Input& input : found) names += std::filesystem::path(input.path).filename().string() + "/";
  report_.shard->inputs = project::digest({names, inputs.kernel_pattern});
}

void Collector::begin_module(const Module& module, bool has_only_kernel) {
  silencer_.read_comments(module.program.module());
  tables_.add(module.origin.config);
  has_one_kernel_ = has_only_kernel;
}

Collector::Slot& Collector::reserve(const Job& job) {
  tables_.note_use(job);
  record_use_.note(job);
  return slots_.emplace_back(Slot{job.origin->config, job.options});
}

void Collector::add_unchecked(std::vector<report::Unchecked> unchecked, std::shared_ptr<const project::Config> config) {
  if (!unchecked.empty()) slots_.push_back({.config = std::move(config), .unchecked = std::move(unchecked)});
  advance();
}

void Collector::advance() {
  for (; !slots_.empty() && slots_.front().is_filled(); slots_.pop_front()) {
    Slot& slot = slots_.front();
    if (slot.checked) {
      assumptions_.add(slot.options, *slot.checked);
      silencer_.silence(report_.entries.emplace_back(std::move(slot.checked->entry)), *slot.config);
    }
    for (report::Unchecked& one : slot.unchecked)
      silencer_.accept(report_.unchecked.emplace_back(std::move(one)), *slot.config);
    // Nothing is passed on while the run may yet turn out to be refused, or its findings to be accepted.
    const bool may_be_refused = (is_one_named_file_ && report_.entries.empty()) || !assumptions_.complaint().empty();
    if (!may_be_refused && settings_.new_baseline.empty()) pass_on();
  }
}

void Collector::pass_on() {
  while (entries_passed_ < report_.entries.size())
    listener_.kernel(report_.entries[entries_passed_++], has_one_kernel_);
  if (unchecked_passed_ < report_.unchecked.size())
    listener_.unchecked(std::span(report_.unchecked).subspan(unchecked_passed_));
  unchecked_passed_ = report_.unchecked.size();
}

report::Report Collector::finish() {
  const bool is_part = inputs_.is_one_of_many || inputs_.shard;
  if (report_.entries.empty() && report_.unchecked.empty() && !is_part)
    throw InputError(describe_lack_of_kernels(inputs_));
  if (report_.entries.empty() && is_one_named_file_ && !report_.is_complete())
    throw InputError(report_.unchecked[0].reason);
  if (const std::string complaint = assumptions_.complaint();
      !complaint.empty() && !is_part && !report_.entries.empty()) {
    // It may be meant for a kernel that could not be checked.
    if (report_.is_complete()) throw InputError(complaint);
    report_.remarks.push_back(complaint);
  }
  const bool saw_all = !is_part && inputs_.kernel_pattern.empty() && report_.unchecked.empty();
  silencer_.finish(report_, saw_all, !is_part);
  record_use_.remark(inputs_, report_.remarks);
  if (saw_all) tables_.remark(inputs_, report_.remarks);
  pass_on();
  return std::move(report_);
}

}  // namespace syncprove::driver
