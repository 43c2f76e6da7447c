// CUTLASS's schedules for sm_100a: products by one block, and by a pair.
#include "builder.h"

using namespace cutlass;
using Single = Gemm<arch::Sm100, 128, 1, gemm::KernelTmaWarpSpecialized1SmSm100, epilogue::TmaWarpSpecialized1Sm>;
using Pair = Gemm<arch::Sm100, 256, 2, gemm::KernelTmaWarpSpecialized2SmSm100, epilogue::TmaWarpSpecialized2Sm>;

void kernels() { instantiate(device_kernel<Single>, device_kernel<Pair>); }

#define FACTS(K)                      \
  BLOCK_FACTS(K);                     \
  MAP_FACTS(K, mainloop, tma_load_a); \
  MAP_FACTS(K, mainloop, tma_load_b); \
  MAP_FACTS(K, epilogue, tma_load_c); \
  MAP_FACTS(K, epilogue, tma_store_d)

FACTS(Single);
FACTS(Pair);
