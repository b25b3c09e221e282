// What a `Graph` and its `Expr`s share.
#pragma once

#include <braze/graph.h>
#include <llvm/ADT/StringSet.h>
#include <mlir/IR/OwningOpRef.h>

#include <map>
#include <memory>
#include <mutex>

#include "compiler/dtypes.h"
#include "compiler/spare_context.h"
#include "compiler/symbol_table.h"
#include "frontend/history.h"
#include "ir/dialect/ops.h"
#include "runtime/cache/weight_store.h"

namespace braze::frontend {

using compiler::exact_attribute;
using compiler::example_shape;
using compiler::to_dtype;
using compiler::to_type;

inline constexpr const char* null_expr_message =
    "an Expr is default-constructed or moved from; assign it first";

inline constexpr std::int64_t operation_limit = 100'000;
/// Whether `op` counts toward that limit. Arguments, results and numbers do not.
bool is_counted(mlir::Operation* op);

/// What a graph has if a `Function` is building it for one call, and can build another for the
/// next.
struct Tracing {
  /// The extents of the arguments, and then the sizes that the builder passes to operations.
  History sizes;
  std::map<History::Identity, ir::Size> symbols;
  /// The symbols of the dynamic axes come first. There are this many.
  std::size_t declared = 0;
  /// Whether the builder learned the value of one of those, and so may have done anything with it.
  bool is_pinned = false;
  /// Whether an operation has thrown. A builder that catches the error has also learned something
  /// about the sizes.
  bool has_met_error = false;
  /// The values that the call has given the first measured symbols. The rest are guessed.
  std::vector<std::int64_t> known;
};

/// The IR of one graph, in a context of its own. The context is not thread-safe: hold `mutex` to
/// use it, or any operation in it, clones included.
class GraphState {
 public:
  explicit GraphState(compiler::SpareContext::Purpose purpose);
  GraphState(const GraphState&) = delete;
  GraphState& operator=(const GraphState&) = delete;
  ~GraphState();
  static const std::shared_ptr<GraphState>& of(const Graph& graph) { return graph.state_; }

  /// Throws `std::bad_alloc` if the graph may be unable to grow by `bytes`. MLIR would abort.
  void reserve(std::size_t bytes);

  /// Adds a symbol for a size, which is never negative.
  ir::Size add_symbol(std::string name, std::int64_t example);
  struct Measured {
    ir::Size symbol;
    /// What operations use: the symbol or, if its value is no possible size, that number.
    ir::Size size;
  };
  /// Adds a symbol whose value a call computes.
  Measured add_measured(std::string name, std::int64_t typical);
  /// Whether the graph has to be cut into segments.
  bool has_segments() const;
  /// A number that the caller passed as a size: a symbol, if it has changed between traces.
  ir::Size size_for(std::int64_t number, llvm::function_ref<std::string()> name);
  /// Notes that the caller has learned the value of `size`.
  void pin(const ir::Size& size);
  /// Says what the next conditions are for.
  void attribute_conditions(llvm::function_ref<std::string()> origin);

  std::mutex mutex;
  compiler::SpareContext spare;
  mlir::MLIRContext& context = *spare;
  /// Operations that have been taken out of the graph. An `Expr` may still refer to them.
  mlir::Block replaced;
  mlir::OwningOpRef<ir::GraphOp> graph;
  compiler::SymbolTable symbols;
  /// The symbols that calls compute, in the order of the graph.
  std::vector<unsigned> measured;
  std::optional<Tracing> tracing;
  /// The shapes with symbols that are known to be within the limits.
  llvm::SmallDenseSet<mlir::Attribute, 16> checked_shapes;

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
