// What `syncprove run` adds to a launch. Run it with and without, on a GPU; docs/launches.md has the figures.
#include <algorithm>
#include <chrono>
#include <cstdio>

__global__ void spin(long long cycles, int step, int* last_step) {
  for (const long long start = clock64(); clock64() - start < cycles;) {
  }
  *last_step = step;
}

int main() {
  constexpr int kLaunches = 20'000, kRounds = 7;
  int* last_step = nullptr;
  if (cudaMalloc(&last_step, sizeof(int)) != cudaSuccess) return 1;
  for (const long long cycles : {0, 4'000, 20'000}) {
    for (const bool varies : {false, true}) {
      std::chrono::duration<double, std::micro> best = std::chrono::hours(1);
      for (int round = 0; round < kRounds; ++round) {
        const auto start = std::chrono::steady_clock::now();
        for (int i = 0; i < kLaunches; ++i) spin<<<1, 32>>>(cycles, varies ? round * kLaunches + i : 0, last_step);
        if (cudaDeviceSynchronize() != cudaSuccess) return 1;
        best = std::min<decltype(best)>(best, std::chrono::steady_clock::now() - start);
      }
      std::printf("%5lld cycles, %s arguments: %.2f us a launch\n", cycles, varies ? "changing" : "the same",
                  best.count() / kLaunches);
    }
  }
}
