// Builds a graph and its reference results side by side, runs it, and compares the two.
//
//     Trial trial;
//     const Twin x = trial.input(random.array(DType::f32, {3, 50}));
//     trial.output("softmax", both([](auto x) { return softmax(x * 2); }, x));
//     BOOST_TEST(trial.failure() == "");
#pragma once

#include <braze/braze.h>
#include <braze/ops.h>

#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "tests/reference/ops.h"
#include "tests/support/guarded_buffer.h"
#include "tests/support/random.h"

namespace braze::test {

/// A value in a graph, and what it must be.
struct Twin {
  Expr expr;
  Array array;

  DType dtype() const { return array.dtype(); }
  const Shape& shape() const { return array.shape(); }
  int rank() const { return array.rank(); }
};

/// Applies the generic function `f` to the graph's values and to the reference's.
template <typename F, typename... Twins>
Twin both(const F& f, const Twins&... operands) {
  return {.expr = f(operands.expr...), .array = f(operands.array...)};
}

/// A run that broke a rule. The message says where, and how.
class Mismatch : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Where an output lies.
struct Placement {
  /// Dense if absent.
  std::optional<Layout> layout = {};
  /// The buffer that it shares, as `Trial::buffers()` counts them. Negative for one of its own.
  int buffer = -1;
  /// In elements, from the start of the buffer to the start of the layout's span.
  std::int64_t shift = 0;
};

/// Every buffer lies against a guard page. Every byte that is not an element of an output must be
/// the same after a run as before it.
class Trial {
 public:
  /// Elements of one type and layout, in a buffer.
  struct Region {
    DType dtype;
    Layout layout;
    int buffer;
    std::int64_t shift;
  };

  /// What a run gave.
  struct Run {
    Executable executable;
    /// The bits of each element of each output.
    std::vector<std::vector<std::uint64_t>> outputs;
  };

  Trial() = default;
  /// Builds in the graph of a function, whose builder was given `inputs`.
  Trial(const Graph& graph, std::vector<Expr> inputs) : graph_(graph), given_(std::move(inputs)) {}

  /// Where `layout` maps several positions to one element, the last of `values` is kept.
  Twin input(const Array& values, const std::optional<Layout>& layout = {});
  /// A run-time argument that behaves as a C++ number.
  Twin number(Scalar value);
  Twin constant(const Array& values);
  /// The values and the lengths of a batch that is borrowed from `samples`.
  std::pair<Twin, Twin> ragged(const std::vector<Array>& samples,
                               const std::vector<Layout>& layouts, const CollateOptions& options);
  /// Returns the value as its other users see it, which is rounded to its type.
  Twin output(std::string_view name, const Twin& value, const Placement& placement = {});

  Graph& graph() { return graph_; }
  /// The first region of each buffer.
  const std::vector<Region>& buffers() const { return owners_; }
  std::vector<Array> expected() const;

  /// Compiles and runs, on any device. Throws `Mismatch` unless the results are ones
  /// that the reference allows.
  Run run(CompileOptions options = {}, End guarded = End::high) const;
  /// The same, with any way to make the call. It returns the executable that it ran.
  using Call =
      std::function<Executable(const std::vector<Argument>&, const std::vector<MutableView>&)>;
  Run run_with(const Call& call, Device device, End guarded) const;
  /// How alike two runs must be.
  enum class Agree : std::uint8_t {
    in_every_bit,
    but_for_which_nan,  ///< As other code for the same schedule must.
    but_for_sums,       ///< As fused and unfused runs must.
  };
  /// Throws `Mismatch` unless they are.
  void compare(const Run& a, const Run& b, Agree agree) const;
  /// Runs an export for `cpu` on dense copies of the arguments, and checks it as `run` does. A
  /// graph with a ragged input, a number that is used as another type or a measured size just gets
  /// `run`.
  Run run_exported(const std::string& cpu, const CompileOptions& options = {}) const;
  /// Runs with each end guarded in turn. Returns what went wrong, if anything did. If the variable
  /// `BRAZE_TEST_EXPORT` names a CPU, it runs an export for that instead.
  std::string failure(const CompileOptions& options = {}) const;

 private:
  struct Input {
    /// One for a tensor, several for the samples of a batch, and none for a number.
    std::vector<Region> regions = {};
    std::optional<CollateOptions> collation = {};
    Scalar number = 0;
  };

  struct Output {
    std::string name;
    Array expected;
    Region region;
  };

  Region allocate(DType dtype, const Layout& layout, std::byte filler);
  Region place(Array& values, const Layout& layout);
  Expr declare(DType dtype, const std::optional<Shape>& shape);

  Graph graph_;
  std::vector<Expr> given_;
  std::size_t declared_ = 0;
  std::vector<Input> inputs_;
  std::vector<Output> outputs_;
  std::vector<Region> owners_;
  /// What each buffer holds before a run.
  std::vector<std::vector<std::byte>> images_;
};

}  // namespace braze::test
