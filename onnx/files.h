// Opening the files of a model, and finding those that it refers to.
#pragma once

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <memory>
#include <string>

namespace braze::importer {

struct OpenFile {
  std::ifstream stream;
  std::uintmax_t size = 0;
};

/// Refuses a file that cannot be read, or that is only a Git LFS pointer.
OpenFile open_file(const std::filesystem::path& path);
/// Opens a file that holds one protobuf message. Also refuses one that is empty or over 2 GiB.
OpenFile open_message(const std::filesystem::path& path);

/// Maps `length` bytes of a file, from `offset` on, as read-only memory. The file must hold them.
/// The mapping lasts as long as any copy of the pointer.
std::shared_ptr<void> map_file(const std::filesystem::path& path, std::uint64_t offset,
                               std::uint64_t length);

/// The real path of the file that `model` calls `location`. Refuses one that, once links are
/// followed, is neither under the model's folder nor under the folder of the model's real path.
std::filesystem::path find_external_data(const std::filesystem::path& model,
                                         const std::string& location);

}  // namespace braze::importer
