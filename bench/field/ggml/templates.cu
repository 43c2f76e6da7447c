// ggml's kernels that have dozens or hundreds of instantiations. Without its launches, only those named here are built.
#include "../instantiate.h"
#include "common.cuh"

#define ggml_cuda_kernel_launch(...) static_cast<void>(0)

#include "cpy.cu"
#include "gated_delta_net.cu"
#include "mmvf.cu"
#include "mmvq.cu"
#include "norm.cu"
#include "rope.cu"
#include "topk-moe.cu"

void kernels() {
  instantiate(cpy_scalar_transpose<float>, cpy_scalar_transpose<half>);
  instantiate(gated_delta_net_cuda<16, false, false>, gated_delta_net_cuda<128, true, true>);
  instantiate(mul_mat_vec_f<half, float, 1, 256, true>, mul_mat_vec_f<float, float, 8, 32>);
  instantiate(mul_mat_vec_q<GGML_TYPE_Q4_0, 1, true>, mul_mat_vec_q<GGML_TYPE_Q4_K, 8, false>);
  instantiate(mul_mat_vec_q_moe<GGML_TYPE_Q4_0, 2, true>, mul_mat_vec_q_moe<GGML_TYPE_Q4_K, 2, false>);
  instantiate(rms_norm_f32<float, 256, 1, false>, rms_norm_f32<float, 1024, 1, false, true, true>);
  instantiate(l2_norm_f32<32>, l2_norm_f32<1024>);
  instantiate(rms_norm_mul_rope_f32<256, false, float>, rms_norm_mul_rope_f32<1024, true, half>);
  instantiate(topk_moe_cuda<8, false>, topk_moe_cuda<256, true>);
}
