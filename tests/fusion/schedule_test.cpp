// Each of the CPU's special schedules is chosen where it belongs, and gives the right results.
#include <boost/test/data/test_case.hpp>
#include <boost/test/unit_test.hpp>

#include "tests/fusion/chosen_cpu.h"
#include "tests/fusion/schedules.h"
#include "tests/support/outputs.h"

namespace braze::test {
namespace {

using testing::contains;

Graph pooled_gelu() {
  Graph graph;
  const Expr x = graph.input("x", DType::f32, {1, 3, 20, 150});
  graph.output("y", max_pool(gelu(x), {.kernel = {3, 3}, .strides = {2, 2}}));
  return graph;
}

BOOST_AUTO_TEST_SUITE(schedules)

BOOST_DATA_TEST_CASE(a_transpose_is_done_in_registers,
                     (std::array{DType::u8, DType::f16, DType::f32, DType::f64}), dtype) {
  Trial trial;
  const Twin x = trial.input(Random().array(dtype, {128, 64}));
  OUTPUT_OF_X(transpose(x));
  check_uses(trial, "transposed");

  trial = Trial();
  const Twin y = trial.input(Random().array(dtype, {131, 77}));
  trial.output("odd", both([](const auto& v) { return transpose(v); }, y));
  BOOST_TEST(trial.failure() == "");
}

BOOST_DATA_TEST_CASE(small_pixels_are_transposed_whole, (std::array<std::int64_t, 2>{2, 4}),
                     bytes) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::u8, {64, 96, bytes}));
  OUTPUT_OF_X(permute(x, {1, 0, 2}));
  check_uses(trial, "transposed");

  trial = Trial();
  const Twin y = trial.input(Random().array(DType::u8, {37, 45, bytes}));
  trial.output("odd", both([](const auto& v) { return permute(v, {1, 0, 2}); }, y));
  BOOST_TEST(trial.failure() == "");
}

BOOST_AUTO_TEST_CASE(a_reshape_does_not_hide_a_transpose) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::f32, {96, 80}));
  OUTPUT_OF_X(relu(reshape(transpose(x), {60, 128})));
  check_uses(trial, "transposed");
}

BOOST_AUTO_TEST_CASE(a_reduction_that_is_read_sparsely_is_stored_first) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::f32, {2, 64, 256}));
  OUTPUT_OF_X(max_pool(x, {.kernel = {8, 8}, .strides = {8, 8}}));
  BOOST_TEST(trial.failure() == "");
  BOOST_TEST(contains(trial.run().executable.dump(Stage::fused), "far apart"));
}

BOOST_AUTO_TEST_CASE(tall_columns_are_folded_a_row_at_a_time) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::f32, {2, 701, 203}));
  OUTPUT_OF_X(variance(x, 1));
  OUTPUT_OF_X(reduce_max(x, {0, 1}));
  OUTPUT_OF_X(any(greater(x, 3), 1));
  check_uses(trial, "fold_by_rows");
}

BOOST_AUTO_TEST_CASE(rows_of_totals_may_end_anywhere_in_a_register) {
  for (const std::int64_t columns : {83, 85, 93, 103}) {
    Trial trial;
    const Twin x = trial.input(Random().array(DType::f32, {4, 1025, columns}, Fill::coarse));
    OUTPUT_OF_X(sum(x, 1));
    OUTPUT_OF_X(argmax(x, 1));
    BOOST_TEST(contains(checked_for_8_lanes(trial, Stage::loops), "fold_by_rows"));
  }
}

BOOST_AUTO_TEST_CASE(planes_are_computed_apart_and_interleaved_as_bytes) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::f32, {3, 5, 128}));
  OUTPUT_OF_X(cast(permute(x, {1, 2, 0}) * 100, DType::u8));
  check_uses(trial, "planar");
}

