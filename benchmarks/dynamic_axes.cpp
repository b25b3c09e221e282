// usage: braze-dynamic-axes [OPTION...] MODEL...
//
// Races each model, with one axis of its first input made dynamic, against the model as it stands.
// The models are in ONNX's text syntax, and options go to Google Benchmark.
#include <braze/braze.h>
#include <braze/onnx.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <regex>
#include <sstream>

#include "benchmarks/race.h"

namespace braze::bench {
namespace {

namespace fs = std::filesystem;

Shape shape_of(const OnnxModel::Input& input) {
  PerAxis shape;
  for (const auto& dimension : input.shape.value_or(std::vector<OnnxModel::Dimension>()))
    shape.push_back(dimension.length.value_or(1));
  return shape;
}

/// The same model, without the shapes of its inputs and outputs.
OnnxModel load_without_shapes(const fs::path& path) {
  std::stringstream contents;
  contents << std::ifstream(path).rdbuf();
  const std::string text = contents.str();
  const std::size_t end = text.find(')', text.find("=>"));
  const fs::path copy =
      fs::temp_directory_path() / ("braze-" + std::to_string(getpid()) + ".onnxtxt");
  std::ofstream(copy) << std::regex_replace(text.substr(0, end), std::regex(R"(\[[0-9, ]+\])"),
                                            "[]")
                      << text.substr(end);
  const OnnxModel model = OnnxModel::load(copy);
  fs::remove(copy);
  return model;
}

Tensor random_tensor(DType dtype, const Shape& shape) {
  const std::vector<float> values = random_floats(shape.elements());
  return jit([&](const Expr& x) { return cast(abs(x), dtype); })(View(values, shape));
}

void dynamic_over_specialised(benchmark::State& state, const fs::path& path, int axis) {
  const OnnxModel model = OnnxModel::load(path);
  std::vector<Tensor> inputs;
  for (const OnnxModel::Input& input : model.inputs())
    inputs.push_back(random_tensor(input.dtype, shape_of(input)));

  // Broadcasting ties the axis to those of the other inputs that are as long.
  CompileOptions options = {.threads = 1, .dynamic_axes = {{0, axis}}};
  for (int other = 1; other < std::ssize(inputs); ++other) {
    for (int i = 0; i < inputs[other].shape().rank(); ++i) {
      if (inputs[other].shape()[i] == inputs[0].shape()[axis])
        options.dynamic_axes.push_back({other, i});
    }
  }
  const Function dynamic = load_without_shapes(path).function(options);
  const Function specialised = model.function({.threads = 1});
  std::vector<Tensor> results = dynamic.call(inputs);
  race(state, [&] { dynamic.run(inputs, results); }, [&] { specialised.run(inputs, results); });
  const bool is_fixed =
      dynamic.dump(Stage::fused, inputs).find("// requires s0 ==") != std::string::npos;
  state.SetLabel(is_fixed ? "the plan fixes this axis" : "");
}

}  // namespace
}  // namespace braze::bench

int main(int count, char** words) {
  using namespace braze::bench;
  benchmark::Initialize(&count, words);
  for (const fs::path path : std::span(words, count).subspan(1)) {
    const braze::Shape shape = shape_of(braze::OnnxModel::load(path).inputs().at(0));
    for (int axis = 0; axis < shape.rank(); ++axis) {
      const std::string name = path.stem().string() + "/axis:" + std::to_string(axis);
      // NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDeleteLeaks): the library keeps it.
      benchmark::RegisterBenchmark(name.c_str(), dynamic_over_specialised, path, axis)
          ->UseManualTime();
    }
  }
  benchmark::RunSpecifiedBenchmarks();
}
