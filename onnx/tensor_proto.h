// Protobuf files, and the tensors in them.
#pragma once

#include <braze/tensor.h>
#include <onnx/onnx_pb.h>

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace braze::importer {

/// Where external data may lie. Absent if it is not allowed.
using Folder = std::optional<std::filesystem::path>;

/// The folder that holds `file`.
Folder folder_of(const std::filesystem::path& file);

/// Refuses a file that does not hold a `what`, such as "model".
void read_message(const std::filesystem::path& path, std::string_view what,
                  google::protobuf::MessageLite& message);

/// The name of a `TensorProto.DataType`, or its number if it is a recent one.
std::string type_name(std::int64_t code);

/// A dense tensor. Nothing is allocated until the data is known to fill the shape.
Tensor to_tensor(const onnx::TensorProto& proto, const Folder& folder);

}  // namespace braze::importer
