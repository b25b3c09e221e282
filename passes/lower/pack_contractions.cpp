// Arranges each contraction for tiles of registers. One axis of its result, the columns, is cut
// into panels that fill the lanes. Each operand is stored in the order in which it is read, with
// the lanes of a panel side by side.
//
//   %y = braze.contract                %p = braze.reindex %w [d1, d0 * 16 + d2]
//       %x [d0, d2],             =>    %0 = braze.contract %x [d0, d3], %p [d1, d3, d2] over [64]
//       %w [d2, d1] over [64]          %y = braze.reindex %0 [d0, d1 floordiv 16, d1 mod 16]
//
// Packed weights are hoisted later, and stay as narrow as they are exact. An argument is read where
// it lies, if that is as quick. Any other operand becomes a stage, where its producers run. A
// window stays in the contraction's map, so a convolution stores its input only once.
//
// A few terms become elementwise multiply-adds. A GPU has pack_for_blocks.h instead. What suits
// neither, such as a matrix of long integers times a vector, becomes a sum of products. Expects no
// empty tensors.

#include "ir/analysis/memory.h"
#include "ir/dialect/tensors.h"
#include "passes/cost_model.h"
#include "passes/graph_pass.h"
#include "passes/lower/arrange_product.h"
#include "passes/lower/pack_for_blocks.h"
#include "passes/lower/short_integers.h"
#include "passes/passes.h"
#include "passes/weights/compressed_weights.h"
#include "passes/weights/weight_facts.h"

namespace braze::passes {
namespace {

using ir::IndexExpr;
using ir::Size;
using mlir::Value;

/// A panel of an argument is read where it lies if few rows share it, or if its terms are this
/// close together.
constexpr std::int64_t most_unpacked_reuse = 12;
constexpr std::int64_t near_bytes = 256;
/// Where more rows share near terms, a copy whose panels are aligned still pays.
constexpr std::int64_t most_overlapped_reuse = 96;
/// Neighbouring windows share the loads of a row of up to this many taps.
constexpr std::int64_t most_shared_taps = 7;
/// The share that a product takes longer in panels of one register than in wide ones.
constexpr double cost_of_one_register = 0.3;

Value as_sum(ir::TensorBuilder& builder, const Product& p) {
  return builder.reduce(
      ir::Combiner::sum, builder.contract(p.a, p.b, p.extents(), {}),
      llvm::to_vector(llvm::seq<std::int64_t>(p.shape.size(), p.last_term() + 1)));
}

/// Adds the terms in the order that a tile of registers would.
Value as_multiply_adds(ir::TensorBuilder& builder, const Product& p) {
  Value sum = builder.number(0, p.a.tensor);
  for (const std::int64_t term : llvm::seq(ir::element_count(p.summed).fixed())) {
    ir::Coordinates at = ir::identity_coordinates(p.shape.size());
    at.append(ir::delinearize(term, p.summed));
    const auto read = [&](const Factor& factor) {
      return builder.reindex(factor.tensor, p.shape, ir::compose(factor.map, at));
    };
    sum = builder.apply<ir::FmaOp>(read(p.a), read(p.b), sum);
  }
  return sum;
}

/// Integers add in any order, so a plain sum does as well unless rows and columns share their
/// loads.
bool integers_gain_from_tiles(const Product& p) {
  return ir::element_bytes(p.a.tensor.getType()) >= 4 && p.reuse(p.a).example() > 1 &&
         p.reuse(p.b).example() > 1 && ir::element_count(p.summed).example() > most_unpacked_terms;
}

/// Whether each lane reads windows of its own, as in a depthwise convolution.
bool has_windows_in_lanes(const Product& p, unsigned column) {
  return uses(p.a, column) && is_plain(p.a, column) && uses(p.b, column) && p.has_windows(p.a);
}

/// A wider panel loads each element of a row less often, but lanes past the last column are wasted.
std::int64_t registers_for(const Product& p, unsigned column, std::int64_t lanes,
                           std::int64_t available) {
  const Size& columns = p.shape[column];
  if (columns <= lanes || has_windows_in_lanes(p, column)) return 1;
  if (!columns.is_constant()) return registers_in_a_panel;
  // Users divide by the width of a panel to find a column, so only a lone panel has an odd number.
  const std::int64_t lone = ceil_div(columns, lanes).fixed();
  // Sixteen registers hold only two rows of five, and fewer rows are better served in place.
  const bool suits_five = available > 16 || p.reuse(p.b).example() > most_overlapped_reuse;
  if (lone == 3 || (lone == 5 && suits_five)) return lone;
  const auto cost = [&](std::int64_t registers) {
    return static_cast<double>(llvm::alignTo(columns.example(), registers * lanes)) *
           (1 + (cost_of_one_register / static_cast<double>(registers * registers)));
  };
  return available > 16 && cost(4) < cost(2) ? 4 : 2;
}

class Packer {
 public:
  Packer(ir::TensorBuilder& builder, const Arrangement& arrangement, std::int64_t lanes,
         std::int64_t registers)
      : builder_(builder), p_(arrangement.product), column_(arrangement.column), lanes_(lanes) {
    const Size columns = column_ ? p_.shape[*column_] : 1;
    if (column_) width_ = lanes * registers_for(p_, *column_, lanes, registers);
    panels_ = ceil_div(columns, width_);

    // The new variables are the other kept axes, the panel, the lane, and the summed axes.
    for (const auto [axis, extent] : llvm::enumerate(p_.shape)) {
      const bool stays = axis != column_ && !extent.is(1);
      renamed_.push_back(stays ? IndexExpr::variable(packed_.shape.size()) : 0);
      if (!stays) continue;
      packed_.shape.push_back(extent);
      back_.push_back(IndexExpr::variable(axis));
    }
    panel_ = IndexExpr::variable(packed_.shape.size());
    lane_ = IndexExpr::variable(packed_.shape.size() + 1);
    if (column_) renamed_[*column_] = (panel_ * width_) + lane_;
    packed_.shape.append({panels_, width_});
    packed_.summed = p_.summed;
    llvm::append_range(renamed_, ir::identity_coordinates(p_.summed.size(), packed_.shape.size()));
    const bool has_windows_along_lanes = column_ && p_.slides(p_.a, *column_);
    if (has_windows_along_lanes ||
        (column_ && columns <= lanes && registers > 16 && !has_lanes(p_.a)))
      take_taps_last();
    const IndexExpr column = column_ ? IndexExpr::variable(*column_) : 0;
    back_.append({floor_div(column, width_), mod(column, width_)});
    if (column_) try_overlapping_panels(column);
  }

