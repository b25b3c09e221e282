#include "codegen/llvm_module.h"

#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Verifier.h>
#include <llvm/PassInfo.h>
#include <llvm/Passes/PassBuilder.h>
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

namespace braze::codegen {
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
  target.addLegalDialect("nvvm");
  return mlir::applyFullConversion(
      module, target, std::move(patterns),
      {.allowPatternRollback = false, .foldingMode = mlir::DialectConversionFoldingMode::Never});
}

/// Leaves passes out for one run, and adds one. LLVM's own switches for that hold for the whole
/// process.
class Pipeline final : public llvm::legacy::PassManager {
 public:
  Pipeline(llvm::ArrayRef<llvm::StringRef> skipped, std::unique_ptr<llvm::Pass> repair)
      : skipped_(skipped), repair_(std::move(repair)) {}

  void add(llvm::Pass* pass) override {
    std::unique_ptr<llvm::Pass> owned(pass);
    const llvm::PassInfo* info = llvm::Pass::lookupPassInfo(pass->getPassID());
    const llvm::StringRef name = info == nullptr ? "" : info->getPassArgument();
    if (!llvm::is_contained(skipped_, name)) PassManager::add(owned.release());
    if (repair_ && name == "finalize-isel") PassManager::add(repair_.release());
  }

 private:
  llvm::ArrayRef<llvm::StringRef> skipped_;
  std::unique_ptr<llvm::Pass> repair_;
};

}  // namespace

llvm::Expected<std::unique_ptr<llvm::Module>> translate_loops(mlir::ModuleOp loops,
                                                              llvm::LLVMContext& context,
                                                              bool verify) {
  mlir::MLIRContext& source = *loops.getContext();
  std::string errors;
  llvm::raw_string_ostream out(errors);
  const mlir::ScopedDiagnosticHandler handler(
      &source, [&](const mlir::Diagnostic& diagnostic) { out << diagnostic << '\n'; });
  mlir::registerBuiltinDialectTranslation(source);
  mlir::registerLLVMDialectTranslation(source);
  if ((verify && failed(mlir::verify(loops))) || failed(convert_to_llvm_dialect(loops))) {
    return llvm::createStringError(errors);
  }

  std::unique_ptr<llvm::Module> module =
      mlir::translateModuleToLLVMIR(loops, context, "braze", /*disableVerification=*/!verify);
  if (!module) return llvm::createStringError(errors);
  return module;
}

llvm::Error optimize(llvm::Module& module, llvm::TargetMachine& machine,
                     llvm::FunctionPassManager passes, bool verify) {
  module.setTargetTriple(machine.getTargetTriple());
  module.setDataLayout(machine.createDataLayout());

  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager components;
  llvm::ModuleAnalysisManager modules;
  llvm::PassBuilder builder(&machine);
  builder.registerModuleAnalyses(modules);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, components, modules);

  for (llvm::Function& function : module) {
    if (function.isDeclaration()) continue;
    // A loop of stores must not become a call to memset.
    function.addFnAttr("no-builtins");
    passes.run(function, functions);
  }
  std::string errors;
  llvm::raw_string_ostream out(errors);
  if (verify && llvm::verifyModule(module, &out)) return llvm::createStringError(errors);
  return llvm::Error::success();
}

std::string write_module(llvm::Module& module, llvm::TargetMachine& machine, Format format,
                         llvm::ArrayRef<llvm::StringRef> skipped,
                         std::unique_ptr<llvm::Pass> repair) {
  llvm::SmallString<0> code;
  llvm::raw_svector_ostream stream(code);
  if (format == Format::llvm_ir) {
    stream << module;
  } else {
    Pipeline back_end(skipped, std::move(repair));
    machine.addPassesToEmitFile(back_end, stream, nullptr,
                                format == Format::assembly ? llvm::CodeGenFileType::AssemblyFile
                                                           : llvm::CodeGenFileType::ObjectFile);
    back_end.run(module);
  }
  return code.str().str();
}

}  // namespace braze::codegen
