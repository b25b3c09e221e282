// A small network of each family that users bring, beside the reference.
#include "tests/operations/operands.h"

namespace braze::test {
namespace {

struct Network : Operands {
  /// The last axes are those that a layer sums over. The weights shrink with their number, so that
  /// errors do not grow from layer to layer.
  Twin parameter(const Shape& shape) {
    const Real terms = static_cast<Real>(shape.elements()) / static_cast<Real>(shape[0]);
    std::vector<Real> numbers;
    const Array drawn = random.array(DType::f32, shape);
    for (const reference::Value& value : drawn.elements())
      numbers.push_back(value.low / (6 * std::sqrt(terms)));
    return trial.constant(Array::of(DType::f32, shape, numbers));
  }

  Twin linear(const Twin& x, std::int64_t outputs) {
    return both(
        [](const auto& in, const auto& w, const auto& b) { return matmul(in, transpose(w)) + b; },
        x, parameter({outputs, x.array.extent(-1)}), parameter({outputs}));
  }

  Twin convolve(const Twin& x, std::int64_t outputs, std::int64_t side, std::int64_t stride = 1,
                std::int64_t groups = 1) {
    const ConvOptions options{
        .strides = {stride, stride}, .padding = {side / 2, side / 2}, .groups = groups};
    return both(
        [&](const auto& in, const auto& w, const auto& b) { return conv(in, w, options) + b; }, x,
        parameter({outputs, x.shape()[1] / groups, side, side}), parameter({outputs, 1, 1}));
  }

  /// `x` is `[tokens, heads * depth]`.
  static auto split_heads(const auto& x, std::int64_t heads) {
    return permute(reshape(x, {x.shape()[0], heads, -1}), {1, 0, 2});
  }
  static auto attend(const auto& q, const auto& k, const auto& v) {
    return flatten(permute(matmul(softmax(matmul(q, transpose(k)) * 0.25), v), {1, 0, 2}), 1);
  }

  /// The reference allows more with each layer. It must still allow little.
  void finish(const Twin& y, Device device) {
    for (const reference::Value& value : y.array.elements())
      BOOST_TEST_REQUIRE((value.is_finite() && value.high - value.low < 0.005), to_string(value));
    output(y);
    check(device);
  }
};

constexpr auto rectified = [](const auto& x) { return relu(x); };
constexpr auto summed = [](const auto& a, const auto& b) { return a + b; };

BOOST_AUTO_TEST_SUITE(networks)

BOOST_DATA_TEST_CASE_F(Network, residual, devices(), device) {
  const Twin stem = both(
      [](const auto& x) {
        return max_pool(relu(x), {.kernel = {3, 3}, .strides = {2, 2}, .padding = {1, 1}});
      },
      convolve(input({1, 3, 20, 20}), 8, 5, 2));
  const Twin inner = both(rectified, convolve(stem, 20, 3, 2));
  const Twin block = both(summed, convolve(inner, 20, 3), convolve(stem, 20, 1, 2));
  finish(
      linear(both([](const auto& x) { return flatten(global_avg_pool(relu(x)), 1); }, block), 10),
      device);
}

BOOST_DATA_TEST_CASE_F(Network, inverted_residual_with_a_gate, devices(), device) {
  const auto activated = [](const auto& x) { return silu(x); };
  const Twin x = input({2, 6, 9, 9});
  const Twin wide = both(activated, convolve(both(activated, convolve(x, 36, 1)), 36, 3, 1, 36));
  const Twin gate = convolve(both([](const auto& y) { return global_avg_pool(y); }, wide), 36, 1);
  const Twin gated = both([](const auto& y, const auto& g) { return y * sigmoid(g); }, wide, gate);
  finish(both(summed, x, convolve(gated, 6, 1)), device);
}

BOOST_DATA_TEST_CASE_F(Network, large_windows_and_a_norm_over_channels, devices(), device) {
  const Twin x = input({1, 20, 8, 8});
  const Twin normal = both([](const auto& y) { return layer_norm(permute(y, {0, 2, 3, 1})); },
                           convolve(x, 20, 7, 1, 20));
  const Twin mixed = linear(both([](const auto& y) { return gelu(y); }, linear(normal, 40)), 20);
  finish(both([](const auto& a, const auto& b) { return a + permute(b, {0, 3, 1, 2}); }, x, mixed),
         device);
}

BOOST_DATA_TEST_CASE_F(Network, down_and_up_with_a_skip, devices(), device) {
  const Twin skip = both(rectified, convolve(input({1, 3, 12, 12}), 4, 3));
  const Twin pooled =
      both([](const auto& x) { return max_pool(x, {.kernel = {2, 2}, .strides = {2, 2}}); }, skip);
  const Twin joined = both(
      [](const auto& a, const auto& b, const auto& w) {
        return concat(std::vector{a, conv_transpose(relu(b), w, {.strides = {2, 2}})}, 1);
      },
      skip, convolve(pooled, 8, 3), parameter({8, 4, 2, 2}));
  finish(both([](const auto& x) { return softmax(x, 1); }, convolve(joined, 2, 3)), device);
}

BOOST_DATA_TEST_CASE_F(Network, encoder, devices(), device) {
  const Twin x = input({11, 24});
  const Twin attended = both(
      [](const auto& q, const auto& k, const auto& v) {
        return attend(split_heads(q, 3), split_heads(k, 3), split_heads(v, 3));
      },
      linear(x, 24), linear(x, 24), linear(x, 24));
  const Twin y =
      both([](const auto& a, const auto& b) { return layer_norm(a + b); }, x, linear(attended, 24));
  finish(both(summed, y, linear(both([](const auto& h) { return gelu(h); }, linear(y, 48)), 24)),
         device);
}

BOOST_DATA_TEST_CASE_F(Network, decoder_with_a_past, devices(), device) {
  const Twin x = input({1, 32});
  const Twin normal = both([](const auto& a) { return rms_norm(a); }, x);
  const auto appended = [](const auto& past, const auto& next) {
    return concat(std::vector{past, split_heads(next, 1)}, 1);
  };
  const Twin keys = both(appended, input({1, 13, 8}), linear(normal, 8));
  const Twin values = both(appended, input({1, 13, 8}), linear(normal, 8));
  output(keys);
  output(values);
  const Twin attended = both(
      [](const auto& q, const auto& k, const auto& v) { return attend(split_heads(q, 4), k, v); },
      linear(normal, 32), keys, values);
  const Twin y = both(summed, x, linear(attended, 32));
  const Twin gated =
      both([](const auto& a, const auto& b) { return silu(a) * b; }, linear(y, 40), linear(y, 40));
  finish(linear(gated, 50), device);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace braze::test
