// A file has the length of a JSON header in eight bytes, that header, and then the tensors' bytes.

#include <braze/safetensors.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>

#include "runtime/fail.h"
#include "runtime/tensor/file_format.h"

namespace braze {
namespace {

using Json = nlohmann::json;

/// The format's own limit.
constexpr std::uint64_t longest_header = 100'000'000;

DType dtype_named(const std::string& name) {
  using enum DType;
  const std::map<std::string, DType> types = {
      {"F16", f16}, {"BF16", bf16}, {"F32", f32},     {"F64", f64}, {"I8", i8},
      {"I16", i16}, {"I32", i32},   {"I64", i64},     {"U8", u8},   {"U16", u16},
      {"U32", u32}, {"U64", u64},   {"BOOL", boolean}};
  const auto found = types.find(name);
  if (found == types.end()) fail("braze lacks the element type {}", quote(name));
  return found->second;
}

std::vector<std::uint64_t> counts_in(const Json& list) {
  if (!list.is_array() || !std::ranges::all_of(list, &Json::is_number_unsigned))
    fail("its shape and its offsets must be lists of counts");
  return list.get<std::vector<std::uint64_t>>();
}

class Reader {
 public:
  explicit Reader(const std::string& path) : file_(path, std::ios::binary) {
    std::error_code error;
    size_ = std::filesystem::file_size(path, error);
    if (error == std::errc::not_supported) fail("it is not a regular file");
    if (error || !file_)
      fail("{}", (error ? error : std::error_code(errno, std::generic_category())).message());
  }

  std::map<std::string, Tensor> read_all() {
    std::map<std::string, Tensor> tensors;
    const Json header = read_header();
    for (const auto& [name, entry] : header.items()) {
      if (name == "__metadata__") continue;
      try {
        tensors.emplace(name, read_tensor(entry));
      } catch (const UsageError& error) {
        fail("tensor {}: {}", quote(name), error.what());
      }
    }
    return tensors;
  }

 private:
  void read(void* target, std::uint64_t offset, std::uint64_t bytes) {
    file_.seekg(static_cast<std::streamoff>(offset));
    if (!file_.read(static_cast<char*>(target), static_cast<std::streamsize>(bytes)))
      fail("it is truncated");
  }

  /// Says what the file is instead, if that can be told, since its header's length is impossible.
  [[noreturn]] void refuse_header(std::uint64_t length) {
    using enum runtime::FileFormat;
    std::string head(std::min<std::uint64_t>(size_, runtime::bytes_to_guess_format), '\0');
    read(head.data(), 0, head.size());
    switch (runtime::guess_format(head)) {
    case npy: fail("it is an .npy file; read it with load_npy");
    case zip:
    case pickle:
      fail(
          "it is a zip archive or a Python pickle, as torch.save writes; convert it to "
          "safetensors");
    case lfs_pointer: fail("it is a Git LFS pointer; `git lfs pull` fetches the real file");
    default:
      fail("it is truncated, or is not safetensors: its header would have {} bytes, of {}", length,
           size_);
    }
  }

  Json read_header() {
    if (size_ == 0) fail("the file is empty");
    std::uint64_t length = 0;
    read(&length, 0, sizeof length);
    if (length > longest_header || length > size_ - sizeof length) refuse_header(length);
    std::string text(length, '\0');
    read(text.data(), sizeof length, length);
    data_ = sizeof length + length;
    unclaimed_ = size_ - data_;
    Json header = Json::parse(text, nullptr, /*allow_exceptions=*/false);
    if (!header.is_object()) fail("its header is not a JSON object");
    return header;
  }

  Tensor read_tensor(const Json& entry) {
    if (!entry.contains("shape") || !entry.contains("data_offsets") || !entry.contains("dtype") ||
        !entry["dtype"].is_string())
      fail("it needs a dtype, a shape and data_offsets");
    const DType dtype = dtype_named(entry["dtype"].get<std::string>());
    const Shape shape(counts_in(entry["shape"]));
    const std::vector<std::uint64_t> offsets = counts_in(entry["data_offsets"]);
    const std::uint64_t bytes = shape.elements() * size_of(dtype);
    if (offsets.size() != 2 || offsets[0] > offsets[1] || offsets[1] - offsets[0] != bytes)
      fail("its offsets do not span the {} bytes of {} {}", bytes, dtype, shape);
    if (offsets[1] > size_ - data_)
      fail("the file is truncated: it has {} bytes of data, of {}", size_ - data_, offsets[1]);
    if (bytes > unclaimed_) fail("it overlaps other tensors");
    unclaimed_ -= bytes;
    Tensor tensor = Tensor::uninitialized(dtype, Layout::dense(shape));
    read(tensor.data(), data_ + offsets[0], bytes);
    // The copy turns every true byte into the 1 that C++ requires of a bool.
    return dtype == DType::boolean ? Tensor::copy_of(tensor) : tensor;
  }

  std::ifstream file_;
  std::uint64_t size_ = 0;
  /// Where the tensors' bytes start, and how many no tensor has taken yet.
  std::uint64_t data_ = 0;
  std::uint64_t unclaimed_ = 0;
};

}  // namespace

std::map<std::string, Tensor> load_safetensors(const std::string& path) {
  try {
    return Reader(path).read_all();
  } catch (const UsageError& error) {
    fail("cannot read {}: {}", quote(path), error.what());
  }
}

}  // namespace braze
