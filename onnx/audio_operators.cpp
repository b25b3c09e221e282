// Fourier transforms, windows and mel filters. A last axis of one is real, and one of two is
// complex.

#include <cmath>
#include <numbers>

#include "errors.h"
#include "operator.h"

namespace braze::importer {
namespace {

using C = const NodeContext&;

/// `x`, cut or filled with zeros to `count` along `axis`.
Expr with_length(const Expr& x, int axis, const Dim& count) {
  Dims end(x.rank());
  end[axis_of(x, axis)] = count - length(x, axis);
  return symbolic::pad(x, Dims(x.rank()), end);
}

/// Along the axis before the last.
Expr forward(const Expr& x, bool is_one_sided) {
  if (length(x, -1) != 1 && (is_one_sided || length(x, -1) != 2))
    refuse("the signal's last axis has length {}; expected 1, or 2 unless onesided is set",
           length(x, -1).example());
  return is_one_sided ? rfft(squeeze(x, -1)) : fft(with_length(x, -1, 2));
}

Expr transform(C c, std::int64_t axis) {
  if (axis_of(c[0], axis) == c[0].rank() - 1)
    refuse("axis {} is that of the real and imaginary parts", axis);
  const Expr x = move_axis(c[0], axis, -2);
  const bool halves = c.flag("inverse") && c.flag("onesided");
  const Dim n = c.has(1) ? c.dim(1) : halves ? 2 * (length(x, -2) - 1) : length(x, -2);
  const Expr y = halves              ? unsqueeze(irfft(x, n.value()), {-1})
                 : c.flag("inverse") ? ifft(with_length(with_length(x, -2, n), -1, 2))
                                     : forward(with_length(x, -2, n), c.flag("onesided"));
  return move_axis(y, -2, axis);
}

Expr transform_frames(C c) {
  if (!c.has(2) && !c.has(3)) refuse("takes a window or a frame_length");
  const Dim n = c.has(3) ? c.dim(3) : length(c[2], 0);
  // PyTorch's exporter leaves out the last axis of a real signal.
  const Expr signal = convert(c[0].rank() == 2 ? unsqueeze(c[0], {2}) : c[0], DType::f64);
  Expr frames =
      move_axis(sliding_window(move_axis(signal, -1, 0), -1, n.value(), c.dim(1).value()), 0, -1);
  if (c.has(2)) frames = frames * unsqueeze(convert(c[2], DType::f64), {1});
  return convert(forward(frames, c.flag("onesided", true)), c[0].dtype());
}

Expr window(C c, const std::vector<double>& coefficients) {
  return cosine_window(c.graph(), c.dim(0).value(), coefficients,
                       {c.flag("periodic", true), to_dtype(c.integer("output_datatype", 1))});
}

// Unlike those of `mel_weights`, ONNX's triangles have their corners at whole bins.
Expr mel_matrix(C c) {
  Graph graph = c.graph();
  const Dim bands = c.dim(0);
  const auto real = [&](const Dim& count) {
    return cast(symbolic::number(graph, count), DType::f64);
  };
  const auto mels = [&](std::size_t input) {
    return log1p(cast(reshape(c[input], {}), DType::f64) / 700);
  };
  const Expr step = (mels(4) - mels(3)) / real(bands + 2);
  const auto corner = [&](int shift) {
    const Expr hertz =
        expm1(((symbolic::iota(graph, {bands}, 0, DType::f64) + shift) * step) + mels(3)) * 700;
    return floor(real(c.dim(1) + 1) * hertz / cast(reshape(c[2], {}), DType::f64));
  };
  const Expr bin = symbolic::iota(graph, {(c.dim(1) / 2) + 1, 1}, 0, DType::f64);
  const Expr slope = where(bin < corner(1), (bin - corner(0)) / (corner(1) - corner(0)),
                           (corner(2) - bin) / (corner(2) - corner(1)));
  return cast(where(bin == corner(1), 1, relu(slope)), to_dtype(c.integer("output_datatype", 1)));
}

}  // namespace

std::vector<Operator> audio_operators() {
  const AttributeRule type{"output_datatype", Holds::element_type};
  const AttributeRule periodic{"periodic"};
  // clang-format off
  return {
      {"DFT", 17, {data, optional_fixed}, {{"axis"}, {"inverse"}, {"onesided"}},
       [](C c) { return transform(c, c.integer("axis", 1)); }},
      {"DFT", 20, {data, optional_fixed, optional_fixed}, {{"inverse"}, {"onesided"}},
       [](C c) { return transform(c, c.has(2) ? c.dim(2).value() : -2); }},
      {"STFT", 17, {data, fixed, optional_data, optional_fixed}, {{"onesided"}}, transform_frames},
      {"HannWindow", 17, {fixed}, {type, periodic}, [](C c) { return window(c, {0.5, 0.5}); }},
      {"BlackmanWindow", 17, {fixed}, {type, periodic},
       [](C c) { return window(c, {0.42, 0.5, 0.08}); }},
      {"HammingWindow", 17, {fixed}, {type, periodic},
       [](C c) { return window(c, {25.0 / 46, 21.0 / 46}); }},
      {"HammingWindow", 29, {fixed}, {type, periodic, {"alpha", Holds::real}, {"beta", Holds::real}},
       [](C c) { return window(c, {c.real("alpha", 0.54F), c.real("beta", 0.46F)}); }},
      {"MelWeightMatrix", 17, {fixed, fixed, data, data, data}, {type}, mel_matrix},
  };
  // clang-format on
}

}  // namespace braze::importer
