// The steps of a plan's formulas. Like all of this folder, it needs no C++ library: the same code
// runs in the JIT and in an exported library.
#pragma once

#include <stdint.h>

namespace braze::runtime {

/// A constant plus the value in a slot. A plain number uses the slot that holds zero.
struct Number {
  Number() = default;
  Number(int64_t constant, uint64_t slot = 0) : constant(constant), slot(slot) {}

  int64_t at(const auto& values) const { return constant + values[slot]; }
  bool operator==(const Number&) const = default;

  int64_t constant = 0;
  uint64_t slot = 0;
};

/// It is as wide as a number, so that a step has no padding.
enum class Operation : uint64_t {
  add,
  multiply,
  floor_div,
  mod,
  min,
  max,
  gcd,
  // These are tests, which have no result.
  equal,
  not_equal,
  less,
  at_least,
};

/// The slots start with a zero and the symbols, and each step fills the next.
struct Step {
  bool is_test() const { return operation >= Operation::equal; }

  Operation operation = Operation::add;
  Number lhs;
  Number rhs;
};

inline int64_t lesser(int64_t a, int64_t b) { return a < b ? a : b; }
inline int64_t greater(int64_t a, int64_t b) { return a < b ? b : a; }

/// Returns false if the operation is a test that fails, or if it overflows.
inline bool apply(Operation operation, int64_t a, int64_t b, int64_t& result) {
  // A divisor of 0 occurs only in the index of a tensor that has no elements.
  const int64_t divisor = greater(b, 1);
  switch (operation) {
  case Operation::add: return !__builtin_add_overflow(a, b, &result);
  case Operation::multiply: return !__builtin_mul_overflow(a, b, &result);
  case Operation::floor_div: result = (a / divisor) - (a % divisor < 0 ? 1 : 0); break;
  case Operation::mod: result = (a % divisor) + (a % divisor < 0 ? divisor : 0); break;
  case Operation::min: result = lesser(a, b); break;
  case Operation::max: result = greater(a, b); break;
  case Operation::gcd:
    if (lesser(a, b) == INT64_MIN) return false;
    for (result = a; b != 0; result = a) {
      a = b;
      b = result % b;
    }
    result = greater(result, -result);
    break;
  case Operation::equal: return a == b;
  case Operation::not_equal: return a != b;
  case Operation::less: return a < b;
  case Operation::at_least: return a >= b;
  }
  return true;
}

inline bool read(Number number, const int64_t* values, int64_t& result) {
  return !__builtin_add_overflow(number.constant, values[number.slot], &result);
}

/// Fills `values` from the slot `first` on, and returns how many of the steps succeed. A `Value` is
/// a number or an `Interval`.
template <class Value>
uint64_t run_steps(const auto& steps, Value* values, uint64_t first) {
  uint64_t done = 0;
  for (const Step& step : steps) {
    Value a;
    Value b;
    if (!read(step.lhs, values, a) || !read(step.rhs, values, b) ||
        !apply(step.operation, a, b, values[first + done])) {
      break;
    }
    ++done;
  }
  return done;
}

}  // namespace braze::runtime
