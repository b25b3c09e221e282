// A real device, behind NVIDIA's driver.
#include <braze/gpu.h>

#include <algorithm>
#include <bit>
#include <limits>

#include "runtime/cuda/driver.h"
#include "runtime/cuda/queued_work.h"
#include "runtime/cuda/replay.h"
#include "runtime/cuda/timing.h"
#include "runtime/fail.h"
#include "runtime/threads/fork.h"

namespace braze::runtime::cuda {
namespace {

/// Each thread stores one of the words among the parameters.
constexpr std::size_t words_in_a_write = 256;
constexpr const char* write_words_ptx = R"(.version 8.1
.target sm_75
.address_size 64
.visible .entry braze_write_words(
	.param .u64 to,
	.param .align 8 .b8 words[2048])
{
	.reg .b32 %thread;
	.reg .b64 %offset, %address, %word;
	mov.u32 %thread, %tid.x;
	mul.wide.u32 %offset, %thread, 8;
	mov.u64 %address, words;
	add.u64 %address, %address, %offset;
	ld.param.u64 %word, [%address];
	ld.param.u64 %address, [to];
	add.u64 %address, %address, %offset;
	st.global.u64 [%address], %word;
	ret;
}
)";

DevicePointer on_device(const void* address) { return reinterpret_cast<DevicePointer>(address); }

int find_device(int index) {
  int device = 0;
  Libcuda::get().check(Libcuda::get().device(&device, index), "find the device");
  return device;
}

class Gpu final : public Driver {
 public:
  explicit Gpu(int index)
      : index_(index),
        device_(find_device(index)),
        chip_((10 * attribute(cu::compute_capability_major)) +
              attribute(cu::compute_capability_minor)),
        shared_bytes_(attribute(cu::max_shared_memory_per_block_optin)),
        has_pools_(attribute(cu::memory_pools_supported) != 0) {}

  std::string describe() const {
    std::array<char, 256> name{};
    std::size_t bytes = 0;
    api_.check(api_.device_name(name.data(), name.size() - 1, device_), "name the device");
    api_.check(api_.device_memory(&bytes, device_), "size the device's memory");
    return fmt::format("cuda:{} {}, sm_{}, {} MiB", index_, name.data(), chip_, bytes >> 20);
  }

  Context& context() { return context_; }
  int chip() const override { return chip_; }
  std::int64_t shared_bytes() const override { return shared_bytes_; }

  std::shared_ptr<std::byte> allocate(std::size_t bytes) override {
    if (bytes == 0) return nullptr;
    queued_.collect();
    auto* const memory = obtain(
        bytes, [&](DevicePointer* to) { return context_.try_call(api_.allocate, to, bytes); });
    return outliving_work(
        {memory, [this](std::byte* unused) { context_.try_call(api_.free, on_device(unused)); }},
        memory);
  }

  /// Without a pool, this is plain memory, and giving it back waits for the stream.
  std::byte* borrow(std::size_t bytes, Stream stream) override {
    if (!has_pools_ && context_.is_capturing(stream)) {
      fail<RuntimeError>(
          "cuda:{} has no memory pools, so a call that needs temporary memory cannot be captured",
          index_);
    }
    return obtain(bytes, [&](DevicePointer* to) {
      return has_pools_ ? context_.try_call(api_.allocate_in_stream, to, bytes, pool(), stream)
                        : context_.try_call(api_.allocate, to, bytes);
    });
  }

  void give_back(std::byte* memory, Stream stream) noexcept override {
    if (has_pools_) {
      context_.try_call(api_.free_in_stream, on_device(memory), stream);
    } else {
      context_.try_call(api_.synchronize_stream, stream);
      context_.try_call(api_.free, on_device(memory));
    }
  }

  void note_work(Stream stream) noexcept override { queued_.note(stream); }

  Stream own_stream() override {
    const Lock lock(mutex_);
    if (!own_stream_) own_stream_ = context_.create_stream();
    return own_stream_.get();
  }

  void copy(void* to, const void* from, std::size_t bytes, Stream stream) override {
    if (bytes > 0) context_.call("copy", api_.copy, on_device(to), on_device(from), bytes, stream);
  }

  void zero(void* memory, std::size_t bytes, Stream stream) override {
    if (bytes > 0) context_.call("clear memory", api_.fill, on_device(memory), 0, bytes, stream);
  }

  void write(void* to, std::span<const std::int64_t> words, Stream stream) override {
    for (std::size_t first = 0; first < words.size(); first += words_in_a_write) {
      const auto part = words.subspan(first, std::min(words_in_a_write, words.size() - first));
      std::array<std::int64_t, words_in_a_write> values{};
      std::ranges::copy(part, values.begin());
      std::int64_t* target = static_cast<std::int64_t*>(to) + first;
      std::array<void*, 2> parameters = {static_cast<void*>(&target), values.data()};
      launch(word_writer(), {.blocks = 1, .threads = static_cast<int>(part.size())},
             parameters.data(), sizeof(DevicePointer) + sizeof(values), stream);
    }
  }

