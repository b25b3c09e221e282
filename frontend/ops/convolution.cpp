// A convolution is one contraction, whose map slides a window over the padded input. Its variables
// are the sample, the group, the output channel, a position and a phase for each spatial axis, and
// then what is summed: a tap for each spatial axis, and the input channel.
//
// In a transposed one, that could mostly multiply zeros. It then sums over the channels first, for
// each input position and each tap, and adds up those of the products that fall on each result.
#include <braze/ops/contractions.h>

#include "frontend/ops/products.h"

namespace braze {

using namespace frontend;

namespace {

/// Unless it saves putting zeros between the inputs, summing over the channels first pays only if
/// there are this many. Each tap of a result then takes code of its own, and memory for its
/// product.
constexpr std::int64_t least_channels_to_sum_first = 8;
constexpr std::int64_t most_taps_added_up = 16;
/// Fewer outputs than this fill a vector only together with their taps.
constexpr std::int64_t few_outputs = 16;

/// What the options and the shapes say of one spatial axis.
struct Axis {
  Size length;
  std::int64_t kernel = 1;
  std::int64_t stride = 1;
  std::int64_t dilation = 1;
  Size begin;
  Size end;
  std::int64_t output_padding = 0;

  std::int64_t extent() const { return (dilation * (kernel - 1)) + 1; }
  /// If it is transposed: the most taps that a result reads, and whether some read fewer.
  std::int64_t phase_taps() const {
    return dilation > 1 ? kernel : llvm::divideCeilSigned(kernel, stride);
  }
  bool is_uneven() const { return stride > 1 && (dilation > 1 || kernel % stride != 0); }
};

/// How the contraction runs along a spatial axis. It computes `phases` results at each of
/// `positions`. Tap `k` of position `i` reads the padded input at `i * stride + k * dilation`.
struct Windows {
  Size positions;
  std::int64_t phases = 1;
  std::int64_t taps = 1;
  std::int64_t stride = 1;
  std::int64_t dilation = 1;
  /// Where the padded input reads the input, as a function of `d0`. Outside it are zeros.
  IndexExpr source;
  /// Where tap `d0` of phase `d1` reads the weights.
  IndexExpr weight;
  /// The result is `outputs` long, and starts at this one of those computed.
  Size outputs;
  Size first;

