// Functions that a model defines.

#include <onnx/defs/parser.h>

#include <boost/test/unit_test.hpp>

#include "tests/onnx/models.h"

namespace braze::onnx_testing {
namespace {

// The model's input is `x`, and its outputs are `y` and `z`.
onnx::ModelProto calling(const std::string& nodes) {
  return proto_of("(float[] x) => (float[] y, float[] z) {" + nodes + "}");
}

// `text` is as in `F (a) => (b) { b = Neg(a) }`. The function's domain is `my`.
onnx::FunctionProto& define(onnx::ModelProto& model, const std::string& text) {
  onnx::FunctionProto& function = *model.add_functions();
  const onnx::Common::Status status = onnx::OnnxParser::Parse(function, text.c_str());
  BOOST_TEST_REQUIRE(status.IsOK(), status.ErrorMessage());
  function.set_domain("my");
  return function;
}

// Sets a field that Debian's ONNX does not know.
void set_field(google::protobuf::Message& message, int number, const std::string& bytes) {
  message.GetReflection()->MutableUnknownFields(&message)->AddLengthDelimited(number, bytes);
}

Tensors results(const onnx::ModelProto& model, const Tensor& x) {
  return load(model).function().call({x});
}

// Each of `depth` functions has `body`, in which `my.Next` is the function after it.
onnx::ModelProto nested(int depth, const std::string& body) {
  onnx::ModelProto model = calling("y = my.F0(x) z = Neg(x)");
  for (int i = 0; i < depth; ++i) {
    onnx::FunctionProto& function = define(model, "F" + std::to_string(i) + " (a) => (b) " + body);
    for (onnx::NodeProto& node : *function.mutable_node())
      node.set_op_type("F" + std::to_string(i + 1));
  }
  define(model, "F" + std::to_string(depth) + " (a) => (b) { b = Add(a, a) }");
  return model;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(functions)

BOOST_AUTO_TEST_CASE(each_call_has_its_own_attributes_and_values) {
  onnx::ModelProto model = calling("t = my.Outer<s = 0.5>(x) y = Neg(t) z = my.Outer<s = 2.0>(x)");
  define(model, "Outer <s> (a) => (b) { t = my.Inner<slope: float = @s>(a) b = Add(t, a) }");
  define(model, "Inner <slope> (x) => (y) { t = LeakyRelu<alpha: float = @slope>(x) y = Abs(t) }");
  expect_near(results(model, f32({-4})), {f32({2}), f32({4})});
}

BOOST_AUTO_TEST_CASE(an_omitted_attribute_takes_the_functions_default_or_else_the_operators) {
  onnx::ModelProto model = calling("y = my.F(x) z = my.F<s = 2.0>(x)");
  onnx::FunctionProto& function =
      define(model, "F <s> (a) => (b) { b = LeakyRelu<alpha: float = @s>(a) }");
  expect_near(results(model, f32({-4})), {f32({-0.04F}), f32({-8})});

  onnx::AttributeProto fallback;
  fallback.set_name("s");
  fallback.set_type(onnx::AttributeProto::FLOAT);
  fallback.set_f(0.5);
  function.clear_attribute();
  set_field(function, 11, fallback.SerializeAsString());
  expect_near(results(model, f32({-4})), {f32({-2}), f32({-8})});
}

BOOST_AUTO_TEST_CASE(a_function_has_its_own_opset) {
  onnx::ModelProto model = calling("y = my.F(x) z = Softmax(x)");
  define(model, "F (a) => (b) { b = Softmax(a) }").add_opset_import()->set_version(11);
  expect_near(results(model, filled({1, 2, 4}, 3.0F)),
              {filled({1, 2, 4}, 0.125F), filled({1, 2, 4}, 0.25F)});
}

BOOST_AUTO_TEST_CASE(overloads_are_different_functions) {
  onnx::ModelProto model = calling("y = my.F(x) z = my.F(x)");
  define(model, "F (a) => (b) { b = Neg(a) }");
  set_field(define(model, "F (a) => (b) { b = Add(a, a) }"), 13, "twice");
  set_field(*model.mutable_graph()->mutable_node(1), 8, "twice");
  expect_near(results(model, f32({3})), {f32({-3}), f32({6})});
}

BOOST_AUTO_TEST_CASE(inputs_and_outputs_may_be_omitted_or_passed_through) {
  onnx::ModelProto model = calling("n = Neg(x) y = my.F(x, , n) u, z = my.F(x)");
  define(model, "F (a, low, high) => (b, a) { b = Clip(a, low, high) }");
  expect_near(results(model, f32({3})), {f32({-3}), f32({3})});
}

BOOST_AUTO_TEST_CASE(inner_values_avoid_the_names_of_the_graph) {
  onnx::ModelProto model = calling("y = my.F(x) z = Neg(x)");
  define(model, "F (a) => (b) { t = Add(a, a) b = Add(t, a) }");
  model.mutable_graph()->mutable_node(1)->set_output(0, "t#1");
  model.mutable_graph()->mutable_output(1)->set_name("t#1");
  expect_near(results(model, f32({3})), {f32({9}), f32({-3})});
}

BOOST_AUTO_TEST_CASE(mistakes_are_named) {
  const auto refused = [](const std::string& call, const std::string& body,
                          const std::string& cause) {
    onnx::ModelProto model = calling(call + " z = Neg(x)");
    define(model, "F (a) => (b) {" + body + "}");
    expect_refusal([&] { results(model, f32({1})); }, cause);
  };
  refused("y = my.F(x, x)", "b = Neg(a)", R"(the function "F" at node "y": is given 2 inputs)");
  refused("y, u = my.F(x)", "b = Neg(a)", "is asked for 2 outputs");
  refused("y = my.F<k = 1>(x)", "b = Neg(a)", "has no attribute \"k\"");
  refused("y = my.F(x)", "b = Det(a)", "lacks: Det (1)");
  refused("y = my.F(x)", "b = Neg(x)", "is undefined");
  refused("y = my.F(x)", "b = Softmax<axis = 3>(a)", "Softmax node \"y/b\": ");
  refused("y = my.F(x)", "b = my.F(a)", "the function \"F\" is recursive");
  refused("y = Elu<alpha: float = @s>(x)", "b = Neg(a)", "as a reference outside a function");
}

BOOST_AUTO_TEST_CASE(expansion_has_limits) {
  const std::string once = "{ b = my.Next(a) }";
  const std::string twice = "{ t = my.Next(a) b = my.Next(t) }";
  expect_near(results(nested(99, once), f32({3})), {f32({6}), f32({-3})});
  expect_near(results(nested(2, twice), f32({3})), {f32({48}), f32({-3})});
  expect_refusal([&] { load(nested(100, once)); }, "past the limit of 100 calls");
  expect_refusal([&] { load(nested(60, twice)); }, "past the limit of 100000 nodes");

  onnx::ModelProto heavy = nested(10, twice);
  heavy.mutable_functions(10)->mutable_node(0)->set_doc_string(std::string(1 << 20, '.'));
  expect_refusal([&] { load(heavy); }, "past the limit of 256 MiB");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace braze::onnx_testing
