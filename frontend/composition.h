// Operations that are written in the public API, as a user could have written them.
#pragma once

#include <braze/ops.h>
#include <fmt/format.h>

#include "ir/dialect/pointwise.h"

namespace braze::frontend {

using symbolic::Dim;
using symbolic::Dims;

/// While one lives, the operations that this thread adds go by its name and its caller's line, in
/// errors and in dumps. The outermost one counts.
class Composition {
 public:
  Composition(const char* name, const Operand& first);
  Composition(const char* name, const Graph& graph, std::source_location where);
  Composition(const Composition&) = delete;
  Composition& operator=(const Composition&) = delete;
  ~Composition();

  /// `x`, which must be an `Expr` of this graph with an `accepted` element type.
  Expr tensor(const Operand& x, ir::Elements accepted = ir::Elements::any) const;
  /// `x` with the type `dtype`. A number is converted, and a tensor must have that type already.
  Expr convert(const Operand& x, DType dtype) const;
  /// Whether `x` takes the type of the tensor beside it, as a number does.
  static bool is_weak(const Operand& x);
  /// Counts a negative `axis` from the end, and refuses one that `x` lacks.
  int axis(std::int64_t axis, const Expr& x) const;

  Expr number(const Dim& value, DType dtype = DType::i64) const;
  /// The numbers from 0 up to `count`.
  Expr range(const Dim& count, DType dtype = DType::i64) const;
  Expr filled(Scalar value, DType dtype, const Dims& shape = {}) const;

  /// Whether `size` may be compared only to choose a faster way. In a graph that is not built
  /// again, that would refuse the other sizes.
  bool may_compare(const Dim& size) const;

  template <class... Args>
  [[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) const {
    fail_with(fmt::format(format, std::forward<Args>(args)...));
  }

  static thread_local const Composition* current;
  const char* const name;
  const std::source_location where;
  mutable Graph graph;

 private:
  [[noreturn]] void fail_with(const std::string& cause) const;
};

/// A negative axis counts from the end.
Dim length_of(const Expr& x, int axis);
/// The shape of `x` at the sizes at hand, for a message.
std::string describe(const Expr& x);
/// Casts only if the types differ, since a cast also rounds a half float.
Expr as_type(const Expr& x, DType dtype);
/// Half floats as the `f32` that carries them.
Expr widened(const Expr& x);
/// `x`, with `count` more axes of length 1 at its end.
Expr with_trailing_axes(const Expr& x, int count);
/// `x` at one `index` of `axis`, without that axis.
Expr pick(const Expr& x, int axis, std::int64_t index);
/// `x`, with `lengths` in place of its last `count` axes.
Expr reshape_last(const Expr& x, int count, const Dims& lengths);

}  // namespace braze::frontend
