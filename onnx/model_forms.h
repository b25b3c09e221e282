// The forms in which ONNX saves a model: binary, JSON, protobuf's text format, and its own syntax.
#pragma once

#include <onnx/onnx_pb.h>

#include <cstddef>
#include <filesystem>
#include <span>

namespace braze::importer {

/// The ending of the file's name says which form it has, as it does for Python's `onnx.load`.
onnx::ModelProto read_model(const std::filesystem::path& path);

/// Takes the binary form only.
onnx::ModelProto parse_model(std::span<const std::byte> contents);

}  // namespace braze::importer
