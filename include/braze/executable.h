#pragma once

#include <braze/arguments.h>
#include <braze/metrics.h>
#include <braze/options.h>

#include <string>
#include <vector>

namespace braze {

class Graph;

/// An input or an output of an executable.
struct TensorInfo {
  std::string name;
  DType dtype = DType::f32;
  Layout layout;
};

/// A compiled graph. Copies share it, and any number of threads may call it at once.
///
/// Arguments have the types and shapes of the graph's inputs; a C++ number stands for an input of
/// rank 0. Any layouts will do: each new combination is compiled on first use.
class BRAZE_API Executable {
 public:
  /// A move is a copy, so a moved-from `Executable` stays usable.
  Executable(const Executable&) = default;
  Executable& operator=(const Executable&) = default;

  /// Writes into `results`, which may overlap the arguments but not each other. A warm call
  /// allocates nothing, unless it has to copy an argument that a result overlaps, or the graph has
  /// a loop or `depends_on_data`. On a GPU it only queues its kernels in `stream`, unless a gather
  /// may throw or the host must read a size or a loop's condition.
  void run(Arguments arguments, Results results, Stream stream = nullptr) const;
  /// Allocates the results, on the executable's device. Gaps in a layout, and the elements that a
  /// `scatter` does not write, are zero.
  std::vector<Tensor> call(Arguments arguments, Stream stream = nullptr) const;
  /// As `call`. Throws unless there is exactly one result.
  template <std::convertible_to<Argument>... Args>
  Tensor operator()(const Args&... arguments) const {
    return call_for_one({Argument(arguments)...});
  }

  /// Whether sizes or branches depend on data. If so, `outputs` and the rest describe the latest
  /// call, and a guess before the first. `run` takes results that are longer than they need to be
  /// along such an axis, and fills their beginning.
  bool depends_on_data() const;
  /// These describe the layouts that the executable was first compiled for.
  std::vector<TensorInfo> inputs() const;
  std::vector<TensorInfo> outputs() const;
  /// How many kernels a call runs.
  std::size_t kernel_count() const;
  /// The working memory of a call on one thread: the tensors between kernels, and the thread's
  /// scratch. Arguments, results and weights are not counted.
  std::size_t scratch_bytes() const;
  /// The text of a stage. `Graph::parse` reads back `Stage::graph`, which includes the weights.
  std::string dump(Stage stage) const;

  /// Snapshots, which may be taken while other threads call.
  CacheStats cache_stats() const;
  Metrics metrics() const;
  /// Whether calls time their kernels, which reads the clock twice for each. Off at first.
  void set_timing(bool on) const;

 private:
  friend class Function;
  friend BRAZE_API Executable compile(const Graph& graph, const CompileOptions& options);
  struct State;

  explicit Executable(std::shared_ptr<const State> state) : state_(std::move(state)) {}
  Tensor call_for_one(Arguments arguments) const;

  std::shared_ptr<const State> state_;
};

/// Compiles `graph` as it is now. The graph may then change or be destroyed.
BRAZE_API Executable compile(const Graph& graph, const CompileOptions& options = {});

/// As `compile(graph, options).dump(stage)`, but goes no further than `stage` and loads nothing.
/// For `Device::cuda` it needs no GPU, if `options` names a chip.
BRAZE_API std::string dump(const Graph& graph, Stage stage, const CompileOptions& options = {});

}  // namespace braze
