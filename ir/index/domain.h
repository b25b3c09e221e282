// What is known about index variables, and the simplifications that follow from it.
#pragma once

#include "ir/index/conditions.h"
#include "ir/index/index_expr.h"

namespace braze::ir {

/// The integers from `lo` to `hi`, both included. Arithmetic saturates at plus or minus `limit`.
struct Interval {
  static constexpr std::int64_t limit = std::int64_t{1} << 61;

  Size lo = -limit;
  Size hi = limit;

  Size size() const { return hi - lo + 1; }
  bool is_constant() const { return lo.is_constant() && hi.is_constant(); }

  // These may give false where it depends on the symbols, and then record no condition.

  bool is_point() const { return same(lo, hi); }
  bool at_least(const Size& bound) const { return assume_usually_at_most(bound, lo); }
  bool at_most(const Size& bound) const { return assume_usually_at_most(hi, bound); }

  bool within(const Interval& other) const {
    return other.lo.example() <= lo.example() && assume_at_most(hi, other.hi) &&
           assume_at_most(other.lo, lo);
  }
  bool operator==(const Interval& other) const { return same(lo, other.lo) && same(hi, other.hi); }
};

/// A range for each variable, and any further expressions known not to be negative.
class Domain {
 public:
  Domain() = default;
  /// Variable `i` runs over axis `i` of `shape`, which must not be empty of elements.
  explicit Domain(Sizes shape);

  unsigned variable_count() const { return ranges_.size(); }
  /// Returns the new variable's id.
  unsigned add_variable(Interval range);
  void set_range(unsigned variable, Interval range);
  void assume_non_negative(const IndexExpr& e) { facts_.push_back(e); }

  /// Bounds that hold everywhere in the domain. They are tight for a linear expression.
  Interval range(const IndexExpr& e) const;

  /// An expression equal to `e` everywhere in the domain, and no more complex.
  IndexExpr simplify(const IndexExpr& e) const;
  Coordinates simplify(llvm::ArrayRef<IndexExpr> map) const;

 private:
  llvm::SmallVector<Interval, 12> ranges_;
  llvm::SmallVector<IndexExpr, 2> facts_;
};

}  // namespace braze::ir
