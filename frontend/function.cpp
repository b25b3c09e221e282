// A call makes two lookups. Types, shapes and static values find the graph, so that it is built
// once; layouts then find its program.
#include <braze/function.h>

#include <set>

#include "frontend/background.h"
#include "frontend/describe_signature.h"
#include "frontend/snapshot.h"
#include "frontend/specializer.h"
#include "runtime/exec/stopwatch.h"
#include "runtime/fail.h"
#include "runtime/tensor/copy.h"
#include "runtime/tensor/ragged.h"

namespace braze {
namespace {

using frontend::Specializer;
using runtime::Workspace;

View as_view(Arguments::Item item) {
  return item.view != nullptr ? *item.view
                              : View(item.number->data(), item.number->dtype(), Layout());
}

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

void bind(const Specializer& specializer, Workspace& call, Results results,
          Specializer::Memory memory = Specializer::Memory::used) {
  specializer.bind_inputs(call, memory);
  if (results.size() == 0) {
    Specializer::bind_ports(call, specializer.default_outputs());
  } else {
    specializer.bind_results(call, results, memory);
  }
}

}  // namespace

struct Function::State {
  /// Fills in the signature of the graph, and leaves the arguments that are not static in `call`.
  void take(Workspace& call, Arguments arguments) const {
    if (arguments.size() != parameters.size()) {
      fail("run: got {} argument{}; expected {}", arguments.size(),
           arguments.size() == 1 ? "" : "s", parameters.size());
    }
    call.signature.clear();
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      const Arguments::Item item = arguments[i];
      describe_type(call.signature, item);
      if (parameters[i].is_static) {
        describe_value(call.signature, as_view(item), parameters[i].name);
      } else {
        call.inputs.push_back(item);
      }
    }
  }

  /// Lives as long as the lease of `call`.
  const Specializer& specializer(Workspace& call, Arguments arguments) const {
    take(call, arguments);
    if (const Specializer* found = graphs.find(call.signature, call.graph)) return *found;
    return call.graph.own(find_or_build(call, arguments));
  }

  /// Comes after `take`.
  std::shared_ptr<const Specializer> find_or_build(const Workspace& call,
                                                   Arguments arguments) const {
    return graphs.find_or_make(call.signature, [&] {
      const runtime::Stopwatch stopwatch;
      const Graph graph = build(arguments);
      frontend::Provenance provenance{.build_seconds = stopwatch.seconds()};
      for (std::size_t i = 0; i < arguments.size(); ++i) {
        frontend::describe_argument(provenance.arguments, parameters[i].name, arguments[i],
                                    parameters[i].is_static);
      }
      return std::make_shared<const Specializer>(graph, options, programs, std::move(provenance));
    });
  }

  Graph build(Arguments arguments) const {
    Graph graph = frontend::graph_sharing(weights);
    std::vector<Expr> inputs;
    std::vector<Tensor> statics;
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      const View view = as_view(arguments[i]);
      const std::string& name = parameters[i].name;
      // An imported model has no place in a source file.
      if (where.line() == 0) graph.set_label(name);
      if (parameters[i].is_static) {
        statics.push_back(Tensor::copy_of(view));
      } else if (arguments[i].number != nullptr) {
        inputs.push_back(graph.scalar_input(name, view.dtype(), where));
      } else {
        inputs.push_back(graph.input(name, view.dtype(), view.shape(), where));
      }
    }
    graph.set_label("");
    builder(graph, inputs, statics);
    if (const std::vector<Graph::Port> all = graph.inputs(); all.size() != inputs.size()) {
      fail("Function: the builder added the input {}; make it a parameter instead",
           quote(all.back().name));
    }
    return graph;
  }

  std::vector<Parameter> parameters;
  Builder builder;
  CompileOptions options;
  std::source_location where;
  std::shared_ptr<frontend::Programs> programs = std::make_shared<frontend::Programs>(options);
  std::shared_ptr<runtime::WeightStore> weights = std::make_shared<runtime::WeightStore>();
  mutable runtime::SignatureCache<Specializer> graphs =
      runtime::SignatureCache<Specializer>(options.max_signatures);
};

