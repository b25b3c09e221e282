// Fourier transforms, random numbers and quantised weights, against their definitions.
#include <complex>
#include <numbers>

#include "tests/operations/operands.h"

namespace braze::test {
namespace {

using testing::elements_of;

std::vector<float> random_signal(std::int64_t count) {
  const Array array = Random().array(DType::f32, {count});
  std::vector<float> values;
  for (const reference::Value& value : array.elements()) {
    values.push_back(static_cast<float>(value.low));
  }
  return values;
}

// Runs `f` on `device`, and gives the elements of its result.
std::vector<double> on(Device device, const auto& f, const View& x, int threads = 0) {
  const Function function = jit(f, {.device = device, .threads = threads});
  return elements_of<double>(Tensor::copy_of(function(Tensor::copy_of(x, device)), Device::cpu));
}

BOOST_AUTO_TEST_SUITE(signals)

BOOST_DATA_TEST_CASE(a_transform_of_any_length_is_the_plain_sum,
                     devices() * boost::unit_test::data::make({1, 2, 12, 67, 400}), device, n) {
  const std::vector<float> signal = random_signal(n);
  const View x(signal, {n});
  const std::vector<double> spectrum = on(device, [](const Expr& y) { return rfft(y); }, x);
  BOOST_REQUIRE_EQUAL(spectrum.size(), 2 * ((n / 2) + 1));
  for (std::size_t k = 0; 2 * k < spectrum.size(); ++k) {
    std::complex<double> exact;
    for (int i = 0; i < n; ++i) {
      exact += std::polar(1.0, -2 * std::numbers::pi * static_cast<double>(k * i) / n) *
               double{signal[i]};
    }
    BOOST_TEST(std::abs(std::complex(spectrum[2 * k], spectrum[(2 * k) + 1]) - exact) <=
               (2e-7 * std::abs(exact)) + 1e-10);
  }
  const std::vector<double> back = on(device, [&](const Expr& y) { return irfft(rfft(y), n); }, x);
  for (int i = 0; i < n; ++i) BOOST_TEST(std::abs(back[i] - signal[i]) < 2e-6);
}

BOOST_AUTO_TEST_CASE(a_window_blames_its_caller) {
  CHECK_REFUSED(hann_window(Graph(), -1), "signal_test.cpp");
}

BOOST_AUTO_TEST_CASE(a_seed_gives_the_same_numbers_everywhere) {
  const std::vector<std::int64_t> seeds = {7, 8};
  const View seed(seeds.data(), DType::i64, Layout());
  const auto draw = [](const Expr& x) { return random_uniform(x, {100'000}); };
  const std::vector<double> numbers = on(Device::cpu, draw, seed, 1);
  BOOST_TEST((on(Device::cpu, draw, seed, 2) == numbers));
  BOOST_TEST((on(Device::cuda_emulator, draw, seed) == numbers));
  BOOST_TEST((on(Device::cpu, draw, View(&seeds[1], DType::i64, Layout())) != numbers));

  // Each tenth expects 10,000, with a deviation of 95.
  std::vector<int> tenths(10);
  for (const double number : numbers) ++tenths.at(static_cast<std::size_t>(number * 10));
  for (const int count : tenths) BOOST_TEST(std::abs(count - 10'000) < 400);
}

BOOST_AUTO_TEST_CASE(normal_numbers_have_the_moments_of_their_distribution) {
  const Function moments = jit([](const Expr& seed) {
    const Expr x = random_normal(seed, {1'000'000});
    return stack({mean(x), mean(x * x), mean(pow(x, 4))});
  });
  const std::vector<double> found = elements_of<double>(moments(1));
  // These are four deviations each.
  BOOST_TEST(std::abs(found[0]) < 0.004);
  BOOST_TEST(std::abs(found[1] - 1) < 0.006);
  BOOST_TEST(std::abs(found[2] - 3) < 0.04);
}

BOOST_DATA_TEST_CASE(quantisation_rounds_to_even_and_saturates, devices(), device) {
  const std::vector<float> values = {1, 3, 5, -1000, 1000, NAN};
  const auto narrow = [](const Expr& x) { return quantize(x, 2, DType::i8); };
  BOOST_TEST(on(device, narrow, View(values, {6})) == (std::vector<double>{0, 2, 2, -128, 127, 0}),
             boost::test_tools::per_element());
}

BOOST_AUTO_TEST_CASE(long_integers_are_quantised_without_wrapping_or_rounding) {
  Graph graph;
  const Expr zero = graph.constant(100'000'001, DType::i32);
  graph.output("i32",
               quantize(graph.iota({2}, 0, DType::f32), 1, DType::i32, {.zero_point = zero}));
  graph.output("u64", dequantize(graph.constant(UINT64_MAX, DType::u64), 1));
  graph.output("i64", dequantize(graph.constant(INT64_MIN, DType::i64), 1,
                                 {.zero_point = graph.constant(5, DType::i64)}));
  const std::vector<Tensor> results = compile(graph).call({});
  CHECK_ELEMENTS(results[0], 100'000'001, 100'000'002);
  CHECK_ELEMENTS(results[1], 0x1p64);
  CHECK_ELEMENTS(results[2], -0x1p63);
}

BOOST_FIXTURE_TEST_CASE(products_of_bytes_are_exact, Operands) {
  for (const DType dtype : {DType::u8, DType::i8}) {
    const Twin x = trial.input(random.array(dtype, {19, 301}, Fill::special));
    const Twin y = trial.constant(random.array(DType::i8, {301, 37}, Fill::special));
    output(OF_XY(matmul(cast(x, DType::i32) - 3, cast(y, DType::i32))));
  }
  check();
}

BOOST_DATA_TEST_CASE_F(Operands, padding_that_repeats_an_edge_repeats_its_scales, devices(),
                       device) {
  const auto scaled = [](const auto& bytes, const auto& scales) {
    return cast(cast(bytes, DType::i32), DType::f32) * scales;
  };
  const Twin x =
      both(scaled, input({4, 16}, DType::i8), trial.constant(Array::of(DType::f32, {1}, {0.5})));
  const Twin y = both(scaled, input({16, 6}, DType::i8),
                      trial.constant(Array::of(DType::f32, {6}, {1, 2, 4, 8, 16, 32})));
  output(OF_XY(matmul(x, pad(slice(y, 1, 2, 4), {0, 2}, {0, 2}, {.mode = PadMode::edge}))));
  check(device);
}

// Enough of them to stay packed.
BOOST_FIXTURE_TEST_CASE(weights_of_4_bits_multiply_as_their_values_do, Operands) {
  const Twin bytes = weight({701, 48}, DType::u8);
  const Twin scales = weight({701, 3});
  const Array halves =
      reference::stack({bitwise_and(bytes.array, 15), shift_right(bytes.array, 4)}, 2);
  const Array blocks = cast(reshape(halves, {701, 3, 32}), DType::f32) * unsqueeze(scales.array, 2);
  const Twin y{dequantize(unpack_int4(bytes.expr), scales.expr, {.block_size = 32}),
               reshape(blocks, {701, 96})};
  for (const int rows : {1, 21}) {
    const Twin x = input({rows, 96});
    output(OF_XY(matmul(x, transpose(y))));
  }
  check();
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace braze::test
