#include "codegen/cpu/loader.h"

#include <llvm/ExecutionEngine/Orc/Core.h>
#include <llvm/ExecutionEngine/Orc/ObjectLinkingLayer.h>
#include <llvm/ExecutionEngine/Orc/SelfExecutorProcessControl.h>

namespace braze::codegen::cpu {
namespace {

namespace orc = llvm::orc;

/// A session for each kernel: they are cheap, and share no lock or state with each other.
struct LoadedKernel {
  explicit LoadedKernel(std::unique_ptr<orc::ExecutorProcessControl> process)
      : session(std::move(process)), linker(session) {
    session.setErrorReporter([this](llvm::Error error) { errors += toString(std::move(error)); });
  }
  LoadedKernel(const LoadedKernel&) = delete;
  LoadedKernel& operator=(const LoadedKernel&) = delete;
  ~LoadedKernel() { llvm::consumeError(session.endSession()); }

  std::string errors;
  orc::ExecutionSession session;
  orc::ObjectLinkingLayer linker;
  runtime::KernelEntry entry = nullptr;
};

}  // namespace

llvm::Expected<std::shared_ptr<const runtime::KernelEntry>> load_object(llvm::StringRef object,
                                                                        llvm::StringRef entry) {
  auto process = orc::SelfExecutorProcessControl::Create();
  if (!process) return process.takeError();
  const auto kernel = std::make_shared<LoadedKernel>(std::move(*process));
  orc::JITDylib& library = kernel->session.createBareJITDylib("braze");
  if (llvm::Error error =
          kernel->linker.add(library, llvm::MemoryBuffer::getMemBufferCopy(object))) {
    return error;
  }
  auto symbol = kernel->session.lookup({&library}, entry);
  if (!symbol) return llvm::createStringError(kernel->errors + toString(symbol.takeError()));
  kernel->entry = symbol->toPtr<runtime::KernelEntry>();
  return std::shared_ptr<const runtime::KernelEntry>(kernel, &kernel->entry);
}

}  // namespace braze::codegen::cpu
