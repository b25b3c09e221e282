// Tiles, prefetches and streamed stores suit each CPU's caches, and change no result.
#include <boost/test/unit_test.hpp>
#include <numeric>
#include <regex>

#include "tests/fusion/chosen_cpu.h"
#include "tests/fusion/schedules.h"
#include "tests/support/outputs.h"

namespace braze::test {
namespace {

using testing::contains;

BOOST_AUTO_TEST_SUITE(caches)

BOOST_AUTO_TEST_CASE(prefetching_past_the_end_touches_nothing) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::f32, {300, 512}, Fill::coarse));
  OUTPUT_OF_X(x - reduce_max(x, 1, {.keep_dims = true}));
  check_uses(trial, "prefetch");
}

BOOST_AUTO_TEST_CASE(a_copy_prefetches_its_stores_on_intel_cpus) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::f32, {31, 1025}));
  OUTPUT_OF_X(pad(x, {1, 0}, {2, 0}));
  BOOST_TEST(trial.failure() == "");
  BOOST_TEST(contains(dump_for("skylake", trial.graph()), "prefetchw"));
  BOOST_TEST(!contains(dump_for("znver3", trial.graph()), "prefetchw"));
}

BOOST_AUTO_TEST_CASE(a_large_transpose_prefetches_its_next_strip) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::f32, {301, 499}));
  OUTPUT_OF_X(transpose(x));
  BOOST_TEST(trial.failure() == "");
  BOOST_TEST(contains(dump_for("skylake", trial.graph()), "prefetcht0"));
}

BOOST_AUTO_TEST_CASE(short_rows_with_gaps_prefetch_later_rows) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::f32, {1024, 1024}));
  OUTPUT_OF_X(transpose(x));
  BOOST_TEST(trial.failure() == "");
  // The first loop copies a block of the input into scratch.
  const std::string loops = dump_for("znver3", trial.graph(), Stage::loops);
  BOOST_TEST(loops.find("prefetch") < loops.find("llvm.store"));
}

BOOST_AUTO_TEST_CASE(crowded_rows_are_transposed_on_their_way_into_scratch) {
  for (const DType dtype : {DType::f32, DType::f64}) {
    for (const std::int64_t columns : {35, 131}) {
      Trial trial;
      const Twin x = trial.input(Random().array(dtype, {512, 1024}));
      const Twin y = trial.input(Random(2).array(dtype, {columns, 512}));
      OUTPUT_OF_XY(transpose(slice(x, 1, 0, columns)) + y);
      BOOST_TEST(contains(checked_for_8_lanes(trial, Stage::fused), "1024] order [1, 0]"));
    }
  }
}

BOOST_AUTO_TEST_CASE(the_next_tile_is_not_prefetched_into_a_few_sets) {
  Graph graph;
  const Expr x = graph.input("x", DType::f32, {2048, 2048});
  graph.output("z", transpose(x) + graph.input("y", DType::f32, {2048, 2048}));
  const std::string code = dump_for("znver3", graph);
  BOOST_TEST(!contains(code, "prefetcht1"));
  BOOST_TEST(contains(code, "vmovntps"));
}

