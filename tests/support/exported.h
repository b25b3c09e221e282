// Links an export into driver.c with a plain C compiler, and runs that. Code for AArch64 gets
// Debian's cross compiler, and runs under qemu-user.
#pragma once

#include <braze/aot.h>
#include <braze/error.h>

#include "tests/runtime/scratch_folder.h"

namespace braze::test {

struct Printed {
  int status = 0;
  /// Standard output and standard error.
  std::string text;
};
Printed run_in(const std::string& folder, const std::string& command);
using testing::contents_of;

/// A call that did not return `BRAZE_OK`. The message has the status and its cause.
class BadStatus : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

class Exported {
 public:
  /// The name and the folder of `options` are ignored.
  Exported(const Function& function, const std::vector<Prototype>& arguments,
           ExportOptions options = {});
  explicit Exported(const Graph& graph, ExportOptions options = {},
                    const CompileOptions& compile_options = {});

  struct Call {
    std::vector<std::int64_t> lengths = {};
    int threads = 1;
    /// The CPU that qemu is to be. By default, x86-64 code runs on this one.
    std::string emulated = {};
    /// If it is not 0, calls are timed for this long.
    double seconds = 0;
  };
  /// `outputs` give the results' types. Unless they have no elements, they also give the values
  /// that the results start with.
  std::vector<Tensor> call(const std::vector<Tensor>& inputs, const std::vector<Tensor>& outputs,
                           const Call& how);

  const ExportedLibrary& library() const { return library_; }
  const testing::ScratchFolder& folder() const { return folder_; }
  bool is_for_aarch64() const;

  /// From the latest call that was timed.
  double seconds_to_first_result = 0;
  double median_seconds = 0;

 private:
  ExportOptions placed(ExportOptions options) const;
  void link(std::size_t symbols, std::size_t inputs, std::size_t outputs) const;

  testing::ScratchFolder folder_;
  ExportedLibrary library_;
};

/// Whether two dense tensors have one type, one shape and the same bits, but for which NaN a NaN
/// is.
bool have_same_bits(const Tensor& a, const Tensor& b);

}  // namespace braze::test
