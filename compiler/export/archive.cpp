#include "compiler/export/archive.h"

#include <llvm/ObjCopy/CommonConfig.h>
#include <llvm/ObjCopy/ELF/ELFConfig.h>
#include <llvm/ObjCopy/ELF/ELFObjcopy.h>
#include <llvm/Object/ArchiveWriter.h>
#include <llvm/Object/ELFObjectFile.h>

#include <deque>

#include "compiler/errors.h"
#include "compiler/export/standalone_files.h"

namespace braze::compiler {
namespace {

namespace object = llvm::object;

/// Renames each global symbol that `bytes` defines.
std::string renamed(llvm::StringRef bytes,
                    llvm::function_ref<std::string(llvm::StringRef)> rename) {
  constexpr std::string_view failure = "an object file cannot be exported";
  const auto file =
      or_throw<InternalError>(object::ObjectFile::createELFObjectFile({bytes, ""}), failure);
  llvm::objcopy::CommonConfig config;
  std::deque<std::string> names;
  for (const object::SymbolRef& symbol : file->symbols()) {
    const std::uint32_t flags = or_throw<InternalError>(symbol.getFlags(), failure);
    if ((flags & object::SymbolRef::SF_Global) == 0 ||
        (flags & object::SymbolRef::SF_Undefined) != 0)
      continue;
    const llvm::StringRef name = or_throw<InternalError>(symbol.getName(), failure);
    config.SymbolsToRename[name] = names.emplace_back(rename(name));
  }
  std::string result;
  llvm::raw_string_ostream out(result);
  if (llvm::Error error = llvm::objcopy::elf::executeObjcopyOnBinary(
          config, {}, llvm::cast<object::ELFObjectFileBase>(*file), out))
    fail<InternalError>("{}: {}", failure, llvm::toString(std::move(error)));
  return result;
}

}  // namespace

std::string write_archive(const Signature& signature, llvm::ArrayRef<Object> kernels,
                          LibraryData data, bool is_for_aarch64) {
  std::deque<std::pair<std::string, std::string>> files;
  for (const auto [position, kernel] : llvm::enumerate(kernels)) {
    const std::string& symbol = data.kernels.emplace_back(
        private_symbol(signature, fmt::format("{}.{}", position, kernel.name)));
    files.emplace_back(fmt::format("kernel_{}.o", position),
                       renamed(*kernel.bytes, [&](llvm::StringRef) { return symbol; }));
  }
  files.emplace_front(
      "runtime.o", renamed(standalone_object(is_for_aarch64),
                           [&](llvm::StringRef name) { return private_symbol(signature, name); }));
  files.emplace_front("entry_points.o", entry_points_object(signature, data, is_for_aarch64));

  std::vector<llvm::NewArchiveMember> members;
  members.reserve(files.size());
  for (const auto& [name, bytes] : files) members.emplace_back(llvm::MemoryBufferRef(bytes, name));
  const auto archive = or_throw<InternalError>(
      llvm::writeArchiveToBuffer(members, llvm::SymtabWritingMode::NormalSymtab,
                                 object::Archive::K_GNU, /*Deterministic=*/true, /*Thin=*/false),
      "the archive cannot be written");
  return archive->getBuffer().str();
}

}  // namespace braze::compiler
