// Winograd's method, for `Math::fast`. Along an axis with windows of three, a block of 4 results
// takes 6 products in place of 12, and a block of 2 takes 4 in place of 6.
//
//   %y = braze.contract             %v = ...  // 6 sums of each block of %x
//       %x [d0 + d2, d3],     =>    %u = ...  // 6 sums of the taps of %w, which are hoisted
//       %w [d1, d2, d3]             %m = braze.contract %v [d0, d1, d4], %u [d0, d2, d4]
//       over [3, 64]                %y = ...  // 4 sums of the 6 in each block of %m
//
// Those sums are ordinary elementwise operations on views, and fuse like any others. They mix
// neighbouring values, so an infinity can make NaN of its whole block.

#include "ir/dialect/tensors.h"
#include "passes/contractions.h"
#include "passes/graph_pass.h"
#include "passes/passes.h"

namespace braze::passes {
namespace {

using ir::IndexExpr;
using ir::Size;
using mlir::Value;

constexpr std::int64_t taps = 3;
/// Each further axis multiplies both the weights and the rounding error.
constexpr std::size_t most_axes = 2;
/// With fewer terms or columns, the sums cost more than the products that they save.
constexpr std::int64_t fewest_channels = 16;
/// The weights grow, so each must serve enough blocks. These are the positions that it takes.
constexpr std::int64_t positions_for_2 = 48;
constexpr std::int64_t positions_for_4 = 192;

/// A matrix that is applied a term at a time. `columns` are functions of the row, `d0`, which reach
/// each of its entries but the zeros once.
struct Matrix {
  std::vector<std::vector<float>> rows;
  ir::Coordinates columns;
};

struct Method {
  Matrix data;
  Matrix weights;
  Matrix results;

