// The words for roles and rings that all formats share.
#pragma once

#include "edit/role_map.h"

namespace syncprove::report {

inline constexpr size_t kMaxPlacesShown = 3;
inline constexpr const char* kPartialRoles = "as far as the kernel gets before it fails";

/// Consecutive threads of the block of one rank.
struct ThreadRun {
  unsigned rank = 0;
  unsigned first = 0;
  unsigned last = 0;
};

std::vector<ThreadRun> runs_of(const values::Threads& threads);

std::string_view name_of(edit::RoleMap::Action::Kind kind);
std::string_view name_of(values::Channel::Kind kind);

/// "A", "B" and so on.
std::string role_name(size_t role);
/// "A, C", or "nobody".
std::string party_text(const std::set<size_t>& roles);
/// "warps 4-11", "thread 0 of block 1".
std::string threads_text(const values::Threads& threads);
/// "thread 0 arrives at `full`". The threads are left out if they are the whole role.
std::string action_text(const edit::RoleMap& map, const edit::RoleMap::Role& role, const edit::RoleMap::Action& action);

/// Its variable if that holds nothing else; else "ring 2", "barrier 1" or "the cluster barrier".
std::string ring_name(const edit::RoleMap& map, size_t ring);
/// What to write in the boxes of its picture.
std::vector<std::string> slot_labels(const edit::RoleMap::Ring& ring);
/// "a phase takes 1 arrival and 128 bytes".
std::string phase_text(const edit::RoleMap::Ring& ring);

}  // namespace syncprove::report
