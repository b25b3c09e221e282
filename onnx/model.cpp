#include <braze/onnx.h>

#include <algorithm>
#include <utility>

#include "errors.h"
#include "network.h"

namespace braze {

OnnxModel::OnnxModel(importer::Network network)
    : network_(std::make_shared<const importer::Network>(std::move(network))) {}

OnnxModel OnnxModel::load(const std::string& path) { return load_with(path, {}); }

OnnxModel OnnxModel::load_with(const std::string& path, const OnnxLoadOptions& options) {
  return OnnxModel(importer::load_network(path, options));
}

OnnxModel OnnxModel::parse(std::span<const std::byte> contents) {
  return OnnxModel(importer::parse_network(contents));
}

const std::vector<OnnxModel::Input>& OnnxModel::inputs() const { return network_->inputs; }

std::vector<OnnxModel::Output> OnnxModel::outputs() const {
  std::vector<Output> outputs;
  outputs.reserve(network_->outputs.size());
  for (const auto& [value, dtype, shape] : network_->outputs)
    outputs.push_back({network_->value_names[value], dtype, shape});
  return outputs;
}

std::vector<std::string> OnnxModel::output_names() const {
  std::vector<std::string> names;
  names.reserve(network_->outputs.size());
  for (const importer::Network::Output& output : network_->outputs)
    names.push_back(network_->value_names[output.value]);
  return names;
}

OnnxModel OnnxModel::with_static_input(const std::string& name) const {
  importer::Network network = *network_;
  const auto input = std::ranges::find(network.inputs, name, &Input::name);
  if (input == network.inputs.end())
    importer::refuse("the model has no input {}", importer::quote(name));
  input->is_static = true;
  return OnnxModel(std::move(network));
}

std::vector<Expr> OnnxModel::apply(const std::vector<Expr>& inputs) const {
  return importer::apply(*network_, inputs);
}

Function OnnxModel::function(const CompileOptions& options) const {
  std::vector<Function::Parameter> parameters;
  CompileOptions with_axes = options;
  for (const Input& input : inputs()) {
    const auto position = static_cast<int>(parameters.size());
    parameters.push_back({.name = input.name, .is_static = input.is_static, .may_be_large = true});
    for (int axis = 0; input.shape && !input.is_static && axis < std::ssize(*input.shape); ++axis) {
      if (const Dimension& dimension = (*input.shape)[axis]; !dimension.length)
        with_axes.dynamic_axes.push_back({position, axis, dimension.symbol});
    }
  }
  auto builder = [network = network_](Graph& graph, const std::vector<Expr>& inputs,
                                      const std::vector<Tensor>& statics) {
    importer::build(*network, graph, inputs, statics);
  };
  return {std::move(parameters), std::move(builder), std::move(with_axes), std::source_location()};
}

}  // namespace braze
