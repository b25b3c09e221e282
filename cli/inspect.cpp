// `braze dump` and `braze info`.

#include <braze/threads.h>
#include <braze/version.h>

#include "arguments.h"
#include "commands.h"
#include "text.h"

namespace braze::cli {

void dump(const Job& job, Stage stage) {
  const Model model(job.model);
  const std::vector<Tensor> arguments = make_arguments(model.inputs(), job, Missing::placeholder);
  write(model.compile(arguments, job.options).executable.dump(stage));
}

void info() {
  write(fmt::format("version   {}\nthreads   {}\n", version(), default_thread_count()));
}

}  // namespace braze::cli