  IndexExpr place(const IndexExpr& position, const IndexExpr& tap) const {
    return (position * stride) + (tap * dilation);
  }
  Size padded() const { return max(((positions - 1) * stride) + ((taps - 1) * dilation) + 1, 0); }
};

bool pads_to_same(AutoPad mode) {
  return mode == AutoPad::same_upper || mode == AutoPad::same_lower;
}

void share_out(Axis& a, const Size& total, AutoPad mode) {
  a.begin = mode == AutoPad::same_upper ? floor_div(total, 2) : ceil_div(total, 2);
  a.end = total - a.begin;
}

Windows forward_windows(Axis a, AutoPad mode) {
  Size outputs = floor_div(a.length + a.begin + a.end - a.extent(), a.stride) + 1;
  if (pads_to_same(mode)) {
    outputs = ceil_div(a.length, a.stride);
    share_out(a, max(((outputs - 1) * a.stride) + a.extent() - a.length, 0), mode);
  }
  return {.positions = outputs,
          .taps = a.kernel,
          .stride = a.stride,
          .dilation = a.dilation,
          .source = IndexExpr::variable(0) - a.begin,
          .weight = IndexExpr::variable(0),
          .outputs = outputs};
}

/// The same windows, in a padded input that has only their taps.
Windows without_gaps(Windows w) {
  const IndexExpr d0 = IndexExpr::variable(0);
  w.source =
      w.source.substitute(0, (floor_div(d0, w.taps) * w.stride) + (mod(d0, w.taps) * w.dilation));
  w.stride = w.taps;
  w.dilation = 1;
  return w;
}

/// Only with `may_overhang` can a tap lie past the end of the weights.
Windows transposed_windows(Axis a, AutoPad mode, bool may_overhang) {
  const IndexExpr d0 = IndexExpr::variable(0);
  const Size whole = ((a.length - 1) * a.stride) + a.extent() + a.output_padding;
  if (pads_to_same(mode)) {
    share_out(a, max(whole - (a.length * a.stride), 0), mode);
    a.end = whole - a.begin - (a.length * a.stride);
  }
  const Size outputs = whole - a.begin - a.end;
  // Each result has the taps of one phase.
  if (a.dilation == 1 && (may_overhang || !a.is_uneven())) {
    const std::int64_t taps = a.phase_taps();
    const Size first = mod(a.begin, a.stride);
    return {.positions = ceil_div(first + outputs, a.stride),
            .phases = a.stride,
            .taps = taps,
            .source = d0 + floor_div(a.begin, a.stride) - (taps - 1),
            .weight = IndexExpr::variable(1) + ((taps - 1 - d0) * a.stride),
            .outputs = outputs,
            .first = first};
  }
  // Otherwise zeros go between the inputs: a position that is no multiple of the stride reads far
  // past them.
  const IndexExpr spread = d0 + (a.begin - a.extent() + 1);
  const IndexExpr is_between = min(mod(spread, a.stride), 1);
  return {.positions = outputs,
          .taps = a.kernel,
          .dilation = a.dilation,
          .source = floor_div(spread, a.stride) + (is_between * (a.length + a.extent())),
          .weight = a.kernel - 1 - d0,
          .outputs = outputs};
}

class Convolution {
 public:
  Convolution(GraphBuilder& builder, const Operand& x, const Operand& weights,
              const ConvOptions& options, bool is_transposed)
      : builder_(builder),
        options_(options),
        is_transposed_(is_transposed),
        element_(element_of(builder.tensor(x))),
        x_(factor_of(builder, x, element_)),
        weights_(factor_of(builder, weights, element_)),
        spatial_(rank_of(x_) - 2) {
    if (spatial_ < 1 || spatial_ > 3 || rank_of(weights_) != rank_of(x_)) {
      builder.fail("the input has shape {} and the weights {}; expected one rank, from 3 to 5",
                   ir::describe(shape_of(x_)), ir::describe(shape_of(weights_)));
    }
    count_channels();
    for (const std::int64_t i : llvm::seq(spatial_)) axes_.push_back(axis_at(i));
    sums_channels_first_ = should_sum_channels_first();
    for (const std::int64_t i : llvm::seq(spatial_)) windows_.push_back(windows_along(i));
  }

  Expr build() {
    const Value computed = sums_channels_first_ ? overlap_and_add(products_of_taps())
                                                : sums(windows_, grouped_weights());
    return builder_.finish(builder_.carry(as_result(computed), element_));
  }

 private:
  /// `[batch, groups, outputs]`, and then the positions and the phases of each axis.
  Value sums(llvm::ArrayRef<Windows> windows, Value grouped) {
    Extents shape = {shape_of(x_).front(), options_.groups,
                     shape_of(grouped)[is_transposed_ ? 2 : 1]};
    Extents summed;
    const unsigned first_tap = 3 + (2 * spatial_);
    const IndexExpr input = IndexExpr::variable(first_tap + spatial_);
    const IndexExpr group = IndexExpr::variable(1);
    const IndexExpr output = IndexExpr::variable(2);
    Factor x{padded_input(windows), {IndexExpr::variable(0), group, input}};
    Factor weights{grouped,
                   {group, is_transposed_ ? input : output, is_transposed_ ? output : input}};
    for (const auto [i, w] : llvm::enumerate(windows)) {
      const IndexExpr position = IndexExpr::variable(shape.size());
      const IndexExpr phase = IndexExpr::variable(shape.size() + 1);
      const IndexExpr tap = IndexExpr::variable(first_tap + i);
      x.map.push_back(w.place(position, tap));
      weights.map.push_back(w.weight.substitute({tap, phase}));
      shape.append({w.positions, w.phases});
      summed.push_back(w.taps);
    }
    summed.push_back(inputs_);
    return contract(builder_, x, weights, shape, summed);
  }

  bool should_sum_channels_first() const {
    std::int64_t taps = 1;
    for (const Axis& a : axes_) taps *= a.phase_taps();
    const bool may_compare =
        builder_.is_retraced() || (inputs_.is_constant() && outputs_.is_constant());
    const auto gains = [&](const Axis& a) {
      return a.is_uneven() ||
             (a.stride > 1 && outputs_ < few_outputs && inputs_ >= least_channels_to_sum_first);
    };
    return is_transposed_ && taps <= most_taps_added_up && may_compare &&
           llvm::any_of(axes_, gains);
  }

