// What braze promises to fuse is one kernel, with no intermediate of a tensor's size.
#include <boost/test/unit_test.hpp>
#include <regex>
#include <set>
#include <sstream>

#include "tests/support/matches.h"
#include "tests/support/outputs.h"

namespace braze::test {
namespace {

struct Fusing {
  Twin input(const Shape& shape, DType dtype = DType::f32,
             const std::optional<Layout>& layout = {}) {
    return trial.input(random.array(dtype, shape), layout);
  }

  // Checks the results too, and starts a new trial.
  void check_one_kernel(std::size_t most_scratch) {
    const Executable executable = trial.run().executable;
    BOOST_TEST(executable.kernel_count() == 1);
    BOOST_TEST(executable.scratch_bytes() <= most_scratch);
    trial = Trial();
  }

  // An input comes from memory once if each stage that loads it takes only a few rows, and the same
  // ones: all but the first then find them in the cache.
  void check_reads_once(int input, std::int64_t bytes) const {
    const std::string fused = trial.run().executable.dump(Stage::fused);
    const std::string load = "braze.load %" + std::to_string(input) + ' ';
    std::set<std::string> places;
    for (auto at = fused.find(load); at != std::string::npos; at = fused.find(load, at + 1)) {
      const auto origin = fused.rfind(" at [", at);
      const std::string place = fused.substr(origin, fused.find(']', origin) - origin);
      places.insert(std::regex_replace(place, std::regex("(, 0)+$"), ""));
    }
    BOOST_TEST(places.size() == 1U, fused);

    std::istringstream grid(fused.substr(fused.find("grid [") + 6));
    for (std::int64_t tiles = 0; grid >> tiles; grid.ignore()) {
      bytes /= tiles;
      if (grid.peek() == ']') break;
    }
    BOOST_TEST(bytes <= 64 << 10);
  }

