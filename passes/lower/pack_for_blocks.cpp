#include "passes/lower/pack_for_blocks.h"

#include <mlir/IR/Matchers.h>

#include "ir/analysis/memory.h"
#include "ir/dialect/tensors.h"
#include "passes/lower/short_integers.h"

namespace braze::passes {
namespace {

using ir::IndexExpr;
using ir::Size;
using mlir::Value;

constexpr std::int64_t chunk_bytes = 16;
/// With fewer rows, columns or terms, most of a block's smallest tile would be idle.
constexpr std::int64_t least_side = 8;
/// These many results make 16 and 128 tiles of 64 by 64.
constexpr std::int64_t few_results = 1 << 16;
constexpr std::int64_t enough_results = 1 << 19;

/// The kept axes that both operands move along or neither does, those of `a`, and those of `b`.
struct Roles {
  explicit Roles(const Product& p) {
    for (const auto [axis, extent] : llvm::enumerate(p.shape)) {
      if (extent.is(1)) continue;
      const bool in_a = uses(p.a, axis);
      (in_a == uses(p.b, axis) ? batch : in_a ? rows : columns).push_back(axis);
    }
  }

  llvm::SmallVector<unsigned> batch, rows, columns;
};

bool is_worth_tiling(const Product& p) {
  const auto count = [&](llvm::ArrayRef<unsigned> axes) {
    return ir::element_count(
        llvm::map_to_vector(axes, [&](unsigned axis) { return p.shape[axis]; }));
  };
  const Roles roles(p);
  return p.can_cut_terms() && count(roles.rows) >= least_side &&
         count(roles.columns) >= least_side && ir::element_count(p.summed) >= least_side;
}

bool is_positive_zero(Value fill) {
  auto constant = fill.getDefiningOp<ir::ConstantOp>();
  return constant && mlir::matchPattern(constant.getValue(), mlir::m_PosZeroFloat());
}

/// The same values as half floats, if views and a cast show that they are. Otherwise null.
Value as_halves(ir::TensorBuilder& builder, Value tensor) {
  llvm::SmallVector<ir::ReindexOp> views;
  while (auto view = tensor.getDefiningOp<ir::ReindexOp>()) {
    if (view.getFill() && !is_positive_zero(view.getFill())) return nullptr;
    views.push_back(view);
    tensor = view.getSource();
  }
  auto cast = tensor.getDefiningOp<ir::CastOp>();
  if (!cast || !ir::is_half(ir::element_of(cast.getX()))) return nullptr;
  Value halves = cast.getX();
  for (ir::ReindexOp view : llvm::reverse(views)) {
    halves = builder.reindex(halves, ir::shape_of(view), view.getMap(),
                             view.getFill() ? builder.number(0, halves) : nullptr);
  }
  return halves;
}

void use_halves(ir::TensorBuilder& builder, Product& p, const TensorCores& cores) {
  const Value a = as_halves(builder, p.a.tensor);
  const Value b = as_halves(builder, p.b.tensor);
  if (!a || !b || ir::element_of(a) != ir::element_of(b)) return;
  if (ir::element_of(a).isF16() || cores.bf16) std::tie(p.a.tensor, p.b.tensor) = std::pair(a, b);
}

/// How much of the last summed axis a block of the sum takes, or 0 if the sum stays whole.
std::int64_t block_length(const Product& p, std::int64_t chunk) {
  const Size results = ir::element_count(p.shape);
  const std::int64_t terms = results < few_results ? 256 : results < enough_results ? 1024 : 4096;
  const Size taps = ir::element_count(ir::Sizes(p.summed).drop_back());
  std::int64_t length = terms;
  while (length > chunk && taps * length > terms) length /= 2;
  return p.summed.back() > 2 * length ? length : 0;
}

/// The tensor of `factor`, with the axis of the last term innermost, and `length` long.
Factor with_terms_innermost(ir::TensorBuilder& builder, const Product& p, Factor factor,
                            const Size& length) {
  const unsigned axis = p.term_axis(factor);
  // The sum may not cover the whole axis, and what lies beyond it must not count.
  Value x = builder.reindex_axis(factor.tensor, axis, p.summed.back(), IndexExpr::variable(axis));
  if (!same(length, p.summed.back()))
    x = builder.reindex_axis(x, axis, length, IndexExpr::variable(axis), builder.number(0, x));

  ir::Extents shape(ir::shape_of(x));
  ir::Coordinates source = ir::identity_coordinates(shape.size());
  std::rotate(shape.begin() + axis, shape.begin() + axis + 1, shape.end());
  std::rotate(factor.map.begin() + axis, factor.map.begin() + axis + 1, factor.map.end());
  std::rotate(source.begin() + axis, source.end() - 1, source.end());
  return {builder.reindex(x, shape, source), factor.map};
}

/// `factor` as a read of the argument that it is a view of, if its terms are side by side there.
Factor where_it_lies(const Product& p, const Factor& factor) {
  const ir::Domain domain(p.extents());
  const Factor read = through_views(factor, domain);
  if (!read.tensor.getDefiningOp<ir::InputOp>()) return factor;
  const IndexExpr offset = domain.simplify(ir::memory_offset(read.tensor, read.map));
  return offset.coefficient(IndexExpr::variable(p.last_term())).is(1) ? read : factor;
}

Value contract_in_blocks(ir::TensorBuilder& builder, const Product& p, mlir::Type element,
                         bool has_bytes) {
  const std::int64_t chunk = chunk_bytes / ir::element_bytes(p.a.tensor.getType());
  const std::int64_t block = block_length(p, chunk);
  const Size length = align_up(p.summed.back(), block > 0 ? block : chunk);

  Product packed{.summed = p.summed};
  packed.summed.back() = block > 0 ? block : length;
  if (block > 0) packed.shape.push_back(floor_div(length, block));
  ir::Coordinates renamed(p.shape.size());
  ir::Coordinates back;
  const Roles roles(p);
  for (const unsigned axis : llvm::concat<const unsigned>(roles.batch, roles.rows, roles.columns)) {
    renamed[axis] = IndexExpr::variable(packed.shape.size());
    packed.shape.push_back(p.shape[axis]);
    back.push_back(IndexExpr::variable(axis));
  }
  // A contraction's last axis is its lanes, which no tile may cut. A GPU has no use for them.
  packed.shape.push_back(1);
  back.push_back(0);
  llvm::append_range(renamed, ir::identity_coordinates(p.summed.size(), packed.shape.size()));
  if (block > 0) renamed.back() = renamed.back() + (IndexExpr::variable(0) * block);

  const auto stored = [&](const Factor& factor) {
    const auto [tensor, map] = with_terms_innermost(builder, p, factor, length);
    return where_it_lies(packed, {tensor, ir::compose(map, renamed)});
  };
  const Factor a = stored(p.a);
  const Factor b = stored(p.b);
  Value result = ir::ContractOp::create(
      builder, ir::tensor_type(packed.shape, element), a.tensor, a.map, b.tensor, b.map,
      packed.summed, has_bytes ? builder.getI64IntegerAttr(4) : nullptr, has_bytes);
  if (block > 0) result = builder.reduce(ir::Combiner::sum, result, std::int64_t{0});
  return builder.reindex(result, p.shape, back);
}

}  // namespace

Value pack_for_blocks(ir::TensorBuilder& builder, Product product, const Constants& constants,
                      const TensorCores& cores) {
  const mlir::Type element = ir::element_of(product.a.tensor);
  const bool are_bytes = cores.bytes && short_magnitude(product.a.tensor) &&
                         short_magnitude(product.b.tensor) && has_bytes(product);
  if (!(element.isFloat() || are_bytes) || !is_worth_tiling(product)) return nullptr;
  // A convolution's channels then come out innermost, where the next one wants them.
  if (constants.contains(product.a.tensor)) std::swap(product.a, product.b);
  if (!are_bytes) {
    if (element.isF32()) use_halves(builder, product, cores);
    return contract_in_blocks(builder, product, element, /*has_bytes=*/false);
  }
  const Value excess = shift_into_bytes(builder, product, /*all_signed=*/true);
  const Value sums =
      contract_in_blocks(builder, packed(builder, product, 4), element, /*has_bytes=*/true);
  return excess ? builder.apply<ir::SubOp>(sums, excess) : sums;
}

}  // namespace braze::passes
