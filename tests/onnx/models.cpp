#include "tests/onnx/models.h"

#include <braze/error.h>
#include <onnx/defs/parser.h>

#include <boost/test/unit_test.hpp>
#include <cmath>
#include <cstdlib>
#include <numeric>
#include <sstream>

namespace braze::onnx_testing {
namespace {

using onnx::TensorProto;

TensorProto::DataType code_of(DType dtype) {
  constexpr std::array codes = {TensorProto::FLOAT16, TensorProto::BFLOAT16, TensorProto::FLOAT,
                                TensorProto::DOUBLE,  TensorProto::INT8,     TensorProto::INT16,
                                TensorProto::INT32,   TensorProto::INT64,    TensorProto::UINT8,
                                TensorProto::UINT16,  TensorProto::UINT32,   TensorProto::UINT64,
                                TensorProto::BOOL};
  return codes.at(static_cast<std::size_t>(dtype));
}

template <class Parsed>
void parse(Parsed& parsed, const std::string& text) {
  const onnx::Common::Status status = onnx::OnnxParser::Parse(parsed, text.c_str());
  BOOST_TEST_REQUIRE(status.IsOK(), status.ErrorMessage());
}

onnx::ModelProto empty_model(int opset) {
  onnx::ModelProto model;
  model.set_ir_version(8);
  model.add_opset_import()->set_version(opset);
  return model;
}

bool is_near(const Scalar& actual, const Scalar& expected) {
  if (!is_float(expected.dtype())) return to_string(actual) == to_string(expected);
  const auto got = actual.as<double>();
  const auto wanted = expected.as<double>();
  if (!std::isfinite(wanted)) return std::isnan(wanted) ? std::isnan(got) : got == wanted;
  const double tolerance = size_of(expected.dtype()) == 2 ? 2e-3 : 1e-5;
  return std::abs(got - wanted) <= tolerance * std::abs(wanted);
}

bool is_near(const Tensor& actual, const Tensor& expected) {
  if (actual.dtype() != expected.dtype() || actual.shape() != expected.shape()) return false;
  const Shape flat{expected.shape().elements()};
  const View got = actual.view().reshape(flat);
  const View wanted = expected.view().reshape(flat);
  for (std::int64_t i = 0; i < flat.elements(); ++i) {
    if (!is_near(got.at(i), wanted.at(i))) return false;
  }
  return true;
}

}  // namespace

Tensor counting(const Shape& shape) {
  Tensor result(DType::f32, shape);
  std::iota(result.values<float>().begin(), result.values<float>().end(), 0.0F);
  return result;
}

onnx::ModelProto proto_of(const std::string& graph, int opset) {
  onnx::ModelProto model = empty_model(opset);
  parse(*model.mutable_graph(), "graph " + graph);
  return model;
}

OnnxModel load(const onnx::ModelProto& proto) {
  const std::string contents = proto.SerializeAsString();
  return OnnxModel::parse(std::as_bytes(std::span(contents)));
}

OnnxModel load(const std::string& graph, int opset) { return load(proto_of(graph, opset)); }

Tensors run(const std::string& nodes, const Tensors& inputs, int opset) {
  onnx::ModelProto model = empty_model(opset);
  onnx::GraphProto& graph = *model.mutable_graph();
  parse(*graph.mutable_node(), "{" + nodes + "}");
  char name = 'a';
  for (const Tensor& tensor : inputs) {
    onnx::ValueInfoProto& input = *graph.add_input();
    input.set_name(std::string(1, name++));
    input.mutable_type()->mutable_tensor_type()->set_elem_type(code_of(tensor.dtype()));
  }
  for (const onnx::NodeProto& node : graph.node()) {
    for (const std::string& output : node.output()) {
      if (output.starts_with('y')) graph.add_output()->set_name(output);
    }
  }
  return load(model).function().call(inputs);
}

void expect_near(const Tensors& actual, const Tensors& expected) {
  BOOST_TEST_REQUIRE(actual.size() == expected.size());
  for (std::size_t i = 0; i < actual.size(); ++i) {
    BOOST_TEST(is_near(actual[i], expected[i]),
               "output " << i << " is " << actual[i].view() << ", not " << expected[i].view());
  }
}

void expect(const std::string& nodes, const Tensors& inputs, const Tensors& outputs, int opset) {
  BOOST_TEST_INFO_SCOPE(nodes.substr(0, 200));
  expect_near(run(nodes, inputs, opset), outputs);
}

void expect_refusal(const std::function<void()>& action, const std::string& cause) {
  try {
    action();
    BOOST_ERROR("nothing was refused for " << cause);
  } catch (const UsageError& error) {
    const std::string message = error.what();
    BOOST_TEST(message.find(cause) != std::string::npos, message << " lacks " << cause);
    BOOST_TEST(message.find('\n') == std::string::npos);
  }
}

std::string serialize(const Tensor& tensor) {
  TensorProto proto;
  proto.set_data_type(code_of(tensor.dtype()));
  for (const std::int64_t length : tensor.shape()) proto.add_dims(length);
  proto.set_raw_data(tensor.data(), tensor.shape().elements() * size_of(tensor.dtype()));
  return proto.SerializeAsString();
}

}  // namespace braze::onnx_testing
