#include "frontend/varying_numbers.h"

#include <llvm/ADT/MapVector.h>

#include "ir/dialect/symbols.h"
#include "ir/dialect/tensors.h"

namespace braze::frontend {
namespace {

/// Whether each user of `number` computes in the same way if it is not a constant. A power, a float
/// bound and an integer division do not.
bool is_only_an_operand(mlir::Value number) {
  using namespace ir;
  return llvm::all_of(number.getUsers(), [&](mlir::Operation* user) {
    if (llvm::isa<CarryOp>(user)) return is_only_an_operand(user->getResult(0));
    if (element_of(number).isFloat() ? llvm::isa<DivOp>(user)
                                     : llvm::isa<MaximumOp, MinimumOp>(user))
      return true;
    return llvm::isa<AddOp, SubOp, MulOp, WhereOp, EqualOp, NotEqualOp, LessOp, LessEqualOp,
                     GreaterOp, GreaterEqualOp>(user);
  });
}

}  // namespace

// Equal constants are replaced together or not at all. So the same operations are repeats of each
// other as with the constants, and the same products join their sums.
void pass_varying_numbers(GraphState& state, History& history) {
  struct Group {
    llvm::SmallVector<mlir::Value, 1> constants;
    bool has_changed = false;
  };
  llvm::MapVector<mlir::TypedAttr, Group> groups;
  for (auto constant : state.graph->getOps<ir::ConstantOp>()) {
    const auto values = llvm::dyn_cast<mlir::SplatElementsAttr>(constant.getValue());
    const mlir::Type element = ir::element_of(constant);
    if (!values || values.getType().getRank() != 0 || element.isInteger(1) || ir::is_half(element))
      continue;
    const auto number = llvm::cast<mlir::TypedAttr>(values.getSplatValue<mlir::Attribute>());
    Group& group = groups[number];
    group.constants.push_back(constant);
    if (history.observe(ir::bits_of(number))) group.has_changed = true;
  }

  for (const auto& [number, group] : groups) {
    if (!group.has_changed || !llvm::all_of(group.constants, is_only_an_operand)) continue;
    const ir::Size bits =
        state.symbols.add({"the bits of a constant", ir::bits_of(number), /*is_size=*/false});
    for (mlir::Value constant : group.constants) {
      mlir::OpBuilder builder(constant.getDefiningOp());
      constant.replaceAllUsesWith(
          ir::NumberOp::create(builder, constant.getLoc(), constant.getType(), bits).getResult());
      constant.getDefiningOp()->moveBefore(&state.replaced, state.replaced.end());
    }
  }
}

}  // namespace braze::frontend
