#include "frontend/graph_builder.h"

#include "frontend/constants.h"

namespace braze::frontend {
namespace {

/// A generous guess at the memory that an operation takes, with its type and its location.
constexpr std::size_t bytes_per_operation = 1024;

}  // namespace

void fail_at(std::source_location where, const char* name, std::string_view cause) {
  fail("{}: {} (at {}:{})", name, cause, where.file_name(), where.line());
}

GraphBuilder::GraphBuilder(const char* name, std::shared_ptr<GraphState> state,
                           std::source_location where)
    : TensorBuilder(mlir::UnknownLoc::get(&state->context), &state->context),
      name_(Composition::current != nullptr ? Composition::current->name : name),
      state_(std::move(state)),
      lock_(state_->mutex),
      recording_(&state_->symbols.conditions) {
  state_->reserve(bytes_per_operation);
  if (Composition::current != nullptr) where = Composition::current->where;
  mlir::Block* body = state_->graph->getBody();
  if (!body->empty()) counted_ = last_ = &body->back();
  setInsertionPointToEnd(body);
  setLoc(state_->label ? state_->label
                       : mlir::FileLineColLoc::get(getContext(), where.file_name(), where.line(),
                                                   where.column()));
  state_->attribute_conditions([&] { return origin(); });
}

GraphBuilder::~GraphBuilder() {
  if (std::uncaught_exceptions() == exceptions_) {
    state_->operation_count += appended_count();
    return;
  }
  if (state_->tracing) state_->tracing->has_met_error = true;
  state_->measured.resize(measured_before_);
  while (!getBlock()->empty() && &getBlock()->back() != last_) getBlock()->back().erase();
}

std::shared_ptr<GraphState> GraphBuilder::graph_of(const char* name,
                                                   std::initializer_list<const Operand*> operands) {
  for (const Operand* operand : operands) {
    if (operand->is_number_) continue;
    if (!operand->expr_.state_) fail_at(operand->where_, name, null_expr_message);
    return operand->expr_.state_;
  }
  fail_at((*operands.begin())->where_, name,
          "expected an Expr, not only numbers; make one with Graph::constant");
}

std::int64_t GraphBuilder::appended_count() {
  for (mlir::Operation& op : llvm::reverse(*getBlock())) {
    if (&op == counted_) break;
    if (is_counted(&op)) ++count_;
  }
  if (!getBlock()->empty()) counted_ = &getBlock()->back();
  return count_;
}

void GraphBuilder::check(llvm::Error error) const {
  if (error) fail("{}", llvm::toString(std::move(error)));
}

std::string GraphBuilder::place() const {
  if (const auto label = llvm::dyn_cast<mlir::NameLoc>(getLoc())) {
    return quote(label.getName().strref());
  }
  const auto line = llvm::cast<mlir::FileLineColLoc>(getLoc());
  return fmt::format("{}:{}", line.getFilename().str(), line.getLine());
}

std::string GraphBuilder::origin() const { return fmt::format("{} at {}", name_, place()); }

Size GraphBuilder::size(const symbolic::Dim& given) {
  const DimNode* node = DimNode::of(given);
  if (node == nullptr)
    return state_->size_for(given.example(), [&] { return "a size given to " + origin(); });
  if (node->state != state_) fail("a Dim belongs to another graph");
  return node->size;
}

symbolic::Dims GraphBuilder::dims_of(const Operand& x) const {
  symbolic::Dims dims;
  for (const Size& extent : shape_of(value_of(x))) dims.push_back(DimNode::make(state_, extent));
  return dims;
}

Value GraphBuilder::input(llvm::StringRef name, DType dtype, Sizes shape) {
  if (shape.size() > max_rank)
    fail("shape {} is past the limit of {} axes", ir::describe(shape), max_rank);
  check(ir::check_size(shape));
  if (!state_->input_names.insert(name).second) {
    fail("there is already an input named {}; choose another name", quote(name));
  }
  return ir::InputOp::create(*this, ir::tensor_type(shape, type(dtype)), getStringAttr(name),
                             /*layout=*/nullptr);
}

Value GraphBuilder::value_of(const Operand& x) const {
  if (x.is_number_) {
    fail("expected an Expr, not the number {}; make one with Graph::constant", x.number_);
  }
  if (!x.expr_.state_) fail("{}", null_expr_message);
  if (x.expr_.state_ != state_) {
    fail("the {} {} Expr belongs to another graph; pass it to this one as an input",
         x.expr_.dtype(), example_shape(Value::getFromOpaquePointer(x.expr_.value_)));
  }
  return Value::getFromOpaquePointer(x.expr_.value_);
}

Value GraphBuilder::tensor(const Operand& x, Elements accepted) const {
  const Value value = value_of(x);
  if (value.getDefiningOp<ir::ScatterOp>()) {
    fail("the result of scatter can only be an output; use reindex to read through a map");
  }
  check(ir::check_element(element_of(value), accepted));
  return value;
}

Value GraphBuilder::convert(const Operand& x, mlir::Type element) {
  const DType carrier = ir::is_half(element) ? DType::f32 : to_dtype(element);
  if (x.is_number_) return carry(constant(x.number_, carrier), element);

  const Value value = tensor(x);
  if (!x.expr_.weak_) check(ir::check_same_element(element, element_of(value)));
  if (element_of(value) == element) return value;
  const bool is_argument = value.getDefiningOp<ir::InputOp>() != nullptr;
  if (!is_float(carrier) && !is_argument && element_of(value).isFloat()) {
    fail("a computed {} scalar may not fit {}; convert it with cast", x.expr_.dtype(), carrier);
  }
  const Value converted = cast(value, type(carrier));
  const DType from = x.expr_.dtype();
  const bool widens = !is_float(from) && size_of(from) < size_of(carrier) &&
                      (is_signed_integer(carrier) || !is_signed_integer(from));
  if (!is_float(carrier) && is_argument && !widens) {
    converted.getDefiningOp()->setAttr(exact_attribute, getUnitAttr());
  }
  return carry(converted, element);
}

Value GraphBuilder::single(const Operand& x, mlir::Type element, const char* role) {
  const Value value = convert(x, element);
  if (ir::element_count(shape_of(value)) != 1) {
    fail("{} has shape {}; expected one element", role, ir::describe(shape_of(value)));
  }
  return rank_of(value) == 0 ? value : reshape(value, {});
}

Value GraphBuilder::indices(const Operand& indices) {
  if (indices.is_number_) return convert(indices, getI64Type());
  Value value = tensor(indices, Elements::integers);
  if (element_of(value).isUnsignedInteger(64)) {
    value = apply<ir::MinimumOp>(value, number(ir::index_limit, value));
  }
  return cast(value, getI64Type());
}

Value GraphBuilder::constant(Scalar value, DType dtype, Sizes shape) {
  if (!value.fits(dtype)) {
    fail("the number {} does not fit {}; cast the tensor to a type that holds it", value, dtype);
  }
  return ir::ConstantOp::create(*this, splat_constant(*state_, value.to(dtype), shape));
}

Value GraphBuilder::rounded(Value x) {
  return ir::is_half(element_of(x)) ? ir::CastOp::create(*this, x.getType(), x) : x;
}

void GraphBuilder::require_cpu(const View& values) const {
  if (values.device() != Device::cpu) fail("the values are on {}, not the CPU", values.device());
}

Value GraphBuilder::constant(const View& values) {
  require_cpu(values);
  return ir::ConstantOp::create(*this, copied_constant(*state_, values));
}

Value GraphBuilder::weight(const Tensor& values) {
  require_cpu(values);
  return ir::ConstantOp::create(*this, shared_constant(*state_, values));
}

/// The type of the weak scalars, if they agree and it will do. Otherwise a wide one.
DType GraphBuilder::weak_type(std::initializer_list<const Operand*> operands, Elements accepted,
                              DType plain_float) const {
  std::optional<DType> own;
  bool has_float = accepted == Elements::floats;
  bool all_boolean = accepted != Elements::numbers && accepted != Elements::integers;
  for (const Operand* x : operands) {
    const DType dtype = x->is_number_ ? x->number_.dtype() : x->expr_.dtype();
    has_float = has_float || is_float(dtype);
    all_boolean = all_boolean && dtype == DType::boolean;
    if (!x->is_number_) own = dtype;
  }
  const auto agrees = [&](const Operand* x) {
    return x->is_number_ ? x->number_.fits(*own) : x->expr_.dtype() == *own;
  };
  if (own && *own != DType::boolean && is_float(*own) == has_float &&
      std::ranges::all_of(operands, agrees)) {
    return *own;
  }
  if (has_float) return own ? DType::f64 : plain_float;
  return all_boolean || accepted == Elements::booleans ? DType::boolean : DType::i64;
}

GraphBuilder::Unified GraphBuilder::unify(std::initializer_list<const Operand*> operands,
                                          Elements accepted, DType plain_float) {
  const auto* strong = std::ranges::find_if(operands, [](auto* x) { return !is_weak(*x); });
  Unified unified{.weak = strong == operands.end()};
  const mlir::Type element = unified.weak ? type(weak_type(operands, accepted, plain_float))
                                          : element_of(tensor(**strong));
  check(ir::check_element(element, accepted));
  for (const Operand* x : operands) unified.values.push_back(convert(*x, element));
  check(ir::broadcast_shape(unified.values));
  return unified;
}

std::int64_t GraphBuilder::axis(std::int64_t axis, Value x) const {
  return check(ir::resolve_axis(axis, rank_of(x), shape_of(x)));
}

ir::Axes GraphBuilder::axes(const Axes& axes, Value x, std::optional<std::int64_t> rank) const {
  if (axes.is_all()) return llvm::to_vector(llvm::seq(rank_of(x)));
  ir::Axes resolved;
  for (const std::int64_t given : axes.list()) {
    const std::int64_t axis =
        check(ir::resolve_axis(given, rank.value_or(rank_of(x)), shape_of(x)));
    if (llvm::is_contained(resolved, axis)) {
      fail("axes {} name axis {} twice; expected each once", axes.list(), axis);
    }
    resolved.push_back(axis);
  }
  llvm::sort(resolved);
  return resolved;
}

Value GraphBuilder::view(Value x, Sizes shape, llvm::ArrayRef<IndexExpr> map, Value fill) {
  check(ir::check_size(shape));
  check(ir::check_map(map, shape, rank_of(x)));
  return reindex(x, shape, map, fill);
}

Expr GraphBuilder::finish(Value result, bool weak) {
  if (rank_of(result) > max_rank) {
    fail("the result {} is past the limit of {} axes", ir::describe(shape_of(result)), max_rank);
  }
  if (const auto type = llvm::cast<mlir::RankedTensorType>(result.getType());
      !state_->checked_shapes.contains(type.getEncoding())) {
    check(ir::check_size(shape_of(type)));
    if (type.getEncoding()) state_->checked_shapes.insert(type.getEncoding());
  }
  const std::int64_t before = count_;
  state_->reserve((appended_count() - before) * bytes_per_operation);
  if (state_->operation_count + count_ > operation_limit) {
    fail("the graph is past the limit of {} operations; split it", operation_limit);
  }
  // A half float is rounded for all its users once it is an output, so an operation that changes
  // nothing must still give a value of its own.
  const auto is_its_source = [&](mlir::Operation& op) { return &op == result.getDefiningOp(); };
  if (ir::is_half(element_of(result)) && last_ != nullptr &&
      std::none_of(getBlock()->rbegin(), last_->getReverseIterator(), is_its_source)) {
    result = reindex(result, shape_of(result), ir::identity_coordinates(rank_of(result)));
  }
  Expr expr;
  expr.state_ = state_;
  expr.value_ = result.getAsOpaquePointer();
  expr.weak_ = weak;
  return expr;
}

void GraphBuilder::output(llvm::StringRef name, const Operand& x) {
  const Value value = value_of(x);
  if (!state_->output_names.insert(name).second) {
    fail("there is already an output named {}; choose another name", quote(name));
  }
  ir::OutputOp::create(*this, getStringAttr(name), value, /*layout=*/nullptr);
}

}  // namespace braze::frontend
