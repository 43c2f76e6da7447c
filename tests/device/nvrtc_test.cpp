// Compiles the library with NVRTC for each generation, and checks which ways of copying the PTX then holds.
// The arguments are include flags.
#include <nvrtc.h>

#include <cstdio>
#include <string>
#include <vector>

namespace {

constexpr const char* kSource = R"(
#include <syncprove/async_copy.cuh>

struct Slot {
  syncprove::Tile<short, 8, 32> tile;
  short span[64];
};

__global__ void kernel(syncprove::GlobalMatrix<short> matrix, short* out) {
  const syncprove::Block<64> block;
  __shared__ Slot ring[2];
#pragma nv_diag_suppress static_var_with_dynamic_init
  __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
  if (block.rank() == 0) init(&barrier, 64);
  block.sync();

  auto produce = [&](int step, Slot& slot) {
    return syncprove::copy_tile(block, slot.tile, matrix, {8 * step, 0}, barrier) &
           syncprove::copy(block, slot.span, 64, matrix.data, matrix.cols);
  };
  using Copying = decltype(produce(0, ring[0]));
  static_assert(Copying::kMayUseGroup == (__CUDA_ARCH__ >= 800));
  static_assert(Copying::kMayUseBarrier == (__CUDA_ARCH__ >= 900));
  syncprove::run_pipeline(block, ring, matrix.rows / 8, produce,
                          [&](int step, const Slot& slot) { out[step] = slot.tile(1, 2) + slot.span[3]; });
}

using Striped = syncprove::StripedTile<short, 16, 16>;

struct Produce {
  const syncprove::MappedMatrix<Striped>& source;

  template <class Producer>
  __device__ void operator()(Producer& producer) const {
    producer.push([&](Striped& tile, cuda::barrier<cuda::thread_scope_block>& barrier) {
      return syncprove::copy_tile(producer.team(), tile, source, {0, 0}, barrier);
    });
  }
};

struct Consume {
  template <class Consumer>
  __device__ void operator()(Consumer& consumer) const {
    consumer.acquire();
    consumer.release();
  }
};

// Generic lambdas would need -default-device, which would hide a host function in the library.
__global__ void roles(const __grid_constant__ syncprove::MappedMatrix<Striped> source) {
  __shared__ syncprove::Ring<Striped, 2> ring;
  syncprove::run_producer_pipeline<1, 1>(ring, Produce{source}, Consume{});
}
)";

// Empty after an error, which it prints.
std::string compile(int arch, std::vector<const char*> options) {
  const std::string target = "-arch=sm_" + std::to_string(arch);
  options.insert(options.end(), {"-std=c++17", target.c_str()});
  nvrtcProgram program = nullptr;
  if (nvrtcCreateProgram(&program, kSource, "kernel.cu", 0, nullptr, nullptr) != NVRTC_SUCCESS) return "";
  const bool compiled = nvrtcCompileProgram(program, static_cast<int>(options.size()), options.data()) == NVRTC_SUCCESS;
  std::size_t size = 0;
  (compiled ? nvrtcGetPTXSize : nvrtcGetProgramLogSize)(program, &size);
  std::string text(size, '\0');
  (compiled ? nvrtcGetPTX : nvrtcGetProgramLog)(program, text.data());
  nvrtcDestroyProgram(&program);
  if (compiled) return text;
  std::puts(text.c_str());
  return "";
}

}  // namespace

int main(int argc, char** argv) {
  int status = 0;
  for (const int arch : {75, 80, 90}) {
    const std::string ptx = compile(arch, {argv + 1, argv + argc});
    const auto has = [&](const char* text) { return ptx.find(text) != std::string::npos; };
    const bool right = has(".entry") && has("cp.async.cg") == (arch >= 80) &&
                       has("cp.async.wait_group") == (arch >= 80) && has("cp.async.bulk.shared") == (arch >= 90) &&
                       has("cp.async.bulk.tensor") == (arch >= 90);
    std::printf("sm_%d: %s\n", arch, right ? "as expected" : "WRONG");
    if (!right) status = 1;
  }
  return status;
}
