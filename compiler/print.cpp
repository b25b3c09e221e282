#include "compiler/print.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/StringExtras.h>

#include "compiler/dense_bytes.h"
#include "ir/dialect/weights.h"

namespace braze::compiler {

std::string print(mlir::Operation* op, mlir::OpPrintingFlags flags) {
  std::string text;
  llvm::raw_string_ostream out(text);
  op->print(out, flags.assumeVerified().useLocalScope());
  return text + '\n';
}

std::string print_with_weights(ir::GraphOp graph, const Weights& weights) {
  std::string text = print(graph, mlir::OpPrintingFlags().enableDebugInfo());
  llvm::SetVector<llvm::StringRef> names;
  for (const auto constant : graph.getOps<ir::ConstantOp>()) {
    if (const auto name = ir::weight_name(constant)) names.insert(*name);
  }
  if (names.empty()) return text;

  // This is MLIR's section for resources. Each starts with its alignment, as 32 bits: 8 bytes.
  text += "\n{-# dialect_resources: { builtin: {";
  llvm::ListSeparator comma(",");
  for (const llvm::StringRef name : names) {
    text += (llvm::StringRef(comma) + "\n  " + name + ": \"0x08000000").str();
    text += llvm::toHex(dense_bytes(weights.at(name)));
    text += '"';
  }
  return std::move(text += "\n} } #-}\n");
}

std::string print(const SymbolTable& table) {
  std::string text;
  llvm::raw_string_ostream out(text);
  for (const auto [id, symbol] : llvm::enumerate(table.symbols))
    out << "// s" << id << " is " << symbol.example << " in this call: " << symbol.name << '\n';
  for (const ir::Condition& condition : table.conditions.list())
    out << "// requires " << condition << '\n';
  return text;
}

std::string print_formulas(ir::Sizes arguments) {
  if (ir::are_constant(arguments)) return "";
  std::string text = "// The last arguments are ";
  llvm::raw_string_ostream out(text);
  llvm::interleaveComma(arguments, out);
  return text + '\n';
}

}  // namespace braze::compiler
