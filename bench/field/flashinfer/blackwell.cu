// FlashInfer's low-latency GEMM for sm_100a, in its first configuration.
#include <flashinfer/gemm/tgv_gemm.cuh>

#include "../instantiate.h"

using Bf16 = cutlass::bfloat16_t;
constexpr auto kMajor = cute::UMMA::Major::K;

void kernels() {
  instantiate(flashinfer::gemm::tgv_gemm_host<Bf16, Bf16, Bf16, float, Bf16, 64, 8, 128, 6, kMajor, kMajor>);
}