  /// `weights` is the type to store `b` in, if it is constant. Otherwise it is null. Each element
  /// of the operands holds `terms`. `all_signed` is as in `braze.contract`.
  Value pack(mlir::Type weights, int terms, bool all_signed = false) {
    const mlir::Type element = ir::element_of(p_.a.tensor);
    const Factor a = where_it_lies(stored(p_.a));
    Factor b = overlapping_ ? *overlapping_ : stored(p_.b);
    if (weights && has_lanes(p_.b)) {
      auto panels = b.tensor.getDefiningOp<ir::ReindexOp>();
      const Value expanded =
          panels && is_plain(p_.b, *column_) ? expand_in_each_call(builder_, panels) : nullptr;
      b.tensor = expanded ? expanded : builder_.cast(b.tensor, weights);
    }
    b = where_it_lies(b);
    const Value result = ir::ContractOp::create(
        builder_, ir::tensor_type(packed_.shape, element), a.tensor, a.map, b.tensor, b.map,
        packed_.summed, terms > 1 ? builder_.getI64IntegerAttr(terms) : nullptr, all_signed);
    return builder_.reindex(result, p_.shape, back_);
  }

 private:
  bool has_lanes(const Factor& factor) const { return column_ && uses(factor, *column_); }

  /// The last panel of an argument can be read where it lies if it ends at the last column.
  void try_overlapping_panels(const IndexExpr& column) {
    const Size& columns = p_.shape[*column_];
    if (!columns.is_constant() || panels_.is(1) || always_divides(width_, columns) ||
        has_lanes(p_.a) || p_.has_windows(p_.b))
      return;
    const Factor argument = through_reshapes(p_.b, ir::Domain(p_.extents()));
    ir::Coordinates renamed = renamed_;
    renamed[*column_] = min(panel_ * width_, IndexExpr(columns - width_)) + lane_;
    const Factor read{argument.tensor, ir::compose(argument.map, renamed)};
    if (packed_.reuse(read).example() > most_overlapped_reuse ||
        !is_quick_in_place(read, ir::Domain(packed_.extents())))
      return;
    overlapping_ = read;
    const Size last = (panels_ - 1) * width_;
    back_.back() = back_.back() + (ir::clamp(column - last + 1, 0, 1) * (last + width_ - columns));
  }

  /// A panel of one register would load an element for each product. With a row of taps innermost,
  /// neighbouring windows share those loads. Where the windows are the lanes, they share cache
  /// lines.
  void take_taps_last() {
    if (p_.summed.size() < 2) return;
    const unsigned tap = p_.last_term() - 1;
    const auto is_window = [&](const IndexExpr& e) {
      const IndexExpr start = e - IndexExpr::variable(tap);
      return start.kind() == IndexExpr::Kind::variable ||
             (start.depends_on(*column_) && !start.depends_on(tap));
    };
    const Size& taps = p_.summed.end()[-2];
    if (llvm::none_of(p_.a.map, is_window) || taps > most_shared_taps) return;
    std::swap(renamed_[tap], renamed_[tap + 1]);
    std::swap(packed_.summed.end()[-2], packed_.summed.back());
    has_taps_last_ = true;
  }

