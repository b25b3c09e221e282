// The machine code that the whole process shares, under the names of the C++ API.
#include <braze/kernel_cache.h>
#include <nanobind/stl/filesystem.h>

#include "gil.h"
#include "module.h"

namespace braze::python {
namespace {

void define_options(nb::module_& module) {
  using Options = KernelCacheOptions;
  nb::class_<Options>(module, "KernelCacheOptions",
                      "Past a limit, the least recently used kernels are evicted.")
      .def(nb::init())
      .def_rw("memory_entries", &Options::memory_entries, "The most kernels in memory.")
      .def_rw("memory_bytes", &Options::memory_bytes, "The most bytes of their object files.")
      .def_rw("disk_entries", &Options::disk_entries, "The most kernels on disk.")
      .def_rw("disk_bytes", &Options::disk_bytes, "The most bytes on disk.")
      // It is read as a string, since an empty `Path` would be the current folder.
      .def_prop_rw(
          "folder",
          [](const Options& options) {
            return nb::steal<nb::str>(PyUnicode_DecodeFSDefault(options.folder.c_str()));
          },
          [](Options& options, const std::filesystem::path& folder) { options.folder = folder; },
          nb::for_setter(nb::sig("def folder(self, folder: str | os.PathLike[str], /) -> None")),
          "The disk cache. An empty string turns it off.");
  module.def(
      "kernel_cache_options", [] { return without_gil(kernel_cache_options); },
      "A copy of the current options, to change and pass to `set_kernel_cache_options`.");
  module.def(
      "set_kernel_cache_options",
      [](Options options) { without_gil([&] { set_kernel_cache_options(options); }); },
      nb::arg("options"),
      "The limits on memory apply at once, and those on disk from the next kernel written.");
}

void define_stats(nb::module_& module) {
  using Stats = KernelCacheStats;
  nb::class_<Stats>(module, "KernelCacheStats", "Where the process got its machine code.")
      .def_ro("hits", &Stats::hits, "Kernels whose machine code was in memory already.")
      .def_ro("compilations", &Stats::compilations, "Kernels that LLVM compiled.")
      .def_ro("entries", &Stats::entries, "Kernels in memory now.")
      .def_ro("bytes", &Stats::bytes, "The size of their object files.")
      .def_ro("disk_hits", &Stats::disk_hits, "Kernels that were read from disk.")
      .def_ro("evictions", &Stats::evictions, "Kernels dropped to keep within the limits.")
      .def_ro("compile_seconds", &Stats::compile_seconds, "LLVM's time, summed over threads.")
      .def("__repr__", [](const Stats& stats) {
        return nb::str(
                   "KernelCacheStats(hits={}, compilations={}, entries={}, bytes={}, "
                   "disk_hits={}, evictions={}, compile_seconds={})")
            .format(stats.hits, stats.compilations, stats.entries, stats.bytes, stats.disk_hits,
                    stats.evictions, stats.compile_seconds);
      });
  module.def(
      "kernel_cache_stats", [] { return without_gil(kernel_cache_stats); },
      "The counts since the process started.");
}

void define_disk_usage(nb::module_& module) {
  nb::class_<DiskCacheUsage>(module, "DiskCacheUsage", "A count of files, and their total size.")
      .def_ro("entries", &DiskCacheUsage::entries)
      .def_ro("bytes", &DiskCacheUsage::bytes)
      .def("__repr__", [](const DiskCacheUsage& usage) {
        return nb::str("DiskCacheUsage(entries={}, bytes={})").format(usage.entries, usage.bytes);
      });
  module.def(
      "disk_cache_usage", [] { return without_gil(disk_cache_usage); },
      "Counts braze's own files in the cache folder.");
  module.def(
      "clear_disk_cache", [] { return without_gil(clear_disk_cache); },
      "Removes only braze's own files from the cache folder, and returns what they took up.");
}

}  // namespace

void define_kernel_cache(nb::module_& module) {
  define_options(module);
  define_stats(module);
  define_disk_usage(module);
}

}  // namespace braze::python