BOOST_AUTO_TEST_CASE(a_zen_3_follows_a_few_rows_by_itself) {
  Graph graph;
  graph.output("y", sum(graph.input("x", DType::f32, {400, 14, 15'330}), 1));
  BOOST_TEST(!contains(dump_for("znver3", graph), "prefetcht1"));
  BOOST_TEST(contains(dump_for("skylake", graph), "prefetcht1"));
}

BOOST_AUTO_TEST_CASE(a_huge_output_is_not_streamed_in_tall_narrow_tiles) {
  Graph tall;
  tall.output("y", sigmoid(cumsum(tall.input("x", DType::f32, {256, 1000, 33}), 0)));
  BOOST_TEST(!contains(dump_for("znver3", tall), "sfence"));
  Graph flat;
  flat.output("y", sigmoid(flat.input("x", DType::f32, {256, 1000, 33})));
  BOOST_TEST(contains(dump_for("znver3", flat), "sfence"));
}

BOOST_AUTO_TEST_CASE(a_huge_output_is_streamed_at_any_alignment) {
  constexpr std::int64_t count = 11'000'003;
  std::vector<std::int32_t> values(count);
  std::iota(values.begin(), values.end(), 0);
  const View x(values, {count});
  const Function negated = jit([](const Expr& v) { return -v; });
  for (const std::int64_t shift : {4, 5}) {
    std::vector<std::int32_t> memory(count + 8, 1);
    negated.run({x}, {MutableView(std::span(memory).subspan(shift, count), {count})});
    std::int64_t wrong = 0;
    for (std::int64_t i = -shift; i < count + 8 - shift; ++i) {
      wrong += memory[i + shift] == (i >= 0 && i < count ? -i : 1) ? 0 : 1;
    }
    BOOST_TEST(wrong == 0);
  }
#ifdef __x86_64__
  BOOST_TEST(uses(negated.executable({x}), "streamed"));
#endif
}

BOOST_AUTO_TEST_CASE(short_rows_are_streamed_only_if_they_are_whole_lines) {
  for (const std::int64_t columns : {96, 97}) {
    Graph graph;
    graph.output("y", softmax(graph.input("x", DType::f32, {1 << 16, columns}), 1));
    const std::string code = dump_for("skylake-avx512", graph);
    BOOST_TEST((code.find("vmovnt") != std::string::npos) == (columns == 96));
  }
}

BOOST_AUTO_TEST_CASE(no_line_takes_both_streamed_and_plain_stores) {
  constexpr std::int64_t rows = 1 << 20;
  const auto streams = [&](std::int64_t columns, bool joins) {
    Graph graph;
    const Expr x = graph.input("x", DType::f32, {rows, columns});
    const Expr y = flatten(x / graph.input("s", DType::f32, {rows, 1}));
    graph.output("y", joins ? concat({y, graph.input("t", DType::f32, {3})}, 0) : y);
    const Setting lanes("BRAZE_LANES", "8");
    return contains(dump_for("znver3", graph), "vmovnt");
  };
  // Seven registers go through the body as four and three.
  BOOST_TEST(!streams(7, /*joins=*/false));
  BOOST_TEST(streams(8, /*joins=*/false));
  // Each row has a loop of its own, which ends inside a line.
  BOOST_TEST(!streams(67, /*joins=*/true));
}

BOOST_AUTO_TEST_CASE(a_huge_transpose_is_right_at_any_alignment) {
  constexpr std::int64_t rows = 2048;
  constexpr std::int64_t columns = 3072;
  std::vector<std::int32_t> values(rows * columns);
  std::iota(values.begin(), values.end(), 0);
  const Function transposed = jit([](const Expr& v) { return transpose(v); });
  std::vector<std::int32_t> memory(values.size() + 16);
  // One of these starts a cache line.
  for (const std::int64_t shift : {0, 1, 4, 8, 12}) {
    const std::span result = std::span(memory).subspan(shift, values.size());
    transposed.run({View(values, {rows, columns})}, {MutableView(result, {columns, rows})});
    std::int64_t wrong = 0;
    for (std::int64_t i = 0; i < rows * columns; ++i)
      wrong += result[i] == ((i % rows) * columns) + (i / rows) ? 0 : 1;
    BOOST_TEST(wrong == 0, "at a shift of " << shift);
  }
}

BOOST_AUTO_TEST_CASE(the_long_parts_of_a_concatenation_count_in_full) {
  Graph graph;
  const Expr edge = graph.input("edge", DType::f32, {64, 1, 1024});
  const Expr x = graph.input("x", DType::f32, {64, 90, 1024});
  graph.output("y", concat({edge, -edge, x, abs(edge)}, 1));
  BOOST_TEST(contains(dump_for("znver3", graph), "sfence"));
}

BOOST_AUTO_TEST_CASE(one_thread_of_a_zen_5_streams_sooner_where_much_is_read) {
  Graph copy;
  copy.output("y", -copy.input("x", DType::f32, {3'500'000}));
  const auto streams = [](const char* cpu, const Graph& graph, int threads) {
    const ChosenCpu chosen(cpu);
    return contains(dump(graph, Stage::assembly, {.threads = threads}), "sfence");
  };
  BOOST_TEST(streams("znver5", copy, 1));
  BOOST_TEST(!streams("znver5", copy, 2));
  BOOST_TEST(!streams("znver3", copy, 1));
  Graph fill;
  fill.output("y", broadcast(fill.input("x", DType::f32, {1}), {7'000'000}));
  BOOST_TEST(!streams("znver5", fill, 1));
}

BOOST_AUTO_TEST_CASE(a_zen_5_prefetches_only_what_it_reads) {
  Graph graph;
  graph.output("y", gelu(graph.input("x", DType::f32, {1 << 20})));
  const std::string code = dump_for("znver5", graph);
  BOOST_TEST((contains(code, "prefetcht0") && !contains(code, "prefetchw")));
  BOOST_TEST(contains(dump_for("sapphirerapids", graph), "prefetchw"));
}

BOOST_AUTO_TEST_CASE(the_registers_of_a_vector_are_stored_in_ascending_order) {
  Graph graph;
  graph.output("y", gelu(graph.input("x", DType::f32, {1024})));
  const std::string code = dump_for("znver5", graph);
  const std::regex store(R"(vmovups\s+%zmm\d+, (\d*)\(%r[^s])");
  std::string offsets;
  for (std::sregex_iterator match(code.begin(), code.end(), store), end; match != end; ++match)
    offsets += match->str(1) + ',';
  BOOST_TEST(offsets == ",64,128,192,");
}

BOOST_AUTO_TEST_CASE(a_tile_shares_a_large_broadcast_operand) {
  const auto is_one_row_high = [](std::int64_t length) {
    Graph graph;
    graph.output("y", graph.input("x", DType::f32, {16, length}) *
                          graph.input("scale", DType::f32, {length}));
    return contains(dump_for("znver3", graph, Stage::fused), "tile [1, ");
  };
  BOOST_TEST(is_one_row_high(16'000));
  BOOST_TEST(!is_one_row_high(400'000));
}

BOOST_AUTO_TEST_CASE(a_part_of_a_concatenation_is_not_taken_for_a_broadcast) {
  Graph graph;
  graph.output("y", concat({graph.input("x", DType::f32, {24, 90'000}),
                            graph.input("last", DType::f32, {1, 90'000})},
                           0));
  BOOST_TEST(contains(dump_for("znver3", graph, Stage::fused), "tile [1, "));
}

BOOST_AUTO_TEST_CASE(tall_columns_prefetch_their_rows_in_each_block) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::f32, {17'000, 150}, Fill::coarse));
  OUTPUT_OF_X(sum(x, 0));
  BOOST_TEST(trial.failure() == "");
  BOOST_TEST(contains(dump_for("znver3", trial.graph()), "prefetch"));
}

BOOST_AUTO_TEST_CASE(a_zen_3_prefetches_a_light_kernel_only_from_memory) {
  const auto prefetches = [](std::int64_t rows) {
    Graph graph;
    graph.output("y", reduce_max(graph.input("x", DType::f32, {rows, 512}), 1));
    return contains(dump_for("znver3", graph), "prefetch");
  };
  BOOST_TEST(!prefetches(1'000));
  BOOST_TEST(prefetches(20'000));
}

BOOST_AUTO_TEST_CASE(stages_take_turns_on_one_long_row) {
  Graph graph;
  graph.output("y", softmax(graph.input("x", DType::f32, {64, 4096})));
  BOOST_TEST(contains(dump_for("znver3", graph, Stage::fused), "tile [1, 4096]"));
}

BOOST_AUTO_TEST_CASE(bytes_are_transposed_into_rows_a_page_apart) {
  for (const std::int64_t rows : {4095, 4096, 4097}) {
    Trial trial;
    const Twin x = trial.input(Random().array(DType::u8, {rows, 35}));
    OUTPUT_OF_X(transpose(x));
    BOOST_TEST(trial.failure() == "");
    BOOST_TEST(uses(trial.run().executable, "transposed"));
  }
}

BOOST_AUTO_TEST_CASE(several_short_axes_can_crowd_the_cache_together) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::f32, {7, 6, 1024}));
  OUTPUT_OF_X(permute(x, {2, 0, 1}));
  BOOST_TEST(contains(checked(trial, Stage::fused), "reading it in place would be scattered"));
}

BOOST_AUTO_TEST_CASE(masked_rows_prefetch_for_themselves_where_the_hardware_would_not) {
  Graph graph;
  graph.output("y", slice(graph.input("x", DType::f32, {1 << 17, 30}), 1, 0, 15));
  const Setting lanes("BRAZE_LANES", "16");
  BOOST_TEST(contains(dump_for("znver5", graph), "prefetcht0"));
  BOOST_TEST(!contains(dump_for("skylake-avx512", graph), "prefetcht0"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace braze::test
