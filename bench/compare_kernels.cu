// Runs two builds of a kernel `(const T* in, T* out)` on the same random input. Prints, as JSON, whether their outputs
// are identical and the microseconds per launch in each round. A second copy of the first build is timed as a control.
#include <cuda.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

constexpr int kLaunchesPerGraph = 10;
constexpr int kWarmUpRounds = 20;
constexpr int kRounds = 101;
constexpr std::uint32_t kUnwritten = 0xcdcdcdcd;

using Words = std::vector<std::uint32_t>;

void check(CUresult result, const std::string& what) {
  if (result == CUDA_SUCCESS) return;
  const char* reason = nullptr;
  cuGetErrorString(result, &reason);
  throw std::runtime_error(what + ": " + (reason != nullptr ? reason : "unknown error"));
}
#define CHECK(call) check(call, #call)

struct Launch {
  std::string kernel;
  unsigned threads;
  unsigned blocks;
  std::size_t elements;
  CUdeviceptr in;
  CUdeviceptr out;
  CUstream stream;
};

struct Variant {
  const char* name;
  CUgraphExec graph;
  std::vector<float> microseconds;
};

std::string open_gpu() {
  CUdevice device;
  CUcontext context;
  char name[256];
  CHECK(cuInit(0));
  CHECK(cuDeviceGet(&device, 0));
  CHECK(cuDevicePrimaryCtxRetain(&context, device));
  CHECK(cuCtxSetCurrent(context));
  CHECK(cuDeviceGetName(name, sizeof name, device));
  return name;
}

// Floats stay small: a sum that overflowed or met a NaN would look the same whatever a race did to it.
Words random_input(std::size_t elements, bool floats, std::mt19937& random) {
  std::uniform_real_distribution<float> small(-1, 1);
  Words words(elements);
  for (std::uint32_t& word : words) {
    if (floats) {
      const float value = small(random);
      std::memcpy(&word, &value, sizeof word);
    } else {
      word = random();
    }
  }
  return words;
}

// A graph of several launches keeps the cost of launching out of the time.
CUgraphExec capture(const std::string& module_path, Launch launch) {
  CUmodule module;
  CUfunction function;
  check(cuModuleLoad(&module, module_path.c_str()), "loading " + module_path);
  check(cuModuleGetFunction(&function, module, launch.kernel.c_str()), "finding " + launch.kernel);
  void* arguments[] = {&launch.in, &launch.out};
  CUgraph graph;
  CHECK(cuStreamBeginCapture(launch.stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  for (int i = 0; i < kLaunchesPerGraph; ++i) {
    CHECK(cuLaunchKernel(function, launch.blocks, 1, 1, launch.threads, 1, 1, 0, launch.stream, arguments, nullptr));
  }
  CHECK(cuStreamEndCapture(launch.stream, &graph));
  CUgraphExec executable;
  CHECK(cuGraphInstantiateWithFlags(&executable, graph, 0));
  return executable;
}

Words output_of(const Variant& variant, const Launch& launch) {
  CHECK(cuMemsetD32Async(launch.out, kUnwritten, launch.elements, launch.stream));
  CHECK(cuGraphLaunch(variant.graph, launch.stream));
  CHECK(cuStreamSynchronize(launch.stream));
  Words words(launch.elements);
  CHECK(cuMemcpyDtoH(words.data(), launch.out, words.size() * sizeof words[0]));
  if (words.front() == kUnwritten) throw std::runtime_error(std::string(variant.name) + " wrote no output");
  return words;
}

// Each round runs every variant once, in a new order, so that neither drift nor position favours one.
void time_rounds(std::vector<Variant>& variants, CUstream stream, std::mt19937& random) {
  CUevent start, stop;
  CHECK(cuEventCreate(&start, CU_EVENT_DEFAULT));
  CHECK(cuEventCreate(&stop, CU_EVENT_DEFAULT));
  for (int round = -kWarmUpRounds; round < kRounds; ++round) {
    std::shuffle(variants.begin(), variants.end(), random);
    for (Variant& variant : variants) {
      float milliseconds = 0;
      CHECK(cuEventRecord(start, stream));
      CHECK(cuGraphLaunch(variant.graph, stream));
      CHECK(cuEventRecord(stop, stream));
      CHECK(cuEventSynchronize(stop));
      CHECK(cuEventElapsedTime(&milliseconds, start, stop));
      if (round >= 0) variant.microseconds.push_back(milliseconds * 1000 / kLaunchesPerGraph);
    }
  }
}

void print_json(const std::string& gpu, bool identical, const std::vector<Variant>& variants) {
  std::printf(R"({"gpu": "%s", "identical": %s)", gpu.c_str(), identical ? "true" : "false");
  for (const Variant& variant : variants) {
    std::printf(R"(, "%s": [)", variant.name);
    for (int round = 0; round < kRounds; ++round)
      std::printf("%s%.3f", round > 0 ? ", " : "", variant.microseconds[round]);
    std::printf("]");
  }
  std::printf("}\n");
}

// The process ends with the comparison, which releases everything that it took from the driver.
void compare(Launch launch, bool floats, const std::string& before, const std::string& after) {
  const std::string gpu = open_gpu();
  std::mt19937 random(1);
  const Words input = random_input(launch.elements, floats, random);
  const std::size_t bytes = input.size() * sizeof input[0];
  CHECK(cuMemAlloc(&launch.in, bytes));
  CHECK(cuMemAlloc(&launch.out, bytes));
  CHECK(cuMemcpyHtoD(launch.in, input.data(), bytes));
  CHECK(cuStreamCreate(&launch.stream, CU_STREAM_DEFAULT));

  std::vector<Variant> variants = {
      {"before", capture(before, launch)}, {"control", capture(before, launch)}, {"after", capture(after, launch)}};
  const Words expected = output_of(variants.front(), launch);
  const auto all_match = [&] {
    return std::all_of(variants.begin(), variants.end(),
                       [&](const Variant& variant) { return output_of(variant, launch) == expected; });
  };
  const bool identical_when_cold = all_match();
  time_rounds(variants, launch.stream, random);
  print_json(gpu, identical_when_cold && all_match(), variants);
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  if (arguments.size() != 7 || (arguments[4] != "float" && arguments[4] != "int")) {
    std::fprintf(stderr,
                 "usage: %s KERNEL THREADS BLOCKS ELEMENTS float|int BEFORE AFTER\n"
                 "BEFORE and AFTER are PTX or cubin files.\n",
                 argv[0]);
    return 2;
  }
  try {
    const Launch launch{arguments[0], static_cast<unsigned>(std::stoul(arguments[1])),
                        static_cast<unsigned>(std::stoul(arguments[2])), std::stoul(arguments[3])};
    compare(launch, arguments[4] == "float", arguments[5], arguments[6]);
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s: %s\n", argv[0], error.what());
    return 2;
  }
}
