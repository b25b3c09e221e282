#include "ir/analysis/dot.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/JSON.h>

#include "ir/analysis/origins.h"
#include "ir/analysis/stages.h"
#include "ir/dialect/type_rules.h"

namespace braze::ir {
namespace {

/// With more kernels than this, a picture shows neither their stages nor the constants.
constexpr std::size_t most_kernels_in_detail = 8;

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

class Picture {
 public:
  explicit Picture(GraphOp graph)
      : graph_(graph),
        is_outline_(llvm::range_size(graph.getOps<KernelOp>()) > most_kernels_in_detail) {
    for (auto kernel : graph.getOps<KernelOp>()) {
      all_cycles_ += static_cast<double>(kernel.getCycles());
      most_cycles_ = std::max(most_cycles_, static_cast<double>(kernel.getCycles()));
    }
  }

  std::string draw() {
    out_ << "digraph braze {\n  node [fontname=sans, fontsize=11];\n";
    for (mlir::Operation& op : *graph_.getBody()) {
      if (auto kernel = llvm::dyn_cast<KernelOp>(op)) {
        is_outline_ ? draw_outline(kernel) : draw_kernel(kernel);
      } else if (op.getNumResults() == 1 && op.getNumOperands() == 0 && is_shown(&op)) {
        const auto name = op.getAttrOfType<mlir::StringAttr>("name");
        out_ << "  " << node(&op) << " ["
             << label({name ? name.str() : "constant", type_of(op.getResult(0))}) << "];\n";
      }
    }
    for (const auto& [from, to] : edges_) {
      if (from != to && is_shown(from)) out_ << "  " << node(from) << " -> " << node(to) << ";\n";
    }
    out_ << "}\n";
    return text_;
  }

 private:
  bool is_shown(mlir::Operation* op) const { return !is_outline_ || !llvm::isa<ConstantOp>(op); }

  /// The operation whose node stands for `tensor`.
  mlir::Operation* source_of(mlir::Value tensor) const {
    while (auto view = tensor.getDefiningOp<SubviewOp>()) tensor = view.getSource();
    const StageOp producer = producer_of(tensor);
    if (!producer) return tensor.getDefiningOp();
    return is_outline_ ? producer->getParentOp() : producer;
  }

  void add_edges(StageOp stage, mlir::Operation* shown) {
    stage.walk([&](LoadOp load) { edges_.insert({source_of(load.getSource()), shown}); });
    stage.walk([&](StoreOp store) { edges_.insert({shown, source_of(store.getDestination())}); });
    if (PutOp put = put_of(stage)) edges_.insert({shown, source_of(put.getTarget())});
    if (stage.getInto()) edges_.insert({shown, source_of(stage.getInto())});
  }

  std::string node(mlir::Operation* op) {
    return llvm::formatv("n{0}", numbers_.try_emplace(op, numbers_.size()).first->second);
  }

  /// One box, which is redder the longer the kernel is expected to take.
  void draw_outline(KernelOp kernel) {
    const auto cycles = static_cast<double>(kernel.getCycles());
    llvm::SmallVector<std::string> lines = {
        llvm::formatv("kernel {0}: {1:P1} of the time", kernels_++, cycles / all_cycles_)};
    llvm::append_range(lines, origins_of(kernel));
    for (const mlir::Value result : kernel.getResults()) lines.push_back(type_of(result));
    out_ << "  " << node(kernel)
         << llvm::formatv(R"( [shape=box, style=filled, fillcolor="0.05 {0:F2} 1", )",
                          cycles / most_cycles_ / 2)
         << label(lines) << "];\n";
    for (auto stage : kernel.getOps<StageOp>()) add_edges(stage, kernel);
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
      if (!llvm::isa<LoadOp, StoreOp, YieldOp, ConstantOp>(op))
        ++counts[op->getName().stripDialect()];
    });
    add_edges(stage, stage);
    llvm::SmallVector<std::string> lines;
    for (const auto& [name, count] : counts) {
      lines.push_back(count == 1 ? name.str() : llvm::formatv("{0} x {1}", count, name).str());
    }
    lines.push_back("tile " + describe(*stage.getTile()) + " of " + describe(stage.getShape()));
    if (const auto reason = stage.getReason()) lines.push_back(reason->str());
    out_ << "    " << node(stage) << " [shape=box, style=rounded, " << label(lines) << "];\n";
  }

  GraphOp graph_;
  bool is_outline_;
  /// The estimates of all kernels together, and of the longest.
  double all_cycles_ = 1;
  double most_cycles_ = 1;
  std::string text_;
  llvm::raw_string_ostream out_{text_};
  int kernels_ = 0;
  llvm::DenseMap<mlir::Operation*, std::size_t> numbers_;
  llvm::SetVector<std::pair<mlir::Operation*, mlir::Operation*>> edges_;
};

}  // namespace

std::string to_dot(GraphOp graph) { return Picture(graph).draw(); }

}  // namespace braze::ir
