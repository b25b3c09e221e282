#include "passes/lower/arrange_product.h"

#include "ir/analysis/memory.h"
#include "ir/dialect/tensors.h"
#include "passes/maps.h"

namespace braze::passes {
namespace {

using ir::IndexExpr;
using ir::Size;

/// An operand that is read no more often than this is bound by memory, and not by arithmetic.
constexpr std::int64_t most_streamed_reuse = 8;
/// Its terms go in short blocks if they lie at least this far apart. The hardware then has only one
/// block's rows to follow.
constexpr std::int64_t far_bytes = 1024;
constexpr std::int64_t streamed_block = 16;
/// A sum of more terms is cut into blocks, which threads can share and scratch can hold, unless it
/// has enough rows or columns to share out.
constexpr std::int64_t longest_sum = 1 << 16;
constexpr std::int64_t long_block = 512;
constexpr std::int64_t most_split_reuse = 128;
/// With lanes along the terms, each lane takes this many terms of such a block.
constexpr std::int64_t long_block_in_lanes = 128;
/// Filling up the last block takes a copy of the operands. With this many blocks, the last is a
/// product of its own instead.
constexpr std::int64_t many_blocks = 16;
/// Rows of a plane that fill this many registers waste few lanes. They are not joined if a later
/// operation may want them apart.
constexpr std::int64_t long_row_registers = 4;
/// The search for an output ends after this many operations.
constexpr int longest_search = 16;

/// How far apart in the memory of its origin one step of `variable` takes `factor`. It goes by
/// values, since a map may be written in several ways.
Size stride_along(const Product& p, const Factor& factor, unsigned variable) {
  const auto offset_at = [&](const Size& step) {
    ir::Coordinates position(p.extents().size());
    position[variable] = step;
    const auto [tensor, at] =
        origin_of(factor.tensor, ir::compose(factor.map, position), Past::arithmetic);
    return (tensor.getDefiningOp<ir::InputOp>() ? ir::memory_offset(tensor, at)
                                                : ir::linearize(at, ir::shape_of(tensor)))
        .constant_term();
  };
  return offset_at(1) - offset_at(0);
}

bool is_reshape(mlir::Operation* op) {
  auto view = llvm::dyn_cast<ir::ReindexOp>(op);
  if (!view) return false;
  const ir::Sizes shape = ir::shape_of(view);
  const IndexExpr moved = ir::linearize(view.getMap(), ir::shape_of(view.getSource())) -
                          ir::linearize(ir::identity_coordinates(shape.size()), shape);
  return ir::Domain(shape).simplify(moved) == 0;
}

class Arranger {
 public:
  Arranger(ir::TensorBuilder& builder, Product product, const Constants& constants,
           const Registers& registers, bool is_final)
      : builder_(builder),
        p_(std::move(product)),
        registers_(registers),
        is_final_(is_final),
        lanes_(registers.bytes / ir::element_bytes(p_.a.tensor.getType())) {
    if (constants.contains(p_.a.tensor) && !constants.contains(p_.b.tensor)) std::swap(p_.a, p_.b);
    has_weights_ = constants.contains(p_.b.tensor);
  }

  Arrangement arrange() {
    const bool can_split = p_.can_cut_terms();
    const bool is_long = can_split && is_long_sum();
    std::int64_t ways = 1;
    std::int64_t block = 1;
    if (can_split && has_lanes_along_terms() &&
        ir::element_count(p_.summed) > most_unpacked_terms) {
      if (!has_weights_ && p_.reuse(p_.a) > p_.reuse(p_.b)) std::swap(p_.a, p_.b);
      ways = ways_beside(p_.a);
      if (is_long) block = long_block_in_lanes;
    } else {
      choose_columns();
      block = is_long ? long_block : can_split && streams_far_rows() ? streamed_block : 1;
    }
    const std::optional<Product> rest = take_rest(ways * block);

    llvm::SmallVector<std::int64_t, 2> partial;
    if (ways > 1) {
      column_ = p_.shape.size();
      partial.push_back(*column_);
      split_terms(ways, /*keeps_blocks=*/false);
    }
    if (block > 1) {
      partial.insert(partial.begin(), 0);
      if (column_) ++*column_;
      split_terms(block, /*keeps_blocks=*/true);
    }
    const std::optional<unsigned> filters = ways > 1 ? filter_axis(p_.a) : std::nullopt;
    if (filters) put_side_by_side(*filters);
    return {p_, column_, filters, partial, rest};
  }

