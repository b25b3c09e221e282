#include "compiler/export/entry_points.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

#include "codegen/cpu/target.h"
#include "codegen/llvm_module.h"
#include "runtime/standalone/kernel_call.h"

namespace braze::compiler {
namespace {

using llvm::GlobalValue;
using Types = llvm::SmallVector<llvm::Type*>;
using Values = llvm::SmallVector<llvm::Value*>;

class EntryPoints {
 public:
  EntryPoints(llvm::Module& module, const Signature& signature, const LibraryData& data)
      : module_(module), builder_(module.getContext()), signature_(signature) {
    llvm::SmallVector<llvm::Constant*> kernels;
    for (const std::string& symbol : data.kernels)
      kernels.push_back(declare(symbol, builder_.getVoidTy(), {}));
    llvm::Constant* const weights = data.built_in_weights.empty()
                                        ? llvm::Constant::getNullValue(pointer_)
                                        : define_bytes("weights", data.built_in_weights);
    llvm::Constant* const kernel_table =
        define("kernels",
               llvm::ConstantArray::get(llvm::ArrayType::get(pointer_, kernels.size()), kernels));
    library_ = define("library", llvm::ConstantStruct::getAnon(
                                     {define_bytes("tables", data.tables), kernel_table, weights}));
  }

  void define_functions() {
    llvm::Type* const integer = builder_.getInt32Ty();
    const std::size_t ports = signature_.inputs.size() + signature_.outputs.size();
    const std::size_t count = signature_.symbols.size();

    Values given = begin_function("", integer, {pointer_}, Types(ports, pointer_));
    forward_to("braze_call", {array_of(llvm::ArrayRef(given).slice(1, count)), given.front(),
                              array_of(llvm::ArrayRef(given).take_back(ports))});

    given = begin_function("_workspace_bytes", builder_.getInt64Ty(), {}, {integer});
    forward_to("braze_workspace_bytes",
               {array_of(llvm::ArrayRef(given).drop_back()), given.back()});

    given = begin_function("_output_shape", integer, {}, {integer, pointer_});
    forward_to("braze_output_shape",
               {array_of(llvm::ArrayRef(given).take_front(count)), given[count], given.back()});
  }

 private:
  llvm::Constant* define(llvm::StringRef name, llvm::Constant* value) {
    auto* global = new llvm::GlobalVariable(module_, value->getType(), /*isConstant=*/true,
                                            GlobalValue::InternalLinkage, value,
                                            private_symbol(signature_, name));
    global->setAlignment(llvm::Align(runtime::buffer_alignment));
    return global;
  }

  llvm::Constant* define_bytes(llvm::StringRef name, llvm::StringRef bytes) {
    return define(
        name, llvm::ConstantDataArray::getString(module_.getContext(), bytes, /*AddNull=*/false));
  }

  llvm::Function* declare(const std::string& name, llvm::Type* result, const Types& parameters,
                          GlobalValue::VisibilityTypes visibility = GlobalValue::HiddenVisibility) {
    auto* function = llvm::Function::Create(llvm::FunctionType::get(result, parameters, false),
                                            GlobalValue::ExternalLinkage, name, module_);
    function->setVisibility(visibility);
    return function;
  }

  /// Its parameters are the symbols, with others before and after them.
  Values begin_function(const std::string& ending, llvm::Type* result, Types before,
                        const Types& after) {
    before.append(signature_.symbols.size(), builder_.getInt64Ty());
    before.append(after);
    llvm::Function* function =
        declare(signature_.name + ending, result, before, GlobalValue::DefaultVisibility);
    builder_.SetInsertPoint(llvm::BasicBlock::Create(module_.getContext(), "", function));
    return Values(llvm::make_pointer_range(function->args()));
  }

  /// Each of `words` has 64 bits.
  llvm::Value* array_of(llvm::ArrayRef<llvm::Value*> words) {
    llvm::Value* array = builder_.CreateAlloca(llvm::ArrayType::get(pointer_, words.size()));
    for (const auto [position, word] : llvm::enumerate(words))
      builder_.CreateStore(word, builder_.CreateConstGEP1_64(pointer_, array, position));
    return array;
  }

  void forward_to(llvm::StringRef name, Values arguments) {
    arguments.insert(arguments.begin(), library_);
    Types types;
    for (const llvm::Value* argument : arguments) types.push_back(argument->getType());
    llvm::Function* callee =
        declare(private_symbol(signature_, name), builder_.getCurrentFunctionReturnType(), types);
    builder_.CreateRet(builder_.CreateCall(callee, arguments));
  }

  llvm::Module& module_;
  llvm::IRBuilder<> builder_;
  const Signature& signature_;
  llvm::Type* pointer_ = builder_.getPtrTy();
  llvm::Constant* library_ = nullptr;
};

}  // namespace

std::string entry_points_object(const Signature& signature, const LibraryData& data,
                                bool is_for_aarch64) {
  const auto machine = codegen::cpu::create_target_machine(
      llvm::cantFail(codegen::cpu::find_target(is_for_aarch64 ? "armv8-a" : "x86-64")));
  llvm::LLVMContext context;
  llvm::Module module(signature.name, context);
  module.setTargetTriple(machine->getTargetTriple());
  module.setDataLayout(machine->createDataLayout());
  EntryPoints(module, signature, data).define_functions();
  return codegen::write_module(module, *machine, codegen::Format::object, /*skipped=*/{});
}

}  // namespace braze::compiler
