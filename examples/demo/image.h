// Pictures, as tensors of bytes of shape `[height, width, channels]`.
#pragma once

#include <braze/tensor.h>

#include <string>

namespace demo {

/// Decodes a PNG or a JPEG, with the one to four channels that it has. Throws if it cannot.
braze::Tensor read_image(const std::string& path);

/// `image` must be dense. Throws if the file cannot be written.
void write_png(const braze::Tensor& image, const std::string& path);

/// Colour bars, a grey ramp and rings.
braze::Tensor test_card();

}  // namespace demo
