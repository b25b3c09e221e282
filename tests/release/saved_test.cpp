// Dumps that a release saved must open, and mean what they meant.

#include "tests/release/saved_graphs.h"
#include "tests/runtime/checks.h"
#include "tests/runtime/scratch_folder.h"

namespace braze::testing {
namespace {

/// The bytes of each result, for inputs that count 1, 2, 3, -3, -2 and so on.
std::vector<std::string> results_of(const Graph& graph) {
  std::vector<Tensor> inputs;
  for (const Graph::Port& port : graph.inputs()) {
    Graph source;
    const Expr counts = ((source.iota({port.shape.elements()}, 0) + 4) % 7) - 3;
    source.output("x", reshape(cast(counts, port.dtype), port.shape));
    inputs.push_back(compile(source)());
  }
  std::vector<Tensor> outputs;
  // They start as zeros, which is what the elements that a scatter leaves out stay.
  for (const Graph::Port& port : graph.outputs()) outputs.emplace_back(port.dtype, port.shape);
  compile(graph).run(std::vector<Argument>(inputs.begin(), inputs.end()),
                     std::vector<MutableView>(outputs.begin(), outputs.end()));
  std::vector<std::string> bytes;
  bytes.reserve(outputs.size());
  for (const Tensor& output : outputs) {
    bytes.emplace_back(static_cast<const char*>(output.data()),
                       output.shape().elements() * size_of(output.dtype()));
  }
  return bytes;
}

BOOST_AUTO_TEST_CASE(saved_dumps_give_the_results_of_their_graphs) {
  for (const auto& [name, graph] : saved_graphs()) {
    BOOST_TEST_INFO_SCOPE(name);
    const Graph opened = Graph::parse(contents_of(BRAZE_SAVED "/" + name + ".mlir"), name);
    BOOST_TEST(opened.inputs().front().name == graph.inputs().front().name);
    BOOST_TEST((results_of(opened) == results_of(graph)));
  }
}

}  // namespace
}  // namespace braze::testing
