#include "ir/analysis/origins.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/Support/FormatVariadic.h>
#include <llvm/Support/Path.h>

#include <set>

namespace braze::ir {

llvm::SmallVector<std::string> origins_of(KernelOp kernel) {
  constexpr std::size_t most_named = 3;
  llvm::SetVector<mlir::Location> locations;
  kernel.walk([&](FoldOp fold) {
    if (fold.getContracts()) locations.insert(fold.getLoc());
  });
  kernel.walk([&](mlir::Operation* op) {
    if (llvm::isa<Elementwise, FoldOp, BindOp>(op)) locations.insert(op->getLoc());
  });
  if (locations.empty()) locations.insert(kernel.getLoc());

  llvm::SetVector<std::string, llvm::SmallVector<std::string>, std::set<std::string>> distinct;
  for (const mlir::Location location : locations) {
    if (const auto label = llvm::dyn_cast<mlir::NameLoc>(location)) {
      distinct.insert(label.getName().str());
    } else if (const auto line = llvm::dyn_cast<mlir::FileLineColLoc>(location)) {
      distinct.insert(
          llvm::formatv("{0}:{1}", llvm::sys::path::filename(line.getFilename()), line.getLine()));
    }
  }
  llvm::SmallVector<std::string> names(distinct.getArrayRef().take_front(most_named));
  if (distinct.size() > most_named)
    names.push_back(llvm::formatv("and {0} more", distinct.size() - most_named));
  return names;
}

}  // namespace braze::ir
