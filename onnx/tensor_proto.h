// The tensors in ONNX files.
#pragma once

#include <braze/tensor.h>
#include <onnx/onnx_pb.h>

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

namespace braze::importer {

/// Where a tensor's external data is found, and how it is read.
struct Origin {
  /// The file that holds the tensor's message. Without one, external data is refused.
  std::optional<std::filesystem::path> file = {};
  bool map_external_data = false;
};

/// The name of a `TensorProto.DataType`, or its number if it is a recent one.
std::string type_name(std::int64_t code);

/// Makes a tensor of 4-bit integers one of the bytes that hold them, and returns the shape that it
/// had.
Shape as_packed_bytes(onnx::TensorProto& proto);

/// Converts `proto` to a dense tensor, which is read-only if it is mapped. Nothing is allocated
/// until the data is known to fill the shape.
Tensor to_tensor(const onnx::TensorProto& proto, const Origin& origin);
/// The same, but a large tensor takes the memory of the raw data away from `proto`.
Tensor take_tensor(onnx::TensorProto& proto, const Origin& origin);

}  // namespace braze::importer
