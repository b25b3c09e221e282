// Runs braze's passes on MLIR text, for tests and for debugging.

#include <mlir/Tools/mlir-opt/MlirOptMain.h>

#include "ir/ops.h"
#include "passes/passes.h"

int main(int argc, char** argv) {
  braze::passes::register_passes();
  mlir::DialectRegistry registry;
  registry.insert<braze::ir::BrazeDialect>();
  return mlir::asMainReturnCode(mlir::MlirOptMain(argc, argv, "braze's passes\n", registry));
}
