// What a `Graph` and its `Expr`s share.
#pragma once

#include <braze/graph.h>
#include <llvm/ADT/StringSet.h>
#include <mlir/IR/OwningOpRef.h>

#include <memory>
#include <mutex>

#include "compiler/dtypes.h"
#include "ir/dialect/ops.h"
#include "runtime/cache/weight_store.h"

namespace braze::frontend {

using compiler::exact_attribute;
using compiler::to_dtype;
using compiler::to_type;

inline constexpr const char* null_expr_message =
    "an Expr is default-constructed or moved from; assign it first";

inline constexpr std::int64_t operation_limit = 100'000;
/// Whether `op` counts toward that limit. Arguments, results and numbers do not.
bool is_counted(mlir::Operation* op);

/// The IR of one graph, in a context of its own. The context is not thread-safe: hold `mutex` to
/// use it, or any operation in it, clones included.
class GraphState {
 public:
  GraphState();
  static const std::shared_ptr<GraphState>& of(const Graph& graph) { return graph.state_; }

  /// Throws `std::bad_alloc` if the graph may be unable to grow by `bytes`. MLIR would abort.
  void reserve(std::size_t bytes);

  std::mutex mutex;
  mlir::MLIRContext context{mlir::MLIRContext::Threading::DISABLED};
  mlir::OwningOpRef<ir::GraphOp> graph;

  /// The graphs of one `Function` share a store, and any other graph has its own.
  std::shared_ptr<runtime::WeightStore> store = std::make_shared<runtime::WeightStore>();
  /// Keeps alive each weight that the graph names.
  std::vector<runtime::Weight> weights;
  llvm::StringSet<> weight_names;

  llvm::StringSet<> input_names;
  llvm::StringSet<> output_names;
  std::int64_t operation_count = 0;
  /// The location of new operations. If it is null, each gets its caller's source line.
  mlir::LocationAttr label;

 private:
  /// The bytes reserved since free memory was last checked.
  std::size_t unchecked_bytes_ = 0;
};

}  // namespace braze::frontend
