// Follows one expression through every stage of the compiler, and leaves a picture of its kernels.
//
//   example-dumps | less
//   dot -Tsvg expression.dot >expression.svg
#include <braze/braze.h>

#include <array>
#include <fstream>

#include "check.h"

using namespace braze;

namespace {

struct Step {
  Stage stage;
  const char* what_to_look_for;
  // Text that this stage has, and the one before it does not.
  const char* landmark;
};

constexpr std::array<Step, 7> steps = {{
    {Stage::graph, "The operations as they were written, each with its line of this file.",
     "braze.max_pool"},
    {Stage::lowered,
     "Primitives. The pool is now a window, which is only an index map, and a reduction.",
     "braze.reindex"},
    {Stage::fused,
     "Kernels. Each has a grid of tiles that threads share, and an estimate of its cost.\n"
     "Each value that is kept in a buffer says why it is not recomputed.",
     "braze.kernel"},
    {Stage::dot, "The same as a Graphviz picture, with a box around each kernel.", "digraph"},
    {Stage::loops, "One tile's work, as loops over vectors.", "scf.for"},
    {Stage::llvm, "The same after LLVM's few passes. It calls no library.", "define "},
    {Stage::assembly, "What the processor runs.", ".globl"},
}};

}  // namespace

int main() {
  Graph graph;
  const Expr x = graph.input("x", DType::f32, {8, 64, 64});
  const Expr bias = graph.input("bias", DType::f32, {8, 1, 1});
  const Expr active = relu(x + bias);
  graph.output("y", max_pool(active, {.kernel = {2, 2}, .strides = {2, 2}}));
  const Executable executable = compile(graph);

  std::string previous;
  for (const auto& [stage, what_to_look_for, landmark] : steps) {
    const std::string text = executable.dump(stage);
    std::cout << "======== " << to_string(stage) << '\n'
              << what_to_look_for << "\n\n"
              << text << '\n';
    check(text.find(landmark) != std::string::npos, true);
    check(previous.find(landmark) != std::string::npos, false);
    previous = text;
  }
  check((std::ofstream("expression.dot") << executable.dump(Stage::dot) << std::flush).good(),
        true);

  // The first dump is also a program: `braze run` takes it as a model, and so does `Graph::parse`.
  const Executable again = compile(Graph::parse(executable.dump(Stage::graph)));
  Tensor input(DType::f32, {8, 64, 64});
  input.values<float>()[65] = 3;
  check(again(input, Tensor(DType::f32, {8, 1, 1})).at({0, 0, 0}).as<double>(), 3);
  check(again.kernel_count(), 1);
}
