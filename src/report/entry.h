#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "edit/explanation.h"

namespace syncprove::report {

/// All that is to be said about one kernel.
struct Entry {
  check::KernelReport kernel;
  std::optional<edit::Explanation> explanation;      ///< From `explain`
  std::optional<std::vector<edit::SyncNote>> edits;  ///< From `opt` or `fix`
  std::string edit_remark;                           ///< Why `opt` held back, or what the edits pin
  std::shared_ptr<const std::string> input;          ///< The text to quote where there is no source
};

std::string_view name_of(check::Verdict verdict);
std::string_view name_of(check::Severity severity);
std::string_view name_of(edit::SyncNote::Status status);
std::string_view name_of(ir::SyncPoint::Kind kind);
/// "removed", "narrowed", "loosened", "added" or "tightened".
std::string_view action_of(const edit::SyncNote& edit);

}  // namespace syncprove::report
