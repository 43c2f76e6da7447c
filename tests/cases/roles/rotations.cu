// Rings whose rotations are one state, and faults that show at only one place in the ring or in one lap.
// block: 96
// arch: sm_90a
// flags: --assume 'steps >= 1'
#include "hopper.cuh"

constexpr int kSlots = 7;

struct Place {
  int slot = 0, phase = 0;

  __device__ void step(int slots = kSlots) {
    if (++slot == slots) slot = 0, phase ^= 1;
  }
};

enum class Fault { kNone, kOneSlotReleasedEarly, kEarlyInOddLaps, kReadsNextSlot, kLastSlotsOverlap, kLapNotCounted };

template <Fault fault>
__device__ __forceinline__ void stream(const int* in, int* out, int steps) {
  __shared__ __align__(128) int slots[kSlots * 32];
  __shared__ Mbarrier full[kSlots], empty[kSlots];
  if (threadIdx.x < kSlots) init(&full[threadIdx.x], 1), init(&empty[threadIdx.x], 32);
  __syncthreads();
  const auto start_of = [](int slot) { return slot * 32 - (fault == Fault::kLastSlotsOverlap && slot == 6 ? 4 : 0); };
  Place at;
  if (threadIdx.x == 64) {
#pragma unroll 1
    for (; steps > 0; --steps, at.step()) {
      wait(&empty[at.slot], at.phase ^ 1);
      arrive_expecting(&full[at.slot], 128);
      bulk_load(shared_address(slots + start_of(at.slot)), in, 128, &full[at.slot]);
    }
  } else if (threadIdx.x < 32) {
    int sum = 0;
#pragma unroll 1
    for (; steps > 0; --steps, at.step()) {
      wait(&full[at.slot], fault == Fault::kLapNotCounted && at.slot == 5 ? 0 : at.phase);
      const bool is_early =
          (fault == Fault::kOneSlotReleasedEarly && at.slot == 4) || (fault == Fault::kEarlyInOddLaps && at.phase == 1);
      if (is_early) arrive(&empty[at.slot]);
      sum += slots[start_of(fault == Fault::kReadsNextSlot ? (at.slot + 1) % kSlots : at.slot) + threadIdx.x];
      proxy_fence();
      if (!is_early) arrive(&empty[at.slot]);
    }
    out[threadIdx.x] = sum;
  }
}

extern "C" __global__ void goes_round(const int* in, int* out, int steps) { stream<Fault::kNone>(in, out, steps); }

// verdict: faulty
extern "C" __global__ void releases_one_slot_early(const int* in, int* out, int steps) {
  stream<Fault::kOneSlotReleasedEarly>(in, out, steps);  // <- error race
}

// verdict: faulty
extern "C" __global__ void releases_early_in_odd_laps(const int* in, int* out, int steps) {
  stream<Fault::kEarlyInOddLaps>(in, out, steps);  // <- error race
}

// verdict: faulty
extern "C" __global__ void reads_the_next_slot(const int* in, int* out, int steps) {
  stream<Fault::kReadsNextSlot>(in, out, steps);  // <- error race
}

// verdict: faulty
extern "C" __global__ void last_slots_overlap(const int* in, int* out, int steps) {
  stream<Fault::kLastSlotsOverlap>(in, out, steps);  // <- error race, error async-hazard
}

// verdict: faulty
extern "C" __global__ void one_slot_keeps_its_parity(const int* in, int* out, int steps) {
  stream<Fault::kLapNotCounted>(in, out, steps);  // <- error deadlock
}

// Three rings of unlike lengths have 7 * 5 * 3 * 2 places between them. The consumer carries its addresses.
extern "C" __global__ void three_rings(const int* in, int* out, int steps) {
  constexpr int kLengths[] = {7, 5, 3};
  __shared__ __align__(128) int slots[3][kSlots][32];
  __shared__ Mbarrier full[3][kSlots], empty[3][kSlots];
  if (threadIdx.x < 3 * kSlots) init(&full[0][threadIdx.x], 1), init(&empty[0][threadIdx.x], 32);
  __syncthreads();
  Place at[3];
  if (threadIdx.x == 64) {
#pragma unroll 1
    for (; steps > 0; --steps) {
#pragma unroll
      for (int ring = 0; ring < 3; ++ring) {
        const int slot = at[ring].slot;
        wait(&empty[ring][slot], at[ring].phase ^ 1);
        arrive_expecting(&full[ring][slot], 128);
        bulk_load(shared_address(slots[ring][slot]), in, 128, &full[ring][slot]);
        at[ring].step(kLengths[ring]);
      }
    }
  } else if (threadIdx.x < 32) {
    int sum = 0, offsets[3] = {};
#pragma unroll 1
    for (; steps > 0; --steps) {
#pragma unroll
      for (int ring = 0; ring < 3; ++ring) {
        wait(&full[ring][at[ring].slot], at[ring].phase);
        sum += slots[ring][0][offsets[ring] + threadIdx.x];
        proxy_fence();
        arrive(&empty[ring][at[ring].slot]);
        at[ring].step(kLengths[ring]);
        offsets[ring] = at[ring].slot * 32;
        asm volatile("" : "+r"(offsets[ring]));
      }
    }
    out[threadIdx.x] = sum;
  }
}
