// The verifiers of every operation that a graph can hold. Graphs are parsed from users' files, so
// whatever the passes assume of an operation is checked here.

#include "ir/analysis/injectivity.h"
#include "ir/analysis/stages.h"
#include "ir/dialect/activations.h"
#include "ir/dialect/combiners.h"
#include "ir/dialect/pool_geometry.h"
#include "ir/dialect/type_rules.h"
#include "ir/dialect/verification.h"

namespace braze::ir {
namespace {

using llvm::ArrayRef;
using llvm::Error;
using mlir::LogicalResult;
using mlir::Value;

bool is_tensor(Value value) { return llvm::isa<mlir::RankedTensorType>(value.getType()); }

Error check_result(Value result, llvm::Expected<Extents> shape, mlir::Type element) {
  if (!shape) return shape.takeError();
  if (Sizes(*shape) == shape_of(result) && element == element_of(result)) {
    return Error::success();
  }
  return refuse("gives {0} {1}, not {2} {3}", describe(element), describe(*shape),
                describe(element_of(result)), describe(shape_of(result)));
}

Error check_fill(Value fill, Value source) {
  if (!fill) return Error::success();
  if (!shape_of(fill).empty()) return refuse("needs a fill of rank 0");
  return check_same_element(element_of(source), element_of(fill));
}

/// Inside a stage every operand is a scalar, and there are no shapes to check.
Error check_broadcasts(mlir::ValueRange operands, Value result) {
  for (const Value operand : operands) {
    if (is_tensor(operand) != is_tensor(result)) return refuse("mixes tensors and scalars");
    if (!is_tensor(result)) continue;
    if (Error error = check_broadcast(shape_of(operand), shape_of(result))) return error;
  }
  return Error::success();
}

/// Inside a stage the variables are the stage's.
Error check_offset(ArrayRef<IndexExpr> map, Value result) {
  if (is_tensor(result)) return check_map(map, shape_of(result), 1);
  return require(map.size() == 1, "needs one index expression");
}

/// Checks a combiner that joins one element after another to a running value.
Error check_running(std::optional<Combiner> combiner, mlir::Type element) {
  if (!combiner) return Error::success();
  if (finds_position(*combiner) || combiner == Combiner::loose_max || is_half(element))
    return refuse("cannot join {0} by {1}", describe(element), stringifyCombiner(*combiner));
  const bool orders = combiner == Combiner::max || combiner == Combiner::min;
  return check_element(element, orders ? Elements::any : Elements::numbers);
}

/// A layout is the caller's, whose strides were checked against its memory.
LogicalResult verify_layout(mlir::Operation* op, std::optional<ArrayRef<IndexExpr>> layout) {
  return verify_all(
      op, [&] { return require(!layout || layout->size() == 1, "needs a layout of one offset"); });
}

template <class PoolOp>
LogicalResult verify_pool(PoolOp op, Elements accepted, mlir::Type result_element) {
  return verify_all(
      op, [&] { return check_element(element_of(op.getSource()), accepted); },
      [&] {
        auto geometry = pool_geometry(shape_of(op.getSource()), windows_of(op));
        return geometry ? check_result(op, geometry->result, result_element) : geometry.takeError();
      });
}

}  // namespace

LogicalResult verify_pointwise(mlir::Operation* op, Elements accepted, Signature signature) {
  const Value result = op->getResult(0);
  const mlir::ValueRange values = op->getOperands().drop_front(signature == Signature::selection);
  const mlir::Type element = element_of(values[0]);
  mlir::Type result_element = element;
  if (signature == Signature::comparison) result_element = mlir::Builder(op).getI1Type();
  if (signature == Signature::conversion) result_element = element_of(result);
  return verify_all(
      op,
      [&] {
        for (const Value value : values) {
          if (Error error = check_same_element(element, element_of(value))) return error;
        }
        return check_element(element, accepted);
      },
      [&] {
        if (signature != Signature::selection) return Error(Error::success());
        return check_element(element_of(op->getOperand(0)), Elements::booleans);
      },
      [&] { return check_broadcasts(op->getOperands(), result); },
      [&] {
        if (!is_tensor(result)) return check_same_element(result_element, result.getType());
        return check_result(result, broadcast_shape(op->getOperands()), result_element);
      });
}

LogicalResult GraphOp::verify() {
  if (std::cmp_equal(getVersion(), current_version)) return mlir::success();
  return emitOpError() << "has format version " << getVersionAttr().getInt()
                       << "; this braze reads version " << current_version;
}

LogicalResult ActivationOp::verify() {
  return verify_all(*this, [&] { return check_activation(*this); });
}

LogicalResult InputOp::verify() { return verify_layout(*this, getLayout()); }
LogicalResult OutputOp::verify() { return verify_layout(*this, getLayout()); }

LogicalResult ConstantOp::verify() {
  return verify_all(*this, [&] {
    return require(llvm::isa<mlir::DenseIntOrFPElementsAttr, mlir::DenseResourceElementsAttr,
                             mlir::IntegerAttr, mlir::FloatAttr>(getValue()),
                   "needs dense elements or a number");
  });
}

LogicalResult ReindexOp::verify() {
  return verify_all(
      *this, [&] { return check_same_element(element_of(getSource()), element_of(*this)); },
      [&] { return check_fill(getFill(), getSource()); },
      [&] { return check_map(getMap(), shape_of(*this), shape_of(getSource()).size()); },
      [&] {
        return require(getFill() || !is_empty(getSource()) || is_empty(*this),
                       "needs a fill to read an empty tensor");
      });
}

LogicalResult ReduceOp::verify() {
  const bool orders = getCombiner() != Combiner::sum && getCombiner() != Combiner::product;
  const bool positions = finds_position(getCombiner());
  const mlir::Type element = element_of(getSource());
  return verify_all(
      *this, [&] { return check_element(element, orders ? Elements::any : Elements::numbers); },
      [&] {
        return check_result(*this, reduced_shape(shape_of(getSource()), getAxes()),
                            positions ? mlir::Builder(*this).getI64Type() : element);
      },
      [&] {
        return require(!positions || !is_empty(getSource()) || is_empty(*this),
                       "has no element to choose");
      });
}

Extents ContractOp::extents() {
  Extents all(shape_of(getResult()));
  llvm::append_range(all, getSummed());
  return all;
}

LogicalResult ContractOp::verify() {
  const mlir::Type element = element_of(getResult());
  const auto check_factor = [&](mlir::Value x) {
    return check_same_element(element.isF32() && is_half(element_of(x)) ? element : element_of(x),
                              element);
  };
  return verify_all(
      *this, [&] { return check_element(element, Elements::numbers); },
      [&] { return check_factor(getA()); }, [&] { return check_factor(getB()); },
      [&] {
        return require(!getPacked() || (element.isSignlessInteger(32) &&
                                        (getPacked() == 2 || getPacked() == 4)),
                       "packs only 2 or 4 terms, and only in i32");
      },
      [&] {
        return require(!getAllSigned() || getPacked() == 4, "is all signed only with 4 terms");
      },
      [&] { return check_size(extents()); },
      [&] { return check_map(getAMap(), extents(), shape_of(getA()).size()); },
      [&] { return check_map(getBMap(), extents(), shape_of(getB()).size()); },
      [&] {
        return require(is_empty(extents()) || (!is_empty(getA()) && !is_empty(getB())),
                       "reads an empty tensor");
      });
}

LogicalResult ConcatOp::verify() {
  return verify_all(*this, [&] {
    return check_result(*this, concatenated_shape(getParts(), getAxisAttr().getInt()),
                        element_of(getParts().empty() ? getResult() : getParts()[0]));
  });
}

LogicalResult IotaOp::verify() {
  return verify_all(
      *this, [&] { return require(element_of(*this).isSignlessInteger(64), "gives i64"); },
      [&] { return check_offset(getMap(), *this); });
}

LogicalResult GatherOp::verify() {
  const Size extent = getExtent();
  Extents variables(shape_of(*this));
  variables.push_back(extent);
  return verify_all(
      *this, [&] { return check_same_element(element_of(getSource()), element_of(*this)); },
      [&] { return require(element_of(getIndices()).isSignlessInteger(64), "needs i64 indices"); },
      [&] { return check_broadcasts(getIndices(), *this); }, [&] { return check_size(extent); },
      [&] { return check_map(getMap(), variables, shape_of(getSource()).size()); },
      [&] {
        return require(is_empty(*this) || (extent > 0 && !is_empty(getSource())),
                       "cannot read from nothing");
      },
      [&] {
        return require(!getDetails() || !are_constant(*getDetails()), "has needless details");
      });
}

LogicalResult ScatterOp::verify() {
  return verify_all(
      *this, [&] { return check_same_element(element_of(getSource()), element_of(*this)); },
      [&] { return check_map(getMap(), shape_of(getSource()), shape_of(*this).size()); },
      [&] {
        return require(is_one_to_one(getMap(), shape_of(getSource())),
                       "has a map that cannot be shown to be one-to-one");
      },
      [&] {
        return require(llvm::all_of(getResult().getUsers(), llvm::IsaPred<OutputOp>),
                       "can only be an output");
      });
}

LogicalResult UpdateOp::verify() {
  const Size extent = getExtent();
  const mlir::Value follows = getFollows() ? getFollows() : getValid();
  Extents variables(shape_of(getValues()));
  variables.push_back(extent);
  return verify_all(
      *this, [&] { return check_same_element(element_of(getBase()), element_of(getValues())); },
      [&] { return check_running(getCombiner(), element_of(getBase())); },
      [&] { return require(element_of(getIndices()).isSignlessInteger(64), "needs i64 indices"); },
      [&] { return check_element(element_of(getValid()), Elements::booleans); },
      [&] { return check_element(element_of(follows), Elements::booleans); },
      [&] { return check_broadcasts({getIndices(), getValid(), follows}, getValues()); },
      [&] { return check_size(extent); },
      [&] { return check_map(getMap(), variables, shape_of(getBase()).size()); },
      [&] {
        return require(is_empty(getValues()) || is_empty(getBase()) || extent > 0,
                       "needs a positive extent");
      });
}

LogicalResult ScanOp::verify() {
  return verify_all(
      *this, [&] { return require(!shape_of(getSource()).empty(), "needs an axis"); },
      [&] { return check_running(getCombiner(), element_of(getSource())); });
}

LogicalResult SortOp::verify() {
  return verify_all(*this, [&] {
    return require(!shape_of(getSource()).empty() && element_of(getSource()).isUnsignedInteger(64),
                   "needs an axis of ui64");
  });
}

LogicalResult BitcastOp::verify() {
  return verify_all(*this, [&] {
    return require(
        element_of(getX()).getIntOrFloatBitWidth() == element_of(*this).getIntOrFloatBitWidth(),
        "needs types of one width");
  });
}

LogicalResult LoopBeginOp::verify() {
  const auto ends = [&](mlir::OpOperand& use) {
    return llvm::isa<LoopEndOp>(use.getOwner()) && use.getOperandNumber() == 0;
  };
  return verify_all(
      *this, [&] { return check_result(getStep(), Extents(), mlir::Builder(*this).getI64Type()); },
      [&] {
        return require(llvm::equal(getInitial().getTypes(), getState().getTypes()),
                       "needs a state of the initial types");
      },
      [&] { return require(llvm::count_if(getStep().getUses(), ends) <= 1, "ends twice"); });
}

LogicalResult LoopEndOp::verify() {
  LoopBeginOp begin = getBegin();
  const std::size_t states = begin ? begin.getState().size() : 0;
  return verify_all(
      *this, [&] { return require(begin && begin.getStep() == getStep(), "needs a loop's step"); },
      [&] { return require(getSteps() >= 0 && getSteps() <= most_steps, "needs 0 to 2^30 steps"); },
      [&] {
        return require(getNumResults() == getValues().size() && getNumResults() >= states,
                       "needs a value for each state, and a result for each value");
      },
      [&] {
        return require(!getMayStop() || (states > 0 && shape_of(getResult(0)).empty() &&
                                         element_of(getResult(0)).isInteger(1)),
                       "may stop only by a first state that is one boolean");
      },
      [&] {
        for (const auto [i, value, result] : llvm::enumerate(getValues(), getResults())) {
          Extents shape(shape_of(value));
          if (i >= states) {
            const Sizes stack = shape_of(result);
            const bool is_symbol = !stack.empty() && !stack.front().is_constant();
            if (getMayStop() && !is_symbol) return refuse("needs a symbol for its stacks");
            shape.insert(shape.begin(), getMayStop() ? stack.front() : getSteps());
          } else if (begin.getState()[i].getType() != result.getType()) {
            return refuse("changes the type of its state");
          }
          if (Error error = check_result(result, shape, element_of(value))) return error;
        }
        return Error(Error::success());
      });
}

LogicalResult FetchOp::verify() {
  return verify_all(
      *this,
      [&] {
        return require(element_of(getAddress()).isSignlessInteger(64), "needs i64 addresses");
      },
      [&] { return check_element(element_of(getValid()), Elements::booleans); },
      [&] { return check_broadcasts(getOperands(), *this); },
      [&] { return require(getOffset().size() == 1, "needs one offset"); });
}

LogicalResult CarryOp::verify() {
  return verify_all(
      *this, [&] { return check_result(*this, Extents(shape_of(getX())), element_of(*this)); });
}

LogicalResult PadOp::verify() {
  return verify_all(
      *this,
      [&] {
        return require((getMode() == PadMode::constant) == (getFill() != nullptr),
                       "needs a fill in constant mode, and in no other");
      },
      [&] { return check_fill(getFill(), getSource()); },
      [&] { return check_size(shape_of(getSource())); },
      [&] {
        return check_result(*this,
                            padded_shape(shape_of(getSource()), getMode(), getBegin(), getEnd()),
                            element_of(getSource()));
      });
}

LogicalResult MaxPoolOp::verify() {
  return verify_pool(*this, Elements::any, element_of(getSource()));
}

LogicalResult MaxPoolIndicesOp::verify() {
  return verify_pool(*this, Elements::any, mlir::Builder(*this).getI64Type());
}

LogicalResult AvgPoolOp::verify() {
  return verify_pool(*this, Elements::numbers, element_of(getSource()));
}

LogicalResult LpPoolOp::verify() {
  if (failed(verify_all(*this, [&] { return check_power(getP().convertToDouble()); }))) {
    return mlir::failure();
  }
  return verify_pool(*this, Elements::floats, element_of(getSource()));
}

}  // namespace braze::ir