  TensorMap encode(const TensorTiling& tiling, void* address) override {
    static constexpr std::array<std::uint32_t, TensorTiling::max_rank> steps = {1, 1, 1, 1, 1};
    static constexpr std::array types = {cu::tensor_map_uint8, cu::tensor_map_uint16,
                                         cu::tensor_map_uint32, cu::tensor_map_uint64};
    TensorMap map{};
    // No interleaving, swizzle or promotion, and zeros outside the tensor.
    context_.call("describe a tensor for bulk copies", api_.encode_tensor_map, &map,
                  types.at(std::countr_zero(tiling.element_bytes)), tiling.rank, address,
                  tiling.extents.data(), tiling.strides.data(), tiling.box.data(), steps.data(), 0,
                  0, 0, 0);
    return map;
  }

  void launch(const void* kernel, const Grid& grid, void** parameters,
              std::size_t /*parameter_bytes*/, Stream stream) override {
    context_.call("launch a kernel", api_.launch,
                  static_cast<CUfunc_st*>(const_cast<void*>(kernel)), grid.blocks, 1, 1,
                  grid.threads, 1, 1, grid.shared_bytes, stream, parameters, nullptr);
  }

  std::shared_ptr<Replayer> make_replayer() override {
    return std::make_shared<GraphReplayer>(context_);
  }

  bool is_capturing(Stream stream) override { return context_.is_capturing(stream); }

  void synchronize(Stream stream) override {
    context_.call("wait for a stream", api_.synchronize_stream, stream);
    queued_.collect();
  }

  double time(const std::function<void()>& enqueue, Stream stream) override {
    return time_in_stream(context_, enqueue, stream);
  }

  std::shared_ptr<const void> load(const std::string& ptx, const std::string& entry) {
    std::array<char, 1024> log{};
    std::array options = {cu::jit_error_log_buffer, cu::jit_error_log_buffer_size_bytes};
    std::array<void*, 2> values = {log.data(), reinterpret_cast<void*>(log.size() - 1)};
    CUmod_st* loaded = nullptr;
    const int result = context_.try_call(api_.load_module, &loaded, ptx.c_str(), options.size(),
                                         options.data(), values.data());
    api_.check(result, log[0] == 0 ? "load a kernel"
                                   : fmt::format("load a kernel ({})", quote(log.data())).c_str());
    auto module = context_.own(loaded, api_.unload_module);

    CUfunc_st* function = nullptr;
    context_.call("find a kernel", api_.find_function, &function, loaded, entry.c_str());
    context_.call("give a kernel shared memory", api_.set_function_attribute, function,
                  cu::max_dynamic_shared_size_bytes, shared_bytes_);
    return outliving_work(std::move(module), function);
  }

 private:
  int attribute(int which) const {
    int value = 0;
    api_.check(api_.device_attribute(&value, which, device_), "describe the device");
    return value;
  }

  /// Points to `part` of `resource`, which is released in stream order after the last copy.
  template <class Part>
  std::shared_ptr<Part> outliving_work(std::shared_ptr<void> resource, Part* part) {
    return {part, [this, resource = std::move(resource)](Part*) mutable {
              queued_.release(std::exchange(resource, nullptr));
            }};
  }

  /// If `allocate` runs out of memory, waits for the queued work, which may free some, and retries.
  std::byte* obtain(std::size_t bytes, const auto& allocate) {
    DevicePointer address = 0;
    int result = allocate(&address);
    if (result == cu::error_out_of_memory) {
      queued_.drain();
      result = allocate(&address);
    }
    if (result == cu::error_out_of_memory)
      fail<RuntimeError>("cuda:{} is out of memory: it has no room for {} bytes", index_, bytes);
    api_.check(result, "allocate memory");
    return reinterpret_cast<std::byte*>(address);
  }

  /// braze's own pool never returns memory to the system. The device's default pool does, and its
  /// settings belong to the user.
  CUmemPoolHandle_st* pool() {
    const Lock lock(mutex_);
    if (pool_ == nullptr) {
      const PoolProperties properties{.location = index_};
      std::uint64_t keep = std::numeric_limits<std::uint64_t>::max();
      context_.call("create a memory pool", api_.create_pool, &pool_, &properties);
      context_.call("set up a memory pool", api_.set_pool_attribute, pool_,
                    cu::mempool_release_threshold, &keep);
    }
    return pool_;
  }

  const void* word_writer() {
    const Lock lock(mutex_);
    if (!word_writer_) word_writer_ = load(write_words_ptx, "braze_write_words");
    return word_writer_.get();
  }

  const Libcuda& api_ = Libcuda::get();
  int index_;
  int device_;
  int chip_;
  int shared_bytes_;
  bool has_pools_;
  Context context_{device_};
  QueuedWork queued_{context_};
  /// Guards what follows, which is made on first use.
  std::mutex mutex_;
  CUmemPoolHandle_st* pool_ = nullptr;
  std::shared_ptr<CUstream_st> own_stream_;
  std::shared_ptr<const void> word_writer_;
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

std::vector<double> braze::time_replays_on_gpu(Device device,
                                               const std::function<void(Stream)>& enqueue,
                                               int replays) {
  if (device.kind != Device::Kind::cuda)
    fail("time_replays_on_gpu: {} is no GPU; expected cuda", device);
  if (replays < 1) fail("time_replays_on_gpu: replays is {}; expected at least 1", replays);
  return runtime::cuda::time_replays(runtime::cuda::find_gpu(device.index).context(), enqueue,
                                     replays);
}
