// Splits a concatenation of very many parts into groups, each of which goes to memory. One loop
// would need a copy of its body for each part, and could vectorise only a few of them. Groups of
// equal shapes share their code, and a group of an output is written straight into it.
//
//   %y = braze.concat %x0, ..., %x999   =>   %0 = braze.concat %x0, ..., %x31 {braze.barrier = ...}
//                                            ...
//                                            %y = braze.concat %0, ..., %31

#include "ir/dialect/type_rules.h"
#include "passes/graph_pass.h"
#include "passes/passes.h"

namespace braze::passes {
namespace {

/// Each part takes about a millisecond to compile, so up to this many stay in one loop.
constexpr std::size_t most_parts = 128;
constexpr std::size_t parts_in_a_group = 32;
/// Storing a part of this many bytes takes a tenth of the time that compiling it does.
constexpr std::int64_t most_bytes_per_part = 256 << 10;

/// Groups cost a temporary tensor, unless they are an output's. That must be small and wholly used.
bool should_split(ir::ConcatOp concat) {
  const auto parts = std::ssize(concat.getParts());
  if (std::cmp_less_equal(parts, most_parts)) return false;
  if (llvm::all_of(concat->getUsers(), llvm::IsaPred<ir::OutputOp>)) return true;
  const std::int64_t bytes =
      ir::element_count(concat).example() * ir::element_bytes(concat.getType());
  return bytes / parts <= most_bytes_per_part && !llvm::all_of(concat->getUsers(), is_selection);
}

void split(ir::ConcatOp concat) {
  mlir::ImplicitLocOpBuilder builder(concat.getLoc(), concat);
  const mlir::StringAttr reason = builder.getStringAttr("its concatenation has too many parts");
  llvm::SmallVector<mlir::Value> groups;
  for (mlir::ValueRange rest = concat.getParts(); !rest.empty();) {
    const mlir::ValueRange parts = rest.take_front(parts_in_a_group);
    const auto shape = llvm::cantFail(ir::concatenated_shape(parts, concat.getAxisAttr().getInt()));
    auto group = ir::ConcatOp::create(builder, ir::tensor_type(shape, ir::element_of(concat)),
                                      parts, concat.getAxis());
    group->setAttr(barrier_attribute, reason);
    groups.push_back(group);
    rest = rest.drop_front(parts.size());
  }
  concat.getPartsMutable().assign(groups);
}

void split_concatenations(ir::GraphOp graph) {
  for (auto concat : graph.getOps<ir::ConcatOp>()) {
    while (should_split(concat)) split(concat);
  }
}

}  // namespace

std::unique_ptr<mlir::Pass> create_split_concatenations() {
  return make_graph_pass("braze-split-concatenations", "Concatenate very many parts in groups",
                         split_concatenations);
}

}  // namespace braze::passes
