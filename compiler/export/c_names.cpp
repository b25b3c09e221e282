#include "compiler/export/c_names.h"

#include <dlfcn.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringSet.h>

#include "runtime/fail.h"

namespace braze::compiler {
namespace {

/// The longest name of an export. A file's name may have 255 bytes, prefix and ending included.
constexpr std::size_t longest_name = 200;

/// The keywords of C23 and C++20, and the other words that a program cannot do without.
constexpr llvm::StringRef reserved_words =
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t"
    " char32_t class co_await co_return co_yield compl concept const const_cast consteval constexpr"
    " constinit continue decltype default delete do double dynamic_cast else enum explicit export"
    " extern false float for friend goto if inline int long mutable namespace new noexcept not"
    " not_eq nullptr operator or or_eq private protected public register reinterpret_cast requires"
    " restrict return short signed sizeof static static_assert static_cast struct switch template"
    " this thread_local throw true try typedef typeid typename typeof typeof_unqual union unsigned"
    " using virtual void volatile while xor xor_eq NULL assert linux main offsetof std unix"
    " atexit at_quick_exit EOF errno stdin stdout stderr"
    // A header of one of these names would hide the system's.
    " complex ctype features fenv inttypes limits locale math stdarg stdbool stddef stdint stdio"
    " stdlib string unistd ";

bool is_part_of_a_name(char c) { return llvm::isAlnum(c) || c == '_'; }

/// A program would call the export in place of such a function, even inside its other libraries.
bool is_in_c_library(const std::string& name) {
  return llvm::any_of(std::array{"libc.so.6", "libm.so.6"}, [&](const char* file) {
    const std::unique_ptr<void, int (*)(void*)> library(dlopen(file, RTLD_LAZY), dlclose);
    return library && dlsym(library.get(), name.c_str()) != nullptr;
  });
}

std::vector<std::string> identifiers_for(std::string_view prefix, const auto& named) {
  constexpr std::size_t longest = 40;
  llvm::StringSet<> taken;
  std::vector<std::string> result;
  for (const auto& item : named) {
    std::string stem = fmt::format("{}_", prefix);
    for (const char c : item.name.substr(0, longest)) {
      if (llvm::isAlnum(c) || stem.back() != '_') stem += llvm::isAlnum(c) ? c : '_';
    }
    if (stem.back() == '_') stem.pop_back();
    std::string identifier = stem;
    for (int copy = 2; !taken.insert(identifier).second; ++copy)
      identifier = fmt::format("{}_{}", stem, copy);
    result.push_back(identifier);
  }
  return result;
}

}  // namespace

void check_function_name(const std::string& name) {
  if (name.empty() || name.size() > longest_name || !llvm::isAlpha(name.front()) ||
      !llvm::all_of(name, is_part_of_a_name)) {
    fail(
        "export: the name is {}; expected up to {} letters, digits and underscores, starting with "
        "a letter",
        quote(name), longest_name);
  }
  const llvm::StringRef text = name;
  if (reserved_words.contains(' ' + name + ' ') || text.ends_with("_t") || text.ends_with("_MAX") ||
      text.ends_with("_MIN"))
    fail("export: the name {} is reserved in C or C++; choose another", quote(name));
  if (text.starts_with_insensitive("braze_"))
    fail("export: the name {} starts as braze's own do; choose another", quote(name));
  if (is_in_c_library(name))
    fail("export: the name {} is taken by the C library; choose another", quote(name));
}

std::vector<std::string> identifiers(std::string_view prefix,
                                     const std::vector<Signature::Tensor>& tensors) {
  return identifiers_for(prefix, tensors);
}

std::vector<std::string> identifiers(const std::vector<Signature::Symbol>& symbols) {
  return identifiers_for("n", symbols);
}

}  // namespace braze::compiler
