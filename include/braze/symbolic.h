// Sizes that stay formulas, so that one graph serves them all.
//
// A function whose builder takes its sizes from here, and not from `Expr::shape`, is not built
// again for new lengths of its `dynamic_axes`. A `Graph` gets dynamic axes from `symbol` and
// `input`.
#pragma once

#include <braze/graph.h>
#include <braze/ops/padding.h>
#include <braze/ops/resize.h>

#include <optional>

namespace braze {
namespace frontend {
struct DimNode;
}

namespace symbolic {

/// An integer, or a formula over the dynamic axes of one graph. Arithmetic throws if it overflows.
///
/// A comparison answers for the sizes at hand, and the graph then holds only where the answer is
/// the same. For other sizes a function runs its builder again, and an executable throws.
class BRAZE_API Dim {
 public:
  Dim() = default;
  template <std::integral T>
  Dim(T number) : example_(detail::Integer(number).value) {}

  bool is_constant() const { return node_ == nullptr; }
  /// The value for the sizes at hand. It specialises the graph, as `Expr::shape` does.
  std::int64_t value() const;
  /// The same value, for a message. Nothing that is built may depend on it.
  std::int64_t example() const { return example_; }

  friend Dim operator+(const Dim& a, const Dim& b) { return apply(Operation::add, a, b); }
  friend Dim operator-(const Dim& a, const Dim& b) { return apply(Operation::subtract, a, b); }
  friend Dim operator*(const Dim& a, const Dim& b) { return apply(Operation::multiply, a, b); }
  friend Dim operator-(const Dim& a) { return 0 - a; }
  /// The divisor must be positive. Division rounds down, and a remainder is never negative.
  friend Dim operator/(const Dim& a, const Dim& b) { return apply(Operation::divide, a, b); }
  friend Dim operator%(const Dim& a, const Dim& b) { return apply(Operation::remainder, a, b); }

  friend bool operator==(const Dim& a, const Dim& b) { return test(Operation::equal, a, b); }
  friend bool operator<(const Dim& a, const Dim& b) { return test(Operation::less, a, b); }
  friend bool operator>(const Dim& a, const Dim& b) { return b < a; }
  friend bool operator<=(const Dim& a, const Dim& b) { return !(b < a); }
  friend bool operator>=(const Dim& a, const Dim& b) { return !(a < b); }

 private:
  friend struct frontend::DimNode;
  enum class Operation : std::uint8_t { add, subtract, multiply, divide, remainder, equal, less };

  static Dim apply(Operation operation, const Dim& a, const Dim& b);
  static bool test(Operation operation, const Dim& a, const Dim& b) {
    return apply(operation, a, b).example_ != 0;
  }

  std::int64_t example_ = 0;
  std::shared_ptr<const frontend::DimNode> node_;
};

using Dims = std::vector<Dim>;

/// A new dynamic length, for `input`. `compile` plans for the `typical` value at once. A function
/// has `CompileOptions::dynamic_axes` instead.
BRAZE_API Dim symbol(Graph& graph, std::string_view name, std::int64_t typical,
                     std::source_location where = std::source_location::current());

/// As `Graph::input`. Each symbol of a graph must be, on its own, an extent of some input.
BRAZE_API Expr input(Graph& graph, std::string_view name, DType dtype, const Dims& shape,
                     std::source_location where = std::source_location::current());

/// The extents of `x`. Unlike `Expr::shape`, it does not specialise the graph.
BRAZE_API Dims shape(const Operand& x);

/// The value of an integer or a boolean that a call computes, as a size for what follows. The call
/// runs as far as `x`, and reads it. So comparing the result is a branch on data, of which only the
/// side that is taken runs. Until a call has given the value, `typical` stands in for it.
BRAZE_API Dim measure(const Operand& x, std::int64_t typical = 2);
/// The same for each of up to 64 elements, in row-major order.
BRAZE_API Dims measure_each(const Operand& x, std::int64_t typical = 2);

/// An `i64` of rank 0.
BRAZE_API Expr number(Graph& graph, const Dim& value,
                      std::source_location where = std::source_location::current());

// The rest are as their namesakes that take integers.

BRAZE_API Expr constant(Graph& graph, Scalar value, DType dtype, const Dims& shape,
                        std::source_location where = std::source_location::current());
BRAZE_API Expr iota(Graph& graph, const Dims& shape, std::int64_t axis, DType dtype = DType::i64,
                    std::source_location where = std::source_location::current());
BRAZE_API Expr reshape(const Operand& x, const Dims& shape);
BRAZE_API Expr broadcast(const Operand& x, const Dims& shape);
BRAZE_API Expr tile(const Operand& x, const Dims& repeats);
BRAZE_API Expr slice(const Operand& x, std::int64_t axis, const Dim& start, const Dim& stop,
                     std::int64_t step = 1);
BRAZE_API std::vector<Expr> split(const Operand& x, std::int64_t axis, const Dims& lengths);
BRAZE_API Expr pad(const Operand& x, const Dims& begin, const Dims& end,
                   const PadOptions& options = {});
BRAZE_API Expr resize(const Operand& x, const Dims& shape, const ResizeOptions& options = {});

}  // namespace symbolic
}  // namespace braze
