// A function of one byte has only 256 values. Where it is costly, this pass computes those once and
// looks each element up. The table takes the same operations, and so has the same bits.
//
//   %0 = braze.cast %x : f32             %0 = braze.cast %every_byte : f32
//   %y = braze.pow %0, %gamma      =>    %t = braze.pow %0, %gamma
//                                        %y = braze.gather %t [d1] by %x below 256
//
// Views may lie between the operations. If the function gives each byte back, as quantising what
// was just dequantised does, only those views are left. Expects only primitives.

#include <bit>
#include <cmath>
#include <numeric>

#include "ir/analysis/stages.h"
#include "ir/dialect/tensor_builder.h"
#include "passes/cost_model.h"
#include "passes/graph_pass.h"
#include "passes/lower/known_numbers.h"
#include "passes/passes.h"

namespace braze::passes {
namespace {

using mlir::Value;

constexpr std::int64_t byte_values = 256;
/// Fewer elements do not repay a table.
constexpr double least_elements = 16 * byte_values;

/// The result of `op` for the operands `x`, if it is plain arithmetic that stays in range.
std::optional<double> evaluate(mlir::Operation* op, llvm::ArrayRef<double> x) {
  const mlir::Type element = ir::element_of(op->getResult(0));
  const auto result = [&](double number) { return as_element(number, element); };
  if (llvm::isa<ir::CastOp>(op)) return result(x[0]);
  if (llvm::isa<ir::RoundOp>(op))
    return result(std::copysign(x[0] - std::remainder(x[0], 1), x[0]));
  if (llvm::isa<ir::AddOp>(op)) return result(x[0] + x[1]);
  if (llvm::isa<ir::SubOp>(op)) return result(x[0] - x[1]);
  if (llvm::isa<ir::MulOp>(op)) return result(x[0] * x[1]);
  if (llvm::isa<ir::DivOp>(op)) return result(x[0] / x[1]);
  if (llvm::isa<ir::MaximumOp>(op)) return std::max(x[0], x[1]);
  if (llvm::isa<ir::MinimumOp>(op)) return std::min(x[0], x[1]);
  if (llvm::isa<ir::NotEqualOp>(op)) return x[0] != x[1];
  if (llvm::isa<ir::WhereOp>(op)) return x[0] != 0 ? x[1] : x[2];
  return std::nullopt;
}

/// A tensor, as a function of a tensor of bytes that has its shape.
struct Function {
  Value bytes;
  /// The result of its last arithmetic, before any views.
  Value last;
  /// The function of each byte, in the order of their bits. Empty if those are not known.
  std::vector<double> numbers;
  /// The instructions that a lookup would save for each element.
  double cost = 0;
};

std::vector<double> every_byte(mlir::Type byte) {
  std::vector<double> numbers(byte_values);
  std::iota(numbers.begin(), numbers.end(), 0);
  for (double& number : numbers) number -= as_element(number, byte) ? 0 : byte_values;
  return numbers;
}

bool is_uniform(Value x) { return ir::element_count(x).is(1); }

class Tabulator {
 public:
  void follow(mlir::Operation* op) {
    if (op->getNumResults() != 1 || op->getNumOperands() == 0 || is_marked(op)) return;
    auto view = llvm::dyn_cast<ir::ReindexOp>(op);
    if (llvm::isa<ir::Elementwise>(op)) {
      follow_arithmetic(op);
    } else if (llvm::isa<ir::ConcatOp>(op)) {
      follow_move(op, op->getOperands());
    } else if (llvm::isa<ir::GatherOp>(op) || (view && !view.getFill())) {
      follow_move(op, op->getOperand(0));
    }
  }

  /// Replaces the last operation of each function that pays for it.
  void replace(const LookupCosts& costs) {
    llvm::SmallVector<std::pair<Value, Value>> replacements;
    for (const auto& [tensor, function] : functions_) {
      if (tensor == function.bytes || !tensor.getDefiningOp<ir::Elementwise>()) continue;
      if (tensor.getType() == function.bytes.getType() &&
          function.numbers == every_byte(ir::element_of(tensor))) {
        replacements.emplace_back(tensor, function.bytes);
      } else if (ends_at(tensor) && ir::element_count(tensor).estimate() >= least_elements &&
                 function.cost >= (ir::element_bytes(tensor.getType()) == 1 ? costs.of_a_byte
                                                                            : costs.of_any_other)) {
        replacements.emplace_back(tensor, look_up(function));
      }
    }
    // Until now, each table could follow its function's operands.
    for (auto [tensor, replacement] : replacements) tensor.replaceAllUsesWith(replacement);
  }

 private:
  /// Null if `x` is neither bytes nor a function of them.
  const Function* function_of(Value x) {
    if (!functions_.contains(x) && ir::element_of(x).isInteger(8))
      functions_[x] = {x, x, every_byte(ir::element_of(x))};
    const auto* found = functions_.find(x);
    return found == functions_.end() ? nullptr : &found->second;
  }

