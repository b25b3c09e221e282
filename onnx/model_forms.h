// The forms in which ONNX saves a model: binary, JSON, protobuf's text format, and its own syntax.
#pragma once

#include <onnx/onnx_pb.h>

#include <cstddef>
#include <filesystem>
#include <span>

namespace braze::importer {

/// Reads a model in the form that the file's extension names, as Python's `onnx.load` does.
onnx::ModelProto read_model(const std::filesystem::path& path);

/// Parses a model in binary form.
onnx::ModelProto parse_model(std::span<const std::byte> contents);

}  // namespace braze::importer
