// `braze run`.

#include <braze/npy.h>

#include <filesystem>
#include <random>
#include <system_error>

#include "arguments.h"
#include "commands.h"
#include "text.h"

namespace braze::cli {
namespace {

namespace fs = std::filesystem;

// Files and folders that are removed again, last first, unless the run gets as far as `keep`.
class Provisional {
 public:
  Provisional() = default;
  Provisional(const Provisional&) = delete;
  Provisional& operator=(const Provisional&) = delete;
  ~Provisional() {
    std::error_code ignored;
    for (; !paths_.empty(); paths_.pop_back()) fs::remove(paths_.back(), ignored);
  }

  void add(const fs::path& path) { paths_.push_back(path); }
  void keep() { paths_.clear(); }

 private:
  std::vector<fs::path> paths_;
};

void make_folders(const fs::path& folder, Provisional& made) {
  fs::path prefix;
  for (const fs::path& part : folder) {
    prefix /= part;
    std::error_code error;
    if (fs::create_directory(prefix, error)) made.add(prefix);
    if (error) refuse("cannot make the folder {}: {}", quote(prefix.string()), error.message());
  }
}

fs::path output_path(const fs::path& folder, std::size_t position) {
  return folder / fmt::format("output_{}.npy", position);
}

// No file takes its name until all are written, so a failure also spares those of an earlier run.
// As with `save_npy`, a link is followed, and a file that is replaced keeps its permissions.
void save_all(const std::vector<Tensor>& outputs, const fs::path& folder) {
  std::vector<fs::path> targets;
  const auto draft = [&, run = std::random_device()()](std::size_t i) {
    return targets[i].parent_path() / fmt::format(".{:08x}.{}.npy", run, i);
  };
  Provisional made;
  make_folders(folder, made);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const fs::file_status old = fs::status(output_path(folder, i));
    if (fs::exists(old) && !fs::is_regular_file(old)) {
      refuse("cannot write {}: it is {}", quote(output_path(folder, i).string()),
             fs::is_directory(old) ? "a folder" : "not a regular file");
    }
    targets.push_back(fs::weakly_canonical(output_path(folder, i)));
    made.add(draft(i));
    save_npy(draft(i), outputs[i]);
    std::error_code ignored;  // Some file systems have no permissions.
    if (fs::is_regular_file(old)) fs::permissions(draft(i), old.permissions(), ignored);
  }
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    fs::rename(draft(i), targets[i]);
    made.add(targets[i]);
  }
  made.keep();
}

}  // namespace

void run(const Job& job, const std::string& output_dir) {
  const Model model(job.model);
  const auto [executable, arguments] =
      model.compile(make_arguments(model.inputs(), job, Missing::refuse), job.options);
  save_all(moved_to(Device::cpu, executable.call(arguments)), output_dir);

  std::size_t position = 0;
  for (const auto& [name, dtype, layout] : executable.outputs()) {
    write(fmt::format("{}: {} {} {}\n", one_line(output_path(output_dir, position++).string()),
                      quote(name), to_string(dtype), to_string(layout.shape())));
  }
}

}  // namespace braze::cli
