#include "tests/property/builder.h"

#include <fmt/format.h>

#include <algorithm>

#include "tests/property/operations.h"

namespace braze::test {
namespace {

bool broadcast_together(const Shape& a, const Shape& b) {
  for (int axis = -std::min(a.rank(), b.rank()); axis < 0; ++axis) {
    if (a[axis] != b[axis] && a[axis] != 1 && b[axis] != 1) return false;
  }
  return true;
}

template <typename T>
bool has(const std::vector<T>& list, const T& item) {
  return std::ranges::count(list, item) > 0;
}

std::string describe(const Array& values) {
  if (values.shape().elements() > 12) return "...";
  std::vector<std::string> elements;
  for (const reference::Value& value : values.elements()) {
    elements.push_back(fmt::format("{:.9g}", value.nan ? NAN : value.low));
  }
  return fmt::format("{{{}}}", fmt::join(elements, ", "));
}

}  // namespace

void Builder::build(const Recipe& recipe, Trial& trial, const Listener& listener) {
  Builder builder(trial, listener);
  for (int k = 0; k < std::ssize(recipe); ++k) {
    const Step& step = recipe[k];
    Named result = builder.make(step);
    listener(Note::result, to_string(Recipe{{.operation = "input",
                                             .seed = step.seed,
                                             .plain_layouts = true,
                                             .dtype = result.dtype(),
                                             .shape = result.shape()}}));
    if (step.is_output || std::ranges::count(recipe, k, &Step::first) == 0) {
      builder.random_ = Random(step.seed + 1);
      result = builder.output(result);
    }
    builder.results_.push_back(result);
  }
}

Named Builder::make(const Step& step) {
  step_ = &step;
  random_ = Random(step.seed);
  const Operation& operation = find_operation(step.operation);
  Named x = step.first < 0 ? Named() : results_.at(step.first);
  DType dtype = x.dtype();
  for (Random types(step.seed); step.first >= 0 && !operation.takes(dtype);) {
    dtype = types.one_in(3) ? DType::f32 : types.pick(all_types);
  }
  x = convert(x, dtype);
  const std::optional<Named> result = operation.make(*this, x);
  if (!result) {
    // Outputs round their values for every user, so the step needs a value of its own.
    return define(both([&](const auto& y) { return cast(y, dtype); }, x),
                  fmt::format("cast({}, {})", x.name, to_string(dtype)));
  }
  reached(operation.name);
  reached(to_string(result->dtype()));
  if (result->expr.shape() != result->shape() || result->expr.dtype() != result->dtype()) {
    trial_.output(result->name, *result);  // Throws, saying how they differ.
  }
  return *result;
}

void Builder::announce(const std::vector<std::string>& operands, const std::string& parameters) {
  listener_(Note::script,
            fmt::format("v{} = {}({}{}{})", names_, step_->operation, fmt::join(operands, ", "),
                        parameters.empty() ? "" : ", ", parameters));
}

Named Builder::name(const Twin& value) { return {value, fmt::format("v{}", names_++)}; }

Named Builder::define(const Twin& value, const std::string& text) {
  listener_(Note::script, fmt::format("v{} = {}", names_, text));
  return name(value);
}

// Data and layouts have generators of their own, so that their sizes change no later choice.
Array Builder::data(DType dtype, const Shape& shape) {
  Random own(random_.bits());
  const Fill fill = own.pick({Fill::coarse, Fill::ordinary, Fill::ordinary, Fill::special});
  return own.array(dtype, shape, step_->plain_data ? Fill::coarse : fill);
}

Layout Builder::layout(const Shape& shape) {
  Random own(random_.bits());
  const int kind = step_->plain_layouts ? 0 : own.below(layout_names.size());
  const Layout layout = own.layout(shape, static_cast<LayoutKind>(kind));
  if (!affordable(layout.span() / 16)) return Layout::dense(shape);
  if (kind == 0 || !layout.is_dense()) reached(fmt::format("{} input", layout_names[kind]));
  if (kind >= writable_layouts) read_only_.push_back(layout);
  return layout;
}

Named Builder::input(const Array& values) {
  const Layout chosen = layout(values.shape());
  const Twin twin = trial_.input(values, chosen);
  return define(
      twin, fmt::format("input({}{}, {})  // buffer {}", to_string(twin.dtype()), to_string(chosen),
                        describe(twin.array), trial_.buffers().back().buffer));
}

Named Builder::convert(const Named& x, DType dtype) {
  if (x.dtype() == dtype) return x;
  return define(both([&](const auto& y) { return cast(y, dtype); }, x),
                fmt::format("cast({}, {})", x.name, to_string(dtype)));
}

const Named* Builder::second() const {
  return step_->second < 0 ? nullptr : &results_.at(step_->second);
}

Named Builder::tensor(DType dtype, const Shape& shape) {
  const int kind = random_.below(10);
  const Array values = data(dtype, shape);
  if (kind == 0 && shape.rank() > 0) {
    const int axis = random_.below(shape.rank());
    return define({trial_.graph().iota(shape, axis, dtype), reference::iota(shape, axis, dtype)},
                  fmt::format("iota({}, {}, {})", to_string(shape), axis, to_string(dtype)));
  }
  if (kind == 1) {
    const int number = random_.below(dtype == DType::boolean ? 2 : 4);
    return define({trial_.graph().constant(number, dtype, shape),
                   broadcast(Array::of(dtype, {}, {static_cast<Real>(number)}), shape)},
                  fmt::format("constant({}, {}{})", number, to_string(dtype), to_string(shape)));
  }
  if (kind != 2) return input(values);
  return define(trial_.constant(values), fmt::format("constant({}{}, {})", to_string(dtype),
                                                     to_string(shape), describe(values)));
}

Named Builder::broadcastable(DType dtype, const Shape& shape) {
  Random own(random_.bits());
  const Named* other = second();
  if (!own.one_in(4) && other != nullptr && broadcast_together(other->shape(), shape) &&
      reference::broadcast_shapes(other->shape(), shape) == shape) {
    return convert(*other, dtype);
  }
  const bool whole = own.one_in(3);
  PerAxis extents;
  for (const std::int64_t extent : shape) {
    const bool repeats = !whole && own.one_in(2);
    if (!repeats || !extents.empty() || own.one_in(3)) extents.push_back(repeats ? 1 : extent);
  }
  return tensor(dtype, extents);
}

Named Builder::partner(DType dtype, const Shape& shape) {
  const int kind = random_.below(8);
  const Named* other = second();
  if (kind < 5 && other != nullptr && broadcast_together(other->shape(), shape) &&
      affordable(reference::broadcast_shapes(other->shape(), shape).elements())) {
    return convert(*other, dtype);
  }
  return kind == 7 ? scalar(dtype) : broadcastable(dtype, shape);
}

Named Builder::scalar(DType dtype) {
  if (random_.one_in(2)) return tensor(dtype, {});
  Scalar number = random_.below(dtype == DType::boolean ? 2 : 6);
  if (is_float(dtype)) number = random_.pick({0.1, -1.5, 2.0, 3.0});
  reached("run-time number");
  return define(trial_.number(number), fmt::format("scalar_input({})", to_string(number)));
}

// Through a map that reverses the order of the axes or not, and stretches and shifts each.
Named Builder::scattered(const Named& x) {
  const bool reversed = random_.one_in(3);
  PerAxis scales;
  PerAxis shifts;
  std::vector<std::int64_t> extents;
  for (const std::int64_t extent : x.shape()) {
    const int scale = random_.pick({1, 1, 1, 2, -1});
    scales.push_back(scale);
    shifts.push_back((scale < 0 ? extent - 1 : 0) + random_.pick({0, 0, 1, -1, 3}));
    extents.push_back((std::abs(scale) * extent) + random_.below(3));
  }
  if (reversed) std::ranges::reverse(extents);
  const auto map = [&]<typename T>(const std::vector<T>& at) {
    std::vector<T> target = at;
    for (int axis = 0; axis < x.rank(); ++axis) {
      target[axis] = at[axis] * scales[axis] + shifts[axis];
    }
    if (reversed) std::ranges::reverse(target);
    return target;
  };
  reached("scatter");
  // The cast settles which of the value's users see it rounded.
  return define(both([&](const auto& y) { return scatter(cast(y, x.dtype()), extents, map); }, x),
                fmt::format("scatter(cast({}, {}), {}, {}(at * {} + {}))", x.name,
                            to_string(x.dtype()), to_string(Shape(extents)),
                            reversed ? "reversed" : "", to_string(scales), to_string(shifts)));
}

Placement Builder::placement(const Named& value) {
  const int sharing = random_.below(8);
  const int kind = random_.below(writable_layouts);
  Placement result{.layout = random_.layout(value.shape(), static_cast<LayoutKind>(kind))};
  if (step_->plain_output || !affordable(result.layout->span() / 16)) {
    result.layout = Layout::dense(value.shape());
  }
  for (const Trial::Region& host : trial_.buffers()) {
    if (step_->plain_output || has(taken_, host.buffer)) continue;
    if (sharing < 3 && host.dtype == value.dtype() && host.layout.shape() == value.shape() &&
        !has(read_only_, host.layout)) {
      reached("in-place output");
      return {.layout = host.layout, .buffer = host.buffer};
    }
    if (sharing == 3) {
      reached("overlapping output");
      result.buffer = host.buffer;
      result.shift = random_.pick({0, 1, 3, 17});
      break;
    }
  }
  if (kind == 0 || !result.layout->is_dense()) {
    reached(fmt::format("{} output", layout_names[kind]));
  }
  return result;
}

Named Builder::output(Named value) {
  const auto write = [&](const Named& what, const Placement& where) {
    Twin rounded = trial_.output(what.name, what, where);
    taken_.push_back(where.buffer < 0 ? trial_.buffers().back().buffer : where.buffer);
    listener_(Note::script,
              fmt::format("output({}, {}{})  // buffer {} + {}", what.name, to_string(what.dtype()),
                          to_string(*where.layout), taken_.back(), where.shift));
    return Named{rounded, what.name};
  };

  const int kind = random_.below(16);
  if (kind == 0 && !step_->plain_output && affordable(value.shape().elements() << value.rank())) {
    const Named moved = scattered(value);
    write(moved, placement(moved));
    return value;
  }
  if (kind == 1 && !step_->plain_output) {
    reached("interleaved outputs");
    PerAxis strides(value.shape());
    for (int axis = 0; axis < value.rank(); ++axis) {
      strides[axis] = 2 * Layout::dense(value.shape()).stride(axis);
    }
    const Layout every_other = Layout::strided(value.shape(), strides);
    value = write(value, {.layout = every_other});
    write(define(both([](const auto& y) { return flip(y, Axes::all()); }, value),
                 fmt::format("flip({}, all)", value.name)),
          {.layout = every_other, .buffer = taken_.back(), .shift = 1});
    return value;
  }
  return write(value, placement(value));
}

}  // namespace braze::test
