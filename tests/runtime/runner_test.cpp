// Programs whose kernels are written by hand, so that the runtime is tested apart from the
// compiler.
#include "runtime/exec/runner.h"

#include <braze/collate.h>

#include <cfenv>
#include <thread>

#include "runtime/exec/aliasing.h"
#include "runtime/tensor/ragged.h"
#include "tests/runtime/allocations.h"
#include "tests/runtime/checks.h"

namespace braze::testing {
namespace {

using runtime::BufferRef;
using runtime::Program;
using Kind = BufferRef::Kind;

constexpr std::array<std::int64_t, 1> no_symbols = {0};
constexpr std::int64_t expensive = 1'000'000;

/// `target = source / divisor`, through scratch. Reports a negative element as fault 1.
void divide(std::int64_t begin, std::int64_t end, void* scratch, std::int32_t* status,
            const std::int64_t* arguments) {
  const auto* source = reinterpret_cast<const float*>(arguments[0]);
  auto* target = reinterpret_cast<float*>(arguments[1]);
  auto* held = reinterpret_cast<volatile float*>(scratch);
  if (reinterpret_cast<std::uintptr_t>(scratch) % runtime::buffer_alignment != 0) *status = 2;
  for (std::int64_t i = begin; i < end; ++i) {
    if (source[i] < 0) *status = 1;
    *held = source[i] / static_cast<float>(arguments[2]);
    target[i] = *held;
  }
}

runtime::Launch division(BufferRef source, BufferRef target, std::int64_t divisor,
                         std::int64_t size) {
  return {.buffers = {source, target},
          .parameters = {divisor},
          .tiles = size,
          .scratch_bytes = sizeof(float),
          .cycles = {expensive},
          .faults = {{"a negative element"}, {"misaligned scratch"}}};
}

/// Divides by 2 into a temporary, and that by 5.
Program tenth(std::int64_t size) {
  runtime::Plan plan;
  plan.inputs = {{.name = "x", .layout = Layout::dense({size})}};
  plan.outputs = {{.name = "y", .layout = Layout::dense({size})}};
  plan.temporary_bytes = 64 + (size * sizeof(float));
  plan.launches = {division({Kind::input, 0}, {Kind::temporary, 0, 64}, 2, size),
                   division({Kind::temporary, 0, 64}, {Kind::output, 0}, 5, size)};
  return {std::move(plan), {{.entry = divide}}, Device::cpu};
}

std::uintptr_t word(const void* address) { return reinterpret_cast<std::uintptr_t>(address); }

void run(const Program& program, const runtime::Threading& threading,
         const std::vector<float>& input, std::vector<float>& output) {
  const runtime::Workspace::Lease call;
  call->addresses = {word(input.data()), word(output.data())};
  call->layouts = {&program.inputs[0].layout, &program.outputs[0].layout};
  call->values = no_symbols;
  const auto copies = runtime::resolve_aliasing(program, *call);
  runtime::run_program(program, threading, *call);
}

std::vector<float> tenths_of(std::vector<float> values) {
  for (float& value : values) value = value / 2 / 5;
  return values;
}

/// A call with no kernels, after aliasing has been resolved.
struct Resolved {
  Resolved(const std::vector<View>& inputs, const std::vector<View>& outputs,
           bool in_place = false) {
    for (const View& view : inputs) add(program.inputs, view);
    for (const View& view : outputs) add(program.outputs, view);
    if (in_place) program.outputs[0].overwrites = {0};
    const runtime::Workspace::Lease call;
    call->addresses = addresses;
    for (const auto* views : {&inputs, &outputs}) {
      for (const View& view : *views) call->layouts.push_back(&view.layout());
    }
    copies = runtime::resolve_aliasing(program, *call);
    addresses = call->addresses;
  }

  void add(std::vector<runtime::Port>& ports, const View& view) {
    ports.push_back(
        {.name = std::to_string(ports.size()), .dtype = view.dtype(), .layout = view.layout()});
    addresses.push_back(word(view.data()));
  }

  /// What a kernel would read.
  View input() const {
    const runtime::Port& port = program.inputs[0];
    const auto* data = reinterpret_cast<const void*>(addresses[0]);
    if (!port.layout.is_ragged()) return {data, port.dtype, port.layout};
    return detail::RaggedView::of(static_cast<const std::int64_t*>(data), port.dtype, port.layout);
  }

