// Shows that no two threads of a grid race in global memory, or lists the pairs for which that is not shown.
#pragma once

#include <memory>

#include "global/translator.h"
#include "ordering/conflicts.h"

namespace syncprove::global {

/// Which runs show that a suspected race is real. Almost every kernel races if its arguments do not fit together.
enum class Proof : uint8_t {
  None,
  SameThreads,  ///< Two with unrelated arguments, in which the same two threads collide
  AnyLayout,    ///< Any that meets the conditions
};

struct Suspect {
  ordering::Conflict conflict;
  bool is_between_blocks = false;
  Proof proof = Proof::None;
};

struct Races {
  std::vector<Suspect> suspects;
  std::vector<values::Problem> problems;
  std::set<values::Reliance> reliances;
  /// All else that is found holds only under these, which `--assume` takes.
  std::vector<std::string> conditions;
  bool rests_on_order = false;  ///< Of the threads of a block, and so on the property `shared`
  bool rests_on_protocols = false;
  bool is_partial = false;  ///< The search ended early, so there may be more suspects
  uint64_t work = 0;

  bool is_clean() const { return suspects.empty() && problems.empty(); }
  bool rests_on_data() const { return !suspects.empty() && suspects[0].conflict.data_dependent; }
};

/// What the search for one block shape has taken as given. Those of other shapes mostly come to the same.
struct Precedent {
  size_t outright = 0;  ///< The first buffers, which need nothing
  Multiples sizes;
  bool divides = false;
  std::vector<std::string> conditions;  ///< That say so
  bool is_clean = false;
};

/// What the searches for one kernel's shapes leave to each other.
class Memory {
 public:
  /// For the next attempt, which ends the use of them by the last.
  Polynomials& fresh_polynomials(uint64_t work_limit);

  std::optional<Precedent> precedent;

 private:
  std::unique_ptr<Polynomials> polynomials_;
};

struct Aim {
  bool may_require = true;   ///< It looks for conditions on the launch, if it needs any
  bool seeks_faults = true;  ///< Otherwise it ends as soon as there can be no proof
};

Races find_races(const Source& source, ordering::Walker& walker, Aim aim, Memory& memory);

}  // namespace syncprove::global
