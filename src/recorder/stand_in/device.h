#pragma once

#include "recorder/abi.h"

namespace syncprove::recorder {

/// `cudaDeviceProp`, with names for the fields that the stand-in fills.
struct DeviceProperties {
  std::array<char, 256> name;
  std::array<char, 32> identity;
  size_t memory_bytes, shared_bytes;
  int registers, warp_size;
  size_t pitch;
  int threads;
  Dim3 block, grid;
  size_t constant_bytes;
  int major, minor;
  size_t texture_alignment, texture_pitch_alignment;
  int multiprocessors, is_integrated, maps_host_memory;
  std::array<int, 39> image_limits;
  size_t surface_alignment;
  int concurrent_kernels;
  std::array<int, 5> bus;
  int copy_engines, unified_addressing, bus_width, l2_bytes, persisting_l2_bytes, threads_per_multiprocessor;
  std::array<int, 3> priorities_and_caches;
  size_t shared_bytes_per_multiprocessor;
  int registers_per_multiprocessor, managed_memory;
  std::array<int, 4> board;
  int concurrent_managed_access;
  std::array<int, 2> preemption;
  int cooperative_launch;
  size_t most_shared_bytes;
  std::array<int, 2> page_tables;
  int blocks_per_multiprocessor, policy_window;
  size_t reserved_shared_bytes;
  std::array<int, 4> interoperation;
  int memory_pools;
  std::array<int, 6> sharing;
  int cluster_launch;
  std::array<int, 64> rest;
};

/// `cudaFuncAttributes`, likewise.
struct FunctionAttributes {
  size_t shared_bytes, constant_bytes, local_bytes;
  int threads, registers, ptx_version, binary_version, cache_mode, most_dynamic_shared_bytes;
  std::array<int, 23> rest;
};

/// `cudaPointerAttributes`.
struct PointerAttributes {
  enum Kind : int { kUnregistered, kHost, kDevice, kManaged };
  Kind kind;
  int device;
  const void* device_pointer;
  const void* host_pointer;
  std::array<int64_t, 8> reserved;
};

}  // namespace syncprove::recorder