  /// `[batch, groups, taps..., outputs, positions...]`, from a convolution that has one tap, and a
  /// channel for each tap of each output.
  Value products_of_taps() {
    Extents columns(shape_of(weights_).drop_front(2));
    columns.push_back(outputs_);
    Extents shape = {shape_of(weights_).front()};
    shape.append(columns);
    ir::Coordinates map = {IndexExpr::variable(0), IndexExpr::variable(spatial_ + 1)};
    map.append(ir::identity_coordinates(spatial_, 1));
    const Value outputs_last = builder_.view(weights_, shape, map);

    Extents grouped = {options_.groups, inputs_, ir::element_count(columns)};
    shape = {shape_of(x_).front(), options_.groups};
    shape.append(columns);
    llvm::SmallVector<Windows, 3> points;
    for (const Axis& a : axes_) {
      grouped.push_back(1);
      shape.push_back(a.length);
      points.push_back({.positions = a.length, .source = IndexExpr::variable(0)});
    }
    return builder_.reshape(sums(points, builder_.reshape(outputs_last, grouped)), shape);
  }

  /// What `sums` gives, from the products of each tap at each position. A reduction would add them
  /// in an order that depends on the shape.
  Value overlap_and_add(Value products) {
    Extents shape = {shape_of(x_).front(), options_.groups, outputs_};
    Extents taps;
    for (const Windows& w : windows_) {
      shape.append({w.positions, w.phases});
      taps.push_back(w.taps);
    }
    Value sum = builder_.number(0, products);
    for (const std::int64_t term : llvm::seq(ir::element_count(taps).fixed())) {
      ir::Coordinates map = ir::identity_coordinates(2);
      ir::Coordinates places = {IndexExpr::variable(2)};
      for (const auto [i, w, tap] : llvm::enumerate(windows_, ir::delinearize(term, taps))) {
        map.push_back(w.weight.substitute({tap, IndexExpr::variable(4 + (2 * i))}));
        places.push_back(w.source.substitute(0, w.place(IndexExpr::variable(3 + (2 * i)), tap)));
      }
      map.append(places);
      sum = builder_.apply<ir::AddOp>(
          sum, builder_.view(products, shape, map, builder_.number(0, products)));
    }
    return sum;
  }

  unsigned channel_axis() const { return options_.channels_last ? spatial_ + 1 : 1; }
  unsigned spatial_axis(std::int64_t i) const { return i + (options_.channels_last ? 1 : 2); }

  void count_channels() {
    const Sizes weights = shape_of(weights_);
    const Size channels = shape_of(x_)[channel_axis()];
    const std::int64_t groups = options_.groups;
    if (groups < 1 || groups > ir::element_limit || mod(weights[0], groups) != 0)
      builder_.fail("groups is {}; expected a divisor of the first axis of the weights {}", groups,
                    ir::describe(weights));
    inputs_ = is_transposed_ ? floor_div(weights[0], groups) : weights[1];
    outputs_ = is_transposed_ ? weights[1] : floor_div(weights[0], groups);
    if (mod(channels, groups) != 0 || floor_div(channels, groups) != inputs_) {
      builder_.fail("the input {} has {} channels, but the weights {} take {} in each of {} groups",
                    ir::describe(shape_of(x_)), channels.example(), ir::describe(weights),
                    inputs_.example(), groups);
    }
  }

  std::int64_t entry(const char* name, const PerAxis& list, std::int64_t i,
                     std::int64_t least) const {
    // Products of two of these, and of one with a length that is within the limit, cannot overflow.
    constexpr std::int64_t most = 1 << 16;
    if (list.empty()) return least;
    if (list.size() != spatial_ || list[i] < least || list[i] > most)
      builder_.fail("{} is {}; expected {} values from {} to {}, or none", name, to_string(list),
                    spatial_, least, most);
    return list[i];
  }

