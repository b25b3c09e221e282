// The part of NVIDIA's driver API that braze uses, declared here so that building needs no toolkit.
// Where there is one, a test holds each line against `cuda.h`.
#pragma once

#include <cstddef>
#include <cstdint>

// NOLINTBEGIN(readability-identifier-naming)
struct CUctx_st;
struct CUevent_st;
struct CUfunc_st;
struct CUgraph_st;
struct CUgraphExec_st;
struct CUgraphNode_st;
struct CUmemPoolHandle_st;
struct CUmod_st;
struct CUstream_st;
// NOLINTEND(readability-identifier-naming)

namespace braze::runtime::cuda {

struct TensorMap;

using DevicePointer = unsigned long long;

/// CUDA 12.1, the first to take PTX 8.1.
inline constexpr int oldest_driver = 12010;

/// Each is the number of the driver's enumerator of much the same name.
namespace cu {
inline constexpr int success = 0;
inline constexpr int error_out_of_memory = 2;
inline constexpr int error_stub_library = 34;
inline constexpr int error_no_device = 100;
inline constexpr int error_not_ready = 600;
inline constexpr int compute_capability_major = 75;
inline constexpr int compute_capability_minor = 76;
inline constexpr int max_shared_memory_per_block_optin = 97;
inline constexpr int memory_pools_supported = 115;
inline constexpr int max_dynamic_shared_size_bytes = 8;
inline constexpr int jit_error_log_buffer = 5;
inline constexpr int jit_error_log_buffer_size_bytes = 6;
inline constexpr int mempool_release_threshold = 4;
inline constexpr int allocation_type_pinned = 1;
inline constexpr int location_type_device = 1;
inline constexpr int capture_mode_relaxed = 2;
inline constexpr int capture_status_none = 0;
inline constexpr unsigned event_disable_timing = 2;
inline constexpr unsigned stream_non_blocking = 1;
inline constexpr int tensor_map_uint8 = 0;
inline constexpr int tensor_map_uint16 = 1;
inline constexpr int tensor_map_uint32 = 2;
inline constexpr int tensor_map_uint64 = 4;
}  // namespace cu

struct PoolProperties {
  int allocation_type = cu::allocation_type_pinned;
  int handle_types = 0;
  int location_type = cu::location_type_device;
  int location = 0;
  std::uint64_t reserved[9] = {};
};

struct KernelNode {
  CUfunc_st* function = nullptr;
  unsigned blocks[3] = {};
  unsigned threads[3] = {};
  unsigned shared_bytes = 0;
  void** parameters = nullptr;
  void* unused[3] = {};
};

/// X(member, function, the version that ends its symbol, parameters...). An enumeration is an
/// `int`, as is every result.
// clang-format off
#define BRAZE_LIBCUDA_FUNCTIONS(X) \
  X(driver_version, cuDriverGetVersion, "", int*) \
  X(init, cuInit, "", unsigned) \
  X(error_name, cuGetErrorName, "", int, const char**) \
  X(error_string, cuGetErrorString, "", int, const char**) \
  X(device_count, cuDeviceGetCount, "", int*) \
  X(device, cuDeviceGet, "", int*, int) \
  X(device_name, cuDeviceGetName, "", char*, int, int) \
  X(device_memory, cuDeviceTotalMem, "_v2", std::size_t*, int) \
  X(device_attribute, cuDeviceGetAttribute, "", int*, int, int) \
  X(retain_primary_context, cuDevicePrimaryCtxRetain, "", CUctx_st**, int) \
  X(push_context, cuCtxPushCurrent, "_v2", CUctx_st*) \
  X(pop_context, cuCtxPopCurrent, "_v2", CUctx_st**) \
  X(exchange_capture_mode, cuThreadExchangeStreamCaptureMode, "", int*) \
  X(allocate, cuMemAlloc, "_v2", DevicePointer*, std::size_t) \
  X(free, cuMemFree, "_v2", DevicePointer) \
  X(create_pool, cuMemPoolCreate, "", CUmemPoolHandle_st**, const PoolProperties*) \
  X(set_pool_attribute, cuMemPoolSetAttribute, "", CUmemPoolHandle_st*, int, void*) \
  X(allocate_in_stream, cuMemAllocFromPoolAsync, "", DevicePointer*, std::size_t, \
    CUmemPoolHandle_st*, CUstream_st*) \
  X(free_in_stream, cuMemFreeAsync, "", DevicePointer, CUstream_st*) \
  X(copy, cuMemcpyAsync, "", DevicePointer, DevicePointer, std::size_t, CUstream_st*) \
  X(fill, cuMemsetD8Async, "", DevicePointer, unsigned char, std::size_t, CUstream_st*) \
  X(load_module, cuModuleLoadDataEx, "", CUmod_st**, const void*, unsigned, int*, void**) \
  X(unload_module, cuModuleUnload, "", CUmod_st*) \
  X(find_function, cuModuleGetFunction, "", CUfunc_st**, CUmod_st*, const char*) \
  X(set_function_attribute, cuFuncSetAttribute, "", CUfunc_st*, int, int) \
  X(encode_tensor_map, cuTensorMapEncodeTiled, "", TensorMap*, int, std::uint32_t, void*, \
    const std::uint64_t*, const std::uint64_t*, const std::uint32_t*, const std::uint32_t*, int, \
    int, int, int) \
  X(launch, cuLaunchKernel, "", CUfunc_st*, unsigned, unsigned, unsigned, unsigned, unsigned, \
    unsigned, unsigned, CUstream_st*, void**, void**) \
  X(create_stream, cuStreamCreate, "", CUstream_st**, unsigned) \
  X(destroy_stream, cuStreamDestroy, "_v2", CUstream_st*) \
  X(stream_id, cuStreamGetId, "", CUstream_st*, unsigned long long*) \
  X(is_capturing, cuStreamIsCapturing, "", CUstream_st*, int*) \
  X(begin_capture, cuStreamBeginCapture, "_v2", CUstream_st*, int) \
  X(end_capture, cuStreamEndCapture, "", CUstream_st*, CUgraph_st**) \
  X(create_graph, cuGraphCreate, "", CUgraph_st**, unsigned) \
  X(add_kernel_node, cuGraphAddKernelNode, "_v2", CUgraphNode_st**, CUgraph_st*, \
    CUgraphNode_st* const*, std::size_t, const KernelNode*) \
  X(set_kernel_node, cuGraphExecKernelNodeSetParams, "_v2", CUgraphExec_st*, CUgraphNode_st*, \
    const KernelNode*) \
  X(destroy_graph, cuGraphDestroy, "", CUgraph_st*) \
  X(instantiate_graph, cuGraphInstantiateWithFlags, "", CUgraphExec_st**, CUgraph_st*, \
    unsigned long long) \
  X(destroy_graph_executable, cuGraphExecDestroy, "", CUgraphExec_st*) \
  X(launch_graph, cuGraphLaunch, "", CUgraphExec_st*, CUstream_st*) \
  X(synchronize_stream, cuStreamSynchronize, "", CUstream_st*) \
  X(create_event, cuEventCreate, "", CUevent_st**, unsigned) \
  X(destroy_event, cuEventDestroy, "_v2", CUevent_st*) \
  X(record_event, cuEventRecord, "", CUevent_st*, CUstream_st*) \
  X(query_event, cuEventQuery, "", CUevent_st*) \
  X(synchronize_event, cuEventSynchronize, "", CUevent_st*) \
  X(elapsed_time, cuEventElapsedTime, "", float*, CUevent_st*, CUevent_st*)
// clang-format on

struct Libcuda {
  /// Loads and starts the driver on first use. Throws a `RuntimeError` if there is none, or it is
  /// too old, or it has no device; the next call tries again.
  static const Libcuda& get();

  /// Throws a `RuntimeError` unless `result` is success. `doing` completes "CUDA cannot".
  void check(int result, const char* doing) const;

#define BRAZE_MEMBER(member, function, version, ...) \
  int (*member)(__VA_ARGS__) = nullptr;  // NOLINT
  BRAZE_LIBCUDA_FUNCTIONS(BRAZE_MEMBER)
#undef BRAZE_MEMBER
};

}  // namespace braze::runtime::cuda
