#include "examples/demo/image.h"

#include <fmt/core.h>
#include <stb/stb_image.h>
#include <stb/stb_image_write.h>

#include <cerrno>
#include <cmath>
#include <cstdio>
#include <fstream>
#include <stdexcept>
#include <system_error>

namespace demo {
namespace {

using namespace braze;

// stb counts bytes in an `int`, and its PNG writer needs room beyond the pixels.
constexpr std::int64_t max_bytes = std::int64_t{1} << 29;

}  // namespace

Tensor read_image(const std::string& path) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rb"),
                                                             std::fclose);
  if (!file) throw std::system_error(errno, std::generic_category(), "cannot read " + path);
  int width = 0;
  int height = 0;
  int channels = 0;
  const std::shared_ptr<void> pixels(stbi_load_from_file(file.get(), &width, &height, &channels, 0),
                                     stbi_image_free);
  if (!pixels) {
    const char* reason = stbi_failure_reason();
    throw std::runtime_error(fmt::format("cannot decode {} as a PNG or a JPEG: {}", path,
                                         reason != nullptr ? reason : "it is damaged"));
  }
  return {MutableView(pixels.get(), DType::u8, Layout::dense({height, width, channels})), pixels};
}

void write_png(const Tensor& image, const std::string& path) {
  const Shape& shape = image.shape();
  if (shape.elements() > max_bytes) {
    throw std::runtime_error(
        fmt::format("cannot write {}: the limit is {} bytes of pixels", path, max_bytes));
  }
  // Through a stream, because stb's own writer does not notice a full disk.
  const auto append = [](void* stream, void* bytes, int size) {
    static_cast<std::ofstream*>(stream)->write(static_cast<const char*>(bytes), size);
  };
  std::ofstream file(path, std::ios::binary);
  const bool encoded = file && stbi_write_png_to_func(append, &file, shape[1], shape[0], shape[2],
                                                      image.data(), 0) != 0;
  if (!encoded || !file.flush()) {
    throw std::system_error(errno, std::generic_category(), "cannot write " + path);
  }
}

Tensor test_card() {
  constexpr int height = 360;
  constexpr int width = 641;
  Tensor card(DType::u8, {height, width, 3});
  auto byte = card.values<std::uint8_t>().begin();
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) {
      const double radius = std::hypot(x - (width / 2), y - (height / 2));
      const int bar = 7 - (8 * x / width);
      for (const int bit : {2, 4, 1}) {
        double level = (bar & bit) != 0 ? 0.75 : 0.25;
        if (y > height * 4 / 5) level = static_cast<double>(x) / width;
        if (radius < 100) level = (1 + std::cos(radius * radius / 200)) / 2;
        *byte++ = static_cast<std::uint8_t>(255 * level);
      }
    }
  }
  return card;
}

}  // namespace demo
