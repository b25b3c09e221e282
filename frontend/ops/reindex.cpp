#include <braze/ops/reindex.h>

#include "frontend/graph_builder.h"
#include "ir/analysis/injectivity.h"

namespace braze {

using namespace frontend;

/// What an `Index` refers to. Each step of a user's arithmetic is checked before it is done, since
/// `IndexExpr` wraps.
struct frontend::IndexNode {
  IndexExpr expr;
  /// A bound on its absolute value, and on each of its coefficients.
  std::uint64_t magnitude = 0;
  /// The call of a map whose coordinates it uses. Null for a constant.
  std::shared_ptr<const char* const> call;

  static const IndexNode& of(const Index& index) {
    static const IndexNode moved_from;
    return index.node_ ? *index.node_ : moved_from;
  }

  static Index make(IndexNode node) {
    const char* name = node.call ? *node.call : "Index";
    if (std::cmp_greater(node.magnitude, ir::index_limit)) {
      fail("{}: the map's arithmetic can pass the limit of 2^56; use smaller constants", name);
    }
    if (node.expr.size() > ir::atom_limit) {
      fail("{}: a coordinate of the map is past the limit of {} terms", name, ir::atom_limit);
    }
    if (node.expr.as_constant()) return *node.expr.as_constant();
    Index index;
    index.node_ = std::make_shared<const IndexNode>(std::move(node));
    return index;
  }

  /// The result of an operation on `a` and `b`.
  static Index join(const IndexNode& a, const IndexNode& b, IndexExpr expr, std::uint64_t bound) {
    if (a.call && b.call && a.call != b.call) {
      fail("{}: an Index comes from another map; use only this one's parameters", *a.call);
    }
    return make({std::move(expr), bound, a.call ? a.call : b.call});
  }

  /// Calls the user's function on the coordinates of `shape`. No graph is locked meanwhile.
  static ir::Coordinates trace(const char* name, const Operand& x, const IndexMap& map,
                               const Shape& shape) {
    if (map.arity_ >= 0 && map.arity_ != shape.rank()) {
      GraphBuilder(name, x).fail("the map takes {} coordinates, but shape {} has {}", map.arity_,
                                 shape, shape.rank());
    }
    const IndexNode scope{.call = std::make_shared<const char* const>(name)};
    Indices at;
    for (int axis = 0; axis < shape.rank(); ++axis) {
      const std::uint64_t bound = std::max<std::int64_t>(shape[axis] - 1, 1);
      at.push_back(make({IndexExpr::variable(axis), bound, scope.call}));
    }
    ir::Coordinates result;
    for (const Index& index : map.call_(at)) {
      result.push_back(of(join(scope, of(index), of(index).expr, of(index).magnitude)).expr);
    }
    return result;
  }
};

namespace {

const IndexNode& node(const Index& index) { return IndexNode::of(index); }

Index sum(const IndexNode& a, const IndexNode& b, IndexExpr expr) {
  return IndexNode::join(a, b, std::move(expr), llvm::SaturatingAdd(a.magnitude, b.magnitude));
}

Index either(const IndexNode& a, const IndexNode& b, IndexExpr expr) {
  return IndexNode::join(a, b, std::move(expr), std::max(a.magnitude, b.magnitude));
}

std::int64_t divisor_of(const Index& index) {
  const auto divisor = node(index).expr.as_constant();
  if (!divisor) fail("Index: the divisor depends on a coordinate; expected a constant");
  if (*divisor == 0) fail("Index: the divisor is 0; expected any other constant");
  if (std::cmp_greater(node(index).magnitude, ir::index_limit)) {
    fail("Index: the divisor {} is past the limit of 2^56", *divisor);
  }
  return *divisor;
}

}  // namespace

Index::Index(std::int64_t constant)
    : node_(std::make_shared<const IndexNode>(IndexNode{constant, llvm::AbsoluteValue(constant)})) {
}

Index operator+(const Index& a, const Index& b) {
  return sum(node(a), node(b), node(a).expr + node(b).expr);
}

Index operator-(const Index& a, const Index& b) {
  return sum(node(a), node(b), node(a).expr - node(b).expr);
}

Index operator-(const Index& a) { return 0 - a; }

Index operator*(const Index& a, const Index& b) {
  const auto factor = node(b).expr.as_constant();
  if (!factor && node(a).expr.as_constant()) return b * a;
  if (!factor) fail("Index: both factors depend on a coordinate; one must be a constant");
  return IndexNode::join(node(a), node(b), node(a).expr * *factor,
                         llvm::SaturatingMultiply(node(a).magnitude, node(b).magnitude));
}

Index operator/(const Index& a, const Index& b) {
  const std::int64_t divisor = divisor_of(b);
  if (divisor < 0) return -a / -divisor;
  return IndexNode::join(node(a), node(b), floor_div(node(a).expr, divisor),
                         llvm::divideCeil(node(a).magnitude, node(b).magnitude));
}

Index operator%(const Index& a, const Index& b) {
  const std::int64_t divisor = divisor_of(b);
  if (divisor < 0) return -(-a % -divisor);
  return IndexNode::join(node(a), node(b), mod(node(a).expr, divisor), divisor);
}

Index minimum(const Index& a, const Index& b) {
  return either(node(a), node(b), min(node(a).expr, node(b).expr));
}

Index maximum(const Index& a, const Index& b) {
  return either(node(a), node(b), max(node(a).expr, node(b).expr));
}

Index abs(const Index& a) { return either(node(a), node(a), abs(node(a).expr)); }

Expr reindex(const Operand& x, const Shape& shape, const IndexMap& map, const Operand& fill) {
  ir::Coordinates coordinates = IndexNode::trace("reindex", x, map, shape);
  GraphBuilder builder("reindex", x);
  const Value value = builder.tensor(x);
  const Extents extents = builder.sizes(shape);
  for (IndexExpr& e : coordinates)
    e = e.map_sizes([&](const Size& size) { return builder.size(size.example()); });
  return builder.finish(builder.view(value, extents, coordinates,
                                     builder.single(fill, element_of(value), "the fill")));
}

Expr scatter(const Operand& x, const Shape& shape, const IndexMap& map) {
  const Shape from = example_shape(GraphBuilder("scatter", x).tensor(x));
  const ir::Coordinates coordinates = IndexNode::trace("scatter", x, map, from);
  GraphBuilder builder("scatter", x);
  const Value value = builder.tensor(x);
  builder.check(ir::check_map(coordinates, shape_of(value), shape.rank()));
  if (!ir::is_one_to_one(coordinates, shape_of(value))) {
    builder.fail(
        "the map [{}] cannot be shown to be one-to-one over shape {}; two elements must never be "
        "written to one place",
        llvm::formatv("{0}", llvm::make_range(coordinates.begin(), coordinates.end())).str(), from);
  }
  return builder.finish(ir::ScatterOp::create(
      builder, ir::tensor_type(builder.sizes(shape), element_of(value)), value, coordinates));
}

}  // namespace braze
