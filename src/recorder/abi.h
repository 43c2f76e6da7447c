// The few types of CUDA 13's binary interface that the recorders need, so that they build without the toolkit.
// tests/launches/abi.cu holds them to NVIDIA's headers.
#pragma once

#include "support/cuda_launch.h"

namespace syncprove::recorder {

using Handle = void*;

/// How each version of a kernel node's parameters starts, in the driver and in the runtime.
struct KernelNode {
  Handle function;
  Dim3 grid;
  Dim3 block;
  uint32_t shared_bytes;
  void** arguments;
  void** extra;
};

/// The driver's second version, whose `kernel` counts if `function` is null.
struct KernelNodeV2 {
  KernelNode common;
  Handle kernel;
  Handle context;
};

struct GraphNode {
  enum Type : int { kKernel = 0, kGraph = 4, kConditional = 13 };
  struct Conditional {
    uint64_t handle;
    int type;
    unsigned count;
    Handle* bodies;
  };
  Type type;
  std::array<int, 3> reserved;
  union {
    KernelNodeV2 kernel;
    Handle graph;
    Conditional conditional;
  };
};

struct GraphEdge {
  static constexpr uint8_t kProgrammatic = 1;
  uint8_t from_port;
  uint8_t to_port;
  uint8_t type;
  std::array<uint8_t, 5> reserved;
};

enum FunctionAttribute : int { kPtxVersion = 5, kMaxDynamicShared = 8, kClusterWidth = 11, kClusterDepth = 13 };
enum DeviceAttribute : int { kMajor = 75, kMinor = 76 };

/// The arguments of cuTensorMapEncodeTiled.
struct TiledMap {
  void* map;
  int type;
  uint32_t rank;
  void* address;
  const uint64_t* extents;
  const uint64_t* strides;
  const uint32_t* box;
  const uint32_t* steps;
  int interleave;
  int swizzle;
  int promotion;
  int fill;
};

/// Those of cuTensorMapEncodeIm2col.
struct Im2colMap {
  void* map;
  int type;
  uint32_t rank;
  void* address;
  const uint64_t* extents;
  const uint64_t* strides;
  const int* lower_corner;
  const int* upper_corner;
  uint32_t channels;
  uint32_t pixels;
  const uint32_t* steps;
  int interleave;
};

/// What CUPTI passes to a callback.
struct CallbackData {
  int is_exit;
  const char* name;
  const void* arguments;  ///< As the members of a struct
  const int* result;
};

/// What nvcc's host code registers.
struct FatBinaryWrapper {
  static constexpr uint32_t kMagic = 0x466243b1, kLinkedVersion = 2;
  uint32_t magic;
  uint32_t version;
  const char* data;
  const char* const* linked_from;  ///< In the linked version; it ends with null
};

}  // namespace syncprove::recorder