BOOST_AUTO_TEST_CASE(a_tail_overlaps_unless_the_output_may_be_the_input) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::f32, {9, 71}));
  OUTPUT_OF_X(flip(x, 0) + 1);
  check_uses(trial, "overlapped");

  trial = Trial();
  const Twin y = trial.input(Random().array(DType::f32, {71}));
  trial.output("in place", both([](const auto& v) { return v + 1; }, y), {.buffer = 0});
  BOOST_TEST(trial.failure() == "");
  BOOST_TEST(!uses(trial.run().executable, "overlapped"));
}

BOOST_AUTO_TEST_CASE(long_rows_of_odd_length_start_their_vectors_at_a_line) {
  for (const int buffer : {-1, 0}) {
    Trial trial;
    Random random;
    const Twin x = trial.input(random.array(DType::f32, {17, 301}));
    const Twin shift = trial.input(random.array(DType::f32, {17, 1}));
    trial.output("y", both([](const auto& a, const auto& b) { return a + b; }, x, shift),
                 {.buffer = buffer});
    BOOST_TEST(trial.failure() == "");
    BOOST_TEST(contains(dump_for("skylake-avx512", trial.graph(), Stage::loops), "dynamic"));
    BOOST_TEST(!contains(dump_for("znver3", trial.graph(), Stage::loops), "dynamic"));
  }
}

BOOST_AUTO_TEST_CASE(joined_rows_are_transposed_in_registers) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::f32, {96, 10}));
  OUTPUT_OF_X(transpose(concat(std::vector{abs(x), x}, 1)));
  BOOST_TEST(trial.failure() == "");
  BOOST_TEST(uses(trial.run().executable, "transposed"));
}

BOOST_AUTO_TEST_CASE(long_padded_rows_are_transposed_in_registers) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::f32, {301, 90}));
  OUTPUT_OF_X(transpose(pad(x, {0, 2}, {0, 1})));
  BOOST_TEST(trial.failure() == "");
  BOOST_TEST(uses(trial.run().executable, "transposed"));
}

BOOST_AUTO_TEST_CASE(a_transpose_of_a_reshaped_transpose_divides_no_index) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::f32, {44, 13, 67}));
  OUTPUT_OF_X(
      pad(flatten(permute(reshape(permute(x, {0, 2, 1}), {13, 67, 44}), {2, 0, 1})), {3}, {3}));
  check_uses(trial, "transposed");
}

BOOST_AUTO_TEST_CASE(strided_rows_are_stored_before_they_are_transposed) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::f32, {1, 70, 129}));
  OUTPUT_OF_X(transpose(avg_pool(x, {.kernel = {3}, .strides = {2}})));
  check_uses(trial, "transposed");
}

BOOST_AUTO_TEST_CASE(a_pool_of_channels_last_is_no_transpose) {
  Graph graph;
  const Expr x = permute(graph.input("x", DType::f32, {1, 40, 40, 32}), {0, 3, 1, 2});
  graph.output("y", permute(max_pool(x, {.kernel = {3, 3}, .strides = {2, 2}}), {0, 2, 3, 1}));
  BOOST_TEST(!contains(dump(graph, Stage::fused), "transposes it"));
}

BOOST_AUTO_TEST_CASE(a_concatenation_is_stored_before_short_rows_cut_across_it) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::f32, {3, 25, 62}));
  OUTPUT_OF_X(sum(reshape(concat(std::vector{x, abs(x)}, 1), {3, 310, 10}), 2));
  BOOST_TEST(trial.failure() == "");
  BOOST_TEST(!uses(trial.run().executable, "gather"));
}

BOOST_AUTO_TEST_CASE(a_few_planes_are_interleaved_without_scattered_stores) {
  for (const auto [dtype, planes] : {std::pair(DType::f32, 3), {DType::f32, 9}, {DType::u8, 17}}) {
    Graph graph;
    graph.output("y", transpose(graph.input("x", dtype, {planes, 4096})));
    const std::string code = dump_for("znver5", graph);
    BOOST_TEST((!contains(code, "vpextrb") && !contains(code, ") {%k1}\n")), planes);
  }
}