  std::int64_t block() const { return std::ssize(results.rows); }
};

/// These interpolate at 0, 1, -1 and infinity, and for blocks of 4 also at 2 and -2.
Method method_for(std::int64_t block) {
  const IndexExpr row = IndexExpr::variable(0);
  // clang-format off
  if (block == 2) {
    return {{{{1, 0, -1, 0}, {0, 1, 1, 0}, {0, -1, 1, 0}, {0, -1, 0, 1}}, {min(row, 1), max(row, 2)}},
            {{{1, 0, 0}, {0.5, 0.5, 0.5}, {0.5, -0.5, 0.5}, {0, 0, 1}}, {0, 1, 2}},
            {{{1, 1, 1, 0}, {0, 1, -1, 1}}, {row * 3, 1, 2}}};
  }
  return {{{{4, 0, -5, 0, 1, 0}, {0, -4, -4, 1, 1, 0}, {0, 4, -4, -1, 1, 0},
            {0, -2, -1, 2, 1, 0}, {0, 2, -1, -2, 1, 0}, {0, 4, 0, -5, 0, 1}},
           {min(row, 1), 2, 3, max(row, 4)}},
          {{{0.25, 0, 0}, {-1.0 / 6, -1.0 / 6, -1.0 / 6}, {-1.0 / 6, 1.0 / 6, -1.0 / 6},
            {1.0 / 24, 1.0 / 12, 1.0 / 6}, {1.0 / 24, -1.0 / 12, 1.0 / 6}, {0, 0, 1}},
           {0, 1, 2}},
          {{{1, 1, 1, 1, 1, 0}, {0, 1, -1, 2, -2, 0}, {0, 1, 1, 4, 4, 0}, {0, 1, -1, 8, -8, 1}},
           {min(row, 1) * 5, 1, 2, 3, 4}}};
  // clang-format on
}

/// A tensor of `shape`, whose first axis runs along the rows of `matrix`. `place` says where `x` is
/// read for a column.
Value multiply(ir::TensorBuilder& builder, const Matrix& matrix, Value x, ir::Sizes shape,
               llvm::function_ref<ir::Coordinates(const IndexExpr& column)> place) {
  ir::Extents along_rows(shape.size(), 1);
  along_rows.front() = shape.front();
  Value sum;
  for (const IndexExpr& column : matrix.columns) {
    llvm::SmallVector<float> entries;
    for (const auto [number, row] : llvm::enumerate(matrix.rows))
      entries.push_back(row[column.example_at({static_cast<std::int64_t>(number)})]);
    const Value factor = ir::ConstantOp::create(
        builder, mlir::DenseElementsAttr::get(ir::tensor_type(along_rows, builder.getF32Type()),
                                              llvm::ArrayRef(entries)));
    const Value term = builder.reindex(x, shape, place(column));
    sum =
        sum ? builder.apply<ir::FmaOp>(term, factor, sum) : builder.apply<ir::MulOp>(term, factor);
  }
  return sum;
}

/// The variables of one axis of windows.
struct Window {
  unsigned position;
  unsigned tap;
};

std::size_t axis_moved_by(const Factor& factor, unsigned variable) {
  return llvm::find_if(factor.map, [&](const IndexExpr& e) { return e.depends_on(variable); }) -
         factor.map.begin();
}

llvm::SmallVector<Window> find_windows(const Product& p) {
  const auto moves_once = [](const Factor& factor, unsigned variable) {
    return llvm::count_if(factor.map, [&](auto& e) { return e.depends_on(variable); }) == 1;
  };
  llvm::SmallVector<Window> windows;
  for (const unsigned tap : llvm::seq<unsigned>(p.shape.size(), p.last_term() + 1)) {
    if (!p.extents()[tap].is(taps) || !moves_once(p.a, tap) || !moves_once(p.b, tap) ||
        !all_variables(p.b.map[axis_moved_by(p.b, tap)], [&](unsigned v) { return v == tap; }))
      continue;
    const IndexExpr rest = p.a.map[axis_moved_by(p.a, tap)] - IndexExpr::variable(tap);
    if (rest.kind() == IndexExpr::Kind::variable && rest.id() < p.shape.size() &&
        moves_once(p.a, rest.id()) && !uses(p.b, rest.id()))
      windows.push_back({rest.id(), tap});
  }
  if (windows.size() > most_axes) windows.erase(windows.begin(), windows.end() - most_axes);
  return windows;
}

/// The length of a block, or 0 if the method does not pay. The batch must not matter, since a
/// sample has the same bits in any.
std::int64_t choose_block(const Product& p, llvm::ArrayRef<Window> windows) {
  Size positions = 1;
  for (const auto [axis, extent] : llvm::enumerate(p.shape)) {
    if (p.slides(p.a, axis)) positions *= extent;
  }
  Size terms = ir::element_count(p.summed);
  for (std::size_t i = 0; i < windows.size(); ++i) terms = floor_div(terms, taps);
  if (windows.empty() || terms < fewest_channels || p.reuse(p.a) < fewest_channels ||
      positions < positions_for_2)
    return 0;
  return positions < positions_for_4 ? 2 : 4;
}

/// Gives `factor` a new first axis, along the rows of `matrix`, which `d0` moves along. Its `axis`
/// gets `blocks`, and is then read at `at`. `place` is where a block's column was on that axis.
void transform(
    ir::TensorBuilder& builder, const Matrix& matrix, Factor& factor, std::size_t axis,
    const Size& blocks, const IndexExpr& at,
    llvm::function_ref<IndexExpr(const IndexExpr& block, const IndexExpr& column)> place) {
  ir::Extents shape(ir::shape_of(factor.tensor));
  shape[axis] = blocks;
  shape.insert(shape.begin(), std::ssize(matrix.rows));
  factor.tensor = multiply(builder, matrix, factor.tensor, shape, [&](const IndexExpr& column) {
    ir::Coordinates map = ir::identity_coordinates(shape.size() - 1, 1);
    map[axis] = place(map[axis], column);
    return map;
  });
  factor.map[axis] = at;
  factor.map.insert(factor.map.begin(), IndexExpr::variable(0));
}

/// The result of `p`, with the method applied along each of `windows`.
Value contract(ir::TensorBuilder& builder, Product p, llvm::SmallVector<Window> windows,
               const Method& method) {
  if (windows.empty()) return builder.contract(p.a, p.b, p.shape, p.summed);
  const ir::Extents original = p.shape;
  const std::int64_t block = method.block();

  // A new first variable runs over the products of a block.
  const ir::Coordinates renamed = ir::identity_coordinates(p.extents().size(), 1);
  for (Factor* factor : {&p.a, &p.b}) factor->map = ir::compose(factor->map, renamed);
  for (Window& window : windows) window = {window.position + 1, window.tap + 1};
  p.shape.insert(p.shape.begin(), std::ssize(method.data.rows));
  const auto [position, tap] = windows.front();
  p.shape[position] = ceil_div(p.shape[position], block);
  p.summed[tap - p.shape.size()] = 1;
  transform(builder, method.data, p.a, axis_moved_by(p.a, tap), p.shape[position],
            IndexExpr::variable(position),
            [&](const IndexExpr& i, const IndexExpr& column) { return (i * block) + column; });
  const IndexExpr weight = p.b.map[axis_moved_by(p.b, tap)];
  transform(builder, method.weights, p.b, axis_moved_by(p.b, tap), 1, 0,
            [&, tap = tap](const IndexExpr& /*block*/, const IndexExpr& column) {
              return weight.substitute(tap, column);
            });
  windows.erase(windows.begin());
  const Value products = contract(builder, p, windows, method);

  p.shape.front() = block;
  const Value blocks =
      multiply(builder, method.results, products, p.shape, [&](const IndexExpr& column) {
        ir::Coordinates map = ir::identity_coordinates(p.shape.size());
        map.front() = column;
        return map;
      });
  ir::Coordinates map = ir::identity_coordinates(original.size());
  map.insert(map.begin(), mod(map[position - 1], block));
  map[position] = floor_div(map[position], block);
  return builder.reindex(blocks, original, map);
}

void transform_windows(ir::GraphOp graph) {
  Constants constants;
  for (mlir::Operation& op : llvm::make_early_inc_range(*graph.getBody())) {
    constants.add(op);
    auto direct = llvm::dyn_cast<ir::ContractOp>(op);
    if (!direct || !ir::element_of(direct).isF32()) continue;
    Product p = Product::of(direct);
    if (constants.contains(p.a.tensor)) std::swap(p.a, p.b);
    if (constants.contains(p.a.tensor) || !constants.contains(p.b.tensor)) continue;
    const llvm::SmallVector<Window> windows = find_windows(p);
    if (const std::int64_t block = choose_block(p, windows)) {
      ir::TensorBuilder builder(op.getLoc(), &op);
      constants.replace(direct, contract(builder, p, windows, method_for(block)));
    }
  }
}

}  // namespace

std::unique_ptr<mlir::Pass> create_transform_windows() {
  return make_graph_pass("braze-transform-windows", "Save products by Winograd's method",
                         transform_windows);
}

}  // namespace braze::passes
