#pragma once

#include <braze/executable.h>

#include <future>
#include <source_location>

namespace braze {

class Expr;
struct ExportOptions;
struct ExportedLibrary;

/// Describes an argument of a future call, for `Function::prepare` and `export_library`.
class Prototype {
 public:
  /// A dense tensor.
  Prototype(DType dtype, const Shape& shape) : Prototype(dtype, Layout::dense(shape)) {}
  Prototype(DType dtype, const std::same_as<Layout> auto& layout)
      : dtype_(dtype), layout_(layout) {}
  /// A number or a tensor, whose value matters only for a static argument.
  Prototype(Scalar number) : number_(number) {}
  template <Element T>
  Prototype(T number) : number_(number) {}
  Prototype(const Tensor& value) : tensor_(value) {}

 private:
  friend class Function;

  DType dtype_ = DType::f32;
  Layout layout_;
  std::optional<Scalar> number_;
  std::optional<Tensor> tensor_;
};

/// Builds and compiles a graph for each signature that it is called with: the types, shapes and
/// layouts of the arguments and results, and the values of static arguments. `jit` makes one from a
/// lambda. Copies share one cache, and any number of threads may call it at once.
///
/// A C++ number in a call is a run-time argument of rank 0, which takes the type of the tensor that
/// it is combined with.
class BRAZE_API Function {
 public:
  /// An argument of the function. Its name is for errors and dumps, and must be unique.
  struct Parameter {
    std::string name;
    /// Whether the argument's value is part of the signature, and known while the graph is built.
    bool is_static = false;
    /// Whether a static argument past `max_static_elements` is taken as an ordinary one. The
    /// builder then finds it in `inputs`, and an empty tensor in its place in `statics`.
    bool may_be_large = false;
  };

  /// Adds operations and outputs to `graph`. `inputs` holds the arguments that are not static, and
  /// `statics` dense copies of the others, each in order. It may run on several threads at once,
  /// for different signatures. What it throws reaches the caller.
  using Builder = std::function<void(Graph& graph, const std::vector<Expr>& inputs,
                                     const std::vector<Tensor>& statics)>;

  /// The most elements that a static argument may have.
  static constexpr std::int64_t max_static_elements = 4096;

  /// Compiles nothing yet. `options.input_layouts` must be empty, since arguments have layouts.
  /// Dumps give `where` as the inputs' source location, or their names if `where` is empty.
  Function(std::vector<Parameter> parameters, Builder builder, CompileOptions options = {},
           std::source_location where = std::source_location::current());
  /// A move is a copy, so a moved-from `Function` stays usable.
  Function(const Function&) = default;
  Function& operator=(const Function&) = default;

  /// As in `Executable`.
  void run(Arguments arguments, Results results, Stream stream = nullptr) const;
  std::vector<Tensor> call(Arguments arguments, Stream stream = nullptr) const;
  template <std::convertible_to<Argument>... Args>
  Tensor operator()(const Args&... arguments) const {
    return call_for_one({Argument(arguments)...});
  }

  /// Compiles for a call without making it. Only static arguments are read. Without `results`, it
  /// compiles for the results that `call` would allocate. The executable takes the arguments that
  /// are not static, and shares the function's cache and statistics.
  Executable executable(Arguments arguments, Results results = {}) const;
  /// As `executable`, from types and shapes. `results` is empty, or has each result's layout.
  Executable prepare(const std::vector<Prototype>& arguments,
                     const std::vector<Layout>& results = {}) const;
  /// `prepare`, on a thread of its own. A call that needs the signature meanwhile waits for it, and
  /// so does the future's destructor.
  [[nodiscard]] std::future<Executable> prepare_in_background(
      std::vector<Prototype> arguments, std::vector<Layout> results = {}) const;

  /// As in `Executable`, for the signature of a call.
  std::size_t kernel_count(Arguments arguments, Results results = {}) const;
  std::size_t scratch_bytes(Arguments arguments, Results results = {}) const;
  std::string dump(Stage stage, Arguments arguments, Results results = {}) const;

  /// The parameters, in the order that calls pass them.
  const std::vector<Parameter>& parameters() const;
  /// As in `Executable`.
  CacheStats cache_stats() const;
  Metrics metrics() const;
  void set_timing(bool on) const;

 private:
  friend BRAZE_API ExportedLibrary export_library(const Function& function,
                                                  const std::vector<Prototype>& arguments,
                                                  const ExportOptions& options);
  struct State;

  /// Arguments that are fit only to be traced. Errors are in the name of `operation`.
  std::vector<Argument> stand_ins_for(const std::vector<Prototype>& arguments,
                                      const char* operation) const;

  Tensor call_for_one(Arguments arguments) const;

  std::shared_ptr<const State> state_;
};

}  // namespace braze
