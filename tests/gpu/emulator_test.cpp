// The emulator must find what is wrong with a kernel, and count what a right one touches. The
// kernels here are C++ functions, which call it as compiled ones do.
#include <braze/gpu.h>

#include <bit>

#include "runtime/cuda/driver.h"
#include "tests/runtime/checks.h"

namespace braze::runtime::cuda {
namespace {

using testing::contains;
using Kernel = std::function<void(EmulatedThread&)>;

constexpr const char* no_fault = "(nothing was thrown)";
alignas(128) std::array<std::byte, 8192> global;

void launch(const Grid& grid, Kernel kernel, std::size_t parameter_bytes = 8,
            std::int64_t shared_limit = max_shared_bytes) {
  const EmulatedEntry entry = [](EmulatedThread* thread, void* const* parameters) {
    (*static_cast<Kernel*>(parameters[0]))(*thread);
  };
  void* parameter = &kernel;
  const EmulatedKernel loaded{entry, shared_limit};
  emulator().launch(&loaded, grid, &parameter, parameter_bytes, nullptr);
}

std::string fault_of(const Kernel& kernel, const Grid& grid = {2, 64, 8192},
                     std::size_t parameter_bytes = 8) {
  return testing::message_of<RuntimeError>([&] { launch(grid, kernel, parameter_bytes); });
}

void load(EmulatedThread& thread, int offset, std::uint8_t bytes = 4) {
  thread.access(&thread, &global.at(offset), std::bit_cast<std::uint64_t>(Access{0, bytes, bytes}));
}

void touch_shared(EmulatedThread& thread, int word, bool is_store) {
  const Access access{is_store ? 1U : 2U, 4, 4, true, is_store};
  thread.access(&thread, thread.shared_memory + (4 * word), std::bit_cast<std::uint64_t>(access));
}
void write_shared(EmulatedThread& thread, int word) { touch_shared(thread, word, true); }
void read_shared(EmulatedThread& thread, int word) { touch_shared(thread, word, false); }

BOOST_AUTO_TEST_SUITE(emulation)

BOOST_AUTO_TEST_CASE(a_shuffle_exchanges_within_warps_of_32) {
  std::vector<int> sums(64);
  launch({1, 64, 0}, [&](EmulatedThread& t) {
    int sum = t.thread_id;
    for (int distance = 1; distance < 32; distance *= 2)
      sum += t.shuffle(&t, distance, sum, distance);
    sums[t.thread_id] = sum;
  });
  BOOST_TEST(std::ranges::count(sums, 496) == 32);
  BOOST_TEST(std::ranges::count(sums, 496 + 1024) == 32);
}

BOOST_AUTO_TEST_CASE(a_misaligned_vector_is_reported) {
  BOOST_TEST(fault_of([](EmulatedThread& t) { load(t, 16 * t.thread_id, 16); }) == no_fault);
  BOOST_TEST(contains(fault_of([](EmulatedThread& t) { load(t, 4 * t.thread_id, 16); }),
                      "thread 1 of block 1: a misaligned access: 16 bytes"));
}

BOOST_AUTO_TEST_CASE(a_meeting_that_some_thread_misses_is_reported) {
  BOOST_TEST(contains(fault_of([](EmulatedThread& t) {
                        if (t.thread_id != 40) t.barrier(&t, 0);
                      }),
                      "waits at a barrier that thread 40 does not reach"));
  BOOST_TEST(contains(fault_of([](EmulatedThread& t) { t.barrier(&t, t.thread_id / 32); }),
                      "waits at a barrier that thread 32 does not reach"));
  BOOST_TEST(contains(fault_of([](EmulatedThread& t) {
                        if (t.thread_id != 40) t.shuffle(&t, 0, 0, 1);
                      }),
                      "a shuffle that some of its warp do not reach"));
}

BOOST_AUTO_TEST_CASE(an_asynchronous_copy_must_be_waited_for_and_then_published) {
  const auto copy_two = [](int latest, bool meets, int reader) {
    return fault_of([=](EmulatedThread& t) {
      for (const int group : {0, 1}) {
        t.start_copy(&t, t.shared_memory + (16 * ((64 * group) + t.thread_id)), global.data(), 16);
        t.commit_copies(&t);
      }
      t.await_copies(&t, latest);
      if (meets) t.barrier(&t, 0);
      read_shared(t, 4 * (t.thread_id ^ reader));
      t.await_copies(&t, 0);
    });
  };
  BOOST_TEST(copy_two(1, false, 0) == no_fault);
  BOOST_TEST(copy_two(1, true, 1) == no_fault);
  BOOST_TEST(contains(copy_two(2, false, 0), "before its asynchronous copy has been waited for"));
  BOOST_TEST(contains(copy_two(1, true, 64), "before its asynchronous copy has been waited for"));
  BOOST_TEST(contains(copy_two(1, false, 1), "of shared memory"));
  BOOST_TEST(contains(fault_of([](EmulatedThread& t) {
                        t.start_copy(&t, t.shared_memory + (16 * t.thread_id), global.data(), 0);
                      }),
                      "a thread ends before"));
}

BOOST_AUTO_TEST_CASE(a_race_is_reported_even_if_its_order_was_lucky) {
  const auto pass_along = [](bool after_write, bool after_read) {
    return fault_of([=](EmulatedThread& t) {
      write_shared(t, t.thread_id);
      if (after_write) t.barrier(&t, 0);
      read_shared(t, std::max(t.thread_id - 1, 0));
      if (after_read) t.barrier(&t, 1);
      write_shared(t, 63 - t.thread_id);
    });
  };
  BOOST_TEST(pass_along(true, true) == no_fault);
  BOOST_TEST(
      contains(pass_along(false, true), "another thread has written since the last barrier"));
  BOOST_TEST(contains(pass_along(true, false), "a race for byte"));
  BOOST_TEST(contains(fault_of([](EmulatedThread& t) { read_shared(t, 0); }),
                      "read before it is written"));
  BOOST_TEST(contains(fault_of([](EmulatedThread& t) { write_shared(t, 2048); }),
                      "outside the 8192 bytes"));
}

BOOST_AUTO_TEST_CASE(a_launch_past_the_limits_is_reported) {
  const Kernel nothing = [](EmulatedThread&) {};
  BOOST_TEST(fault_of(nothing, {1, 1024, 227 << 10}, 4096) == no_fault);
  BOOST_TEST(contains(fault_of(nothing, {1L << 31, 32, 0}), "2147483648 blocks"));
  BOOST_TEST(contains(fault_of(nothing, {0, 32, 0}), "0 blocks"));
  BOOST_TEST(contains(fault_of(nothing, {1, 1025, 0}), "1025 threads in a block"));
  BOOST_TEST(contains(fault_of(nothing, {1, 32, 228 << 10}), "bytes of shared memory"));
  BOOST_TEST(contains(fault_of(nothing, {1, 32, 0}, 4104), "bytes of parameters"));
  BOOST_TEST(contains(
      testing::message_of<RuntimeError>([&] { launch({1, 32, 65 << 10}, nothing, 8, 64 << 10); }),
      "66560 bytes of shared memory; CUDA allows 0 to 65536"));
}

BOOST_AUTO_TEST_CASE(sectors_are_counted_for_each_access_of_each_warp) {
  const auto sectors = [](int first, int step, const std::vector<View>& ignored = {}) {
    const Kernel twice = [=](EmulatedThread& t) {
      for (int i = 0; i < 2; ++i) load(t, first + (step * t.thread_id));
    };
    return count_traffic([&] { launch({1, 64, 0}, twice); }, ignored).sectors;
  };
  BOOST_TEST(sectors(0, 4) == 2 * 2 * 4);
  BOOST_TEST(sectors(4, 4) == 2 * 2 * 5);
  BOOST_TEST(sectors(0, 0) == 2 * 2 * 1);
  BOOST_TEST(sectors(0, 128) == 2 * 2 * 32);
  BOOST_TEST(sectors(0, 4, {View(global.data(), DType::u8, Layout::dense({128}))}) == 2 * 4);
}

BOOST_AUTO_TEST_CASE(bank_conflicts_are_counted) {
  for (const auto& [stride, conflicts] : {std::pair(1, 0), {2, 1}, {32, 31}, {33, 0}}) {
    const Kernel write = [stride = stride](EmulatedThread& t) {
      write_shared(t, t.thread_id * stride);
    };
    BOOST_TEST(count_traffic([&] { launch({1, 32, 8192}, write); }).bank_conflicts == conflicts);
  }
}

BOOST_AUTO_TEST_CASE(a_bulk_load_fills_with_zeros_and_must_be_awaited) {
  alignas(16) std::array<int, 8> tensor = {1, 2, 3, 4, 5, 6, 7, 8};
  TensorTiling tiling{
      .rank = 2, .element_bytes = 4, .box = {8, 2}, .extents = {4, 2}, .strides = {16}};
  const TensorMap map = emulator().encode(tiling, tensor.data());
  std::vector<int> box;
  const auto copy_box = [&](std::int64_t expected_bytes, bool waits) {
    return fault_of(
        [&](EmulatedThread& t) {
          const auto shared = reinterpret_cast<std::int64_t>(t.shared_memory);
          const auto step = [&](BulkStep which, std::array<std::int64_t, 5> operands) {
            t.bulk(&t, static_cast<int>(which), operands.data());
          };
          step(BulkStep::init_barrier, {shared + 128, 1});
          step(BulkStep::fence, {});
          step(BulkStep::expect_bytes, {shared + 128, expected_bytes});
          step(BulkStep::load, {shared, shared + 128, reinterpret_cast<std::int64_t>(&map), -4, 1});
          if (waits) step(BulkStep::await_load, {shared + 128, 0});
          box.assign(reinterpret_cast<int*>(shared), reinterpret_cast<int*>(shared) + 16);
        },
        {1, 1, 256});
  };
  BOOST_TEST(copy_box(64, true) == no_fault);
  BOOST_TEST(box == (std::vector{0, 0, 0, 0, 5, 6, 7, 8, 0, 0, 0, 0, 0, 0, 0, 0}));
  BOOST_TEST(contains(copy_box(16, true), "the bytes that it expects"));
  BOOST_TEST(contains(copy_box(64, false), "waits for its copies"));
  tiling.box[0] = 3;
  BOOST_CHECK_THROW(emulator().encode(tiling, tensor.data()), RuntimeError);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace braze::runtime::cuda
