// Each kind of kernel gets the instructions that it should, touches little more memory than it
// must, and gives the reference's results on the emulator.
#include <fmt/format.h>

#include <bit>
#include <boost/test/unit_test.hpp>
#include <ranges>
#include <regex>
#include <set>

#include "tests/gpu/scheduling.h"
#include "tests/support/large_graphs.h"
#include "tests/support/outputs.h"

namespace braze::test {
namespace {

std::string ptx_of(const std::function<Expr(const Expr&)>& f, DType dtype, const Shape& shape,
                   const CompileOptions& options = {.device = Device::cuda, .chip = "sm_90"}) {
  Graph graph;
  graph.output("y", f(graph.input("x", dtype, shape)));
  return dump(graph, Stage::assembly, options);
}

BOOST_FIXTURE_TEST_SUITE(schedules, Scheduling)

BOOST_AUTO_TEST_CASE(elementwise_kernels_move_128_bits_at_a_time) {
  const Twin x = input({100, 1024});
  const Twin y = input({100, 1024});
  OUTPUT_OF_XY(tanh(x) * y);
  run();
  BOOST_TEST(count(R"(ld\.global\.nc\.v4\.b32)") == count(R"(ld\.global)"));
  BOOST_TEST(count(R"(st\.global\.v4\.b32)") == count(R"(st\.global)"));
  BOOST_TEST(count(R"(\.shared\.|shfl|bar\.sync|\bcall\b)") == 0);
  BOOST_TEST(excess() == 1);
}

BOOST_AUTO_TEST_CASE(several_loads_are_in_flight_before_the_first_store) {
  ptx = ptx_of([](const Expr& x) { return relu(x); }, DType::f16, {4096, 4096});
  ptx.erase(ptx.find("st.global"));
  BOOST_TEST(count(R"(ld\.global\.nc\.v4\.b32)") >= 2);
}

BOOST_AUTO_TEST_CASE(an_odd_length_keeps_its_vectors) {
  const Twin x = input({100003});
  OUTPUT_OF_X(x + 1);
  run();
  BOOST_TEST(count(R"(ld\.global\.nc\.v4)") > 0);
  BOOST_TEST(excess() < 1.01);
}

BOOST_AUTO_TEST_CASE(indices_are_32_bits_where_they_fit_and_nothing_divides) {
  const auto shuffled = [](const Expr& x) { return permute(x, {1, 0, 2}) + 1; };
  ptx = ptx_of(shuffled, DType::u8, {77, 91, 35});
  BOOST_TEST(count(R"(\b(div|rem)\.|\b(mul\.lo|mul\.hi|mad\.lo)\.[su]64)") == 0);
  ptx = ptx_of(shuffled, DType::u8, {7700, 9100, 350});
  BOOST_TEST(count(R"(\b(div|rem)\.)") == 0);
  BOOST_TEST(count(R"(\b(mul|mad)\.(lo\.s64|wide))") > 0);
}

BOOST_AUTO_TEST_CASE(a_short_row_takes_a_warp) {
  const Twin x = input({2000, 128});
  OUTPUT_OF_X(sum(x, {1}));
  run();
  BOOST_TEST(count("shfl") > 0);
  BOOST_TEST(count(R"(\.shared\.|bar\.sync)") == 0);
  BOOST_TEST(excess() < 1.1);
}

BOOST_AUTO_TEST_CASE(a_long_row_takes_a_block) {
  const Twin x = input({12, 12000});
  OUTPUT_OF_X(sum(x, {1}));
  run();
  BOOST_TEST(count("shfl") == 5);
  BOOST_TEST(count(R"(st\.shared)") > 0);
  BOOST_TEST(count(R"(ld\.global\.nc\.v4)") > 0);
  BOOST_TEST(excess() < 1.1);
}

BOOST_AUTO_TEST_CASE(a_few_very_long_rows_take_two_stages_and_no_atomics) {
  const Twin x = input({2, 400000});
  OUTPUT_OF_X(sum(x, {1}));
  run();
  BOOST_TEST(kernels == 2);
  BOOST_TEST(count(R"(\b(atom|red)\.)") == 0);
  BOOST_TEST(excess() < 1.1);
}

BOOST_AUTO_TEST_CASE(columns_are_reduced_with_coalesced_loads) {
  const Twin x = input({500, 512});
  OUTPUT_OF_X(sum(x, {0}));
  run();
  BOOST_TEST(excess() < 1.1);
}

BOOST_AUTO_TEST_CASE(a_few_long_columns_take_two_stages) {
  const Twin x = input({16000, 32});
  OUTPUT_OF_X(sum(x, {0}));
  run();
  BOOST_TEST(kernels == 2);
  BOOST_TEST(excess() < 1.1);
}

// Only a very large product leaves one thread so many terms. Its sums here are exact.
BOOST_AUTO_TEST_CASE(a_thread_adds_many_terms_in_blocks) {
  std::vector<float> factors(2 * 1000);
  std::vector<float> terms(2 * 16383);
  for (std::size_t i = 0; i < factors.size(); ++i) factors[i] = static_cast<float>(i % 5);
  for (std::size_t i = 0; i < terms.size(); ++i) terms[i] = static_cast<float>(i % 3);
  const Tensor x = Tensor::copy_of(View(factors, {2, 1000, 1}), Device::cuda_emulator);
  const Tensor y = Tensor::copy_of(View(terms, {2, 1, 16383}), Device::cuda_emulator);
  const Function dot = jit([](const Expr& a, const Expr& b) { return sum(a * b, {2}); },
                           {.device = Device::cuda_emulator});
  BOOST_TEST(dot.dump(Stage::loops, {x, y}).find("blocked") != std::string::npos);
  const Tensor sums = Tensor::copy_of(dot(x, y), Device::cpu);
  for (float& factor : factors) factor *= 16383;
  BOOST_TEST(std::ranges::equal(sums.values<float>(), factors));
}

BOOST_AUTO_TEST_CASE(softmax_reads_its_input_once) {
  const Twin x = input({100, 1000});
  OUTPUT_OF_X(softmax(x));
  run();
  BOOST_TEST(kernels == 1);
  BOOST_TEST(excess() < 1.05);
}

BOOST_AUTO_TEST_CASE(layer_norm_reads_its_input_once) {
  const Twin x = input({100, 768});
  OUTPUT_OF_X(layer_norm(x));
  run();
  BOOST_TEST(kernels == 1);
  BOOST_TEST(excess() < 1.05);
}

BOOST_AUTO_TEST_CASE(a_transpose_goes_through_shared_memory_without_conflicts) {
  for (const DType dtype : {DType::f16, DType::f32, DType::f64}) {
    BOOST_TEST_CONTEXT(dtype) {
      trial = Trial();
      const Twin x = input({256, 512}, dtype);
      OUTPUT_OF_X(permute(x, {1, 0}));
      run();
      BOOST_TEST(count(R"(ld\.shared)") > 0);
      BOOST_TEST(traffic.bank_conflicts == 0);
      BOOST_TEST(excess() == 1);
    }
  }
}

BOOST_AUTO_TEST_CASE(a_window_reads_its_producer_from_a_tile_with_a_halo) {
  const auto pooled = [](const auto& x) { return avg_pool(exp(x), {.kernel = {5, 5}}); };
  const Twin x = input({4, 16, 48, 48});
  trial.output("y", both(pooled, x));
  run();
  BOOST_TEST(kernels == 1);
  BOOST_TEST(count(R"(ld\.shared)") > 0);
  BOOST_TEST(excess() < 1.3);
  // All the arithmetic of `exp` comes before the first barrier.
  BOOST_TEST(count("fma") > 0);
  ptx.erase(0, ptx.find("bar.sync"));
  BOOST_TEST(count("fma") == 0);
}

BOOST_AUTO_TEST_CASE(bulk_copies_move_tiles_of_rank_1_to_5) {
  const std::vector<Shape> shapes = {
      {1, 1, 4000}, {1, 1, 200, 256}, {1, 100, 30, 32}, {3, 30, 30, 32}, {2, 30, 6, 12, 16}};
  for (int rank = 1; rank <= 5; ++rank) {
    BOOST_TEST_CONTEXT("rank " << rank) {
      trial = Trial();
      const Twin x = input(shapes[rank - 1]);
      PerAxis kernel;
      for (int axis = 2; axis < x.rank(); ++axis) kernel.push_back(5);
      OUTPUT_OF_X(avg_pool(x, {.kernel = kernel, .padding = AutoPad::same_upper}));
      run(/*bulk_copies=*/true);
      BOOST_TEST(count(fmt::format(R"(cp\.async\.bulk\.tensor\.{}d\.shared)", rank).c_str()) == 1);
      BOOST_TEST(count(fmt::format(R"(cp\.async\.bulk\.tensor\.{}d\.global)", rank).c_str()) == 1);
      BOOST_TEST(count(R"((ld|st)\.global)") == 0);
    }
  }
}

BOOST_AUTO_TEST_CASE(the_fill_of_a_bulk_load_pads_with_zeros_and_with_nothing_else) {
  for (const double value : {0.0, -0.0, 1.0}) {
    BOOST_TEST_CONTEXT("padding of " << value) {
      trial = Trial();
      const Twin x = input({3, 30, 30, 32});
      OUTPUT_OF_X(
          avg_pool(pad(x, {0, 0, 2, 3}, {0, 0, 1, 2}, {.value = value}), {.kernel = {4, 5}}));
      run(/*bulk_copies=*/true);
      BOOST_TEST(count(R"(cp\.async\.bulk\.tensor\.4d\.shared)") == 1);
      BOOST_TEST((count(R"(selp\.f32)") == 0) == (std::bit_cast<std::uint64_t>(value) == 0));
    }
  }
}

BOOST_AUTO_TEST_CASE(bulk_copies_need_the_option_and_the_chip) {
  const auto count_for = [&](const char* chip, bool bulk_copies) {
    ptx = ptx_of([](const Expr& x) { return softmax(x); }, DType::f32, {64, 1024},
                 {.device = Device::cuda, .chip = chip, .bulk_copies = bulk_copies});
    return count(R"(cp\.async\.bulk)");
  };
  BOOST_TEST(count_for("sm_90", true) > 0);
  BOOST_TEST(count_for("sm_90", false) == 0);
  BOOST_TEST(count_for("sm_80", true) == 0);
}

BOOST_AUTO_TEST_CASE(later_chips_load_in_bulk_to_the_block_and_not_to_a_cluster) {
  for (const std::string chip : {"sm_90", "sm_100", "sm_120", "sm_121"}) {
    BOOST_TEST_CONTEXT(chip) {
      trial = Trial();
      const Twin x = input({3, 30, 30, 32});
      OUTPUT_OF_X(avg_pool(x, {.kernel = {5, 5}}));
      const CompileOptions options{
          .device = Device::cuda_emulator, .chip = chip, .bulk_copies = true};
      ptx = trial.run(options, End::low).executable.dump(Stage::assembly);
      BOOST_TEST(count(R"(tensor\.4d\.shared::cluster)") == (chip == "sm_90" ? 1 : 0));
      BOOST_TEST(count(R"(tensor\.4d\.shared::cta)") == (chip == "sm_90" ? 0 : 1));
    }
  }
}

BOOST_AUTO_TEST_CASE(no_chip_gets_packed_f32_arithmetic) {
  const auto rounded_twice = [](const Expr& x) {
    const Expr product = x * x;
    return (product + x) / product;
  };
  for (const char* chip : {"sm_100", "sm_103", "sm_110", "sm_120", "sm_121"}) {
    ptx = ptx_of(rounded_twice, DType::f32, {1 << 20}, {.device = Device::cuda, .chip = chip});
    BOOST_TEST(count(R"(mul\.rn\.f32\b)") > 0);
    BOOST_TEST(count("f32x2") == 0);
  }
}

BOOST_AUTO_TEST_CASE(parameters_past_4_kib_move_to_a_table) {
  const Tensor x(DType::f32, {1}, Device::cuda_emulator);
  for (const int parts : {500, 520}) {
    const Executable join = compile(sum_of_constants(parts), {.device = Device::cuda_emulator});
    ptx = join.dump(Stage::assembly);
    BOOST_TEST((count(R"(\t\.param )") < parts) == (parts > 512));
    const Tensor y = Tensor::copy_of(join(x), Device::cpu);
    BOOST_TEST(std::ranges::equal(y.values<float>(), std::array{parts, 2 * parts}));
  }
}

BOOST_AUTO_TEST_CASE(batch_sizes_1_to_200_share_a_few_kernels) {
  const auto check = [](const Shape& sample, const std::function<Expr(const Expr&)>& f) {
    std::set<std::string> kernels;
    for (const std::int64_t batch : {1, 2, 3, 4, 7, 8, 15, 16, 17, 30, 64, 99, 128, 199, 200}) {
      PerAxis shape = batch;
      for (const std::int64_t extent : sample) shape.push_back(extent);
      kernels.insert(ptx_of(f, DType::f32, shape));
    }
    BOOST_TEST(kernels.size() <= 3, kernels.size() << " kernels for samples of " << sample);
  };
  check({64, 112, 112}, [](const Expr& x) {
    return max_pool(relu(x * 2 + 1),
                    {.kernel = {3, 3}, .strides = {2, 2}, .padding = AutoPad::same_upper});
  });
  check({768}, [](const Expr& x) { return layer_norm(x); });
  check({12, 77}, [](const Expr& x) { return softmax(x); });
  check({1001}, [](const Expr& x) { return relu(x); });
  check({96, 64}, [](const Expr& x) { return permute(x, {0, 2, 1}); });
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace braze::test
