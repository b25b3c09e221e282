#pragma once

#include <braze/arguments.h>
#include <braze/threads.h>

namespace braze {

/// How long a batch is along its ragged axes.
enum class CollateMode : std::uint8_t {
  stack,           ///< The samples have one shape, and nothing is padded.
  pad_to_longest,  ///< As long as the longest sample.
  pad_to_fixed,    ///< `max_length` long.
};

/// Where the padding goes.
enum class PadSide : std::uint8_t { right, left };

/// How a `Collator` makes its batches.
struct CollateOptions {
  CollateMode mode = CollateMode::pad_to_longest;
  /// The value of the padding, which must fit the samples' type.
  Scalar pad_value = 0;
  /// Longer samples are truncated. Give one length, one for each ragged axis, or none for no limit.
  PerAxis max_length = {};
  PadSide side = PadSide::right;
  /// The padded length is rounded up to a multiple of this, even past `max_length`.
  std::int64_t multiple_of = 1;
  /// The axes of a sample along which samples may differ. Negative ones count from the end.
  PerAxis ragged_axes = {0};
  /// Whether to make `Batch::mask`.
  bool mask = false;
  /// How many buffers of destroyed batches to keep for reuse.
  int pool_size = 0;
  /// The usual number of samples. If set, the first call fills the pool with buffers for that many
  /// samples. Each sample gets room for `max_length` or, without one, for the first batch's length.
  std::int64_t batch_size_hint = 0;
  /// As in `CompileOptions`.
  int threads = 0;
  ParallelFor parallel_for = {};
};

/// Samples copied side by side.
struct Batch {
  /// Dense, with the samples along a new first axis.
  Tensor values;
  /// The `i64` lengths after truncation: `[samples]` for one ragged axis, else `[samples, axes]`.
  Tensor lengths;
  /// False where the batch is padded. Its axes are the batch axis and the ragged axes.
  std::optional<Tensor> mask;
};

/// A batch that is never built: a kernel reads the samples where they lie, so they must outlive it.
class RaggedBatch {
 public:
  /// `Batch::values`, for use as an argument or with `Tensor::copy_of`. It cannot be sliced.
  /// On a GPU, it can only be an argument.
  const View& values() const { return values_.view(); }
  /// As `Batch::lengths`.
  const View& lengths() const { return lengths_.view(); }

 private:
  friend class Collator;
  RaggedBatch(Tensor values, Tensor lengths)
      : values_(std::move(values)), lengths_(std::move(lengths)) {}

  Tensor values_;
  Tensor lengths_;
};

/// Turns separately allocated samples, on one device and of one type, into a batch. Copies share
/// one pool, and any number of threads may call it at once.
class BRAZE_API Collator {
 public:
  /// Pads axis 0 to the longest sample, with zeros.
  Collator() : Collator(CollateOptions{}) {}
  /// Throws for an option that is out of range, or that the mode cannot use.
  explicit Collator(CollateOptions options);
  /// A move is a copy, so a moved-from `Collator` stays usable.
  Collator(const Collator&) = default;
  Collator& operator=(const Collator&) = default;

  /// Copies the samples, which must be on the CPU. The batch may outlive the collator.
  Batch operator()(Arguments samples) const;
  /// Makes a batch that refers to its samples, copying only tiled ones and C++ numbers. Batches
  /// with the same padded shape and sample strides share a signature, whatever their lengths and
  /// addresses. The pool is not used, and there is no mask: a graph derives one from the lengths.
  RaggedBatch borrow(Arguments samples) const;

 private:
  struct State;

  std::shared_ptr<State> state_;
};

}  // namespace braze
