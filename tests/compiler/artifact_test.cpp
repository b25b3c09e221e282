// What the compiler yields, and how little work it does to get there.
#include <braze/braze.h>
#include <llvm/Object/ObjectFile.h>

#include "compiler/jit/loader.h"
#include "frontend/snapshot.h"
#include "tests/compiler/spy.h"
#include "tests/runtime/checks.h"

namespace braze::testing {
namespace {

using compiler::Artifact;
using runtime::Machine;

Artifact artifact_of(const Graph& graph, const codegen::BackEnd& back_end,
                     const CompileOptions& options = {}) {
  const auto compiler = frontend::snapshot(frontend::whole_of(graph), options);
  const auto layouts = [](const std::vector<runtime::Port>& ports) {
    return llvm::map_to_vector<0>(ports, [](const runtime::Port& port) { return port.layout; });
  };
  return compiler.compile(
      back_end, {{}, layouts(compiler.interface().inputs), layouts(compiler.interface().outputs)});
}

runtime::Program load(const Artifact& artifact, Device device) {
  runtime::WeightStore store;
  return compiler::load(artifact, device, store);
}

/// One kernel, which reads a constant.
Graph scaling() {
  Graph graph;
  const std::vector<float> scales = {1, 2, 3, 4};
  graph.output("y", graph.input("x", DType::f32, {100, 4}) * graph.constant(View(scales, {4})));
  return graph;
}

/// Each layer has a bias of its own, and needs the whole of the layer before it.
Graph layers(int count) {
  Graph graph;
  Expr x = graph.input("x", DType::f32, {512, 512});
  for (int i = 0; i < count; ++i)
    x = transpose(softmax(x + graph.input("bias" + std::to_string(i), DType::f32, {512})));
  graph.output("y", x);
  return graph;
}

struct Counter final : Spy {
  using Spy::Spy;

  codegen::KernelLoops emit(ir::KernelOp kernel, mlir::MLIRContext& context) const override {
    ++emitted;
    return Spy::emit(kernel, context);
  }

  passes::CostModel cost_model() const override {
    passes::CostModel model = Spy::cost_model();
    model.tiling.choose_tile = [this,
                                choose = model.tiling.choose_tile](const passes::Group& group) {
      ++searched;
      return choose(group);
    };
    return model;
  }

  mutable int emitted = 0;
  mutable int searched = 0;
};

BOOST_AUTO_TEST_SUITE(artifacts)

BOOST_AUTO_TEST_CASE(one_for_a_gpu_needs_no_device) {
  const Device absent = {Device::Kind::cuda, 999};
  const Artifact artifact = artifact_of(scaling(), Spy({.device = absent, .chip = "sm_80"}));
  BOOST_TEST((artifact.machine.kind == Machine::Kind::gpu && artifact.machine.chip == 80));
  BOOST_TEST_REQUIRE(artifact.objects.size() == 1U);
  BOOST_TEST(contains(*artifact.objects[0].bytes, ".target sm_80"));
  BOOST_TEST(artifact.plan.launches.at(0).block.threads > 0);
  CHECK_ELEMENTS(artifact.plan.constants.at(0).view(), 1, 2, 3, 4);
  BOOST_CHECK_THROW(load(artifact, absent), Error);
}

BOOST_AUTO_TEST_CASE(one_for_another_instruction_set_is_made_but_not_loaded) {
#ifdef __aarch64__
  const auto [cpu, architecture] = std::pair("x86-64-v3", llvm::Triple::x86_64);
#else
  const auto [cpu, architecture] = std::pair("neoverse-v1", llvm::Triple::aarch64);
#endif
  const Artifact artifact = artifact_of(scaling(), Spy({.cpu = cpu}));
  BOOST_TEST(artifact.machine.cpu == cpu);
  const auto file = llvm::cantFail(
      llvm::object::ObjectFile::createObjectFile({*artifact.objects.at(0).bytes, ""}));
  BOOST_TEST(file->getArch() == architecture);
  BOOST_TEST(
      contains(message_of<UsageError>([&] { load(artifact, Device::cpu); }), "cannot run here"));
}

BOOST_AUTO_TEST_CASE(programs_loaded_from_one_share_their_code) {
  const Artifact artifact = artifact_of(scaling(), Spy({}));
  const runtime::Program first = load(artifact, Device::cpu);
  BOOST_TEST((first.code.at(0).entry != nullptr));
  BOOST_TEST((first.code.at(0).entry == load(artifact, Device::cpu).code.at(0).entry));
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(repeated_work)

BOOST_AUTO_TEST_CASE(identical_layers_are_searched_and_emitted_once) {
  for (const compiler::TargetOptions& target :
       {compiler::TargetOptions(), {.device = Device::cuda, .chip = "sm_90"}}) {
    const Counter few(target);
    const Counter many(target);
    const Artifact shallow = artifact_of(layers(6), few);
    const KernelCacheStats before = kernel_cache_stats();
    const Artifact deep = artifact_of(layers(30), many);
    BOOST_TEST(deep.plan.launches.size() >= 15U);
    BOOST_TEST(deep.objects.size() == shallow.objects.size());
    BOOST_TEST((few.emitted > 0 && few.searched > 0));
    BOOST_TEST(many.emitted == few.emitted);
    BOOST_TEST(many.searched == few.searched);
    BOOST_TEST(kernel_cache_stats().hits == before.hits + deep.plan.launches.size());
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace braze::testing