BOOST_AUTO_TEST_CASE(no_mask_is_widened_in_the_way_that_llvm_may_never_finish) {
  Graph graph;
  const Expr x = graph.input("x", DType::f32, {4, 9986});
  graph.output("y", sum(cast(greater(x, 0), DType::i32), 0));
  const std::string code = dump_for("znver5", graph, Stage::llvm);
  BOOST_TEST((contains(code, "x i1>") && !contains(code, "zext <")));
}

BOOST_AUTO_TEST_CASE(a_flattened_transpose_is_done_in_registers_wherever_it_is_read) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::f32, {64, 48}));
  OUTPUT_OF_X(pad(flatten(transpose(x)), {3}, {2}));
  check_uses(trial, "transposed");
}

BOOST_AUTO_TEST_CASE(narrow_columns_are_computed_before_they_are_joined) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::f32, {500, 6}));
  OUTPUT_OF_X(concat(std::vector{slice(sigmoid(x), 1, 0, 2) * 2, slice(sigmoid(x), 1, 2, 6),
                                 reduce_max(x, 1, {.keep_dims = true})},
                     1));
  BOOST_TEST(trial.failure() == "");
  const std::string fused = dump(trial.graph(), Stage::fused);
  BOOST_TEST(fused.rfind("braze.logistic") < fused.find("braze.switch"));
  BOOST_TEST(fused.rfind("braze.fold") < fused.find("braze.switch"));
}

BOOST_AUTO_TEST_CASE(short_folds_are_not_unrolled_inside_each_other_without_end) {
  Graph graph;
  const Expr x = graph.input("x", DType::f32, {7, 100, 8, 6});
  graph.output("y", sum(abs(sum(abs(sum(x, 3)), 2)), 0));
  BOOST_TEST(contains(dump(graph, Stage::fused), "too many to unroll"));
}

BOOST_AUTO_TEST_CASE(long_windows_share_their_parts) {
  for (const auto [kernel, stride, dilation] :
       {std::array{13, 1, 1}, {64, 1, 1}, {211, 1, 1}, {90, 6, 1}, {55, 2, 3}, {400, 8, 1}}) {
    const PoolOptions options{.kernel = {kernel},
                              .strides = {stride},
                              .dilations = {dilation},
                              .padding = {{kernel / 2}, {3}},
                              .ceil_mode = true};
    Trial trial;
    const Twin x = trial.input(Random().array(DType::f32, {1, 2, 700}, Fill::special));
    OUTPUT_OF_X(max_pool(x, options));
    OUTPUT_OF_X(avg_pool(x, options));
    BOOST_TEST_INFO("kernel " << kernel);
    BOOST_TEST(trial.failure() == "");
    BOOST_TEST((stride > 1 || !uses(trial.run().executable, "fold_in_lanes")));
  }
}

BOOST_AUTO_TEST_CASE(other_cpus_get_their_own_registers) {
  for (const auto& [cpu, registers] : {std::pair("x86-64-v2", "%xmm"),
                                       {"x86-64-v3", "%ymm"},
                                       {"sapphirerapids", "%zmm"},
                                       {"neoverse-v1", ".4s"}}) {
    const std::string code = dump_for(cpu, pooled_gelu());
    BOOST_TEST(contains(code, registers), cpu);
    BOOST_TEST((!contains(code, "\tcall") && !contains(code, "\tbl\t")));
  }
}

BOOST_AUTO_TEST_CASE(code_for_another_cpu_is_refused_before_it_runs) {
#ifdef __x86_64__
  const ChosenCpu chosen("neoverse-v1");
#else
  const ChosenCpu chosen("x86-64-v3");
#endif
  BOOST_CHECK_EXCEPTION(compile(pooled_gelu()), UsageError, [](const UsageError& error) {
    return contains(error.what(), "cannot run here");
  });
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace braze::test
