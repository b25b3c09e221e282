// Reads the x86-64 assembly of kernels, for packed instructions and for calls.

#include <braze/braze.h>

#include <boost/test/data/monomorphic.hpp>
#include <boost/test/data/test_case.hpp>
#include <boost/test/unit_test.hpp>
#include <functional>
#include <regex>
#include <string>
#include <vector>

#include "tests/accuracy/subjects.h"

namespace braze::accuracy {
namespace {

const std::vector<DType> floats = {DType::f16, DType::bf16, DType::f32, DType::f64};
const std::vector<DType> integers = {DType::i8, DType::i16, DType::i32, DType::i64,
                                     DType::u8, DType::u16, DType::u32, DType::u64};

std::vector<DType> all_types() {
  std::vector<DType> types = floats;
  types.insert(types.end(), integers.begin(), integers.end());
  types.push_back(DType::boolean);
  return types;
}

using Build = std::function<std::vector<Expr>(const Expr&, const Expr&)>;

std::string assembly_of(DType dtype, const Build& build) {
  Graph graph;
  const Expr x = graph.input("x", dtype, {4096});
  const Expr y = graph.input("y", dtype, {4096});
  int count = 0;
  for (const Expr& result : build(x, y)) graph.output(std::to_string(count++), result);
  return compile(graph).dump(Stage::assembly);
}

/// Whether some instruction's mnemonic matches, in its SSE form or its AVX one.
bool has_instruction(const std::string& assembly, const std::string& mnemonic) {
  return std::regex_search(assembly, std::regex("\n\\s+v?(" + mnemonic + ")\\s"));
}

/// Whether it calls anything that it does not define itself.
bool has_call(const std::string& assembly) {
  const std::regex call(R"(\n\s+callq?\s+(\S+))");
  return std::any_of(std::sregex_iterator(assembly.begin(), assembly.end(), call), {},
                     [&](const std::smatch& match) {
                       return assembly.find('\n' + match.str(1) + ':') == std::string::npos;
                     });
}

std::string packed_addition(DType dtype) {
  if (is_float(dtype)) return dtype == DType::f64 ? "addpd" : "addps";
  switch (size_of(dtype)) {
  case 1: return "paddb";
  case 2: return "paddw";
  case 4: return "paddd";
  default: return "paddq";
  }
}

BOOST_AUTO_TEST_SUITE(assembly)

BOOST_AUTO_TEST_CASE(the_search_finds_instructions_only) {
  BOOST_TEST(has_call("f:\n\tcallq\t*%rax\n"));
  BOOST_TEST(has_call("f:\n\tcallq\tsinf\n"));
  BOOST_TEST(!has_call("f:\n\tcallq\tg\ng:\n"));
  BOOST_TEST(!has_call("f:\n\tretq\t# no call here\n"));
  BOOST_TEST(!has_instruction("f:\n\tvaddss\t%xmm0, %xmm1, %xmm1\n", "addps"));
}

BOOST_DATA_TEST_CASE(every_type_is_packed, all_types(), dtype) {
  const bool boolean = dtype == DType::boolean;
  const std::string assembly = assembly_of(dtype, [&](const Expr& x, const Expr& y) {
    return std::vector{boolean ? logical_xor(x, y) : x + y};
  });
  const std::string wanted = boolean ? "pcmpeqb|ptestn?mb" : packed_addition(dtype);
  BOOST_TEST(has_instruction(assembly, wanted), "no " << wanted << " in\n" << assembly);
  BOOST_TEST(!has_call(assembly), assembly);
}

BOOST_DATA_TEST_CASE(casts_call_nothing, all_types(), from) {
  const std::string assembly = assembly_of(from, [](const Expr& x, const Expr&) {
    std::vector<Expr> results;
    for (const DType to : all_types()) results.push_back(cast(x, to));
    return results;
  });
  BOOST_TEST(!has_call(assembly), assembly);
}

BOOST_DATA_TEST_CASE(float_functions_are_packed_and_call_nothing, floats, dtype) {
  const std::string assembly = assembly_of(dtype, [](const Expr& x, const Expr& y) {
    std::vector<Expr> results = {rem(x, y), mod(x, y), floor(x), ceil(x),       trunc(x),
                                 round(x),  sqrt(x),   sign(x),  maximum(x, y), minimum(x, y)};
    for (const Subject& subject : subjects()) {
      results.push_back(subject.unary != nullptr ? subject.unary(x) : subject.binary(x, y));
    }
    return results;
  });
  BOOST_TEST(has_instruction(assembly, dtype == DType::f64 ? "mulpd" : "mulps"));
  BOOST_TEST(!has_instruction(assembly, "(mul|div|sqrt|fn?m(add|sub)\\d+)s[sd]"), assembly);
  BOOST_TEST(!has_call(assembly), assembly);
}

BOOST_DATA_TEST_CASE(integer_functions_call_nothing, integers, dtype) {
  const std::string assembly = assembly_of(dtype, [](const Expr& x, const Expr& y) {
    return std::vector{x * y,  x / y,   rem(x, y),     mod(x, y),        pow(x, y),
                       abs(x), sign(x), maximum(x, y), shift_left(x, y), shift_right(x, y)};
  });
  BOOST_TEST(!has_call(assembly), assembly);
  if (size_of(dtype) < 8) BOOST_TEST(has_instruction(assembly, "divp[sd]"), assembly);
}

BOOST_AUTO_TEST_CASE(relu_is_one_instruction) {
  const std::string assembly =
      assembly_of(DType::f32, [](const Expr& x, const Expr&) { return std::vector{relu(x)}; });
  BOOST_TEST(has_instruction(assembly, "maxps"), assembly);
  BOOST_TEST(!has_instruction(assembly, "cmp\\w*ps"), assembly);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace braze::accuracy
