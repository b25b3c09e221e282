// Every elementwise operation and activation, on every type that it takes.
#include <boost/test/data/test_case.hpp>
#include <boost/test/unit_test.hpp>

#include "tests/support/outputs.h"

namespace braze::test {
namespace {

void output_arithmetic(Trial& trial, const Twin& x, const Twin& y) {
  OUTPUT_OF_X(negate(x));
  OUTPUT_OF_X(abs(x));
  OUTPUT_OF_X(sign(x));
  OUTPUT_OF_X(floor(x));
  OUTPUT_OF_X(ceil(x));
  OUTPUT_OF_X(trunc(x));
  OUTPUT_OF_X(round(x));
  OUTPUT_OF_X(relu(x));
  OUTPUT_OF_XY(prelu(x, y));
  OUTPUT_OF_XY(x + y);
  OUTPUT_OF_XY(x - y);
  OUTPUT_OF_XY(x * y);
  OUTPUT_OF_XY(x / y);
  OUTPUT_OF_XY(rem(x, y));
  OUTPUT_OF_XY(mod(x, y));
  OUTPUT_OF_XY(pow(x, y));
}

void output_functions(Trial& trial, const Twin& x) {
  OUTPUT_OF_X(sqrt(x));
  OUTPUT_OF_X(rsqrt(x));
  OUTPUT_OF_X(exp(x));
  OUTPUT_OF_X(expm1(x));
  OUTPUT_OF_X(log(x));
  OUTPUT_OF_X(log1p(x));
  OUTPUT_OF_X(tanh(x));
  OUTPUT_OF_X(erf(x));
  OUTPUT_OF_X(sin(x));
  OUTPUT_OF_X(cos(x));
  OUTPUT_OF_X(tan(x));
  OUTPUT_OF_X(asin(x));
  OUTPUT_OF_X(acos(x));
  OUTPUT_OF_X(atan(x));
  OUTPUT_OF_X(sinh(x));
  OUTPUT_OF_X(cosh(x));
  OUTPUT_OF_X(asinh(x));
  OUTPUT_OF_X(acosh(x));
  OUTPUT_OF_X(atanh(x));
  OUTPUT_OF_X(exp2(x));
  OUTPUT_OF_X(log2(x));
  OUTPUT_OF_X(log10(x));
  OUTPUT_OF_X(leaky_relu(x));
  OUTPUT_OF_X(elu(x, 1.5));
  OUTPUT_OF_X(selu(x));
  OUTPUT_OF_X(celu(x, 0.5));
  OUTPUT_OF_X(sigmoid(x));
  OUTPUT_OF_X(hard_sigmoid(x));
  OUTPUT_OF_X(gelu(x));
  OUTPUT_OF_X(gelu(x, Gelu::tanh));
  OUTPUT_OF_X(silu(x));
  OUTPUT_OF_X(hard_swish(x));
  OUTPUT_OF_X(mish(x));
  OUTPUT_OF_X(softplus(x));
  OUTPUT_OF_X(softsign(x));
}

void output_comparisons(Trial& trial, const Twin& x, const Twin& y) {
  OUTPUT_OF_X(is_nan(x));
  OUTPUT_OF_X(is_inf(x));
  OUTPUT_OF_XY(equal(x, y));
  OUTPUT_OF_XY(not_equal(x, y));
  OUTPUT_OF_XY(less(x, y));
  OUTPUT_OF_XY(less_equal(x, y));
  OUTPUT_OF_XY(greater(x, y));
  OUTPUT_OF_XY(greater_equal(x, y));
  OUTPUT_OF_XY(maximum(x, y));
  OUTPUT_OF_XY(minimum(x, y));
  OUTPUT_OF_XY(clip(x, y, 1));
  OUTPUT_OF_XY(clip(x, 0, y));
  OUTPUT_OF_XY(where(cast(y, DType::boolean), x, y));
}

void output_bits(Trial& trial, const Twin& x, const Twin& y) {
  OUTPUT_OF_X(bitwise_not(x));
  OUTPUT_OF_XY(bitwise_and(x, y));
  OUTPUT_OF_XY(bitwise_or(x, y));
  OUTPUT_OF_XY(bitwise_xor(x, y));
  if (x.dtype() == DType::boolean) {
    OUTPUT_OF_X(logical_not(x));
    OUTPUT_OF_XY(logical_and(x, y));
    OUTPUT_OF_XY(logical_or(x, y));
    OUTPUT_OF_XY(logical_xor(x, y));
  } else {
    OUTPUT_OF_XY(shift_left(x, y));
    OUTPUT_OF_XY(shift_right(x, y));
  }
}

void check_every_operation(Trial& trial, const Twin& x, const Twin& y) {
  output_comparisons(trial, x, y);
  if (x.dtype() != DType::boolean) output_arithmetic(trial, x, y);
  if (is_float(x.dtype())) {
    output_functions(trial, x);
    OUTPUT_OF_XY(atan2(x, y));
    OUTPUT_OF_XY(hypot(x, y));
  } else {
    output_bits(trial, x, y);
  }
  for (const DType target : all_types) trial.output(to_string(target), OF_X(cast(x, target)));
  BOOST_TEST(trial.failure() == "");
}

void check_every_operation(DType dtype, const Shape& shape) {
  Random random;
  Trial trial;
  const Twin x = trial.input(random.array(dtype, shape));
  check_every_operation(trial, x, trial.input(random.array(dtype, shape)));
}

Array specials(DType dtype) {
  const std::vector<Real> values = special_values(dtype);
  return Array::of(dtype, {values.size()}, values);
}

BOOST_AUTO_TEST_SUITE(elementwise)

BOOST_DATA_TEST_CASE(on_every_pair_of_special_values, all_types, dtype) {
  const Array row = specials(dtype);
  const Array square = broadcast(row, {row.extent(0), row.extent(0)});
  Trial trial;
  const Twin x = trial.input(flatten(square));
  check_every_operation(trial, x, trial.input(flatten(transpose(square))));
}

BOOST_DATA_TEST_CASE(on_many_vectors_and_a_tail, all_types, dtype) {
  check_every_operation(dtype, {1021});
}

BOOST_DATA_TEST_CASE(on_less_than_a_vector, all_types, dtype) { check_every_operation(dtype, {3}); }
BOOST_DATA_TEST_CASE(on_rank_zero, all_types, dtype) { check_every_operation(dtype, {}); }
BOOST_DATA_TEST_CASE(on_nothing, all_types, dtype) { check_every_operation(dtype, {2, 0, 5}); }

// Constants may be folded, or divided by in some other way.
BOOST_DATA_TEST_CASE(on_constants, all_types, dtype) {
  Trial trial;
  const Twin x = trial.constant(specials(dtype));
  check_every_operation(trial, x, trial.constant(flip(specials(dtype), 0)));
}

BOOST_DATA_TEST_CASE(beside_numbers, all_types, dtype) {
  Trial trial;
  const Twin x = trial.input(specials(dtype));
  const Twin y = trial.number(1);
  OUTPUT_OF_XY(maximum(x, y));
  OUTPUT_OF_X(equal(x, 0));
  std::vector<Scalar> numbers;
  if (dtype != DType::boolean) numbers = {0, 1, 2, 3, 7, 64};
  if (is_signed_integer(dtype)) numbers.insert(numbers.end(), {-1, -4});
  if (is_float(dtype)) numbers.insert(numbers.end(), {-1, 0.5, -0.5, 0.1, -0.0});
  for (const Scalar number : numbers) {
    const std::string with = " " + to_string(number);
    trial.output("x +" + with, OF_X(x + number));
    trial.output("x *" + with, OF_X(x * number));
    trial.output("x /" + with, OF_X(x / number));
    trial.output("x mod" + with, OF_X(mod(x, number)));
    trial.output("x pow" + with, OF_X(pow(x, number)));
  }
  BOOST_TEST(trial.failure() == "");
}

BOOST_DATA_TEST_CASE(tails_stay_inside_their_buffers, all_types, dtype) {
  Random random;
  Trial trial;
  for (const int length : {1, 2, 7, 8, 9, 15, 16, 17, 31, 33, 63, 64, 65, 127, 129, 255, 257}) {
    const Twin x = trial.input(random.array(dtype, {length}));
    const Twin y = trial.input(random.array(DType::u8, {length}));
    OUTPUT_OF_XY(maximum(x, cast(y, dtype)));
  }
  BOOST_TEST(trial.failure() == "");
}

BOOST_DATA_TEST_CASE(operands_broadcast, all_types, dtype) {
  const std::vector<std::pair<Shape, Shape>> shapes = {
      {{5, 1}, {1, 37}}, {{2, 3, 19}, {3, 1}}, {{41, 3}, {3}}, {{}, {70}}, {{0, 1}, {4}}};
  Random random;
  Trial trial;
  for (const auto& [a, b] : shapes) {
    const Twin x = trial.input(random.array(dtype, a));
    const Twin y = trial.input(random.array(dtype, b));
    OUTPUT_OF_XY(minimum(x, y));
  }
  BOOST_TEST(trial.failure() == "");
}

BOOST_AUTO_TEST_CASE(at_the_highest_rank) {
  Random random;
  Trial trial;
  const Twin x = trial.input(random.array(DType::f32, {2, 1, 2, 1, 2, 1, 2, 1, 2, 1, 2, 3}));
  const Twin y = trial.input(random.array(DType::f32, {2, 1, 2, 1, 2, 1, 2, 1, 2, 1, 3}));
  OUTPUT_OF_XY(x - y);
  OUTPUT_OF_XY(permute(x - y, {11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0}));
  BOOST_TEST(trial.failure() == "");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace braze::test
