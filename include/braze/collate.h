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
  /// Must fit the samples' type.
  Scalar pad_value = 0;
  /// Longer samples keep their head. One number, or one for each ragged axis; none for no limit.
  PerAxis max_length = {};
  PadSide side = PadSide::right;
  /// The padded length is rounded up to a multiple of this, even past `max_length`.
  std::int64_t multiple_of = 1;
  /// The axes of a sample along which samples may differ. Negative ones count from the end.
  PerAxis ragged_axes = {0};
  /// Whether to make `Batch::mask`.
  bool mask = false;
  /// How many buffers of dropped batches to keep for later ones.
  int pool_size = 0;
  /// The usual number of samples. If set, the first call fills the pool with buffers that hold so
  /// many, each of `max_length`, or else as long as those of that call's batch.
  std::int64_t batch_size_hint = 0;
  /// As in `CompileOptions`.
  int threads = 0;
  ParallelFor parallel_for = {};
};

/// Samples copied side by side.
struct Batch {
  /// Dense, with the samples along a new first axis.
  Tensor values;
  /// `i64`, after truncation: `[samples]` for one ragged axis, and `[samples, axes]` otherwise.
  Tensor lengths;
  /// True at real elements. Its shape is the batch's, without a sample's axes that are not ragged.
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
  /// Moving copies, so that every `Collator` can be used.
  Collator(const Collator&) = default;
  Collator& operator=(const Collator&) = default;

  /// Copies the samples, which must be on the CPU. The batch may outlive the collator.
  Batch operator()(Arguments samples) const;
  /// Copies no sample, unless it is tiled or a C++ number. Batches with one padded shape, whose
  /// samples have the same strides, have one signature whatever their lengths and addresses. It
  /// makes no mask, which a graph gets from the lengths, and takes nothing from the pool.
  RaggedBatch borrow(Arguments samples) const;

 private:
  struct State;

  std::shared_ptr<State> state_;
};

}  // namespace braze
