// What braze asks of the CUDA driver, as a mock of it sees that.
#include <braze/braze.h>

#include <bit>
#include <cstring>

#include "tests/gpu/mock_cuda.h"
#include "tests/runtime/checks.h"
#include "tests/support/large_graphs.h"

#define CHECK_FAILS(statement, part) \
  BOOST_TEST(contains(message_of<RuntimeError>([&] { statement; }), part))

namespace braze::testing {
namespace {

MockCuda& cuda = mock_cuda();
Stream const stream = reinterpret_cast<Stream>(0x5000);  // NOLINT(misc-misplaced-const)
constexpr Device second{Device::Kind::cuda, 1};

std::uint64_t address_of(const View& view) { return reinterpret_cast<std::uint64_t>(view.data()); }

std::string calls_in(const auto& action) {
  cuda.calls.clear();
  cuda.launches.clear();
  action();
  std::string text;
  for (const std::string& call : cuda.calls) text += (text.empty() ? "" : " ") + call;
  return text;
}

Function scaling(CompileOptions options = {.device = Device::cuda}) {
  return jit([](const Expr& x, const Expr& factor) { return x * factor; }, std::move(options));
}

/// Lets every launch finish, and braze find that out.
void finish_all() {
  cuda.unfinished.clear();
  for (const Device device : {Device::cuda, second}) synchronize(device);
}

/// Every test must leave the thread's context as it was, and free what it allocated.
struct Tidy {
  void teardown() const {
    cuda.failures.clear();
    cuda.capturing.clear();
    finish_all();
    BOOST_TEST(std::exchange(cuda.offences, {}) == std::vector<std::string>(),
               boost::test_tools::per_element());
    BOOST_TEST(cuda.contexts.empty());
    BOOST_TEST(cuda.capture_mode == 0);
    BOOST_TEST(cuda.memory.empty());
    BOOST_TEST(cuda.events == 0);
    BOOST_TEST(cuda.graphs == 0);
  }
};

BOOST_FIXTURE_TEST_SUITE(driver, Tidy)

// This comes first, since a driver that has started is not asked again.
BOOST_AUTO_TEST_CASE(a_driver_that_cannot_start_is_an_error_and_the_cpu_still_works) {
  const MockCuda healthy = cuda;
  const Tensor x = Tensor::copy_of(View(counting<float>(3), {3}));
  cuda.version = 11080;
  CHECK_FAILS(Tensor::copy_of(x, Device::cuda),
              "too old: it has CUDA 11.8; expected 12.1 or later");
  cuda = healthy;
  cuda.chips.clear();
  CHECK_FAILS(scaling().prepare({{DType::f32, {3}}, 2}), "the CUDA driver finds no device");
  BOOST_TEST(describe_gpus() == "none: the CUDA driver finds no device");
  cuda = healthy;
  cuda.failures["cuDriverGetVersion"] = 34;
  BOOST_TEST(
      contains(describe_gpus(), "libcuda.so.1\" is the toolkit's stub; take its folder off"));
  cuda = healthy;
  cuda.failures["cuInit"] = 999;
  CHECK_FAILS(synchronize(Device::cuda), "CUDA cannot start: the mock refuses (CUDA_ERROR_MOCK)");
  CHECK_ELEMENTS(scaling({})(x, 2), 0, 2, 4);

  cuda = healthy;
  BOOST_TEST(contains(describe_gpus(), "cuda:0 Mock GPU, sm_90, 1024 MiB; cuda:1 Mock GPU, sm_86"));
  BOOST_TEST(std::ranges::count(cuda.calls, "cuDevicePrimaryCtxRetain") == 0);
}

BOOST_AUTO_TEST_CASE(each_device_gets_its_own_chip_and_context) {
  scaling({.device = second})(Tensor(DType::f32, {8}, second), 2);
  BOOST_TEST(contains(cuda.launches.back().ptx, ".target sm_86"));
  BOOST_TEST(contains(cuda.launches.back().ptx, ".entry braze_cast_mul_"));
  BOOST_TEST(cuda.last_device == 1);

  const auto prepare = [](CompileOptions options) {
    scaling(std::move(options)).prepare({{DType::f32, {3}}, 2});
  };
  CHECK_FAILS(prepare({.device = {Device::Kind::cuda, 2}}),
              "cuda:2 is too old: it is sm_70; expected sm_75");
  CHECK_FAILS(prepare({.device = {Device::Kind::cuda, 3}}),
              "there is no cuda:3; the last device is cuda:2");
  CHECK_FAILS(prepare({.device = second, .chip = "sm_90"}), "code for sm_90 cannot run on cuda:1");
  CHECK_REFUSED(prepare({.device = second, .chip = "h100"}),
                "the chip is \"h100\": expected one of sm_75");
  CHECK_REFUSED(prepare({.chip = "sm_90"}), "for a GPU, but the device is cpu");
}

BOOST_AUTO_TEST_CASE(a_warm_call_is_one_launch_and_one_event_in_the_callers_stream) {
  const Function scale = scaling();
  const Tensor x(DType::f32, {64, 1000}, Device::cuda);
  Tensor y(DType::f32, {64, 1000}, Device::cuda);
  scale.run({x, 1.0F}, {y}, stream);
  BOOST_TEST(calls_in([&] { scale.run({x, 2.5F}, {y}, stream); }) ==
             "cuLaunchKernel cuEventRecord");
  const MockCuda::Launch& launch = cuda.launches.front();
  BOOST_TEST(launch.stream == stream);
  for (const std::uint64_t word :
       {address_of(x), address_of(y), std::uint64_t{std::bit_cast<std::uint32_t>(2.5F)}})
    BOOST_TEST(std::ranges::count(launch.parameters, word) == 1);
}

BOOST_AUTO_TEST_CASE(temporaries_and_copies_are_borrowed_in_stream_order) {
  const Function total = jit([](const Expr& x) { return sum(x); }, {.device = Device::cuda});
  Tensor x(DType::f32, {100000}, Device::cuda);
  Tensor y = total.call({x}, stream).front();
  BOOST_TEST(calls_in([&] { total.run({x}, {y}, stream); }) ==
             "cuMemAllocFromPoolAsync cuLaunchKernel cuLaunchKernel cuMemFreeAsync cuEventRecord");

  const Function scale = scaling();
  const auto shift = [&] {
    scale.run({x.view().slice(0, 0, 8), 2}, {x.view().slice(0, 4, 12)}, stream);
  };
  shift();
  BOOST_TEST(calls_in(shift) ==
             "cuMemAllocFromPoolAsync cuMemcpyAsync cuLaunchKernel cuEventRecord cuMemFreeAsync");
}

/// Each of its four operations is a kernel.
Function chain() {
  return jit([](const Expr& x, const Expr& factor) { return -abs(exp(x * factor)); },
             {.device = Device::cuda, .fuse = false, .dynamic_axes = {{0, 0}}});
}

bool are_alike(const std::vector<MockCuda::Launch>& a, const std::vector<MockCuda::Launch>& b) {
  return std::ranges::equal(a, b, [](const auto& x, const auto& y) {
    return x.ptx == y.ptx && x.blocks == y.blocks && x.shared_bytes == y.shared_bytes &&
           x.parameters.back() == y.parameters.back();
  });
}

BOOST_AUTO_TEST_CASE(a_program_replays_from_a_graph_that_new_sizes_only_update) {
  const Function function = chain();
  const Tensor x(DType::f32, {60000}, Device::cuda);
  Tensor y(DType::f32, {60000}, Device::cuda);
  const auto call = [&](std::int64_t length, Stream in) {
    return calls_in([&] {
      function.run({x.view().slice(0, 0, length), 2.0F}, {y.view().slice(0, 0, length)}, in);
    });
  };
  BOOST_TEST(!contains(call(60000, stream), "cuGraph"));
  const auto one_by_one = cuda.launches;
  BOOST_TEST(contains(call(60000, stream), "cuGraphInstantiateWithFlags cuGraphLaunch"));
  BOOST_TEST(are_alike(cuda.launches, one_by_one));

  const std::string resized = call(40000, stream);
  const auto replayed = cuda.launches;
  BOOST_TEST(contains(resized, "cuGraphExecKernelNodeSetParams_v2 cuGraphLaunch"));
  BOOST_TEST((!contains(resized, "Instantiate") && !contains(resized, "cuLaunchKernel")));
  BOOST_TEST(!are_alike(replayed, one_by_one));
  BOOST_TEST(std::ranges::count(replayed.back().parameters, address_of(y)) == 1);

  // Another stream must not wait for this one's graph.
  BOOST_TEST(!contains(call(40000, nullptr), "cuGraph"));
  BOOST_TEST(are_alike(cuda.launches, replayed));
  cuda.capturing.insert(stream);
  BOOST_TEST(!contains(call(40000, stream), "cuGraph"));
}

BOOST_AUTO_TEST_CASE(a_graph_that_fails_to_build_or_to_update_spoils_nothing) {
  const Function function = chain();
  const Tensor x(DType::f32, {64}, Device::cuda);
  const auto call = [&](float factor) { return calls_in([&] { function(x, factor); }); };
  call(1);
  for (const char* symbol : {"cuGraphInstantiateWithFlags", "cuGraphExecKernelNodeSetParams_v2"}) {
    const auto factor = static_cast<float>(std::strlen(symbol));
    cuda.failures[symbol] = 1;
    CHECK_FAILS(call(factor), "a graph: the mock refuses");
    cuda.failures.clear();
    BOOST_TEST(contains(call(factor), "cuGraphLaunch"));
    const auto& words = cuda.launches.front().parameters;
    BOOST_TEST(std::ranges::count(words, std::bit_cast<std::uint32_t>(factor)) == 1);
  }
}

BOOST_AUTO_TEST_CASE(a_device_without_pools_allocates_its_temporaries) {
  const Function total = jit([](const Expr& x) { return sum(x); }, {.device = second});
  const Tensor x(DType::f32, {100000}, second);
  Tensor y = total.call({x}, stream).front();
  BOOST_TEST(
      calls_in([&] { total.run({x}, {y}, stream); }) ==
      "cuMemAlloc_v2 cuLaunchKernel cuLaunchKernel cuStreamSynchronize cuMemFree_v2 cuEventRecord");
  cuda.capturing = {stream};
  CHECK_FAILS(total.run({x}, {y}, stream), "cuda:1 has no memory pools, so a call that needs");
  cuda.capturing.clear();
}

BOOST_AUTO_TEST_CASE(a_tensor_is_freed_after_the_work_in_every_stream_and_without_waiting) {
  const Function scale = scaling();
  Stream const other = reinterpret_cast<Stream>(0x6000);  // NOLINT(misc-misplaced-const)
  Tensor x(DType::f32, {8}, Device::cuda);
  Tensor y(DType::f32, {8}, Device::cuda);
  const std::uint64_t address = address_of(x);
  scale.run({x, 2}, {y}, stream);
  scale.run({x, 2}, {y}, other);
  BOOST_TEST(!contains(calls_in([&] { x = Tensor(); }), "Synchronize"));
  synchronize(Device::cuda, other);
  BOOST_TEST(cuda.memory.contains(address));

  // Work that comes after the tensor has gone does not keep it.
  const auto earlier = cuda.unfinished.begin();
  scale.run({y, 2}, {y}, stream);
  cuda.unfinished.erase(earlier);
  synchronize(Device::cuda, other);
  BOOST_TEST(!cuda.memory.contains(address));
}

BOOST_AUTO_TEST_CASE(memory_that_waits_to_be_freed_is_not_missed) {
  scaling()(Tensor(DType::f32, {8}, Device::cuda), 2);
  BOOST_TEST(cuda.memory.size() == 2);
  cuda.failures["cuMemAlloc_v2"] = 2;
  BOOST_TEST(contains(
      calls_in([] { CHECK_FAILS(Tensor(DType::f32, {8}, Device::cuda), "out of memory"); }),
      "cuMemFree_v2 cuEventDestroy_v2 cuMemAlloc_v2"));
  BOOST_TEST(cuda.memory.empty());
}

BOOST_AUTO_TEST_CASE(a_failed_call_keeps_what_its_first_kernels_use) {
  const Function pick =
      jit([](const Expr& a, const Expr& i) { return gather(a, i, 0); }, {.device = Device::cuda});
  cuda.failures["cuMemcpyAsync"] = 700;
  CHECK_FAILS(pick(Tensor(DType::f32, {9}, Device::cuda), Tensor(DType::i64, {7}, Device::cuda)),
              "CUDA cannot copy");
  BOOST_TEST(cuda.memory.size() == 3);
}

BOOST_AUTO_TEST_CASE(nothing_invalidates_a_capture) {
  const Tensor table = Tensor::copy_of(View(counting<float>(3), {3}));
  const KernelCacheOptions usual = kernel_cache_options();
  set_kernel_cache_options({.memory_entries = 0, .folder = ""});
  cuda.capturing = {stream};
  {
    const Function add =
        jit([&](const Expr& x) { return x - x.graph().constant(table); }, {.device = Device::cuda});
    const std::vector<Tensor> samples = {Tensor(DType::f32, {2, 3}, Device::cuda),
                                         Tensor(DType::f32, {5, 3}, Device::cuda)};
    add.call({Collator().borrow(samples).values()}, stream);
  }
  set_kernel_cache_options(usual);
  BOOST_TEST(cuda.memory.empty());
  BOOST_TEST(cuda.modules == 0);
  BOOST_TEST(cuda.offences.empty());
}

BOOST_AUTO_TEST_CASE(only_a_gather_that_may_throw_waits) {
  const Tensor x(DType::f32, {100}, Device::cuda);
  const Tensor at(DType::i64, {7}, Device::cuda);
  for (const OutOfRange choice : {OutOfRange::error, OutOfRange::clamp}) {
    const Function pick =
        jit([=](const Expr& a, const Expr& i) { return gather(a, i, 0, {choice}); },
            {.device = Device::cuda});
    Tensor y = pick(x, at);
    const std::string calls = calls_in([&] { pick.run({x, at}, {y}, stream); });
    BOOST_TEST(static_cast<bool>(contains(calls, "Synchronize")) == (choice == OutOfRange::error));
  }
}

BOOST_AUTO_TEST_CASE(a_gather_that_may_throw_is_refused_before_it_spoils_a_capture) {
  const Tensor x(DType::f32, {100}, Device::cuda);
  const Tensor at(DType::i64, {7}, Device::cuda);
  const Function pick =
      jit([](const Expr& a, const Expr& i) { return gather(a, i, 0); }, {.device = Device::cuda});
  Tensor y = pick(x, at);
  cuda.capturing = {stream};
  cuda.launches.clear();
  CHECK_FAILS(pick.run({x, at}, {y}, stream), "cannot be captured in a CUDA graph");
  BOOST_TEST(cuda.launches.empty());
}

BOOST_AUTO_TEST_CASE(a_kernel_gets_no_address_on_the_host) {
  const Tensor table = Tensor::copy_of(View(counting<float>(3), {3}));
  const Function add =
      jit([&](const Expr& x) { return x + x.graph().constant(table); }, {.device = Device::cuda});
  const std::vector<Tensor> samples = {Tensor(DType::f32, {2, 3}, Device::cuda),
                                       Tensor(DType::f32, {5, 3}, Device::cuda)};
  const RaggedBatch batch = Collator().borrow(samples);
  const Tensor y = add(batch.values());
  int addresses = 0;
  for (const std::uint64_t word : cuda.launches.back().parameters) {
    if (word < 1000) continue;
    BOOST_TEST(cuda.memory.contains(word));
    ++addresses;
  }
  BOOST_TEST(addresses == 3);
}

BOOST_AUTO_TEST_CASE(tensor_maps_come_first_and_shared_memory_may_pass_48_kib) {
  const Function normalise =
      jit([](const Expr& x) { return softmax(x); }, {.device = Device::cuda, .bulk_copies = true});
  const Tensor x(DType::f32, {200, 16384}, Device::cuda);
  const Tensor y = normalise(x);
  BOOST_TEST(cuda.launches.back().shared_bytes > 48 << 10);
  BOOST_TEST(cuda.launches.back().parameters.front() == address_of(x));
  BOOST_TEST(contains(cuda.launches.back().ptx, ".param .align 128 .b8"));
}

BOOST_AUTO_TEST_CASE(copies_that_touch_the_host_are_complete_on_return) {
  const std::vector<int> values = counting(6);
  Tensor there = Tensor::uninitialized(DType::i32, Layout::dense({2, 3}), Device::cuda);
  Tensor beside = Tensor::uninitialized(DType::i32, Layout::dense({2, 3}), Device::cuda);
  BOOST_TEST(calls_in([&] { copy(View(values, {2, 3}), there, stream); }) ==
             "cuMemcpyAsync cuStreamSynchronize");
  BOOST_TEST(calls_in([&] { copy(there, beside, stream); }) ==
             "cuMemcpyAsync cuEventCreate cuEventRecord");
  CHECK_ELEMENTS(Tensor::copy_of(beside.view().flip(1), Device::cpu), 2, 1, 0, 5, 4, 3);
  BOOST_TEST(calls_in([&] { beside = Tensor(); }) == "cuMemFree_v2");
  BOOST_TEST(Tensor::copy_of(Tensor(DType::f32, {0}, Device::cuda), Device::cpu).shape() ==
             Shape{0});
}

BOOST_AUTO_TEST_CASE(dlpack_carries_the_device) {
  const Tensor x(DType::f32, {4}, second);
  const Tensor back = from_dlpack(to_dlpack(x));
  BOOST_TEST(back.device() == second);
  BOOST_TEST(back.data() == x.data());
}

BOOST_AUTO_TEST_CASE(a_failure_names_its_cause_and_spoils_nothing) {
  CHECK_FAILS(Tensor(DType::u8, {1L << 31}, Device::cuda),
              "cuda:0 is out of memory: it has no room for 2147483648 bytes");
  const Function total = jit([](const Expr& x) { return sum(exp(x)); }, {.device = Device::cuda});
  const Tensor x(DType::f32, {100000}, Device::cuda);
  for (const auto& [symbol, message] :
       {std::pair("cuModuleLoadDataEx", "load a kernel (\"line 5: bad\")"),
        {"cuMemAllocFromPoolAsync", "allocate memory"},
        {"cuLaunchKernel", "launch a kernel"}}) {
    cuda.failures = {{symbol, 700}};
    CHECK_FAILS(total(x), std::string("CUDA cannot ") + message + ": the mock refuses");
  }
  cuda.failures.clear();
  BOOST_TEST(total(x).device() == Device::cuda);
}

BOOST_AUTO_TEST_CASE(kernels_are_timed_with_events) {
  const Function scale = scaling();
  Tensor x(DType::f32, {8}, Device::cuda);
  const auto call = [&] { scale.run({x, 2}, {x}, stream); };
  BOOST_TEST(time_on_gpu(Device::cuda, [&] { call(), call(); }, stream) == 2e-3);
  scale.set_timing(true);
  call();
  BOOST_TEST(scale.metrics().work.seconds == 1e-3);
  CHECK_REFUSED(time_on_gpu(Device::cuda_emulator, call), "cuda-emulator is no GPU");
}

BOOST_AUTO_TEST_CASE(replays_are_timed_without_the_host) {
  const Function scale = scaling();
  Tensor x(DType::f32, {8}, Device::cuda);
  const auto thrice = [&](Stream captured) {
    for (int i = 0; i < 3; ++i) scale.run({x, 2}, {x}, captured);
  };
  cuda.calls.clear();
  cuda.launches.clear();
  BOOST_TEST(time_replays_on_gpu(Device::cuda, thrice, 2) == (std::vector{3e-3, 3e-3}));
  BOOST_TEST(std::ranges::count(cuda.calls, "cuLaunchKernel") == 3);
  CHECK_REFUSED(time_replays_on_gpu(Device::cuda, [&](Stream) { scale(x); }, 1), "argument");
  BOOST_TEST(cuda.capturing.empty());
  CHECK_REFUSED(time_replays_on_gpu(Device::cpu, thrice, 1), "cpu is no GPU");
}

BOOST_AUTO_TEST_CASE(an_evicted_kernel_is_unloaded_once_its_launches_are_finished) {
  scaling()(Tensor(DType::f64, {8}, Device::cuda), 2);
  const KernelCacheOptions usual = kernel_cache_options();
  KernelCacheOptions none = usual;
  none.memory_entries = 0;
  set_kernel_cache_options(none);
  BOOST_TEST(cuda.modules > 0);
  finish_all();
  BOOST_TEST(cuda.modules == 0);
  set_kernel_cache_options(usual);
}

// This comes last, since the kernel that writes tables stays loaded.
BOOST_AUTO_TEST_CASE(a_table_of_parameters_is_written_by_launches_that_a_graph_can_capture) {
  const Executable join = compile(test::sum_of_constants(600), {.device = Device::cuda});
  const Tensor x(DType::f32, {1}, Device::cuda);
  BOOST_TEST(!contains(calls_in([&] { join(x); }), "cuMemcpy"));
  BOOST_REQUIRE(cuda.launches.size() == 4);
  const std::uint64_t table = cuda.launches.back().parameters.at(0);
  for (std::size_t i = 0; i < 3; ++i)
    BOOST_TEST(cuda.launches[i].parameters.front() == table + (2048 * i));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace braze::testing
