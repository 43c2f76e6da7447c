// Puts single obligations into words. Their severity is not for these functions to say.
#pragma once

#include "check/confirm.h"
#include "check/obligation.h"
#include "diagnose/findings.h"
#include "diagnose/language.h"

namespace syncprove::diagnose {

/// The note on a suspicion.
inline constexpr const char* kUndecided = "this could be neither excluded nor shown on concrete values";

// describe_conflict.cpp
Finding describe_conflict(const ir::Kernel& kernel, const check::Obligation& obligation, Language language);

// describe_barriers.cpp
/// Any problem but NotModelled, which is a reason and not a finding.
Finding describe_problem(const ir::Kernel& kernel, const values::Problem& problem, bool is_certain);
Finding describe_barrier_fault(const ir::Kernel& kernel, const witness::Inputs& inputs,
                               const witness::BarrierFault& fault, Language language);

// describe_global.cpp
Finding describe_race_of_blocks(const ir::Kernel& kernel, const witness::Race& race, const witness::Inputs& inputs,
                                Language language);
/// Why a pair of accesses is not proved, without its place.
std::string describe_global_doubt(const ir::Kernel& kernel, const check::Ordering& ordering);
Finding describe_dependence(const ir::Kernel& kernel, const check::Dependence& dependence,
                            const std::optional<witness::Inputs>& inputs);

// describe_memory.cpp
Finding describe_overrun(const ir::Kernel& kernel, const check::Bounds& bounds,
                         const std::optional<witness::Inputs>& inputs);
Finding describe_unwritten_read(const ir::Kernel& kernel, const check::Initialisation& read,
                                const witness::Inputs& inputs);

// describe_roles.cpp
Finding describe_protocol_fault(const ir::Kernel& kernel, const witness::Inputs& inputs,
                                const witness::ProtocolFault& fault);
Finding describe_slip(const ir::Kernel& kernel, const ordering::Slip& slip);
Finding describe_warpgroup_wait(std::vector<Location> locations);
/// The kernel is proved if elections choose the lowest lane, but not this one; or no other was tried.
Finding describe_elected_lane(const ir::Kernel& kernel, std::optional<unsigned> lane);
Finding describe_role_problem(const ir::Kernel& kernel, const values::Problem& problem);
Finding describe_missing_fence(const ir::Kernel& kernel, const ordering::Conflict& conflict,
                               const std::optional<check::Evidence>& evidence);

/// Who touches what.
std::string touch_label(const ir::Kernel& kernel, const witness::Touch& touch);

/// Once the finding has its locations. Its note names only the arguments that bear on them.
void add_witness(Witness witness, Finding& finding);
/// Adds those of the witness's arguments that matter to its note. It takes time linear in the kernel.
void name_arguments(const ir::Kernel& kernel, Finding& finding);

/// "read", "write", "copy" and so on.
std::string access_noun(const ir::Instruction& instruction);

/// The shared variable that an access names, as "`tile`"; else "shared memory" or "global memory".
std::string object_text(const ir::Kernel& kernel, ir::ValueId access, ir::Space space);

}  // namespace syncprove::diagnose
