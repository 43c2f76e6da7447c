#pragma once

#include <cstdint>
#include <utility>
#include <vector>

namespace syncprove {

/// Finds objects that live elsewhere by a hash of their contents, with no need to build one in order to look it up.
template <class T>
class InternTable {
 public:
  /// Null if no object with this hash passes the test.
  template <class IsEqual>
  const T* find(uint64_t hash, IsEqual is_equal) const {
    for (size_t at = home(hash); slots_[at].object != nullptr; at = next(at)) {
      if (slots_[at].hash == hash && is_equal(*slots_[at].object)) return slots_[at].object;
    }
    return nullptr;
  }

  void insert(uint64_t hash, const T* object) {
    if (2 * ++count_ > slots_.size()) {
      for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(2 * slots_.size()))) {
        if (slot.object != nullptr) place(slot);
      }
    }
    place({hash, object});
  }

 private:
  struct Slot {
    uint64_t hash = 0;
    const T* object = nullptr;
  };

  size_t home(uint64_t hash) const { return hash * 0x9e3779b97f4a7c15 >> 32 & (slots_.size() - 1); }
  size_t next(size_t at) const { return (at + 1) & (slots_.size() - 1); }
  void place(Slot slot) {
    size_t at = home(slot.hash);
    while (slots_[at].object != nullptr) at = next(at);
    slots_[at] = slot;
  }

  std::vector<Slot> slots_ = std::vector<Slot>(64);  ///< A power of two of them, at most half in use
  size_t count_ = 0;
};

}  // namespace syncprove
