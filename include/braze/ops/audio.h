// Fourier transforms, and what an audio front end needs beside them.
//
// A complex tensor has a last axis of two, for the real and the imaginary part. Transforms are
// computed in `f64`, in time n log n for any length n up to 2^24. Each length has its own code.
#pragma once

#include <braze/graph.h>

#include <cstdint>

namespace braze {

/// The discrete Fourier transform of the complex `x`, along the axis before its last.
BRAZE_API Expr fft(const Operand& x);
/// The inverse, which divides by n.
BRAZE_API Expr ifft(const Operand& x);
/// The transform of the real `x` along its last axis, at the `n / 2 + 1` frequencies that are not
/// negative.
BRAZE_API Expr rfft(const Operand& x);
/// The `n` real values whose `rfft` is `x`. Missing frequencies are zero, and further ones are
/// ignored.
BRAZE_API Expr irfft(const Operand& x, std::int64_t n);

/// The `rfft` of each whole frame along the last axis of `signal`, times the vector `window`.
/// Frames start `hop_length` apart, and nothing is padded. The result is `[..., frames,
/// frequencies, 2]`.
BRAZE_API Expr stft(const Operand& signal, const Operand& window, std::int64_t hop_length);

/// The options of `cosine_window` and of the named windows.
struct CosineWindowOptions {
  /// Whether it is one period of a longer window, as an `stft` wants. Otherwise it is symmetric.
  bool periodic = true;
  DType dtype = DType::f32;
};

/// The sum of `coefficients[k] * cos(2 pi k i / n)`, with alternating signs.
BRAZE_API Expr cosine_window(const Graph& graph, std::int64_t length,
                             const std::vector<double>& coefficients,
                             const CosineWindowOptions& options = {},
                             std::source_location where = std::source_location::current());
/// `cosine_window` with the usual coefficients.
inline Expr hann_window(const Graph& graph, std::int64_t length,
                        const CosineWindowOptions& options = {},
                        std::source_location where = std::source_location::current()) {
  return cosine_window(graph, length, {0.5, 0.5}, options, where);
}
inline Expr hamming_window(const Graph& graph, std::int64_t length,
                           const CosineWindowOptions& options = {},
                           std::source_location where = std::source_location::current()) {
  return cosine_window(graph, length, {0.54, 0.46}, options, where);
}
inline Expr blackman_window(const Graph& graph, std::int64_t length,
                            const CosineWindowOptions& options = {},
                            std::source_location where = std::source_location::current()) {
  return cosine_window(graph, length, {0.42, 0.5, 0.08}, options, where);
}

/// The options of `mel_weights`.
struct MelOptions {
  double sample_rate = 16000;
  /// In hertz. The maximum is half the sample rate if it is 0.
  double min_frequency = 0;
  double max_frequency = 0;
  /// Whether to use Slaney's scale and equal areas, as librosa does. Otherwise the scale is HTK's
  /// and each peak is 1, as in torchaudio.
  bool slaney = false;
};

/// The `f32` matrix `[n / 2 + 1, bands]` of triangular filters, for the frequencies of an `rfft` of
/// `n`.
BRAZE_API Expr mel_weights(const Graph& graph, std::int64_t n, std::int64_t bands,
                           const MelOptions& options = {},
                           std::source_location where = std::source_location::current());

}  // namespace braze
