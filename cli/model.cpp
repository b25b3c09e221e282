#include "model.h"

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <system_error>

#include "progress.h"
#include "text.h"

namespace braze::cli {
namespace {

std::string read_text(const std::string& path) {
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(path, error);
  if (error) refuse("{}: cannot be read: {}", quote(path), error.message());
  std::string text(size, '\0');
  if (!std::ifstream(path, std::ios::binary).read(text.data(), std::ssize(text)))
    refuse("{}: cannot be read: {}", quote(path), std::generic_category().message(errno));
  return text;
}

std::variant<OnnxModel, Graph> load(const std::string& path) {
  if (!has_ending(path, ".mlir")) return load_onnx(path);
  const Progress progress("loading");
  return Graph::parse(read_text(path), path);
}

bool is_static(const Input& input, const Tensor& argument) {
  return input.is_static && argument.shape().elements() <= Function::max_static_elements;
}

void check_arguments(const Graph& graph, const std::vector<Tensor>& arguments) {
  auto argument = arguments.begin();
  for (const Graph::Port& port : graph.inputs()) {
    if (argument->dtype() != port.dtype || argument->shape() != port.shape) {
      refuse("input {}: is {} {}, but the model takes {} {}", quote(port.name),
             to_string(argument->dtype()), to_string(argument->shape()), to_string(port.dtype),
             to_string(port.shape));
    }
    ++argument;
  }
}

}  // namespace

OnnxModel load_onnx(const std::string& path) {
  const Progress progress("loading");
  return OnnxModel::load_with(path, {.map_external_data = true});
}

std::vector<Tensor> moved_to(Device device, std::vector<Tensor> tensors) {
  const std::vector<Input> none_static(tensors.size());
  return moved_to(device, std::move(tensors), none_static);
}

std::vector<Tensor> moved_to(Device device, std::vector<Tensor> arguments,
                             const std::vector<Input>& inputs) {
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (!is_static(inputs[i], arguments[i]) && arguments[i].device() != device)
      arguments[i] = Tensor::copy_of(arguments[i], device);
  }
  return arguments;
}

Model::Model(const std::string& path) : source_(load(path)) {}

void Model::make_static(const std::string& input) {
  auto* model = std::get_if<OnnxModel>(&source_);
  if (model == nullptr)
    refuse("input {} cannot be static: a saved graph is built already", quote(input));
  *model = model->with_static_input(input);
}

std::vector<Input> Model::inputs() const {
  if (const auto* model = std::get_if<OnnxModel>(&source_)) return model->inputs();
  std::vector<Input> inputs;
  for (const Graph::Port& port : std::get<Graph>(source_).inputs()) {
    std::vector<OnnxModel::Dimension> shape;
    for (const std::int64_t length : port.shape) shape.push_back({.length = length});
    inputs.push_back({.name = port.name, .dtype = port.dtype, .shape = shape});
  }
  return inputs;
}

BoundExecutable Model::compile(const std::vector<Tensor>& arguments,
                               const CompileOptions& options) const {
  const Progress progress("compiling");
  if (const auto* model = std::get_if<OnnxModel>(&source_)) {
    BoundExecutable bound{.executable = model->function(options).executable(arguments)};
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      if (!is_static(model->inputs()[i], arguments[i])) bound.arguments.push_back(arguments[i]);
    }
    return bound;
  }

  const auto& graph = std::get<Graph>(source_);
  check_arguments(graph, arguments);
  return {.executable = braze::compile(graph, options), .arguments = arguments};
}

std::string Model::dump(Stage stage, const std::vector<Tensor>& arguments,
                        const CompileOptions& options) const {
  const Progress progress("compiling");
  if (const auto* model = std::get_if<OnnxModel>(&source_))
    return model->function(options).dump(stage, arguments);
  const auto& graph = std::get<Graph>(source_);
  check_arguments(graph, arguments);
  return braze::dump(graph, stage, options);
}

ExportedLibrary Model::export_library(const std::vector<Tensor>& arguments,
                                      const ExportOptions& where,
                                      const CompileOptions& options) const {
  const Progress progress("compiling");
  if (const auto* model = std::get_if<OnnxModel>(&source_))
    return braze::export_library(model->function(options), {arguments.begin(), arguments.end()},
                                 where);
  const auto& graph = std::get<Graph>(source_);
  check_arguments(graph, arguments);
  return braze::export_library(graph, where, options);
}

}  // namespace braze::cli
