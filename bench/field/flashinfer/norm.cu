// FlashInfer's norms in half precision, for rows that are a multiple of 8, and its bit packing.
#include <flashinfer/norm.cuh>
#include <flashinfer/quantization.cuh>

#include "../instantiate.h"

using namespace flashinfer::norm;
using namespace flashinfer::quantization;
using Fp8 = __nv_fp8_e4m3;

void kernels() {
  instantiate(RMSNormKernel<8, half>, RMSNormQuantKernel<8, half, Fp8>, QKRMSNormKernel<8, half>);
  instantiate(FusedAddRMSNormKernel<8, half>, FusedAddRMSNormQuantKernel<8, half, Fp8>,
              FusedAddRMSNormFP8BlockQuantKernel<8, half, Fp8>);
  instantiate(generalLayerNorm<half, half, int8_t, true>);
  instantiate(PerTokenGroupQuant8BitRegisterKernel<half, Fp8, false, false, true>);
  instantiate(PackBitsKernel<BitOrder::kBig>, SegmentPackBitsKernel<BitOrder::kBig, int>);
}
