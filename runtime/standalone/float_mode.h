#pragma once

#include <stdint.h>

namespace braze::runtime {

/// While it lives, this thread rounds to nearest, keeps subnormals and traps on nothing.
class DefaultFloatMode {
 public:
  // Writing the register is slow, and <cfenv> slower still.
  DefaultFloatMode() {
    if (differs()) set(default_mode);
  }
  DefaultFloatMode(const DefaultFloatMode&) = delete;
  DefaultFloatMode& operator=(const DefaultFloatMode&) = delete;
  ~DefaultFloatMode() {
    if (differs()) set(saved_);
  }

 private:
#if defined(__x86_64__)
  /// MXCSR, whose lowest bits only record exceptions.
  static constexpr uint64_t default_mode = 0x1f80;
  static constexpr uint64_t flags = 0x3f;

  static uint64_t get() { return __builtin_ia32_stmxcsr(); }
  static void set(uint64_t mode) { __builtin_ia32_ldmxcsr(mode); }
#else
  /// AArch64's FPCR.
  static constexpr uint64_t default_mode = 0;
  static constexpr uint64_t flags = 0;

  static uint64_t get() {
    uint64_t mode = 0;
    asm volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
  }
  static void set(uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode) : "memory"); }
#endif

  bool differs() const { return (saved_ & ~flags) != default_mode; }

  uint64_t saved_ = get();
};

}  // namespace braze::runtime
