// Asynchronous copies from global to shared memory that are safe to wait on at any alignment.
// CUDA C++17, sm_75 to sm_90, nvcc or NVRTC. The manual is docs/async-copy.md.
//
// Everything declared in namespace syncprove is public and stable. Namespace syncprove::detail, the SYNCPROVE_ macros
// and the files under async_copy/ are not: include this header only.
#pragma once

#include "async_copy/continuation.cuh"
#include "async_copy/copy.cuh"
#include "async_copy/copy_tile.cuh"
#include "async_copy/mapped_matrix.cuh"
#include "async_copy/pipeline.cuh"
#include "async_copy/producer_pipeline.cuh"
#include "async_copy/team.cuh"
#include "async_copy/tile.cuh"
