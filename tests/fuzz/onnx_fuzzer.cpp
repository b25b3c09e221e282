// Any bytes must be refused, or give a model whose graph is fused or refused. Kernels are compiled
// only where a shape depends on one, which keeps the fuzzer fast.

#include <onnx/onnx_pb.h>

#include "onnx/network.h"
#include "tests/fuzz/edges.h"

namespace {

using namespace braze;

Shape some_shape(const OnnxModel::Input& input) {
  if (!input.shape) return {2, 3};
  PerAxis lengths;
  for (const OnnxModel::Dimension& axis : *input.shape) lengths.push_back(axis.length.value_or(3));
  return lengths;
}

void build(const importer::Network& network) {
  Graph graph;
  std::vector<Expr> inputs;
  std::vector<Tensor> statics;
  for (const OnnxModel::Input& input : network.inputs) {
    const Shape shape = some_shape(input);
    if (!input.is_static) {
      inputs.push_back(graph.input(input.name, input.dtype, shape));
      continue;
    }
    if (shape.elements() > Function::max_static_elements) return;
    const Scalar one = Scalar(1).to(input.dtype);
    statics.push_back(Tensor::copy_of(View(one.data(), input.dtype, Layout()).broadcast(shape)));
  }
  importer::build(network, graph, inputs, statics);
  dump(graph, Stage::fused);
}

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

/// Changes one integer somewhere in `message`, or drops the last of a list.
void mutate(Message& message, std::minstd_rand& random) {
  const auto& reflection = *message.GetReflection();
  std::vector<const FieldDescriptor*> fields;
  reflection.ListFields(message, &fields);
  if (fields.empty()) return;
  const FieldDescriptor* field = fields[random() % fields.size()];
  const bool is_list = field->is_repeated();
  const int item = is_list ? static_cast<int>(random() % reflection.FieldSize(message, field)) : 0;
  if (is_list && random() % 8 == 0) return reflection.RemoveLast(&message, field);
  if (field->cpp_type() == FieldDescriptor::CPPTYPE_MESSAGE) {
    return mutate(is_list ? *reflection.MutableRepeatedMessage(&message, field, item)
                          : *reflection.MutableMessage(&message, field),
                  random);
  }
  const std::int64_t number = fuzz::some_number(random);
  if (field->cpp_type() == FieldDescriptor::CPPTYPE_INT64) {
    is_list ? reflection.SetRepeatedInt64(&message, field, item, number)
            : reflection.SetInt64(&message, field, number);
  } else if (field->cpp_type() == FieldDescriptor::CPPTYPE_INT32 && !is_list) {
    reflection.SetInt32(&message, field, static_cast<std::int32_t>(number));
  }
}

}  // namespace

/// Few changes of bytes leave a model that parses, so half the time this changes its fields.
extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size,  // NOLINT
                                               std::size_t capacity, unsigned seed) {
  constexpr int attempts = 12;
  std::minstd_rand random(seed);
  onnx::ModelProto model;
  if (random() % 2 == 0 || !model.ParseFromArray(data, static_cast<int>(size)))
    return LLVMFuzzerMutate(data, size, capacity);
  for (int left = 1 + static_cast<int>(random() % attempts); left > 0; --left)
    mutate(*model.mutable_graph(), random);
  return model.SerializeAsString().copy(reinterpret_cast<char*>(data), capacity);
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    build(importer::parse_network(std::as_bytes(std::span(data, size))));
  } catch (const InternalError&) {
    throw;
  } catch (const Error&) {
    return 0;
  }
  return 0;
}
