// Calls. A function's Python builder comes with each call, and is not stored: braze runs a builder
// only on the calling thread, and a reference from C++ would be a cycle that Python cannot see.
#include <braze/aot.h>
#include <fmt/format.h>

#include "casters.h"
#include "gil.h"
#include "module.h"

namespace braze::python {
namespace {

/// The call that this thread is making. A builder may make another.
class Call {
 public:
  Call(nb::handle builder, nb::handle leaves)
      : arguments(leaves), builder_(builder), leaves_(leaves) {
    innermost = this;
  }
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call() { innermost = outer_; }

  static void build(Graph& graph, const std::vector<Expr>& inputs, bool has_symbols) {
    const Call& call = *innermost;
    if (call.interrupt_) std::rethrow_exception(call.interrupt_);
    const WithGil held;
    try {
      const Trace trace(graph, has_symbols);
      const std::vector<Expr> outputs = to_exprs(call_python(call.builder_, inputs, call.leaves_));
      const AtCallersLine label;
      for (std::size_t i = 0; i < outputs.size(); ++i)
        graph.output(fmt::format("output_{}", i), outputs[i]);
    } catch (const nb::python_error& error) {
      // An export goes on with other sizes after a `UsageError`.
      if (call.is_for_export && error.matches(nb::module_::import_("braze").attr("UsageError")))
        throw UsageError(nb::str(error.value()).c_str());
      if (!error.matches(PyExc_Exception))
        call.interrupt_ = std::make_exception_ptr(PythonFailure(error));
      throw PythonFailure(error);
    }
  }

  const ArgumentList arguments;
  bool is_for_export = false;

 private:
  inline static thread_local const Call* innermost = nullptr;

  nb::handle builder_;
  nb::handle leaves_;
  /// A builder that fails after braze has guessed a measure is run again with the true value. That
  /// must not lose a Ctrl-C or a `sys.exit`, which no guess can have caused.
  mutable std::exception_ptr interrupt_;
  const Call* outer_ = innermost;
};

/// Calls a C function that is declared as PyTorch's `torch_parallel_for` is.
ParallelFor parallel_for_at(std::uintptr_t address) {
  using Task = std::function<void(int)>;
  using Range = void(std::int64_t begin, std::int64_t end, void* task);
  using Pool =
      std::int32_t(std::int64_t begin, std::int64_t end, std::int64_t grain, Range*, void*);
  return [pool = reinterpret_cast<Pool*>(address)](int count, const Task& task) {
    const auto range = [](std::int64_t begin, std::int64_t end, void* context) {
      for (std::int64_t i = begin; i < end; ++i) (*static_cast<Task*>(context))(i);
    };
    if (pool(0, count, 1, range, const_cast<Task*>(&task)) != 0)
      throw RuntimeError("run: the caller's thread pool failed");
  };
}

Function make_function(const std::vector<std::pair<std::string, bool>>& names_and_statics,
                       const std::vector<std::tuple<int, int, std::string>>& dynamic_axes,
                       CompileOptions options) {
  std::vector<Function::Parameter> parameters;
  parameters.reserve(names_and_statics.size());
  for (const auto& [name, is_static] : names_and_statics) parameters.push_back({name, is_static});
  for (const auto& [argument, axis, name] : dynamic_axes)
    options.dynamic_axes.push_back({argument, axis, name});
  auto builder = [has_symbols = !dynamic_axes.empty()](Graph& graph,
                                                       const std::vector<Expr>& inputs,
                                                       const std::vector<Tensor>& /*statics*/) {
    Call::build(graph, inputs, has_symbols);
  };
  return {std::move(parameters), builder, std::move(options), std::source_location()};
}

List call(const Function& function, nb::handle builder, nb::handle leaves) {
  const Call call(builder, leaves);
  nb::list results;
  for (Tensor& tensor : without_gil([&] { return function.call(call.arguments); }))
    results.append(to_python(std::move(tensor)));
  return results;
}

void run(const Function& function, nb::handle builder, nb::handle leaves, Results results,
         Stream stream = nullptr) {
  const Call call(builder, leaves);
  without_gil([&] { function.run(call.arguments, results, stream); });
}

void run_into(const Function& function, nb::handle builder, nb::handle leaves, nb::handle out,
              std::uintptr_t stream) {
  std::vector<Array> arrays;
  std::vector<MutableView> results;
  for (const nb::handle array : out)
    results.push_back(arrays.emplace_back(Array::to_write(array)).view);
  run(function, builder, leaves, results, reinterpret_cast<Stream>(stream));
}

/// An array gives only its type and its shape, unless it is static.
ExportedLibrary export_function(const Function& function, nb::handle builder, nb::handle leaves,
                                const ExportOptions& options) {
  Call call(builder, leaves);
  call.is_for_export = true;
  const Arguments arguments = call.arguments;
  std::vector<Prototype> prototypes;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const auto [view, number] = arguments[i];
    if (view == nullptr) {
      prototypes.emplace_back(*number);
    } else if (i < function.parameters().size() && function.parameters()[i].is_static) {
      prototypes.emplace_back(Tensor::copy_of(*view));
    } else {
      prototypes.emplace_back(view->dtype(), view->shape());
    }
  }
  return without_gil([&] { return export_library(function, prototypes, options); });
}

/// Whether the arguments need no flattening, and only numbers are given for static parameters.
bool takes_as_is(const Function& function, PyObject* args) {
  const std::vector<Function::Parameter>& parameters = function.parameters();
  if (PyTuple_GET_SIZE(args) != std::ssize(parameters)) return false;
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    const nb::handle argument = PyTuple_GET_ITEM(args, i);
    if (!is_number(argument) && (parameters[i].is_static || !is_numpy_array(argument)))
      return false;
  }
  return true;
}

