#include "restructure/symbolic_memory.h"

namespace syncprove::restructure {

SymbolicMemory::SymbolicMemory(Terms& terms, Extents reach, const Extents& room)
    : terms_(terms), reach_(std::move(reach)) {
  for (const Extents* extents : {&reach_, &room}) {
    for (const auto& [name, words] : *extents) {
      const uint64_t seed = combine(0, name);
      for (Array& array = arrays_[name]; array.size() < words;) array.push_back(term_for(combine(seed, array.size())));
    }
  }
}

SymbolicMemory::Array* SymbolicMemory::find(const std::string& variable, uint64_t bytes) {
  const auto found = arrays_.find(variable);
  return found != arrays_.end() && bytes <= found->second.size() * kWordBytes ? &found->second : nullptr;
}

Term SymbolicMemory::read(const Array& array, uint32_t offset, unsigned bytes, Condition known) {
  return terms_.under(terms_.part(array[offset / kWordBytes], offset % kWordBytes, bytes), known);
}

void SymbolicMemory::write(Array& array, uint32_t offset, unsigned bytes, Term value, Condition when) {
  Term& word = array[offset / kWordBytes];
  word = terms_.with_part(word, offset % kWordBytes, bytes,
                          terms_.choose(when, value, terms_.part(word, offset % kWordBytes, bytes)));
  note_change();
}

uint64_t SymbolicMemory::digest(Condition known) {
  const auto [entry, is_new] = digests_.try_emplace(known);
  for (auto reach = reach_.begin(); is_new && reach != reach_.end(); ++reach) {
    const Array& array = arrays_.at(reach->first);
    for (size_t i = 0; i < reach->second; ++i) entry->second = combine(entry->second, terms_.under(array[i], known));
  }
  return entry->second;
}

void SymbolicMemory::scramble(uint64_t cause, Condition when) {
  uint64_t hash = combine(digest(when), cause);
  for (const auto& [name, words] : reach_) {
    Array& array = arrays_.at(name);
    for (size_t i = 0; i < words; ++i) array[i] = terms_.choose(when, term_for(hash = combine(hash, i)), array[i]);
  }
  note_change();
}

std::vector<Term*> SymbolicMemory::words() {
  std::vector<Term*> all;
  for (auto& [name, array] : arrays_) {
    for (Term& word : array) all.push_back(&word);
  }
  return all;
}

}  // namespace syncprove::restructure
