// Kernels with several results, outputs that are written where they belong, and folds of two
// values.
#include <boost/test/unit_test.hpp>

#include "tests/support/matches.h"
#include "tests/support/outputs.h"

namespace braze::test {
namespace {

using testing::count_matches;

struct Results {
  Twin input(const Shape& shape, Fill fill = Fill::coarse, DType dtype = DType::f32) {
    return trial.input(random.array(dtype, shape, fill));
  }

  // Checks the results on both targets, and returns the CPU's executable.
  Executable checked() const {
    BOOST_TEST(trial.failure({.device = Device::cuda_emulator}) == "");
    return trial.run().executable;
  }

  Random random;
  Trial trial;
};

BOOST_FIXTURE_TEST_SUITE(results, Results)

BOOST_AUTO_TEST_CASE(a_costly_value_that_is_used_again_comes_from_the_kernel_of_its_softmax) {
  const Twin y = input({256, 256});
  Twin x = input({256, 256});
  x = OF_XY(tanh(x + y));
  // The transpose keeps the second use out of the softmax's kernel.
  OUTPUT_OF_X(x + transpose(softmax(x)));
  const Executable executable = checked();
  BOOST_TEST(executable.kernel_count() == 2);
  BOOST_TEST(count_matches(executable.dump(Stage::fused), "braze.tanh ") == 1);
}

BOOST_AUTO_TEST_CASE(a_value_that_tiles_would_compute_twice_gets_a_kernel_of_its_own) {
  Twin x = input({600'000});
  x = OUTPUT_OF_X(tanh(x));
  OUTPUT_OF_X(max_pool(reshape(x, {1, 1, 600'000}), {.kernel = {5}, .strides = {2}}));
  const Executable executable = checked();
  BOOST_TEST(executable.kernel_count() == 2);
  BOOST_TEST(executable.scratch_bytes() == 0);
}

BOOST_AUTO_TEST_CASE(an_output_that_is_used_again_needs_no_temporary) {
  for (const Layout& layout : {Layout::dense({300, 200}), Layout::ordered({300, 200}, {1, 0}),
                               Layout::strided({300, 200}, {-403, 2})}) {
    trial = Trial();
    Twin x = input({300, 200});
    x = trial.output("y", OF_X(exp(x / 64)), {.layout = layout});
    OUTPUT_OF_X(reduce_max(x, 0));
    OUTPUT_OF_X(reduce_min(x, 1));
    const Executable executable = checked();
    BOOST_TEST(executable.scratch_bytes() < 300 * 200);
    BOOST_TEST(count_matches(executable.dump(Stage::fused), "braze.exp ") == 1);
  }
}

BOOST_AUTO_TEST_CASE(memory_does_not_grow_with_the_layers_that_have_outputs) {
  const auto scratch_bytes = [](int layers) {
    Graph graph;
    Expr x = graph.input("x", DType::f32, {512, 512});
    for (int i = 0; i < layers; ++i) {
      const std::string number = std::to_string(i);
      const Expr key = tanh(x);
      const Expr keys = concat({graph.input("past" + number, DType::f32, {512, 512}), key}, 0);
      graph.output("keys" + number, keys);
      graph.output("half" + number, cast(key, DType::f16));
      x = transpose(softmax(layer_norm(key - reduce_max(keys, 0))));
    }
    graph.output("y", x);
    return compile(graph).scratch_bytes();
  };
  BOOST_TEST(scratch_bytes(12) <= scratch_bytes(4));
}

BOOST_AUTO_TEST_CASE(the_steps_of_a_recurrence_are_written_into_their_concatenation) {
  for (const int axis : {0, 1}) {
    trial = Trial();
    const Twin y = input({60, 3, 37});
    Twin x = input({3, 37});
    std::vector<Expr> exprs;
    std::vector<Array> arrays;
    for (int step = 0; step < 60; ++step) {
      x = OF_XY(maximum(x - 1, reshape(slice(y, 0, step, step + 1), {3, 37})));
      exprs.push_back(x.expr);
      arrays.push_back(x.array);
    }
    trial.output("all", {.expr = stack(exprs, axis), .array = stack(arrays, axis)});
    BOOST_TEST(checked().scratch_bytes() == 0);
  }
}

BOOST_AUTO_TEST_CASE(an_output_in_place_may_be_used_again) {
  Twin x = input({70, 1003});
  x = trial.output("y", OF_X(x * 2 + 1), {.buffer = 0});
  OUTPUT_OF_X(reduce_max(x, 1));
  BOOST_TEST(count_matches(checked().dump(Stage::fused), "in_place") == 1);
}

BOOST_AUTO_TEST_CASE(long_rows_of_exponentials_wait_in_the_output) {
  for (const Shape& shape : {Shape{5, 9001}, Shape{2, 160'001}, Shape{400'003}}) {
    for (const bool overwrites : {false, true}) {
      trial = Trial();
      const Twin x = input(shape);
      overwrites ? trial.output("y", OF_X(softmax(x)), {.buffer = 0}) : OUTPUT_OF_X(softmax(x));
      const Executable executable = checked();
      BOOST_TEST_CONTEXT(shape) {
        BOOST_TEST(count_matches(executable.dump(Stage::fused), " into ") == 1);
        BOOST_TEST(executable.scratch_bytes() < 4096);
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(an_output_holds_no_tensor_that_would_keep_it_from_being_an_argument) {
  for (const Shape& shape : {Shape{700, 700}, Shape{2, 160'001}}) {
    for (const bool flips : {false, true}) {
      trial = Trial();
      Twin x = input(shape);
      x = flips ? OF_X(exp(x + flip(x, 1))) : OF_X(softmax(x, 0));
      trial.output("y", OF_X(x / reduce_max(x)), {.buffer = 0});
      BOOST_TEST(count_matches(checked().dump(Stage::fused), "overwrites") == 1, shape);
    }
  }
}

BOOST_AUTO_TEST_CASE(a_tensor_that_is_read_at_other_positions_stays_out_of_the_output) {
  Twin x = input({3, 40'001});
  x = OF_X(exp(tanh(x)));
  OUTPUT_OF_X(x / sum(x) + flip(x, 1));
  BOOST_TEST(count_matches(checked().dump(Stage::fused), " into ") == 0);
}

BOOST_AUTO_TEST_CASE(argmax_reads_its_operand_once) {
  const Twin x = input({40, 3000});
  OUTPUT_OF_X(argmax(x, 1));
  const std::string fused = checked().dump(Stage::fused);
  BOOST_TEST(count_matches(fused, "braze.fold") == 1);
  BOOST_TEST(count_matches(fused, "braze.load") == 1);
}

BOOST_AUTO_TEST_CASE(the_first_of_equals_wins_in_every_schedule) {
  const std::vector<std::pair<Shape, Axes>> cases = {
      {{3, 50'257}, 1},       {{40'000, 3}, 0},        {{150, 4000}, 0},
      {{5, 70, 300}, {0, 2}}, {{130, 2, 150}, {0, 2}}, {{9, 7}, 1}};
  for (const auto& [shape, axes] : cases) {
    for (const DType dtype : {DType::f32, DType::f64, DType::u8}) {
      for (const Fill fill : {Fill::coarse, Fill::special}) {
        trial = Trial();
        const Twin x = input(shape, fill, dtype);
        const Axes over = axes;
        OUTPUT_OF_X(argmax(x, over));
        OUTPUT_OF_X(argmin(x, over, {.last = true}));
        BOOST_TEST_CONTEXT(dtype << shape) { checked(); }
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(a_row_of_the_lowest_value_has_its_maximum_first) {
  for (const int length : {5, 100, 20'000}) {
    trial = Trial();
    const Twin x = input({2, length});
    OUTPUT_OF_X(argmax(minimum(x, -INFINITY), 1));
    OUTPUT_OF_X(argmax(minimum(x, -INFINITY), 1, {.last = true}));
    checked();
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace braze::test
