// All that braze asks of a GPU. A real one and the emulator both stand behind it.
#pragma once

#include <braze/device.h>

#include <functional>
#include <memory>
#include <span>

#include "runtime/cuda/kernel_abi.h"

namespace braze::runtime::cuda {

struct Grid {
  std::int64_t blocks = 0;
  int threads = 0;
  std::size_t shared_bytes = 0;
};

/// One device. Thread-safe. Work that names a stream is only queued there. Each failure is a
/// `RuntimeError`.
class Driver {
 public:
  /// Starts the device on first use, for the life of the process.
  static Driver& of(Device device);

  /// 90 for sm_90.
  virtual int chip() const = 0;
  /// The most that a block can ask for.
  virtual std::int64_t shared_bytes() const = 0;

  /// Freeing it waits for the device.
  virtual std::shared_ptr<std::byte> allocate(std::size_t bytes) = 0;
  /// Memory from a pool, for the work that `stream` gets between these two.
  virtual std::byte* borrow(std::size_t bytes, Stream stream) = 0;
  virtual void give_back(std::byte* memory, Stream stream) noexcept = 0;

  /// Either side may be on the host.
  virtual void copy(void* to, const void* from, std::size_t bytes, Stream stream) = 0;
  virtual void zero(void* memory, std::size_t bytes, Stream stream) = 0;

  virtual TensorMap encode(const TensorTiling& tiling, void* address) = 0;
  /// `kernel` is what `load_ptx` gave or, for the emulator, points to an `EmulatedEntry`.
  /// `parameters` has the address of each, and they take `parameter_bytes` in all.
  virtual void launch(const void* kernel, const Grid& grid, void** parameters,
                      std::size_t parameter_bytes, Stream stream) = 0;
  virtual void synchronize(Stream stream) = 0;
  /// The seconds that `stream` spends on what `enqueue` gives it. Waits for that.
  virtual double time(const std::function<void()>& enqueue, Stream stream) = 0;

 protected:
  ~Driver() = default;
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

/// Has the driver compile the kernel `entry` for a GPU. It stays loaded while any copy lives.
std::shared_ptr<const void> load_ptx(int index, const std::string& ptx, const std::string& entry);

}  // namespace braze::runtime::cuda
