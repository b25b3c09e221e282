#include "compiler/jit/symbols.h"

#include <fcntl.h>
#include <llvm/BinaryFormat/ELF.h>
#include <llvm/ExecutionEngine/Orc/TargetProcess/JITLoaderGDB.h>
#include <llvm/Support/FormatVariadic.h>
#include <unistd.h>

#include <mutex>

// GDB's JIT interface, which LLVM defines: a list of object files, and a function that the debugger
// has a breakpoint in.
extern jit_descriptor debugger_list asm("__jit_debug_descriptor");
void notify_debugger() asm("__jit_debug_register_code");

namespace braze::compiler {
namespace {

using namespace llvm::ELF;

/// An object file that holds nothing but one function's name and place.
struct SymbolFile {
  SymbolFile(std::string_view name, std::uintptr_t address, std::size_t size) {
    name.copy(strings + name_offset, sizeof strings - name_offset - 1);
    sections[text] = {.sh_name = 1,
                      .sh_type = SHT_NOBITS,
                      .sh_flags = SHF_ALLOC | SHF_EXECINSTR,
                      .sh_addr = address,
                      .sh_size = size};
    sections[symbol_table] = {.sh_name = 7,
                              .sh_type = SHT_SYMTAB,
                              .sh_offset = offsetof(SymbolFile, symbols),
                              .sh_size = sizeof symbols,
                              .sh_link = string_table,
                              .sh_info = 1,
                              .sh_entsize = sizeof(Elf64_Sym)};
    sections[string_table] = {.sh_name = 15,
                              .sh_type = SHT_STRTAB,
                              .sh_offset = offsetof(SymbolFile, strings),
                              .sh_size = sizeof strings};
    symbols[1] = {.st_name = name_offset, .st_shndx = text, .st_size = size};
    symbols[1].setBindingAndType(STB_GLOBAL, STT_FUNC);
  }

  enum Section : std::uint8_t { none, text, symbol_table, string_table, section_count };
  static constexpr int name_offset = 23;

  Elf64_Ehdr header = {.e_ident = {0x7f, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                       .e_type = ET_REL,
#ifdef __aarch64__
                       .e_machine = EM_AARCH64,
#else
                       .e_machine = EM_X86_64,
#endif
                       .e_version = EV_CURRENT,
                       .e_shoff = sizeof(Elf64_Ehdr),
                       .e_ehsize = sizeof(Elf64_Ehdr),
                       .e_shentsize = sizeof(Elf64_Shdr),
                       .e_shnum = section_count,
                       .e_shstrndx = string_table};
  Elf64_Shdr sections[section_count] = {};
  Elf64_Sym symbols[2] = {};
  char strings[160] = "\0.text\0.symtab\0.strtab";
};

constinit std::mutex list_mutex;

class DebuggerEntry {
 public:
  explicit DebuggerEntry(const SymbolFile& file) : file_(file) {
    const std::lock_guard lock(list_mutex);
    entry_.next_entry = std::exchange(debugger_list.first_entry, &entry_);
    if (entry_.next_entry != nullptr) entry_.next_entry->prev_entry = &entry_;
    announce(JIT_REGISTER_FN);
  }
  DebuggerEntry(const DebuggerEntry&) = delete;
  DebuggerEntry& operator=(const DebuggerEntry&) = delete;
  ~DebuggerEntry() {
    const std::lock_guard lock(list_mutex);
    jit_code_entry* const before = entry_.prev_entry;
    (before != nullptr ? before->next_entry : debugger_list.first_entry) = entry_.next_entry;
    if (entry_.next_entry != nullptr) entry_.next_entry->prev_entry = before;
    announce(JIT_UNREGISTER_FN);
  }

 private:
  void announce(jit_actions_t action) {
    debugger_list.relevant_entry = &entry_;
    debugger_list.action_flag = action;
    notify_debugger();
  }

  SymbolFile file_;
  jit_code_entry entry_ = {.symfile_addr = reinterpret_cast<const char*>(&file_),
                           .symfile_size = sizeof file_};
};

/// `perf` looks for this very path, and reads it after the process has ended.
void add_to_perf_map(std::string_view name, std::uintptr_t address, std::size_t size) {
  const std::string path = llvm::formatv("/tmp/perf-{0}.map", getpid());
  const int file = open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
  if (file < 0) return;
  const std::string line = llvm::formatv("{0:x-} {1:x-} {2}\n", address, size, name);
  std::ignore = write(file, line.data(), line.size());
  close(file);
}

}  // namespace

std::shared_ptr<const void> publish_symbol(std::string_view name, std::uintptr_t address,
                                           std::size_t size) {
  if (!llvm::StringRef(secure_getenv("BRAZE_PERF_MAP")).empty())
    add_to_perf_map(name, address, size);
  return std::make_shared<const DebuggerEntry>(SymbolFile(name, address, size));
}

}  // namespace braze::compiler
