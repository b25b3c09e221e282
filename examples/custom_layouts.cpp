// Layouts of your own. A map from the result's coordinates to the source's becomes index arithmetic
// inside the kernel that uses it, so nothing is copied on the way.
#include <braze/braze.h>

#include <numeric>

#include "check.h"

using namespace braze;

namespace {

constexpr int height = 6;
constexpr int width = 8;

// The image below holds each pixel's own position, so a result shows where it was read.
int pixel(int y, int x) { return y >= 0 && y < height && x >= 0 && x < width ? y * width + x : -1; }

// A row for each pixel, holding the 3x3 patch around it. Reads outside the image give -1.
void im2col(const View& image) {
  const Function patches = jit([](const Expr& x) {
    const auto source = [](const Index& row, const Index& tap) {
      return Indices{row / width + tap / 3 - 1, row % width + tap % 3 - 1};
    };
    return reindex(x, {height * width, 9}, source, -1);
  });
  const Tensor columns = patches(image);
  for (int row = 0; row < height * width; ++row) {
    for (int tap = 0; tap < 9; ++tap) {
      check(columns.at({row, tap}).as<int>(),
            pixel(row / width + tap / 3 - 1, row % width + tap % 3 - 1));
    }
  }
}

// Swin's shifted windows: roll the image by one, then cut it into 2x2 windows. Maps stack on maps.
void shifted_windows(const View& image) {
  const Function partition = jit([](const Expr& x) {
    const Expr rolled = reindex(x, x.shape(), [](const Index& row, const Index& column) {
      return Indices{(row + 1) % height, (column + 1) % width};
    });
    return reindex(rolled, {height / 2, width / 2, 2, 2},
                   [](const Indices& at) { return Indices{2 * at[0] + at[2], 2 * at[1] + at[3]}; });
  });
  const Tensor windows = partition(image);
  std::cout << "The last window wraps around: " << windows.view().select(0, -1).select(0, -1)
            << '\n';
  check(windows.at({0, 0, 0, 0}).as<int>(), pixel(1, 1));
  check(windows.at({2, 3, 0, 1}).as<int>(), pixel(5, 0));
  check(windows.at({2, 3, 1, 1}).as<int>(), pixel(0, 0));
  check(partition.kernel_count({image}), 1);
}

// A sensor's RGGB mosaic as four planes, less its black level, stored with the channels last.
void bayer_split(const View& image) {
  const Function planes = jit([](const Expr& mosaic, const Expr& black) {
    const auto source = [](const Index& colour, const Index& y, const Index& x) {
      return Indices{2 * y + colour / 2, 2 * x + colour % 2};
    };
    return reindex(mosaic, {4, height / 2, width / 2}, source) - black;
  });
  Tensor split(DType::i32, Layout::ordered({4, height / 2, width / 2}, {1, 2, 0}));
  planes.run({image, 3}, {split});
  for (int colour = 0; colour < 4; ++colour) {
    check(split.at({colour, 1, 2}).as<int>(), pixel(2 + colour / 2, 4 + colour % 2) - 3);
  }
  check(planes.kernel_count({image, 3}, {split}), 1);
}

// Repacking is a graph whose result has another layout. Tiles need not divide the shape.
void repack_into_tiles(const View& image) {
  Tensor tiles(DType::i32, Layout::tiled({height, width}, {4, 4}));
  jit([](const Expr& x) { return x; }).run({image}, {tiles});
  const int* second_tile = static_cast<const int*>(tiles.data()) + 16;
  check(second_tile[0], pixel(0, 4));
  check(second_tile[4], pixel(1, 4));
}

}  // namespace

int main() {
  std::vector<int> pixels(height * width);
  std::iota(pixels.begin(), pixels.end(), 0);
  const View image(pixels, {height, width});
  im2col(image);
  shifted_windows(image);
  bayer_split(image);
  repack_into_tiles(image);
}
