// Turns a recipe into a trial, and tells what it builds.
#pragma once

#include <fmt/core.h>

#include <functional>

#include "tests/property/recipe.h"
#include "tests/support/trial.h"

namespace braze::test {

/// What the process that tries a graph tells the one that watches it.
enum class Note : char {
  /// A line of the graph, for people to read.
  script = 's',
  /// An operation, type, layout or schedule that the graph has.
  reached = 'r',
  /// A source that can stand for the next step.
  result = 'v',
  /// What is being run.
  phase = 'p',
  /// The share of the results that the reference knows closely.
  certainty = 'c',
  failure = 'f',
};

using Listener = std::function<void(Note, std::string_view)>;

/// A value with a name in the script.
struct Named : Twin {
  std::string name;
};

/// What an operation has at hand while it makes one step.
class Builder {
 public:
  /// Builds all of `recipe` into `trial`.
  static void build(const Recipe& recipe, Trial& trial, const Listener& listener);

  Random& random() { return random_; }
  Trial& trial() { return trial_; }
  const Step& step() const { return *step_; }
  void reached(std::string_view feature) const { listener_(Note::reached, feature); }

  /// Names `value`, and adds to the script that it is `text`.
  Named define(const Twin& value, const std::string& text);
  /// Defines the result of the generic function `f`, which is this step's operation.
  template <typename F, typename... Operands>
  Named apply(const std::string& parameters, const F& f, const Operands&... operands) {
    announce({operands.name...}, parameters);
    return name(both(f, operands...));
  }

  Array data(DType dtype, const Shape& shape);
  Layout layout(const Shape& shape);
  bool has_plain_layouts() const { return step_->plain_layouts; }
  Named input(const Array& values);
  Named convert(const Named& x, DType dtype);
  /// The step's second operand, if it has one.
  const Named* second() const;
  /// Any value of exactly this type and shape.
  Named tensor(DType dtype, const Shape& shape);
  /// Any value that broadcasts to `shape`.
  Named broadcastable(DType dtype, const Shape& shape);
  /// The same, but it may be larger than `shape`, or a run-time number.
  Named partner(DType dtype, const Shape& shape);
  /// A value with one element, or a run-time number.
  Named scalar(DType dtype);
  /// Whether a result, or work, of this size is quick enough to check.
  static bool affordable(std::int64_t elements) { return elements <= 400'000; }

 private:
  Builder(Trial& trial, const Listener& listener) : trial_(trial), listener_(listener) {}

  void announce(const std::vector<std::string>& operands, const std::string& parameters);
  Named name(const Twin& value);
  Named make(const Step& step);
  Named output(Named value);
  Named scattered(const Named& x);
  Placement placement(const Named& value);

  Trial& trial_;
  const Listener& listener_;
  Random random_;
  const Step* step_ = nullptr;
  std::vector<Named> results_;
  int names_ = 0;
  /// Buffers that hold an output.
  std::vector<int> taken_;
  /// Layouts of inputs in which positions may share an element.
  std::vector<Layout> read_only_;
};

}  // namespace braze::test
