// FlashAttention-2 at a head size of 128, in half precision, causal and with ragged lengths, with an A100's tiles.
#include "../instantiate.h"
#include "flash_bwd_launch_template.h"
#include "flash_fwd_launch_template.h"

using namespace FLASH_NAMESPACE;
using Forward = Flash_fwd_kernel_traits<128, 128, 64, 4, false, false, cutlass::half_t>;
using Split = Flash_fwd_kernel_traits<128, 64, 128, 4, false, false, cutlass::half_t>;
using Backward = Flash_bwd_kernel_traits<128, 64, 128, 8, 2, 4, 2, false, false, cutlass::half_t>;

void kernels() {
  instantiate(flash_fwd_kernel<Forward, false, true, false, false, false, true, false, false>);
  instantiate(flash_fwd_splitkv_kernel<Split, true, false, false, false, true, false, true, false>);
  instantiate(flash_fwd_splitkv_combine_kernel<Split, 4, 1, true>, flash_fwd_splitkv_combine_kernel<Split, 4, 7, true>);
  instantiate(flash_bwd_dq_dk_dv_loop_seqk_parallel_kernel<Backward, false, true, false, false, false, true, false>);
  instantiate(flash_bwd_dot_do_o_kernel<true, Backward>, flash_bwd_convert_dq_kernel<Backward>);
}

LAUNCH_FACTS(shared, Forward::kSmemSize, Split::kSmemSize, Backward::kSmemSize1colblock, Backward::kSmemdQSize);
LAUNCH_FACTS(num_splits, offsetof(Flash_fwd_params, num_splits));
