#include "runtime/draft_file.h"

#include <random>

#include "runtime/fail.h"

namespace braze::runtime {

namespace fs = std::filesystem;

DraftFile::DraftFile(std::string path) : path_(std::move(path)) {
  // Renaming would replace a link or a device, so follow the one and refuse the other.
  std::error_code error;
  target_ = fs::weakly_canonical(path_, error);
  check(error);
  const fs::file_status old = fs::status(target_, error);
  if (fs::exists(old) && !fs::is_regular_file(old))
    fail("cannot write {}: it is not a regular file", quote(path_));
  // Containers that share a volume may share a process id too.
  std::random_device random;
  draft_ = target_.parent_path() / fmt::format(".braze-{:08x}{:08x}", random(), random());
  file_.open(draft_, std::ios::binary);
  check_stream();
  if (fs::exists(old)) fs::permissions(draft_, old.permissions(), error);
}

DraftFile::~DraftFile() {
  std::error_code ignored;
  fs::remove(draft_, ignored);
}

void DraftFile::write(std::string_view bytes) {
  file_ << bytes;
  check_stream();
}

void DraftFile::close() {
  if (file_.is_open()) file_.close();
  check_stream();
}

void DraftFile::commit() {
  close();
  std::error_code error;
  fs::rename(draft_, target_, error);
  check(error);
}

void DraftFile::check(std::error_code error) const {
  if (error) fail<RuntimeError>("cannot write {}: {}", quote(path_), error.message());
}

void DraftFile::check_stream() const {
  if (!file_) check({errno != 0 ? errno : EIO, std::generic_category()});
}

}  // namespace braze::runtime
