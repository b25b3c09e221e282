// Any bytes must be refused, or give a model whose graph is built or refused. Kernels are compiled
// only where a shape depends on one, which keeps the fuzzer fast.

#include <cstddef>
#include <cstdint>

#include "onnx/network.h"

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
}

}  // namespace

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