 private:
  /// The last kept axis that picks a filter for `streamed`, and so moves only the other operand.
  std::optional<unsigned> filter_axis(const Factor& streamed) const {
    for (const unsigned axis : llvm::reverse(llvm::seq(p_.shape.size()))) {
      if (!uses(streamed, axis) && (is_column(p_.a, axis) || is_column(p_.b, axis))) return axis;
    }
    return std::nullopt;
  }

  /// The lanes along the terms. Several filters fill a panel together, and share its loads.
  std::int64_t ways_beside(const Factor& streamed) const {
    return filter_axis(streamed) ? lanes_ : registers_in_a_panel * lanes_;
  }

  /// Has the column run through all the filters along `axis`.
  void put_side_by_side(unsigned axis) {
    const IndexExpr column = IndexExpr::variable(*column_);
    const auto lane = llvm::find(p_.b.map, column) - p_.b.map.begin();
    const auto filter = llvm::find(p_.b.map, IndexExpr::variable(axis)) - p_.b.map.begin();
    ir::Extents shape(ir::shape_of(p_.b.tensor));
    ir::Coordinates source = ir::identity_coordinates(shape.size());
    source[filter] = floor_div(source[lane], lanes_);
    source[lane] = mod(source[lane], lanes_);
    shape[filter] = 1;
    shape[lane] = p_.shape[*column_] *= std::exchange(p_.shape[axis], 1);
    p_.b.tensor = builder_.reindex(p_.b.tensor, shape, source);
    p_.b.map[filter] = 0;
    *llvm::find(p_.a.map, column) = mod(column, lanes_);
  }

  /// An operand that is hardly reused is not worth transposing, if its terms are side by side.
  bool has_lanes_along_terms() const {
    if (has_weights_ && p_.has_windows(p_.a)) return has_only_channels_to_fill_lanes();
    const auto streams = [&](const Factor& factor) {
      return !p_.has_windows(factor) &&
             p_.reuse(factor) * ways_beside(factor) <= p_.summed.back() &&
             p_.reuse(factor) <= most_streamed_reuse;
    };
    if (is_long_product_of_odd_width()) return true;
    if (has_weights_) return has_too_few_filters() && streams(p_.a) && !has_few_filters_on_planes();
    return llvm::any_of(std::array{p_.a, p_.b}, [&](const Factor& factor) {
      return streams(factor) &&
             (!has_columns(factor) || stride_along(p_, factor, p_.last_term()) == 1);
    });
  }

  /// Whether the columns of a matrix `b` would leave a third of the lanes spare, while the rows of
  /// `a` are many whole registers.
  bool is_long_product_of_odd_width() const {
    const auto is_shared = [&](unsigned axis) { return uses(p_.a, axis) && uses(p_.b, axis); };
    if (p_.summed.size() > 1 || llvm::any_of(llvm::seq(p_.shape.size()), is_shared) ||
        !has_terms_innermost(p_.a) || !filter_axis(p_.a))
      return false;
    const Size columns = p_.reuse(p_.a);
    const Size& terms = p_.summed.back();
    return terms >= 2 * many_blocks * lanes_ && 3 * columns <= 4 * lanes_ && 2 * columns > lanes_ &&
           (3 * columns <= 2 * lanes_ || columns > lanes_) && mod(terms, lanes_) == 0 &&
           (has_weights_ || p_.reuse(p_.b) >= most_split_reuse);
  }