  Random random;
  Trial trial;
};

// Room for a few rows. Every intermediate in these tests is several times larger.
constexpr std::size_t rows = 64 << 10;

std::ptrdiff_t count_in_llvm(const std::function<Expr(Expr)>& f, const char* pattern) {
  Graph graph;
  graph.output("y", f(graph.input("x", DType::f32, {6, 35, 48})));
  return testing::count_matches(compile(graph).dump(Stage::llvm), pattern);
}

BOOST_FIXTURE_TEST_SUITE(kernel_counts, Fusing)

BOOST_AUTO_TEST_CASE(an_elementwise_chain_is_one_kernel) {
  const Twin x = input({300, 301});
  const Twin y = input({301});
  OUTPUT_OF_XY(cast(clip(tanh(x * y + 1) * 200, 0, 255), DType::u8));
  const Executable unfused = trial.run({.fuse = false}).executable;
  BOOST_TEST(unfused.kernel_count() == 5);  // The product and the sum are one operation.
  BOOST_TEST(unfused.scratch_bytes() >= 300 * 301 * sizeof(float));
  check_one_kernel(0);
}

BOOST_AUTO_TEST_CASE(outputs_of_one_shape_share_a_kernel) {
  const Twin x = input({100, 101});
  const Twin y = OUTPUT_OF_X(exp(x));
  OUTPUT_OF_XY(x + y);
  OUTPUT_OF_X(less(x, 0));
  check_one_kernel(0);
}

BOOST_AUTO_TEST_CASE(activation_pad_pool_activation_is_one_kernel) {
  for (const PadMode mode :
       {PadMode::constant, PadMode::edge, PadMode::reflect, PadMode::symmetric, PadMode::wrap}) {
    for (int kind = 0; kind < 4; ++kind) {
      const bool last = kind == 3;
      const PoolOptions options{.kernel = {3, 3}, .strides = {2, 2}, .channels_last = last};
      const PerAxis border = last ? PerAxis{0, 1, 1, 0} : PerAxis{0, 0, 1, 1};
      Twin x = input(last ? Shape{2, 60, 45, 16} : Shape{2, 16, 60, 45});
      x = OF_X(pad(leaky_relu(x), border, border, {.mode = mode}));
      if (kind == 1) {
        OUTPUT_OF_X(sigmoid(avg_pool(x, options)));
      } else if (kind == 2) {
        OUTPUT_OF_X(sigmoid(lp_pool(x, 2, options)));
      } else {
        OUTPUT_OF_X(sigmoid(max_pool(x, options)));
      }
      BOOST_TEST_CONTEXT("mode " << static_cast<int>(mode) << ", pool " << kind) {
        check_one_kernel(rows);
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(pools_in_one_and_three_dimensions_fuse_too) {
  Twin x = input({3, 100'000});
  OUTPUT_OF_X(relu(avg_pool(tanh(x), {.kernel = {9}, .strides = {2}, .padding = {4}})));
  check_one_kernel(2 * rows);
  x = input({8, 12, 30, 40});
  OUTPUT_OF_X(-max_pool(tanh(x), {.kernel = {3, 3, 3}, .padding = {1, 1, 1}}));
  check_one_kernel(2 * rows);
}

BOOST_AUTO_TEST_CASE(a_chain_of_views_costs_no_buffer) {
  Twin x = input({2, 8, 12, 20});
  x = OF_X(flip(slice(permute(depth_to_space(x, 2), {0, 1, 3, 2}), 2, 1, -1, 2), -1));
  x = OF_X(triu(tile(squeeze(unsqueeze(flatten(x, 0, 1), 1)), {1, 2, 1})));
  x = OF_X(space_to_depth(split(reshape(x, {4, 38, 24}), 1, {20, 18})[0], 2));
  OUTPUT_OF_X(relu(broadcast(sliding_window(x, -1, 3), {2, 16, 10, 10, 3})));
  check_one_kernel(0);
}

BOOST_AUTO_TEST_CASE(concat_and_stack_cost_no_buffer) {
  const Twin x = input({50, 64});
  const Twin y = input({50, 64});
  OUTPUT_OF_XY(
      relu(stack(std::vector{concat(std::vector{-x, y * 2}, 1), concat(std::vector{y, x}, 1)})));
  check_one_kernel(0);
}

BOOST_AUTO_TEST_CASE(gathers_cost_no_buffer) {
  const Twin x = input({100, 70});
  const Twin y = trial.input(Array::of(DType::i32, {4}, {3, -1, 0, 50}));
  const Twin start = trial.input(Array::of(DType::i64, {}, {7}));
  const Twin order{.expr = 19 - trial.graph().iota({4, 20}, 1),
                   .array = 19 - reference::iota({4, 20}, 1)};
  const auto pick = [](const auto& table, const auto& indices, const auto& first,
                       const auto& columns) {
    return relu(take_along_axis(dynamic_slice(gather(-table, indices), 1, first, 20), columns, 1));
  };
  trial.output("picked", both(pick, x, y, start, order));
  check_one_kernel(0);
}

BOOST_AUTO_TEST_CASE(a_reshape_there_and_back_leaves_no_division) {
  // Dividing work among threads takes some, whatever the graph.
  const char* division = R"(= [su](div|rem) )";
  const auto shuffled = [](const Expr& x) { return reshape(relu(x), {7, 9, 160}); };
  const std::ptrdiff_t plain =
      count_in_llvm([](const Expr& x) { return flip(relu(x), 1); }, division);
  BOOST_TEST(count_in_llvm([&](const Expr& x) { return flip(reshape(shuffled(x), x.shape()), 1); },
                           division) == plain);
}

BOOST_AUTO_TEST_CASE(a_map_that_stays_inside_needs_no_check) {
  const auto uses_of_fill = [](int shift) {
    const auto map = [=](const Index& c, const Index& y, const Index& x) {
      return Indices{c, y + shift, x};
    };
    // 0x1p20 is 0x4130000000000000 in LLVM's text.
    return count_in_llvm([&](const Expr& x) { return reindex(x, {6, 30, 48}, map, 0x1p20); },
                         R"(0x4130000000000000|1\.048576e\+06)");
  };
  BOOST_TEST(uses_of_fill(5) == 0);
  BOOST_TEST(uses_of_fill(6) > 0);
}

BOOST_AUTO_TEST_CASE(maps_stack_and_are_written_through) {
  const auto shift = []<typename T>(const std::vector<T>& at) {
    return std::vector<T>{at[0] - 2, at[1] + 3};
  };
  const Twin x = input({100, 101});
  OUTPUT_OF_X(
      scatter(reindex(-reindex(x, {100, 101}, shift), {90, 90}, shift, 1), {99, 80}, shift));
  check_one_kernel(0);
}

BOOST_AUTO_TEST_CASE(repacking_fuses_with_the_rest_of_the_graph) {
  const Shape image{2, 19, 30, 31};
  const Shape matrix{250, 333};
  const std::vector<std::pair<Layout, Layout>> repacks = {
      {Layout::dense(image), Layout::tiled(image, {1, 8, 1, 1})},
      {Layout::tiled(image, {1, 8, 1, 1}), Layout::ordered(image, {0, 2, 3, 1})},
      {Layout::dense(matrix), Layout::tiled(matrix, {32, 32})},
      {Layout::tiled(matrix, {32, 32}), Layout::strided(matrix, {2, 600})}};
  for (const auto& [from, to] : repacks) {
    const Twin x = input(from.shape(), DType::f32, from);
    trial.output("y", OF_X(relu(x + 1)), {.layout = to});
    BOOST_TEST_CONTEXT(from << " to " << to) { check_one_kernel(rows / 4); }
  }
}

BOOST_AUTO_TEST_CASE(camera_bytes_become_planes_in_one_kernel) {
  const Shape frame{270, 480, 3};
  const Twin y = input({3});
  Twin x = input(frame, DType::u8, Layout::strided(frame, {1472, 3, 1}));
  x = OF_X(resize(cast(x, DType::f32), {180, 320, 3}, {.mode = Interpolation::linear}));
  x = OF_X(flip(pad(x, {70, 0, 0}, {70, 0, 0}, {.value = 114}), -1));
  OUTPUT_OF_XY(permute((x / 255 - y) * 4, {2, 0, 1}));
  check_one_kernel(2 * rows);
}

BOOST_AUTO_TEST_CASE(residual_add_and_layer_norm_are_one_kernel) {
  const Twin a = input({200, 768});
  const Twin x = both([](const auto& p, const auto& q) { return p + q; }, a, input({200, 768}));
  const Twin y = input({768});
  OUTPUT_OF_XY(layer_norm(x, -1, {.scale = y, .bias = y}));
  for (const int input : {0, 1}) check_reads_once(input, 200 * 768 * 4);
  check_one_kernel(rows);
}

BOOST_AUTO_TEST_CASE(mask_and_softmax_are_one_kernel) {
  for (const bool as_option : {false, true}) {
    const Twin x = input({2, 4, 128, 130});
    const Twin y = input({2, 1, 1, 130}, DType::boolean);
    OUTPUT_OF_XY(as_option ? softmax(x / 8, -1, {.mask = y}) : softmax(where(y, x / 8, -1e9)));
    check_reads_once(0, 2 * 4 * 128 * 130 * 4);
    check_one_kernel(rows);
  }
}

BOOST_AUTO_TEST_CASE(activation_global_pool_and_gate_are_one_kernel) {
  Twin x = input({2, 48, 28, 28});
  x = OF_X(silu(x));
  OUTPUT_OF_X(x * sigmoid(global_avg_pool(x)));
  check_reads_once(0, 2 * 48 * 28 * 28 * 4);
  check_one_kernel(rows);
}

BOOST_AUTO_TEST_CASE(producers_and_consumers_fuse_with_reductions_over_each_axis) {
  for (const int axis : {0, 1, 2}) {
    const Twin x = input({40, 50, 60});
    OUTPUT_OF_X(sqrt(sum(exp(x), axis)));
    BOOST_TEST_CONTEXT("axis " << axis) { check_one_kernel(rows); }
  }
}

BOOST_AUTO_TEST_CASE(a_ragged_masked_mean_never_builds_the_batch) {
  std::vector<Array> samples;
  std::vector<Layout> layouts;
  for (const int length : {900, 0, 17, 1000, 333}) {
    samples.push_back(random.array(DType::i16, {length, 80}, Fill::coarse));
    layouts.push_back(Layout::dense(samples.back().shape()));
  }
  const auto [batch, lengths] = trial.ragged(samples, layouts, {});
  const Twin steps{.expr = trial.graph().iota({1000, 1}, 0),
                   .array = reference::iota({1000, 1}, 0)};
  const auto pool = [](const auto& x, const auto& length, const auto& step) {
    const auto mask = less(step, reshape(length, {-1, 1, 1}));
    return mean((cast(x, DType::f32) - 3) / 4, 1, {.mask = mask});
  };
  trial.output("means", both(pool, batch, lengths, steps));
  BOOST_TEST(trial.run().executable.metrics().kernels.at(0).work.bytes >= 5 * 1000 * 80 * 2);
  check_one_kernel(rows);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace braze::test
