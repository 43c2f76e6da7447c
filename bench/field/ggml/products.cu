// ggml's matrix products and convolutions on tensor cores.
#include "../instantiate.h"
#include "conv2d.cu"
#include "conv3d.cu"
#include "gated-delta-net-mma.cu"
#include "mmf.cuh"
#include "mmq-few.cu"
#include "mmq.cuh"

void kernels() {
  instantiate(mul_mat_f<half2, 32, 8, 8>, mul_mat_f_ids<half2, 32, 8, 8>);
  instantiate(mul_mat_q<GGML_TYPE_Q4_0, 64, false, GGML_PREC_Q8, false>,
              mul_mat_q_stream_k_fixup<GGML_TYPE_Q4_0, 64, false, GGML_PREC_Q8>);
}

LAUNCH_FACTS(mul_mat_q_few, mmq_few_nbytes_shared(GGML_TYPE_Q3_K, 1, 1), mmq_few_nbytes_shared(GGML_TYPE_Q8_0, 3, 1));
