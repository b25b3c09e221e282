// Chooses the calls that a plan will serve: those that are like the one at hand.
//
// Planning weighs its choices at the sizes of one call. A class keeps the others near enough for
// those choices to suit them. It decides only speed: the order of a sum follows from conditions
// that the passes record themselves.
#pragma once

#include "compiler/bind_layouts.h"
#include "compiler/compiler.h"
#include "compiler/symbol_table.h"
#include "ir/dialect/ops.h"

namespace braze::compiler {

/// While one lives, this thread's comparisons of sizes become the plan's conditions.
class SizeClass {
 public:
  /// Rewrites `graph`, whose symbols are in `table`, for the class of `call`.
  SizeClass(ir::GraphOp graph, const SymbolTable& table, const Call& call);

  /// The plan's symbols, with their values in the call, and its conditions so far.
  const SymbolTable& table() const { return table_; }
  std::span<const PortLayout> inputs() const { return inputs_; }
  std::span<const PortLayout> outputs() const { return outputs_; }

 private:
  /// Specialises the plan on the value that a symbol has in the call.
  void fix(unsigned id);
  void fix_short_rows(ir::GraphOp graph, std::span<const unsigned> wide_symbols);
  void eliminate_by(const ir::Condition& equation);
  PortLayout lay_out(llvm::StringRef name, ir::Sizes shape, const Layout& layout,
                     const runtime::Port* earlier);

  SymbolTable table_;
  ir::Conditions::Recording recording_;
  /// What each of the graph's symbols becomes.
  ir::Extents values_;
  std::vector<PortLayout> inputs_;
  std::vector<PortLayout> outputs_;
};

}  // namespace braze::compiler
