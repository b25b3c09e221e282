#include "frontend/tracer.h"

#include <set>

#include "frontend/graph_builder.h"
#include "frontend/varying_numbers.h"
#include "ir/dialect/symbols.h"

namespace braze::frontend {
namespace {

/// The histories start afresh after this many combinations of types and ranks.
constexpr std::size_t most_histories = 256;
/// Those of the scalar constants do after this many different counts of operations.
constexpr std::size_t most_number_histories = 16;

std::string axis_name(int axis, const Function::Parameter& parameter) {
  return fmt::format("axis {} of {}", axis, quote(parameter.name));
}

/// Gives a symbol to each dynamic axis of a call.
class DeclaredAxes {
 public:
  DeclaredAxes(GraphState& state, std::span<const Function::Parameter> parameters,
               std::span<const DynamicAxis> axes, Arguments arguments) {
    std::map<std::string_view, std::pair<Size, std::string>> named;
    std::map<std::pair<std::size_t, int>, std::string_view> names;
    for (const auto& [argument, given, name] : axes) {
      const Shape shape = as_view(arguments[argument]).shape();
      const int axis = given < 0 ? given + shape.rank() : given;
      if (axis < 0 || axis >= shape.rank()) {
        mistake = fmt::format("argument {} has shape {}, but its axis {} is declared dynamic",
                              quote(parameters[argument].name), shape, given);
        continue;
      }
      std::string place = axis_name(axis, parameters[argument]);
      if (const auto [known, is_new] = names.try_emplace({argument, axis}, name); !is_new) {
        if (known->second != name) {
          mistake = fmt::format("{} is declared dynamic twice, as {} and as {}", place,
                                quote(known->second), quote(name));
        }
        continue;
      }
      const auto first = named.find(name);
      if (first != named.end() && first->second.first.example() == shape[axis]) {
        symbols[{argument, axis}] = first->second.first;
        continue;
      }
      if (first != named.end()) {
        mistake = fmt::format("{} makes {} {}, but {} makes it {}", place, quote(name), shape[axis],
                              first->second.second, first->second.first.example());
      }
      const Size symbol = state.add_symbol(name.empty() ? place : quote(name), shape[axis]);
      symbols[{argument, axis}] = symbol;
      if (!name.empty()) named.try_emplace(name, symbol, std::move(place));
    }
  }

