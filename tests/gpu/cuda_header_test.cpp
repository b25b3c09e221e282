// Holds braze's own declarations of the driver against the toolkit's. It passes by compiling, and
// is skipped where there is no toolkit.
#if __has_include(<cuda.h>)
#include <cuda.h>
#endif

#include <cstdio>

#if CUDA_VERSION >= 12010

#include <string_view>
#include <type_traits>

#include "runtime/cuda/kernel_abi.h"
#include "runtime/cuda/libcuda.h"

// Toolkits since 12.8 rename it to a symbol that older drivers lack. The newer ones have both.
#undef cuEventElapsedTime
extern "C" CUresult cuEventElapsedTime(float*, CUevent, CUevent);  // NOLINT

namespace braze::runtime::cuda {
namespace {

/// A type of `cuda.h`, as braze declares it.
template <class T>
struct Ours : std::conditional<std::is_enum_v<T>, int, T> {};
template <class T>
struct Ours<T*> : std::add_pointer<typename Ours<T>::type> {};
template <class T>
struct Ours<const T> : std::add_const<typename Ours<T>::type> {};
template <class Result, class... Parameters>
struct Ours<Result(Parameters...)>
    : std::type_identity<typename Ours<Result>::type(typename Ours<Parameters>::type...)> {};
template <>
struct Ours<CUtensorMap> : std::type_identity<TensorMap> {};
template <>
struct Ours<CUmemPoolProps> : std::type_identity<PoolProperties> {};
template <>
struct Ours<CUDA_KERNEL_NODE_PARAMS> : std::type_identity<KernelNode> {};

#define TEXT_OF(symbol) #symbol
#define CHECK(member, function, version, ...)                                                  \
  static_assert(std::is_same_v<Ours<decltype(&(function))>::type, decltype(Libcuda::member)>); \
  static_assert(std::string_view(TEXT_OF(function)) == #function version);
BRAZE_LIBCUDA_FUNCTIONS(CHECK)

static_assert(cu::success == CUDA_SUCCESS);
static_assert(cu::error_out_of_memory == CUDA_ERROR_OUT_OF_MEMORY);
static_assert(cu::error_stub_library == CUDA_ERROR_STUB_LIBRARY);
static_assert(cu::error_not_ready == CUDA_ERROR_NOT_READY);
static_assert(cu::memory_pools_supported == CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED);
static_assert(cu::capture_mode_relaxed == CU_STREAM_CAPTURE_MODE_RELAXED);
static_assert(cu::capture_status_none == CU_STREAM_CAPTURE_STATUS_NONE);
static_assert(cu::event_disable_timing == CU_EVENT_DISABLE_TIMING);
static_assert(cu::stream_non_blocking == CU_STREAM_NON_BLOCKING);
static_assert(cu::error_no_device == CUDA_ERROR_NO_DEVICE);
static_assert(cu::compute_capability_major == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
static_assert(cu::compute_capability_minor == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
static_assert(cu::max_shared_memory_per_block_optin ==
              CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
static_assert(cu::max_dynamic_shared_size_bytes == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
static_assert(cu::jit_error_log_buffer == CU_JIT_ERROR_LOG_BUFFER);
static_assert(cu::jit_error_log_buffer_size_bytes == CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES);
static_assert(cu::mempool_release_threshold == CU_MEMPOOL_ATTR_RELEASE_THRESHOLD);
static_assert(cu::allocation_type_pinned == CU_MEM_ALLOCATION_TYPE_PINNED);
static_assert(cu::location_type_device == CU_MEM_LOCATION_TYPE_DEVICE);
static_assert(cu::tensor_map_uint8 == CU_TENSOR_MAP_DATA_TYPE_UINT8);
static_assert(cu::tensor_map_uint16 == CU_TENSOR_MAP_DATA_TYPE_UINT16);
static_assert(cu::tensor_map_uint32 == CU_TENSOR_MAP_DATA_TYPE_UINT32);
static_assert(cu::tensor_map_uint64 == CU_TENSOR_MAP_DATA_TYPE_UINT64);

// What braze passes as a plain zero.
static_assert(CU_EVENT_DEFAULT == 0 && CU_MEM_HANDLE_TYPE_NONE == 0);
static_assert(CU_TENSOR_MAP_INTERLEAVE_NONE == 0 && CU_TENSOR_MAP_SWIZZLE_NONE == 0);
static_assert(CU_TENSOR_MAP_L2_PROMOTION_NONE == 0 && CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE == 0);

static_assert(std::is_same_v<DevicePointer, CUdeviceptr>);
static_assert(sizeof(TensorMap) == sizeof(CUtensorMap) &&
              alignof(TensorMap) >= alignof(CUtensorMap));
static_assert(sizeof(PoolProperties) == sizeof(CUmemPoolProps));
static_assert(offsetof(PoolProperties, allocation_type) == offsetof(CUmemPoolProps, allocType));
static_assert(offsetof(PoolProperties, handle_types) == offsetof(CUmemPoolProps, handleTypes));
static_assert(offsetof(PoolProperties, location_type) == offsetof(CUmemPoolProps, location.type));
static_assert(offsetof(PoolProperties, location) == offsetof(CUmemPoolProps, location.id));
static_assert(sizeof(KernelNode) == sizeof(CUDA_KERNEL_NODE_PARAMS));
static_assert(offsetof(KernelNode, function) == offsetof(CUDA_KERNEL_NODE_PARAMS, func));
static_assert(offsetof(KernelNode, blocks) == offsetof(CUDA_KERNEL_NODE_PARAMS, gridDimX));
static_assert(offsetof(KernelNode, threads) == offsetof(CUDA_KERNEL_NODE_PARAMS, blockDimX));
static_assert(offsetof(KernelNode, shared_bytes) ==
              offsetof(CUDA_KERNEL_NODE_PARAMS, sharedMemBytes));
static_assert(offsetof(KernelNode, parameters) == offsetof(CUDA_KERNEL_NODE_PARAMS, kernelParams));

}  // namespace
}  // namespace braze::runtime::cuda

int main() { std::printf("braze's declarations match those of cuda.h %d\n", CUDA_VERSION); }

#else

int main() {
  std::puts("there is no cuda.h of CUDA 12.1 or later, so braze's declarations are not checked");
  return 77;
}

#endif
