// CUTLASS's schedules for sm_90a.
#include "builder.h"

using namespace cutlass;
using Direct = epilogue::NoSmemWarpSpecialized;
using Tma = Gemm<arch::Sm90, 64, 1, gemm::KernelTma, Direct>;
using CpAsync = Gemm<arch::Sm90, 64, 1, gemm::KernelCpAsyncWarpSpecialized, Direct>;
using Specialized = Gemm<arch::Sm90, 64, 1, gemm::KernelTmaWarpSpecialized, Direct>;
using Pingpong = Gemm<arch::Sm90, 64, 1, gemm::KernelTmaWarpSpecializedPingpong, epilogue::TmaWarpSpecialized>;
using Cooperative =
    Gemm<arch::Sm90, 128, 2, gemm::KernelTmaWarpSpecializedCooperative, epilogue::TmaWarpSpecializedCooperative>;

void kernels() {
  instantiate(device_kernel<Tma>, device_kernel<CpAsync>, device_kernel<Specialized>, device_kernel<Pingpong>,
              device_kernel<Cooperative>);
}

#define LOAD_FACTS(K)                 \
  BLOCK_FACTS(K);                     \
  MAP_FACTS(K, mainloop, tma_load_a); \
  MAP_FACTS(K, mainloop, tma_load_b)
#define PERSISTENT_FACTS(K)                                                     \
  LOAD_FACTS(K);                                                                \
  MAP_FACTS(K, epilogue, tma_load_c);                                           \
  MAP_FACTS(K, epilogue, tma_store_d);                                          \
  LAUNCH_FACTS(K##_fields, offsetof(K::Params, mainloop.tma_transaction_bytes), \
               offsetof(K::Params, epilogue.tma_transaction_bytes), offsetof(K::Params, scheduler.log_swizzle_size_))

BLOCK_FACTS(CpAsync);
LOAD_FACTS(Tma);
LOAD_FACTS(Specialized);
LAUNCH_FACTS(Specialized_fields, offsetof(Specialized::Params, mainloop.tma_transaction_bytes));
PERSISTENT_FACTS(Pingpong);
PERSISTENT_FACTS(Cooperative);
