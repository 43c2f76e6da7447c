// FlashInfer's warp-specialised attention for sm_90a: half precision and causal.
#include <flashinfer/attention/hopper/default_params.cuh>
#include <flashinfer/attention/hopper/prefill_sm90.cuh>
#include <flashinfer/attention/hopper/variants.cuh>

#include "../instantiate.h"

using namespace flashinfer;
using Half = cutlass::half_t;
using Traits = AttentionKernelTraits<true, 128, 128, 128, 128, 2, Half, Half, Half, int, StandardAttention>;
using Mainloop = CollectiveMainloop<SinglePrefillParams<Half, Half, Half>::AdditionalParams, Traits, true>;

void kernels() {
  instantiate(PrefillWithKVCacheKernel<Mainloop, CollectiveEpilogue<Traits>, Traits, false, true, SingleTileScheduler>);
}

LAUNCH_FACTS(shared, sizeof(Traits::SharedStorage));
LAUNCH_FACTS(box_bits, size(Mainloop::TMA_Q::BitLayoutSrc{}), size(Mainloop::TMA_K::BitLayoutSrc{}),
             size(Mainloop::TMA_V::BitLayoutSrc{}));
