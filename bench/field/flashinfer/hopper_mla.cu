// FlashInfer's latent attention for sm_90a. Its headers share names with those of hopper.cu.
#include <flashinfer/attention/mla_hopper.cuh>

#include "../instantiate.h"

using namespace flashinfer;
using Traits = mla::hopper::HopperKernelTraits<true, 2, 512, 64, 64, 64, half, half, half, int>;

void kernels() {
  instantiate(mla::hopper::BatchMLAPageAttentionHopperKernel<Traits, MLAParams<half, half, half, int>>);
}

LAUNCH_FACTS(shared, sizeof(Traits::SharedStorage));
