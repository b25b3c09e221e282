// How a running program learns whether its CPU has an instruction set.
#pragma once

#include <stdint.h>

#if defined(__x86_64__)
#include <cpuid.h>
#else
extern "C" unsigned long getauxval(unsigned long type) noexcept;
#endif

namespace braze::runtime {

/// A question about one word that describes the CPU: whether `word & mask` is at least `least`.
struct CpuProbe {
  /// The first four are the results of x86's `cpuid`, and `xcr0` has the registers that the
  /// operating system saves. The last two are Linux's, on AArch64.
  enum class Word : uint32_t { eax, ebx, ecx, edx, xcr0, hwcap, hwcap2 };

  bool passes() const { return (read() & mask) >= least; }

  uint64_t mask = 0;
  uint64_t least = 0;
  Word word = Word::eax;
  uint32_t leaf = 0;
  uint64_t subleaf = 0;

 private:
#if defined(__x86_64__)
  uint64_t read() const {
    unsigned words[4] = {};
    __get_cpuid_count(word == Word::xcr0 ? 1 : leaf, subleaf, words, words + 1, words + 2,
                      words + 3);
    if (word < Word::xcr0) return words[static_cast<int>(word)];
    if (word != Word::xcr0 || (words[2] & bit_OSXSAVE) == 0) return 0;
    asm volatile("xgetbv" : "=a"(words[0]), "=d"(words[3]) : "c"(0));
    return words[0];
  }
#else
  uint64_t read() const {
    constexpr unsigned long at_hwcap = 16;
    constexpr unsigned long at_hwcap2 = 26;
    return word < Word::hwcap ? 0 : getauxval(word == Word::hwcap ? at_hwcap : at_hwcap2);
  }
#endif
};

}  // namespace braze::runtime
