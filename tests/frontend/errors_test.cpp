// Every mistake that building a graph can catch: its type, its words, and that nothing is lost.

#include <braze/braze.h>

#include <cmath>

#include "tests/runtime/checks.h"

using namespace braze;

namespace {

/// After the mistakes, the graph must hold its inputs and nothing else, and still work.
struct Inputs {
  Graph graph;
  Expr x = graph.input("x", DType::f32, {4, 8});
  Expr v = graph.input("v", DType::f32, {3});
  Expr image = graph.input("image", DType::f32, {1, 6, 5, 4});
  Expr bytes = graph.input("bytes", DType::u8, {4, 8});
  Expr flags = graph.input("flags", DType::boolean, {4, 8});
  Expr ids = graph.input("ids", DType::i64, {2});
  Expr none = graph.input("none", DType::f32, {2, 0});
  Expr one = graph.input("one", DType::f32, {});
  Expr deep = graph.input("deep", DType::f32, {1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 2});
  std::string before = text();

  std::string text() const { return compile(graph).dump(Stage::graph); }

  void teardown() {
    BOOST_TEST(text() == before);
    graph.output("y", x + 1);
    BOOST_TEST(compile(graph).kernel_count() == 1U);
  }
};

constexpr std::int64_t huge = INT64_MAX;

}  // namespace

BOOST_FIXTURE_TEST_SUITE(errors, Inputs)

BOOST_AUTO_TEST_CASE(operands_belong_to_the_graph) {
  const Expr foreign = Graph().input("x", DType::f32, {4, 8});
  CHECK_REFUSED(x + foreign, "add: the f32 [4, 8] Expr belongs to another graph");
  CHECK_REFUSED(graph.output("y", foreign), "output: the f32 [4, 8] Expr belongs to another graph");
  CHECK_REFUSED(concat({x, foreign}, 0), "concat: the f32 [4, 8] Expr belongs to another graph");
  CHECK_REFUSED(relu(Expr()), "relu: an Expr is default-constructed");
  CHECK_REFUSED(x * Expr(), "multiply: an Expr is default-constructed");
  CHECK_REFUSED(Expr().shape(), "an Expr is default-constructed");
  CHECK_REFUSED(maximum(Scalar(1), 2.5), "maximum: expected an Expr, not only numbers");
  CHECK_REFUSED(graph.output("y", 1), "output: expected an Expr, not the number 1");
}

BOOST_AUTO_TEST_CASE(errors_name_the_line_of_the_call) {
  const auto here = [](std::source_location where = std::source_location::current()) {
    return std::string(" (at ") + where.file_name() + ":" + std::to_string(where.line()) + ")";
  };
  const auto first_axis = [](const Index& i) { return Indices{i}; };
  CHECK_REFUSED(x + v, here());
  CHECK_REFUSED(x += v, here());
  CHECK_REFUSED(sum(x, 3), here());
  CHECK_REFUSED(layer_norm(x, -1, {.scale = v}), here());
  CHECK_REFUSED(concat({x, none}, 0), here());
  CHECK_REFUSED(concat({}, 0), here());
  CHECK_REFUSED(reindex(x, {2, 2}, first_axis), here());
  CHECK_REFUSED(graph.iota({2}, 1), here());
  CHECK_REFUSED(relu(Expr()), here());
  graph.set_label("block 3");
  CHECK_REFUSED(x + v, "or 1 (at \"block 3\")");
}

BOOST_AUTO_TEST_CASE(inputs_and_constants) {
  CHECK_REFUSED(graph.input("x", DType::f32, {}), "input: there is already an input named \"x\"");
  CHECK_REFUSED(graph.constant(256, DType::u8), "constant: the number 256 does not fit u8");
  CHECK_REFUSED(graph.iota({2, 3}, 2), "iota: axis 2 is out of range for shape [2, 3]");
}

