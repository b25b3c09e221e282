#include "codegen/lane_builder.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/SCF/IR/SCF.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>
#include <mlir/IR/Matchers.h>
#include <mlir/IR/TypeUtilities.h>

#include "codegen/math/elementwise.h"

namespace braze::codegen {

using mlir::Value;
namespace arith = mlir::arith;
namespace scf = mlir::scf;

constexpr llvm::StringLiteral schedule_attribute = "braze.schedule";

llvm::StringRef schedule_of(mlir::Operation* op) {
  const auto schedule = op->getAttrOfType<mlir::StringAttr>(schedule_attribute);
  return schedule ? schedule.strref() : "";
}

std::int64_t width_of(Value value) {
  const auto type = llvm::dyn_cast<mlir::VectorType>(value.getType());
  return type ? type.getNumElements() : 1;
}

void LaneBuilder::start_function(mlir::Block* entry, MakeArgument make_argument) {
  setInsertionPointToEnd(entry);
  entry_ = entry;
  make_argument_ = std::move(make_argument);
}

Value LaneBuilder::integer(std::int64_t value, unsigned bits) {
  Value& known = integers_[{value, bits}];
  if (known) return known;
  const InsertionGuard guard(*this);
  setInsertionPointToStart(entry_);
  known = arith::ConstantOp::create(
      *this, getIntegerAttr(getIntegerType(bits), llvm::APInt(64, value).trunc(bits)));
  return known;
}

Value LaneBuilder::size(const ir::Size& value, unsigned bits) {
  if (const auto constant = value.as_constant()) return integer(*constant, bits);
  for (const auto& [formula, known] : sizes_) {
    if (known.getType().isInteger(bits) && same(formula, value)) return known;
  }
  return sizes_.emplace_back(value, argument(value, getIntegerType(bits))).second;
}

Value LaneBuilder::integers(llvm::ArrayRef<std::int64_t> values, unsigned bits) {
  const auto elements = llvm::map_to_vector(
      values, [&](std::int64_t value) { return llvm::APInt(64, value).trunc(bits); });
  const auto type = mlir::VectorType::get(std::ssize(values), getIntegerType(bits));
  return arith::ConstantOp::create(*this, mlir::DenseElementsAttr::get(type, elements));
}

Value LaneBuilder::constant(mlir::TypedAttr value) {
  const mlir::Type type = register_type(value.getType(), getContext());
  const auto real = llvm::dyn_cast<mlir::FloatAttr>(value);
  if (type.isFloat()) return arith::ConstantOp::create(*this, getFloatAttr(type, real.getValue()));
  const llvm::APInt bits =
      real ? real.getValue().bitcastToAPInt() : llvm::cast<mlir::IntegerAttr>(value).getValue();
  return arith::ConstantOp::create(*this, getIntegerAttr(type, bits));
}

Value LaneBuilder::zero(mlir::Type type) {
  return arith::ConstantOp::create(*this, getZeroAttr(type));
}

Value LaneBuilder::first_lanes(std::int64_t count, std::int64_t width) {
  llvm::SmallVector<std::int64_t, 64> lanes(width, 0);
  std::fill_n(lanes.begin(), count, 1);
  return integers(lanes, 1);
}

Value LaneBuilder::first_lanes(Value count, std::int64_t width) {
  const Value numbers = integers(llvm::to_vector(llvm::seq(width)), 32);
  const Value narrow = resize(count, 32);
  return arith::CmpIOp::create(*this, arith::CmpIPredicate::slt, numbers, spread(narrow, width));
}

Value LaneBuilder::resize(Value value, unsigned bits) {
  if (mlir::getElementTypeOrSelf(value).isInteger(bits)) return value;
  mlir::Type type = getIntegerType(bits);
  if (is_vector(value)) type = mlir::VectorType::get(width_of(value), type);
  return bits == 64 ? createOrFold<arith::ExtSIOp>(type, value)
                    : createOrFold<arith::TruncIOp>(type, value);
}

Value LaneBuilder::spread(Value value, std::int64_t width) {
  if (is_vector(value) || width == 1) return value;
  const auto type = mlir::VectorType::get(width, value.getType());
  if (mlir::Attribute known; mlir::matchPattern(value, mlir::m_Constant(&known))) {
    return arith::ConstantOp::create(*this, mlir::DenseElementsAttr::get(type, known));
  }
  return mlir::vector::BroadcastOp::create(*this, type, value);
}

void LaneBuilder::unify(llvm::MutableArrayRef<Value> values) {
  std::int64_t width = 1;
  for (const Value value : values) width = std::max(width, width_of(value));
  for (Value& value : values) value = spread(value, width);
}

Value LaneBuilder::shuffle(Value a, Value b, llvm::ArrayRef<std::int64_t> indices) {
  if (llvm::equal(indices, llvm::seq(width_of(a)))) return a;
  return mlir::vector::ShuffleOp::create(*this, a, b, indices);
}

Value LaneBuilder::slice(Value vector, std::int64_t first, std::int64_t count) {
  llvm::SmallVector<std::int64_t, 64> indices;
  for (const std::int64_t lane : llvm::seq(count)) {
    indices.push_back((first + lane) % width_of(vector));
  }
  return shuffle(vector, vector, indices);
}

Value LaneBuilder::overlay(Value vector, Value first) {
  const std::int64_t width = width_of(vector);
  if (width_of(first) == width) return first;
  auto lanes = llvm::to_vector<64>(llvm::seq(width));
  for (const std::int64_t lane : llvm::seq(width_of(first))) lanes[lane] += width;
  return shuffle(vector, slice(first, 0, width), lanes);
}

Value LaneBuilder::concatenate(llvm::ArrayRef<Value> parts, std::int64_t width) {
  if (parts.size() == 1) return slice(parts.front(), 0, width);
  llvm::SmallVector<Value> pairs;
  for (std::size_t i = 0; i < parts.size(); i += 2) {
    pairs.push_back(shuffle(parts[i], parts[std::min(i + 1, parts.size() - 1)],
                            llvm::to_vector(llvm::seq(2 * width_of(parts[i])))));
  }
  return concatenate(pairs, width);
}

Value LaneBuilder::both(Value a, Value b) {
  if (!a || !b) return a ? a : b;
  std::array masks{a, b};
  unify(masks);
  return createOrFold<arith::AndIOp>(masks[0], masks[1]);
}

Value LaneBuilder::select(Value condition, Value a, Value b) {
  if (!condition || mlir::matchPattern(condition, mlir::m_One())) return a;
  if (mlir::matchPattern(condition, mlir::m_Zero())) return b;
  std::array operands{condition, a, b};
  unify(operands);
  return arith::SelectOp::create(*this, operands[0], operands[1], operands[2]);
}

Value LaneBuilder::any_lane(Value mask) {
  if (!is_vector(mask)) return mask;
  return mlir::vector::ReductionOp::create(*this, mlir::vector::CombiningKind::OR, mask);
}

Values LaneBuilder::branch_with(Value condition, llvm::function_ref<Values()> then,
                                llvm::function_ref<Values()> otherwise) {
  const auto arm = [&](llvm::function_ref<Values()> body) {
    return [this, body](mlir::OpBuilder& inner, mlir::Location) {
      const InsertionGuard guard(*this);
      setInsertionPointToEnd(inner.getInsertionBlock());
      scf::YieldOp::create(*this, body());
    };
  };
  return scf::IfOp::create(*this, condition, arm(then), arm(otherwise)).getResults();
}

Value LaneBuilder::branch(Value condition, llvm::function_ref<Value()> then,
                          llvm::function_ref<Value()> otherwise) {
  return branch_with(
             condition, [&] { return Values{then()}; }, [&] { return Values{otherwise()}; })
      .front();
}

void LaneBuilder::when(Value condition, llvm::function_ref<void()> body) {
  if (!condition || mlir::matchPattern(condition, mlir::m_One())) return body();
  if (mlir::matchPattern(condition, mlir::m_Zero())) return;
  auto op = scf::IfOp::create(*this, condition, /*withElseRegion=*/false);
  const InsertionGuard guard(*this);
  setInsertionPointToStart(op.thenBlock());
  body();
}

Values LaneBuilder::loop(Value begin, Value end, const Values& carried, Step body, Value stride) {
  if (!stride) stride = integer(1, end.getType().getIntOrFloatBitWidth());
  auto op = scf::ForOp::create(*this, begin, end, stride, carried);
  const InsertionGuard guard(*this);
  setInsertionPointToStart(op.getBody());
  const Values next = body(op.getInductionVar(), Values(op.getRegionIterArgs()));
  if (!carried.empty()) scf::YieldOp::create(*this, next);
  return op.getResults();
}

void LaneBuilder::for_each(Value begin, Value end, llvm::function_ref<void(Value)> body,
                           Value stride) {
  const auto step = [&](Value index, const Values& none) {
    body(index);
    return none;
  };
  loop(begin, end, {}, step, stride);
}

Values LaneBuilder::guarded_loop(Value begin, Value end, const Values& carried, Step body) {
  const Value runs = createOrFold<arith::CmpIOp>(arith::CmpIPredicate::slt, begin, end);
  if (mlir::matchPattern(runs, mlir::m_One())) return loop(begin, end, carried, body);
  return branch_with(
      runs, [&] { return loop(begin, end, carried, body); }, [&] { return carried; });
}

void LaneBuilder::tag(llvm::StringRef schedule) {
  if (getInsertionPoint() == getInsertionBlock()->begin()) return;
  std::prev(getInsertionPoint())->setAttr(schedule_attribute, getStringAttr(schedule));
}

}  // namespace braze::codegen