  /// The tensor of `factor`, with the axes that later variables move along further inside.
  Factor stored(const Factor& factor) {
    const ir::Sizes from = ir::shape_of(factor.tensor);
    const auto last_variable = [&](std::size_t axis) {
      std::size_t end = renamed_.size();
      while (end > 0 && !factor.map[axis].depends_on(end - 1)) --end;
      // Windows keep their channels innermost.
      if (has_taps_last_ && !p_.has_windows(factor) && end == p_.last_term()) end += 2;
      return std::pair(end, axis);
    };
    auto order = llvm::to_vector(llvm::seq(from.size()));
    std::ranges::sort(order, {}, last_variable);

    ir::Extents shape;
    ir::Coordinates source(from.size());
    ir::Coordinates map;
    const auto add_axis = [&](const Size& extent, const IndexExpr& at) {
      shape.push_back(extent);
      map.push_back(at);
      return IndexExpr::variable(shape.size() - 1);
    };
    // Windows keep their channels together, so that the stage that stores them has long rows.
    const bool has_panels =
        has_lanes(factor) && is_plain(factor, *column_) && !p_.has_windows(factor);
    const IndexExpr panel = has_panels ? add_axis(panels_, panel_) : 0;
    std::optional<std::size_t> column_axis;
    for (const std::size_t axis : order) {
      if (column_ && factor.map[axis].depends_on(*column_)) {
        column_axis = axis;
      } else if (!from[axis].is(1)) {
        source[axis] = add_axis(from[axis], factor.map[axis].substitute(renamed_));
      }
    }
    // Lanes past the last column repeat the last element.
    if (has_panels) {
      source[*column_axis] = (panel * width_) + add_axis(width_, lane_);
    } else if (column_axis) {
      const ir::Domain domain(packed_.extents());
      const IndexExpr at = domain.simplify(factor.map[*column_axis].substitute(renamed_));
      const Size reach = domain.range(at).hi + 1;
      source[*column_axis] = add_axis(max(reach, 1), at);
    }
    return {builder_.reindex(factor.tensor, shape, source), map};
  }

  /// `packed` as a read of the argument that it is a view of, if a copy would gain nothing.
  Factor where_it_lies(const Factor& packed) const {
    const bool has_lanes = uses(packed, lane_.id());
    // A contraction clamps what it reads, so the spare lanes of a lone panel need no copy either.
    ir::Extents extents = packed_.extents();
    if (has_lanes && panels_.is(1) && !packed_.has_windows(packed) && is_hardly_reused(packed))
      extents[lane_.id()] = p_.shape[*column_];
    const ir::Domain domain(extents);
    Factor read = through_reshapes(packed, domain);
    if (auto widening = read.tensor.getDefiningOp<ir::CastOp>();
        widening && has_lanes && ir::is_half(ir::element_of(widening.getX())) &&
        ir::element_of(widening).isF32())
      read.tensor = widening.getX();
    return is_quick_in_place(read, domain) ? read : packed;
  }

  bool is_hardly_reused(const Factor& read) const {
    return packed_.reuse(read).example() <= most_unpacked_reuse;
  }

  bool is_quick_in_place(const Factor& read, const ir::Domain& domain) const {
    if (!read.tensor.getDefiningOp<ir::InputOp>()) return false;
    const IndexExpr offset = domain.simplify(ir::memory_offset(read.tensor, read.map));
    const Size step = offset.coefficient(IndexExpr::variable(packed_.last_term()));
    const auto is_linear = [&](const IndexExpr::Term& term) {
      return term.atom.kind() == IndexExpr::Kind::variable || term.atom == mod(lane_, lanes_) ||
             all_variables(term.atom, [&](unsigned variable) { return variable == panel_.id(); });
    };
    if (!llvm::all_of(offset.terms(), is_linear)) return false;
    if (!uses(read, lane_.id())) return step.is(1);
    return (offset.coefficient(lane_).is(1) || offset.coefficient(mod(lane_, lanes_)).is(1)) &&
           (is_hardly_reused(read) ||
            std::abs(step.example()) * ir::element_bytes(read.tensor.getType()) <= near_bytes);
  }

  ir::TensorBuilder& builder_;
  const Product& p_;
  std::optional<unsigned> column_;
  std::int64_t lanes_;
  std::int64_t width_ = 1;
  Size panels_;
  /// Whether the last two summed axes have changed places.
  bool has_taps_last_ = false;