BOOST_AUTO_TEST_CASE(elementwise) {
  CHECK_REFUSED(x + v, "add: shapes [4, 8] and [3] do not broadcast");
  CHECK_REFUSED(x - bytes, "subtract: types f32 and u8 differ; convert one with cast");
  CHECK_REFUSED(bytes * 256, "multiply: the number 256 does not fit u8");
  CHECK_REFUSED(less(bytes, -1), "less: the number -1 does not fit u8");
  CHECK_REFUSED(bytes / 0.5, "divide: the number 0.5 does not fit u8");
  CHECK_REFUSED(clip(bytes, 0, 300), "clip: the number 300 does not fit u8");
  CHECK_REFUSED(exp(bytes), "exp: expected a float type, not u8");
  CHECK_REFUSED(flags + flags, "add: expected a float or integer type, not bool");
  CHECK_REFUSED(x & x, "bitwise_and: expected an integer type or bool, not f32");
  CHECK_REFUSED(flags << flags, "shift_left: expected an integer type, not bool");
  CHECK_REFUSED(!bytes, "logical_not: expected bool, not u8");
  CHECK_REFUSED(where(x, x, 0), "where: expected bool, not f32");
  CHECK_REFUSED(where(flags, v, 0), "where: shapes [4, 8] and [3] do not broadcast");
  CHECK_REFUSED(gelu(bytes), "gelu: expected a float type, not u8");
  CHECK_REFUSED(prelu(x, v), "prelu: shapes [4, 8] and [3] do not broadcast");
  CHECK_REFUSED(celu(x, 0), "celu: alpha is 0");
  CHECK_REFUSED(celu(x, 1e-60), "celu: alpha is 1e-60");
  CHECK_REFUSED(celu(x, NAN), "celu: alpha is nan");
}

BOOST_AUTO_TEST_CASE(padding) {
  CHECK_REFUSED(pad(x, {1}, {1}), "pad: amounts [1] and [1] do not match shape [4, 8]; expected 2");
  CHECK_REFUSED(pad(v, {-2}, {-2}), "pad: cannot crop 4 elements from axis 0 of shape [3]");
  CHECK_REFUSED(pad(v, {-4}, {2}, {.mode = PadMode::edge}), "pad: cannot crop 4 elements");
  CHECK_REFUSED(pad(none, {0, 1}, {0, 0}, {.mode = PadMode::edge}),
                "pad: axis 1 of shape [2, 0] has no elements for mode edge");
  CHECK_REFUSED(pad(v, {-3}, {1}, {.mode = PadMode::wrap}), "has no elements left for mode wrap");
  CHECK_REFUSED(pad(x, {1, 1}, {1, 1}, {.value = v}), "pad: the value has shape [3]; expected one");
  CHECK_REFUSED(pad(bytes, {1, 1}, {1, 1}, {.value = -1}), "pad: the number -1 does not fit u8");
  CHECK_REFUSED(pad(v, {huge}, {huge}), "past the limit of 2^46");
}

BOOST_AUTO_TEST_CASE(pooling) {
  CHECK_REFUSED(max_pool(image, {}), "max_pool: cannot pool 0 axes; expected 1 to 3");
  CHECK_REFUSED(max_pool(x, {.kernel = {2, 2}, .channels_last = true}),
                "cannot pool 2 axes of shape [4, 8]; expected a rank of at least 3");
  CHECK_REFUSED(max_pool(x, {.kernel = {2, 0}}), "max_pool: kernel [2, 0] has the value 0");
  CHECK_REFUSED(avg_pool(x, {.kernel = {2}, .strides = {0}}),
                "avg_pool: strides [0] has the value 0; each must be positive");
  CHECK_REFUSED(max_pool(x, {.kernel = {2}, .dilations = {1, 1}}),
                "dilations [1, 1] does not match kernel [2]");
  CHECK_REFUSED(max_pool(x, {.kernel = {2}, .padding = {-1}}), "padding [-1] has the value -1");
  CHECK_REFUSED(max_pool(v, {.kernel = {5}}), "a window spans 5 elements, but axis 0 of shape [3]");
  CHECK_REFUSED(max_pool(v, {.kernel = {2}, .padding = {2}}), "holds only padding");
  CHECK_REFUSED(max_pool(v, {.kernel = {huge}}), "past the limit of 2^46");
  CHECK_REFUSED(max_pool(v, {.kernel = {1 << 30}, .dilations = {1 << 30}}), "limit of 2^46");
  CHECK_REFUSED(max_pool(v, {.kernel = {1 << 30}, .padding = {(1 << 30) - 1}}),
                "the windows along axis 0 of shape [3] are past the limit of 2^46");
  Padding both(AutoPad::valid);
  both.begin = {1};
  CHECK_REFUSED(max_pool(v, {.kernel = {2}, .padding = both}), "padding is both VALID and");
  CHECK_REFUSED(parse_auto_pad("SAME"),
                "unknown word \"SAME\"; expected NOTSET, VALID, SAME_UPPER");
  CHECK_REFUSED(lp_pool(x, 0, {.kernel = {2}}), "lp_pool: p is 0; expected a finite, positive");
  CHECK_REFUSED(lp_pool(bytes, 2, {.kernel = {2}}), "lp_pool: expected a float type, not u8");
  CHECK_REFUSED(global_avg_pool(v), "global_avg_pool: shape [3] has no batch and channel axes");
  CHECK_REFUSED(adaptive_max_pool(x, {-1}), "adaptive_max_pool: shape [-1] has a negative extent");
  CHECK_REFUSED(adaptive_avg_pool(none, {2, 2}),
                "adaptive_avg_pool: axis 1 of shape [2, 0] is empty");
}

