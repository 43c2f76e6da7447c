// Seeded randomness that, unlike the standard distributions, is the same with every standard library.
#pragma once

#include <cstdint>
#include <initializer_list>

namespace syncprove::oracle {

/// Hashes two words with the SplitMix64 finalizer.
inline uint64_t mix(uint64_t a, uint64_t b) {
  uint64_t x = a + (b + 1) * 0x9e3779b97f4a7c15;
  x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
  x = (x ^ x >> 27) * 0x94d049bb133111eb;
  return x ^ x >> 31;
}

class Random {
 public:
  explicit Random(uint64_t seed) : seed_(mix(seed, 0)) {}

  uint64_t bits() { return mix(seed_, draws_++); }
  int below(size_t bound) { return static_cast<int>(bits() % bound); }
  int between(int low, int high) { return low + below(high - low + 1); }
  bool percent(int chance) { return below(100) < chance; }

  template <typename T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }

 private:
  uint64_t seed_;
  uint64_t draws_ = 0;
};

}  // namespace syncprove::oracle
