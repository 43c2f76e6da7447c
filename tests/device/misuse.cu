// Must not compile: each marked line has to draw an error that holds the text of its mark, and no other line may.
#include <syncprove/async_copy.cuh>

using namespace syncprove;
using cuda::std::move;

struct Slot {
  Tile<short, 8, 8> tile;
};

__global__ void misuse(GlobalMatrix<short> matrix, float* floats, float3* triples) {
  const Block<64> block;
  const Warp warp;
  __shared__ Slot ring[2], single[1];
  Tile<short, 8, 8>& tile = ring[0].tile;
  const auto start = [&](const auto& team) { return copy_tile(team, tile, matrix, {0, 0}); };
  const auto produce = [&](int, Slot&) { return start(block); };
  const auto produce_by_warp = [&](int, Slot&) { return start(warp); };
  const auto ignore = [](int, Slot&) {};

  auto copying = start(block);
  auto moved = move(copying);
  (move(moved) & done(block)).wait();
  run_pipeline(block, ring, 4, produce, ignore);

  copy_tile(block, tile, matrix, {0, 0});  // error: nodiscard
  start(block) & start(block);             // error: nodiscard
  auto twin = copying;                     // error: deleted function
  copying = start(block);                  // error: deleted function
  decltype(copying) forged;                // error: no default constructor
  copying.wait();                          // error: cannot be called on an lvalue
  (copying & start(block)).wait();         // error: deleted function
  (start(block) & start(warp)).wait();     // error: only continuations of one team combine

  run_pipeline(block, ring, 4, ignore, ignore);           // error: must return a continuation
  run_pipeline(block, ring, 4, produce_by_warp, ignore);  // error: of the pipeline's team
  run_pipeline(block, single, 4, produce, ignore);        // error: needs two stages
  run_pipeline(block, ring, 4, produce, ignore, [] {});   // error: need three stages

  copy(block, floats, 4, matrix.data, 4).wait();                 // error: no instance of overloaded function
  copy(block, triples, 4, triples, 4).wait();                    // error: elements have 1, 2, 4, 8 or 16 bytes
  copy<3>(block, floats, 4, floats, 4).wait();                   // error: an alignment is a power of two
  copy_tile<8, 16>(block, tile, matrix, {0, 0}).wait();          // error: a granule is at most the alignment
  copy_tile(block, tile, GlobalMatrix<float>{}, {0, 0}).wait();  // error: no instance of overloaded function
  __shared__ Tile<short, 8, 7> ragged;                           // error: a multiple of 16 bytes long
  __shared__ SwizzledTile<short, 8, 8> narrow;                   // error: swizzled rows have 32, 64 or 128 bytes
  const Block<8> tiny;                                           // error: a block team has 16 to 1024 threads
}

using Striped = StripedTile<short, 16, 16>;

__global__ void misuse_maps(const __grid_constant__ MappedMatrix<Striped, 2> shared,
                            cuda::barrier<cuda::thread_scope_block>* barrier) {
  const Warp warp;
  __shared__ Ring<Striped, 2> ring;
  const auto idle = [](auto&) {};
  const auto push_nothing = [](auto& producer) { producer.push([](Striped&, auto&) { return 0; }); };

  copy_tile(warp, ring.slots[0], shared, {0, 0}, *barrier).wait();  // error: the barrier of a ring that they share
  run_producer_pipeline<1, 1>(ring, push_nothing, idle);            // error: a continuation of the producer's team
  run_producer_pipeline<1, 0>(ring, idle, idle);                    // error: needs a producer and a consumer
  __shared__ Ring<Striped, 1> single;                               // error: needs two stages
  __shared__ StripedTile<short, 8, 16> flat;                        // error: multiples of 32 bytes long
  MappedMatrix<Tile<short, 16, 16>> padded;                         // error: only swizzled and striped tiles have maps
}
