// braze against the libraries that a C++ program would otherwise use, on one thread.
#include <braze/braze.h>

#include <dnnl.hpp>
#include <unsupported/Eigen/CXX11/Tensor>

#include "benchmarks/race.h"

/// Debian's oneDNN takes its threads from OpenMP.
extern "C" void omp_set_num_threads(int count);

namespace braze::bench {
namespace {

constexpr Eigen::Index rows = 2000;
constexpr Eigen::Index columns = 1000;
using Matrix = Eigen::TensorMap<Eigen::Tensor<float, 2, Eigen::RowMajor>>;
using InEigen = void (*)(const Matrix& x, const Matrix& y, Matrix& result);
using InBraze = Expr (*)(const Expr& x, const Expr& y);

void over_eigen(benchmark::State& state, InBraze in_braze, InEigen in_eigen) {
  std::vector<float> a = random_floats(rows * columns);
  std::vector<float> b = random_floats((rows * columns) + 1);
  std::vector<float> expected(a.size());
  const View x(a, {rows, columns});
  const View y(b, {rows, columns});
  const Function fused = jit(in_braze, {.threads = 1});
  Tensor result = fused(x, y);
  Matrix out(expected.data(), rows, columns);
  race(
      state, [&] { fused.run({x, y}, {result}); },
      [&] { in_eigen(Matrix(a.data(), rows, columns), Matrix(b.data(), rows, columns), out); });
  require_close(state, result.values<float>(), expected);
}

/// A value for each row, computed once and repeated along the row.
auto along_rows(const auto& reduced) {
  using One = Eigen::type2index<1>;
  Eigen::IndexList<Eigen::Index, One> column;
  Eigen::IndexList<One, Eigen::Index> repeats;
  column.set(0, rows);
  repeats.set(1, columns);
  return reduced.eval().reshape(column).broadcast(repeats);
}

constexpr Eigen::IndexList<Eigen::type2index<1>> last_axis;

BENCHMARK_CAPTURE(
    over_eigen, gated_silu, [](const Expr& x, const Expr& y) { return silu(x) * y; },
    [](const Matrix& x, const Matrix& y, Matrix& out) { out = x * x.sigmoid() * y; })
    ->UseManualTime();

BENCHMARK_CAPTURE(
    over_eigen, gelu, [](const Expr& x, const Expr& y) { return gelu(x + y); },
    [](const Matrix& x, const Matrix& y, Matrix& out) {
      out = (x + y) * 0.5F * (((x + y) * 0.70710678F).erf() + 1.0F);
    })
    ->UseManualTime();

BENCHMARK_CAPTURE(
    over_eigen, softmax, [](const Expr& x, const Expr& y) { return softmax(x + y); },
    [](const Matrix& x, const Matrix& y, Matrix& out) {
      out = (x + y - along_rows((x + y).maximum(last_axis))).exp();
      out = out * along_rows(out.sum(last_axis).inverse());
    })
    ->UseManualTime();

BENCHMARK_CAPTURE(
    over_eigen, transposed_add,
    [](const Expr& x, const Expr& y) { return x + transpose(reshape(y, {columns, rows})); },
    [](const Matrix& x, const Matrix& y, Matrix& out) {
      out = x + y.reshape(Eigen::array<Eigen::Index, 2>{columns, rows})
                    .shuffle(Eigen::array<int, 2>{1, 0});
    })
    ->UseManualTime();

/// A 3×3 pool by itself, so nothing is gained by fusion.
void over_onednn(benchmark::State& state, bool averages, bool channels_last, std::int64_t stride) {
  using Memory = dnnl::memory;
  constexpr std::int64_t side = 112;
  std::vector<float> pixels = random_floats(8 * 64 * side * side);
  const View x(pixels, channels_last ? Shape{8, side, side, 64} : Shape{8, 64, side, side});
  const PoolOptions options{.kernel = {3, 3},
                            .strides = {stride, stride},
                            .padding = {1, 1},
                            .channels_last = channels_last};
  const Function pool =
      jit([=](const Expr& v) { return averages ? avg_pool(v, options) : max_pool(v, options); },
          {.threads = 1});
  Tensor result = pool(x);
  std::vector<float> expected(result.shape().elements());

  omp_set_num_threads(1);
  const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
  dnnl::stream stream(engine);
  const auto images = [&](std::int64_t size, float* data) {
    const auto format = channels_last ? Memory::format_tag::nhwc : Memory::format_tag::nchw;
    return Memory({{8, 64, size, size}, Memory::data_type::f32, format}, engine, data);
  };
  const Memory from = images(side, pixels.data());
  const Memory to = images(side / stride, expected.data());
  const dnnl::pooling_forward::desc description(
      dnnl::prop_kind::forward_inference,
      averages ? dnnl::algorithm::pooling_avg_exclude_padding : dnnl::algorithm::pooling_max,
      from.get_desc(), to.get_desc(), {stride, stride}, {3, 3}, {1, 1}, {1, 1});
  const dnnl::pooling_forward primitive({description, engine});
  race(
      state, [&] { pool.run({x}, {result}); },
      [&] {
        primitive.execute(stream, {{DNNL_ARG_SRC, from}, {DNNL_ARG_DST, to}});
        stream.wait();
      });
  require_close(state, result.values<float>(), expected);
}

BENCHMARK_CAPTURE(over_onednn, max_nchw, false, false, 2)->UseManualTime();
BENCHMARK_CAPTURE(over_onednn, max_nhwc, false, true, 2)->UseManualTime();
BENCHMARK_CAPTURE(over_onednn, average_nchw, true, false, 1)->UseManualTime();
BENCHMARK_CAPTURE(over_onednn, average_nhwc, true, true, 1)->UseManualTime();

}  // namespace
}  // namespace braze::bench
