// A set of axes, as reductions and views take it.
#pragma once

#include <braze/shape.h>

#include <concepts>
#include <initializer_list>

namespace braze {

/// The axes that an operation acts on, in any order: `1`, `{0, -1}`, a container, or `Axes::all()`.
/// Negative ones count from the end. An empty list means none.
class Axes {
 public:
  Axes() = default;
  Axes(std::integral auto axis) : list_(axis) {}
  Axes(std::initializer_list<detail::Integer> axes) : list_(axes) {}
  template <detail::IntegerRange Range>
  Axes(const Range& axes) : list_(axes) {}

  /// Every axis, whatever the rank.
  static Axes all() {
    Axes axes;
    axes.is_all_ = true;
    return axes;
  }

  /// Whether this came from `all()`.
  bool is_all() const { return is_all_; }
  /// Empty if `is_all()`.
  const PerAxis& list() const { return list_; }

 private:
  PerAxis list_;
  bool is_all_ = false;
};

}  // namespace braze
