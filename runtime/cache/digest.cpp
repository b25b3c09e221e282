#include "runtime/cache/digest.h"

#include <fmt/format.h>
#include <link.h>

#include <span>

#define XXH_INLINE_ALL
#include <xxhash.h>

/// The linker's name for the start of this library, or of the program that it is linked into.
extern const ElfW(Ehdr) this_module asm("__ehdr_start") __attribute__((visibility("hidden")));

namespace braze::runtime {
namespace {

/// Hashes the module's notes. Among them is its build id, which is the linker's hash of all its
/// code.
std::uint64_t hash_of_build() {
  const auto start = reinterpret_cast<std::uintptr_t>(&this_module);
  const std::span segments(reinterpret_cast<const ElfW(Phdr)*>(start + this_module.e_phoff),
                           this_module.e_phnum);
  std::uint64_t hash = 0;
  std::uintptr_t base = 0;
  for (const ElfW(Phdr) & segment : segments) {
    if (segment.p_type == PT_LOAD && segment.p_offset == 0) base = start - segment.p_vaddr;
    if (segment.p_type == PT_NOTE)
      hash = XXH64(reinterpret_cast<const void*>(base + segment.p_vaddr), segment.p_filesz, hash);
  }
  return hash;
}

Digest seeded_digest(std::string_view bytes, std::uint64_t seed) {
  const XXH128_hash_t hash = XXH3_128bits_withSeed(bytes.data(), bytes.size(), seed);
  return {hash.high64, hash.low64};
}

}  // namespace

Digest digest_of(std::string_view bytes) { return seeded_digest(bytes, 0); }
Digest digest_for_this_build(std::string_view bytes) {
  return seeded_digest(bytes, hash_of_build());
}

std::string to_hex(const Digest& digest) {
  return fmt::format("{:016x}{:016x}", digest[0], digest[1]);
}

}  // namespace braze::runtime
