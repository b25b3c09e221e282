// An element's address is a sum of strides times bounded coordinates, so each question here comes
// down to whether such a sum can land in an interval.
#include "runtime/tensor/overlap.h"

#include <algorithm>
#include <numeric>

#include "runtime/tensor/byte_span.h"
#include "runtime/tensor/layout_builder.h"

namespace braze::runtime {
namespace {

constexpr std::int64_t least_search_steps = 1 << 20;
constexpr std::int64_t most_search_steps = 1 << 28;

std::int64_t search_steps(std::int64_t elements) {
  return std::min(least_search_steps + elements, most_search_steps);
}

/// The values `base + step[0] * x[0] + step[1] * x[1] + ...`, with each `x` from 0 to its `limit`.
class Sum {
 public:
  explicit Sum(std::int64_t base) : base_(base) {}

  /// Adds `step * x`, for an `x` from `first` to `last`.
  void add(std::int64_t step, std::int64_t first, std::int64_t last) {
    base_ += std::min(step * first, step * last);
    if (step != 0 && first != last)
      terms_[size_++] = {.step = std::abs(step), .limit = last - first};
  }

  /// Whether a value lies from `low` to `high`. Spends `steps`, and leaves the sum simplified.
  Overlap reaches(std::int64_t low, std::int64_t high, std::int64_t& steps) {
    simplify();
    if (search(size_ - 1, low - base_, high - base_, steps)) return Overlap::yes;
    return steps < 0 ? Overlap::unknown : Overlap::no;
  }

 private:
  struct Term {
    std::int64_t step;
    std::int64_t limit;
    /// The greatest value, and a divisor of all values, of this term and the smaller ones together.
    std::int64_t reach;
    std::int64_t divisor;
  };

  /// Sorts the terms by step, and merges each into a smaller one that fills the gaps between its
  /// values.
  void simplify() {
    const std::span terms(terms_.data(), size_);
    std::ranges::sort(terms, {}, &Term::step);
    size_ = 0;
    for (const Term term : terms) {
      const std::span kept(terms_.data(), size_);
      const auto filler = std::ranges::find_if(kept, [&](const Term& smaller) {
        return term.step % smaller.step == 0 && term.step / smaller.step <= smaller.limit + 1;
      });
      if (filler == kept.end()) {
        terms_[size_++] = term;
      } else {
        filler->limit += term.step / filler->step * term.limit;
      }
    }
    std::int64_t reach = 0;
    std::int64_t divisor = 0;
    for (Term& term : std::span(terms_.data(), size_)) {
      term.reach = reach += term.step * term.limit;
      term.divisor = divisor = std::gcd(divisor, term.step);
    }
  }

  /// Whether the terms up to `top` can add up to a value from `low` to `high`.
  bool search(int top, std::int64_t low, std::int64_t high, std::int64_t& steps) const {
    --steps;
    if (high < 0) return false;
    if (low <= 0) return true;
    if (top < 0) return false;
    const Term& term = terms_[top];
    if (low > term.reach || high / term.divisor * term.divisor < low) return false;

    const std::int64_t needed =
        std::max<std::int64_t>(low - (top > 0 ? terms_[top - 1].reach : 0), 0);
    const std::int64_t last = std::min(term.limit, high / term.step);
    for (std::int64_t x = (needed + term.step - 1) / term.step; x <= last && steps >= 0; ++x)
      if (search(top - 1, low - (x * term.step), high - (x * term.step), steps)) return true;
    return false;
  }

  std::int64_t base_;
  int size_ = 0;
  /// Two views, with two terms for a tiled axis.
  std::array<Term, 4 * max_rank> terms_;
};

/// A view is a union of boxes, since an axis may have whole tiles and then a partial one.
int box_count(const Layout& layout) {
  int count = 1;
  for (int axis = 0; layout.is_tiled() && axis < layout.rank(); ++axis)
    if (layout.shape()[axis] % layout.tile(axis) != 0) count *= 2;
  return count;
}

/// Adds `scale` times the offsets in one box.
void add_box(Sum& sum, const Layout& layout, int box, std::int64_t scale) {
  for (int i = 0; i < layout.rank(); ++i) {
    const LayoutAxis axis = LayoutAxis::of(layout, i);
    const std::int64_t whole_tiles = axis.extent / axis.tile;
    const std::int64_t rest = axis.extent % axis.tile;
    const bool partial = rest != 0 && box % 2 == 1;
    if (rest != 0) box /= 2;
    sum.add(axis.stride * scale, partial ? whole_tiles : 0,
            partial ? whole_tiles : whole_tiles - 1);
    sum.add(axis.stride_in_tile * scale, 0, (partial ? rest : axis.tile) - 1);
  }
}

}  // namespace

Overlap overlap(const View& a, const View& b) {
  const auto address_a = reinterpret_cast<std::uintptr_t>(a.data());
  const auto address_b = reinterpret_cast<std::uintptr_t>(b.data());
  if (a.shape().elements() == 0 || b.shape().elements() == 0 ||
      !ByteSpan::of(address_a, a.dtype(), a.layout())
           .intersects(ByteSpan::of(address_b, b.dtype(), b.layout())))
    return Overlap::no;
  if (address_a == address_b) return Overlap::yes;

  const auto size_a = static_cast<std::int64_t>(size_of(a.dtype()));
  const auto size_b = static_cast<std::int64_t>(size_of(b.dtype()));
  std::int64_t steps = search_steps(a.shape().elements() + b.shape().elements());
  for (int box_a = box_count(a.layout()) - 1; box_a >= 0; --box_a) {
    for (int box_b = box_count(b.layout()) - 1; box_b >= 0; --box_b) {
      // How far an element of `a` lies past one of `b`.
      Sum distance(static_cast<std::int64_t>(address_a - address_b));
      add_box(distance, a.layout(), box_a, size_a);
      add_box(distance, b.layout(), box_b, -size_b);
      const Overlap answer = distance.reaches(1 - size_a, size_b - 1, steps);
      if (answer != Overlap::no) return answer;
    }
  }
  return Overlap::no;
}

Overlap self_overlap(const Layout& layout) {
  if (layout.is_dense()) return Overlap::no;
  // Treating partial tiles as whole adds no overlap: `Layout::tiled` left room for them.
  std::array<LayoutAxis, 2 * max_rank> storage;
  std::size_t count = 0;
  for (int i = 0; i < layout.rank(); ++i) {
    const LayoutAxis axis = LayoutAxis::of(layout, i);
    storage[count++] = {.extent = ((axis.extent - 1) / axis.tile) + 1,
                        .stride = std::abs(axis.stride)};
    storage[count++] = {.extent = axis.tile, .stride = axis.stride_in_tile};
  }
  const std::span axes(storage.data(), count);
  std::ranges::sort(axes, {}, &LayoutAxis::stride);

  // Two coordinates differ, and `top` is the axis of the greatest stride on which they do.
  std::int64_t steps = search_steps(layout.shape().elements());
  for (std::size_t top = 0; top < count; ++top) {
    if (axes[top].extent == 1) continue;
    Sum distance(0);
    distance.add(axes[top].stride, 1, axes[top].extent - 1);
    for (const LayoutAxis& axis : axes.first(top))
      distance.add(axis.stride, 1 - axis.extent, axis.extent - 1);
    const Overlap answer = distance.reaches(0, 0, steps);
    if (answer != Overlap::no) return answer;
  }
  return Overlap::no;
}

}  // namespace braze::runtime