  /// How `b` is read, if its last panel overlaps the one before.
  std::optional<Factor> overlapping_;

  /// Only its extents are set.
  Product packed_;
  IndexExpr panel_;
  IndexExpr lane_;
  /// What each of the old variables becomes.
  ir::Coordinates renamed_;
  /// Where each result is found in the packed one.
  ir::Coordinates back_;
};

/// Gives the filters that lie side by side in `sums` their own axis again.
Value take_apart(ir::TensorBuilder& builder, Value sums, const Arrangement& arrangement,
                 std::int64_t lanes) {
  const auto [filter, column] = std::pair(*arrangement.filters, *arrangement.column);
  ir::Extents shape = arrangement.product.shape;
  ir::Coordinates map = ir::identity_coordinates(shape.size());
  shape[filter] = floor_div(std::exchange(shape[column], lanes), lanes);
  map[column] = map[column] + (std::exchange(map[filter], 0) * lanes);
  return builder.reindex(sums, shape, map);
}

Value lower(ir::ContractOp op, Constants& constants, WeightFacts& facts,
            const Registers& registers) {
  ir::TensorBuilder builder(op.getLoc(), op);
  Product product = Product::of(op);
  if (registers.blocks) {
    if (const Value tiled = pack_for_blocks(builder, product, constants, *registers.blocks))
      return tiled;
  }
  const bool is_short =
      product.can_cut_terms() && short_magnitude(op.getA()) && short_magnitude(op.getB());
  if (registers.bytes == 0 || product.summed.empty() ||
      !(ir::element_of(op).isFloat() || is_short || integers_gain_from_tiles(product)))
    return as_sum(builder, product);
  // Where the number of terms may vary, each number would need its own plan. Only weights fix it
  // in every plan, so without them no later sum may see how the result lies.
  if (const Size terms = ir::element_count(product.summed);
      ir::element_of(op).isFloat() &&
      (constants.contains(op.getA()) || constants.contains(op.getB()) ||
       (terms.is_constant() && is_final(op))) &&
      terms <= most_unpacked_terms)
    return as_multiply_adds(builder, product);

  const std::int64_t lanes = registers.bytes / ir::element_bytes(op.getType());
  if (is_short && registers.multiply_bytes && has_bytes(product) && product.summed.back() > 2) {
    // The two operands may get different signs, so they must have their roles first.
    if (Arrangement bytes = arrange(builder, product, constants, registers, is_final(op));
        bytes.partial.empty()) {
      const Value excess = shift_into_bytes(builder, bytes.product, registers.only_signed_bytes);
      bytes.product = packed(builder, bytes.product, 4);
      const Value sums = Packer(builder, bytes, lanes, registers.count)
                             .pack(nullptr, 4, registers.only_signed_bytes);
      return builder.reshape(excess ? builder.apply<ir::SubOp>(sums, excess) : sums, product.shape);
    }
  }

  mlir::Operation* seen = op->getPrevNode();
  Value total;
  for (std::optional<Product> part = is_short ? packed(builder, product, 2) : product; part;) {
    while (seen->getNextNode() != op) constants.add(*(seen = seen->getNextNode()));
    const Arrangement arrangement = arrange(builder, *part, constants, registers, is_final(op));
    const Value shared = arrangement.product.b.tensor;
    Value sum = Packer(builder, arrangement, lanes, registers.count)
                    .pack(constants.contains(shared) ? facts.narrowest_type(shared) : nullptr,
                          is_short ? 2 : 1);
    if (arrangement.filters) sum = take_apart(builder, sum, arrangement, lanes);
    for (const std::int64_t axis : arrangement.partial)
      sum = builder.reduce(ir::Combiner::sum, sum, axis);
    sum = builder.reshape(sum, product.shape);
    total = total ? builder.apply<ir::AddOp>(total, sum) : sum;
    part = arrangement.rest;
  }
  return total;
}

void pack_contractions(ir::GraphOp graph, WeightFacts& facts, const Registers& registers) {
  if (graph.getOps<ir::ContractOp>().empty()) return;
  Constants constants;
  for (mlir::Operation& op : llvm::make_early_inc_range(*graph.getBody())) {
    constants.add(op);
    if (auto contract = llvm::dyn_cast<ir::ContractOp>(op))
      constants.replace(contract, lower(contract, constants, facts, registers));
  }
  erase_unused(graph);
}

}  // namespace

std::unique_ptr<mlir::Pass> create_pack_contractions(std::shared_ptr<WeightFacts> facts,
                                                     const Registers& registers) {
  return make_graph_pass("braze-pack-contractions", "Arrange contractions for tiles of registers",
                         [facts = std::move(facts), registers](ir::GraphOp graph) {
                           pack_contractions(graph, *facts, registers);
                         });
}

}  // namespace braze::passes
