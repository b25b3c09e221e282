#include "compiler/size_class.h"

#include "compiler/coincidences.h"
#include "ir/dialect/symbols.h"
#include "ir/dialect/tensors.h"
#include "ir/index/polynomial.h"
#include "runtime/fail.h"

namespace braze::compiler {
namespace {

using ir::Size;

/// A class holds the lengths from 2 to below this, and each further one `band_ratio` times as many.
constexpr std::int64_t first_band_end = 16;
constexpr std::int64_t band_ratio = 4;

/// Rows of fewer elements share vectors, which takes a known length. It repays compiling for each
/// length in a tensor of at least `large_tensor` elements.
constexpr std::int64_t short_row = 32;
/// A row that a pool reads has borders, and so spends as long on its ends at twice that length.
constexpr std::int64_t short_pooled_row = 64;
constexpr std::int64_t large_tensor = 1 << 15;

/// A stride of up to this many elements stays a number, so that loads can be shuffled.
constexpr std::int64_t short_stride = 8;

void confine_to_band(const Size& size) {
  std::int64_t begin = 2;
  std::int64_t end = first_band_end;
  while (end <= size.example()) begin = std::exchange(end, end * band_ratio);
  ir::assume_at_most(size, end - 1);
  ir::assume_at_most(begin, size);
}

/// The conditions that building the graph recorded, and those that fix which products become fused
/// multiply-adds.
std::vector<ir::Condition> conditions_of(ir::GraphOp graph, const SymbolTable& table,
                                         ir::Sizes values) {
  ir::Conditions conditions = table.conditions;
  const ir::Conditions::Recording recording(&conditions);
  compare_similar_products(graph, values);
  return conditions.list();
}

}  // namespace

SizeClass::SizeClass(ir::GraphOp graph, const SymbolTable& table, const Call& call)
    : recording_(&table_.conditions) {
  for (auto [symbol, value] : llvm::zip_equal(table.symbols, call.symbols))
    values_.push_back(table_.add({symbol.name, value, symbol.is_size}));

  if (!values_.empty()) {
    // Extents of 0 and 1 change what broadcasts, and which loops exist.
    for (const auto [id, symbol] : llvm::enumerate(table_.symbols)) {
      if (symbol.is_size && symbol.example <= 1) fix(id);
    }
    fix_short_rows(graph, call.wide_symbols);
    const std::vector<ir::Condition> conditions = conditions_of(graph, table, values_);
    for (const ir::Condition& condition : conditions) {
      if (condition.relation == ir::Relation::equal) eliminate_by(condition);
    }
    for (const auto [id, value] : llvm::enumerate(values_)) {
      if (table_.symbols[id].is_size && ir::as_symbol(value) == id) confine_to_band(value);
    }
    for (const auto& [formula, relation, bound, origin] : conditions)
      ir::Conditions::record(formula.substitute(values_), relation, bound);
    ir::substitute_symbols(graph, values_);
  }

  for (auto [i, input, layout] : llvm::enumerate(graph.getOps<ir::InputOp>(), call.inputs)) {
    inputs_.push_back(lay_out(input.getName(), ir::shape_of(input), layout,
                              call.earlier != nullptr ? &call.earlier->inputs[i] : nullptr));
  }
  for (auto [i, output, layout] : llvm::enumerate(graph.getOps<ir::OutputOp>(), call.outputs)) {
    outputs_.push_back(lay_out(output.getName(), ir::shape_of(output.getValue()), layout,
                               call.earlier != nullptr ? &call.earlier->outputs[i] : nullptr));
  }
}

void SizeClass::fix(unsigned id) { values_[id] = values_[id].fixed(); }

/// Specialises the plan on the length of each short row. Only the largest tensors count, since the
/// time goes there.
void SizeClass::fix_short_rows(ir::GraphOp graph, std::span<const unsigned> wide_symbols) {
  llvm::SetVector<mlir::Type> types;
  llvm::DenseSet<mlir::Type> pooled;
  for (mlir::Operation& op : *graph.getBody()) {
    types.insert_range(op.getResultTypes());
    if (llvm::isa<ir::MaxPoolOp, ir::MaxPoolIndicesOp, ir::AvgPoolOp, ir::LpPoolOp>(op))
      pooled.insert(op.getOperand(0).getType());
  }
  const ir::Extents examples =
      llvm::map_to_vector<6>(values_, [](const Size& value) { return Size(value.example()); });
  const auto value_of = [&](const Size& size) { return size.substitute(examples).example(); };
  const auto count = [&](mlir::Type type) {
    return llvm::product_of(llvm::map_range(ir::shape_of(type), value_of), std::int64_t{1});
  };
  std::int64_t least = large_tensor;
  for (const mlir::Type type : types) least = std::max(least, count(type) / 2);

  for (const mlir::Type type : types) {
    if (count(type) < least) continue;
    const Size& row = *llvm::find_if(llvm::reverse(ir::shape_of(type)),
                                     [&](const Size& extent) { return value_of(extent) > 1; });
    if (value_of(row) >= (pooled.contains(type) ? short_pooled_row : short_row)) continue;
    for (const unsigned id : ir::symbols_of(row)) {
      if (!llvm::is_contained(wide_symbols, id)) fix(id);
    }
  }
}

/// Writes one symbol in terms of the others, so that sizes which must be equal look alike.
void SizeClass::eliminate_by(const ir::Condition& equation) {
  const Size zero = equation.formula.substitute(values_, Size::Extremes::decide) - equation.bound;
  const auto ids = ir::symbols_of(zero);
  for (const unsigned id : llvm::reverse(ids)) {
    const Size symbol = table_[id];
    for (const Size& solution : {symbol - zero, symbol + zero}) {
      if (llvm::is_contained(ir::symbols_of(solution), id)) continue;
      ir::Conditions::record(symbol, ir::Relation::equal, solution);
      ir::Extents replacements;
      for (const unsigned other : llvm::seq(values_.size()))
        replacements.push_back(other == id ? solution : table_[other]);
      for (Size& value : values_) value = value.substitute(replacements);
      return;
    }
  }
}

/// A stride that spans another axis is a formula, as in a permuted tensor. Any other is a number
/// until it has been seen to change.
PortLayout SizeClass::lay_out(llvm::StringRef name, ir::Sizes shape, const Layout& layout,
                              const runtime::Port* earlier) {
  PortLayout result{layout};
  if (layout.is_dense()) return result;
  llvm::SmallVector<int> axes;
  for (const int axis : llvm::seq(layout.rank())) {
    result.strides.push_back(table_.add(
        {fmt::format("the stride of axis {} of {}", axis, quote(name)), layout.stride(axis)}));
    if (layout.is_ragged() ? axis > 0 && layout.sample_stride(axis) : !shape[axis].is(1)) {
      axes.push_back(axis);
    } else {
      result.strides.back() = layout.stride(axis);
    }
  }
  std::ranges::sort(axes, {},
                    [&](int axis) { return std::pair(std::abs(layout.stride(axis)), -axis); });

  Size span;
  for (const int axis : axes) {
    Size& stride = result.strides[axis];
    const std::int64_t magnitude = std::abs(stride.example());
    const std::int64_t sign = stride.example() < 0 ? -1 : 1;
    const bool has_changed =
        !values_.empty() && earlier != nullptr && earlier->layout.stride(axis) != stride.example();
    if (ir::assume_equal(stride * sign, span)) {
      stride = span * sign;
    } else if (!has_changed || !ir::assume_at_most(short_stride + 1, stride * sign)) {
      stride = stride.fixed();
    }
    if (magnitude > 0) span = stride * sign * ceil_div(shape[axis], layout.tile(axis));
  }
  return result;
}

}  // namespace braze::compiler
