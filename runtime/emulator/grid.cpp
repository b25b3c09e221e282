#include "runtime/emulator/grid.h"

#include <algorithm>
#include <bit>
#include <boost/context/fiber.hpp>
#include <boost/context/protected_fixedsize_stack.hpp>
#include <optional>

#include "runtime/emulator/async_copies.h"
#include "runtime/emulator/bulk_copies.h"
#include "runtime/emulator/traffic.h"
#include "runtime/emulator/warp_matrices.h"
#include "runtime/fail.h"
#include "runtime/standalone/float_mode.h"

namespace braze::runtime::cuda {
namespace {

namespace context = boost::context;

/// Stacks outlive their fibers, since mapping one takes longer than most threads run.
class Stacks {
 public:
  /// Lends the stack of one thread to a fiber.
  struct Allocator {
    context::stack_context allocate() const { return stack; }
    void deallocate(context::stack_context& /*unused*/) const noexcept {}

    context::stack_context stack;
  };

  Stacks() = default;
  Stacks(const Stacks&) = delete;
  Stacks& operator=(const Stacks&) = delete;
  ~Stacks() {
    for (context::stack_context& stack : stacks_) mapper_.deallocate(stack);
  }

  Allocator of(std::size_t thread) {
    while (stacks_.size() <= thread) stacks_.push_back(mapper_.allocate());
    // Stacks that all start at the end of a page would share a few sets of the cache.
    context::stack_context stack = stacks_[thread];
    const std::size_t skew = thread % 16 * 256;
    stack.sp = static_cast<std::byte*>(stack.sp) - skew;
    stack.size -= skew;
    return {stack};
  }

 private:
  context::protected_fixedsize_stack mapper_{std::size_t{1} << 20};
  std::vector<context::stack_context> stacks_;
};

class BlockRunner;

struct Thread : EmulatedThread {
  enum class State : std::uint8_t { ready, at_shuffle, at_matrix, at_barrier, finished };

  BlockRunner* block = nullptr;
  State state = State::ready;
  /// Of the instruction that it waits at.
  std::int32_t site = 0;
  std::int32_t distance = 0;
  std::int32_t offered = 0;
  std::int32_t received = 0;
  MatrixInstruction instruction{};
  std::uint32_t* registers = nullptr;
  AsyncCopies copies;
  context::fiber fiber;
  context::fiber scheduler;

  void wait(State where, std::int32_t instruction) {
    state = where;
    site = instruction;
    scheduler = std::move(scheduler).resume();
  }
  bool is_with(const Thread& other) const { return state == other.state && site == other.site; }
};

/// A warp runs as far as it can before the next one starts, so no thread is ever helped by
/// another's happening to keep up.
class BlockRunner {
 public:
  BlockRunner(EmulatedEntry entry, const Grid& grid, void* const* parameters)
      : entry_(entry), parameters_(parameters), shared_(grid.shared_bytes), threads_(grid.threads) {
    for (Thread& thread : threads_) {
      thread.thread_id = static_cast<std::int32_t>(&thread - threads_.data());
      thread.shared_memory = shared_.data();
      thread.access = access;
      thread.barrier = barrier;
      thread.shuffle = shuffle;
      thread.bulk = bulk;
      thread.matrix = matrix;
      thread.start_copy = start_copy;
      thread.commit_copies = commit_copies;
      thread.await_copies = await_copies;
      thread.block = this;
    }
  }

  BlockRunner(const BlockRunner&) = delete;
  BlockRunner& operator=(const BlockRunner&) = delete;
  /// Forgets the fibers that a failure left waiting. Destroying one would unwind a kernel's code,
  /// and they own nothing.
  ~BlockRunner() {
    for (Thread& thread : threads_) {
      std::construct_at(&thread.fiber);
      std::construct_at(&thread.scheduler);
    }
  }

  void run(std::int32_t block) {
    thread_local Stacks stacks;
    shared_.start_block();
    for (Thread& thread : threads_) {
      thread.block_id = block;
      thread.state = Thread::State::ready;
      thread.fiber = {
          std::allocator_arg, stacks.of(thread.thread_id),
          [&](context::fiber&& scheduler) { return live(thread, std::move(scheduler)); }};
    }
    do {
      for (std::span<Thread> rest = threads_; !rest.empty();) {
        const std::span<Thread> warp = rest.first(std::min<std::size_t>(warp_size, rest.size()));
        do {
          for (Thread& thread : warp) resume(thread);
        } while (exchange(warp));
        rest = rest.subspan(warp.size());
      }
    } while (pass_barrier());
    for (Thread& thread : threads_) thread.copies.finish_thread();
    copies_.finish_block();
    if (counter_ != nullptr) counter_->finish_block();
  }

 private:
  context::fiber live(Thread& thread, context::fiber&& scheduler) {
    thread.scheduler = std::move(scheduler);
    entry_(&thread, parameters_);
    thread.state = Thread::State::finished;
    thread.site = 0;
    return std::move(thread.scheduler);
  }

  void resume(Thread& thread) {
    if (thread.state != Thread::State::ready) return;
    thread.fiber = std::move(thread.fiber).resume();
    if (failure_) {
      fail<RuntimeError>("thread {} of block {}: {}", thread.thread_id, thread.block_id, *failure_);
    }
  }

