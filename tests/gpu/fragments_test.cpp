// The emulator's matrix instructions, against the PTX manual's figures of which thread holds what.
// The figures are written out here, and share no formula with the emulator or the emitter.
#include <braze/scalar.h>

#include <bit>
#include <boost/test/unit_test.hpp>
#include <cstring>

#include "runtime/emulator/warp_matrices.h"

namespace braze::runtime::cuda {
namespace {

/// Every figure is made of blocks like this one: eight lines, each shared by four threads.
constexpr int thread_at[8][4] = {{0, 1, 2, 3},     {4, 5, 6, 7},     {8, 9, 10, 11},
                                 {12, 13, 14, 15}, {16, 17, 18, 19}, {20, 21, 22, 23},
                                 {24, 25, 26, 27}, {28, 29, 30, 31}};

struct Figure {
  MatrixInstruction instruction;
  DType dtype;
  /// The first row and the first term of the block in each register of A, and the first term of
  /// that in each register of B.
  std::vector<std::pair<int, int>> a;
  std::vector<int> b;
};

struct Warp {
  void perform(MatrixInstruction instruction) {
    std::array<std::uint32_t*, warp_size> pointers{};
    for (int lane = 0; lane < warp_size; ++lane) pointers[lane] = registers[lane];
    cuda::perform(instruction, pointers);
  }

  /// Puts a block in one register of each thread. A thread has neighbouring elements of its line.
  void fill(int word, DType dtype, const auto& element) {
    const int size = static_cast<int>(size_of(dtype));
    for (int line = 0; line < 8; ++line) {
      for (int place = 0; place < 16 / size; ++place) {
        auto* bytes = reinterpret_cast<char*>(&registers[thread_at[line][place * size / 4]][word]);
        std::memcpy(bytes + (place * size % 4), Scalar(element(line, place)).to(dtype).data(),
                    size);
      }
    }
  }

  std::uint32_t registers[warp_size][10] = {};
};

int a_at(int row, int term) { return (((row * 7) + (term * term)) % 23) - 11; }
int b_at(int term, int column) { return (((term * 5) + (column * column * 3)) % 19) - 9; }

BOOST_AUTO_TEST_SUITE(fragments)

BOOST_AUTO_TEST_CASE(a_product_has_each_element_where_the_manual_says) {
  using enum MatrixInstruction;
  for (const Figure& figure :
       {Figure{f16_by_8, DType::f16, {{0, 0}, {8, 0}}, {0}},
        Figure{f16_by_16, DType::f16, {{0, 0}, {8, 0}, {0, 8}, {8, 8}}, {0, 8}},
        Figure{bf16_by_16, DType::bf16, {{0, 0}, {8, 0}, {0, 8}, {8, 8}}, {0, 8}},
        Figure{i8_by_32, DType::i8, {{0, 0}, {8, 0}, {0, 16}, {8, 16}}, {0, 16}}}) {
    Warp warp;
    int word = 0;
    for (const std::pair<int, int>& first : figure.a)
      warp.fill(word++, figure.dtype,
                [&](int row, int term) { return a_at(first.first + row, first.second + term); });
    for (const int first : figure.b)
      warp.fill(word++, figure.dtype,
                [&](int column, int term) { return b_at(first + term, column); });

    // C and D have rows 0 to 7 in their first two registers, and rows 8 to 15 in the others.
    const auto bits_of = [&](int value) {
      return figure.dtype == DType::i8 ? static_cast<std::uint32_t>(value)
                                       : std::bit_cast<std::uint32_t>(static_cast<float>(value));
    };
    const auto sum_at = [&](int first_word, int row, int column) -> std::uint32_t& {
      return warp
          .registers[thread_at[row % 8][column / 2]][first_word + (row < 8 ? 0 : 2) + (column % 2)];
    };
    for (int i = 0; i < 16 * 8; ++i) sum_at(word, i / 8, i % 8) = bits_of(i);
    warp.perform(figure.instruction);

    int wrong = 0;
    const int terms = static_cast<int>(figure.b.size() * 16 / size_of(figure.dtype));
    for (int i = 0; i < 16 * 8; ++i) {
      int expected = i;
      for (int term = 0; term < terms; ++term) expected += a_at(i / 8, term) * b_at(term, i % 8);
      wrong += sum_at(0, i / 8, i % 8) != bits_of(expected);
    }
    BOOST_TEST(wrong == 0, "with " << to_string(figure.dtype) << " and " << terms << " terms");
  }
}

BOOST_AUTO_TEST_CASE(each_eight_threads_name_the_rows_of_one_matrix) {
  Warp warp;
  for (int i = 0; i < warp_size * 4; ++i) warp.registers[i / 4][i % 4] = i;
  warp.perform(MatrixInstruction::load_four);
  std::uint32_t expected = 0;
  for (const int matrix : {0, 1, 2, 3}) {
    for (const auto& line : thread_at) {
      for (const int thread : line) BOOST_TEST(warp.registers[thread][matrix] == expected++);
    }
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace braze::runtime::cuda
