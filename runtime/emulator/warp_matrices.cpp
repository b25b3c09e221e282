#include "runtime/emulator/warp_matrices.h"

#include <braze/view.h>

#include <algorithm>
#include <bit>
#include <cstring>

namespace braze::runtime::cuda {
namespace {

using Registers = std::span<std::uint32_t* const, warp_size>;
using Results = std::array<std::array<std::uint32_t, 4>, warp_size>;

/// Each lane has read a row of 16 bytes, and eight lanes make a matrix. Four lanes then share each
/// row, and each matrix goes to a register of its own.
Results load_matrices(Registers rows) {
  Results results{};
  for (int lane = 0; lane < warp_size; ++lane) {
    for (int matrix = 0; matrix < 4; ++matrix)
      results[lane][matrix] = rows[(8 * matrix) + (lane / 4)][lane % 4];
  }
  return results;
}

double element_of(std::uint32_t word, int place, DType dtype) {
  if (dtype == DType::i8) return static_cast<std::int8_t>(word >> (8 * place));
  const auto bits = static_cast<std::uint16_t>(word >> (16 * place));
  if (dtype == DType::bf16) return std::bit_cast<float>(std::uint32_t{bits} << 16);
  return View(&bits, dtype, Layout()).at({}).as<double>();
}

/// `a` has 16 rows and `b` 8 columns, each with `depth` terms. The manual leaves the order and the
/// rounding of a float sum open, and this rounds once.
Results multiply(Registers registers, DType dtype, int depth) {
  constexpr int most_terms = 32;
  const int in_word = 4 / static_cast<int>(size_of(dtype));
  const int b_words = depth / (4 * in_word);
  std::array<std::array<double, most_terms>, 16> a{};
  std::array<std::array<double, most_terms>, 8> b{};
  for (int lane = 0; lane < warp_size; ++lane) {
    const int group = lane / 4;
    const auto term = [&](int word, int place) {
      return (((4 * word) + (lane % 4)) * in_word) + place;
    };
    for (int place = 0; place < in_word; ++place) {
      for (int word = 0; word < 2 * b_words; ++word)
        a[group + (word % 2 * 8)][term(word / 2, place)] =
            element_of(registers[lane][word], place, dtype);
      for (int word = 0; word < b_words; ++word)
        b[group][term(word, place)] =
            element_of(registers[lane][(2 * b_words) + word], place, dtype);
    }
  }
  Results results{};
  for (int lane = 0; lane < warp_size; ++lane) {
    for (int i = 0; i < 4; ++i) {
      const auto& row = a[(lane / 4) + (i / 2 * 8)];
      const auto& column = b[(lane % 4 * 2) + (i % 2)];
      double sum = 0;
      for (int term = 0; term < depth; ++term) sum += row[term] * column[term];
      const std::uint32_t before = registers[lane][(3 * b_words) + i];
      results[lane][i] = dtype == DType::i8 ? before + static_cast<std::int32_t>(sum)
                                            : std::bit_cast<std::uint32_t>(static_cast<float>(
                                                  std::bit_cast<float>(before) + sum));
    }
  }
  return results;
}

Results results_of(MatrixInstruction instruction, Registers registers) {
  switch (instruction) {
  case MatrixInstruction::load_four: return load_matrices(registers);
  case MatrixInstruction::f16_by_8: return multiply(registers, DType::f16, 8);
  case MatrixInstruction::f16_by_16: return multiply(registers, DType::f16, 16);
  case MatrixInstruction::bf16_by_16: return multiply(registers, DType::bf16, 16);
  default: return multiply(registers, DType::i8, 32);
  }
}

}  // namespace

void perform(MatrixInstruction instruction, Registers registers) {
  const Results results = results_of(instruction, registers);
  for (int lane = 0; lane < warp_size; ++lane) std::ranges::copy(results[lane], registers[lane]);
}

}  // namespace braze::runtime::cuda
