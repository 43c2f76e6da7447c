// The host's side of async_copy.cuh: tensor maps. It needs the CUDA runtime, but no linking with the driver. Public and
// stable, except for namespace detail.
#pragma once

#include <cuda.h>
#include <cuda_runtime.h>

#include <climits>

#include "async_copy.cuh"
#include "async_copy/detail/stripe.h"

namespace syncprove {
namespace detail {

using MapEncoder = decltype(&cuTensorMapEncodeTiled);

// Leaves `encoder` null if the current device has no tensor copies.
inline cudaError_t find_map_encoder(MapEncoder& encoder) {
  encoder = nullptr;
  int device, major;
  if (const cudaError_t error = cudaGetDevice(&device)) return error;
  if (const cudaError_t error = cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, device)) return error;
  if (major < 9) return cudaSuccess;
  static void* const symbol = [] {
    void* found = nullptr;
#if CUDART_VERSION >= 12050
    cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &found, 12000, cudaEnableDefault);
#else
    cudaGetDriverEntryPoint("cuTensorMapEncodeTiled", &found, cudaEnableDefault);
#endif
    return found;
  }();
  encoder = reinterpret_cast<MapEncoder>(symbol);
  return encoder != nullptr ? cudaSuccess : cudaErrorSymbolNotFound;
}

template <class Layout, int Unit, int Blocks>
bool encode_map(MapEncoder encoder, TensorMap& map, const Stripe& stripe) {
  using Cut = Boxes<Layout, Blocks>;
  static_assert(sizeof(TensorMap) == sizeof(CUtensorMap) && alignof(TensorMap) >= alignof(CUtensorMap));
  static_assert(Cut::kRows <= 256 && Cut::kRowBytes / Unit <= 256, "a tensor copy spans at most 256 rows and columns");
  constexpr CUtensorMapDataType kType = Unit == 1   ? CU_TENSOR_MAP_DATA_TYPE_UINT8
                                        : Unit == 2 ? CU_TENSOR_MAP_DATA_TYPE_UINT16
                                        : Unit == 4 ? CU_TENSOR_MAP_DATA_TYPE_UINT32
                                                    : CU_TENSOR_MAP_DATA_TYPE_UINT64;
  constexpr CUtensorMapSwizzle kSwizzle = Layout::kContiguousRows   ? CU_TENSOR_MAP_SWIZZLE_NONE
                                          : Layout::kRowBytes == 32 ? CU_TENSOR_MAP_SWIZZLE_32B
                                          : Layout::kRowBytes == 64 ? CU_TENSOR_MAP_SWIZZLE_64B
                                                                    : CU_TENSOR_MAP_SWIZZLE_128B;
  const cuuint64_t extents[] = {cuuint64_t(stripe.row_bytes / Unit), cuuint64_t(stripe.rows)};
  const cuuint64_t pitch = stripe.pitch;
  const cuuint32_t box[] = {Cut::kRowBytes / Unit, Cut::kRows}, steps[] = {1, 1};
  return encoder(reinterpret_cast<CUtensorMap*>(&map), kType, 2, const_cast<char*>(stripe.start), extents, &pitch, box,
                 steps, CU_TENSOR_MAP_INTERLEAVE_NONE, kSwizzle, CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
                 CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE) == CUDA_SUCCESS;
}

}  // namespace detail

// Prepares `mapped` for copies from `matrix` on the current device. A matrix or a device that tensor copies do not suit
// is no error: its tiles arrive by cp.async or ordinary loads.
//
// Rows of a SwizzledTile must be misaligned alike, so it can take every `row_step`-th row from its origin on. That is a
// power of two, at most 32 / sizeof(T). A StripedTile takes consecutive rows.
template <class Tile, int Blocks>
cudaError_t map_matrix(MappedMatrix<Tile, Blocks>& mapped, const GlobalMatrix<typename Tile::detail_Element>& matrix,
                       int row_step = 1) {
  using Layout = typename Tile::detail_Layout;
  constexpr int kUnit = sizeof(*matrix.data);
  int step_bits = 0;
  while (Layout::kStripes == 1 && (kUnit << step_bits) < detail::kSector && (1 << step_bits) < row_step) ++step_bits;
  if (row_step != 1 << step_bits) return cudaErrorInvalidValue;
  mapped = {{}, matrix, step_bits, INT_MAX};
  detail::MapEncoder encoder;
  if (const cudaError_t error = detail::find_map_encoder(encoder)) return error;
  if (encoder == nullptr) return cudaSuccess;
  const int stripes = Layout::kStripes * row_step;
  int longest_head = 0;
  for (int index = 0; index < stripes; ++index) {
    const detail::Stripe stripe =
        detail::make_stripe(matrix.data, matrix.rows, matrix.cols * kUnit, matrix.stride * kUnit, index, stripes);
    if (!stripe.can_be_mapped()) return cudaSuccess;
    if (!detail::encode_map<Layout, kUnit, Blocks>(encoder, mapped.detail_maps[index], stripe)) {
      return cudaErrorInvalidValue;
    }
    if (stripe.head > longest_head) longest_head = stripe.head;
  }
  mapped.detail_first_col = longest_head > 0 ? longest_head / kUnit : INT_MIN;
  return cudaSuccess;
}

}  // namespace syncprove
