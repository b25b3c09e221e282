// Reads the AArch64 assembly of kernels, for NEON's own instructions.

#include <boost/test/unit_test.hpp>

#include "tests/export/samples.h"
#include "tests/fusion/chosen_cpu.h"
#include "tests/support/matches.h"

namespace braze::test {
namespace {

std::string assembly_of(const char* cpu, DType dtype,
                        const std::function<Expr(const Expr&, const Expr&)>& build) {
  const ChosenCpu chosen(cpu);
  Graph graph;
  const Expr a = graph.input("a", dtype, {96, 128});
  graph.output("y", build(a, graph.input("b", dtype, {128, 128})));
  return dump(graph, Stage::assembly);
}

std::ptrdiff_t count(const std::string& assembly, const std::string& instruction) {
  return testing::count_matches(assembly, "\n\\s+" + instruction);
}

Expr product(const Expr& a, const Expr& b) { return matmul(a, b); }
Expr integer_product(const Expr& a, const Expr& b) {
  return matmul(cast(a, DType::i32) - 3, cast(b, DType::i32));
}

BOOST_AUTO_TEST_SUITE(neon)

BOOST_AUTO_TEST_CASE(a_product_is_a_tile_of_fused_multiply_adds) {
  const std::string assembly = assembly_of("cortex-a72", DType::f32, product);
  BOOST_TEST(count(assembly, R"(fmla\s+v\d+\.4s)") >= 24, assembly);
  BOOST_TEST(count(assembly, R"((fmul|fmadd|bl)\s)") == 0, assembly);
}

BOOST_AUTO_TEST_CASE(half_floats_are_converted_four_at_a_time) {
  const std::string assembly =
      assembly_of("cortex-a72", DType::f16, [](const Expr& a, const Expr&) { return a * a + 1; });
  BOOST_TEST(count(assembly, R"(fcvtl2?\s+v\d+\.4s)") > 0, assembly);
  BOOST_TEST(count(assembly, R"(fcvtn2?\s+v\d+\.[48]h)") > 0, assembly);
  BOOST_TEST(count(assembly, R"(bl\s)") == 0, assembly);
  BOOST_TEST(count(assembly_of("cortex-a72", DType::f16, product), R"(fmla\s+v\d+\.4s)") >= 24);
}

BOOST_AUTO_TEST_CASE(bytes_take_the_dot_product_where_there_is_one) {
  for (const DType dtype : {DType::i8, DType::u8}) {
    BOOST_TEST(count(assembly_of("cortex-a76", dtype, integer_product), R"(sdot\s+v\d+\.4s)") >=
               24);
    const std::string older = assembly_of("cortex-a72", dtype, integer_product);
    BOOST_TEST(count(older, "sdot") == 0);
    BOOST_TEST(count(older, R"(smlal2?\s+v\d+\.4s)") >= 48, older);
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace braze::test
