// What a report says only once. A template is often instantiated many times, and each kernel built for several targets.
#pragma once

#include <span>

#include "report/entry.h"

namespace syncprove::report {

/// The same for the findings that one edit to the source would mend. In brief, one warning also stands for a kernel's
/// others like it, where there is no source to tell them apart.
std::string cause_of(const Entry& entry, size_t finding, bool is_brief = false);

/// The same for the instantiations of one kernel that are unproved for one reason.
std::string doubt_of(const Entry& entry);

/// Those that differ only in their kernel, or only in their target.
struct UncheckedGroup {
  std::string file;
  std::set<std::string> targets;
  std::vector<std::string> kernels;  ///< Demangled
  std::string reason;
  bool is_accepted = false;

  /// "libfoo.so (sm_80, sm_90), 12 kernels".
  std::string subject() const;
};

std::vector<UncheckedGroup> group_unchecked(std::span<const Unchecked> unchecked);

}  // namespace syncprove::report
