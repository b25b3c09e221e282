#include <braze/executable.h>

#include "frontend/executable_state.h"
#include "frontend/export/export.h"
#include "frontend/ports.h"
#include "frontend/segmenter.h"
#include "runtime/exec/runner.h"
#include "runtime/fail.h"

namespace braze {
namespace {

using frontend::bind_layouts;
using frontend::Paths;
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

std::vector<TensorInfo> describe(const std::vector<runtime::Port>& ports, const Paths::Way& way) {
  return describe(ports, frontend::dense_layouts(ports, way.path->values_at(way.symbols)));
}

void validate(const CompileOptions& options, const char* operation = "compile") {
  frontend::validate(options, operation);
  if (!options.dynamic_axes.empty())
    fail("{}: dynamic_axes is for a function; a graph declares them with symbolic::input",
         operation);
}

std::pair<std::shared_ptr<const Paths>, Paths::Way> only_way(const Graph& graph,
                                                             const CompileOptions& options) {
  const std::shared_ptr<const frontend::Path> path = frontend::only_path(graph, options, "compile");
  // Segments are compiled ahead only for dense layouts, but a mistake in the others shows now.
  const std::vector<std::int64_t> values = path->values_at(path->examples);
  frontend::default_layouts(path->ports.inputs, values, options.input_layouts, "input");
  if (path->measured.empty())
    frontend::default_layouts(path->ports.outputs, values, options.output_layouts, "output");
  auto paths = std::make_shared<const Paths>(std::make_shared<frontend::Programs>(options, false),
                                             options, nullptr);
  paths->add(path);
  return {paths, {path, path->examples}};
}

/// Binds `call` to the layouts of the options.
std::shared_ptr<const Specializer> specialize(const Graph& graph, const CompileOptions& options,
                                              Workspace& call) {
  const compiler::Compiler compiler = frontend::snapshot(frontend::whole_of(graph), options);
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
  validate(options);
  if (frontend::has_segments(graph)) {
    const auto [paths, way] = only_way(graph, options);
    paths->plan(way, /*all=*/false);
    return Executable(
        std::make_shared<const Executable::State>(Executable::State{.paths = paths, .start = way}));
  }
  const Workspace::Lease call;
  const auto specializer = specialize(graph, options, *call);
  return Executable(std::make_shared<const Executable::State>(Executable::State{
      specializer, specializer->compiled(*call), specializer->programs().shortcuts != nullptr}));
}

std::string dump(const Graph& graph, Stage stage, const CompileOptions& options) {
  validate(options);
  if (frontend::has_segments(graph)) {
    const auto [paths, way] = only_way(graph, options);
    return paths->dump(way, stage);
  }
  const Workspace::Lease call;
  return specialize(graph, options, *call)->dump(stage, *call);
}

ExportedLibrary export_library(const Graph& graph, const ExportOptions& options,
                               const CompileOptions& compile_options) {
  validate(compile_options, "export");
  return frontend::export_subject(frontend::subject_of(graph, compile_options, options.dims),
                                  options);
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

std::vector<Tensor> Executable::State::follow(Arguments arguments, const Results* results,
                                              Stream stream) const {
  const Workspace::Lease call;
  for (std::size_t i = 0; i < arguments.size(); ++i) call->inputs.push_back(arguments[i]);
  // A function's paths would be traced for any arguments, but an executable takes only its own.
  const std::vector<std::int64_t> values =
      start.path->values_at(start.path->symbols_for(call->inputs, {}));
  frontend::Binder{start.path->ports, values, std::nullopt}.bind_inputs(*call);
  return paths->run(call->inputs, results, stream);
}

void Executable::run(Arguments arguments, Results results, Stream stream) const {
  if (state_->paths) {
    state_->follow(arguments, &results, stream);
    return;
  }
  const Workspace::Lease call;
  call->stream = stream;
  state_->programs().run(state_->bind(*call, arguments, &results), *call);
}

std::vector<Tensor> Executable::call(Arguments arguments, Stream stream) const {
  if (state_->paths) return state_->follow(arguments, nullptr, stream);
  const Workspace::Lease call;
  call->stream = stream;
  return state_->programs().call(state_->bind(*call, arguments, nullptr), *call);
}

Tensor Executable::call_for_one(Arguments arguments) const {
  if (state_->paths) return frontend::only_result(call(arguments));
  const Workspace::Lease call;
  return state_->programs().call_for_one(state_->bind(*call, arguments, nullptr), *call);
}

bool Executable::depends_on_data() const {
  return state_->paths && !state_->start.path->measured.empty();
}

std::vector<TensorInfo> Executable::inputs() const {
  if (state_->paths) return describe(state_->start.path->ports.inputs, state_->start);
  return describe(state_->compiled->program->inputs, state_->compiled->inputs());
}

std::vector<TensorInfo> Executable::outputs() const {
  if (!state_->paths)
    return describe(state_->compiled->program->outputs, state_->compiled->outputs());
  const Paths::Way way = state_->paths->latest(state_->start);
  return describe(way.path->ports.outputs, way);
}

std::vector<frontend::Planned> Executable::State::all_programs() const {
  if (paths) return paths->plan(paths->latest(start), /*all=*/true);
  return {*compiled};
}

std::size_t Executable::kernel_count() const {
  std::size_t count = 0;
  for (const frontend::Planned& each : state_->all_programs())
    count += each.program->launches.size();
  return count;
}

std::size_t Executable::scratch_bytes() const {
  std::size_t most = 0;
  for (const frontend::Planned& each : state_->all_programs())
    most = std::max(most, runtime::scratch_bytes(*each.program, each.values));
  return most;
}

CacheStats Executable::cache_stats() const { return state_->programs().cache_stats(); }
Metrics Executable::metrics() const { return state_->programs().metrics(); }
void Executable::set_timing(bool on) const { state_->programs().stats.set_timing(on); }

std::string Executable::dump(Stage stage) const {
  if (state_->paths) return state_->paths->dump(state_->paths->latest(state_->start), stage);
  const Workspace::Lease call;
  bind_layouts(*call, *state_->compiled->layouts);
  return state_->specializer->dump(stage, *call);
}

}  // namespace braze
