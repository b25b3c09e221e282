#include <braze/executable.h>

#include "frontend/snapshot.h"
#include "frontend/specializer.h"
#include "runtime/exec/runner.h"
#include "runtime/fail.h"

namespace braze {
namespace {

using frontend::bind_layouts;
using frontend::Specializer;
using runtime::Workspace;

std::vector<TensorInfo> describe(const std::vector<runtime::Port>& ports,
                                 std::span<const Layout> layouts) {
  std::vector<TensorInfo> infos;
  infos.reserve(ports.size());
  for (const runtime::Port& port : ports)
    infos.push_back({.name = port.name, .dtype = port.dtype, .layout = layouts[infos.size()]});
  return infos;
}

/// Binds `call` to the layouts of the options.
std::shared_ptr<const Specializer> specialize(const Graph& graph, const CompileOptions& options,
                                              Workspace& call) {
  frontend::validate(options, "compile");
  if (!options.dynamic_axes.empty())
    fail("compile: dynamic_axes is for a function; a graph declares them with symbolic::input");
  const compiler::Compiler compiler = frontend::snapshot(graph, options);
  const std::vector<std::int64_t> symbols = compiler.examples();
  frontend::Provenance provenance;
  if (!symbols.empty())
    provenance.family.emplace(std::vector<std::int64_t>(), compiler.interface(), symbols.size());
  auto specializer = std::make_shared<const Specializer>(
      std::make_shared<const frontend::Planner>(compiler, options, "no plan exists"), symbols,
      options, std::make_shared<frontend::Programs>(options, !symbols.empty()),
      std::move(provenance));
  bind_layouts(call, specializer->default_inputs());
  bind_layouts(call, specializer->default_outputs());
  return specializer;
}

}  // namespace

Executable compile(const Graph& graph, const CompileOptions& options) {
  const Workspace::Lease call;
  const auto specializer = specialize(graph, options, *call);
  return Executable(std::make_shared<const Executable::State>(Executable::State{
      specializer, specializer->compiled(*call), specializer->programs().shortcuts != nullptr}));
}

std::string dump(const Graph& graph, Stage stage, const CompileOptions& options) {
  const Workspace::Lease call;
  return specialize(graph, options, *call)->dump(stage, *call);
}

const frontend::Compiled& Executable::State::bind(Workspace& call, Arguments arguments,
                                                  const Results* results) const {
  for (std::size_t i = 0; i < arguments.size(); ++i) call.inputs.push_back(arguments[i]);
  if (!is_dynamic || !specializer->is_for_other_sizes(call))
    return specializer->bind(call, results, compiled.get());
  call.signature.clear();
  if (const auto* found = specializer->programs().shortcuts->bind(call, results)) return *found;
  return call.graph.own(specializer->resized(call)).bind(call, results);
}

void Executable::run(Arguments arguments, Results results, Stream stream) const {
  const Workspace::Lease call;
  call->stream = stream;
  state_->specializer->programs().run(state_->bind(*call, arguments, &results), *call);
}

std::vector<Tensor> Executable::call(Arguments arguments, Stream stream) const {
  const Workspace::Lease call;
  call->stream = stream;
  return state_->specializer->programs().call(state_->bind(*call, arguments, nullptr), *call);
}

Tensor Executable::call_for_one(Arguments arguments) const {
  const Workspace::Lease call;
  return state_->specializer->programs().call_for_one(state_->bind(*call, arguments, nullptr),
                                                      *call);
}

std::vector<TensorInfo> Executable::inputs() const {
  return describe(state_->compiled->program->inputs, state_->compiled->inputs());
}
std::vector<TensorInfo> Executable::outputs() const {
  return describe(state_->compiled->program->outputs, state_->compiled->outputs());
}
std::size_t Executable::kernel_count() const { return state_->compiled->program->launches.size(); }
std::size_t Executable::scratch_bytes() const {
  return runtime::scratch_bytes(*state_->compiled->program, state_->compiled->values);
}
CacheStats Executable::cache_stats() const { return state_->specializer->programs().cache_stats(); }
Metrics Executable::metrics() const { return state_->specializer->programs().metrics(); }
void Executable::set_timing(bool on) const { state_->specializer->programs().stats.set_timing(on); }

std::string Executable::dump(Stage stage) const {
  const Workspace::Lease call;
  bind_layouts(*call, *state_->compiled->layouts);
  return state_->specializer->dump(stage, *call);
}

}  // namespace braze
