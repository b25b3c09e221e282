#include "codegen/cpu/machine_code.h"

#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Transforms/Scalar/EarlyCSE.h>
#include <llvm/Transforms/Scalar/LoopPassManager.h>
#include <llvm/Transforms/Scalar/LoopRotation.h>
#include <llvm/Transforms/Scalar/SimplifyCFG.h>
#include <mlir/Conversion/ArithToLLVM/ArithToLLVM.h>
#include <mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h>
#include <mlir/Conversion/LLVMCommon/ConversionTarget.h>
#include <mlir/Conversion/LLVMCommon/TypeConverter.h>
#include <mlir/Conversion/MathToLLVM/MathToLLVM.h>
#include <mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h>
#include <mlir/Conversion/VectorToLLVM/ConvertVectorToLLVM.h>
#include <mlir/Dialect/ControlFlow/IR/ControlFlow.h>
#include <mlir/IR/Verifier.h>
#include <mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h>
#include <mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h>
#include <mlir/Target/LLVMIR/Export.h>
#include <mlir/Transforms/DialectConversion.h>

namespace braze::codegen::cpu {
namespace {

mlir::LogicalResult convert_to_llvm_dialect(mlir::ModuleOp module) {
  mlir::MLIRContext* context = module.getContext();
  context->loadDialect<mlir::cf::ControlFlowDialect>();
  const mlir::LLVMTypeConverter types(context);
  mlir::RewritePatternSet patterns(context);
  mlir::populateSCFToControlFlowConversionPatterns(patterns);
  mlir::cf::populateControlFlowToLLVMConversionPatterns(types, patterns);
  mlir::arith::populateArithToLLVMConversionPatterns(types, patterns);
  mlir::populateMathToLLVMConversionPatterns(types, patterns);
  mlir::populateVectorToLLVMConversionPatterns(types, patterns);
  mlir::LLVMConversionTarget target(*context);
  target.addLegalOp<mlir::ModuleOp>();
  return mlir::applyFullConversion(
      module, target, std::move(patterns),
      {.allowPatternRollback = false, .foldingMode = mlir::DialectConversionFoldingMode::Never});
}

/// The loops are vectorised and hoisted already. More passes than these gain no speed.
void optimize(llvm::Module& module, llvm::TargetMachine& machine) {
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager components;
  llvm::ModuleAnalysisManager modules;
  llvm::PassBuilder builder(&machine);
  builder.registerModuleAnalyses(modules);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, components, modules);

  llvm::FunctionPassManager passes;
  passes.addPass(llvm::EarlyCSEPass());
  passes.addPass(llvm::createFunctionToLoopPassAdaptor(llvm::LoopRotatePass()));
  passes.addPass(llvm::SimplifyCFGPass());
  for (llvm::Function& function : module) {
    if (function.isDeclaration()) continue;
    // A loop of stores must not become a call to memset.
    function.addFnAttr("no-builtins");
    passes.run(function, functions);
  }
}

}  // namespace

llvm::Expected<std::string> compile_loops(mlir::ModuleOp loops, const Target& target, Format format,
                                          bool verify) {
  mlir::MLIRContext& context = *loops.getContext();
  std::string text;
  llvm::raw_string_ostream out(text);
  const mlir::ScopedDiagnosticHandler handler(
      &context, [&](const mlir::Diagnostic& diagnostic) { out << diagnostic << '\n'; });
  mlir::registerBuiltinDialectTranslation(context);
  mlir::registerLLVMDialectTranslation(context);
  if ((verify && failed(mlir::verify(loops))) || failed(convert_to_llvm_dialect(loops))) {
    return llvm::createStringError(text);
  }

  llvm::LLVMContext llvm_context;
  const std::unique_ptr<llvm::Module> module =
      mlir::translateModuleToLLVMIR(loops, llvm_context, "braze", /*disableVerification=*/!verify);
  if (!module) return llvm::createStringError(text);
  const std::unique_ptr<llvm::TargetMachine> machine = create_target_machine(target);
  module->setTargetTriple(machine->getTargetTriple());
  module->setDataLayout(machine->createDataLayout());
  optimize(*module, *machine);
  if (verify && llvm::verifyModule(*module, &out)) return llvm::createStringError(text);

  if (format == Format::llvm_ir) {
    out << *module;
    return text;
  }
  llvm::SmallString<0> code;
  llvm::raw_svector_ostream stream(code);
  llvm::legacy::PassManager back_end;
  machine->addPassesToEmitFile(back_end, stream, nullptr,
                               format == Format::assembly ? llvm::CodeGenFileType::AssemblyFile
                                                          : llvm::CodeGenFileType::ObjectFile);
  back_end.run(*module);
  return code.str().str();
}

}  // namespace braze::codegen::cpu
