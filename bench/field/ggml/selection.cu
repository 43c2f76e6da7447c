// ggml's sorts, selections and small solvers, as its own host code instantiates them.
#include "common.cuh"

// Leaves out the calls to CUB's device-wide sorts, which are slow to compile and are not ggml's kernels.
#undef GGML_CUDA_USE_CUB

#include "argsort.cu"
#include "mmid.cu"
#include "solve_tri.cu"
#include "top-k-mask.cu"
