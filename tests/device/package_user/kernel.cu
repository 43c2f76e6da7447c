#include <syncprove/async_copy.cuh>

__global__ void __launch_bounds__(64) reverse(const float* in, float* out) {
  const syncprove::Block<64> block;
  __shared__ alignas(16) float values[64];
#ifdef FORGET_TO_WAIT
  syncprove::copy<16>(block, values, 64, in, 64);
#else
  syncprove::copy<16>(block, values, 64, in, 64).wait();
#endif
  out[block.rank()] = values[63 - block.rank()];
}
