// Pipelines of each depth and length, whose steps combine copies that complete in different ways.
#include <numeric>
#include <syncprove/async_copy.cuh>

#include "support.cuh"

namespace {

using Barrier = cuda::barrier<cuda::thread_scope_block>;

constexpr int kThreads = 64;
constexpr int kWidth = 256;
constexpr int kMaxSteps = 9;
constexpr int kSourceSize = kMaxSteps * (kWidth + 1) + kWidth;

struct Slot {
  syncprove::Tile<unsigned char, 1, kWidth> tile;  // Moves one byte further off alignment with each step.
  alignas(16) unsigned char span[kWidth];          // Aligned: a bulk copy where there is one.
  int stored[kThreads];                            // Ordinary stores.
  Barrier barrier;
};

// Sensitive to the order of the values too.
__host__ __device__ unsigned mix(unsigned hash, unsigned value) { return hash * 31 + value; }

// Runs twice over one ring with no barrier between, which only a drained pipeline survives. Block x runs x steps.
template <class Team, int Stages, bool SplitReads>
__global__ void __launch_bounds__(kThreads) pipeline_kernel(const unsigned char* source, unsigned* hashes) {
  constexpr int kTeams = kThreads / Team::kSize;
#pragma nv_diag_suppress static_var_with_dynamic_init
  __shared__ Slot rings[kTeams][Stages];
  const Team team;
  auto& ring = rings[threadIdx.x / Team::kSize];
  if (team.rank() < Stages) init(&ring[team.rank()].barrier, Team::kSize);
  team.sync();

  unsigned hash = 0;
#pragma unroll 1
  for (int pass = 0; pass < 2; ++pass) {
    const auto produce = [&](int step, Slot& slot) {
      slot.stored[team.rank()] = step + pass;
      return syncprove::done(team) &
             syncprove::copy_tile(team, slot.tile, {source, 1, kSourceSize, 0}, {0, step * (kWidth + 1)}) &
             syncprove::copy<16>(team, slot.span, kWidth, source + step * kWidth, kWidth, slot.barrier);
    };
    const auto read = [&](int step, const Slot& slot) {
      hash = mix(mix(hash, step), slot.stored[Team::kSize - 1 - team.rank()]);
#pragma unroll 1
      for (int i = 0; i < kWidth; ++i) hash = mix(mix(hash, slot.tile(0, i)), slot.span[i]);
    };
    if constexpr (SplitReads) {
      // Reads as late as an asynchronous reader may.
      int begun_step;
      const Slot* begun_slot;
      syncprove::run_pipeline(
          team, ring, blockIdx.x, produce, [&](int step, const Slot& slot) { begun_step = step, begun_slot = &slot; },
          [&] { read(begun_step, *begun_slot); });
    } else {
      syncprove::run_pipeline(team, ring, blockIdx.x, produce, read);
    }
  }
  hashes[blockIdx.x * kThreads + threadIdx.x] = hash;
}

template <class Team, int Stages, bool SplitReads = false>
bool pipeline_is_right() {
  std::vector<unsigned char> source(kSourceSize);
  for (int i = 0; i < kSourceSize; ++i) source[i] = i % 251;
  const support::DeviceArray<unsigned char> device_source(source);
  const support::DeviceArray<unsigned> hashes((kMaxSteps + 1) * kThreads);
  pipeline_kernel<Team, Stages, SplitReads><<<kMaxSteps + 1, kThreads>>>(device_source.data(), hashes.data());

  std::vector<unsigned> expected;
  for (int steps = 0; steps <= kMaxSteps; ++steps) {
    unsigned hash = 0;
    for (int turn = 0; turn < 2 * steps; ++turn) {
      const int step = turn % steps;
      hash = mix(mix(hash, step), step + turn / steps);
      for (int i = 0; i < kWidth; ++i)
        hash = mix(mix(hash, source[step * (kWidth + 1) + i]), source[step * kWidth + i]);
    }
    expected.insert(expected.end(), kThreads, hash);
  }
  return hashes.download() == expected;
}

// The first warp copies and only arrives; the second reads. The three copies signal another barrier, none, and
// the one that it arrives on. Block x starts x bytes off alignment.
__global__ void __launch_bounds__(kThreads) handover_kernel(const unsigned char* source, unsigned char* out) {
#pragma nv_diag_suppress static_var_with_dynamic_init
  __shared__ Barrier own, full;
  __shared__ alignas(16) unsigned char data[3 * kWidth];
  if (threadIdx.x == 0) {
    init(&own, 32);
    init(&full, kThreads);
  }
  __syncthreads();
  if (threadIdx.x < 32) {
    const syncprove::Warp warp;
    source += blockIdx.x;
    auto copying = syncprove::copy(warp, data, kWidth, source, kWidth, own) &
                   syncprove::copy(warp, data + kWidth, kWidth, source + kWidth, kWidth) &
                   syncprove::copy(warp, data + 2 * kWidth, kWidth, source + 2 * kWidth, kWidth, full);
    full.wait(std::move(copying).arrive_on(full));
  } else {
    full.arrive_and_wait();
    for (int i = threadIdx.x - 32; i < 3 * kWidth; i += 32) out[blockIdx.x * 3 * kWidth + i] = data[i];
  }
}

bool handover_is_right() {
  std::vector<unsigned char> source(3 * kWidth + 15), expected;
  for (std::size_t i = 0; i < source.size(); ++i) source[i] = i % 251;
  for (int offset = 0; offset < 16; ++offset) {
    expected.insert(expected.end(), source.begin() + offset, source.begin() + offset + 3 * kWidth);
  }
  const support::DeviceArray<unsigned char> in(source), out(expected.size());
  handover_kernel<<<16, kThreads>>>(in.data(), out.data());
  return out.download() == expected;
}

__global__ void block_kernel(int* ranks) {
  ranks[threadIdx.x + 8 * threadIdx.y + 32 * threadIdx.z] = syncprove::Block<8, 4, 2>().rank();
}

// Last, because a trap ends the context.
bool only_a_block_of_the_wrong_shape_traps() {
  std::vector<int> expected(64);
  std::iota(expected.begin(), expected.end(), 0);
  const support::DeviceArray<int> ranks(64);
  block_kernel<<<1, dim3(8, 4, 2)>>>(ranks.data());
  if (ranks.download() != expected) return false;
  block_kernel<<<1, 64>>>(ranks.data());
  return cudaDeviceSynchronize() != cudaSuccess;
}

}  // namespace

int main() {
  using Block = syncprove::Block<kThreads>;
  support::skip_without_gpu();
  int status = support::report("two stages", pipeline_is_right<Block, 2>());
  status |= support::report("five stages", pipeline_is_right<Block, 5>());
  status |= support::report("asynchronous reads", pipeline_is_right<Block, 3, true>());
  status |= support::report("a pipeline for each warp", pipeline_is_right<syncprove::Warp, 3>());
  status |= support::report("handover", handover_is_right());
  // A sanitizer would report the trap.
  if (!std::getenv("NO_TRAP_TEST")) status |= support::report("block shape", only_a_block_of_the_wrong_shape_traps());
  return status;
}
