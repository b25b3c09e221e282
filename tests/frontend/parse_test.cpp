// Reading a saved `graph` dump back.

#include <braze/braze.h>

#include "tests/runtime/checks.h"

using namespace braze;

namespace {

Graph sample() {
  Graph graph;
  const Expr x = graph.input("x \"quoted\"\n", DType::f16, {1, 4, 6, 6});
  const Expr n = graph.scalar_input("n", DType::i32);
  graph.set_label("a {label}");
  const Expr padded = pad(selu(x * 0.1), {0, 0, 1, -1}, {0, 0, 1, 2}, {.mode = PadMode::reflect});
  const auto [peaks, places] =
      max_pool_with_indices(padded, {.kernel = {2, 2}, .padding = AutoPad::same_lower});
  graph.set_label("");
  graph.output("values", resize(group_norm(peaks, 2), {1, 4, 5, 3}, {Interpolation::linear}));
  graph.output("places", cast(dynamic_slice(places, 1, n, 2), DType::u8) + n);
  return graph;
}

Graph parse_body(const std::string& body) {
  return Graph::parse("braze.graph version 1 {\n" + body + "\n}", "saved.mlir");
}

}  // namespace

BOOST_AUTO_TEST_SUITE(parsing)

BOOST_AUTO_TEST_CASE(a_dump_reads_back_as_the_same_graph) {
  const Executable built = compile(sample());
  const Graph graph = Graph::parse(built.dump(Stage::graph));
  const Executable parsed = compile(graph);
  BOOST_TEST(parsed.dump(Stage::graph) == built.dump(Stage::graph));
  BOOST_TEST(graph.inputs()[0].name == "x \"quoted\"\n");

  std::vector<Float16> values(144);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = Float16((i * 37 % 101) - 50.0);
  const std::vector<Tensor> expected = built.call({View(values, {1, 4, 6, 6}), 1});
  const std::vector<Tensor> actual = parsed.call({View(values, {1, 4, 6, 6}), 1});
  CHECK_REFUSED(parsed.call({View(values, {1, 4, 6, 6}), 300}), "is used as u8");
  for (const int i : {0, 1}) {
    BOOST_TEST(testing::elements_of<double>(actual[i]) ==
               testing::elements_of<double>(expected[i]));
  }
}

BOOST_AUTO_TEST_CASE(a_dump_may_start_with_a_byte_order_mark) {
  const std::string text = compile(sample()).dump(Stage::graph);
  std::string little_endian = "\xFF\xFE";
  std::string big_endian = "\xFE\xFF";
  for (const char c : text) {
    little_endian += {c, '\0'};
    big_endian += {'\0', c};
  }
  for (const std::string& saved : {"\xEF\xBB\xBF" + text, little_endian, big_endian})
    BOOST_TEST(compile(Graph::parse(saved)).dump(Stage::graph) == text);
  CHECK_REFUSED(Graph::parse(little_endian + "}"), "is not valid UTF-16");
}

BOOST_AUTO_TEST_CASE(layouts_in_the_text_are_ignored) {
  Graph graph = parse_body(R"(%x = braze.input "x" layout [d0 * 1000] : tensor<3xi32>
                              braze.output "y" %x layout [-d0] : tensor<3xi32>)");
  CHECK_REFUSED(graph.input("x", DType::f32, {}), "there is already an input");
  const std::vector<int> values = {1, 2, 3};
  const Tensor y = compile(graph)(View(values, {3}));
  CHECK_ELEMENTS(y, 1, 2, 3);
}

BOOST_AUTO_TEST_CASE(malformed_text_is_refused_with_its_position) {
  CHECK_REFUSED(Graph::parse(""), "expected one braze.graph");
  CHECK_REFUSED(Graph::parse("module {}"), "expected one braze.graph");
  CHECK_REFUSED(Graph::parse("braze.graph version 2 {}"), "has format version 2");
  CHECK_REFUSED(parse_body("%y = braze.iota " + std::string(1'000'000, '[')), "nested too deeply");
  CHECK_REFUSED(Graph::parse("#b = loc(\"a\"(#a))"), "has no aliases");
  CHECK_REFUSED(parse_body("%y = braze.constant affine_map<() -> (" + std::string(200'000, '-')),
                "no affine maps");
  CHECK_REFUSED(parse_body(R"(%y = braze.activation "relu" %x : tensor<f32>)"),
                "parse: \"saved.mlir\": line 2, column 30: use of undeclared SSA value");
  CHECK_REFUSED(parse_body(R"(%y = braze.activation "relu" %y : tensor<f32>)"),
                "does not dominate");
  CHECK_REFUSED(parse_body("%y = braze.softmax"), "braze.softmax");
  CHECK_REFUSED(parse_body(R"(%x = "braze.input"() : () -> tensor<f32>)"), "requires attribute");
  CHECK_REFUSED(parse_body("%y = braze.iota [d0, d0] : tensor<2xi64>"), "gives 2 coordinates");
  CHECK_REFUSED(parse_body(R"(%a = braze.input "x" : tensor<f32>
                              %b = braze.input "x" : tensor<f32>)"),
                "repeats the name \"x\"");
}

BOOST_AUTO_TEST_CASE(only_what_a_user_could_build_is_accepted) {
  CHECK_REFUSED(parse_body(R"(%a = braze.constant dense<0> : tensor<i64>
                              %t = braze.constant dense<true> : tensor<i1>
                              %y = braze.fetch %a [0] if %t : (tensor<i64>, tensor<i1>) -> tensor<f32>)"),
                "'braze.fetch' op does not belong in a graph");
  CHECK_REFUSED(parse_body("braze.graph version 1 {}"), "does not belong in a graph");
  CHECK_REFUSED(parse_body("%y = braze.neg %x #4000000000 : (tensor<f32>) -> tensor<f32>"),
                "a result's number is past any");
  CHECK_REFUSED(parse_body("%y = braze.constant 1.0 : f32"), "must give a plain tensor");
  CHECK_REFUSED(parse_body(R"(%x = braze.input "x" : tensor<?xf32>)"), "with a static shape");
  CHECK_REFUSED(parse_body(R"(%x = braze.input "x" : tensor<4294967296x4294967296xf32>)"),
                "past the limit of 2^46");
  CHECK_REFUSED(parse_body(R"(%x = braze.input "x" : tensor<1x1x1x1x1x1x1x1x1x1x1x1x1xf32>)"),
                "past the limit of 12 axes");
}

BOOST_AUTO_TEST_CASE(damaged_dumps_parse_or_are_refused) {
  const std::string text = compile(sample()).dump(Stage::graph);
  int refused = 0;
  for (std::size_t i = 0; i < text.size(); i += 7) {
    std::string damaged = text;
    damaged[i] = "09-x%]"[i % 6];
    refused += testing::message_of([&] { Graph::parse(damaged); }).starts_with("parse: ") ? 1 : 0;
  }
  BOOST_TEST(refused > 100);
}

BOOST_AUTO_TEST_SUITE_END()