  /// By argument and axis.
  std::map<std::pair<std::size_t, int>, Size> symbols;
  /// What is wrong with the arguments, if anything. It is thrown only if the builder succeeds,
  /// since the builder's own error would be more specific.
  std::string mistake;
};

runtime::Digest key_of(const GraphPart& part) {
  const runtime::Lock lock(GraphState::of(part.graph)->mutex);
  std::string text = ir::symbolic_form(llvm::cast<ir::GraphOp>(part.op));
  llvm::raw_string_ostream out(text);
  for (const auto& symbol : part.symbols->symbols) out << (symbol.is_size ? 's' : 'n');
  for (const ir::Condition& condition : part.symbols->conditions.list()) out << condition << ';';
  return runtime::digest_of(text);
}

/// Why a graph over `table` is needed, beside the `latest` one.
std::string cause_of(const compiler::SymbolTable& table, const Planner* latest) {
  if (latest == nullptr) return "no plan exists";
  const runtime::Formulas& earlier = latest->interface().formulas;
  std::vector<std::string_view> changed;
  for (const auto& symbol : table.symbols) {
    if (!llvm::is_contained(earlier.symbols, symbol.name)) changed.emplace_back(symbol.name);
  }
  if (!changed.empty()) return fmt::format("new symbols: {}", fmt::join(changed, "; "));
  if (earlier.symbols.size() == table.symbols.size()) {
    std::vector<std::int64_t> values = runtime::first_values(table.examples());
    if (const auto failure = earlier.evaluate(values)) return earlier.describe(*failure, values);
  }
  return "the builder made another graph";
}

}  // namespace

Tracer::Tracer(std::vector<Function::Parameter> parameters, Function::Builder builder,
               CompileOptions options, std::source_location where)
    : parameters_(std::move(parameters)),
      builder_(std::move(builder)),
      options_(std::move(options)),
      where_(where) {
  if (!builder_) fail("Function: the builder is empty");
  std::set<std::string_view> names;
  for (const Function::Parameter& parameter : parameters_) {
    if (!names.insert(parameter.name).second)
      fail("Function: two parameters are named {}", quote(parameter.name));
  }
  for (const DynamicAxis& axis : options_.dynamic_axes) {
    if (axis.argument < 0 || axis.argument >= std::ssize(parameters_)) {
      fail("Function: dynamic_axes names argument {}, but there are {} parameters", axis.argument,
           parameters_.size());
    }
    if (parameters_[axis.argument].is_static)
      fail("Function: dynamic_axes names {}, which is static",
           quote(parameters_[axis.argument].name));
  }
}

Tracer::Tracer(const Tracer& other, std::vector<DynamicAxis> dynamic_axes)
    : parameters_(other.parameters_),
      builder_(other.builder_),
      options_(other.options_),
      where_(other.where_),
      weights_(other.weights_) {
  options_.dynamic_axes = std::move(dynamic_axes);
}

void Tracer::build(Graph& graph, Arguments arguments, History sizes,
                   std::span<const std::int64_t> known) const {
  const std::shared_ptr<GraphState>& state = GraphState::of(graph);
  state->store = weights_;
  const DeclaredAxes declared(*state, parameters_, options_.dynamic_axes, arguments);
  state->tracing = {.sizes = std::move(sizes),
                    .declared = state->symbols.symbols.size(),
                    .known = {known.begin(), known.end()}};

  std::vector<Expr> inputs;
  std::vector<Tensor> statics;
  for (const auto [i, parameter] : llvm::enumerate(parameters_)) {
    const View view = as_view(arguments[i]);
    // An imported model has no place in a source file.
    if (where_.line() == 0) graph.set_label(parameter.name);
    const bool is_known = is_static(i, arguments[i]);
    if (parameter.is_static) statics.push_back(is_known ? Tensor::copy_of(view) : Tensor());
    if (is_known) continue;
    GraphBuilder builder("input", state, where_);
    Extents shape;
    for (const int axis : llvm::seq(view.rank())) {
      const auto symbol = declared.symbols.find({i, axis});
      shape.push_back(symbol != declared.symbols.end() ? symbol->second
                                                       : state->size_for(view.shape()[axis], [&] {
                                                           return axis_name(axis, parameter);
                                                         }));
    }
    inputs.push_back(builder.finish(builder.input(parameter.name, view.dtype(), shape),
                                    /*weak=*/arguments[i].number != nullptr));
  }
  graph.set_label("");
  builder_(graph, inputs, statics);
  if (!declared.mistake.empty()) fail("run: {}", declared.mistake);
  if (state->input_names.size() != inputs.size()) {
    fail("Function: the builder added the input {}; make it a parameter instead",
         quote(graph.inputs().back().name));
  }
}

std::shared_ptr<const Planner> Tracer::planner_for(const GraphPart& part, bool is_shared) const {
  const std::optional<runtime::Digest> key = is_shared ? std::optional(key_of(part)) : std::nullopt;
  const runtime::Lock lock(mutex_);
  if (key) {
    if (auto known = planners_[*key].lock()) return known;
  }
  auto planner = std::make_shared<const Planner>(snapshot(part, options_), options_,
                                                 cause_of(*part.symbols, latest_.lock().get()));
  std::erase_if(planners_, [](const auto& entry) { return entry.second.expired(); });
  if (key) planners_[*key] = planner;
  latest_ = planner;
  return planner;
}

Tracer::Trace Tracer::trace(Arguments arguments, std::span<const std::int64_t> known,
                            bool needs_path) const {
  std::string types;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const View view = as_view(arguments[i]);
    types += {static_cast<char>(view.dtype()), static_cast<char>(view.rank())};
  }
  Histories histories;
  {
    const runtime::Lock lock(mutex_);
    if (histories_.size() >= most_histories) histories_.clear();
    histories = histories_[types];
  }
  histories.sizes.rewind();

  Graph graph;
  std::exception_ptr failure;
  try {
    build(graph, arguments, std::move(histories.sizes), known);
  } catch (...) {
    // The builder may only have been misled by a guess.
    if (GraphState::of(graph)->measured.size() <= known.size()) throw;
    failure = std::current_exception();
  }
  Trace trace;
  {
    GraphState& state = *GraphState::of(graph);
    const runtime::Lock lock(state.mutex);
    if (histories.numbers.size() >= most_number_histories) histories.numbers.clear();
    History& numbers = histories.numbers[state.operation_count];
    numbers.rewind();
    pass_varying_numbers(state, numbers);
    // NOLINTNEXTLINE(bugprone-unchecked-optional-access): `build` has set it.
    const Tracing& tracing = *state.tracing;
    histories.sizes = tracing.sizes;
    trace.free_symbols = tracing.is_pinned || tracing.has_met_error ? 0 : tracing.declared;
    trace.symbols = state.symbols.examples();
  }
  if (needs_path || has_segments(graph)) {
    const auto path = cut_into_segments(graph, trace.free_symbols, [&](const GraphPart& part) {
      return planner_for(part, /*is_shared=*/true);
    });
    path->failure = failure;
    trace.path = path;
  } else {
    trace.planner = planner_for(whole_of(graph), /*is_shared=*/!trace.symbols.empty());
  }
  const runtime::Lock lock(mutex_);
  histories_[types] = std::move(histories);
  return trace;
}

std::shared_ptr<const Path> Tracer::trace_alone(Arguments arguments, bool& is_pinned) const {
  Graph graph;
  std::exception_ptr failure;
  try {
    build(graph, arguments, {}, {});
  } catch (const UsageError&) {
    failure = std::current_exception();
  }
  const Tracing& tracing = *GraphState::of(graph)->tracing;
  is_pinned = tracing.is_pinned || (tracing.has_met_error && !failure);
  const auto path = cut_into_segments(graph, tracing.declared, [&](const GraphPart& part) {
    return planner_for(part, /*is_shared=*/false);
  });
  path->failure = failure;
  return path;
}

}  // namespace braze::frontend
