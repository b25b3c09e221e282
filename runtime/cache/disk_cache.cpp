#include "runtime/cache/disk_cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <system_error>
#include <vector>

#include "runtime/fail.h"

namespace braze::runtime {
namespace {

/// An entry is named by its key in hexadecimal and this. A draft has a dot and a number more.
constexpr std::string_view ending = ".braze-kernel";
constexpr std::size_t key_digits = 32;

struct Header {
  static Header of(const Digest& key, std::string_view bytes) {
    return {.key = key, .checksum = digest_of(bytes)};
  }

  std::array<char, 12> magic = {"braze-cache"};
  std::uint32_t format_version = 1;
  Digest key;
  Digest checksum;
};

std::string name_of(const Digest& key) { return to_hex(key) + std::string(ending); }

bool is_own_name(std::string_view name) {
  if (name.find_first_not_of("0123456789abcdef") != key_digits) return false;
  name.remove_prefix(key_digits);
  return name.starts_with(ending) &&
         name.find_first_not_of(".0123456789", ending.size()) == std::string_view::npos;
}

std::string last_error() { return std::generic_category().message(errno); }

/// An open file or folder. All checks are made on it and not on its path, which could be swapped.
class File {
 public:
  File(int folder, const std::string& name, int flags)
      : descriptor_(openat(folder, name.c_str(), flags | O_CLOEXEC, S_IRUSR | S_IWUSR)) {
    if (is_open()) fstat(descriptor_, &status_);
  }
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File() {
    if (is_open()) close(descriptor_);
  }

  operator int() const { return descriptor_; }
  bool is_open() const { return descriptor_ >= 0; }
  bool is_regular() const { return S_ISREG(status_.st_mode); }
  std::uint64_t size() const { return status_.st_size; }
  /// Root is trusted, so that an image can come with a cache.
  bool is_trusted() const {
    return is_open() && (status_.st_uid == geteuid() || status_.st_uid == 0) &&
           (status_.st_mode & (S_IWGRP | S_IWOTH)) == 0;
  }

