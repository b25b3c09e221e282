// Layouts of your own: reading and writing through a function of the coordinates.
#pragma once

#include <braze/graph.h>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <type_traits>
#include <utility>
#include <vector>

namespace braze {

namespace frontend {
struct IndexNode;
}

/// A signed coordinate, or arithmetic on coordinates, inside an `IndexMap`. It is a symbol, so it
/// cannot be compared or printed. Arithmetic that could pass 2^56 is an error.
class BRAZE_API Index {
 public:
  /// Integers convert implicitly.
  Index(std::int64_t constant = 0);
  /// Write `y / 2` for `y * 0.5`.
  Index(std::floating_point auto) = delete;

 private:
  friend struct frontend::IndexNode;
  std::shared_ptr<const frontend::IndexNode> node_;
};

/// Exact: nothing wraps.
BRAZE_API Index operator+(const Index& a, const Index& b);
BRAZE_API Index operator-(const Index& a, const Index& b);
BRAZE_API Index operator-(const Index& a);
/// One of the factors must be a constant.
BRAZE_API Index operator*(const Index& a, const Index& b);
/// Rounds down. `b` must be a constant other than 0.
BRAZE_API Index operator/(const Index& a, const Index& b);
/// `a - a / b * b`, which has the sign of `b`.
BRAZE_API Index operator%(const Index& a, const Index& b);
/// For clamping and reflecting coordinates.
BRAZE_API Index minimum(const Index& a, const Index& b);
BRAZE_API Index maximum(const Index& a, const Index& b);
BRAZE_API Index abs(const Index& a);

/// A position in a tensor.
using Indices = std::vector<Index>;

/// A function from one position to another, in either of two forms:
///
///     [](Index y, Index x) { return Indices{x, 2 * y + 1}; }
///     [](const Indices& at) { return Indices{at[1], 2 * at[0] + 1}; }
///
/// The operation that takes it calls it once, with symbols.
class IndexMap {
 public:
  template <typename F>
    requires(!std::is_same_v<F, IndexMap>)
  IndexMap(F map) {
    if constexpr (std::is_invocable_v<F&, const Indices&>) {
      call_ = std::move(map);
    } else {
      spread(std::move(map), std::index_sequence<>{});
    }
  }

 private:
  friend struct frontend::IndexNode;

  template <std::size_t>
  using Parameter = const Index&;

  // Finds how many coordinates `map` takes.
  template <typename F, std::size_t... axis>
  void spread(F map, std::index_sequence<axis...> /*axes*/) {
    if constexpr (std::is_invocable_v<F&, Parameter<axis>...>) {
      arity_ = sizeof...(axis);
      call_ = [map = std::move(map)]([[maybe_unused]] const Indices& at) mutable -> Indices {
        return map(at[axis]...);
      };
    } else if constexpr (sizeof...(axis) < max_rank) {
      spread(std::move(map), std::make_index_sequence<sizeof...(axis) + 1>{});
    } else {
      static_assert(sizeof(F) == 0, "an index map takes Indices, or one Index for each axis");
    }
  }

  std::function<Indices(const Indices&)> call_;
  // Negative if the function takes a list.
  int arity_ = -1;
};

/// A tensor of `shape` whose element at `p` is that of `x` at `map(p)`, or `fill` if that is
/// outside `x`. `fill` is a number, or an `Expr` with one element. Nothing is copied, and there is
/// no check where the ranges of the coordinates prove it needless.
BRAZE_API Expr reindex(const Operand& x, const Shape& shape, const IndexMap& map,
                       const Operand& fill = 0);

/// A result of `shape` in which the element of `x` at `p` is written at `map(p)`. Writes outside it
/// are dropped, and the caller's memory keeps what it held wherever nothing is written. The `Expr`
/// can only be an output. A map that braze cannot show to be one-to-one is an error.
BRAZE_API Expr scatter(const Operand& x, const Shape& shape, const IndexMap& map);

}  // namespace braze
