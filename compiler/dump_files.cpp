#include "compiler/dump_files.h"

#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "runtime/fail.h"

namespace braze::compiler {

void write_dump_files(const std::function<std::string(Stage)>& dump) {
  const char* const name = secure_getenv("BRAZE_DUMP");
  if (name == nullptr || name[0] == '\0') return;
  const std::filesystem::path folder = name;
  static std::atomic<int> compilations;
  const int number = compilations++;
  std::error_code ignored;  // The first write reports it.
  std::filesystem::create_directories(folder, ignored);
  for (const auto& [stage, ending] : {std::pair(Stage::graph, "mlir"),
                                      {Stage::lowered, "mlir"},
                                      {Stage::fused, "mlir"},
                                      {Stage::dot, "dot"},
                                      {Stage::loops, "mlir"},
                                      {Stage::llvm, "ll"},
                                      {Stage::assembly, "s"}}) {
    const auto path =
        folder / fmt::format("{}-{:04}-{}.{}", getpid(), number, to_string(stage), ending);
    const std::string text = dump(stage);
    if (!(std::ofstream(path) << text << std::flush)) {
      fail<RuntimeError>("BRAZE_DUMP: cannot write {}: {}", quote(path.string()),
                         std::generic_category().message(errno));
    }
  }
}

}  // namespace braze::compiler
