// Hopper's warpgroup tensor-core instructions (sm_90a).
#pragma once

#include "problem.cuh"

namespace gemm::wgmma {

// Describes a k-major tile in the 128-byte swizzle, whose groups of eight rows lie 1024 bytes apart.
__device__ __forceinline__ unsigned long long describe(const void* tile) {
  const unsigned address = static_cast<unsigned>(__cvta_generic_to_shared(tile));
  return 1ULL << 62 | (1024ULL >> 4) << 32 | 1U << 16 | (address & 0x3ffff) >> 4;
}

// What 16 elements of k add to a descriptor.
inline constexpr int kDescriptorStep = 2;

// Comes between writing fragments and starting the products that read them.
template <int Count>
__device__ __forceinline__ void fence(unsigned (&fragments)[Count][4]) {
  // Stops the compiler from computing a fragment below the fence.
#pragma unroll
  for (int i = 0; i < 4 * Count; ++i) asm volatile("" : "+r"(fragments[i / 4][i % 4])::"memory");
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
}

__device__ __forceinline__ void commit() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

// Leaves only the newest group in flight.
__device__ __forceinline__ void wait_for_earlier() { asm volatile("wgmma.wait_group.sync.aligned 1;" ::: "memory"); }

__device__ __forceinline__ void wait(float (&sums)[128]) {
  asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
  // Stops the compiler from moving uses of the sums above the wait.
#pragma unroll
  for (int i = 0; i < 128; ++i) asm volatile("" : "+f"(sums[i])::"memory");
}

#define GEMM_SUMS_4(i) "+f"(d[i]), "+f"(d[i + 1]), "+f"(d[i + 2]), "+f"(d[i + 3])
#define GEMM_SUMS_16(i) GEMM_SUMS_4(i), GEMM_SUMS_4(i + 4), GEMM_SUMS_4(i + 8), GEMM_SUMS_4(i + 12)
#define GEMM_SUMS_64(i) GEMM_SUMS_16(i), GEMM_SUMS_16(i + 16), GEMM_SUMS_16(i + 32), GEMM_SUMS_16(i + 48)
#define GEMM_WGMMA(type)                                                                                             \
  asm volatile(                                                                                                      \
      "wgmma.mma_async.sync.aligned.m64n256k16.f32." type "." type                                                   \
      " {"                                                                                                           \
      "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17, %18, %19, %20, %21, %22, "    \
      "%23, %24, %25, %26, %27, %28, %29, %30, %31, %32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, "    \
      "%44, %45, %46, %47, %48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63, %64, "    \
      "%65, %66, %67, %68, %69, %70, %71, %72, %73, %74, %75, %76, %77, %78, %79, %80, %81, %82, %83, %84, %85, "    \
      "%86, %87, %88, %89, %90, %91, %92, %93, %94, %95, %96, %97, %98, %99, %100, %101, %102, %103, %104, %105, "   \
      "%106, %107, %108, %109, %110, %111, %112, %113, %114, %115, %116, %117, %118, %119, %120, %121, %122, %123, " \
      "%124, %125, %126, %127 "                                                                                      \
      "}, {%128, %129, %130, %131}, %132, 1, 1, 1, 0;"                                                               \
      : GEMM_SUMS_64(0), GEMM_SUMS_64(64)                                                                            \
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b)                                                           \
      : "memory")

// Starts d (64x256) += a (64x16, in registers) b (16x256, in shared memory).
template <class T>
__device__ __forceinline__ void start(float (&d)[128], const unsigned (&a)[4], unsigned long long b) {
  if constexpr (kIsHalf<T>) {
    GEMM_WGMMA("f16");
  } else {
    GEMM_WGMMA("bf16");
  }
}

#undef GEMM_WGMMA
#undef GEMM_SUMS_64
#undef GEMM_SUMS_16
#undef GEMM_SUMS_4

}  // namespace gemm::wgmma
