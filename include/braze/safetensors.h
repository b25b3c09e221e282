#pragma once

#include <braze/tensor.h>

#include <map>
#include <string>

namespace braze {

/// Reads every tensor of a `.safetensors` file, by its name. Throws a `UsageError` that names the
/// cause if the file is malformed, or holds a type that braze lacks.
BRAZE_API std::map<std::string, Tensor> load_safetensors(const std::string& path);

}  // namespace braze
