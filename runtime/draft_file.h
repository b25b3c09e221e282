#pragma once

#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>

namespace braze::runtime {

/// A file that takes its name only once it is whole. A failure spares the file that had the name,
/// and so does success, for a process that has that file open or mapped.
class DraftFile {
 public:
  explicit DraftFile(std::string path);
  DraftFile(const DraftFile&) = delete;
  DraftFile& operator=(const DraftFile&) = delete;
  ~DraftFile();

  void write(std::string_view bytes);
  /// Ends the writing. Drafts that belong together are all closed before any is committed.
  void close();
  void commit();

 private:
  void check(std::error_code error) const;
  void check_stream() const;

  std::string path_;
  std::filesystem::path target_;
  std::filesystem::path draft_;
  std::ofstream file_;
};

}  // namespace braze::runtime