BOOST_AUTO_TEST_CASE(views) {
  CHECK_REFUSED(reshape(x, {5, -1}), "reshape: shape [4, 8] has 32 elements, which cannot take");
  CHECK_REFUSED(reshape(x, {-1, -1}), "only one may be -1");
  CHECK_REFUSED(reshape(none, {0, -1}), "the -1 in shape [0, -1] could be any extent");
  CHECK_REFUSED(reshape(x, {huge, huge}), "past the limit of 2^46");
  CHECK_REFUSED(flatten(image, 2, 1), "flatten: axis 2 comes after axis 1");
  CHECK_REFUSED(squeeze(x, 0), "squeeze: axis 0 of shape [4, 8] has length 4; expected 1");
  CHECK_REFUSED(unsqueeze(x, 3), "unsqueeze: axis 3 is out of range for shape [4, 8]; expected -3");
  CHECK_REFUSED(unsqueeze(deep, 0), "past the limit of 12 axes");
  CHECK_REFUSED(permute(x, {0}), "permute: order [0] does not match shape [4, 8]");
  CHECK_REFUSED(permute(x, {1, -1}), "permute: axes [1, -1] name axis 1 twice");
  CHECK_REFUSED(transpose(v), "transpose: axis -2 is out of range for shape [3]");
  CHECK_REFUSED(slice(x, 0, 0, 4, 0), "slice: the step is 0");
  CHECK_REFUSED(flip(one, 0), "flip: axis 0 is out of range for shape [], which has no axes");
  CHECK_REFUSED(broadcast(x, {8}), "broadcast: shape [4, 8] does not broadcast to [8]");
  CHECK_REFUSED(tile(x, {2, -1}), "tile: repeats [2, -1] do not suit shape [4, 8]");
  CHECK_REFUSED(tile(x, {huge, 1}), "past the limit of 2^46");
  CHECK_REFUSED(split(x, 1, {3, 4}), "split: lengths [3, 4] do not divide axis 1 of shape [4, 8]");
  CHECK_REFUSED(split(x, 1, {9, -1}), "expected a total of 8, none negative");
  CHECK_REFUSED(concat({}, 0), "concat: the list is empty");
  CHECK_REFUSED(concat({x, none}, 0), "concat: tensor 1 has shape [2, 0], and tensor 0 has [4, 8]");
  CHECK_REFUSED(concat({x, bytes}, 0), "concat: types f32 and u8 differ");
  CHECK_REFUSED(stack({x, x, v}), "stack: tensor 2 has shape [3], and tensor 0 has [4, 8]");
  CHECK_REFUSED(sliding_window(v, 0, 2, 0), "sliding_window: the size is 2, the step 0");
  CHECK_REFUSED(sliding_window(v, 0, 2, 1, 3), "a window of 2 with dilation 3 does not fit axis 0");
  CHECK_REFUSED(depth_to_space(image, 2), "has 6 channels; expected a multiple of 4");
  CHECK_REFUSED(depth_to_space(x, 2), "expected a rank of at least 3");
  CHECK_REFUSED(depth_to_space(image, huge), "past the limit of 2^46");
  CHECK_REFUSED(space_to_depth(image, 2), "has 5 rows and 4 columns; expected multiples of 2");
  CHECK_REFUSED(space_to_depth(image, 0), "space_to_depth: the block size is 0");
  CHECK_REFUSED(tril(v), "tril: shape [3] has no rows and columns");
}

BOOST_AUTO_TEST_CASE(gathers) {
  CHECK_REFUSED(gather(x, v), "gather: expected an integer type, not f32");
  CHECK_REFUSED(gather(none, ids, 1), "gather: axis 1 of shape [2, 0] is empty");
  CHECK_REFUSED(gather(x, ids, 0, {.out_of_range = OutOfRange::fill, .fill = v}),
                "gather: the fill has shape [3]");
  CHECK_REFUSED(gather(deep, bytes), "past the limit of 12 axes");
  CHECK_REFUSED(take_along_axis(x, ids, 1), "indices of shape [2] do not suit shape [4, 8]");
  CHECK_REFUSED(dynamic_slice(x, 0, ids, 2), "dynamic_slice: the start has shape [2]");
  CHECK_REFUSED(dynamic_slice(x, 0, 0, 5), "length 5 does not fit axis 0 of shape [4, 8]");
}

