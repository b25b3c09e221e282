// Every operation of braze, one element at a time, on `Array`s.
//
// Names and options match the public API, so that one generic lambda can build a graph and compute
// what it must give. Operands are taken to be valid.
#pragma once

#include <braze/collate.h>
#include <braze/ops.h>

#include <optional>

#include "tests/reference/array.h"

namespace braze::reference {

// Elementwise.

Array cast(const Array& x, DType dtype);
Array where(const Array& condition, const Array& a, const Array& b);

Array negate(const Array& x);
Array abs(const Array& x);
Array sign(const Array& x);
Array add(const Array& a, const Array& b);
Array subtract(const Array& a, const Array& b);
Array multiply(const Array& a, const Array& b);
Array divide(const Array& a, const Array& b);
Array rem(const Array& a, const Array& b);
Array mod(const Array& a, const Array& b);
Array pow(const Array& base, const Array& exponent);

Array floor(const Array& x);
Array ceil(const Array& x);
Array trunc(const Array& x);
Array round(const Array& x);
Array maximum(const Array& a, const Array& b);
Array minimum(const Array& a, const Array& b);
Array clip(const Array& x, const Array& low, const Array& high);

Array equal(const Array& a, const Array& b);
Array not_equal(const Array& a, const Array& b);
Array less(const Array& a, const Array& b);
Array less_equal(const Array& a, const Array& b);
Array greater(const Array& a, const Array& b);
Array greater_equal(const Array& a, const Array& b);
Array is_nan(const Array& x);
Array is_inf(const Array& x);

Array logical_not(const Array& x);
Array logical_and(const Array& a, const Array& b);
Array logical_or(const Array& a, const Array& b);
Array logical_xor(const Array& a, const Array& b);
Array bitwise_not(const Array& x);
Array bitwise_and(const Array& a, const Array& b);
Array bitwise_or(const Array& a, const Array& b);
Array bitwise_xor(const Array& a, const Array& b);
Array shift_left(const Array& x, const Array& amount);
Array shift_right(const Array& x, const Array& amount);

inline Array operator-(const Array& x) { return negate(x); }
inline Array operator+(const Array& a, const Array& b) { return add(a, b); }
inline Array operator-(const Array& a, const Array& b) { return subtract(a, b); }
inline Array operator*(const Array& a, const Array& b) { return multiply(a, b); }
inline Array operator/(const Array& a, const Array& b) { return divide(a, b); }

// Functions of floats, and activations.

Array sqrt(const Array& x);
Array rsqrt(const Array& x);
Array exp(const Array& x);
Array expm1(const Array& x);
Array log(const Array& x);
Array log1p(const Array& x);
Array tanh(const Array& x);
Array erf(const Array& x);
Array sin(const Array& x);
Array cos(const Array& x);
Array tan(const Array& x);
Array asin(const Array& x);
Array acos(const Array& x);
Array atan(const Array& x);
Array sinh(const Array& x);
Array cosh(const Array& x);
Array asinh(const Array& x);
Array acosh(const Array& x);
Array atanh(const Array& x);
Array exp2(const Array& x);
Array log2(const Array& x);
Array log10(const Array& x);
Array atan2(const Array& y, const Array& x);
Array hypot(const Array& a, const Array& b);

Array relu(const Array& x);
Array leaky_relu(const Array& x, double slope = 0.01);
Array prelu(const Array& x, const Array& slope);
Array elu(const Array& x, double alpha = 1);
Array selu(const Array& x, double alpha = 1.6732632423543772, double gamma = 1.0507009873554805);
Array celu(const Array& x, double alpha = 1);
Array sigmoid(const Array& x);
Array hard_sigmoid(const Array& x, double alpha = 0.2, double beta = 0.5);
Array gelu(const Array& x, Gelu formula = Gelu::exact);
Array silu(const Array& x);
Array hard_swish(const Array& x);
Array mish(const Array& x);
Array softplus(const Array& x);
Array softsign(const Array& x);

// Views.

Array iota(const Shape& shape, std::int64_t axis, DType dtype = DType::i64);
Array reshape(const Array& x, const PerAxis& shape);
Array flatten(const Array& x, std::int64_t first = 0, std::int64_t last = -1);
Array squeeze(const Array& x, const Axes& axes = Axes::all());
Array unsqueeze(const Array& x, const PerAxis& axes);
Array permute(const Array& x, const PerAxis& order);
Array transpose(const Array& x, std::int64_t a = -2, std::int64_t b = -1);
Array slice(const Array& x, std::int64_t axis, std::int64_t start, std::int64_t stop,
            std::int64_t step = 1);
Array flip(const Array& x, const Axes& axes);
Array broadcast(const Array& x, const Shape& shape);
Array tile(const Array& x, const PerAxis& repeats);
std::vector<Array> split(const Array& x, std::int64_t axis,
                         const std::vector<std::int64_t>& lengths);
Array concat(const std::vector<Array>& parts, std::int64_t axis);
Array stack(const std::vector<Array>& parts, std::int64_t axis = 0);
Array sliding_window(const Array& x, std::int64_t axis, std::int64_t size, std::int64_t step = 1,
                     std::int64_t dilation = 1);
Array depth_to_space(const Array& x, std::int64_t block,
                     BlockOrder order = BlockOrder::channels_inner);
Array space_to_depth(const Array& x, std::int64_t block,
                     BlockOrder order = BlockOrder::channels_inner);
Array tril(const Array& x, std::int64_t diagonal = 0);
Array triu(const Array& x, std::int64_t diagonal = 0);

/// Whether `axes` names each axis of `x`.
std::vector<bool> selected(const Array& x, const Axes& axes);

struct PadOptions {
  PadMode mode = PadMode::constant;
  Array value = 0;
};

Array pad(const Array& x, const PerAxis& begin, const PerAxis& end, const PadOptions& options = {});
Array resize(const Array& x, const Shape& shape, const ResizeOptions& options = {});

struct GatherOptions {
  OutOfRange out_of_range = OutOfRange::error;
  Array fill = 0;
};

Array gather(const Array& x, const Array& indices, std::int64_t axis = 0,
             const GatherOptions& options = {});
/// `vector`, shaped to broadcast along an axis of `x`.
Array along_axis(const Array& vector, const Array& x, std::int64_t axis);
Array take_along_axis(const Array& x, const Array& indices, std::int64_t axis,
                      const GatherOptions& options = {});
Array dynamic_slice(const Array& x, std::int64_t axis, const Array& start, std::int64_t length,
                    const GatherOptions& options = {});

/// An integer with the arithmetic of `braze::Index`.
struct Coordinate {
  Coordinate(std::int64_t number = 0) : value(number) {}

