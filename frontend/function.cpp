// A call makes two lookups. Types, shapes and static values find the graph, so that it is built
// once; layouts then find its program. If the first misses and axes are declared dynamic, a
// shortcut may find a program without building anything. A graph with segments has no one program,
// and its calls go to the paths of their family.
#include <braze/function.h>

#include "frontend/background.h"
#include "frontend/describe_signature.h"
#include "frontend/executable_state.h"
#include "frontend/export/export.h"
#include "frontend/tracer.h"
#include "runtime/exec/stopwatch.h"
#include "runtime/fail.h"
#include "runtime/tensor/copy.h"
#include "runtime/tensor/ragged.h"

namespace braze {
namespace {

using frontend::as_view;
using frontend::Compiled;
using frontend::Paths;
using frontend::Specializer;
using runtime::Workspace;

void describe_type(std::vector<std::int64_t>& words, Arguments::Item item) {
  if (item.view == nullptr) {
    words.push_back(-1 - static_cast<int>(item.number->dtype()));
    return;
  }
  words.push_back((item.view->rank() << 8) + static_cast<int>(item.view->dtype()));
  for (const std::int64_t extent : item.view->shape()) words.push_back(extent);
}

void describe_value(std::vector<std::int64_t>& words, const View& view, const std::string& name) {
  if (view.device() != Device::cpu)
    fail("run: static argument {} is on {}; expected cpu", quote(name), view.device());
  if (view.shape().elements() > Function::max_static_elements) {
    fail("run: static argument {} has shape {}, past the limit of {} elements", quote(name),
         view.shape(), Function::max_static_elements);
  }
  const std::size_t start = words.size();
  const std::size_t bytes = view.shape().elements() * size_of(view.dtype());
  words.resize(start + ((bytes + sizeof(std::int64_t) - 1) / sizeof(std::int64_t)));
  runtime::copy_to_dense(view, reinterpret_cast<std::byte*>(words.data() + start));
}

void bind(const Specializer& specializer, const frontend::Binder& binder, Workspace& call,
          Results results) {
  binder.bind_inputs(call);
  if (results.size() == 0) {
    frontend::bind_layouts(call, specializer.default_outputs());
  } else {
    binder.bind_results(call, results);
  }
}

}  // namespace

struct Function::State {
  State(std::vector<Parameter> parameters, Builder builder, CompileOptions options,
        std::source_location where)
      : shared_tracer(std::make_shared<const frontend::Tracer>(
            std::move(parameters), std::move(builder), std::move(options), where)),
        tracer(*shared_tracer),
        // Results whose layouts are given have one shape.
        programs(std::make_shared<frontend::Programs>(
            tracer.options(),
            !tracer.options().dynamic_axes.empty() && tracer.options().output_layouts.empty())),
        graphs(tracer.options().max_signatures),
        families(tracer.options().max_signatures),
        dynamic_axes(tracer.parameters().size()) {
    for (const DynamicAxis& axis : tracer.options().dynamic_axes)
      dynamic_axes[axis.argument].push_back(axis.axis);
  }

  /// The signature of the graph, without the lengths of the dynamic axes.
  void describe_family(std::vector<std::int64_t>& words, Arguments arguments) const {
    words.clear();
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      const Arguments::Item item = arguments[i];
      describe_type(words, item);
      if (tracer.is_static(i, item))
        describe_value(words, as_view(item), tracer.parameters()[i].name);
      const int rank = item.view != nullptr ? item.view->rank() : 0;
      for (const int axis : dynamic_axes[i]) {
        if (axis >= -rank && axis < rank) words.end()[axis < 0 ? axis : axis - rank] = -1;
      }
    }
  }

