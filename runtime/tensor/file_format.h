// Recognises the kinds of file that people mistake for each other, for the readers' errors.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace braze::runtime {

enum class FileFormat : std::uint8_t { npy, safetensors, zip, pickle, lfs_pointer, unknown };

inline constexpr std::string_view npy_magic = "\x93NUMPY";
/// How much of a file `guess_format` needs.
inline constexpr std::size_t bytes_to_guess_format = 32;

/// Guesses a file's format from its first bytes.
inline FileFormat guess_format(std::string_view head) {
  using namespace std::string_view_literals;
  if (head.starts_with(npy_magic)) return FileFormat::npy;
  // Safetensors starts with a 64-bit length, whose low bytes may look like another format's magic.
  if (head.size() > 8 && head.substr(4, 5) == "\0\0\0\0{"sv) return FileFormat::safetensors;
  if (head.starts_with("PK")) return FileFormat::zip;
  if (head.starts_with('\x80')) return FileFormat::pickle;
  if (head.starts_with("version https://git-lfs")) return FileFormat::lfs_pointer;
  return FileFormat::unknown;
}

}  // namespace braze::runtime
