// FlashAttention's fused layer norms in half precision, for rows of 1024 and 4096, with the warps that it registers.
#include "../instantiate.h"
#include "ln_fwd_kernels.cuh"
#include "ln_parallel_residual_bwd_kernels.cuh"
#include "ln_parallel_residual_fwd_kernels.cuh"

using namespace layer_norm;
template <int Columns, int WarpsM, int WarpsN>
using Traits = Kernel_traits<fp16, fp16, fp16, fp16, fp32, uint32_t, Columns, 1, WarpsM, WarpsN, 16>;
using Narrow = Traits<1024, 4, 1>;
using Wide = Traits<4096, 1, 4>;
using WideParallel = Traits<4096, 1, 8>;
using Final = Kernel_traits_finalize<1024, fp16, fp16, fp16, fp16, fp32, uint32_t, false, 1024, 4>;

void kernels() {
  instantiate(ln_fwd_kernel<Narrow, false, false, false, true>, ln_fwd_kernel<Wide, false, false, false, false>);
  instantiate(ln_bwd_kernel<Narrow, false, false, false, true>, ln_bwd_kernel<Wide, false, false, false, false>);
  instantiate(ln_parallel_residual_fwd_kernel<Narrow, false, false, true>,
              ln_parallel_residual_fwd_kernel<Wide, false, false, false>);
  instantiate(ln_parallel_residual_bwd_kernel<Narrow, false, false, true>,
              ln_parallel_residual_bwd_kernel<WideParallel, false, false, false>);
  instantiate(ln_bwd_finalize_kernel<Final, false, true>, ln_parallel_residual_bwd_finalize_kernel<Final, true>);
}

LAUNCH_FACTS(shared, Narrow::SMEM_BYTES_FWD, Wide::SMEM_BYTES_FWD, Narrow::SMEM_BYTES, Wide::SMEM_BYTES,
             WideParallel::SMEM_BYTES);