  Axis axis_at(std::int64_t i) const {
    const auto& [mode, begin, end] = options_.padding;
    if (mode != AutoPad::notset && begin.size() + end.size() > 0)
      builder_.fail("padding is both {} and amounts; give one or the other", to_string(mode));
    if (!is_transposed_ && !options_.output_padding.empty())
      builder_.fail("output_padding is for conv_transpose");
    const Axis axis{.length = shape_of(x_)[spatial_axis(i)],
                    .kernel = shape_of(weights_)[2 + i].fixed(),
                    .stride = entry("strides", options_.strides, i, 1),
                    .dilation = entry("dilations", options_.dilations, i, 1),
                    .begin = entry("padding", begin, i, 0),
                    .end = entry("padding", end, i, 0),
                    .output_padding = entry("output_padding", options_.output_padding, i, 0)};
    if (axis.kernel == 0)
      builder_.fail("the weights {} have no taps", ir::describe(shape_of(weights_)));
    return axis;
  }

  Windows windows_along(std::int64_t i) const {
    const Axis& axis = axes_[i];
    const AutoPad mode = options_.padding.automatic;
    Windows windows = is_transposed_ ? transposed_windows(axis, mode, sums_channels_first_)
                                     : forward_windows(axis, mode);
    if (windows.outputs < 0) {
      builder_.fail(
          "axis {} of shape {} is too short for a window that spans {} elements, with this padding",
          spatial_axis(i), ir::describe(shape_of(x_)), axis.extent());
    }
    // A large stride or dilation would make the padded input far larger than the taps that are
    // read.
    const bool may_compare = builder_.is_retraced() || windows.positions.is_constant();
    const bool is_sparse =
        windows.stride > windows.taps || (windows.dilation > 1 && may_compare &&
                                          2 * windows.positions * windows.taps < windows.padded());
    return is_sparse ? without_gaps(windows) : windows;
  }

  /// `[batch, groups, inputs, ...]`.
  Value padded_input(llvm::ArrayRef<Windows> windows) {
    Extents shape = {shape_of(x_).front(), options_.groups, inputs_};
    ir::Coordinates map(rank_of(x_));
    map.front() = IndexExpr::variable(0);
    map[channel_axis()] = (IndexExpr::variable(1) * inputs_) + IndexExpr::variable(2);
    for (const auto [i, w] : llvm::enumerate(windows)) {
      map[spatial_axis(i)] = w.source.substitute(0, IndexExpr::variable(shape.size()));
      shape.push_back(w.padded());
    }
    return builder_.view(x_, shape, map, builder_.number(0, x_));
  }

  Value grouped_weights() {
    Extents shape(shape_of(weights_));
    shape.front() = is_transposed_ ? inputs_ : outputs_;
    shape.insert(shape.begin(), options_.groups);
    return builder_.reshape(weights_, shape);
  }

  /// Joins the groups, and the phases.
  Value as_result(Value computed) {
    Extents shape(rank_of(x_));
    shape.front() = shape_of(x_).front();
    shape[channel_axis()] = outputs_ * options_.groups;
    const IndexExpr channel = IndexExpr::variable(channel_axis());
    const Size divisor = builder_.most(outputs_, 1);
    ir::Coordinates map = {IndexExpr::variable(0), floor_div(channel, divisor),
                           mod(channel, divisor)};
    for (const auto [i, w] : llvm::enumerate(windows_)) {
      shape[spatial_axis(i)] = w.outputs;
      const IndexExpr at = IndexExpr::variable(spatial_axis(i)) + w.first;
      map.append({floor_div(at, w.phases), mod(at, w.phases)});
    }
    return builder_.view(computed, shape, map);
  }

  GraphBuilder& builder_;
  const ConvOptions& options_;
  bool is_transposed_;
  mlir::Type element_;
  Value x_;
  Value weights_;
  std::int64_t spatial_;
  /// The channels in each group.
  Size inputs_;
  Size outputs_;
  llvm::SmallVector<Axis, 3> axes_;
  bool sums_channels_first_ = false;
  llvm::SmallVector<Windows, 3> windows_;
};

}  // namespace

Expr conv(const Operand& x, const Operand& weights, const ConvOptions& options) {
  GraphBuilder builder("conv", x, weights);
  return Convolution(builder, x, weights, options, /*is_transposed=*/false).build();
}

Expr conv_transpose(const Operand& x, const Operand& weights, const ConvOptions& options) {
  GraphBuilder builder("conv_transpose", x, weights);
  return Convolution(builder, x, weights, options, /*is_transposed=*/true).build();
}

}  // namespace braze
