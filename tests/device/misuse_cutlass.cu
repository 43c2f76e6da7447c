// Must not compile, in the way that misuse.cu describes.
#include <syncprove/async_copy_cutlass.cuh>

using namespace cute;

// An operation of the user's own, which might complete in any way.
struct Unknown : UniversalCopy<int> {};
template <>
struct cute::Copy_Traits<Unknown> : Copy_Traits<UniversalCopy<int>> {};

__global__ void misuse(const int* in, int* shared, cutlass::PipelineAsync<2> pipeline) {
  const syncprove::Warp warp;
  const auto from = make_tensor(make_gmem_ptr(in), Shape<_1, _1>{});
  auto to = make_tensor(make_smem_ptr(shared), Shape<_1, _1>{});
  const auto plain = make_tiled_copy(Copy_Atom<UniversalCopy<int>, int>{}, Layout<_32>{});
  const auto two_warps = make_tiled_copy(Copy_Atom<UniversalCopy<int>, int>{}, Layout<_64>{});
  const auto unknown = make_tiled_copy(Copy_Atom<Unknown, int>{}, Layout<_32>{});
  auto copying = syncprove::cute_copy(warp, plain, from, to);

  syncprove::cute_copy(warp, plain, from, to);             // error: nodiscard
  syncprove::cute_copy(warp, two_warps, from, to).wait();  // error: more threads than the team has
  syncprove::cute_copy(warp, unknown, from, to).wait();    // error: have a known completion
  syncprove::producer_commit(pipeline, {}, copying);       // error: deleted function
}
