// Holds the recorders' own declarations to NVIDIA's headers. It only needs to compile.
#include <cuda.h>
#include <cuda_runtime_api.h>
#include <fatbinary_section.h>

#include "recorder/abi.h"
#include "recorder/stand_in/device.h"

#define SAME_SIZE(Ours, Theirs) static_assert(sizeof(Ours) == sizeof(Theirs))
#define SAME_PLACE(Ours, our, Theirs, their) static_assert(offsetof(Ours, our) == offsetof(Theirs, their))
#define SAME_NUMBER(ours, theirs) static_assert(static_cast<int>(ours) == static_cast<int>(theirs))

using namespace syncprove;
using namespace syncprove::recorder;

SAME_SIZE(LaunchAttribute, CUlaunchAttribute);
SAME_PLACE(LaunchAttribute, value, CUlaunchAttribute, value);

SAME_SIZE(LaunchAttribute, cudaLaunchAttribute);
SAME_PLACE(LaunchAttribute, value, cudaLaunchAttribute, val);

SAME_SIZE(LaunchConfig, CUlaunchConfig);
SAME_PLACE(LaunchConfig, block, CUlaunchConfig, blockDimX);
SAME_PLACE(LaunchConfig, shared_bytes, CUlaunchConfig, sharedMemBytes);
SAME_PLACE(LaunchConfig, stream, CUlaunchConfig, hStream);
SAME_PLACE(LaunchConfig, attribute_count, CUlaunchConfig, numAttrs);

SAME_SIZE(LaunchConfig, cudaLaunchConfig_t);
SAME_PLACE(LaunchConfig, shared_bytes, cudaLaunchConfig_t, dynamicSmemBytes);
SAME_PLACE(LaunchConfig, attributes, cudaLaunchConfig_t, attrs);

SAME_SIZE(KernelNode, cudaKernelNodeParams);
SAME_PLACE(KernelNode, shared_bytes, cudaKernelNodeParams, sharedMemBytes);
SAME_PLACE(KernelNode, arguments, cudaKernelNodeParams, kernelParams);

SAME_SIZE(KernelNodeV2, CUDA_KERNEL_NODE_PARAMS_v2);
SAME_PLACE(KernelNodeV2, kernel, CUDA_KERNEL_NODE_PARAMS_v2, kern);

SAME_PLACE(GraphNode, kernel, CUgraphNodeParams, kernel);
SAME_PLACE(GraphNode, conditional.count, CUgraphNodeParams, conditional.size);
SAME_PLACE(GraphNode, conditional.bodies, CUgraphNodeParams, conditional.phGraph_out);

SAME_SIZE(GraphEdge, CUgraphEdgeData);
SAME_PLACE(GraphEdge, type, CUgraphEdgeData, type);

SAME_SIZE(FatBinaryWrapper, __fatBinC_Wrapper_t);
SAME_PLACE(FatBinaryWrapper, linked_from, __fatBinC_Wrapper_t, filename_or_fatbins);

SAME_SIZE(PointerAttributes, cudaPointerAttributes);
SAME_PLACE(PointerAttributes, host_pointer, cudaPointerAttributes, hostPointer);

SAME_SIZE(FunctionAttributes, cudaFuncAttributes);
SAME_PLACE(FunctionAttributes, ptx_version, cudaFuncAttributes, ptxVersion);
SAME_PLACE(FunctionAttributes, most_dynamic_shared_bytes, cudaFuncAttributes, maxDynamicSharedSizeBytes);

SAME_SIZE(DeviceProperties, cudaDeviceProp);
SAME_PLACE(DeviceProperties, memory_bytes, cudaDeviceProp, totalGlobalMem);
SAME_PLACE(DeviceProperties, grid, cudaDeviceProp, maxGridSize);
SAME_PLACE(DeviceProperties, major, cudaDeviceProp, major);
SAME_PLACE(DeviceProperties, multiprocessors, cudaDeviceProp, multiProcessorCount);
SAME_PLACE(DeviceProperties, concurrent_kernels, cudaDeviceProp, concurrentKernels);
SAME_PLACE(DeviceProperties, l2_bytes, cudaDeviceProp, l2CacheSize);
SAME_PLACE(DeviceProperties, threads_per_multiprocessor, cudaDeviceProp, maxThreadsPerMultiProcessor);
SAME_PLACE(DeviceProperties, managed_memory, cudaDeviceProp, managedMemory);
SAME_PLACE(DeviceProperties, cooperative_launch, cudaDeviceProp, cooperativeLaunch);
SAME_PLACE(DeviceProperties, most_shared_bytes, cudaDeviceProp, sharedMemPerBlockOptin);
SAME_PLACE(DeviceProperties, reserved_shared_bytes, cudaDeviceProp, reservedSharedMemPerBlock);
SAME_PLACE(DeviceProperties, memory_pools, cudaDeviceProp, memoryPoolsSupported);
SAME_PLACE(DeviceProperties, cluster_launch, cudaDeviceProp, clusterLaunch);

SAME_NUMBER(kTensorMapBytes, sizeof(CUtensorMap));
SAME_NUMBER(LaunchAttribute::kCooperative, CU_LAUNCH_ATTRIBUTE_COOPERATIVE);
SAME_NUMBER(LaunchAttribute::kCluster, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION);
SAME_NUMBER(LaunchAttribute::kDependent, CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION);
SAME_NUMBER(LaunchAttribute::kPreferredCluster, CU_LAUNCH_ATTRIBUTE_PREFERRED_CLUSTER_DIMENSION);
SAME_NUMBER(GraphNode::kGraph, CU_GRAPH_NODE_TYPE_GRAPH);
SAME_NUMBER(GraphNode::kConditional, CU_GRAPH_NODE_TYPE_CONDITIONAL);
SAME_NUMBER(GraphEdge::kProgrammatic, CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC);
SAME_NUMBER(kPtxVersion, CU_FUNC_ATTRIBUTE_PTX_VERSION);
SAME_NUMBER(kMaxDynamicShared, cudaFuncAttributeMaxDynamicSharedMemorySize);
SAME_NUMBER(kClusterWidth, cudaFuncAttributeRequiredClusterWidth);
SAME_NUMBER(kClusterDepth, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH);
SAME_NUMBER(kMajor, cudaDevAttrComputeCapabilityMajor);
SAME_NUMBER(kMinor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
