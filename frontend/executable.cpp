#include <braze/executable.h>

#include "frontend/specializer.h"
#include "runtime/exec/runner.h"

namespace braze {
namespace {

using frontend::Specializer;
using runtime::Workspace;

void take_inputs(Workspace& call, Arguments arguments) {
  for (std::size_t i = 0; i < arguments.size(); ++i) call.inputs.push_back(arguments[i]);
}

std::vector<TensorInfo> describe(const std::vector<runtime::Port>& ports) {
  std::vector<TensorInfo> infos;
  infos.reserve(ports.size());
  for (const runtime::Port& port : ports)
    infos.push_back({.name = port.name, .dtype = port.dtype, .layout = port.layout});
  return infos;
}

/// Binds `call` to the layouts of the options.
std::shared_ptr<const Specializer> specialize(const Graph& graph, const CompileOptions& options,
                                              Workspace& call) {
  frontend::validate(options, "compile");
  auto specializer = std::make_shared<const Specializer>(
      graph, options, std::make_shared<frontend::Programs>(options));
  Specializer::bind_ports(call, specializer->default_inputs());
  Specializer::bind_ports(call, specializer->default_outputs());
  return specializer;
}

}  // namespace

Executable compile(const Graph& graph, const CompileOptions& options) {
  const Workspace::Lease call;
  const auto specializer = specialize(graph, options, *call);
  return Executable(std::make_shared<const Executable::State>(
      Executable::State{specializer, specializer->compiled(*call)}));
}

std::string dump(const Graph& graph, Stage stage, const CompileOptions& options) {
  const Workspace::Lease call;
  return specialize(graph, options, *call)->dump(stage, *call);
}

void Executable::run(Arguments arguments, Results results, Stream stream) const {
  const Workspace::Lease call;
  call->stream = stream;
  take_inputs(*call, arguments);
  state_->specializer->run(*call, results, state_->compiled.get());
}

std::vector<Tensor> Executable::call(Arguments arguments, Stream stream) const {
  const Workspace::Lease call;
  call->stream = stream;
  take_inputs(*call, arguments);
  return state_->specializer->call(*call, state_->compiled.get());
}

Tensor Executable::call_for_one(Arguments arguments) const {
  const Workspace::Lease call;
  take_inputs(*call, arguments);
  return state_->specializer->call_for_one(*call, state_->compiled.get());
}

std::vector<TensorInfo> Executable::inputs() const {
  return describe(state_->compiled->program.inputs);
}
std::vector<TensorInfo> Executable::outputs() const {
  return describe(state_->compiled->program.outputs);
}
std::size_t Executable::kernel_count() const { return state_->compiled->program.launches.size(); }
std::size_t Executable::scratch_bytes() const {
  return runtime::scratch_bytes(state_->compiled->program);
}
CacheStats Executable::cache_stats() const { return state_->specializer->programs().cache_stats(); }
Metrics Executable::metrics() const { return state_->specializer->programs().metrics(); }
void Executable::set_timing(bool on) const { state_->specializer->programs().stats.set_timing(on); }

std::string Executable::dump(Stage stage) const {
  const Workspace::Lease call;
  Specializer::bind_ports(*call, state_->compiled->program.inputs);
  Specializer::bind_ports(*call, state_->compiled->program.outputs);
  return state_->specializer->dump(stage, *call);
}

}  // namespace braze