/// Null unless the call is plain: positional NumPy arrays and numbers, and at most one `out`.
/// `plain` is a function, its builder, and what gives its results their structure, if they have
/// one.
nb::object try_plain_call(PyObject* plain, PyObject* args, PyObject* kwargs) {
  auto& function = *nb::inst_ptr<Function>(PyTuple_GET_ITEM(plain, 0));
  const nb::handle builder = PyTuple_GET_ITEM(plain, 1);
  const nb::handle rebuild = PyTuple_GET_ITEM(plain, 2);
  if (!takes_as_is(function, args)) return {};
  if (kwargs == nullptr || PyDict_GET_SIZE(kwargs) == 0) {
    const nb::list results = call(function, builder, args);
    return rebuild.is_none() ? nb::object(results[0]) : call_python(rebuild, results);
  }
  static PyObject* const out_name = PyUnicode_InternFromString("out");
  const nb::handle out = PyDict_GetItem(kwargs, out_name);
  if (PyDict_GET_SIZE(kwargs) > 1 || !rebuild.is_none() || !out || !is_numpy_array(out)) return {};
  const Array array = Array::to_write(out);
  run(function, builder, args, std::span(&array.view, 1));
  return nb::borrow(out);
}

nb::object dispatch(nb::handle self, PyObject* args, PyObject* kwargs) {
  static PyObject* const plain_name = PyUnicode_InternFromString("_plain");
  if (const nb::object plain = nb::getattr(self, plain_name); !plain.is_none()) {
    try {
      if (nb::object result = try_plain_call(plain.ptr(), args, kwargs)) return result;
    } catch (const PythonFailure& failure) {
      if (!failure.is_a(self.attr("_Retrace"))) throw;
    }
  }
  nb::dict keywords;
  if (kwargs != nullptr) keywords.update(kwargs);
  return call_python(self.attr("_dispatch"), nb::handle(args), keywords);
}

/// The base of `braze.Function`, which makes plain calls without running any Python. It fills the
/// call slot itself, since a bound `__call__` would repack the arguments twice.
struct Dispatcher {
  static PyObject* call(PyObject* self, PyObject* args, PyObject* kwargs) {
    try {
      return dispatch(self, args, kwargs).release().ptr();
    } catch (const std::exception&) {
      // Only a bound function translates exceptions.
      return PyObject_CallNoArgs(nb::cpp_function([] { throw; }).ptr());
    }
  }

  inline static const std::array<PyType_Slot, 2> slots = {
      PyType_Slot{Py_tp_call, reinterpret_cast<void*>(call)}, PyType_Slot{}};
};

