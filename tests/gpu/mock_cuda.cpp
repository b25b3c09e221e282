#include "tests/gpu/mock_cuda.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

// NOLINTBEGIN(readability-identifier-naming)

struct CUfunc_st {
  std::string ptx;
  unsigned shared_limit = 48 << 10;
};
struct CUmod_st {
  CUfunc_st function;
};
struct CUevent_st {
  CUstream_st* stream = nullptr;
  std::size_t launches = 0;
};
/// A node is its position in the graph, plus one.
struct CUgraph_st {
  std::vector<braze::testing::MockCuda::Launch> nodes;
};
struct CUgraphExec_st : CUgraph_st {};

namespace {

using braze::runtime::cuda::DevicePointer;
using braze::runtime::cuda::KernelNode;
using braze::runtime::cuda::PoolProperties;
using braze::runtime::cuda::TensorMap;
using Launch = braze::testing::MockCuda::Launch;
namespace cu = braze::runtime::cuda::cu;

constexpr int invalid_value = 1;
constexpr int invalid_context = 201;
constexpr int not_found = 500;
constexpr int not_supported = 801;

braze::testing::MockCuda& state = braze::testing::mock_cuda();

int shared_limit(int device) { return state.chips.at(device) == 90 ? 227 << 10 : 99 << 10; }

/// Notes a call, and runs `body` unless it must fail.
int call(const char* symbol, const auto& body, bool needs_context = true) {
  state.calls.emplace_back(symbol);
  if (needs_context && state.contexts.empty()) return invalid_context;
  if (needs_context) state.last_device = state.contexts.back();
  if (state.failures.contains(symbol)) return state.failures[symbol];
  if constexpr (std::is_void_v<decltype(body())>) {
    body();
    return cu::success;
  } else {
    return body();
  }
}

/// For the calls that a capture on any thread forbids, unless this thread's mode is relaxed.
int unsafe_call(const char* symbol, const auto& body) {
  if (!state.capturing.empty() && state.capture_mode != cu::capture_mode_relaxed)
    state.offences.push_back(std::string(symbol) + " during a capture");
  return call(symbol, body);
}

int call_in(CUstream_st* stream, const char* symbol, const auto& body) {
  if (!state.capturing.empty() && stream == nullptr)
    state.offences.push_back(std::string(symbol) + " in the default stream during a capture");
  return call(symbol, body);
}

auto is_before(const CUevent_st& event) {
  return [event](const auto& launch) {
    return launch.second.stream == event.stream && launch.first < event.launches;
  };
}

void require_unused(const char* what, const auto& uses) {
  for (const auto& [number, launch] : state.unfinished) {
    if (uses(launch)) state.offences.push_back(std::string(what) + " is freed while in use");
  }
}

int allocate(DevicePointer* address, std::size_t bytes) {
  if (bytes == 0) return invalid_value;
  if (bytes > (1 << 30)) return cu::error_out_of_memory;
  *address = reinterpret_cast<DevicePointer>(std::aligned_alloc(256, (bytes + 255) / 256 * 256));
  state.memory[*address] = bytes;
  return cu::success;
}

int release(DevicePointer address) {
  if (state.memory.erase(address) == 0) return invalid_value;
  std::free(reinterpret_cast<void*>(address));
  return cu::success;
}

void* on_host(DevicePointer address) { return reinterpret_cast<void*>(address); }

/// Gives `use` the launch of `node`, if that is valid.
int with_launch(const KernelNode& node, const auto& use) {
  const std::string& ptx = node.function->ptx;
  const auto [blocks, threads] = std::pair(node.blocks[0], node.threads[0]);
  if (blocks == 0 || node.blocks[1] * node.blocks[2] * node.threads[1] * node.threads[2] != 1 ||
      node.unused[0] != nullptr || node.shared_bytes > node.function->shared_limit ||
      (ptx.find(".maxntid ") != std::string::npos &&
       ptx.find(".maxntid " + std::to_string(threads) + '\n') == std::string::npos)) {
    return invalid_value;
  }
  Launch launch{ptx, blocks, threads, node.shared_bytes, nullptr, {}};
  void** parameter = node.parameters;
  for (auto at = ptx.find("\t.param "); at != std::string::npos; at = ptx.find("\t.param ", at + 1))
    launch.parameters.push_back(*static_cast<std::uint64_t*>(*parameter++));
  if (launch.parameters.size() * sizeof(std::uint64_t) > 4096) return invalid_value;
  use(launch);
  return cu::success;
}

void queue(Launch launch, CUstream_st* stream) {
  launch.stream = stream;
  state.launches.push_back(launch);
  if (!state.capturing.contains(stream)) state.unfinished[state.launches_ever] = launch;
  ++state.launches_ever;
}

}  // namespace

