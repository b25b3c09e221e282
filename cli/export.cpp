// `braze export`.

#include <filesystem>

#include "arguments.h"
#include "commands.h"
#include "text.h"

namespace braze::cli {

void export_model(const Job& job, ExportOptions options) {
  Model model(job.model);
  for (const std::string& input : job.statics) model.make_static(input);
  const std::vector<Tensor> arguments = make_arguments(model.inputs(), job, Missing::placeholder);
  options.dims = ranges_of(job);
  const ExportedLibrary library = model.export_library(arguments, options, job.options);

  const auto report = [](const std::string& path, const std::string& remark) {
    write(
        fmt::format("{}: {} bytes{}\n", one_line(path), std::filesystem::file_size(path), remark));
  };
  report(library.header, "");
  report(library.archive, fmt::format(", {} plan{}", library.plans, library.plans == 1 ? "" : "s"));
  report(library.weights, library.needs_weights ? "" : ", which are also built in");
  if (!library.rejected_sizes.empty()) {
    fmt::print(stderr, "braze: the model rejects some sizes within the ranges; {}\n",
               one_line(library.rejected_sizes));
  }
}

}  // namespace braze::cli
