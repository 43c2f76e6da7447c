// ggml's radix selection. Its file shares names with argsort.cu.
#include "common.cuh"

// As in selection.cu.
#undef GGML_CUDA_USE_CUB

#include "top-k.cu"
