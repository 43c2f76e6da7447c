// Makes a run's report. Results may arrive in any order; each is passed on as soon as all before it have been.
#pragma once

#include <deque>

#include "driver/record_use.h"
#include "driver/silence.h"
#include "driver/survey.h"
#include "driver/unused_tables.h"

namespace syncprove::driver {

class Collector {
 public:
  /// The place of one result.
  struct Slot {
    std::shared_ptr<const project::Config> config;
    check::Options options;
    std::optional<Checked> checked;
    std::vector<report::Unchecked> unchecked;

    bool is_filled() const { return checked || !unchecked.empty(); }
  };

  /// Throws InputError if a baseline cannot be read.
  Collector(const Inputs& inputs, const Settings& settings, const Listener& listener, const std::vector<Input>& found);

  /// Before the module's first kernel.
  void begin_module(const Module& module, bool has_only_kernel);
  /// The caller fills it in later, and then calls `advance`.
  Slot& reserve(const Job& job);
  void add_unchecked(std::vector<report::Unchecked> unchecked, std::shared_ptr<const project::Config> config);
  void advance();

  size_t kernels_done() const { return report_.entries.size(); }

  /// Once all slots are filled. Throws InputError.
  report::Report finish();

 private:
  void pass_on();

  const Inputs& inputs_;
  const Settings& settings_;
  const Listener& listener_;
  const bool is_one_named_file_;
  std::deque<Slot> slots_;
  report::Report report_;
  Silencer silencer_;
  UnusedTables tables_;
  RecordUse record_use_;
  AssumptionLedger assumptions_;
  size_t entries_passed_ = 0, unchecked_passed_ = 0;
  bool has_one_kernel_ = false;
};

}  // namespace syncprove::driver
