#include "compiler/bind_layouts.h"

#include "ir/dialect/tensor_builder.h"
#include "passes/graph_pass.h"
#include "runtime/tensor/ragged_table.h"

namespace braze::compiler {
namespace {

using ir::IndexExpr;
using mlir::Value;
namespace ragged = runtime::ragged;

IndexExpr offset_of(const PortLayout& port) {
  const Layout& layout = port.example;
  IndexExpr offset;
  for (int axis = 0; axis < layout.rank(); ++axis) {
    const IndexExpr i = IndexExpr::variable(axis);
    const std::int64_t tile = layout.tile(axis);
    offset = offset + (floor_div(i, tile) * port.strides[axis]);
    if (tile > 1) offset = offset + (mod(i, tile) * layout.stride_in_tile(axis));
  }
  return offset;
}

template <class Port>
void set_layout(Port port, const PortLayout& layout) {
  if (layout.example.is_dense() || layout.example.shape().elements() == 0) return;
  const IndexExpr offset = offset_of(layout);
  port.setLayoutAttr(ir::IndexMapAttr::get(port.getContext(), llvm::ArrayRef(offset)));
}

/// Every address and condition has the smallest shape that it varies over, and the strides that all
/// samples share stay constants, so that a row is still read with vector loads.
void read_through_table(ir::InputOp batch, const PortLayout& port) {
  const Layout& layout = port.example;
  ir::TensorBuilder builder(batch.getLoc(), batch);
  const auto shape = ir::shape_of(batch);
  const int rank = layout.rank();
  const Value table = ir::InputOp::create(
      builder, ir::tensor_type({shape[0], ragged::row_size(rank - 1)}, builder.getI64Type()),
      batch.getNameAttr(), /*layout=*/nullptr);
  ir::Extents per_sample(rank, 1);
  per_sample[0] = shape[0];
  const auto column = [&](int index) {
    return builder.reindex(table, per_sample, {IndexExpr::variable(0), index});
  };
  const std::int64_t bytes = ir::element_bytes(batch.getType());

  Value address = column(ragged::sample_address);
  llvm::SmallVector<Value> steps;
  IndexExpr offset;
  Value valid;
  for (int axis = 1; axis < rank; ++axis) {
    const bool shared = layout.sample_stride(axis).has_value();
    const Value stride =
        shared ? builder.integer(port.strides[axis] * bytes)
               : builder.apply<ir::MulOp>(column(ragged::stride(axis - 1)), builder.integer(bytes));
    ir::Extents along(rank, 1);
    along[axis] = shape[axis];
    const Value position = builder.iota(along, IndexExpr::variable(axis));
    if (shared) {
      offset = offset + (IndexExpr::variable(axis) * port.strides[axis]);
    } else {
      steps.push_back(builder.apply<ir::MulOp>(position, stride));
    }
    if (!layout.is_ragged(axis)) continue;

    const Value begin = column(ragged::begin(axis - 1));
    const Value end = builder.apply<ir::AddOp>(begin, column(ragged::length(axis - 1)));
    address = builder.apply<ir::SubOp>(address, builder.apply<ir::MulOp>(begin, stride));
    const Value inside = builder.apply<ir::AndOp>(builder.apply<ir::LessEqualOp>(begin, position),
                                                  builder.apply<ir::LessOp>(position, end));
    valid = valid ? builder.apply<ir::AndOp>(valid, inside) : inside;
  }
  for (const Value step : steps) address = builder.apply<ir::AddOp>(address, step);

  const Value always = builder.splat(builder.getBoolAttr(true));
  Value values = ir::FetchOp::create(builder, batch.getType(), address, llvm::ArrayRef(offset),
                                     valid ? valid : always);
  if (valid) {
    const Value padding =
        ir::FetchOp::create(builder, ir::tensor_type(per_sample, ir::element_of(batch)),
                            column(ragged::pad_value_address), ir::Coordinates(1), always);
    values = builder.apply<ir::WhereOp>(valid, values, padding);
  }
  batch.getResult().replaceAllUsesWith(values);
  batch.erase();
}

void bind_layouts(ir::GraphOp graph, std::span<const PortLayout> inputs,
                  std::span<const PortLayout> outputs) {
  for (const auto [input, layout] :
       llvm::zip(llvm::to_vector(graph.getOps<ir::InputOp>()), inputs)) {
    if (layout.example.is_ragged()) {
      read_through_table(input, layout);
    } else {
      set_layout(input, layout);
    }
  }
  for (const auto [output, layout] : llvm::zip(graph.getOps<ir::OutputOp>(), outputs)) {
    set_layout(output, layout);
  }
}

}  // namespace

std::unique_ptr<mlir::Pass> create_bind_layouts(std::span<const PortLayout> inputs,
                                                std::span<const PortLayout> outputs) {
  return passes::make_graph_pass("braze-bind-layouts", "Lay out the arguments and results",
                                 [=](ir::GraphOp graph) { bind_layouts(graph, inputs, outputs); });
}

}  // namespace braze::compiler