  /// Whether a convolution's filters and its rows of windows would each leave many lanes spare.
  bool has_only_channels_to_fill_lanes() const {
    const auto is_wasteful = [&](const Size& extent) {
      return 4 * extent <= 3 * lanes_ || (extent > lanes_ && 2 * extent <= 3 * lanes_);
    };
    const Size& channels = p_.summed.back();
    if (channels < 2 * lanes_ || 2 * p_.reuse(p_.a) > lanes_) return false;
    return llvm::all_of(llvm::seq(p_.shape.size()), [&](unsigned axis) {
      return !is_window_column(p_.a, p_.b, axis) || is_wasteful(p_.shape[axis]);
    });
  }

  /// This decides the order of the terms, and so goes by axes: strides change with the rows'
  /// number.
  bool has_terms_innermost(const Factor& factor) const {
    const ir::Coordinates at = origin_of(factor.tensor, factor.map, Past::views).at;
    return !at.empty() && at.back().depends_on(p_.last_term());
  }

  bool has_too_few_filters() const {
    if (!has_columns(p_.b)) return true;
    if (!has_terms_innermost(p_.a) || 2 * p_.reuse(p_.a) > lanes_) return false;
    // With more than a few filters, the gain would not pay for filling up the last block.
    const std::int64_t width = ways_beside(p_.a);
    return 4 * p_.reuse(p_.a) <= lanes_ || p_.summed.back() >= many_blocks * width ||
           mod(p_.summed.back(), width) == 0;
  }

  bool is_long_sum() const {
    return p_.summed.back() > longest_sum && p_.reuse(p_.a) <= most_split_reuse &&
           (has_weights_ || p_.reuse(p_.b) <= most_split_reuse);
  }

  bool streams_far_rows() const {
    if (has_weights_ || !column_ || uses(p_.a, *column_) || p_.summed.size() > 1) return false;
    const std::int64_t element = ir::element_bytes(p_.b.tensor.getType());
    return stride_along(p_, p_.b, p_.last_term()) * element >= far_bytes &&
           p_.reuse(p_.b) <= most_streamed_reuse && p_.summed.back() > 2 * streamed_block;
  }

  /// Leaves only whole blocks of `length` terms, if there are many. The terms after them are filled
  /// up to one more block, whatever their number, so that their order does not depend on it.
  std::optional<Product> take_rest(std::int64_t length) {
    const Size terms = p_.summed.back();
    if (always_divides(length, terms) || terms < many_blocks * length) return std::nullopt;
    Product rest = p_;
    p_.summed.back() = floor_div(terms, length) * length;
    rest.summed.back() = length;
    for (Factor* factor : {&rest.a, &rest.b}) {
      const unsigned axis = p_.term_axis(*factor);
      factor->tensor =
          builder_.reindex_axis(first_terms(*factor, terms), axis, length,
                                IndexExpr::variable(axis) + p_.summed.back(), zero_like(*factor));
    }
    return rest;
  }

  /// The sum may not cover the whole axis of `factor`, and what lies beyond it must not count.
  mlir::Value first_terms(const Factor& factor, const Size& count) {
    const unsigned axis = p_.term_axis(factor);
    if (same(ir::shape_of(factor.tensor)[axis], count)) return factor.tensor;
    return builder_.reindex_axis(factor.tensor, axis, count, IndexExpr::variable(axis));
  }

  /// Cuts the last summed axis into blocks, and fills up the last with zeros. Either the blocks
  /// become the first kept axis, or the places in a block become the last.
  void split_terms(std::int64_t length, bool keeps_blocks) {
    const unsigned kept = keeps_blocks ? 0 : p_.shape.size();
    ir::Coordinates renamed = ir::identity_coordinates(p_.last_term() + 2);
    renamed.erase(renamed.begin() + kept);
    const Size blocks = ceil_div(p_.summed.back(), length);
    for (Factor* factor : {&p_.a, &p_.b}) {
      const unsigned axis = p_.term_axis(*factor);
      ir::Extents shape(ir::shape_of(factor->tensor));
      ir::Coordinates map = ir::identity_coordinates(shape.size());
      map[axis] = (map[axis] * length) + IndexExpr::variable(shape.size());
      shape[axis] = blocks;
      shape.push_back(length);
      factor->tensor =
          builder_.reindex(first_terms(*factor, p_.summed.back()), shape, map, zero_like(*factor));
      factor->map = ir::compose(factor->map, renamed);
      factor->map.push_back(IndexExpr::variable(kept));
      if (keeps_blocks) std::swap(factor->map[axis], factor->map.back());
    }
    p_.shape.insert(p_.shape.begin() + kept, keeps_blocks ? blocks : length);
    p_.summed.back() = keeps_blocks ? length : blocks;
  }

