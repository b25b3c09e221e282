// A call makes two lookups. Types, shapes and static values find the graph, so that it is built
// once; layouts then find its program.
#include <braze/function.h>

#include <set>

#include "frontend/specializer.h"
#include "runtime/copy.h"
#include "runtime/fail.h"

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

void bind(const Specializer& specializer, Workspace& call, Results results) {
  specializer.bind_inputs(call);
  if (results.size() == 0) {
    Specializer::bind_ports(call, specializer.default_outputs());
  } else {
    specializer.bind_results(call, results);
  }
}

}  // namespace

struct Function::State {
  /// Finds the graph for `arguments`, and leaves those that are not static in `call`.
  const Specializer& specializer(Workspace& call, Arguments arguments) const {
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
    if (const Specializer* found = graphs.find(call.signature)) return *found;
    return graphs.find_or_make(call.signature, [&] {
      return std::make_shared<const Specializer>(build(arguments), options, counters);
    });
  }

  Graph build(Arguments arguments) const {
    Graph graph;
    std::vector<Expr> inputs;
    std::vector<Tensor> statics;
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      const View view = as_view(arguments[i]);
      const std::string& name = parameters[i].name;
      if (parameters[i].is_static) {
        statics.push_back(Tensor::copy_of(view));
      } else if (arguments[i].number != nullptr) {
        inputs.push_back(graph.scalar_input(name, view.dtype(), where));
      } else {
        inputs.push_back(graph.input(name, view.dtype(), view.shape(), where));
      }
    }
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
  std::shared_ptr<frontend::CacheCounters> counters = std::make_shared<frontend::CacheCounters>();
  mutable runtime::SignatureCache<Specializer> graphs;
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
  auto state = std::make_shared<State>();
  state->parameters = std::move(parameters);
  state->builder = std::move(builder);
  state->options = std::move(options);
  state->where = where;
  state_ = std::move(state);
}

void Function::run(Arguments arguments, Results results) const {
  const Workspace::Lease call;
  state_->specializer(*call, arguments).run(*call, results);
}

std::vector<Tensor> Function::call(Arguments arguments) const {
  const Workspace::Lease call;
  const Specializer& specializer = state_->specializer(*call, arguments);
  return specializer.call(*call, specializer.default_outputs());
}

Tensor Function::call_for_one(Arguments arguments) const {
  const Workspace::Lease call;
  const Specializer& specializer = state_->specializer(*call, arguments);
  return specializer.call_for_one(*call, specializer.default_outputs());
}

Executable Function::executable(Arguments arguments, Results results) const {
  const Workspace::Lease call;
  const Specializer& specializer = state_->specializer(*call, arguments);
  bind(specializer, *call, results);
  return Executable(std::make_shared<const Executable::State>(
      Executable::State{{state_, &specializer}, specializer.program(*call)}));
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
  bind(specializer, *call, results);
  return specializer.dump(stage, *call);
}

const std::vector<Function::Parameter>& Function::parameters() const { return state_->parameters; }
CacheStats Function::cache_stats() const { return state_->counters->read(); }

}  // namespace braze
