#include "ir/analysis/dot.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/JSON.h>

#include "ir/analysis/stages.h"
#include "ir/dialect/type_rules.h"

namespace braze::ir {
namespace {

/// An HTML-like label, in which a user's name cannot be read as an escape or as markup.
std::string label(llvm::ArrayRef<std::string> lines) {
  std::string text = "label=<";
  llvm::raw_string_ostream out(text);
  llvm::ListSeparator separator("<br/>");
  for (std::string line : lines) {
    std::ranges::replace_if(line, [](unsigned char c) { return c < ' '; }, ' ');
    if (!llvm::json::isUTF8(line)) line = llvm::json::fixUTF8(line);
    out << separator;
    for (const char c : line) {
      c == '\\' ? void(out << "\\\\") : llvm::printHTMLEscaped({&c, 1}, out);
    }
  }
  return text + ">";
}

std::string type_of(mlir::Value tensor) {
  return describe(element_of(tensor)) + ' ' + describe(shape_of(tensor));
}

/// The operation whose node stands for `tensor`.
mlir::Operation* source_of(mlir::Value tensor) {
  while (auto view = tensor.getDefiningOp<SubviewOp>()) tensor = view.getSource();
  const StageOp producer = producer_of(tensor);
  return producer ? producer : tensor.getDefiningOp();
}

class Picture {
 public:
  std::string draw(GraphOp graph) {
    out_ << "digraph braze {\n  node [fontname=sans, fontsize=11];\n";
    for (mlir::Operation& op : *graph.getBody()) {
      if (auto kernel = llvm::dyn_cast<KernelOp>(op)) {
        draw_kernel(kernel);
      } else if (op.getNumResults() == 1 && op.getNumOperands() == 0) {
        const auto name = op.getAttrOfType<mlir::StringAttr>("name");
        out_ << "  " << node(&op) << " ["
             << label({name ? name.str() : "constant", type_of(op.getResult(0))}) << "];\n";
      }
    }
    for (const auto& [from, to] : edges_) out_ << "  " << node(from) << " -> " << node(to) << ";\n";
    out_ << "}\n";
    return text_;
  }

 private:
  std::string node(mlir::Operation* op) {
    return llvm::formatv("n{0}", numbers_.try_emplace(op, numbers_.size()).first->second);
  }

  void draw_kernel(KernelOp kernel) {
    const std::string title =
        llvm::formatv("kernel {0}: {1} tiles, {2} bytes", kernels_,
                      element_count(kernel.getGrid()).example(), kernel.getBytes());
    out_ << "  subgraph cluster_" << kernels_++ << " {\n    " << label(title)
         << "; fontname=sans; labeljust=l;\n";
    for (auto stage : kernel.getOps<StageOp>()) draw_stage(stage);
    out_ << "  }\n";
  }

  void draw_stage(StageOp stage) {
    llvm::MapVector<llvm::StringRef, int> counts;
    stage.getBody()->walk([&](mlir::Operation* op) {
      if (auto load = llvm::dyn_cast<LoadOp>(op)) {
        edges_.insert({source_of(load.getSource()), stage});
      } else if (auto store = llvm::dyn_cast<StoreOp>(op)) {
        edges_.insert({stage, source_of(store.getDestination())});
      } else if (!llvm::isa<YieldOp, ConstantOp>(op)) {
        ++counts[op->getName().stripDialect()];
      }
    });
    if (stage.getInto()) edges_.insert({stage, source_of(stage.getInto())});
    llvm::SmallVector<std::string> lines;
    for (const auto& [name, count] : counts) {
      lines.push_back(count == 1 ? name.str() : llvm::formatv("{0} x {1}", count, name).str());
    }
    lines.push_back("tile " + describe(*stage.getTile()) + " of " + describe(stage.getShape()));
    if (const auto reason = stage.getReason()) lines.push_back(reason->str());
    out_ << "    " << node(stage) << " [shape=box, style=rounded, " << label(lines) << "];\n";
  }

  std::string text_;
  llvm::raw_string_ostream out_{text_};
  int kernels_ = 0;
  llvm::DenseMap<mlir::Operation*, std::size_t> numbers_;
  llvm::SetVector<std::pair<mlir::Operation*, mlir::Operation*>> edges_;
};

}  // namespace

std::string to_dot(GraphOp graph) { return Picture().draw(graph); }

}  // namespace braze::ir