BOOST_AUTO_TEST_CASE(maps) {
  const auto read = [&](const std::function<Index(Index)>& f) {
    return reindex(v, {100}, [&](const Index& i) { return Indices{f(i)}; });
  };
  CHECK_REFUSED(reindex(x, {2, 2}, [](const Index& i) { return Indices{i}; }),
                "reindex: the map takes 1 coordinates, but shape [2, 2] has 2");
  CHECK_REFUSED(reindex(x, {2}, [](const Index& i) { return Indices{i}; }),
                "reindex: the map gives 1 coordinates; expected 2");
  CHECK_REFUSED(read([](const Index& i) { return i * i; }), "one must be a constant");
  CHECK_REFUSED(read([](const Index& i) { return 1 / i; }), "the divisor depends on a coordinate");
  CHECK_REFUSED(read([](const Index& i) { return i % 0; }), "the divisor is 0");
  CHECK_REFUSED(read([](const Index& i) { return i / INT64_MIN; }), "past the limit of 2^56");
  CHECK_REFUSED(read([](const Index& i) { return i * (1LL << 32) * (1LL << 32); }),
                "reindex: the map's arithmetic can pass the limit of 2^56");
  CHECK_REFUSED(read([](const Index& /*i*/) { return huge; }), "can pass the limit of 2^56");
  const auto doubling = [](Index i) {
    for (int step = 0; step < 100; ++step) i = minimum(i % 7, i / 3);
    return i;
  };
  CHECK_REFUSED(read(doubling), "past the limit of 1000 terms");

  Index leaked;
  reindex(Graph().iota({3}, 0), {3}, [&](const Index& i) { return Indices{leaked = i}; });
  CHECK_REFUSED(read([&](const Index& /*i*/) { return leaked; }), "comes from another map");
  CHECK_REFUSED(
      scatter(x, {32}, [](const Index& i, const Index& j) { return Indices{i * 7 + j}; }),
      "scatter: the map [d0 * 7 + d1] cannot be shown to be one-to-one over shape [4, 8]");
  const Expr written = scatter(Graph().iota({3}, 0), {3}, [](const Indices& at) { return at; });
  CHECK_REFUSED(written + 1, "add: the result of scatter can only be an output");
}

BOOST_AUTO_TEST_CASE(reductions) {
  CHECK_REFUSED(sum(x, 3), "sum: axis 3 is out of range for shape [4, 8]; expected -2 to 1");
  CHECK_REFUSED(sum(flags), "sum: expected a float or integer type, not bool");
  CHECK_REFUSED(reduce_max(x, {0, -2}), "reduce_max: axes [0, -2] name axis 0 twice");
  CHECK_REFUSED(any(x), "any: expected bool, not f32");
  CHECK_REFUSED(argmax(none, 1), "argmax: axes [1] of shape [2, 0] hold no element");
  CHECK_REFUSED(mean(x, 1, {.mask = x}), "mean: expected bool, not f32");
  CHECK_REFUSED(softmax(v, 0, {.mask = flags}), "softmax: shape [4, 8] does not broadcast to [3]");
  CHECK_REFUSED(variance(x, 1, {.correction = -1}), "variance: the correction is -1");
}

BOOST_AUTO_TEST_CASE(normalizations) {
  CHECK_REFUSED(layer_norm(x, -1, {.scale = v}), "layer_norm: shape [3] does not broadcast");
  CHECK_REFUSED(rms_norm(x, -1, {.epsilon = std::nan("")}), "rms_norm: epsilon is nan");
  CHECK_REFUSED(instance_norm(v), "instance_norm: shape [3] has no batch and channel axes");
  CHECK_REFUSED(instance_norm(image, {.bias = v}), "the bias has shape [3]; expected [6]");
  CHECK_REFUSED(group_norm(image, 4), "group_norm: 4 groups do not divide the 6 channels");
  CHECK_REFUSED(batch_norm(image, v, v), "batch_norm: the mean has shape [3]; expected [6]");
  CHECK_REFUSED(lp_normalize(x, 0, {.p = -1}), "lp_normalize: p is -1");
}

BOOST_AUTO_TEST_CASE(resizing) {
  CHECK_REFUSED(resize(x, {8}), "resize: cannot resize shape [4, 8] to [8]");
  CHECK_REFUSED(resize(none, {2, 2}), "resize: cannot resize shape [2, 0], which is empty");
  CHECK_REFUSED(resize(flags, {8, 8}, {.mode = Interpolation::linear}),
                "resize: expected a float or integer type, not bool");
  CHECK_REFUSED(resize(x, {8, 8}, {.scales = {2, 0}}), "resize: the scales are [2, 0]");
  CHECK_REFUSED(resize(x, {8, 1 << 25}), "past the limit of 2^24");
}

BOOST_AUTO_TEST_SUITE_END()
