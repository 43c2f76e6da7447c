// Puts the analysis's conflicts and problems into words.
#pragma once

#include "check/confirm.h"
#include "check/findings.h"

namespace syncprove::check {

/// Nothing for a global conflict that no run has shown.
std::optional<Finding> describe_conflict(const Subject& subject, const ordering::Conflict& conflict,
                                         const std::optional<Evidence>& evidence);

/// Any problem but NotModelled, which is a reason and not a finding.
Finding describe_problem(const Subject& subject, const values::Problem& problem);

Finding describe_barrier_fault(const Subject& subject, const witness::Inputs& inputs,
                               const witness::BarrierFault& fault);

// describe_roles.cpp
Finding describe_protocol_fault(const ir::Kernel& kernel, const witness::Inputs& inputs,
                                const witness::ProtocolFault& fault);
Finding describe_slip(const ir::Kernel& kernel, const ordering::Slip& slip, bool needs_only_trust);
Finding describe_warpgroup_wait(std::vector<Location> locations);
/// The kernel is proved if elections choose the lowest lane, but not this one; or no other was tried.
Finding describe_elected_lane(const ir::Kernel& kernel, std::optional<unsigned> lane);
Finding describe_role_problem(const ir::Kernel& kernel, const values::Problem& problem);
Finding describe_missing_fence(const ir::Kernel& kernel, const ordering::Conflict& conflict,
                               const std::optional<Evidence>& evidence);

/// Who touches what.
std::string touch_label(const ir::Kernel& kernel, const witness::Touch& touch);

void add_witness(const ir::Kernel& kernel, Witness witness, Finding& finding);

/// "read", "write", "copy" and so on.
std::string access_noun(const ir::Instruction& instruction);

/// The shared variable that an access names, as "`tile`"; else "shared memory" or "global memory".
std::string object_text(const ir::Kernel& kernel, ir::ValueId access, ir::Space space);

}  // namespace syncprove::check
