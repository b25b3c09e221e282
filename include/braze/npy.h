// NumPy's file format for one array.
#pragma once

#include <braze/tensor.h>

#include <string>

namespace braze {

/// Reads versions 1 to 3, in either byte order and either axis order, into a dense tensor. `<V2` is
/// read as `bf16`. Throws for anything else, naming the file, and before any large allocation.
BRAZE_API Tensor load_npy(const std::string& path);
/// As `load_npy`, from a file's contents in memory.
BRAZE_API Tensor parse_npy(std::span<const std::byte> contents);

/// Writes a view on the CPU, in any layout. The file appears whole or not at all.
BRAZE_API void save_npy(const std::string& path, const View& view);

}  // namespace braze
