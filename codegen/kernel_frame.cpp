#include "codegen/kernel_frame.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Math/IR/Math.h>
#include <mlir/Dialect/SCF/IR/SCF.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>

#include "codegen/math/large_angles.h"
#include "ir/analysis/memory.h"
#include "ir/analysis/stages.h"

namespace braze::codegen {
namespace {

using mlir::Value;
namespace LLVM = mlir::LLVM;

LLVM::LLVMFunctionType type_taking(mlir::TypeRange parameters, mlir::MLIRContext* context) {
  return LLVM::LLVMFunctionType::get(LLVM::LLVMVoidType::get(context), llvm::to_vector(parameters));
}

}  // namespace

void register_loop_dialects(mlir::DialectRegistry& registry) {
  registry.insert<mlir::arith::ArithDialect, LLVM::LLVMDialect, mlir::math::MathDialect,
                  mlir::scf::SCFDialect, mlir::vector::VectorDialect>();
}

void load_loop_dialects(mlir::MLIRContext& context, mlir::DialectRegistry others) {
  register_loop_dialects(others);
  context.appendDialectRegistry(others);
  context.loadAllAvailableDialects();
}

KernelFrame::KernelFrame(LaneBuilder& builder, ir::KernelOp kernel, llvm::StringRef name)
    : builder_(builder),
      kernel_(kernel),
      result_{.module = mlir::ModuleOp::create(builder.getLoc())} {
  builder.setInsertionPointToEnd(result_.module->getBody());
  function_ = LLVM::LLVMFuncOp::create(builder, name, type_taking({}, builder.getContext()));
  function_.setNoUnwind(true);
  builder.start_function(function_.addEntryBlock(builder),
                         [this](const ir::Size& bits, mlir::Type type) {
                           interface().parameters.push_back(bits);
                           return add_parameter(type);
                         });
}

Value KernelFrame::add_parameter(mlir::Type type) {
  return function_.front().addArgument(type, builder_.getLoc());
}

llvm::SmallVector<Value> KernelFrame::add_tensors(mlir::Type pointer) {
  llvm::SmallVector<Value> tensors;
  const auto add = [&](Value inside, Value outside) {
    Memory& memory = locate(tensors.emplace_back(inside), add_parameter(pointer));
    if (ir::is_dense(inside)) memory.dense_elements = ir::element_count(inside);
    interface().buffers.push_back(outside);
  };
  for (const auto [inside, outside] :
       llvm::zip_equal(kernel_.getBody()->getTerminator()->getOperands(), kernel_.getResults())) {
    add(inside, outside);
  }
  kernel_.walk([&](ir::ElementAccess access) {
    const Value tensor = access.tensor();
    if (!ir::is_scratch(tensor) && !memories_.contains(tensor)) add(tensor, tensor);
  });
  return tensors;
}

Memory& KernelFrame::locate(Value tensor, Value address) {
  const mlir::Type element = ir::element_of(tensor);
  return memories_[tensor] = {address, register_type(element, builder_.getContext())};
}

void KernelFrame::report_fault(Fault fault) {
  std::vector<Fault>& faults = interface().faults;
  if (!llvm::is_contained(faults, fault)) faults.push_back(fault);
  const Value number = builder_.integer(llvm::find(faults, fault) - faults.begin() + 1, 32);
  // Threads may report at once.
  LLVM::StoreOp::create(builder_, number, status_, /*alignment=*/4)
      .setOrdering(LLVM::AtomicOrdering::monotonic);
}

KernelLoops KernelFrame::finish(const Arithmetic& arithmetic) {
  LLVM::ReturnOp::create(builder_, mlir::ValueRange());
  function_.setFunctionType(
      type_taking(function_.front().getArgumentTypes(), builder_.getContext()));
  math::define_angle_reductions(*result_.module, arithmetic);
  return std::move(result_);
}

}  // namespace braze::codegen
