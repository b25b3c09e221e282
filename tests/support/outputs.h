// Short forms for tests that have a `trial`, and `Twin`s called `x` and `y`. The expression is
// evaluated for the graph and for the reference, and its text names the output in a failure.
#pragma once

#include "tests/support/trial.h"

#define OF_X(...) braze::test::both([&](const auto& x) { return __VA_ARGS__; }, x)
#define OF_XY(...) \
  braze::test::both([&](const auto& x, const auto& y) { return __VA_ARGS__; }, x, y)

#define OUTPUT_OF_X(...) trial.output(#__VA_ARGS__, OF_X(__VA_ARGS__))
#define OUTPUT_OF_XY(...) trial.output(#__VA_ARGS__, OF_XY(__VA_ARGS__))
