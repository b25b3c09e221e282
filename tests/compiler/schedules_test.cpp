// Schedules for CPUs that this one need not be: many threads, and other registers.
#include <braze/braze.h>
#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/ADT/StringRef.h>
#include <llvm/Support/MathExtras.h>

#include <regex>

#include "compiler/choose_back_end.h"
#include "frontend/snapshot.h"
#include "tests/runtime/checks.h"

namespace braze::testing {
namespace {

/// Its elements fit no narrower type.
Expr weight(Graph& graph, const Shape& shape) {
  const std::vector<float> values = counting<float>(shape.elements(), 0.1F);
  return graph.constant(View(values, shape));
}

Graph convolutions() {
  Graph graph;
  Expr x = graph.input("x", DType::f32, {1, 56, 56, 128});
  const auto layer = [&](const Shape& shape, std::int64_t groups) {
    x = relu(conv(x, weight(graph, shape),
                  {.padding = AutoPad::same_upper, .groups = groups, .channels_last = true}));
  };
  layer({128, 128, 3, 3}, 1);
  layer({128, 1, 5, 5}, 128);
  layer({96, 128, 3, 3}, 1);
  layer({16, 96, 3, 3}, 1);
  graph.output("y", x);
  return graph;
}

Graph transformer() {
  Graph graph;
  const Expr x = graph.input("x", DType::f32, {8, 333, 64});
  const Expr y = flatten(transpose(attention(x, x, x), 0, 1), 1);
  graph.output("y",
               matmul(gelu(matmul(y, weight(graph, {512, 2048}))), weight(graph, {2048, 512})));
  return graph;
}

/// Gives `action` a compiler and a call for `graph`.
auto with_compiler(const Graph& graph, const auto& action) {
  const auto compiler = frontend::snapshot(frontend::whole_of(graph), {});
  const auto layouts = [](const std::vector<runtime::Port>& ports) {
    return llvm::map_to_vector<0>(ports, [](const runtime::Port& port) { return port.layout; });
  };
  return action(compiler, compiler::Call{{},
                                         layouts(compiler.interface().inputs),
                                         layouts(compiler.interface().outputs)});
}

BOOST_AUTO_TEST_SUITE(schedules)

BOOST_AUTO_TEST_CASE(many_threads_get_even_shares) {
  for (const Graph& graph : {convolutions(), transformer()}) {
    for (const int threads : {16, 64}) {
      const auto back_end = compiler::choose_back_end({.threads = threads});
      const runtime::Plan plan = with_compiler(graph, [&](const auto& compiler, const auto& call) {
        return compiler.compile(*back_end, call).plan;
      });
      const std::vector<std::int64_t> values = runtime::first_values({});
      double work = 0;
      double span = 0;
      for (const runtime::Launch& launch : plan.launches) {
        const std::int64_t tiles = launch.tiles.at(values);
        const auto cycles = static_cast<double>(launch.cycles.at(values));
        work += cycles;
        span += cycles / static_cast<double>(tiles) *
                static_cast<double>(llvm::divideCeilSigned(tiles, threads));
      }
      BOOST_TEST(work / span > 0.85 * threads);
    }
  }
}

BOOST_AUTO_TEST_CASE(products_use_32_registers_and_spill_none) {
  struct Machine {
    const char* cpu;
    const char* product;
    const char* spill;
  };
  for (const Machine& machine :
       {Machine{"skylake-avx512", R"(vfmadd231ps\s)", R"(\(%rsp\).*zmm|zmm.*\(%rsp\))"},
        Machine{"neoverse-v1", R"(fmla\s)", R"(\sq\d+, .*\[sp)"}}) {
    const auto back_end = compiler::choose_back_end({.cpu = machine.cpu});
    const std::regex product(machine.product);
    const std::regex spill(machine.spill);
    for (const Graph& graph : {convolutions(), transformer()}) {
      const std::string text = with_compiler(graph, [&](const auto& compiler, const auto& call) {
        return compiler.dump(*back_end, Stage::assembly, call);
      });
      llvm::SmallVector<llvm::StringRef> blocks;
      llvm::StringRef(text).split(blocks, "\n.LBB");
      std::ptrdiff_t most = 0;
      for (const llvm::StringRef block : blocks) {
        // The loop ends at the branch back to its label.
        const std::size_t end = block.find(block.split(':').first, 1);
        if (end == llvm::StringRef::npos) continue;
        const std::string loop = block.take_front(end).str();
        const std::ptrdiff_t products =
            std::distance(std::sregex_iterator(loop.begin(), loop.end(), product), {});
        if (products >= 12) BOOST_TEST(!std::regex_search(loop, spill), machine.cpu << loop);
        most = std::max(most, products);
      }
      BOOST_TEST(most >= 24, machine.cpu);
    }
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace braze::testing
