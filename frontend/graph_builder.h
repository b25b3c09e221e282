// The builder behind each function of the graph API.
#pragma once

#include <braze/ops/axes.h>
#include <braze/symbolic.h>

#include <array>

#include "frontend/composition.h"
#include "frontend/graph_state.h"
#include "ir/dialect/tensor_builder.h"
#include "runtime/fail.h"
#include "runtime/threads/fork.h"

namespace braze::frontend {

using ir::element_of;
using ir::Elements;
using ir::Extents;
using ir::IndexExpr;
using ir::is_empty;
using ir::shape_of;
using ir::Size;
using ir::Sizes;
using mlir::Value;

inline llvm::ArrayRef<std::int64_t> as_array(const PerAxis& values) {
  return {values.begin(), values.end()};
}
inline std::int64_t rank_of(Value tensor) {
  return llvm::cast<mlir::RankedTensorType>(tensor.getType()).getRank();
}

/// What a `Dim` that is no constant refers to.
struct DimNode {
  static const DimNode* of(const symbolic::Dim& dim) { return dim.node_.get(); }
  static symbolic::Dim make(const std::shared_ptr<GraphState>& state, const Size& size);

  std::shared_ptr<GraphState> state;
  Size size;
};

/// Throws a `UsageError` worded as by `GraphBuilder::fail`, for a mistake that is found before
/// there is a builder.
[[noreturn]] void fail_at(std::source_location where, const char* name, std::string_view cause);

/// Lives for one call to the graph API. It locks the graph, checks operands, and appends
/// operations. Its comparisons of sizes become the graph's conditions. Its errors name the API
/// function. If it is destroyed by an exception, it erases the operations that it appended, and
/// the graph no longer expects the values that those would have measured.
class GraphBuilder : public ir::TensorBuilder {
 public:
  /// Builds in the graph of the first operand that is an `Expr`. The source line comes from the
  /// last operand, because in `a += b` the first becomes an `Operand` inside braze's header.
  template <std::same_as<Operand>... Rest>
  GraphBuilder(const char* name, const Operand& first, const Rest&... rest)
      : GraphBuilder(name, graph_of(name, {&first, &rest...}),
                     std::array{&first, &rest...}.back()->where_) {}
  GraphBuilder(const char* name, std::shared_ptr<GraphState> state, std::source_location where);
  GraphBuilder(const GraphBuilder&) = delete;
  GraphBuilder& operator=(const GraphBuilder&) = delete;
  ~GraphBuilder();

  template <class... Args>
  [[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) const {
    braze::fail("{}: {} (at {})", name_, fmt::format(format, std::forward<Args>(args)...), place());
  }
  void check(llvm::Error error) const;
  template <class T>
  T check(llvm::Expected<T> result) const {
    check(result.takeError());
    return std::move(*result);
  }

  mlir::Type type(DType dtype) { return to_type(dtype, getContext()); }
  /// The API function and where it was called, for the message of a fault at run time.
  std::string origin() const;

  /// A size that the caller gave. In a function's graph, a number that changes becomes a symbol.
  Size size(const symbolic::Dim& given);
  template <class Range>
  Extents sizes(const Range& given) {
    return llvm::map_to_vector<6>(given, [&](const symbolic::Dim& dim) { return size(dim); });
  }
  /// Whether another graph is built for the calls that fail this one's conditions. If not, they are
  /// errors, so an operation should ask no more of its sizes than it must.
  bool is_retraced() const { return state_->tracing.has_value(); }
  /// Equality, minimum and maximum. In a retraced graph they compare the sizes, which keeps
  /// formulas simple. In any other they record no condition.
  bool is(const Size& a, std::int64_t b) const { return is_retraced() ? a == b : a.is(b); }
  Size least(const Size& a, const Size& b) const {
    return is_retraced() ? std::min(a, b) : min(a, b);
  }
  Size most(const Size& a, const Size& b) const {
    return is_retraced() ? std::max(a, b) : max(a, b);
  }
  symbolic::Dims dims_of(const Operand& x) const;

  Value input(llvm::StringRef name, DType dtype, Sizes shape);
  GraphState& state() const { return *state_; }
  symbolic::Dim dim(const Size& size) const { return DimNode::make(state_, size); }

  /// The value of `x`, which must be an `Expr` of this graph with an `accepted` element type.
  Value tensor(const Operand& x, Elements accepted = Elements::any) const;
  /// The value of `x` with the type `element`. A weakly typed operand is converted to that type,
  /// and any other must have it already.
  Value convert(const Operand& x, mlir::Type element);
  /// As `convert`, for an operand that must have one element. The result has rank 0, and errors
  /// call the operand `role`.
  Value single(const Operand& x, mlir::Type element, const char* role);
  /// Converts `indices` to `i64`. A `u64` that is too large stays out of range, and does not wrap.
  Value indices(const Operand& indices);
  /// A tensor filled with `value`, which is rounded to a float type and must fit any other type.
  Value constant(Scalar value, DType dtype, Sizes shape = {});
  /// `x` with the value that storing it would give: a half float is rounded.
  Value rounded(Value x);
  /// A constant with a copy of `values`, and one that shares them.
  Value constant(const View& values);
  Value weight(const Tensor& values);

  /// The operands of an elementwise operation, brought to one type and known to broadcast.
  struct Unified {
    llvm::SmallVector<Value, 3> values;
    /// Whether every operand was weakly typed: a C++ number, or made of scalar inputs.
    bool weak = false;
  };
  /// `plain_float` is the type for floats when every operand is a C++ number.
  Unified unify(std::initializer_list<const Operand*> operands, Elements accepted,
                DType plain_float = DType::f64);
  static bool is_weak(const Operand& x) { return x.is_number_ || x.expr_.weak_; }

  std::int64_t axis(std::int64_t axis, Value x) const;
  /// Resolves `axes` against `rank`, which is by default that of `x`, and sorts them.
  ir::Axes axes(const Axes& axes, Value x, std::optional<std::int64_t> rank = {}) const;

  /// A `reindex` that is checked against the limits.
  Value view(Value x, Sizes shape, llvm::ArrayRef<IndexExpr> map, Value fill = {});

  /// Checks `result` and the graph against the limits.
  Expr finish(Value result, bool weak = false);
  /// Adds an output. Only here can the result of a scatter be used.
  void output(llvm::StringRef name, const Operand& x);
  static std::source_location line_of(const Operand& x) { return x.where_; }

 private:
  static std::shared_ptr<GraphState> graph_of(const char* name,
                                              std::initializer_list<const Operand*> operands);
  /// The graph's label if it has one, or else the file and line of the call.
  std::string place() const;
  Value value_of(const Operand& x) const;
  void require_cpu(const View& values) const;
  DType weak_type(std::initializer_list<const Operand*> operands, Elements accepted,
                  DType plain_float) const;
  std::int64_t appended_count();

  const char* name_;
  std::shared_ptr<GraphState> state_;
  runtime::Lock lock_;
  ir::Conditions::Recording recording_;
  /// The graph's last operation when this builder was made, if it had any.
  mlir::Operation* last_ = nullptr;
  /// The number of operations that this builder has appended, up to and including `counted_`.
  std::int64_t count_ = 0;
  mlir::Operation* counted_ = nullptr;
  std::size_t measured_before_ = state_->measured.size();
  int exceptions_ = std::uncaught_exceptions();
};

}  // namespace braze::frontend
