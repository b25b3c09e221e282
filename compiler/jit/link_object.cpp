#include "compiler/jit/link_object.h"

#include <llvm/ExecutionEngine/Orc/Core.h>
#include <llvm/ExecutionEngine/Orc/ObjectLinkingLayer.h>
#include <llvm/ExecutionEngine/Orc/SelfExecutorProcessControl.h>
#include <llvm/Object/ObjectFile.h>

#include "compiler/jit/symbols.h"

namespace braze::compiler {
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
  ~LoadedKernel() {
    symbol.reset();
    llvm::consumeError(session.endSession());
  }

  std::string errors;
  orc::ExecutionSession session;
  orc::ObjectLinkingLayer linker;
  runtime::KernelEntry entry = nullptr;
  std::shared_ptr<const void> symbol;
};

/// `object` has been linked, so it is valid.
std::size_t code_size(llvm::StringRef object) {
  const auto file = llvm::cantFail(llvm::object::ObjectFile::createObjectFile({object, ""}));
  std::size_t size = 0;
  for (const llvm::object::SectionRef& section : file->sections())
    if (section.isText()) size += section.getSize();
  return size;
}

}  // namespace

llvm::Expected<std::shared_ptr<const runtime::KernelEntry>> link_object(llvm::StringRef object,
                                                                        llvm::StringRef entry,
                                                                        llvm::StringRef name) {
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
  kernel->symbol = publish_symbol(name, symbol->getAddress().getValue(), code_size(object));
  return std::shared_ptr<const runtime::KernelEntry>(kernel, &kernel->entry);
}

}  // namespace braze::compiler
