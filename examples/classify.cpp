// usage: example-classify MODEL.onnx PHOTOGRAPH [LABELS.txt]
//
// Prints the five likeliest classes of a photograph. The model is one of ImageNet's: it takes
// [1, 3, 224, 224] and gives logits. Resizing, normalising, the network and the softmax are one
// function. The file of labels has a line for each class.
#include <braze/braze.h>
#include <braze/onnx.h>
#include <fmt/core.h>

#include <algorithm>
#include <fstream>
#include <numeric>

#include "examples/demo/image.h"

using namespace braze;

namespace {

constexpr std::int64_t side = 224;

/// From `[height, width, channels]` in bytes: the central square, as normalised planes.
Expr prepare(const Expr& pixels) {
  static const std::vector<float> means = {0.485F, 0.456F, 0.406F};
  static const std::vector<float> deviations = {0.229F, 0.224F, 0.225F};
  const Shape shape = pixels.shape();
  const std::int64_t length = std::min(shape[0], shape[1]);
  // One or two channels are grey, and a second or a fourth is opacity.
  Expr square = broadcast(slice(pixels, 2, 0, shape[2] < 3 ? 1 : 3), {shape[0], shape[1], 3});
  for (const int axis : {0, 1})
    square = slice(square, axis, (shape[axis] - length) / 2, (shape[axis] + length) / 2);

  Graph graph = pixels.graph();
  const Expr small =
      resize(cast(square, DType::f32) / 255, {side, side, 3}, {.mode = Interpolation::linear});
  const Expr normal =
      (small - graph.constant(View(means, {3}))) / graph.constant(View(deviations, {3}));
  return unsqueeze(permute(normal, {2, 0, 1}), {0});
}

std::vector<std::string> read_lines(const std::string& path) {
  std::ifstream file(path);
  if (!file) throw std::runtime_error("cannot read " + path);
  std::vector<std::string> lines;
  for (std::string line; std::getline(file, line);) lines.push_back(line);
  return lines;
}

}  // namespace

int main(int count, char** words) try {
  if (count < 3 || count > 4) {
    fmt::print(stderr, "usage: example-classify MODEL.onnx PHOTOGRAPH [LABELS.txt]\n");
    return 2;
  }
  const std::vector<std::string> labels =
      count == 4 ? read_lines(words[3]) : std::vector<std::string>();
  const OnnxModel net = OnnxModel::load(words[1]);
  const Function classify = jit([&](const Expr& pixels) {
    return cast(softmax(flatten(net.apply({prepare(pixels)}).at(0))), DType::f32);
  });
  Tensor result = classify(demo::read_image(words[2]));

  const std::span<const float> chances = result.values<float>();
  std::vector<std::size_t> classes(chances.size());
  std::iota(classes.begin(), classes.end(), 0);
  std::ranges::sort(classes, {}, [&](std::size_t i) { return std::pair(-chances[i], i); });
  classes.resize(std::min<std::size_t>(classes.size(), 5));
  for (const std::size_t i : classes)
    fmt::print("{:5.1f}%  {}\n", 100 * chances[i],
               i < labels.size() ? labels[i] : fmt::format("class {}", i));
} catch (const std::exception& error) {
  fmt::print(stderr, "example-classify: {}\n", error.what());
  return 1;
}
