// FlashInfer's attention for sm_80: half precision, causal, a head size of 128 and four query heads to a key head.
#include <flashinfer/attention/decode.cuh>
#include <flashinfer/attention/default_decode_params.cuh>
#include <flashinfer/attention/default_prefill_params.cuh>
#include <flashinfer/attention/mla.cuh>
#include <flashinfer/attention/prefill.cuh>

#include "../instantiate.h"

using namespace flashinfer;
using Variant = DefaultAttention<false, false, false, false>;
constexpr auto kNoRope = PosEncodingMode::kNone;
// What the dispatchers choose on an A100 for long queries, and for up to 16 rows.
template <int Rows, int MmaQ, int MmaKv, int WarpsQ>
using Prefill = KernelTraits<MaskMode::kCausal, Rows, MmaQ, MmaKv, 8, 8, WarpsQ, 4 / WarpsQ, kNoRope, half, half, half,
                             float, int, Variant, kPrefillLauncherRepacksFp4>;
using Long = Prefill<128, 2, 4, 4>;
using Short = Prefill<16, 1, 2, 1>;
using Latent = mla::KernelTraits<true, 2, true, 512, 64, 64, 32, half, half, half, int>;

void kernels() {
  instantiate(SingleDecodeWithKVCacheKernel<kNoRope, 2, 1, 8, 16, 4, 2, Variant, SingleDecodeParams<half, half, half>>);
  instantiate(
      BatchDecodeWithPagedKVCacheKernel<kNoRope, 2, 1, 8, 16, 4, 2, Variant, BatchDecodeParams<half, half, half, int>>);
  instantiate(BatchDecodeWithPagedKVCacheKernelMLA<2, 16, 2, 32, 8, 1, 2, Variant,
                                                   BatchDecodeParamsMLA<half, half, half, int>>);
  instantiate(MergeStatesLargeNumIndexSetsKernel<8, 16, 8, 4, half, half>,
              PersistentVariableLengthMergeStatesKernel<8, 16, 8, 4, half, half, int>,
              PersistentVariableLengthAttentionSumKernel<8, 16, 8, 4, half, half, int>);
  instantiate(SinglePrefillWithKVCacheKernel<Long, SinglePrefillParams<half, half, half>>);
  instantiate(BatchPrefillWithRaggedKVCacheKernel<Long, BatchPrefillRaggedParams<half, half, half, int>>);
  instantiate(BatchPrefillWithPagedKVCacheKernel<true, Short, BatchPrefillPagedParams<half, half, half, int>>);
  instantiate(mla::BatchMLAPagedAttentionKernel<Latent, MLAParams<half, half, half, int>>);
}

LAUNCH_FACTS(shared, sizeof(Long::SharedStorage), sizeof(Short::SharedStoragePaged), sizeof(Latent::SharedStorage));
