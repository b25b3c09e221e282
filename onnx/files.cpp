#include "files.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <new>
#include <system_error>
#include <utility>

#include "errors.h"

namespace braze::importer {
namespace {

namespace fs = std::filesystem;

fs::path real_path(const fs::path& path) {
  std::error_code error;
  fs::path real = fs::canonical(path, error);
  if (error) refuse("cannot be read: {}", error.message());
  return real;
}

bool is_under(const fs::path& folder, const fs::path& path) {
  return std::ranges::mismatch(folder, path).in1 == folder.end();
}

}  // namespace

OpenFile open_file(const fs::path& path) {
  std::error_code error;
  const std::uintmax_t size = fs::file_size(path, error);
  if (error) refuse("cannot be read: {}", error.message());
  std::ifstream stream(path, std::ios::binary);
  if (!stream) refuse("cannot be read: {}", std::generic_category().message(errno));

  constexpr std::string_view lfs_start = "version https://git-lfs.";
  std::string start(lfs_start.size(), '\0');
  stream.read(start.data(), std::ssize(start));
  if (start == lfs_start) refuse("is a Git LFS pointer; `git lfs pull` fetches the real file");
  stream.clear();
  stream.seekg(0);
  return {.stream = std::move(stream), .size = size};
}

OpenFile open_message(const fs::path& path) {
  OpenFile file = open_file(path);
  if (file.size == 0) refuse("is empty");
  if (file.size > INT_MAX) refuse("has {} bytes; the limit of an ONNX file is 2 GiB", file.size);
  return file;
}

std::shared_ptr<void> map_file(const fs::path& path, std::uint64_t offset, std::uint64_t length) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) refuse("cannot be read: {}", std::generic_category().message(errno));
  // A mapping starts at the start of a page.
  const std::uint64_t skipped = offset % getpagesize();
  void* const pages = mmap(nullptr, skipped + length, PROT_READ, MAP_PRIVATE, file,
                           static_cast<off_t>(offset - skipped));
  const int error = errno;
  close(file);
  if (pages == MAP_FAILED) {
    if (error == ENOMEM) throw std::bad_alloc();
    refuse("cannot be mapped: {}", std::generic_category().message(error));
  }
  return {static_cast<std::byte*>(pages) + skipped,
          [pages, bytes = skipped + length](void* /*data*/) { munmap(pages, bytes); }};
}

// The two folders differ if the model is a link. In Hugging Face's cache, the model and its data
// are links that lie side by side, and both lead into one folder of blobs.
fs::path find_external_data(const fs::path& model, const std::string& location) {
  if (location.empty() || location.find('\0') != std::string::npos) refuse("is not a file name");
  const fs::path named_folder = real_path(model.has_parent_path() ? model.parent_path() : ".");
  const fs::path real_folder = real_path(model).parent_path();
  std::error_code ignored;
  const bool is_beside_name = fs::exists(fs::symlink_status(named_folder / location, ignored));
  fs::path path = real_path((is_beside_name ? named_folder : real_folder) / location);
  if (!is_under(named_folder, path) && !is_under(real_folder, path))
    refuse("lies outside the model's folder");
  return path;
}

}  // namespace braze::importer
