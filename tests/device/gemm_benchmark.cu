// Times the example GEMM beside its peers, after checking each against the float64 reference. A peer's error is
// printed, but only our own kernels' errors set the exit status. The example runs twice, as a control for the noise.
#include "cublas_peer.cuh"
#include "cutlass_peer.cuh"
#include "gemm/instance.cuh"
#include "gemm/launch.cuh"
#include "raw_kernel.cuh"
#include "timing.cuh"

namespace {

using support::require;

constexpr bool kPeer = true;

struct Outcome {
  std::vector<Timing> timings;
  std::vector<bool> correct;
  bool ours_are_correct = true;
};

Outcome check_and_time(gemm::Instance<__half>& instance, const std::vector<Contender>& contenders,
                       cudaStream_t stream) {
  Outcome outcome;
  for (const Contender& contender : contenders) {
    instance.poison_result();
    contender.enqueue(stream);
    outcome.correct.push_back(instance.result_is_correct());
    outcome.ours_are_correct &= contender.is_peer || outcome.correct.back();
  }
  outcome.timings = time_contenders(contenders, stream);
  return outcome;
}

bool compare(const gemm::Shape& shape, const Cublas& cublas, cudaStream_t stream) {
  gemm::Instance<__half> instance(shape);
  const gemm::Problem<__half>& p = instance.problem();
  const PaddedCublas padded(p);
  const auto example = [&](cudaStream_t s) { require(gemm::launch(p, s)); };
  const auto cutlass = shape.m <= 64 ? enqueue_cutlass<64, 64, 32, 32> : enqueue_cutlass<128, 128, 64, 64>;
  std::vector<Contender> contenders = {
      {"unaligned_gemm", example},
      {"the same again", example},
      {"cp.async and mma.sync", [&](cudaStream_t s) { require(gemm::launch_large(p, false, s)); }},
      {"its tiled kernel", [&](cudaStream_t s) { require(gemm::launch_tiled(p, s)); }},
      {"cuBLAS", [&](cudaStream_t) { cublas.enqueue(p); }, kPeer},
      {"CUTLASS, alignment 1", [&](cudaStream_t s) { require(cutlass(p, s) ? cudaSuccess : cudaErrorLaunchFailure); },
       kPeer},
  };
  if (gemm::rows_are_aligned(p)) {
    using namespace gemm::tiled;
    const long long blocks = 1LL * p.batch * (p.m / kTile) * (p.n / kTile);
    const auto raw = [&p, blocks](auto kernel) {
      return [&p, blocks, kernel](cudaStream_t s) {
        require(gemm::launch_blocks(kernel, blocks, kThreads, sizeof(Storage<__half, 16>), s, p));
      };
    };
    contenders.push_back({"that with raw cp.async", raw(raw_kernel<__half, true>)});
    contenders.push_back({"raw, without bounds", raw(raw_kernel<__half, false>)});
  } else {
    contenders.push_back({"pad, then cuBLAS", [&](cudaStream_t s) { padded.enqueue(cublas, s); }, kPeer});
  }

  const auto [timings, correct, ours_are_correct] = check_and_time(instance, contenders, stream);
  std::printf("\n%dx%dx%d, batch %d\n", p.m, p.n, p.k, p.batch);
  for (std::size_t i = 0; i < contenders.size(); ++i) {
    const Timing& t = timings[i];
    std::printf("  %-24s %7.1f us (%.1f to %.1f) %6.1f TFLOP/s%s\n", contenders[i].name.c_str(), t.median,
                t.lower_quartile, t.upper_quartile, 2e-6 * p.m * p.n * p.k * p.batch / t.median,
                correct[i] ? "" : "  OUTSIDE TOLERANCE");
  }
  return ours_are_correct;
}

// One line of the sweep.
bool sweep(const gemm::Shape& shape, const Cublas& cublas, cudaStream_t stream) {
  gemm::Instance<__half> instance(shape);
  const gemm::Problem<__half>& p = instance.problem();
  const PaddedCublas padded(p);
  const auto example = [&](cudaStream_t s) { require(gemm::launch(p, s)); };
  const std::vector<Contender> contenders = {
      {"example", example},
      {"again", example},
      {"cuBLAS", [&](cudaStream_t) { cublas.enqueue(p); }, kPeer},
      {"padded", [&](cudaStream_t s) { padded.enqueue(cublas, s); }, kPeer},
  };
  const auto [timings, correct, ours_are_correct] = check_and_time(instance, contenders, stream);
  std::printf("%6d %6d %6d %6d", p.m, p.n, p.k, p.batch);
  for (std::size_t i = 0; i < timings.size(); ++i) std::printf(" %8.1f%c", timings[i].median, correct[i] ? ' ' : '!');
  std::printf(" %8.2f\n", std::min(timings[2].median, timings[3].median) / timings[0].median);
  return ours_are_correct;
}

}  // namespace

int main() {
  support::skip_without_gpu(80);
  cudaDeviceProp device;
  require(cudaGetDeviceProperties(&device, 0));
  std::printf("%s; fp16; medians with quartiles\n", device.name);
  cudaStream_t stream;
  require(cudaStreamCreate(&stream));
  const Cublas cublas(stream);
  const gemm::Shape shapes[] = {{4096, 4096, 4095}, {4095, 4095, 4095}, {4096, 4096, 4096}, {49, 49, 49, 16384}};
  bool correct = true;
  for (const gemm::Shape& shape : shapes) correct &= compare(shape, cublas, stream);

  const gemm::Shape odd_shapes[] = {
      {511, 511, 511},        {1023, 1023, 1023},   {2047, 2047, 2047}, {3001, 3001, 3001}, {5001, 5001, 5001},
      {4096, 4096, 4094},     {4096, 4095, 4096},   {4096, 4096, 255},  {2048, 50257, 768}, {16384, 127, 4095},
      {4096, 16, 4095},       {16, 4096, 4095},     {127, 16384, 4095}, {512, 4096, 4095},  {255, 255, 16383},
      {1023, 1023, 1023, 16}, {197, 197, 197, 256}, {17, 17, 17, 65536}};
  std::printf("\nMicroseconds; ! is outside the tolerance; the gain is over the faster peer\n");
  std::printf("     m      n      k  batch  example     again    cuBLAS    padded      gain\n");
  for (const gemm::Shape& shape : odd_shapes) correct &= sweep(shape, cublas, stream);
  return correct ? 0 : 1;
}