  mlir::Value zero_like(const Factor& factor) { return builder_.number(0, factor.tensor); }

  /// The layout of the result follows from this choice, and the order of later sums from that. So
  /// beside weights that have columns, only an axis of windows or of an argument's planes may be
  /// chosen, and never a batch.
  void choose_columns() {
    if (has_few_filters_on_planes() || goes_from_planes_to_planes()) {
      const auto axes = axes_of_planes();
      if (axes.size() > 1) join(axes);
      column_ = axes.front();
      std::swap(p_.a, p_.b);
      return;
    }
    const auto merit = [&](const Factor& own, const Factor& other, unsigned axis) {
      // Half a register of lanes is wasted sooner than the other operand is transposed.
      const bool is_matrix = !p_.has_windows(other) && !p_.has_windows(own) && !uses(other, axis);
      const std::int64_t enough = is_matrix && &own == &p_.b ? (lanes_ / 2) + 1 : lanes_;
      return std::tuple(p_.shape[axis] >= enough, is_plain(own, axis), !uses(other, axis),
                        &own == &p_.b, axis);
    };
    std::optional<decltype(merit(p_.a, p_.b, 0))> best;
    for (const auto [own, other] : {std::pair(&p_.a, &p_.b), std::pair(&p_.b, &p_.a)}) {
      const bool yields =
          own == &p_.a && has_weights_ && (has_columns(p_.b) || p_.has_windows(p_.a));
      for (const unsigned axis : llvm::seq(p_.shape.size())) {
        if ((!yields && is_column(*own, axis)) || is_window_column(*own, *other, axis))
          best = std::max(best, std::optional(merit(*own, *other, axis)));
      }
    }
    if (!best) return;
    const auto& [fills_lanes, has_panels, is_own, is_in_b, axis] = *best;
    column_ = axis;
    // Rows share the packed operand or, beside windows, the other one.
    if (!is_in_b) std::swap(p_.a, p_.b);
    if (!has_panels && !should_share_windows()) std::swap(p_.a, p_.b);
  }

  /// Whether this is a convolution of one tap, of an argument.
  bool mixes_channels_of_an_argument(Past past) const {
    return has_weights_ && p_.summed.size() > 1 && !p_.has_windows(p_.a) &&
           origin_of(p_.a.tensor, p_.a.map, past).tensor.getDefiningOp<ir::InputOp>();
  }

  /// Filters that fill a panel are worth transposing the planes for, since later layers want that.
  bool has_few_filters_on_planes() const {
    return mixes_channels_of_an_argument(Past::views) &&
           p_.reuse(p_.a) < registers_in_a_panel * lanes_ && !axes_of_planes().empty();
  }

  /// Where the result would have to be transposed back, long planes are better for any filters.
  bool goes_from_planes_to_planes() const {
    if (!is_final_ || !mixes_channels_of_an_argument(Past::arithmetic)) return false;
    Size length = 1;
    for (const unsigned axis : axes_of_planes()) length *= p_.shape[axis];
    // The spare lanes of the last panel must cost less than the transposes that are saved.
    return length >= 2 * long_row_registers * lanes_ && length >= 2 * p_.summed.back();
  }

