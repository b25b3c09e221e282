// The interface to a GPU, which NVIDIA's driver and the emulator both implement.
#pragma once

#include <braze/tensor.h>

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "runtime/cuda/kernel_call.h"

namespace braze::runtime::cuda {

/// Queues the launches of one program as a whole. Thread-safe.
class Replayer {
 public:
  virtual ~Replayer() = default;
  /// Does nothing, and returns false, if the caller should launch them one by one. Otherwise it may
  /// have changed `calls`.
  virtual bool replay(std::span<KernelCall> calls, Stream stream) = 0;
};

/// One device. Thread-safe. Work that names a stream is only queued there. Each failure is a
/// `RuntimeError`.
class Driver {
 public:
  /// Starts the device on first use, for the life of the process.
  static Driver& of(Device device);

  /// The compute capability: 90 for sm_90.
  virtual int chip() const = 0;
  /// The most shared memory that a block can ask for.
  virtual std::int64_t shared_bytes() const = 0;

  /// Any stream may use the memory. Once it is dropped, it is freed only after the work that
  /// `note_work` has seen.
  virtual std::shared_ptr<std::byte> allocate(std::size_t bytes) = 0;
  /// Takes memory from a pool, for the work that `stream` gets until `give_back`.
  virtual std::byte* borrow(std::size_t bytes, Stream stream) = 0;
  virtual void give_back(std::byte* memory, Stream stream) noexcept = 0;

  /// Says that what `stream` has been given so far may use any allocation or kernel.
  virtual void note_work(Stream stream) noexcept = 0;
  /// A stream for work that braze does and waits for outside any call. Unlike the default stream,
  /// it does not disturb a graph that another stream is capturing.
  virtual Stream own_stream() = 0;

  /// Either side may be on the host.
  virtual void copy(void* to, const void* from, std::size_t bytes, Stream stream) = 0;
  virtual void zero(void* memory, std::size_t bytes, Stream stream) = 0;
  /// Unlike `copy`, this reads `words` at once, so a graph that captures it keeps their values.
  virtual void write(void* to, std::span<const std::int64_t> words, Stream stream) = 0;

  virtual TensorMap encode(const TensorTiling& tiling, void* address) = 0;
  /// `kernel` is what `load_ptx` gave or, for the emulator, points to an `EmulatedKernel`.
  /// `parameters` has the address of each, and they take `parameter_bytes` in all.
  virtual void launch(const void* kernel, const Grid& grid, void** parameters,
                      std::size_t parameter_bytes, Stream stream) = 0;
  /// Null if the device has nothing faster than `launch`. It must not outlive the kernels.
  virtual std::shared_ptr<Replayer> make_replayer() = 0;
  /// Whether what `stream` is given goes into a graph, so that nothing can wait for it.
  virtual bool is_capturing(Stream stream) = 0;
  virtual void synchronize(Stream stream) = 0;
  /// The seconds that `stream` spends on what `enqueue` gives it. Waits for that.
  virtual double time(const std::function<void()>& enqueue, Stream stream) = 0;

 protected:
  ~Driver() = default;
};

/// Notes the work in a stream at the end of a scope, whether or not all of it could be queued.
class WorkScope {
 public:
  WorkScope(Driver& driver, Stream stream) : driver_(driver), stream_(stream) {}
  WorkScope(const WorkScope&) = delete;
  WorkScope& operator=(const WorkScope&) = delete;
  ~WorkScope() { driver_.note_work(stream_); }

 private:
  Driver& driver_;
  Stream stream_;
};

/// Memory that is borrowed until the end of a scope. Null for no bytes.
class Loan {
 public:
  Loan(Driver& driver, std::size_t bytes, Stream stream)
      : driver_(driver),
        stream_(stream),
        data_(bytes > 0 ? driver.borrow(bytes, stream) : nullptr) {}
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;
  ~Loan() {
    if (data_ != nullptr) driver_.give_back(data_, stream_);
  }

  std::byte* data() const { return data_; }

 private:
  Driver& driver_;
  Stream stream_;
  std::byte* data_;
};

Driver& emulator();
Driver& gpu(int index);

/// A dense copy of `view` on `device`, made in `Driver::own_stream` and complete on return.
Tensor upload(const View& view, Device device);

/// Has the driver compile the kernel `entry` for a GPU. It stays loaded while any copy lives.
std::shared_ptr<const void> load_ptx(int index, const std::string& ptx, const std::string& entry);

}  // namespace braze::runtime::cuda
