// The tensors in ONNX files.
#pragma once

#include <braze/tensor.h>
#include <onnx/onnx_pb.h>

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

namespace braze::importer {

/// The file that a tensor was read from. Without one, the tensor can have no external data.
using Origin = std::optional<std::filesystem::path>;

/// The name of a `TensorProto.DataType`, or its number if it is a recent one.
std::string type_name(std::int64_t code);

/// A dense tensor. Nothing is allocated until the data is known to fill the shape.
Tensor to_tensor(const onnx::TensorProto& proto, const Origin& origin);

}  // namespace braze::importer
