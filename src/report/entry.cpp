#include "report/entry.h"

namespace syncprove::report {

std::string_view name_of(check::Verdict verdict) {
  return std::array{"proved", "unproved", "faulty"}[static_cast<size_t>(verdict)];
}

std::string_view name_of(check::Severity severity) {
  return std::array{"note", "warning", "error"}[static_cast<size_t>(severity)];
}

std::string_view name_of(edit::SyncNote::Status status) {
  return std::array{"needed", "redundant", "narrowable", "too-strict", "unknown"}[static_cast<size_t>(status)];
}

std::string_view name_of(ir::SyncPoint::Kind kind) { return kind == ir::SyncPoint::Kind::Barrier ? "barrier" : "wait"; }

std::string_view action_of(const edit::SyncNote& edit) {
  if (edit.status == edit::SyncNote::Status::Needed) return edit.loosest_count < edit.count ? "tightened" : "added";
  return edit.kind == ir::SyncPoint::Kind::Wait              ? "loosened"
         : edit.status == edit::SyncNote::Status::Narrowable ? "narrowed"
                                                             : "removed";
}

}  // namespace syncprove::report
