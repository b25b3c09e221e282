// What lowering and fusion both need to know of the maps of views, gathers and updates.
#pragma once

#include "ir/dialect/type_rules.h"
#include "ir/index/domain.h"

namespace braze::passes {

/// Clamps `map` to `shape`, where `domain` does not prove that needless. This is decided before
/// maps are composed, since composing blurs the ranges.
ir::Coordinates clamped(llvm::ArrayRef<ir::IndexExpr> map, ir::Sizes shape,
                        const ir::Domain& domain);

/// The expressions, none of them negative, that say that `at` is inside `shape`. Those that
/// `domain` proves are left out.
ir::Coordinates inside(llvm::ArrayRef<ir::IndexExpr> at, ir::Sizes shape, const ir::Domain& domain);

/// The position in `tensor` that broadcasts to `at`.
ir::Coordinates broadcast_position(mlir::Value tensor, llvm::ArrayRef<ir::IndexExpr> at);

/// Only with `Past::views` does a search for an element's memory not depend on any extent.
enum class Past : std::uint8_t { views, arithmetic };

struct Origin {
  mlir::Value tensor;
  ir::Coordinates at;
};

/// Where the element of `tensor` at `at` comes from, as far as a few views and casts show, or other
/// elementwise operations too.
Origin origin_of(mlir::Value tensor, ir::Coordinates at, Past past);

/// The variables of a gather's or an update's map: the axes of `shape`, and then the index.
ir::Domain with_index(ir::Sizes shape, const ir::Size& extent);

/// The map of `op`, held inside its base.
ir::Coordinates clamped_map(ir::UpdateOp op);

/// The axes along which two positions of `op` may differ, and yet meet in one element.
ir::Axes ordered_axes(ir::UpdateOp op);

}  // namespace braze::passes
