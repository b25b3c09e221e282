// Products and convolutions get tiles, tensor cores and pipelines, and give the reference's
// results.
#include <boost/test/data/test_case.hpp>
#include <boost/test/unit_test.hpp>
#include <regex>

#include "tests/gpu/scheduling.h"
#include "tests/support/outputs.h"

namespace braze::test {
namespace {

namespace data = boost::unit_test::data;

/// The first copies through registers, and has the older matrix instruction.
auto chips() { return data::make({"sm_75", "sm_90"}); }
auto floats() { return data::make({DType::f16, DType::bf16, DType::f32, DType::f64}); }

BOOST_FIXTURE_TEST_SUITE(products, Scheduling)

BOOST_DATA_TEST_CASE(no_side_need_be_a_multiple_of_anything, chips() * floats(), chip, dtype) {
  const Twin x = input({2, 37, 43}, dtype);
  const Twin y = input({43, 71}, dtype);
  OUTPUT_OF_XY(relu(matmul(x, y)));
  run(/*bulk_copies=*/false, chip);
  const bool is_old = chip == std::string("sm_75");
  BOOST_TEST((count(R"(mma\.sync)") > 0) ==
             (dtype == DType::f16 || (dtype == DType::bf16 && !is_old)));
  BOOST_TEST((count("ldmatrix") > 0) == (count(R"(mma\.sync)") > 0));
  BOOST_TEST(count("tf32|atom|\\bred\\.") == 0);
}

BOOST_DATA_TEST_CASE(rows_that_lie_in_order_are_copied_as_they_are, chips() * floats(), chip,
                     dtype) {
  const Twin x = input({70, 88}, dtype);
  const Twin y = input({66, 88}, dtype);
  OUTPUT_OF_XY(matmul(x, permute(y, {1, 0})));
  run(/*bulk_copies=*/false, chip);
  if (chip == std::string("sm_75")) return;
  BOOST_TEST(kernels == 1);
  BOOST_TEST(count(R"(cp\.async\.cg)") > 0);
  BOOST_TEST(count(R"(ld\.global)") == 0);
}

BOOST_DATA_TEST_CASE(a_convolution_gets_asynchronous_copies, data::make({DType::f16, DType::f32}),
                     dtype) {
  const Twin x = input({2, 10, 9, 11}, dtype);
  const Twin y = trial.constant(random.array(dtype, {24, 5, 3, 2}));
  OUTPUT_OF_XY(conv(x, y, {.strides = {1, 2}, .padding = {1, 1}, .groups = 2}));
  run();
  BOOST_TEST((count(R"(mma\.sync)") > 0) == (dtype == DType::f16));
  BOOST_TEST(count(R"(cp\.async\.cg)") > 0);
}

BOOST_DATA_TEST_CASE(bytes_of_either_sign_are_exact, data::make({DType::i8, DType::u8}), dtype) {
  const Twin x = input({33, 150}, dtype);
  const Twin y = trial.constant(random.array(DType::i8, {150, 20}));
  OUTPUT_OF_XY(matmul(cast(x, DType::i32) - 3, cast(y, DType::i32)));
  run();
  BOOST_TEST(count(R"(mma\.sync\.aligned\.m16n8k32\.row\.col\.s32\.s8\.s8)") > 0);
}

BOOST_AUTO_TEST_CASE(a_long_sum_with_few_results_is_split) {
  const Twin x = input({9, 1100});
  const Twin y = input({1100, 10});
  OUTPUT_OF_XY(matmul(x, y));
  run();
  BOOST_TEST(dump(trial.graph(), Stage::lowered, {.device = Device::cuda_emulator})
                 .find("tensor<5x9x10x1xf32>") != std::string::npos);
}

BOOST_AUTO_TEST_CASE(attention_keeps_its_scores_in_shared_memory) {
  Graph graph;
  const auto heads = [&](const char* name) {
    return graph.input(name, DType::f16, {8, 12, 128, 64});
  };
  const Expr q = heads("q");
  const Expr k = heads("k");
  graph.output("y", attention(q, k, heads("v")));
  const Executable executable = compile(graph, {.device = Device::cuda_emulator});
  // At most the values are stored again, transposed.
  BOOST_TEST(executable.scratch_bytes() <= 8U * 12 * 128 * 64 * 2);
}

BOOST_DATA_TEST_CASE(a_large_product_reads_what_its_tiles_must_without_bank_conflicts,
                     data::make({DType::f16, DType::f32}), dtype) {
  std::vector<Traffic> counts;
  std::smatch tile;
  std::string fused;
  for (const std::size_t row_bytes : {128, 256}) {
    const Tensor a(dtype, Shape{1024, row_bytes / size_of(dtype)}, Device::cuda_emulator);
    const Function own = jit([](const Expr& x) { return matmul(x, transpose(x)); },
                             {.device = Device::cuda_emulator});
    counts.push_back(count_traffic([&] { own(a); }));
    fused = own.dump(Stage::fused, {a});
  }
  // Only the main loop grows with the terms. Each tile reads its rows and its columns once.
  BOOST_TEST_REQUIRE(
      std::regex_search(fused, tile, std::regex(R"(tile \[(64|128), (64|128), 1\])")), fused);
  const int lines = 1024 * ((1024 / std::stoi(tile[1])) + (1024 / std::stoi(tile[2])));
  BOOST_TEST(32 * (counts[1].sectors - counts[0].sectors) == lines * 128);
  BOOST_TEST(counts[1].bank_conflicts == counts[0].bank_conflicts);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace braze::test
