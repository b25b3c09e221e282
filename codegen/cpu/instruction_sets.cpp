#include "codegen/cpu/instruction_sets.h"

namespace braze::codegen::cpu {
namespace {

using runtime::CpuProbe;
using enum CpuProbe::Word;

constexpr CpuProbe bit(int position, CpuProbe::Word word, std::uint32_t leaf = 0, int subleaf = 0) {
  const std::uint64_t mask = std::uint64_t{1} << position;
  return {mask, mask, word, leaf, static_cast<std::uint64_t>(subleaf)};
}

constexpr CpuProbe saves_registers(std::uint64_t mask) { return {mask, mask, xcr0}; }
constexpr CpuProbe avx10_version(std::uint64_t least) { return {0xff, least, ebx, 0x24}; }
constexpr std::uint32_t extended = 0x80000001;

constexpr InstructionSet x86[] = {
    {"sse3", bit(0, ecx, 1)},
    {"ssse3", bit(9, ecx, 1)},
    {"sse4.1", bit(19, ecx, 1)},
    {"sse4.2", bit(20, ecx, 1)},
    {"popcnt", bit(23, ecx, 1)},
    {"avx", bit(28, ecx, 1)},
    {"avx", saves_registers(0x6)},
    {"avx2", bit(5, ebx, 7)},
    {"fma", bit(12, ecx, 1)},
    {"f16c", bit(29, ecx, 1)},
    {"movbe", bit(22, ecx, 1)},
    {"bmi", bit(3, ebx, 7)},
    {"bmi2", bit(8, ebx, 7)},
    {"lzcnt", bit(5, ecx, extended)},
    {"xop", bit(11, ecx, extended)},
    {"fma4", bit(16, ecx, extended)},
    {"tbm", bit(21, ecx, extended)},
    {"avx512f", bit(16, ebx, 7)},
    {"avx512f", saves_registers(0xe0)},
    {"avx512dq", bit(17, ebx, 7)},
    {"avx512ifma", bit(21, ebx, 7)},
    {"avx512cd", bit(28, ebx, 7)},
    {"avx512bw", bit(30, ebx, 7)},
    {"avx512vl", bit(31, ebx, 7)},
    {"avx512vbmi", bit(1, ecx, 7)},
    {"avx512vbmi2", bit(6, ecx, 7)},
    {"gfni", bit(8, ecx, 7)},
    {"avx512vnni", bit(11, ecx, 7)},
    {"avx512bitalg", bit(12, ecx, 7)},
    {"avx512vpopcntdq", bit(14, ecx, 7)},
    {"avx512fp16", bit(23, edx, 7)},
    {"avxvnni", bit(4, eax, 7, 1)},
    {"avx512bf16", bit(5, eax, 7, 1)},
    {"avxifma", bit(23, eax, 7, 1)},
    {"avxvnniint8", bit(4, edx, 7, 1)},
    {"avxneconvert", bit(5, edx, 7, 1)},
    {"avxvnniint16", bit(10, edx, 7, 1)},
    {"avx10.1", bit(19, edx, 7, 1)},
    {"avx10.2", avx10_version(2)},
    // LLVM has a feature for each part of APX, and no CPU has some without this one.
    {"egpr", bit(21, edx, 7, 1)},
    {"egpr", saves_registers(1 << 19)},
};

constexpr InstructionSet aarch64[] = {
    {"fullfp16", bit(10, hwcap)}, {"rdm", bit(12, hwcap)},     {"complxnum", bit(14, hwcap)},
    {"sha3", bit(17, hwcap)},     {"dotprod", bit(20, hwcap)}, {"sve", bit(22, hwcap)},
    {"fp16fml", bit(23, hwcap)},  {"sve2", bit(1, hwcap2)},    {"fptoint", bit(8, hwcap2)},
    {"i8mm", bit(13, hwcap2)},    {"bf16", bit(14, hwcap2)},   {"cssc", bit(34, hwcap2)},
    {"sve2p1", bit(36, hwcap2)},  {"mops", bit(43, hwcap2)},
};

}  // namespace

llvm::ArrayRef<InstructionSet> instruction_sets(const llvm::Triple& triple) {
  return triple.isAArch64() ? llvm::ArrayRef(aarch64) : x86;
}

}  // namespace braze::codegen::cpu
