// Finds the store that a load from shared memory reads.
//
// Accesses that are in no conflict happen in the order of the event graph. So if such a load and such a store are the
// last pair to touch some bytes on every path, the load gives the stored value, in the program and in any edit of it.
#pragma once

#include <map>
#include <optional>

#include "domain/algebra.h"
#include "values/transfers.h"

namespace syncprove::ordering {

/// A value as one thread holds it.
struct Held {
  domain::Value value;
  unsigned lane;

  bool operator==(const Held&) const = default;
};

class Forwarding {
 public:
  /// `in_conflict` is by instruction.
  Forwarding(const ir::Kernel& kernel, const values::EventGraph& graph, const values::Transfers& transfers,
             domain::Algebra& algebra, std::vector<bool> in_conflict);

  /// A value whose low 32 bits are those that the thread loads, if the definition is of such a load.
  std::optional<Held> source_of(const values::Definition& load, unsigned lane);
  uint64_t work() const { return work_; }

 private:
  /// Four bytes at a known distance from unknown terms that all threads share.
  struct Word {
    const values::Access& load;
    int64_t offset;
  };
  enum class Effect : uint8_t { None, Defines, Obscures };

  std::optional<Held> search(values::EventId load, const Word& word);
  Effect effect_of(values::EventId id, const Word& word, Held& stored);

  const ir::Kernel& kernel_;
  const std::vector<values::Event>& events_;
  const values::Transfers& transfers_;
  domain::Algebra& algebra_;
  std::vector<bool> in_conflict_;
  std::vector<std::vector<values::EventId>> previous_;
  std::map<std::pair<values::EventId, int64_t>, std::optional<Held>> known_;
  uint64_t work_ = 0;
};

}  // namespace syncprove::ordering