  /// Fills in the signature of the graph, and leaves the arguments that are not static in `call`.
  void take(Workspace& call, Arguments arguments) const {
    const std::vector<Parameter>& parameters = tracer.parameters();
    if (arguments.size() != parameters.size()) {
      fail("run: got {} argument{}; expected {}", arguments.size(),
           arguments.size() == 1 ? "" : "s", parameters.size());
    }
    call.signature.clear();
    call.inputs.clear();
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      const Arguments::Item item = arguments[i];
      describe_type(call.signature, item);
      if (tracer.is_static(i, item)) {
        describe_value(call.signature, as_view(item), parameters[i].name);
      } else {
        // Copying it whole would load in one piece what was just stored in two, which stalls.
        call.inputs.emplace_back() = {item.view, item.number};
      }
    }
  }

  /// Lives as long as the lease of `call`. Null for a graph with segments.
  const Specializer* specializer(Workspace& call, Arguments arguments) const {
    take(call, arguments);
    if (const Specializer* found = graphs.find(call.signature, call.graph)) return found;
    auto built = find_or_build(call, arguments);
    return built ? &call.graph.own(std::move(built)) : nullptr;
  }

  /// Binds and counts a call, as `Specializer::bind` does. Null for a graph with segments.
  const Compiled* bind(Workspace& call, Arguments arguments, const Results* results) const {
    take(call, arguments);
    if (const Specializer* found = graphs.find(call.signature, call.graph))
      return &found->bind(call, results);
    describe_family(call.signature, arguments);
    if (families.find(call.signature, call.graph) != nullptr) return nullptr;
    if (const Compiled* found =
            programs->shortcuts ? programs->shortcuts->bind(call, results) : nullptr)
      return found;
    const Specializer* built = specializer(call, arguments);
    return built != nullptr ? &built->bind(call, results) : nullptr;
  }

  std::shared_ptr<const Paths> paths_for(Arguments arguments) const {
    std::vector<std::int64_t> key;
    describe_family(key, arguments);
    return families.find_or_make(key, [&] {
      std::vector<std::optional<Tensor>> statics(arguments.size());
      for (std::size_t i = 0; i < arguments.size(); ++i) {
        if (tracer.is_static(i, arguments[i])) statics[i] = Tensor::copy_of(as_view(arguments[i]));
      }
      const auto retrace = [tracer = shared_tracer, statics](Paths::Inputs inputs,
                                                             std::span<const std::int64_t> known) {
        std::vector<Argument> all;
        auto next = inputs.begin();
        for (const std::optional<Tensor>& value : statics) {
          const Arguments::Item item = value ? Arguments::Item{.view = &value->view()} : *next++;
          all.push_back(item.view != nullptr ? Argument(*item.view) : Argument(*item.number));
        }
        return tracer->trace_path(all, known);
      };
      return std::make_shared<const Paths>(programs, tracer.options(), retrace);
    });
  }

  /// Comes after `take`.
  std::vector<Tensor> follow(const Workspace& call, Arguments arguments,
                             const Results* results) const {
    return paths_for(arguments)->run(call.inputs, results, call.stream);
  }

  /// Comes after `take`. Null for a graph with segments.
  std::shared_ptr<const Specializer> find_or_build(const Workspace& call,
                                                   Arguments arguments) const {
    return graphs.find_or_make(call.signature, [&]() -> std::shared_ptr<const Specializer> {
      const runtime::Stopwatch stopwatch;
      auto [planner, symbols, free_symbols, path] = tracer.trace(arguments);
      if (path) {
        paths_for(arguments)->add(path);
        return nullptr;
      }
      frontend::Provenance provenance{.build_seconds = stopwatch.seconds()};
      for (std::size_t i = 0; i < arguments.size(); ++i) {
        const Parameter& parameter = tracer.parameters()[i];
        frontend::describe_argument(provenance.arguments, parameter.name, arguments[i],
                                    tracer.is_static(i, arguments[i]));
      }
      if (programs->shortcuts && free_symbols > 0) {
        std::vector<std::int64_t> key;
        describe_family(key, arguments);
        provenance.family.emplace(std::move(key), planner->interface(), free_symbols);
      }
      return std::make_shared<const Specializer>(std::move(planner), std::move(symbols),
                                                 tracer.options(), programs, std::move(provenance));
    });
  }

  std::shared_ptr<const frontend::Tracer> shared_tracer;
  const frontend::Tracer& tracer;
  std::shared_ptr<frontend::Programs> programs;
  mutable runtime::SignatureCache<Specializer> graphs;
  mutable runtime::SignatureCache<Paths> families;
  /// For each parameter.
  std::vector<std::vector<int>> dynamic_axes;
};

Function::Function(std::vector<Parameter> parameters, Builder builder, CompileOptions options,
                   std::source_location where) {
  frontend::validate(options, "Function");
  if (!options.input_layouts.empty())
    fail("Function: input_layouts is for compile; a function takes them from its arguments");
  state_ = std::make_shared<const State>(std::move(parameters), std::move(builder),
                                         std::move(options), where);
}

void Function::run(Arguments arguments, Results results, Stream stream) const {
  const Workspace::Lease call;
  call->stream = stream;
  if (const Compiled* compiled = state_->bind(*call, arguments, &results))
    return state_->programs->run(*compiled, *call);
  state_->follow(*call, arguments, &results);
}

std::vector<Tensor> Function::call(Arguments arguments, Stream stream) const {
  const Workspace::Lease call;
  call->stream = stream;
  const Compiled* compiled = state_->bind(*call, arguments, nullptr);
  return compiled != nullptr ? state_->programs->call(*compiled, *call)
                             : state_->follow(*call, arguments, nullptr);
}