braze::testing::MockCuda& braze::testing::mock_cuda() {
  static auto* const instance = new MockCuda;
  return *instance;
}

#pragma GCC visibility push(default)
extern "C" {

int cuDriverGetVersion(int* version) {
  return call(__func__, [&] { *version = state.version; }, false);
}
int cuInit(unsigned flags) {
  if (flags != 0) return invalid_value;
  return call(__func__, [] { return state.chips.empty() ? cu::error_no_device : 0; }, false);
}
int cuGetErrorName(int /*error*/, const char** text) {
  *text = "CUDA_ERROR_MOCK";
  return cu::success;
}
int cuGetErrorString(int /*error*/, const char** text) {
  *text = "the mock refuses";
  return cu::success;
}

int cuDeviceGetCount(int* count) {
  return call(__func__, [&] { *count = static_cast<int>(state.chips.size()); }, false);
}
int cuDeviceGet(int* device, int index) {
  return call(__func__, [&] { *device = index; }, false);
}
int cuDeviceGetName(char* name, int size, int /*device*/) {
  return call(__func__, [&] { std::strncpy(name, "Mock GPU", size); }, false);
}
int cuDeviceTotalMem_v2(std::size_t* bytes, int /*device*/) {
  return call(__func__, [&] { *bytes = 1 << 30; }, false);
}
int cuDeviceGetAttribute(int* value, int which, int device) {
  const std::map<int, int> values = {
      {cu::compute_capability_major, state.chips.at(device) / 10},
      {cu::compute_capability_minor, state.chips.at(device) % 10},
      {cu::max_shared_memory_per_block_optin, shared_limit(device)},
      {cu::memory_pools_supported, device == state.without_pools ? 0 : 1}};
  return call(__func__, [&] { *value = values.at(which); }, false);
}

int cuDevicePrimaryCtxRetain(CUctx_st** context, int device) {
  return call(__func__, [&] { *context = reinterpret_cast<CUctx_st*>(device + 1L); }, false);
}
int cuCtxPushCurrent_v2(CUctx_st* context) {
  state.contexts.push_back(static_cast<int>(reinterpret_cast<std::intptr_t>(context) - 1));
  return cu::success;
}
int cuCtxPopCurrent_v2(CUctx_st** /*context*/) {
  state.contexts.pop_back();
  return cu::success;
}
int cuThreadExchangeStreamCaptureMode(int* mode) {
  std::swap(*mode, state.capture_mode);
  return cu::success;
}

int cuStreamCreate(CUstream_st** stream, unsigned flags) {
  static std::uintptr_t last = 0x10000;
  *stream = reinterpret_cast<CUstream_st*>(++last);
  return flags == cu::stream_non_blocking ? cu::success : invalid_value;
}
int cuStreamDestroy_v2(CUstream_st* /*stream*/) {
  return call(__func__, [] {});
}
int cuStreamGetId(CUstream_st* stream, unsigned long long* id) {
  *id = reinterpret_cast<std::uintptr_t>(stream);
  return cu::success;
}
int cuStreamSynchronize(CUstream_st* stream) {
  return unsafe_call(
      __func__, [&] { std::erase_if(state.unfinished, is_before({stream, state.launches_ever})); });
}

int cuStreamIsCapturing(CUstream_st* stream, int* status) {
  *status = state.capturing.contains(stream) ? 1 : cu::capture_status_none;
  return cu::success;
}
int cuStreamBeginCapture_v2(CUstream_st* stream, int /*mode*/) {
  return call(__func__, [&] { state.capturing.insert(stream); });
}
int cuGraphCreate(CUgraph_st** graph, unsigned /*flags*/) {
  return call(__func__, [&] {
    *graph = new CUgraph_st;
    ++state.graphs;
  });
}
/// The graph has all the launches that have been noted.
int cuStreamEndCapture(CUstream_st* stream, CUgraph_st** graph) {
  return call(__func__, [&] {
    *graph = new CUgraph_st{state.launches};
    ++state.graphs;
    state.capturing.erase(stream);
  });
}
/// Each node must wait for the one before it.
int cuGraphAddKernelNode_v2(CUgraphNode_st** node, CUgraph_st* graph, CUgraphNode_st* const* before,
                            std::size_t count, const KernelNode* parameters) {
  return call(__func__, [&] {
    const std::size_t last = graph->nodes.size();
    if (last != (count == 0 ? 0 : reinterpret_cast<std::size_t>(before[0]))) return invalid_value;
    *node = reinterpret_cast<CUgraphNode_st*>(last + 1);
    return with_launch(*parameters, [&](const Launch& launch) { graph->nodes.push_back(launch); });
  });
}
int cuGraphInstantiateWithFlags(CUgraphExec_st** executable, CUgraph_st* graph,
                                unsigned long long /*flags*/) {
  return unsafe_call(__func__, [&] {
    *executable = new CUgraphExec_st{*graph};
    ++state.graphs;
  });
}
int cuGraphExecKernelNodeSetParams_v2(CUgraphExec_st* executable, CUgraphNode_st* node,
                                      const KernelNode* parameters) {
  return call(__func__, [&] {
    return with_launch(*parameters, [&](const Launch& launch) {
      executable->nodes.at(reinterpret_cast<std::size_t>(node) - 1) = launch;
    });
  });
}
int cuGraphLaunch(CUgraphExec_st* executable, CUstream_st* stream) {
  if (state.capturing.contains(stream)) state.offences.emplace_back("a graph joins a graph");
  return call_in(stream, __func__, [&] {
    for (const Launch& launch : executable->nodes) queue(launch, stream);
  });
}
int cuGraphDestroy(CUgraph_st* graph) {
  return call(__func__, [&] {
    delete graph;
    --state.graphs;
  });
}
int cuGraphExecDestroy(CUgraphExec_st* executable) {
  return call(__func__, [&] {
    delete executable;
    --state.graphs;
  });
}

int cuMemAlloc_v2(DevicePointer* address, std::size_t bytes) {
  return unsafe_call(__func__, [&] { return allocate(address, bytes); });
}
int cuMemFree_v2(DevicePointer address) {
  require_unused("memory",
                 [&](auto& launch) { return std::ranges::count(launch.parameters, address); });
  return unsafe_call(__func__, [&] { return release(address); });
}
int cuMemPoolCreate(CUmemPoolHandle_st** pool, const PoolProperties* properties) {
  if (properties->location == state.without_pools) return not_supported;
  return call(__func__,
              [&] { *pool = reinterpret_cast<CUmemPoolHandle_st*>(properties->location + 1L); });
}
int cuMemPoolSetAttribute(CUmemPoolHandle_st* /*pool*/, int /*which*/, void* /*value*/) {
  return call(__func__, [] {});
}
int cuMemAllocFromPoolAsync(DevicePointer* address, std::size_t bytes, CUmemPoolHandle_st* pool,
                            CUstream_st* /*stream*/) {
  return call(__func__, [&] {
    const bool is_local = reinterpret_cast<std::intptr_t>(pool) == state.last_device + 1;
    return is_local ? allocate(address, bytes) : invalid_value;
  });
}
int cuMemFreeAsync(DevicePointer address, CUstream_st* /*stream*/) {
  return call(__func__, [&] { return release(address); });
}
int cuMemcpyAsync(DevicePointer to, DevicePointer from, std::size_t bytes, CUstream_st* stream) {
  return call_in(stream, __func__, [&] { std::memcpy(on_host(to), on_host(from), bytes); });
}
int cuMemsetD8Async(DevicePointer to, unsigned char value, std::size_t bytes, CUstream_st* stream) {
  return call_in(stream, __func__, [&] { std::memset(on_host(to), value, bytes); });
}

int cuModuleLoadDataEx(CUmod_st** module, const void* image, unsigned count, int* options,
                       void** values) {
  if (state.failures.contains(__func__) && count == 2 && options[0] == cu::jit_error_log_buffer)
    std::strncpy(static_cast<char*>(values[0]), "line 5: bad",
                 reinterpret_cast<std::size_t>(values[1]));
  return call(__func__, [&] {
    *module = new CUmod_st{{static_cast<const char*>(image)}};
    ++state.modules;
  });
}
int cuModuleUnload(CUmod_st* module) {
  require_unused("code", [&](auto& launch) { return launch.ptx == module->function.ptx; });
  return unsafe_call(__func__, [&] {
    delete module;
    --state.modules;
  });
}
int cuModuleGetFunction(CUfunc_st** function, CUmod_st* module, const char* name) {
  return call(__func__, [&] {
    *function = &module->function;
    const std::string entry = std::string(".entry ") + name + '(';
    return module->function.ptx.find(entry) == std::string::npos ? not_found : cu::success;
  });
}
int cuFuncSetAttribute(CUfunc_st* function, int which, int value) {
  return call(__func__, [&] {
    function->shared_limit = value;
    const bool fits =
        which == cu::max_dynamic_shared_size_bytes && value <= shared_limit(state.last_device);
    return fits ? cu::success : invalid_value;
  });
}

/// The map starts with the address.
int cuTensorMapEncodeTiled(TensorMap* map, int /*type*/, std::uint32_t /*rank*/, void* address,
                           const std::uint64_t* /*extents*/, const std::uint64_t* /*strides*/,
                           const std::uint32_t* /*box*/, const std::uint32_t* /*steps*/,
                           int /*interleave*/, int /*swizzle*/, int /*promotion*/, int /*fill*/) {
  return call(__func__, [&] {
    *reinterpret_cast<void**>(map) = address;
    return reinterpret_cast<std::uintptr_t>(map) % 64 == 0 ? cu::success : invalid_value;
  });
}

int cuLaunchKernel(CUfunc_st* function, unsigned blocks, unsigned blocks_y, unsigned blocks_z,
                   unsigned threads, unsigned threads_y, unsigned threads_z, unsigned shared_bytes,
                   CUstream_st* stream, void** parameters, void** extra) {
  const KernelNode node{
      function,   {blocks, blocks_y, blocks_z}, {threads, threads_y, threads_z}, shared_bytes,
      parameters, {static_cast<void*>(extra)}};
  return call(__func__, [&] {
    return with_launch(node, [&](const Launch& launch) { queue(launch, stream); });
  });
}

int cuEventCreate(CUevent_st** event, unsigned /*flags*/) {
  return call(__func__, [&] {
    *event = new CUevent_st;
    ++state.events;
  });
}
int cuEventDestroy_v2(CUevent_st* event) {
  return call(__func__, [&] {
    delete event;
    --state.events;
  });
}
int cuEventRecord(CUevent_st* event, CUstream_st* stream) {
  if (state.capturing.contains(stream)) state.offences.emplace_back("an event joins a graph");
  return call_in(stream, __func__, [&] { *event = {stream, state.launches_ever}; });
}
int cuEventQuery(CUevent_st* event) {
  return unsafe_call(__func__, [&] {
    return std::ranges::any_of(state.unfinished, is_before(*event)) ? cu::error_not_ready
                                                                    : cu::success;
  });
}
int cuEventSynchronize(CUevent_st* event) {
  return unsafe_call(__func__, [&] { std::erase_if(state.unfinished, is_before(*event)); });
}
/// Each launch takes a millisecond.
int cuEventElapsedTime(float* milliseconds, CUevent_st* start, CUevent_st* end) {
  return call(__func__,
              [&] { *milliseconds = static_cast<float>(end->launches - start->launches); });
}
}
#pragma GCC visibility pop

// NOLINTEND(readability-identifier-naming)