Function::Function(std::vector<Parameter> parameters, Builder builder, CompileOptions options,
                   std::source_location where) {
  frontend::validate(options, "Function");
  if (!options.input_layouts.empty())
    fail("Function: input_layouts is for compile; a function takes them from its arguments");
  if (!builder) fail("Function: the builder is empty");
  std::set<std::string_view> names;
  for (const Parameter& parameter : parameters) {
    if (!names.insert(parameter.name).second)
      fail("Function: two parameters are named {}", quote(parameter.name));
  }
  state_ = std::make_shared<const State>(std::move(parameters), std::move(builder),
                                         std::move(options), where);
}

void Function::run(Arguments arguments, Results results, Stream stream) const {
  const Workspace::Lease call;
  call->stream = stream;
  state_->specializer(*call, arguments).run(*call, results);
}

std::vector<Tensor> Function::call(Arguments arguments, Stream stream) const {
  const Workspace::Lease call;
  call->stream = stream;
  return state_->specializer(*call, arguments).call(*call);
}

Tensor Function::call_for_one(Arguments arguments) const {
  const Workspace::Lease call;
  return state_->specializer(*call, arguments).call_for_one(*call);
}

Executable Function::executable(Arguments arguments, Results results) const {
  const Workspace::Lease call;
  state_->take(*call, arguments);
  const std::shared_ptr<const Specializer> specializer = state_->find_or_build(*call, arguments);
  bind(*specializer, *call, results);
  return Executable(std::make_shared<const Executable::State>(
      Executable::State{specializer, specializer->compiled(*call)}));
}

Executable Function::prepare(const std::vector<Prototype>& arguments,
                             const std::vector<Layout>& results) const {
  // Aligned, and apart, as the memory of most calls is.
  alignas(runtime::buffer_alignment) static constexpr std::int64_t unread = 0;
  alignas(runtime::buffer_alignment) static std::int64_t unwritten = 0;
  std::vector<Argument> stand_ins;
  for (const Prototype& argument : arguments) {
    if (argument.number_) {
      stand_ins.emplace_back(*argument.number_);
    } else if (argument.tensor_) {
      stand_ins.emplace_back(*argument.tensor_);
    } else if (const std::size_t i = stand_ins.size();
               i < parameters().size() && parameters()[i].is_static) {
      fail("prepare: static argument {} has only a type and a shape; give its value",
           quote(parameters()[i].name));
    } else if (argument.layout_.is_ragged()) {
      stand_ins.emplace_back(detail::RaggedView::of(&unread, argument.dtype_, argument.layout_,
                                                    state_->options.device));
    } else {
      stand_ins.emplace_back(
          View(&unread, argument.dtype_, argument.layout_, state_->options.device));
    }
  }

  const Workspace::Lease call;
  const Specializer& specializer = state_->specializer(*call, stand_ins);
  const std::vector<runtime::Port>& outputs = specializer.default_outputs();
  std::vector<MutableView> result_views;
  for (const Layout& layout : results) {
    const std::size_t i = result_views.size();
    result_views.emplace_back(&unwritten, i < outputs.size() ? outputs[i].dtype : DType::f32,
                              layout, state_->options.device);
  }
  return executable(stand_ins, result_views);
}

std::future<Executable> Function::prepare_in_background(std::vector<Prototype> arguments,
                                                        std::vector<Layout> results) const {
  return frontend::run_in_background(
      std::bind_front(&Function::prepare, *this, std::move(arguments), std::move(results)));
}

std::size_t Function::kernel_count(Arguments arguments, Results results) const {
  return executable(arguments, results).kernel_count();
}

std::size_t Function::scratch_bytes(Arguments arguments, Results results) const {
  return executable(arguments, results).scratch_bytes();
}

std::string Function::dump(Stage stage, Arguments arguments, Results results) const {
  const Workspace::Lease call;
  const Specializer& specializer = state_->specializer(*call, arguments);
  bind(specializer, *call, results, Specializer::Memory::unused);
  return specializer.dump(stage, *call);
}

const std::vector<Function::Parameter>& Function::parameters() const { return state_->parameters; }
CacheStats Function::cache_stats() const { return state_->programs->cache_stats(); }
Metrics Function::metrics() const { return state_->programs->metrics(); }
void Function::set_timing(bool on) const { state_->programs->stats.set_timing(on); }

}  // namespace braze
