// Removes each barrier of each kind of schedule in turn. The emulator must notice every time.
#include <braze/braze.h>

#include "compiler/jit/loader.h"
#include "frontend/snapshot.h"
#include "runtime/exec/runner.h"
#include "tests/compiler/spy.h"
#include "tests/runtime/checks.h"

namespace braze::frontend {
namespace {

using codegen::BackEnd;
using compiler::Compiler;

/// The emulator, less one barrier.
class Saboteur final : public testing::Spy {
 public:
  Saboteur(int victim, bool bulk_copies)
      : Spy({.device = Device::cuda_emulator, .bulk_copies = bulk_copies}), victim_(victim) {}

  int barriers() const { return barriers_; }

  codegen::KernelLoops emit(ir::KernelOp kernel, mlir::MLIRContext& context) const override {
    codegen::KernelLoops loops = Spy::emit(kernel, context);
    loops.module->walk([&](mlir::Operation* op) {
      if (op->getName().getStringRef() == "nvvm.barrier0" && barriers_++ == victim_) op->erase();
    });
    return loops;
  }

 private:
  int victim_;
  mutable int barriers_ = 0;
};

void run(const Compiler& compiler, const BackEnd& back_end) {
  const Layout& from = compiler.interface().inputs.front().layout;
  const Layout& to = compiler.interface().outputs.front().layout;
  const std::vector<Tensor> tensors = {Tensor(DType::f32, from), Tensor(DType::f32, to)};
  const runtime::Workspace::Lease call;
  call->inputs.push_back({.view = &tensors.front().view()});
  for (const Tensor& tensor : tensors)
    call->addresses.push_back(reinterpret_cast<std::uintptr_t>(tensor.data()));
  const std::vector<std::int64_t> symbols = compiler.examples();
  const compiler::Artifact artifact = compiler.compile(back_end, {symbols, {&from, 1}, {&to, 1}});
  call->evaluated = runtime::first_values(symbols);
  BOOST_TEST_REQUIRE(!artifact.plan.evaluate({}, call->evaluated));
  call->values = call->evaluated;
  runtime::run_program(load(artifact, Device::cuda_emulator, compiler.weight_store()), {}, *call);
}

void check_each_barrier(const Graph& graph, bool bulk_copies = false) {
  const Compiler compiler = snapshot(frontend::whole_of(graph), {});
  const Saboteur harmless(-1, bulk_copies);
  run(compiler, harmless);
  BOOST_TEST(harmless.barriers() > 0);
  for (int victim = 0; victim < harmless.barriers(); ++victim) {
    BOOST_TEST_CONTEXT("without barrier " << victim << " of " << harmless.barriers()) {
      const auto spoilt = [&] { run(compiler, Saboteur(victim, bulk_copies)); };
      BOOST_TEST(testing::contains(testing::message_of<RuntimeError>(spoilt), "of shared memory"));
    }
  }
}

void check_each_barrier(const Shape& shape, const std::function<Expr(const Expr&)>& f,
                        bool bulk_copies = false) {
  Graph graph;
  graph.output("y", f(graph.input("x", DType::f32, shape)));
  check_each_barrier(graph, bulk_copies);
}

BOOST_AUTO_TEST_SUITE(a_missing_barrier_is_found)

BOOST_AUTO_TEST_CASE(in_a_transpose) {
  check_each_barrier({256, 256}, [](const Expr& x) { return permute(x, {1, 0}); });
}

BOOST_AUTO_TEST_CASE(in_a_softmax) {
  check_each_barrier({2000, 100}, [](const Expr& x) { return softmax(x); });
}

BOOST_AUTO_TEST_CASE(in_a_sum_down_columns) {
  check_each_barrier({2000, 256}, [](const Expr& x) { return sum(x, {0}); });
}

BOOST_AUTO_TEST_CASE(in_a_dynamic_sum_down_columns) {
  Graph graph;
  const symbolic::Dims shape = {symbolic::symbol(graph, "batch", 40),
                                symbolic::symbol(graph, "rows", 50),
                                symbolic::symbol(graph, "columns", 100)};
  graph.output("y", sum(symbolic::input(graph, "x", DType::f32, shape), {1}));
  check_each_barrier(graph);
}

BOOST_AUTO_TEST_CASE(in_a_sum_of_two_stages) {
  check_each_barrier({100000}, [](const Expr& x) { return sum(x); });
}

BOOST_AUTO_TEST_CASE(in_a_product) {
  check_each_barrier({40, 100}, [](const Expr& x) { return matmul(x, transpose(x)); });
}

BOOST_AUTO_TEST_CASE(in_a_pool_with_or_without_bulk_copies) {
  for (const bool bulk_copies : {false, true}) {
    check_each_barrier(
        {2, 8, 66, 68}, [](const Expr& x) { return max_pool(x, {.kernel = {3, 5}}); }, bulk_copies);
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace braze::frontend
