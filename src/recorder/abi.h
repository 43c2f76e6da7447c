// The few types of CUDA 13's binary interface that the recorders need, so that they build without the toolkit.
// tests/launches/abi.cu holds them to NVIDIA's headers.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace syncprove::recorder {

using Handle = void*;
using Dim3 = std::array<uint32_t, 3>;

inline constexpr size_t kTensorMapBytes = 128;

struct LaunchAttribute {
  enum Id : int { kCooperative = 2, kCluster = 4, kDependent = 6, kPreferredCluster = 11 };
  Id id;
  alignas(8) Dim3 value;  ///< A switch uses only the first
  std::array<char, 52> rest;
};

/// The driver's and the runtime's differ only in the width of `shared_bytes`.
struct LaunchConfig {
  Dim3 grid;
  Dim3 block;
  uint32_t shared_bytes;
  Handle stream;
  const LaunchAttribute* attributes;
  unsigned attribute_count;
};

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
