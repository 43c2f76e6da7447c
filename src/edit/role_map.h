// Who does what in a kernel whose warps meet through mbarriers or named barriers, read off the event graph. Warps that
// wait at the same instructions are one role; barriers that the same code serves in turn are one ring. It is for people
// to read, and no verdict or edit rests on it.
#pragma once

#include "check/checker.h"
#include "diagnose/findings.h"

namespace syncprove::edit {

struct RoleMap {
  struct Action {
    enum class Kind : uint8_t {
      Init,
      Expect,  ///< Of bytes, with no arrival
      Arrive,
      Wait,
      Sync,  ///< Arrives and waits
      Read,
      Write,
      Copy,
      BulkLoad,
      BulkStore,
      Product,
      AwaitCopies,
      AwaitBulkStores,
      AwaitProducts,
      Commit,  ///< Arrives once its products are over
      TensorLoad,
      TensorStore,
      AwaitTensors,
    };
    static bool is_access(Kind kind) { return kind >= Kind::Read && kind <= Kind::Product; }

    Kind kind = Kind::Init;
    std::string variable;  ///< The shared one that it accesses, if known
    std::optional<size_t> ring;
    values::Threads threads;
    bool reaches_peers = false;
    /// One for each source line. Where a helper does nothing else, it is the line of the call.
    std::vector<diagnose::Location> locations;
  };

  struct Role {
    values::Threads threads;      ///< Whole warps
    std::vector<Action> actions;  ///< In the order in which they first happen
  };

  struct Ring {
    values::Channel::Kind kind = values::Channel::Kind::Mbarrier;
    std::string variable;           ///< That holds its mbarriers, if known
    std::set<int64_t> slots;        ///< The offsets of mbarriers, or the numbers of named barriers
    uint32_t count = 0;             ///< The arrivals that make a phase
    std::optional<uint32_t> bytes;  ///< The most that a phase expects; nothing if that is not a constant
    std::set<size_t> arriving;      ///< Roles
    std::set<size_t> waiting;
  };

  std::vector<Role> roles;  ///< By their first thread
  std::vector<Ring> rings;
  bool is_partial = false;  ///< Some run stops at a fault, and what would follow is missing
};

/// For the first launch that was followed to its end. Nothing if there is none, or the kernel has no ring.
std::optional<RoleMap> map_roles(const check::Result& result);

}  // namespace syncprove::edit
