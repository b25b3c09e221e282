// A real device. braze works in its primary context, which is the one that the CUDA runtime, and so
// PyTorch and cuDNN, use; and leaves each thread's current context as it found it.
#include <braze/gpu.h>

#include <atomic>
#include <bit>
#include <limits>
#include <mutex>

#include "runtime/cuda/driver.h"
#include "runtime/cuda/libcuda.h"
#include "runtime/fail.h"

namespace braze::runtime::cuda {
namespace {

DevicePointer on_device(const void* address) { return reinterpret_cast<DevicePointer>(address); }

class Gpu final : public Driver {
 public:
  explicit Gpu(int index) : index_(index) {
    api_.check(api_.device(&device_, index), "find the device");
    chip_ =
        (10 * attribute(cu::compute_capability_major)) + attribute(cu::compute_capability_minor);
    shared_bytes_ = attribute(cu::max_shared_memory_per_block_optin);
  }

  std::string describe() const {
    std::array<char, 256> name{};
    std::size_t bytes = 0;
    api_.check(api_.device_name(name.data(), name.size() - 1, device_), "name the device");
    api_.check(api_.device_memory(&bytes, device_), "size the device's memory");
    return fmt::format("cuda:{} {}, sm_{}, {} MiB", index_, name.data(), chip_, bytes >> 20);
  }

  int chip() const override { return chip_; }
  std::int64_t shared_bytes() const override { return shared_bytes_; }

  std::shared_ptr<std::byte> allocate(std::size_t bytes) override {
    if (bytes == 0) return nullptr;
    DevicePointer address = 0;
    check_memory(enter(api_.allocate, &address, bytes), bytes);
    return {reinterpret_cast<std::byte*>(address),
            [this](std::byte* memory) { release(api_.free, on_device(memory)); }};
  }

  std::byte* borrow(std::size_t bytes, Stream stream) override {
    DevicePointer address = 0;
    check_memory(enter(api_.allocate_in_stream, &address, bytes, pool(), stream), bytes);
    return reinterpret_cast<std::byte*>(address);
  }

  void give_back(std::byte* memory, Stream stream) noexcept override {
    enter(api_.free_in_stream, on_device(memory), stream);
  }

  void copy(void* to, const void* from, std::size_t bytes, Stream stream) override {
    if (bytes > 0)
      api_.check(enter(api_.copy, on_device(to), on_device(from), bytes, stream), "copy");
  }

  void zero(void* memory, std::size_t bytes, Stream stream) override {
    if (bytes > 0)
      api_.check(enter(api_.fill, on_device(memory), 0, bytes, stream), "clear memory");
  }

  TensorMap encode(const TensorTiling& tiling, void* address) override {
    static constexpr std::array<std::uint32_t, TensorTiling::max_rank> steps = {1, 1, 1, 1, 1};
    static constexpr std::array types = {cu::tensor_map_uint8, cu::tensor_map_uint16,
                                         cu::tensor_map_uint32, cu::tensor_map_uint64};
    TensorMap map{};
    // No interleaving, swizzle or promotion, and zeros outside the tensor.
    api_.check(enter(api_.encode_tensor_map, &map, types.at(std::countr_zero(tiling.element_bytes)),
                     tiling.rank, address, tiling.extents.data(), tiling.strides.data(),
                     tiling.box.data(), steps.data(), 0, 0, 0, 0),
               "describe a tensor for bulk copies");
    return map;
  }

  void launch(const void* kernel, const Grid& grid, void** parameters,
              std::size_t /*parameter_bytes*/, Stream stream) override {
    // More would wrap around, where the driver refuses whatever else is past a limit.
    if (grid.blocks > max_blocks)
      fail<RuntimeError>("a launch has {} blocks, past CUDA's limit of {}", grid.blocks,
                         max_blocks);
    api_.check(enter(api_.launch, static_cast<CUfunc_st*>(const_cast<void*>(kernel)), grid.blocks,
                     1, 1, grid.threads, 1, 1, grid.shared_bytes, stream, parameters, nullptr),
               "launch a kernel");
  }

  void synchronize(Stream stream) override {
    api_.check(enter(api_.synchronize_stream, stream), "wait for a stream");
  }

  double time(const std::function<void()>& enqueue, Stream stream) override {
    const auto start = create_event();
    const auto end = create_event();
    api_.check(enter(api_.record_event, start.get(), stream), "record an event");
    enqueue();
    api_.check(enter(api_.record_event, end.get(), stream), "record an event");
    api_.check(enter(api_.synchronize_event, end.get()), "wait for an event");
    float milliseconds = 0;
    api_.check(enter(api_.elapsed_time, &milliseconds, start.get(), end.get()), "time an event");
    return milliseconds / 1e3;
  }

