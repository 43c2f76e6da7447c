// Whether a race that a run shows is the kernel's fault, or that of the arguments and data that were made up for the
// run. It only decides what may become an error, so no proof rests on it.
#pragma once

#include "global/races.h"
#include "ir/access_patterns.h"

namespace syncprove::global {

class Plausibility {
 public:
  Plausibility(const Source& source, const ir::AccessPatterns& patterns, const values::Event& first,
               const values::Event& second)
      : source_(source), patterns_(patterns), first_(first), second_(second) {}

  /// Whether an address comes from data that is loaded from global memory.
  bool rests_on_data() const;
  /// With `has_layout`, each write is known to keep its own threads apart.
  Proof proof(bool between_blocks, bool has_layout, std::span<const values::EventId> buffer) const;

 private:
  std::set<const Atom*> parameters_in(Value value) const;
  bool differ_by_known_offsets(bool between_blocks) const;
  bool is_one_of_two_modes(std::span<const values::EventId> buffer) const;
  bool may_be_one_block() const;
  bool is_mere_guess(const values::Event& read, const values::Event& update) const;

  const Source& source_;
  const ir::AccessPatterns& patterns_;
  const values::Event& first_;
  const values::Event& second_;
};

}  // namespace syncprove::global
