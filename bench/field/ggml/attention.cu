// ggml's attention at a head size of 128, and its indexer.
#include "../instantiate.h"
#include "fattn-mma-f16.cuh"
#include "fattn-tile.cuh"
#include "fattn-vec.cuh"
#include "lightning-indexer.cuh"

// Turns the launcher into a template that nothing uses, so that it instantiates nothing.
#define ggml_cuda_lightning_indexer \
  unused();                         \
  template <int>                    \
  void unused_launcher
#include "lightning-indexer.cu"

void kernels() {
  instantiate(flash_attn_ext_f16<128, 128, 16, 4, false, false, false>);
  instantiate(flash_attn_tile<128, 128, 4, 4, false>);
  instantiate(flash_attn_ext_vec<128, 1, GGML_TYPE_F16, GGML_TYPE_F16, false>,
              flash_attn_ext_vec<128, 1, GGML_TYPE_Q4_0, GGML_TYPE_Q4_0, false>);
  instantiate(flash_attn_mask_to_KV_max<16>, flash_attn_combine_results<128>);
  instantiate(lightning_indexer_kernel_mma<4, 32, 128, 64, GGML_TYPE_F16>,
              lightning_indexer_kernel_vec<8, 64, 128, 64, GGML_TYPE_F32>,
              lightning_indexer_kernel_tile<8, 64, 128, 4, GGML_TYPE_F16>);
}
