#include <braze/executable.h>

#include "frontend/specializer.h"
#include "runtime/runner.h"

namespace braze {
namespace {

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

}  // namespace

Executable compile(const Graph& graph, const CompileOptions& options) {
  frontend::validate(options, "compile");
  const auto specializer = std::make_shared<const frontend::Specializer>(
      graph, options, std::make_shared<frontend::CacheCounters>());
  const Workspace::Lease call;
  frontend::Specializer::bind_ports(*call, specializer->default_inputs());
  frontend::Specializer::bind_ports(*call, specializer->default_outputs());
  return Executable(std::make_shared<const Executable::State>(
      Executable::State{specializer, specializer->program(*call)}));
}

void Executable::run(Arguments arguments, Results results) const {
  const Workspace::Lease call;
  take_inputs(*call, arguments);
  state_->specializer->run(*call, results);
}

std::vector<Tensor> Executable::call(Arguments arguments) const {
  const Workspace::Lease call;
  take_inputs(*call, arguments);
  return state_->specializer->call(*call, state_->program.outputs);
}

Tensor Executable::call_for_one(Arguments arguments) const {
  const Workspace::Lease call;
  take_inputs(*call, arguments);
  return state_->specializer->call_for_one(*call, state_->program.outputs);
}

std::vector<TensorInfo> Executable::inputs() const { return describe(state_->program.inputs); }
std::vector<TensorInfo> Executable::outputs() const { return describe(state_->program.outputs); }
std::size_t Executable::kernel_count() const { return state_->program.launches.size(); }
std::size_t Executable::scratch_bytes() const { return runtime::scratch_bytes(state_->program); }
CacheStats Executable::cache_stats() const { return state_->specializer->cache_stats(); }

std::string Executable::dump(Stage stage) const {
  const Workspace::Lease call;
  frontend::Specializer::bind_ports(*call, state_->program.inputs);
  frontend::Specializer::bind_ports(*call, state_->program.outputs);
  return state_->specializer->dump(stage, *call);
}

}  // namespace braze