  Program program;
  std::vector<std::uintptr_t> addresses;
  std::vector<std::shared_ptr<std::byte>> copies;
};

BOOST_AUTO_TEST_SUITE(programs)

BOOST_AUTO_TEST_CASE(kernels_run_in_order_on_any_number_of_threads) {
  const std::vector<float> input = counting<float>(100'000);
  for (const int threads : {1, 2, 5}) {
    std::vector<float> output(input.size());
    run(tenth(100'000), {.threads = threads}, input, output);
    BOOST_TEST((output == tenths_of(input)));
  }
  BOOST_TEST(runtime::scratch_bytes(tenth(100), no_symbols) == 468U);
}

BOOST_AUTO_TEST_CASE(a_kernel_reads_constants) {
  Program program = tenth(2);
  const std::vector<float> constant = {10, 30};
  program.constants = {Tensor(), Tensor::copy_of(View(constant, {2}))};
  program.launches[0].buffers[0] = {Kind::constant, 1};
  std::vector<float> output(2);
  run(program, {}, {0, 0}, output);
  CHECK_ELEMENTS(View(output, {2}), 1, 3);
}

BOOST_AUTO_TEST_CASE(a_warm_run_allocates_nothing) {
  const Program program = tenth(1000);
  const std::vector<float> input(1000);
  std::vector<float> output(1000);
  for (const int threads : {1, 3}) {
    const auto call = [&] { run(program, {.threads = threads}, input, output); };
    call();
    BOOST_TEST(allocations_in(call) == 0);
  }
  BOOST_TEST(allocations_in([] { Tensor(DType::f32, {1}); }) > 0);
}

BOOST_AUTO_TEST_CASE(a_fault_on_any_thread_is_thrown_and_forgotten) {
  std::vector<float> input(1000);
  std::vector<float> output(1000);
  input.back() = -1;
  const auto call = [&] { run(tenth(1000), {.threads = 4}, input, output); };
  BOOST_TEST(message_of<RuntimeError>(call) == "a negative element");
  input.back() = 10;
  call();
  BOOST_TEST(output.back() == 1);
}

BOOST_AUTO_TEST_CASE(kernels_run_in_the_default_mode_and_the_callers_is_kept) {
  const std::vector<float> input = counting<float>(1000);
  const std::vector<float> expected = tenths_of(input);
  // New threads inherit their creator's mode.
  const auto on_new_threads = [](int count, const std::function<void(int)>& task) {
    for (int i = 0; i < count; ++i) std::thread(task, i).join();
  };
  for (const runtime::Threading& threading : {runtime::Threading{1}, {3}, {3, on_new_threads}}) {
    std::vector<float> output(1000);
    std::fesetround(FE_UPWARD);
    run(tenth(1000), threading, input, output);
    volatile float one = 1;
    volatile float sum = one + 1e-30F;
    std::fesetround(FE_TONEAREST);
    BOOST_TEST((sum > 1));
    BOOST_TEST((output == expected));
  }
}

BOOST_AUTO_TEST_CASE(a_call_inside_a_parallel_for_has_its_own_temporaries) {
  const std::vector<float> input = counting<float>(100);
  const std::vector<float> other(100, 70);
  std::vector<float> output(100);
  std::vector<float> other_output(100);
  const auto steals_other_work = [&](int count, const std::function<void(int)>& task) {
    run(tenth(100), {.threads = 1}, other, other_output);
    for (int i = 0; i < count; ++i) task(i);
  };
  run(tenth(100), {.threads = 2, .parallel_for = steals_other_work}, input, output);
  BOOST_TEST((output == tenths_of(input)));
  BOOST_TEST((other_output == tenths_of(other)));
}

BOOST_AUTO_TEST_CASE(running_out_of_memory_leaves_the_thread_usable) {
  Program huge = tenth(1);
  huge.temporary_bytes = std::int64_t{1} << 60;
  std::vector<float> output(1);
  BOOST_CHECK_THROW(run(huge, {}, {10}, output), std::bad_alloc);
  run(tenth(1), {}, {10}, output);
  BOOST_TEST(output[0] == 1);
}

BOOST_AUTO_TEST_SUITE_END()

struct Eight {
  std::vector<int> memory = counting(8);
  View all = View(memory, {8});
  View evens = all.slice(0, 0, 8, 2);
  View odds = all.slice(0, 1, 8, 2);
};

BOOST_FIXTURE_TEST_SUITE(aliasing, Eight)

BOOST_AUTO_TEST_CASE(an_input_is_copied_only_if_it_could_be_overwritten_early) {
  BOOST_TEST(Resolved({evens}, {odds}).copies.empty());
  BOOST_TEST(Resolved({all}, {all}, true).copies.empty());
  BOOST_TEST(Resolved({all}, {all}, false).copies.size() == 1U);
  BOOST_TEST(Resolved({all, all}, {all}, true).copies.size() == 1U);
  BOOST_TEST(Resolved({all.slice(0, 0, 4)}, {evens}, true).copies.size() == 1U);
  BOOST_TEST(Resolved({all.slice(0, 0, 4)}, {all.slice(0, 1, 5)}, true).copies.size() == 1U);
  BOOST_TEST(Resolved({View(all.data(), DType::i16, all.layout())}, {all}, true).copies.size() ==
             1U);
}

BOOST_AUTO_TEST_CASE(a_copy_keeps_its_strides) {
  const Resolved call({odds.flip(0)}, {all});
  std::ranges::fill(memory, -1);
  CHECK_ELEMENTS(call.input(), 7, 5, 3, 1);
}

BOOST_AUTO_TEST_CASE(the_samples_of_a_ragged_batch_are_protected) {
  const std::vector<int> apart = {9};
  const RaggedBatch batch = Collator().borrow({View(apart, {1}), evens.slice(0, 2, 0, -1), odds});
  const Resolved call({batch.values()}, {evens});
  // The table and one sample.
  BOOST_TEST(call.copies.size() == 2U);
  for (int i = 0; i < 8; i += 2) memory[i] = -1;
  CHECK_ELEMENTS(call.input(), 9, 0, 0, 0, 4, 2, 0, 0, 1, 3, 5, 7);
  BOOST_TEST(batch.values().at({1, 0}).as<int>() == -1);
}

BOOST_AUTO_TEST_CASE(outputs_may_interleave_but_not_share) {
  BOOST_TEST(Resolved({}, {evens, odds}).copies.empty());
  CHECK_REFUSED(Resolved({}, {evens, odds, all.slice(0, 7, 8)}),
                R"(results "1" and "2" share memory)");
  CHECK_REFUSED(runtime::check_result_layout("y", Layout::strided({2}, {0})), "share memory");
  CHECK_REFUSED(runtime::check_result_layout("y", Layout::strided({3, 3}, {2, 1})), "share memory");
  BOOST_CHECK_NO_THROW(runtime::check_result_layout("y", Layout::strided({3, 2}, {2, 3})));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace braze::testing
