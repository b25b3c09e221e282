// Every stage can be printed, through the API and through BRAZE_DUMP.
#include <braze/braze.h>
#include <unistd.h>

#include <boost/test/unit_test.hpp>
#include <filesystem>
#include <fstream>
#include <set>

namespace braze {
namespace {

namespace fs = std::filesystem;

struct DumpDirectory {
  DumpDirectory() { setenv("BRAZE_DUMP", path().c_str(), 1); }
  void teardown() { fs::remove_all(path().parent_path()); }

  // Neither it nor its parent exists at first.
  static fs::path path() {
    return fs::temp_directory_path() / ("braze-dumps-" + std::to_string(getpid())) / "a b";
  }
};

BOOST_TEST_GLOBAL_FIXTURE(DumpDirectory);

// Each stage, with something that it shows and the stage before it does not.
const std::vector<std::pair<Stage, std::string>> stages = {
    {Stage::graph, "pool"},    {Stage::lowered, "braze.reduce"}, {Stage::fused, "braze.kernel"},
    {Stage::loops, "vector<"}, {Stage::llvm, "define "},         {Stage::assembly, ".text"},
    {Stage::dot, "subgraph"}};

Executable compile_pool(int size) {
  Graph graph;
  const Expr x = graph.input("x", DType::f32, {2, 30, 100});
  graph.output("y", max_pool(relu(x), {.kernel = {size, size}}));
  return compile(graph);
}

BOOST_AUTO_TEST_CASE(each_stage_shows_what_it_adds) {
  const Executable executable = compile_pool(2);
  std::string previous;
  for (const auto& [stage, mark] : stages) {
    const std::string text = executable.dump(stage);
    BOOST_TEST_CONTEXT(to_string(stage)) {
      BOOST_TEST(text.find(mark) != std::string::npos);
      BOOST_TEST(previous.find(mark) == std::string::npos);
    }
    previous = text;
  }
  BOOST_TEST(executable.dump(Stage::graph).find("dump_test.cpp") != std::string::npos);
}

BOOST_AUTO_TEST_CASE(the_environment_dumps_every_stage_of_every_compilation) {
  const std::array executables = {compile_pool(3), compile_pool(4)};
  std::set<std::string> files;
  for (const auto& entry : fs::recursive_directory_iterator(DumpDirectory::path())) {
    std::ostringstream text;
    if (entry.is_regular_file()) text << std::ifstream(entry.path()).rdbuf();
    files.insert(text.str());
  }
  for (const Executable& executable : executables) {
    for (const auto& [stage, mark] : stages) {
      BOOST_TEST(files.contains(executable.dump(stage)), "a file holds " << to_string(stage));
    }
  }
}

}  // namespace
}  // namespace braze