  /// Returns whether the warp was at an instruction that takes all its threads.
  static bool exchange(std::span<Thread> warp) {
    const auto first = std::ranges::find_if(warp, [](const Thread& thread) {
      return thread.state == Thread::State::at_shuffle || thread.state == Thread::State::at_matrix;
    });
    if (first == warp.end()) return false;
    const bool is_shuffle = first->state == Thread::State::at_shuffle;
    if (warp.size() < warp_size ||
        !std::ranges::all_of(warp, [&](const Thread& other) { return other.is_with(*first); })) {
      fail<RuntimeError>("thread {} of block {} is at a {} that some of its warp do not reach",
                         first->thread_id, first->block_id,
                         is_shuffle ? "shuffle" : "matrix instruction");
    }
    if (is_shuffle) {
      for (Thread& thread : warp)
        thread.received = warp[(thread.thread_id ^ thread.distance) % warp_size].offered;
    } else {
      std::array<std::uint32_t*, warp_size> registers{};
      std::ranges::transform(warp, registers.begin(), &Thread::registers);
      perform(first->instruction, registers);
    }
    for (Thread& thread : warp) thread.state = Thread::State::ready;
    return true;
  }

  /// Returns false once every thread has finished.
  bool pass_barrier() {
    const auto first = std::ranges::find(threads_, Thread::State::at_barrier, &Thread::state);
    if (first == threads_.end()) return false;
    for (const Thread& thread : threads_) {
      if (thread.is_with(*first)) continue;
      fail<RuntimeError>("thread {} of block {} waits at a barrier that thread {} does not reach",
                         first->thread_id, first->block_id, thread.thread_id);
    }
    for (Thread& thread : threads_) thread.state = Thread::State::ready;
    shared_.pass_barrier();
    return true;
  }

  /// No exception may unwind a kernel's code, so a thread whose `check` throws stops for ever.
  template <class Check>
  static void guard(EmulatedThread* emulated, const Check& check) noexcept {
    auto& thread = *static_cast<Thread*>(emulated);
    try {
      check(*thread.block, thread.thread_id);
      return;
    } catch (const std::exception& error) {
      thread.block->failure_ = error.what();
    }
    thread.wait(Thread::State::finished, 0);
  }

  static void access(EmulatedThread* emulated, std::byte* address, std::uint64_t bits) {
    guard(emulated, [&](BlockRunner& block, int thread) {
      const auto access = std::bit_cast<Access>(bits);
      const auto number = reinterpret_cast<std::uintptr_t>(address);
      if ((number & (access.alignment - 1)) != 0) {
        fail<RuntimeError>("a misaligned access: {} bytes at {:#x}, which is no multiple of {}",
                           access.bytes, number, access.alignment);
      }
      if (access.is_shared && access.is_store) {
        block.shared_.check_write(thread, address, access.bytes);
      } else if (access.is_shared) {
        block.shared_.check_read(thread, address, access.bytes);
      }
      if (block.counter_ != nullptr) block.counter_->record(thread, number, access);
    });
  }

  static void bulk(EmulatedThread* emulated, std::int32_t step, const std::int64_t* operands) {
    guard(emulated, [&](BlockRunner& block, int thread) {
      block.copies_.perform(thread, static_cast<BulkStep>(step), operands);
    });
  }

  static void start_copy(EmulatedThread* emulated, std::byte* target, const std::byte* source,
                         std::int32_t bytes) {
    guard(emulated, [&](BlockRunner& block, int thread) {
      block.threads_[thread].copies.start(block.shared_, thread, target, source, bytes);
    });
  }

  static void commit_copies(EmulatedThread* emulated) {
    guard(emulated, [](BlockRunner& block, int thread) { block.threads_[thread].copies.commit(); });
  }

  static void await_copies(EmulatedThread* emulated, std::int32_t latest) {
    guard(emulated, [&](BlockRunner& block, int thread) {
      block.threads_[thread].copies.await(block.shared_, thread, latest);
    });
  }

  static void matrix(EmulatedThread* emulated, std::int32_t site, std::int32_t instruction,
                     std::uint32_t* registers) {
    auto& thread = *static_cast<Thread*>(emulated);
    thread.instruction = static_cast<MatrixInstruction>(instruction);
    thread.registers = registers;
    thread.wait(Thread::State::at_matrix, site);
  }

  static void barrier(EmulatedThread* emulated, std::int32_t site) {
    static_cast<Thread*>(emulated)->wait(Thread::State::at_barrier, site);
  }

  static std::int32_t shuffle(EmulatedThread* emulated, std::int32_t site, std::int32_t value,
                              std::int32_t distance) {
    auto& thread = *static_cast<Thread*>(emulated);
    thread.offered = value;
    thread.distance = distance;
    thread.wait(Thread::State::at_shuffle, site);
    return thread.received;
  }

  EmulatedEntry entry_;
  void* const* parameters_;
  SharedMemory shared_;
  BulkCopies copies_{shared_};
  TrafficCounter* counter_ = TrafficCounter::current();
  std::vector<Thread> threads_;
  std::optional<std::string> failure_;
};

}  // namespace

void run_grid(EmulatedEntry entry, const Grid& grid, void* const* parameters) {
  const DefaultFloatMode mode;
  BlockRunner runner(entry, grid, parameters);
  // Backwards, so that a block that relies on an earlier one goes wrong.
  for (std::int64_t block = grid.blocks - 1; block >= 0; --block)
    runner.run(static_cast<std::int32_t>(block));
}

}  // namespace braze::runtime::cuda
