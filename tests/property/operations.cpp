// The table of operations, and the sources that a graph starts from.
#include "tests/property/operations.h"

#include <fmt/format.h>

#include <algorithm>

namespace braze::test {
namespace {

Named input(Builder& builder, const Named& /*none*/) {
  return builder.input(builder.data(builder.step().dtype, builder.step().shape));
}

Named constant(Builder& builder, const Named& /*none*/) {
  const Array values = builder.data(builder.step().dtype, builder.step().shape);
  return builder.define(
      builder.trial().constant(values),
      fmt::format("constant({}{})", to_string(values.dtype()), to_string(values.shape())));
}

Named iota(Builder& builder, const Named& none) {
  const Step& step = builder.step();
  if (step.shape.rank() == 0) return input(builder, none);
  const int axis = builder.random().below(step.shape.rank());
  return builder.define(
      {.expr = builder.trial().graph().iota(step.shape, axis, step.dtype),
       .array = reference::iota(step.shape, axis, step.dtype)},
      fmt::format("iota({}, {}, {})", to_string(step.shape), axis, to_string(step.dtype)));
}

// A batch of about the step's shape, which is sometimes masked by its lengths.
Named ragged(Builder& builder, const Named& none) {
  const Step& step = builder.step();
  if (step.shape.rank() < 2 || step.shape[0] == 0 || step.shape[0] > 64) {
    return input(builder, none);
  }
  Random& random = builder.random();
  const Shape longest(std::span(step.shape.begin() + 1, step.shape.end()));
  const int axis = random.one_in(2) ? 0 : random.below(longest.rank());
  CollateOptions options{.pad_value = random.below(2),
                         .side = random.pick({PadSide::left, PadSide::right}),
                         .multiple_of = random.pick({1, 1, 4}),
                         .ragged_axes = axis};
  if (random.one_in(3) && axis + 1 < longest.rank()) options.ragged_axes.push_back(axis + 1);
  if (random.one_in(3)) {
    options.mode = random.pick({CollateMode::pad_to_fixed, CollateMode::pad_to_longest});
    options.max_length = random.between(1, std::min<std::int64_t>(longest[axis] + 2, 200));
  }
  const bool uses_lengths = random.one_in(2);
  const bool dense = random.one_in(2) || step.plain_layouts;

  std::vector<Array> samples;
  std::vector<Layout> layouts;
  std::vector<std::string> texts;
  for (std::int64_t i = 0; i < step.shape[0]; ++i) {
    PerAxis extents(longest);
    for (const std::int64_t along : options.ragged_axes) {
      std::int64_t& extent = extents[static_cast<int>(along)];
      if (!random.one_in(3)) extent = random.between(0, extent);
    }
    samples.push_back(builder.data(step.dtype, extents));
    const auto kind = random.pick(
        {LayoutKind::permuted, LayoutKind::pitched, LayoutKind::stepped, LayoutKind::reversed});
    layouts.push_back(random.layout(extents, dense ? LayoutKind::dense : kind));
    texts.push_back(to_string(layouts.back()));
  }
  builder.reached("ragged input");
  const auto [values, lengths] = builder.trial().ragged(samples, layouts, options);
  Named batch = builder.define(
      values,
      fmt::format("ragged({}{}, {}; pad {} on the {}, axes {}, max_length {})",
                  to_string(step.dtype), to_string(values.shape()), fmt::join(texts, "; "),
                  to_string(options.pad_value), options.side == PadSide::left ? "left" : "right",
                  to_string(options.ragged_axes), to_string(options.max_length)));
  if (!uses_lengths || lengths.rank() != 1) return batch;

  const Shape& shape = values.shape();
  const Twin positions{.expr = builder.trial().graph().iota(shape, axis + 1),
                       .array = reference::iota(shape, axis + 1)};
  std::vector<int> column(shape.rank(), 1);
  column[0] = -1;
  const auto masked = [&](const auto& x, const auto& position, const auto& length) {
    return where(less(position, reshape(length, column)), x, 1);
  };
  return builder.define(both(masked, values, positions, lengths),
                        fmt::format("where(iota({}) < lengths, {}, 1)", axis + 1, batch.name));
}

}  // namespace

const std::vector<Operation>& operations() {
  static const std::vector<Operation> table = [] {
    std::vector<Operation> all = {{"input", Family::source, any_type, input, 20},
                                  {"constant", Family::source, any_type, constant},
                                  {"iota", Family::source, any_type, iota},
                                  {"ragged", Family::source, any_type, ragged, 3}};
    for (const auto& part :
         {elementwise_operations(), view_operations(), reducing_operations(),
          contracting_operations(), ordered_operations(), composed_operations()}) {
      all.insert(all.end(), part.begin(), part.end());
    }
    return all;
  }();
  return table;
}

const Operation& find_operation(std::string_view name) {
  const auto found = std::ranges::find(operations(), name, &Operation::name);
  if (found == operations().end()) {
    throw std::invalid_argument(fmt::format("no operation is called {}", name));
  }
  return *found;
}

int random_axis(Random& random, const Twin& x) {
  const int any = random.below(x.rank());
  const int axis = random.one_in(3) ? x.rank() - 1 : any;
  return random.one_in(3) ? axis - x.rank() : axis;
}

PerAxis random_axes(Random& random, const Twin& x) {
  Random own(random.bits());
  if (x.rank() > 0 && own.one_in(2)) return random_axis(own, x);
  PerAxis axes;
  for (const std::int64_t axis : own.permutation(x.rank())) {
    if (axes.empty() ? !own.one_in(6) : own.one_in(2)) axes.push_back(axis);
  }
  return axes;
}

}  // namespace braze::test
