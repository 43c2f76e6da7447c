// Each element of a vector is an atomic of its own.
// block: 32
// arch: sm_90

// global: proved
extern "C" __global__ void pairs_alone(float2* pair) { atomicAdd(pair, make_float2(1, 1)); }

// global: faulty|unproved
extern "C" __global__ void pair_beside_a_wide_word(float2* pair) {
  if (blockIdx.x == 0) {
    atomicAdd(pair, make_float2(1, 1));
  } else {
    atomicAdd(reinterpret_cast<unsigned long long*>(pair), 1ULL);
  }
}
