// Opening the files of a model, and finding those that it refers to.
#pragma once

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <string>

namespace braze::importer {

struct OpenFile {
  std::ifstream stream;
  std::uintmax_t size = 0;
};

/// Refuses a file that cannot be read, or that is only a Git LFS pointer.
OpenFile open_file(const std::filesystem::path& path);
/// The same for a file that holds one message, which is neither empty nor too large for protobuf.
OpenFile open_message(const std::filesystem::path& path);

/// The real path of the file that `model` calls `location`. Refuses one that, once links are
/// followed, is neither under the model's folder nor under the folder of the model's real path.
std::filesystem::path find_external_data(const std::filesystem::path& model,
                                         const std::string& location);

}  // namespace braze::importer
