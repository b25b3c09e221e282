// What lies on either side of a detector's network. One function takes a camera's frame to the
// network's input, and another finds the peaks of its heat maps.
//
//   example-detector [PNG_OR_JPEG]
#include <braze/braze.h>

#include <algorithm>
#include <array>

#include "check.h"
#include "demo/image.h"

using namespace braze;

namespace {

constexpr std::int64_t side = 320;
constexpr std::int64_t heat_stride = 4;
constexpr int border_grey = 114;
constexpr std::array<float, 3> channel_means = {123.7F, 116.3F, 103.5F};
constexpr std::array<float, 3> channel_deviations = {58.4F, 57.1F, 57.4F};

// As a camera's driver gives it: BGR bytes, with each row starting at a multiple of 256.
struct Frame {
  explicit Frame(const Tensor& picture)
      : height(picture.shape()[0]),
        width(picture.shape()[1]),
        pitch(((width * 3) + 255) / 256 * 256),
        bytes(height * pitch) {
    const std::int64_t channels = picture.shape()[2];
    const std::uint8_t* pixel = picture.values<std::uint8_t>().data();
    for (std::int64_t y = 0; y < height; ++y) {
      for (std::int64_t x = 0; x < width; ++x, pixel += channels) {
        for (int c = 0; c < 3; ++c)
          bytes[(y * pitch) + (x * 3) + 2 - c] = pixel[channels < 3 ? 0 : c];
      }
    }
  }

  View view() const { return {bytes, Layout::strided({height, width, 3}, {pitch, 3, 1})}; }

  std::int64_t height;
  std::int64_t width;
  std::int64_t pitch;
  std::vector<std::uint8_t> bytes;
};

// Where a picture lands when it is scaled to fit the network's square.
struct Letterbox {
  explicit Letterbox(const Shape& picture)
      : scale(static_cast<double>(side) / std::max(picture[0], picture[1])),
        height(std::max(std::lround(picture[0] * scale), 1L)),
        width(std::max(std::lround(picture[1] * scale), 1L)) {}

  double scale;
  std::int64_t height;
  std::int64_t width;
  std::int64_t top = (side - height) / 2;
  std::int64_t left = (side - width) / 2;
};

// Shapes are known while a function is traced, so ordinary C++ works out the geometry.
Expr to_network_input(const Expr& frame) {
  const Letterbox box(frame.shape());
  const Expr scaled =
      resize(cast(frame, DType::f32), {box.height, box.width, 3}, {.mode = Interpolation::linear});
  const Expr square =
      pad(scaled, {box.top, box.left, 0},
          {side - box.height - box.top, side - box.width - box.left, 0}, {.value = border_grey});
  const Expr planes = permute(flip(square, 2), {2, 0, 1});
  Graph graph = frame.graph();
  return (planes - graph.constant(View(channel_means, {3, 1, 1}))) /
         graph.constant(View(channel_deviations, {3, 1, 1}));
}

// The score of each cell that is the greatest of its neighbours, and 0 elsewhere.
Expr peak_scores(const Expr& logits, const Expr& threshold) {
  const Expr neighbourhood = max_pool(logits, {.kernel = {3, 3}, .padding = {1, 1}});
  const Expr score = sigmoid(logits);
  return where(logits == neighbourhood && score > threshold, score, 0);
}

// One element of the network's input, worked out the long way.
double expected_input(const Frame& frame, int channel, std::int64_t row, std::int64_t column) {
  const View pixels = frame.view();
  const Letterbox box(pixels.shape());
  row -= box.top;
  column -= box.left;
  double value = border_grey;
  if (row >= 0 && row < box.height && column >= 0 && column < box.width) {
    const auto source = [](double i, double from, double to) {
      return std::clamp(((i + 0.5) * from / to) - 0.5, 0.0, from - 1);
    };
    const double y = source(row, frame.height, box.height);
    const double x = source(column, frame.width, box.width);
    const auto at = [&](double i, double j) {
      return pixels.at({std::lround(i), std::lround(j), 2 - channel}).as<double>();
    };
    const auto along = [&](double i) {
      return std::lerp(at(i, std::floor(x)), at(i, std::ceil(x)), x - std::floor(x));
    };
    value = std::lerp(along(std::floor(y)), along(std::ceil(y)), y - std::floor(y));
  }
  return (value - channel_means[channel]) / channel_deviations[channel];
}

struct Peak {
  std::int64_t label;
  std::int64_t row;
  std::int64_t column;
  float logit;
};

// Stands in for the network: a heat map for each of two classes, with a bump for each object.
Tensor heat_maps(const std::vector<Peak>& objects) {
  constexpr std::int64_t cells = side / heat_stride;
  Tensor logits(DType::f32, {2, cells, cells});
  const std::span<float> values = logits.values<float>();
  std::ranges::fill(values, -9.0F);
  for (const Peak& object : objects) {
    for (std::int64_t i = 0; i < cells * cells; ++i) {
      const double distance = std::hypot((i / cells) - object.row, (i % cells) - object.column);
      float& cell = values[(object.label * cells * cells) + i];
      cell = std::max<float>(cell, object.logit - (distance / 2));
    }
  }
  return logits;
}

void preprocess(const Frame& frame) {
  const Function prepare = jit(to_network_input);
  std::vector<float> network_input(3 * side * side);
  const MutableView planes(network_input, {3, side, side});
  prepare.run({frame.view()}, {planes});

  std::cout << frame.view().layout() << " to " << planes.shape() << '\n';
  check(prepare.kernel_count({frame.view()}), 1);
  for (std::int64_t i = 0; i < 3 * side * side; i += 97) {
    check(network_input[i], expected_input(frame, i / (side * side), i / side % side, i % side),
          1e-4);
  }
}

void postprocess(const Letterbox& box) {
  const Tensor logits = heat_maps({{0, 40, 22, 3}, {1, 36, 61, 1.5}, {1, 45, 10, -2}});
  const Function find_peaks = jit(peak_scores);
  const Tensor scores = find_peaks(logits, 0.3);
  check(find_peaks.kernel_count({logits, 0.3}), 1);

  const std::int64_t cells = scores.shape()[1];
  const std::span<const float> values = scores.values<float>();
  for (std::int64_t i = 0; i < std::ssize(values); ++i) {
    if (values[i] == 0) continue;
    const auto in_frame = [&](std::int64_t cell, std::int64_t border) {
      return std::lround((((cell + 0.5) * heat_stride) - border) / box.scale);
    };
    std::cout << "class " << i / (cells * cells) << " at x " << in_frame(i % cells, box.left)
              << ", y " << in_frame(i / cells % cells, box.top) << ": " << values[i] << '\n';
  }
  // The third object is below the threshold.
  check(std::ssize(values) - std::ranges::count(values, 0.0F), 2);
  check(scores.at({0, 40, 22}).as<double>(), 1 / (1 + std::exp(-3.0)), 1e-6);
  check(scores.at({1, 36, 61}).as<double>(), 1 / (1 + std::exp(-1.5)), 1e-6);
}

}  // namespace

int main(int argc, char** argv) try {
  const Frame frame(argc > 1 ? demo::read_image(argv[1]) : demo::test_card());
  preprocess(frame);
  postprocess(Letterbox(frame.view().shape()));
} catch (const std::exception& error) {
  std::cerr << "example-detector: " << error.what() << '\n';
  return 1;
}