 private:
  int descriptor_;
  struct stat status_ = {};
};

File open_folder(const std::string& path) { return {AT_FDCWD, path, O_RDONLY | O_DIRECTORY}; }

void make_private_folders(const std::string& path) {
  for (std::size_t end = 0; end != std::string::npos;) {
    end = path.find('/', end + 1);
    mkdir(path.substr(0, end).c_str(), S_IRWXU);
  }
}

struct Listed {
  std::string name;
  std::uint64_t bytes;
  std::pair<std::int64_t, std::int64_t> last_use;
};

/// Entries and drafts, the most recently used first.
std::vector<Listed> own_files(const File& folder) {
  std::vector<Listed> files;
  const std::unique_ptr<DIR, int (*)(DIR*)> stream(fdopendir(fcntl(folder, F_DUPFD_CLOEXEC, 0)),
                                                   closedir);
  while (const dirent* entry = stream ? readdir(stream.get()) : nullptr) {
    struct stat status = {};
    if (!is_own_name(entry->d_name) ||
        fstatat(folder, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0 ||
        !S_ISREG(status.st_mode))
      continue;
    files.push_back({.name = entry->d_name,
                     .bytes = static_cast<std::uint64_t>(status.st_size),
                     .last_use = {status.st_mtim.tv_sec, status.st_mtim.tv_nsec}});
  }
  std::ranges::sort(files, std::greater(), &Listed::last_use);
  return files;
}

/// Listing a full folder takes as long as a compilation, so not every write does it. Keys are
/// random, and so serve as dice: a write trims with a chance of 128 times its share of the limits.
/// The eighth that a trim leaves free is then used up before the next with a chance of e^-16.
bool should_trim(const Digest& key, std::uint64_t bytes, const KernelCacheOptions& limits) {
  const std::uint64_t entries_like_it = std::min(limits.disk_entries, limits.disk_bytes / bytes);
  return key[1] % entries_like_it < 128;
}

void trim(const File& folder, const KernelCacheOptions& limits) {
  const auto seven_eighths = [](std::uint64_t limit) { return limit - (limit / 8); };
  DiskCacheUsage newer;
  for (const Listed& file : own_files(folder)) {
    newer.bytes += file.bytes;
    if (++newer.entries > seven_eighths(limits.disk_entries) ||
        newer.bytes > seven_eighths(limits.disk_bytes))
      unlinkat(folder, file.name.c_str(), 0);
  }
}

/// Writing past this would raise a signal that kills the user's process.
std::uint64_t largest_file_allowed() {
  rlimit limit = {};
  getrlimit(RLIMIT_FSIZE, &limit);
  return limit.rlim_cur;
}

/// Calls `visit` with the folder and the name of each of braze's files, and adds them up.
DiskCacheUsage survey(const std::string& path, const auto& visit) {
  const File folder = open_folder(path);
  if (!folder.is_open() && errno == ENOENT) return {};
  if (!folder.is_open())
    fail<RuntimeError>("the cache folder {} cannot be read: {}", quote(path), last_error());
  if (!folder.is_trusted()) {
    fail<RuntimeError>(
        "the cache folder {} is not used, since other users can write to it; expected one that "
        "you own, with mode 700",
        quote(path));
  }
  DiskCacheUsage usage;
  for (const Listed& file : own_files(folder)) {
    visit(folder, file.name);
    ++usage.entries;
    usage.bytes += file.bytes;
  }
  return usage;
}

}  // namespace

std::optional<std::string> DiskCache::read(const Digest& key) const {
  const File folder = open_folder(options_.folder);
  if (!folder.is_trusted()) return std::nullopt;
  // Opening a pipe would otherwise wait.
  const File file(folder, name_of(key), O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
  if (!file.is_trusted() || !file.is_regular() || file.size() < sizeof(Header) ||
      file.size() > options_.disk_bytes)
    return std::nullopt;

  std::string contents(file.size(), '\0');
  if (::read(file, contents.data(), contents.size()) != std::ssize(contents)) return std::nullopt;
  std::string bytes = contents.substr(sizeof(Header));
  const Header expected = Header::of(key, bytes);
  if (std::memcmp(contents.data(), &expected, sizeof expected) != 0) return std::nullopt;
  futimens(file, nullptr);
  return bytes;
}

void DiskCache::remove(const Digest& key) const {
  const File folder = open_folder(options_.folder);
  if (folder.is_trusted()) unlinkat(folder, name_of(key).c_str(), 0);
}

void DiskCache::write(const Digest& key, std::string_view bytes) const {
  const std::uint64_t size = sizeof(Header) + bytes.size();
  if (options_.folder.empty() || options_.disk_entries == 0 ||
      size > std::min(options_.disk_bytes, largest_file_allowed()))
    return;
  make_private_folders(options_.folder);
  const File folder = open_folder(options_.folder);
  if (!folder.is_trusted()) return;

  const Header header = Header::of(key, bytes);
  const std::string contents =
      std::string(reinterpret_cast<const char*>(&header), sizeof header).append(bytes);
  const std::string name = name_of(key);
  const std::string draft = fmt::format(
      "{}.{}{}", name, gettid(), std::chrono::system_clock::now().time_since_epoch().count());
  const File file(folder, draft, O_WRONLY | O_CREAT | O_EXCL);
  if (!file.is_open()) return;
  // There is no fsync: the checksum finds what a power cut leaves.
  if (::write(file, contents.data(), contents.size()) != std::ssize(contents) ||
      renameat(folder, draft.c_str(), folder, name.c_str()) != 0)
    unlinkat(folder, draft.c_str(), 0);
  if (should_trim(key, size, options_)) trim(folder, options_);
}

DiskCacheUsage DiskCache::usage() const {
  return survey(options_.folder, [](const File& /*folder*/, const std::string& /*name*/) {});
}

DiskCacheUsage DiskCache::clear() const {
  return survey(options_.folder, [&](const File& folder, const std::string& name) {
    if (unlinkat(folder, name.c_str(), 0) == 0 || errno == ENOENT) return;
    const std::string cause = last_error();
    fail<RuntimeError>("cannot remove {}: {}", quote(options_.folder + '/' + name), cause);
  });
}

}  // namespace braze::runtime
