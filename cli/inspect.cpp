// `braze dump`, `braze info` and `braze cache`.

#include <braze/gpu.h>
#include <braze/kernel_cache.h>
#include <braze/threads.h>
#include <braze/version.h>

#include "arguments.h"
#include "commands.h"
#include "text.h"

namespace braze::cli {
namespace {

constexpr const char* no_disk_cache = "none; BRAZE_CACHE_DIR names a folder for it";

std::string describe_cache() {
  const std::string folder = kernel_cache_options().folder;
  if (folder.empty()) return no_disk_cache;
  try {
    const auto [entries, bytes] = disk_cache_usage();
    return fmt::format("{}: {} entries, {} bytes", one_line(folder), entries, bytes);
  } catch (const RuntimeError& error) {
    return cause_of(error);
  }
}

}  // namespace

void dump(const Job& job, Stage stage) {
  const Model model(job.model);
  const std::vector<Tensor> arguments = make_arguments(model.inputs(), job, Missing::placeholder);
  write(model.dump(stage, arguments, job.options));
}

void info() {
  write(fmt::format("version   {}\ncpu       {}\ngpus      {}\nthreads   {}\ncache     {}\n",
                    version(), describe_cpu(), one_line(describe_gpus()), default_thread_count(),
                    describe_cache()));
}

void cache(bool clear) {
  const KernelCacheOptions options = kernel_cache_options();
  if (clear) {
    const auto [entries, bytes] = clear_disk_cache();
    write(fmt::format("removed   {} entries, {} bytes\n", entries, bytes));
  }
  const auto [entries, bytes] = disk_cache_usage();
  write(fmt::format("folder    {}\nentries   {} of {}\nbytes     {} of {}\n",
                    options.folder.empty() ? no_disk_cache : one_line(options.folder), entries,
                    options.disk_entries, bytes, options.disk_bytes));
}

}  // namespace braze::cli
