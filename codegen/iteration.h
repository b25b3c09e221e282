// Where in a stage's loops code is being emitted, and the index arithmetic of that place.
#pragma once

#include "codegen/lane_builder.h"
#include "ir/index/domain.h"

namespace braze::codegen {

using Offsets = llvm::SmallVector<std::int64_t, 64>;

/// An index that is a scalar plus a constant for each active lane. Nearly all are, once loops are
/// split at their borders, and such an access needs only dense loads and shuffles.
struct LanePattern {
  ir::IndexExpr base;
  Offsets offsets;
};

/// An expression without one of its clamps or reflections. It is `inside` where `margin` is not
/// negative, and elsewhere `outside`.
struct Bend {
  ir::IndexExpr margin;
  ir::IndexExpr inside;
  ir::IndexExpr outside;
};

/// A variable that runs over a range. `extent` is the most that `end - begin` can be.
struct Loop {
  unsigned variable = 0;
  ir::IndexExpr begin;
  ir::IndexExpr end;
  std::int64_t extent = 1;
  /// Whether its length is a formula. `extent` is then only a generous bound.
  bool varies = false;

  /// A loop from 0 up to `extent`.
  static Loop whole(unsigned variable, const ir::Size& extent);

  bool is_constant() const { return begin.as_constant() && end.as_constant(); }
};

/// No extent reaches this, since a tensor has at most 2^46 elements.
inline constexpr std::int64_t any_extent_bound = std::int64_t{1} << 47;

/// A bound on `extent` that is the same for nearly all values of a formula.
std::int64_t generous_bound(const ir::Size& extent);

/// Stands for `size` where code is chosen by cost. Any formula counts as fairly large, so that the
/// choice is the same for all its values.
inline std::int64_t nominal(const ir::Size& size) { return size.as_constant().value_or(256); }
/// `offset`, with each stride that is a formula made long, for the same purpose.
ir::IndexExpr nominal(const ir::IndexExpr& offset);

/// Expressions here are over the stage's variables, and further ones that the emitter adds.
/// A copy is taken for each loop body, which then narrows it.
class Iteration {
 public:
  /// With `narrow_scalars`, a scalar index is an `i32` where that is wide enough, as vectors are.
  explicit Iteration(ir::Domain variables, bool narrow_scalars = false);

  ir::Domain& domain() { return domain_; }
  const ir::Domain& domain() const { return domain_; }

  /// A new symbol with a value, which is an integer or a vector of them, and a multiple of `grain`.
  ir::IndexExpr add_symbol(ir::Interval range, mlir::Value value, const ir::Size& grain = 1);
  /// A new symbol that counts vectors.
  ir::IndexExpr add_counter(ir::Interval range, mlir::Value value);
  void bind(unsigned symbol, mlir::Value value);
  /// From here on, `symbol` stands for `e`.
  void replace(unsigned symbol, const ir::IndexExpr& e);
  /// The same, but only once an expression has been simplified by what is known of `symbol`.
  void refine(unsigned symbol, const ir::IndexExpr& e) { refinements_.emplace_back(symbol, e); }
  /// From here on, `margin`, an expression of the stage's variables, is not negative.
  void assume(const ir::IndexExpr& margin) { domain_.assume_non_negative(in_loops(margin)); }
  /// From here on, each of `margins` has one sign in all the lanes of a vector. They must be
  /// linear, be written as `in_loops` gives them, and outlive every copy of this iteration.
  void assume_lanes_agree(llvm::ArrayRef<ir::IndexExpr> margins) { agreed_ = margins; }
  /// Makes each lane a position of its own: `count` steps of `variable` from `first`, each with
  /// every position of the constant loops `inner`. A register holds `register_lanes`. Among the
  /// lanes, the first `planar` of `inner` vary more slowly than `variable`, and the rest faster.
  void vectorize(unsigned variable, const ir::IndexExpr& first, std::int64_t count,
                 llvm::ArrayRef<Loop> inner, std::int64_t register_lanes, std::size_t planar = 0);
  /// Moves the last register back over the one before, until none of its lanes is spare. There must
  /// be no `inner` loops.
  void overlap_last_register();
  /// Keeps only `count` lanes, from `first` on. There must be no mask at run time.
  void keep_lanes(std::int64_t first, std::int64_t count);
  /// Switches lanes off at run time.
  void set_mask(mlir::Value mask) { mask_ = mask; }

  /// Whether `vectorize` has been called, even for a last vector of one lane.
  bool is_vectorized() const { return !lanes_.empty(); }
  /// The width of vectors here, or 1 in scalar code. Lanes from `active()` on repeat the last
  /// position.
  std::int64_t width() const { return width_; }
  std::int64_t active() const { return active_; }
  /// Whether `refine` has been called, as it is inside the loop of one period.
  bool is_refined() const { return !refinements_.empty(); }
  /// About how many positions the vectorised variable has, in all tiles.
  double loop_length() const {
    return domain_.range(ir::IndexExpr::variable(vectorized_)).size().estimate();
  }
  /// The lanes that are on at run time, or null for all.
  mlir::Value run_time_mask() const { return mask_; }
  /// The lanes that are both active and on, or null for all.
  mlir::Value mask(LaneBuilder& builder) const;