void define_options(nb::module_& module) {
  nb::class_<CompileOptions>(module, "Options")
      .def(
          "__init__",
          [](CompileOptions* options, int threads, Math math, bool fuse, int max_signatures,
             std::uintptr_t parallel_for, const std::string& device) {
            new (options) CompileOptions{
                .device = parse_device(device),
                .fuse = fuse,
                .threads = threads,
                .parallel_for = parallel_for != 0 ? parallel_for_at(parallel_for) : nullptr,
                .math = math,
                .max_signatures = max_signatures};
          },
          nb::kw_only(), "threads"_a = 0, "math"_a = "strict", "fuse"_a = true,
          "max_signatures"_a = CompileOptions().max_signatures, "parallel_for"_a = 0,
          "device"_a = "cpu")
      .def_ro("max_signatures", &CompileOptions::max_signatures);
}

void define_export_types(nb::module_& module) {
  using Range = std::tuple<std::string, std::int64_t, std::int64_t>;
  nb::class_<ExportOptions>(module, "ExportOptions")
      .def(
          "__init__",
          [](ExportOptions* options, std::string name, const nb::bytes& folder,
             const std::vector<Range>& ranges, std::vector<std::string> cpus,
             std::optional<std::size_t> max_built_in_bytes) {
            new (options) ExportOptions{.name = std::move(name),
                                        .output_dir = {folder.c_str(), folder.size()},
                                        .cpus = std::move(cpus)};
            for (const auto& [symbol, least, most] : ranges)
              options->dims.push_back({symbol, least, most});
            if (max_built_in_bytes) options->max_built_in_bytes = *max_built_in_bytes;
          },
          "name"_a, "folder"_a, "ranges"_a, "cpus"_a, "max_built_in_bytes"_a.none());
  nb::class_<ExportedLibrary>(module, "ExportedLibrary")
      .def_ro("needs_weights", &ExportedLibrary::needs_weights)
      .def_ro("plans", &ExportedLibrary::plans)
      .def_ro("rejected_sizes", &ExportedLibrary::rejected_sizes);
}

void define_cache_stats(nb::module_& module) {
  nb::class_<CacheStats>(module, "CacheStats", "How the calls of a function were served.")
      .def_ro("hits", &CacheStats::hits, "Calls whose signature had been met before.")
      .def_ro("misses", &CacheStats::misses, "New signatures. Most need no new plan.")
      .def_ro("evictions", &CacheStats::evictions, "Signatures dropped for `max_signatures`.")
      .def_ro("plans", &CacheStats::plans, "Plans made.")
      .def_ro("compile_seconds", &CacheStats::compile_seconds, "Time spent tracing and compiling.")
      .def("__repr__", [](const CacheStats& stats) {
        return fmt::format(
            "CacheStats(hits={}, misses={}, evictions={}, plans={}, compile_seconds={})",
            stats.hits, stats.misses, stats.evictions, stats.plans, stats.compile_seconds);
      });
}

CacheStats total_stats(const std::vector<const Function*>& functions) {
  CacheStats total;
  for (const Function* function : functions) {
    const CacheStats stats = function->cache_stats();
    total.hits += stats.hits;
    total.misses += stats.misses;
    total.evictions += stats.evictions;
    total.plans += stats.plans;
    total.compile_seconds += stats.compile_seconds;
  }
  return total;
}

}  // namespace

void define_function(nb::module_& module) {
  define_options(module);
  define_cache_stats(module);
  define_export_types(module);
  nb::class_<Function>(module, "Function")
      .def_static("make", make_function)
      .def("call", call, "builder"_a.none(), "leaves"_a)
      .def("run", run_into, "builder"_a.none(), "leaves"_a, "out"_a, "stream"_a = 0)
      .def("export", export_function, "builder"_a.none(), "leaves"_a, "options"_a)
      .def("kernel_count",
           [](const Function& function, nb::handle builder, nb::handle leaves) {
             const Call call(builder, leaves);
             return without_gil([&] { return function.kernel_count(call.arguments); });
           })
      .def("dump",
           [](const Function& function, nb::handle builder, nb::handle leaves,
              const std::string& name) {
             const Call call(builder, leaves);
             return without_gil([&] { return function.dump(parse_stage(name), call.arguments); });
           })
      .def("metrics", [](const Function& function) { return to_string(function.metrics()); })
      .def("set_timing", [](const Function& function, bool on) { function.set_timing(on); });
  nb::class_<Dispatcher>(module, "Dispatcher", nb::type_slots(Dispatcher::slots.data()))
      .def(nb::init());
  module.def("cache_stats", total_stats);
}

}  // namespace braze::python
