#pragma once

#include "diagnose/findings.h"
#include "edit/planner.h"
#include "edit/role_map.h"
#include "witness/pipeline_trace.h"

namespace syncprove::edit {

/// The verdict on one barrier or wait.
struct SyncNote {
  /// The last is only for an edit, whose `kind` then says nothing.
  enum class Status : uint8_t { Needed, Redundant, Narrowable, TooStrict, Unknown, AddedFence };
  ir::SyncPoint::Kind kind = ir::SyncPoint::Kind::Barrier;
  Status status = Status::Unknown;
  diagnose::Location location;
  std::string reason;
  std::vector<diagnose::Location> accesses;  ///< The pair that needs it
  uint32_t count = 0;                        ///< Of a wait, as written
  uint32_t loosest_count = 0;
  std::string meaning;  ///< Of a wait, in plain words
};

/// One change of `-O2`, or one that it held back from.
struct Restructuring {
  std::string_view kind;
  diagnose::Location location;
  std::string reason;
  bool is_made = true;
};

struct Timeline {
  witness::PipelineTrace trace;
  std::vector<diagnose::Location> waits;  ///< By step; the prologue's is empty
};

struct Explanation {
  std::vector<SyncNote> notes;  ///< Each judges its barrier or wait alone, with all others in place
  std::optional<Timeline> timeline;
  std::optional<RoleMap> roles;
  std::string summary;  ///< What can be edited together
};

/// On the basis that `opt` would take.
Explanation explain(const check::Result& result);

Explanation explain(const check::Result& result, const check::EditBasis& basis);

/// One note for each edit of a plan, saying why it is safe.
std::vector<SyncNote> describe_edits(const ir::Kernel& kernel, const Plan& plan);

}  // namespace syncprove::edit