  /// If `a` has a plane for each channel, the axes that the lanes can run along. The innermost is
  /// first.
  llvm::SmallVector<unsigned, 3> axes_of_planes() const {
    llvm::SmallVector<unsigned, 3> axes;
    Size length = 1;
    for (const unsigned axis : llvm::reverse(llvm::seq(p_.shape.size()))) {
      // The first axis is the batch.
      if (axis == 0 || p_.shape[axis] == 1) continue;
      if (uses(p_.a, axis) && !uses(p_.b, axis) && is_plain(p_.a, axis) &&
          stride_along(p_, p_.a, axis) == length) {
        axes.push_back(axis);
        length *= p_.shape[axis];
        if (!is_final_ && length >= long_row_registers * lanes_) break;
      } else if (!axes.empty()) {
        break;
      }
    }
    if (length < lanes_) return {};
    return axes;
  }

  /// Has the first of `axes`, which only `a` uses, run through the positions of all.
  void join(llvm::ArrayRef<unsigned> axes) {
    const auto place_of = [&](unsigned axis) {
      return llvm::find(p_.a.map, IndexExpr::variable(axis)) - p_.a.map.begin();
    };
    ir::Extents shape(ir::shape_of(p_.a.tensor));
    ir::Coordinates source = ir::identity_coordinates(shape.size());
    const auto joined = place_of(axes.front());
    Size length = 1;
    for (const unsigned axis : axes) {
      const auto place = place_of(axis);
      source[place] = floor_div(IndexExpr::variable(joined), length);
      if (axis != axes.back()) source[place] = mod(source[place], p_.shape[axis]);
      length *= std::exchange(p_.shape[axis], 1);
      shape[place] = 1;
      if (place != joined) p_.a.map[place] = 0;
    }
    p_.shape[axes.front()] = shape[joined] = length;
    p_.a.tensor = builder_.reindex(p_.a.tensor, shape, source);
  }

  /// Where a register is as wide as a cache line, nearly every load of windows straddles two.
  /// Filters then share each load from `b`, if there are several.
  bool should_share_windows() const { return registers_.fill_a_line && p_.reuse(p_.b) > 1; }

  bool is_column(const Factor& factor, unsigned axis) const {
    return uses(factor, axis) && is_plain(p_.a, axis) && is_plain(p_.b, axis) && p_.shape[axis] > 1;
  }
  bool has_columns(const Factor& factor) const {
    return llvm::any_of(llvm::seq(p_.shape.size()),
                        [&](unsigned axis) { return is_column(factor, axis); });
  }
  /// Whether the lanes could be neighbouring windows, as a filter with few channels needs.
  bool is_window_column(const Factor& own, const Factor& other, unsigned axis) const {
    const auto moves = [&](const IndexExpr& e) { return e.depends_on(axis); };
    const auto is_wide = [&](unsigned kept) {
      return is_column(other, kept) && p_.shape[kept] >= lanes_;
    };
    return p_.slides(own, axis) && !uses(other, axis) && llvm::count_if(own.map, moves) == 1 &&
           llvm::none_of(llvm::seq(p_.shape.size()), is_wide) && p_.shape[axis] >= lanes_;
  }

  ir::TensorBuilder& builder_;
  Product p_;
  const Registers& registers_;
  bool is_final_;
  std::int64_t lanes_;
  /// Whether `b` is constant. If only one operand is, it starts as `b`.
  bool has_weights_ = false;
  std::optional<unsigned> column_;
};

}  // namespace

bool is_final(mlir::Value tensor) {
  for (int depth = 0; depth < longest_search && tensor.hasOneUse(); ++depth) {
    mlir::Operation* user = *tensor.user_begin();
    if (llvm::isa<ir::OutputOp>(user)) return true;
    if (!llvm::isa<ir::Elementwise>(user) && !is_reshape(user)) break;
    tensor = user->getResult(0);
  }
  return false;
}

Arrangement arrange(ir::TensorBuilder& builder, Product product, const Constants& constants,
                    const Registers& registers, bool is_final) {
  return Arranger(builder, std::move(product), constants, registers, is_final).arrange();
}

}  // namespace braze::passes
