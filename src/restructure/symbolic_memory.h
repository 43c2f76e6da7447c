// Shared memory with a term in each word.
#pragma once

#include <map>
#include <string>

#include "restructure/terms.h"

namespace syncprove::restructure {

/// The words of each shared variable, by name.
using Extents = std::map<std::string, size_t>;

class SymbolicMemory {
 public:
  using Array = std::vector<Term>;

  /// An access at an unknown place stays within `reach`. A version with a second buffer has more `room`.
  SymbolicMemory(Terms& terms, Extents reach, const Extents& room);

  /// Null if it has no such bytes.
  Array* find(const std::string& variable, uint64_t bytes);

  /// These take 1, 2 or 4 bytes of one word.
  Term read(const Array& array, uint32_t offset, unsigned bytes, Condition known);
  void write(Array& array, uint32_t offset, unsigned bytes, Term value, Condition when);

  /// A hash of all that a read at an unknown place may see.
  uint64_t digest(Condition known);
  /// A write at an unknown place, which `cause` tells from any other.
  void scramble(uint64_t cause, Condition when);

  /// For a caller that is going to change them.
  std::vector<Term*> words();
  void note_change() { digests_.clear(); }

 private:
  Terms& terms_;
  const Extents reach_;
  std::map<std::string, Array> arrays_;
  std::map<Condition, uint64_t> digests_;
};

}  // namespace syncprove::restructure
