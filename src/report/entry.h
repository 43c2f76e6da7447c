#pragma once

#include <optional>
#include <string_view>

#include "edit/explanation.h"
#include "report/footprint.h"
#include "report/machine_view.h"

namespace syncprove::report {

/// Why a finding does not fail the run.
struct Silence {
  enum class By : uint8_t { Comment, Baseline };
  By by = By::Comment;
  std::string reason;

  std::string text() const { return by == By::Comment ? "by a comment: " + reason : "by the baseline"; }
};

/// All that is to be said about one kernel.
struct Entry {
  diagnose::KernelReport kernel;
  std::optional<edit::Explanation> explanation;      ///< From `explain`
  std::optional<std::vector<edit::SyncNote>> edits;  ///< From `opt` or `fix`
  std::string edit_remark;                           ///< Why `opt` held back, or what the edits pin
  std::map<uint32_t, std::string> input_lines;       ///< By number, to quote where there is no source
  std::string target;                                ///< `sm_80`; empty for MLIR
  diagnose::Location definition;
  std::map<size_t, Footprint> footprints;  ///< By finding, for pictures
  std::map<size_t, Silence> silenced;      ///< By finding
  std::string dump;                        ///< From `--dump` and `--stats`
  bool doubts_accepted = false;            ///< The baseline knows of its other doubts

  std::optional<std::vector<edit::Restructuring>> restructurings;  ///< From `opt -O2`
  std::optional<uint64_t> dynamic_shared_bytes;                    ///< If `opt -O2` needs more than the launch had
  std::optional<MachineView> machine_code;                         ///< From `explain --sass`

  /// Keeps the lines round each of its locations, so that the input itself can be let go.
  void keep_lines_of(std::string_view input);
  /// Whether it is unproved for a reason other than its findings.
  bool has_other_doubts() const;
  /// Whether it has an error, or with `strict` any finding or doubt, that nobody has accepted.
  bool fails(bool strict) const;
};

/// Something that has no verdict. The fields that are not known are empty.
struct Unchecked {
  std::string file;
  std::string target;
  std::string kernel;  ///< Its symbol
  std::string reason;
  bool is_accepted = false;  ///< By the baseline or by `exclude`
};

/// One of `count` runs that share their inputs out, counted from 1.
struct Shard {
  unsigned index = 1;
  unsigned count = 1;
  std::string inputs{};  ///< A digest of what was shared out
};

/// Every selected kernel of a run is either among its entries or covered by one of the unchecked.
struct Report {
  std::vector<Entry> entries;
  std::vector<Unchecked> unchecked;
  std::vector<std::string> remarks;  ///< On the run's settings, such as a comment that silences nothing
  std::optional<Shard> shard;

  /// Whether all that is unchecked has been accepted.
  bool is_complete() const;
};

inline constexpr std::string_view kLooseFamily = "the shapes that it is proved for were chosen by what fits its arrays";
inline constexpr size_t kMaxShapesInLine = 3;

/// How far from a location the input's lines are kept.
inline constexpr uint32_t kContextLines = 4;

std::string_view name_of(check::Verdict verdict);
/// "shared: proved, global: unproved".
std::string properties_text(const diagnose::KernelReport& kernel);
/// Why each property is unproved, and the conditions that would prove them.
std::vector<std::string> reasons_of(const diagnose::KernelReport& kernel);
std::string_view name_of(diagnose::Severity severity);
std::string_view name_of(edit::SyncNote::Status status);
std::string_view name_of(ir::SyncPoint::Kind kind);
/// "barrier", "wait" or "fence".
std::string_view kind_of(const edit::SyncNote& edit);
/// "removed", "narrowed", "loosened", "added" or "tightened".
std::string_view action_of(const edit::SyncNote& edit);

}  // namespace syncprove::report