Tensor Function::call_for_one(Arguments arguments) const {
  const Workspace::Lease call;
  if (const Compiled* compiled = state_->bind(*call, arguments, nullptr))
    return state_->programs->call_for_one(*compiled, *call);
  return frontend::only_result(state_->follow(*call, arguments, nullptr));
}

Executable Function::executable(Arguments arguments, Results results) const {
  const Workspace::Lease call;
  state_->take(*call, arguments);
  const std::shared_ptr<const Specializer> specializer = state_->find_or_build(*call, arguments);
  if (!specializer) {
    const std::shared_ptr<const Paths> paths = state_->paths_for(arguments);
    const Paths::Way way = paths->first_way(call->inputs);
    paths->plan(way, /*all=*/false);
    return Executable(
        std::make_shared<const Executable::State>(Executable::State{.paths = paths, .start = way}));
  }
  bind(*specializer, specializer->binder(), *call, results);
  return Executable(std::make_shared<const Executable::State>(
      Executable::State{specializer, specializer->compiled(*call)}));
}

std::vector<Argument> Function::stand_ins_for(const std::vector<Prototype>& arguments,
                                              const char* operation) const {
  // Aligned, as the memory of most calls is.
  alignas(runtime::buffer_alignment) static constexpr std::int64_t unread = 0;
  const Device device = state_->tracer.options().device;
  std::vector<Argument> stand_ins;
  for (const Prototype& argument : arguments) {
    if (argument.number_) {
      stand_ins.emplace_back(*argument.number_);
    } else if (argument.tensor_) {
      stand_ins.emplace_back(*argument.tensor_);
    } else {
      const View view =
          argument.layout_.is_ragged()
              ? detail::RaggedView::of(&unread, argument.dtype_, argument.layout_, device)
              : View(&unread, argument.dtype_, argument.layout_, device);
      if (const std::size_t i = stand_ins.size();
          i < parameters().size() && state_->tracer.is_static(i, {.view = &view})) {
        fail("{}: static argument {} has only a type and a shape; give its value", operation,
             quote(parameters()[i].name));
      }
      stand_ins.emplace_back(view);
    }
  }
  return stand_ins;
}

Executable Function::prepare(const std::vector<Prototype>& arguments,
                             const std::vector<Layout>& results) const {
  alignas(runtime::buffer_alignment) static std::int64_t unwritten = 0;
  const Device device = state_->tracer.options().device;
  const std::vector<Argument> stand_ins = stand_ins_for(arguments, "prepare");
  const Workspace::Lease call;
  const Specializer* specializer = state_->specializer(*call, stand_ins);
  if (specializer == nullptr) return executable(stand_ins);
  const std::vector<runtime::Port>& outputs = specializer->interface().outputs;
  std::vector<MutableView> result_views;
  for (const Layout& layout : results) {
    const std::size_t i = result_views.size();
    result_views.emplace_back(&unwritten, i < outputs.size() ? outputs[i].dtype : DType::f32,
                              layout, device);
  }
  return executable(stand_ins, result_views);
}

std::future<Executable> Function::prepare_in_background(std::vector<Prototype> arguments,
                                                        std::vector<Layout> results) const {
  return frontend::run_in_background(
      std::bind_front(&Function::prepare, *this, std::move(arguments), std::move(results)));
}

ExportedLibrary export_library(const Function& function, const std::vector<Prototype>& arguments,
                               const ExportOptions& options) {
  const std::vector<Argument> stand_ins = function.stand_ins_for(arguments, "export");
  // This checks their number, and the static ones.
  function.state_->take(*Workspace::Lease(), stand_ins);
  return frontend::export_subject(
      frontend::subject_of(function.state_->tracer, stand_ins, options.dims), options);
}

std::size_t Function::kernel_count(Arguments arguments, Results results) const {
  return executable(arguments, results).kernel_count();
}

std::size_t Function::scratch_bytes(Arguments arguments, Results results) const {
  return executable(arguments, results).scratch_bytes();
}

std::string Function::dump(Stage stage, Arguments arguments, Results results) const {
  const Workspace::Lease call;
  const Specializer* specializer = state_->specializer(*call, arguments);
  if (specializer == nullptr) {
    const std::shared_ptr<const Paths> paths = state_->paths_for(arguments);
    return paths->dump(paths->latest(paths->first_way(call->inputs)), stage);
  }
  frontend::Binder binder = specializer->binder();
  binder.device.reset();
  bind(*specializer, binder, *call, results);
  return specializer->dump(stage, *call);
}

const std::vector<Function::Parameter>& Function::parameters() const {
  return state_->tracer.parameters();
}
CacheStats Function::cache_stats() const { return state_->programs->cache_stats(); }
Metrics Function::metrics() const { return state_->programs->metrics(); }
void Function::set_timing(bool on) const { state_->programs->stats.set_timing(on); }

}  // namespace braze