  std::shared_ptr<const void> load(const std::string& ptx, const std::string& entry) {
    std::array<char, 1024> log{};
    std::array options = {cu::jit_error_log_buffer, cu::jit_error_log_buffer_size_bytes};
    std::array<void*, 2> values = {log.data(), reinterpret_cast<void*>(log.size() - 1)};
    CUmod_st* loaded = nullptr;
    const int result = enter(api_.load_module, &loaded, ptx.c_str(), options.size(), options.data(),
                             values.data());
    api_.check(result, log[0] == 0 ? "load a kernel"
                                   : fmt::format("load a kernel ({})", quote(log.data())).c_str());
    const std::shared_ptr<CUmod_st> module(
        loaded, [this](CUmod_st* unused) { release(api_.unload_module, unused); });

    CUfunc_st* function = nullptr;
    api_.check(enter(api_.find_function, &function, loaded, entry.c_str()), "find a kernel");
    api_.check(enter(api_.set_function_attribute, function, cu::max_dynamic_shared_size_bytes,
                     shared_bytes_),
               "give a kernel shared memory");
    return {module, function};
  }

 private:
  int attribute(int which) const {
    int value = 0;
    api_.check(api_.device_attribute(&value, which, device_), "describe the device");
    return value;
  }

  /// Calls `function` in the primary context, and returns the first error.
  template <class... Parameters>
  int enter(int (*function)(Parameters...),
            std::type_identity_t<Parameters>... arguments) noexcept {
    CUctx_st* context = context_;
    if (context == nullptr) {
      // It is never released, so threads that both retain it do no harm.
      const int result = api_.retain_primary_context(&context, device_);
      if (result != cu::success) return result;
      context_ = context;
    }
    if (const int result = api_.push_context(context); result != cu::success) return result;
    const int result = function(arguments...);
    api_.pop_context(&context);
    return result;
  }

  /// For what any stream may still be using. Errors are dropped: the driver may have shut down.
  template <class Handle>
  void release(int (*function)(Handle), Handle handle) noexcept {
    enter(api_.synchronize_context);
    enter(function, handle);
  }

  void check_memory(int result, std::size_t bytes) const {
    if (result == cu::error_out_of_memory)
      fail<RuntimeError>("cuda:{} is out of memory: it has no room for {} bytes", index_, bytes);
    api_.check(result, "allocate memory");
  }

  /// It keeps what it has had, unlike the device's own pool, whose settings are the user's.
  CUmemPoolHandle_st* pool() {
    const std::lock_guard lock(mutex_);
    if (pool_ == nullptr) {
      const PoolProperties properties{.location = index_};
      std::uint64_t keep = std::numeric_limits<std::uint64_t>::max();
      api_.check(enter(api_.create_pool, &pool_, &properties), "create a memory pool");
      api_.check(enter(api_.set_pool_attribute, pool_, cu::mempool_release_threshold, &keep),
                 "set up a memory pool");
    }
    return pool_;
  }

  std::shared_ptr<CUevent_st> create_event() {
    CUevent_st* event = nullptr;
    api_.check(enter(api_.create_event, &event, 0), "create an event");
    return {event, [this](CUevent_st* unused) { enter(api_.destroy_event, unused); }};
  }

  const Libcuda& api_ = Libcuda::get();
  int index_;
  int device_ = 0;
  int chip_ = 0;
  int shared_bytes_ = 0;
  /// Retained when first needed, since a context takes much of a device's memory.
  std::atomic<CUctx_st*> context_ = nullptr;
  std::mutex mutex_;
  CUmemPoolHandle_st* pool_ = nullptr;
};

/// Never destroyed, since a static tensor may be freed while the process exits.
const std::vector<std::unique_ptr<Gpu>>& all_gpus() {
  static const auto* const gpus = [] {
    int count = 0;
    Libcuda::get().check(Libcuda::get().device_count(&count), "count the devices");
    if (count == 0) fail<RuntimeError>("the CUDA driver finds no device");
    auto found = std::make_unique<std::vector<std::unique_ptr<Gpu>>>();
    for (int index = 0; index < count; ++index) found->push_back(std::make_unique<Gpu>(index));
    return found.release();
  }();
  return *gpus;
}

Gpu& find_gpu(int index) {
  const auto& gpus = all_gpus();
  if (index < 0 || index >= std::ssize(gpus))
    fail<RuntimeError>("there is no cuda:{}; the last device is cuda:{}", index, gpus.size() - 1);
  return *gpus[index];
}

}  // namespace

Driver& gpu(int index) { return find_gpu(index); }

std::shared_ptr<const void> load_ptx(int index, const std::string& ptx, const std::string& entry) {
  return find_gpu(index).load(ptx, entry);
}

}  // namespace braze::runtime::cuda

std::string braze::describe_gpus() try {
  std::vector<std::string> lines;
  for (const auto& gpu : runtime::cuda::all_gpus()) lines.push_back(gpu->describe());
  return fmt::format("{}", fmt::join(lines, "; "));
} catch (const RuntimeError& error) {
  return fmt::format("none: {}", error.what());
}