  friend Coordinate operator+(Coordinate a, Coordinate b) { return a.value + b.value; }
  friend Coordinate operator-(Coordinate a, Coordinate b) { return a.value - b.value; }
  friend Coordinate operator-(Coordinate a) { return -a.value; }
  friend Coordinate operator*(Coordinate a, Coordinate b) { return a.value * b.value; }
  friend Coordinate operator/(Coordinate a, Coordinate b) {
    return (a.value / b.value) - (a.value % b.value * b.value < 0 ? 1 : 0);
  }
  friend Coordinate operator%(Coordinate a, Coordinate b) { return a - a / b * b; }
  friend Coordinate minimum(Coordinate a, Coordinate b) { return a.value < b.value ? a : b; }
  friend Coordinate maximum(Coordinate a, Coordinate b) { return a.value < b.value ? b : a; }
  friend Coordinate abs(Coordinate a) { return maximum(a, -a); }

  std::int64_t value;
};

using Coordinates = std::vector<Coordinate>;
using CoordinateMap = std::function<Coordinates(const Coordinates&)>;

Array reindex(const Array& x, const Shape& shape, const CoordinateMap& map, const Array& fill = 0);
/// Elements that are not written are empty.
Array scatter(const Array& x, const Shape& shape, const CoordinateMap& map);

struct Batch {
  Array values;
  Array lengths;
};

Batch collate(const std::vector<Array>& samples, const CollateOptions& options);

// Reductions and normalisations.

struct MeanOptions {
  bool keep_dims = false;
  std::optional<Array> mask = {};
};

struct VarianceOptions {
  bool keep_dims = false;
  std::optional<Array> mask = {};
  double correction = 0;
};

struct SoftmaxOptions {
  std::optional<Array> mask = {};
};

struct NormOptions {
  std::optional<Array> scale = {};
  std::optional<Array> bias = {};
  double epsilon = 1e-5;
  bool channels_last = false;
};

Array sum(const Array& x, const Axes& axes = Axes::all(), ReduceOptions options = {});
Array product(const Array& x, const Axes& axes = Axes::all(), ReduceOptions options = {});
Array reduce_max(const Array& x, const Axes& axes = Axes::all(), ReduceOptions options = {});
Array reduce_min(const Array& x, const Axes& axes = Axes::all(), ReduceOptions options = {});
Array any(const Array& x, const Axes& axes = Axes::all(), ReduceOptions options = {});
Array all(const Array& x, const Axes& axes = Axes::all(), ReduceOptions options = {});
Array l1_norm(const Array& x, const Axes& axes = Axes::all(), ReduceOptions options = {});
Array l2_norm(const Array& x, const Axes& axes = Axes::all(), ReduceOptions options = {});
Array logsumexp(const Array& x, const Axes& axes = Axes::all(), ReduceOptions options = {});
Array mean(const Array& x, const Axes& axes = Axes::all(), const MeanOptions& options = {});
Array variance(const Array& x, const Axes& axes = Axes::all(), const VarianceOptions& options = {});
Array argmax(const Array& x, const Axes& axes = Axes::all(), ArgOptions options = {});
Array argmin(const Array& x, const Axes& axes = Axes::all(), ArgOptions options = {});

Array softmax(const Array& x, const Axes& axes = -1, const SoftmaxOptions& options = {});
Array log_softmax(const Array& x, const Axes& axes = -1);
Array lp_normalize(const Array& x, const Axes& axes = -1, const LpNormalizeOptions& options = {});
Array layer_norm(const Array& x, const Axes& axes = -1, const NormOptions& options = {});
Array rms_norm(const Array& x, const Axes& axes = -1, const NormOptions& options = {});
Array instance_norm(const Array& x, const NormOptions& options = {});
Array group_norm(const Array& x, std::int64_t groups, const NormOptions& options = {});
Array batch_norm(const Array& x, const Array& mean, const Array& variance,
                 const NormOptions& options = {});

// Pooling.

struct PoolResult {
  Array values;
  Array indices;
};

/// Whether the pool has windows, and each holds an element of the input.
bool can_pool(const Shape& shape, const PoolOptions& options);

Array max_pool(const Array& x, const PoolOptions& options);
PoolResult max_pool_with_indices(const Array& x, const PoolOptions& options);
Array avg_pool(const Array& x, const PoolOptions& options);
Array lp_pool(const Array& x, double p, const PoolOptions& options);
Array global_max_pool(const Array& x, ChannelOptions options = {});
Array global_avg_pool(const Array& x, ChannelOptions options = {});
Array adaptive_max_pool(const Array& x, const PerAxis& size, ChannelOptions options = {});
Array adaptive_avg_pool(const Array& x, const PerAxis& size, ChannelOptions options = {});

/// The axes of `x` that are neither the batch nor the channels.
Axes spatial_axes(const Array& x, bool channels_last);
/// Applies `f` to each element, for a result of `dtype`.
Array map(DType dtype, const Array& x, const std::function<Value(const Value&)>& f);

// Running values, sorts, updates and scans. Indices are known exactly.

Array cumsum(const Array& x, std::int64_t axis = -1, const CumulativeOptions& options = {});
Array cumprod(const Array& x, std::int64_t axis = -1, const CumulativeOptions& options = {});

struct TopKResult {
  Array values;
  Array indices;
};

Array sort(const Array& x, std::int64_t axis = -1, SortOrder order = SortOrder::ascending);
Array argsort(const Array& x, std::int64_t axis = -1, SortOrder order = SortOrder::ascending);
TopKResult top_k(const Array& x, std::int64_t k, std::int64_t axis = -1,
                 SortOrder order = SortOrder::descending);

Array gather_nd(const Array& x, const Array& indices);
Array update_slice(const Array& x, std::int64_t axis, const Array& start, const Array& values);
Array scatter_elements(const Array& x, const Array& indices, const Array& values, std::int64_t axis,
                       const UpdateOptions& options = {});
Array scatter_nd(const Array& x, const Array& indices, const Array& values,
                 const UpdateOptions& options = {});

struct LoopStep {
  std::vector<Array> state = {};
  std::vector<Array> outputs = {};
};

using ScanBody = std::function<LoopStep(const std::vector<Array>&, const std::vector<Array>&)>;

/// There is at least one step.
LoopStep scan(const ScanBody& body, const std::vector<Array>& initial,
              const std::vector<Array>& sequences, const ScanOptions& options = {});

Array nonzero(const Array& x);
Array compress(const Array& x, const Array& keep, std::int64_t axis);
/// With the default options.
Array non_max_suppression(const Array& boxes, const Array& scores);

struct RecurrentResult {
  Array outputs;
};

/// Of the options, these read `reverse` and `linear_before_reset`.
RecurrentResult rnn(const Array& x, const Array& w, const Array& r,
                    const RecurrentOptions& options);
RecurrentResult gru(const Array& x, const Array& w, const Array& r,
                    const RecurrentOptions& options);
RecurrentResult lstm(const Array& x, const Array& w, const Array& r,
                     const RecurrentOptions& options);

// Transforms, random numbers, quantisation and sampling.

Array fft(const Array& x);
Array ifft(const Array& x);
Array rfft(const Array& x);
Array irfft(const Array& x, std::int64_t n);
Array stft(const Array& signal, const Array& window, std::int64_t step);

Array random_uniform(const Array& seed, const Shape& shape, DType dtype);
Array random_normal(const Array& seed, const Shape& shape, DType dtype);

struct QuantizationOptions {
  Array zero_point;
  std::int64_t axis = -1;
};

Array bitcast(const Array& x, DType dtype);
Array quantize(const Array& x, const Array& scale, DType dtype, const QuantizationOptions& options);
Array dequantize(const Array& q, const Array& scale, const QuantizationOptions& options);
Array unpack_int4(const Array& bytes);

/// `grid` is `[batch, points, axes]`.
Array grid_sample(const Array& x, const Array& grid, const GridSampleOptions& options);
/// Averages a positive number of samples.
Array roi_align(const Array& x, const Array& regions, const Array& images, std::int64_t height,
                std::int64_t width, const RoiAlignOptions& options);

// Contractions.

Array matmul(const Array& a, const Array& b);
Array conv(const Array& x, const Array& weights, const ConvOptions& options = {});
Array conv_transpose(const Array& x, const Array& weights, const ConvOptions& options = {});

}  // namespace braze::reference
