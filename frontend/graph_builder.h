// One call to the graph API.
#pragma once

#include <braze/ops/axes.h>

#include <array>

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
using mlir::Value;

inline llvm::ArrayRef<std::int64_t> as_array(const Shape& shape) {
  return {shape.begin(), shape.end()};
}
inline llvm::ArrayRef<std::int64_t> as_array(const PerAxis& values) {
  return {values.begin(), values.end()};
}
inline std::int64_t rank_of(Value tensor) { return std::ssize(shape_of(tensor)); }

/// Throws a `UsageError` in the words of `GraphBuilder::fail`, for a mistake that is found without
/// a graph.
[[noreturn]] void fail_at(std::source_location where, const char* name, std::string_view cause);

/// Locks a graph, checks operands in the name of an operation, and appends to the graph. If it ends
/// by an exception, what it appended is erased.
class GraphBuilder : public ir::TensorBuilder {
 public:
  /// On the graph of the first of `operands` that is an `Expr`. The line is that of the last one,
  /// because in `a += b` the first becomes an `Operand` inside braze's header.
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
  /// For messages that are raised at run time.
  std::string origin() const;

  /// An `Expr` of this graph, with its own type.
  Value tensor(const Operand& x, Elements accepted = Elements::any) const;
  /// Of type `element`, which a number or a weak scalar takes and a tensor must have.
  Value convert(const Operand& x, mlir::Type element);
  /// The same with rank 0, for an operand that must have one element. `role` names it.
  Value single(const Operand& x, mlir::Type element, const char* role);
  /// `indices` as `i64`, with the values that it cannot hold made merely huge.
  Value indices(const Operand& indices);
  /// Rounds `value` to a float type; it must fit any other.
  Value constant(Scalar value, DType dtype, Shape shape = {});
  Value constant(const View& values);

  /// The operands of an elementwise operation, brought to one type and known to broadcast.
  struct Unified {
    llvm::SmallVector<Value, 3> values;
    /// Whether none was a tensor with a type of its own.
    bool weak = false;
  };
  /// `plain_float` is the type for floats when every operand is a C++ number.
  Unified unify(std::initializer_list<const Operand*> operands, Elements accepted,
                DType plain_float = DType::f64);
  static bool is_weak(const Operand& x) { return x.is_number_ || x.expr_.weak_; }

  std::int64_t axis(std::int64_t axis, Value x) const;
  /// Ascending, among `rank` axes, which are by default those of `x`.
  Extents axes(const Axes& axes, Value x, std::optional<std::int64_t> rank = {}) const;

  /// A `reindex` that is checked against the limits.
  Value view(Value x, Shape shape, llvm::ArrayRef<IndexExpr> map, Value fill = {});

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
  DType weak_type(std::initializer_list<const Operand*> operands, Elements accepted,
                  DType plain_float) const;
  std::int64_t appended_count();

  const char* name_;
  std::shared_ptr<GraphState> state_;
  runtime::Lock lock_;
  /// The graph's last operation before this call, if it had any.
  mlir::Operation* last_ = nullptr;
  /// How many operations it has appended, up to which one.
  std::int64_t count_ = 0;
  mlir::Operation* counted_ = nullptr;
  int exceptions_ = std::uncaught_exceptions();
};

}  // namespace braze::frontend
