#include "classic/bitonic_sort.cu"

void sort(const float* in, float* out, int count) {
  bitonic_sort<<<count / kN, kN>>>(reinterpret_cast<const int*>(in), reinterpret_cast<int*>(out));
}