  void follow_arithmetic(mlir::Operation* op) {
    const Value result = op->getResult(0);
    Function next{.last = result};
    for (const Value operand : op->getOperands()) {
      if (is_uniform(operand)) continue;
      const Function* function = function_of(operand);
      if (function == nullptr || (next.bytes && next.bytes != function->bytes)) return;
      next.bytes = function->bytes;
      next.cost = std::max(next.cost, function->cost + ir::instruction_count(op));
    }
    if (!next.bytes || ir::shape_of(next.bytes).size() != ir::shape_of(result).size()) return;

    llvm::SmallVector<std::vector<double>, 3> numbers;
    for (const Value operand : op->getOperands()) {
      if (is_uniform(operand)) {
        const std::optional<double> number = number_in(operand);
        numbers.emplace_back(number ? byte_values : 0, number.value_or(0));
      } else {
        numbers.push_back(function_of(operand)->numbers);
      }
    }
    if (llvm::none_of(numbers, [](const auto& column) { return column.empty(); }))
      next.numbers = evaluate_all(op, numbers);
    functions_[result] = std::move(next);
  }

  static std::vector<double> evaluate_all(mlir::Operation* op,
                                          llvm::ArrayRef<std::vector<double>> operands) {
    std::vector<double> numbers;
    for (const std::int64_t byte : llvm::seq(byte_values)) {
      const std::optional<double> number = evaluate(
          op, llvm::map_to_vector<3>(operands, [&](const auto& column) { return column[byte]; }));
      if (!number) return {};
      numbers.push_back(*number);
    }
    return numbers;
  }

  /// `op` only moves the elements of `sources`, and so can move their bytes instead.
  void follow_move(mlir::Operation* op, mlir::ValueRange sources) {
    llvm::SmallVector<Value> operands(op->getOperands());
    const Function first = functions_.lookup(sources.front());
    double moved = 0;
    for (const auto [source, operand] : llvm::zip_first(sources, operands)) {
      const Function function = functions_.lookup(source);
      if (!function.bytes || function.bytes == source || !is_same_function(function, first)) return;
      operand = function.bytes;
      moved += ir::element_count(source).estimate();
    }
    const Value result = op->getResult(0);
    const double share = std::min(moved / ir::element_count(result).estimate(), 1.0);
    functions_[result] = {copy_of(op, operands, ir::shape_of(result), ir::element_of(first.bytes)),
                          first.last, first.numbers, first.cost * share};
  }

  static bool is_same_function(const Function& a, const Function& b) {
    if (a.last == b.last) return true;
    // Their bits tell the two zeros apart.
    const auto bits = [](double number) { return std::bit_cast<std::uint64_t>(number); };
    return !a.numbers.empty() && ir::element_of(a.bytes) == ir::element_of(b.bytes) &&
           std::ranges::equal(a.numbers, b.numbers, {}, bits, bits);
  }

  static Value copy_of(mlir::Operation* op, mlir::ValueRange operands, ir::Sizes shape,
                       mlir::Type element) {
    mlir::Operation* copy = mlir::OpBuilder(op).clone(*op);
    copy->setOperands(operands);
    copy->getResult(0).setType(ir::tensor_type(shape, element));
    return copy->getResult(0);
  }

  /// Whether some user of `tensor` is no further step of its function.
  bool ends_at(Value tensor) const {
    return llvm::any_of(tensor.getUsers(), [&](mlir::Operation* user) {
      return !llvm::isa<ir::Elementwise>(user) || !functions_.contains(user->getResult(0));
    });
  }

  /// The 256 values of the function whose last arithmetic gives `last`.
  Value table_of(Value last) {
    if (const Value known = tables_.lookup(last)) return known;
    const mlir::Type element = ir::element_of(last);
    if (functions_.find(last)->second.bytes == last) {
      mlir::OpBuilder builder(last.getContext());
      builder.setInsertionPointAfterValue(last);
      const auto type = ir::tensor_type(ir::Size(byte_values), element);
      return tables_[last] =
                 ir::ConstantOp::create(builder, last.getLoc(),
                                        mlir::DenseElementsAttr::getFromRawBuffer(
                                            llvm::cast<mlir::ShapedType>(type),
                                            llvm::to_vector_of<char>(llvm::seq(byte_values))));
    }
    mlir::Operation* op = last.getDefiningOp();
    ir::TensorBuilder builder(op->getLoc(), op);
    const auto operands = llvm::map_to_vector<3>(op->getOperands(), [&](Value operand) {
      return is_uniform(operand) ? builder.reshape(operand, {})
                                 : table_of(functions_.find(operand)->second.last);
    });
    return tables_[last] = copy_of(op, operands, ir::Size(byte_values), element);
  }

  Value look_up(const Function& function) {
    const Value table = table_of(function.last);
    mlir::Operation* place = function.last.getDefiningOp();
    ir::TensorBuilder builder(place->getLoc(), place);
    const ir::Sizes shape = ir::shape_of(function.bytes);
    const Value natural = builder.cast(function.bytes, builder.getIntegerType(8, false));
    return builder.gather(table, shape, ir::IndexExpr::variable(shape.size()),
                          builder.cast(natural, builder.getI64Type()), byte_values);
  }

  /// In the order of the graph.
  llvm::MapVector<Value, Function> functions_;
  llvm::DenseMap<Value, Value> tables_;
};

void tabulate(ir::GraphOp graph, const LookupCosts& costs) {
  Tabulator tabulator;
  for (mlir::Operation* op : llvm::to_vector(llvm::make_pointer_range(*graph.getBody())))
    tabulator.follow(op);
  tabulator.replace(costs);
  erase_unused(graph);
}

}  // namespace

std::unique_ptr<mlir::Pass> create_tabulate(const LookupCosts& costs) {
  return make_graph_pass("braze-tabulate", "Look up costly functions of one byte in tables",
                         [=](ir::GraphOp graph) { tabulate(graph, costs); });
}

}  // namespace braze::passes
