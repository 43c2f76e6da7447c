#include "classic/sgemm_tiled.cu"

void multiply(const float* in, float* out, int count) {
  const int n = static_cast<int>(sqrt(count));
  const dim3 block(kTile, kTile);
  sgemm_tiled<<<dim3(n / kTile, n / kTile), block>>>(in, in, out, n);
}
