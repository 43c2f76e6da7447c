#include "classic/scan_blelloch.cu"

void scan(const float* in, float* out, int count) { scan_blelloch<<<count / kN, kN / 2>>>(in, out); }