  /// An expression of the stage's variables, as one of the loops' symbols.
  ir::IndexExpr in_loops(const ir::IndexExpr& e) const;
  /// As `in_loops`, but with the vectorised variable taken apart into a scalar and a lane.
  ir::IndexExpr in_lanes(const ir::IndexExpr& e) const;

  /// The terms of `e` that are multiples of counters.
  ir::IndexExpr counted_part(const ir::IndexExpr& e) const;
  /// Whether `e` can be computed here, as a scalar.
  bool is_uniform(const ir::IndexExpr& e) const;
  /// The constant of `e` and those of its terms that are uniform.
  ir::IndexExpr uniform_part(const ir::IndexExpr& e) const;
  std::optional<LanePattern> pattern(const ir::IndexExpr& e) const;
  /// `e` taken apart at a clamp that takes effect in all lanes or in none, if it has one.
  std::optional<Bend> agreed_bend(const ir::IndexExpr& e) const;
  /// Whether both bounds of `loop` are always multiples of `factor`.
  bool is_aligned(const Loop& loop, const ir::Size& factor) const {
    return is_multiple(loop.begin, factor) && is_multiple(loop.end, factor);
  }
  /// Whether `e` has a known value in each lane.
  bool is_lane_constant(const ir::IndexExpr& e) const;

  /// Computes `e`, as a scalar if it is uniform and else as a vector, of `i32` where that is wide
  /// enough.
  mlir::Value emit(LaneBuilder& builder, const ir::IndexExpr& e) const;
  /// Tests that every expression in `condition`, over the stage's variables, is at least 0. Returns
  /// null if that always holds.
  mlir::Value emit_condition(LaneBuilder& builder, llvm::ArrayRef<ir::IndexExpr> condition) const;

 private:
  struct LaneSymbol {
    unsigned symbol;
    Offsets values;
  };

  bool is_multiple(const ir::IndexExpr& e, const ir::Size& factor) const;
  bool lanes_agree_on(const ir::IndexExpr& margin) const;
  /// Fixes which lanes each clamp in `whole` takes effect in. A vector at the end of an axis then
  /// has a pattern, whatever the length of the axis.
  ir::IndexExpr with_known_lanes(const ir::IndexExpr& whole) const;
  Offsets in_each_lane(const ir::IndexExpr& e, std::int64_t lanes) const;
  /// Tests `e >= 0` with a comparison of bytes, which suits code whose lanes are bytes. Null if
  /// they are wider, or if `e` differs too much between them.
  mlir::Value compare_as_bytes(LaneBuilder& builder, const ir::IndexExpr& e) const;
  mlir::Value emit_sum(LaneBuilder& builder, const ir::IndexExpr& e, unsigned bits) const;
  mlir::Value emit_division(LaneBuilder& builder, const ir::IndexExpr& atom, unsigned bits) const;
  mlir::Value emit_atom(LaneBuilder& builder, const ir::IndexExpr& atom, unsigned bits) const;

  ir::Domain domain_;
  /// What each of the stage's variables stands for.
  ir::Coordinates variables_;
  llvm::SmallVector<std::pair<unsigned, ir::IndexExpr>, 0> refinements_;
  bool narrow_scalars_;
  /// The value of each symbol. It is null for a lane, and for a loop that has not been entered.
  llvm::SmallVector<mlir::Value, 16> values_;

  /// The symbols that are known to be multiples of more than 1.
  llvm::SmallVector<std::pair<ir::IndexExpr, ir::Size>, 0> grains_;
  llvm::SmallVector<ir::IndexExpr, 2> counters_;
  llvm::ArrayRef<ir::IndexExpr> agreed_;

  unsigned vectorized_ = 0;
  ir::IndexExpr scalar_plus_lane_;
  llvm::SmallVector<LaneSymbol, 2> lanes_;
  std::int64_t width_ = 1;
  std::int64_t active_ = 1;
  std::int64_t register_lanes_ = 1;
  mlir::Value mask_;
};

/// If `atom` is a clamp or a reflection, the expression that is negative where it takes effect.
std::optional<ir::IndexExpr> margin_of(const ir::IndexExpr& atom);

/// `e`, taken apart at `atom`, which must have a margin.
Bend bend_at(const ir::IndexExpr& e, const ir::IndexExpr& atom);

/// Narrows `loop` to where `margin` is not negative, and has `iteration` assume so. Does nothing,
/// and returns false, unless `margin` is a multiple of the loop's variable plus something uniform.
bool narrow(Loop& loop, Iteration& iteration, const ir::IndexExpr& margin);

}  // namespace braze::codegen
