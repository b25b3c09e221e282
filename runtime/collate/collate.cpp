// Both kinds of collation describe the batch as a ragged view. The eager kind then copies that.
#include <braze/collate.h>

#include <algorithm>
#include <atomic>

#include "runtime/collate/buffer_pool.h"
#include "runtime/cuda/driver.h"
#include "runtime/fail.h"
#include "runtime/standalone/kernel_call.h"
#include "runtime/tensor/copy.h"
#include "runtime/tensor/layout_builder.h"
#include "runtime/tensor/ragged.h"
#include "runtime/tensor/ragged_table.h"
#include "runtime/threads/parallel.h"

namespace braze {
namespace {

namespace ragged = runtime::ragged;

/// Roughly what one core copies in a cycle.
constexpr std::int64_t bytes_per_cycle = 8;

void validate(const CollateOptions& options) {
  const PerAxis& limits = options.max_length;
  if (limits.size() > 1 && limits.size() != options.ragged_axes.size()) {
    fail("Collator: max_length is {} for ragged axes {}; expected one number, or one for each axis",
         limits, options.ragged_axes);
  }
  if (std::ranges::any_of(limits, [](std::int64_t limit) { return limit < 0; }))
    fail("Collator: max_length is {}; expected 0 or more", limits);
  if (options.multiple_of < 1 || options.multiple_of > max_elements)
    fail("Collator: multiple_of is {}; expected 1 to 2^46", options.multiple_of);
  if (options.mode == CollateMode::pad_to_fixed && limits.empty())
    fail("Collator: pad_to_fixed needs a max_length");
  if (options.mode == CollateMode::stack && (!limits.empty() || options.multiple_of != 1))
    fail(
        "Collator: stack neither truncates nor pads; max_length and multiple_of need another mode");
  if (options.pool_size < 0)
    fail("Collator: pool_size is {}; expected 0 or more", options.pool_size);
  if (options.batch_size_hint < 0)
    fail("Collator: batch_size_hint is {}; expected 0 or more", options.batch_size_hint);
  if (options.batch_size_hint > 0 && options.pool_size == 0)
    fail("Collator: batch_size_hint warms the pool, but pool_size is 0; expected 1 or more");
}

/// What a ragged view points into.
struct Table {
  /// The rows, after `ragged::twin_address`.
  std::vector<std::int64_t> words;
  Scalar pad_value;
  /// Of the samples that no row can describe.
  std::vector<Tensor> copies;
  /// What a GPU's kernels read in place of the first two.
  Tensor rows_on_gpu;
  Tensor pad_value_on_gpu;
};

/// Checks a list of samples, and works out where each lies in the batch. Axes are a sample's.
class Plan {
 public:
  Plan(const CollateOptions& options, Arguments samples) : options_(options) {
    if (samples.size() == 0) fail("collate: there are no samples; expected 1 or more");
    gather(samples);
    resolve_axes();
    for (std::size_t i = 0; i < samples_.size(); ++i) check_sample(i);
    if (!options.pad_value.fits(dtype()))
      fail("collate: the pad value {} does not fit the samples' type, {}", options.pad_value,
           dtype());
    table_->pad_value = options.pad_value.to(dtype());

    PerAxis extents = count();
    for (int axis = 0; axis < rank(); ++axis) extents.push_back(padded_extent(axis, options.mode));
    shape_ = extents;
  }

  Device device() const { return samples_.front()->device(); }

  Tensor values() const {
    std::array<std::optional<std::int64_t>, max_rank> strides;
    // Further out than a ragged axis, a dense sample's strides depend on its lengths.
    for (int axis = rank() - 1; axis >= 0; --axis) {
      strides[axis + 1] = shared_stride(axis);
      if (is_padded(axis)) break;
    }
    unsigned padded_axes = 0;
    for (int axis = 0; axis < rank(); ++axis)
      if (is_padded(axis)) padded_axes |= 1U << (axis + 1);

    table_->words.resize(1 + (count() * ragged::row_size(rank())));
    const std::span<std::int64_t> rows = std::span(table_->words).subspan(1);
    const void* pad = table_->pad_value.data();
    if (device() != Device::cpu) {
      table_->pad_value_on_gpu = runtime::cuda::upload(View(pad, dtype(), Layout()), device());
      pad = table_->pad_value_on_gpu.data();
    }
    for (std::int64_t i = 0; i < count(); ++i) {
      const View& sample = *samples_[i];
      std::int64_t* const row = &rows[i * ragged::row_size(rank())];
      row[ragged::sample_address] = word(sample.shape().elements() > 0 ? sample.data() : pad);
      row[ragged::pad_value_address] = word(pad);
      for (int axis = 0; axis < rank(); ++axis) {
        row[ragged::begin(axis)] = begin(i, axis);
        row[ragged::length(axis)] = length(i, axis);
        row[ragged::stride(axis)] = strides[axis + 1].value_or(sample.layout().stride(axis));
      }
    }
    if (device() != Device::cpu) {
      table_->rows_on_gpu = runtime::cuda::upload(View(rows, Shape{rows.size()}), device());
      table_->words.front() = word(table_->rows_on_gpu.data());
    }
    const Layout layout = LayoutBuilder::ragged(shape_, padded_axes, strides);
    return {detail::RaggedView::of(rows.data(), dtype(), layout, device()), table_};
  }

  Tensor lengths() const {
    const Shape shape = axes_.size() == 1 ? Shape{count()} : Shape{count(), axes_.size()};
    Tensor lengths = Tensor::uninitialized(DType::i64, Layout::dense(shape));
    auto* next = static_cast<std::int64_t*>(lengths.data());
    for (std::int64_t i = 0; i < count(); ++i)
      for (const std::int64_t axis : axes_) *next++ = length(i, axis);
    return device() == Device::cpu ? lengths : runtime::cuda::upload(lengths, device());
  }

  /// A ragged batch whose samples all repeat one `true`, padded with `false`.
  Tensor mask() const {
    static constexpr std::array<bool, 2> truth = {false, true};
    PerAxis extents = count();
    for (int axis = 0; axis < rank(); ++axis)
      if (is_ragged(axis)) extents.push_back(shape_[axis + 1]);

    const int row_size = ragged::row_size(axes_.size());
    auto rows = std::make_shared<std::vector<std::int64_t>>(count() * row_size);
    for (std::int64_t i = 0; i < count(); ++i) {
      std::int64_t* const row = &(*rows)[i * row_size];
      row[ragged::sample_address] = word(&truth[1]);
      row[ragged::pad_value_address] = word(truth.data());
      for (int axis = 0, kept = 0; axis < rank(); ++axis) {
        if (!is_ragged(axis)) continue;
        row[ragged::begin(kept)] = begin(i, axis);
        row[ragged::length(kept++)] = length(i, axis);
      }
    }
    const std::array<std::optional<std::int64_t>, max_rank> strides;
    const Layout layout = LayoutBuilder::ragged(extents, (2U << axes_.size()) - 2, strides);
    return {detail::RaggedView::of(rows->data(), DType::boolean, layout), rows};
  }

  /// Of the values and the mask of a batch of the hinted size.
  std::size_t hinted_bytes() const {
    const CollateMode mode =
        options_.max_length.empty() ? options_.mode : CollateMode::pad_to_fixed;
    PerAxis values = options_.batch_size_hint;
    PerAxis mask = options_.mask ? options_.batch_size_hint : 0;
    for (int axis = 0; axis < rank(); ++axis) {
      values.push_back(padded_extent(axis, mode));
      if (is_ragged(axis)) mask.push_back(values[axis + 1]);
    }
    return mask_offset(values, dtype()) + Shape(mask).elements();
  }

  /// The mask follows the values, in one buffer.
  static std::size_t mask_offset(const Shape& values, DType dtype) {
    return runtime::round_up(values.elements() * size_of(dtype), runtime::buffer_alignment);
  }

 private:
  static std::int64_t word(const void* address) { return reinterpret_cast<std::intptr_t>(address); }

  std::int64_t count() const { return std::ssize(samples_); }
  DType dtype() const { return samples_.front()->dtype(); }
  int rank() const { return samples_.front()->rank(); }
  bool is_ragged(int axis) const { return std::ranges::count(axes_, axis) != 0; }
  bool is_padded(int axis) const { return options_.mode != CollateMode::stack && is_ragged(axis); }

  std::int64_t length(std::int64_t sample, int axis) const {
    return std::min(samples_[sample]->shape()[axis], limits_[axis]);
  }

  std::int64_t begin(std::int64_t sample, int axis) const {
    return options_.side == PadSide::left ? shape_[axis + 1] - length(sample, axis) : 0;
  }

  void gather(Arguments samples) {
    samples_.reserve(samples.size());
    for (std::size_t i = 0; i < samples.size(); ++i) {
      const auto [view, number] = samples[i];
      if (view != nullptr && !view->layout().is_tiled() && !view->layout().is_ragged()) {
        samples_.push_back(view);
        continue;
      }
      const View source = view != nullptr ? *view : View(number->data(), number->dtype(), Layout());
      // Reserved, so that the pointers to earlier copies stay valid.
      table_->copies.reserve(samples.size());
      samples_.push_back(&table_->copies.emplace_back(Tensor::copy_of(source)).view());
    }
  }

  void resolve_axes() {
    const Shape& first = samples_.front()->shape();
    if (rank() == max_rank)
      fail("collate: a batch of samples of shape {} is past the limit of {} axes", first, max_rank);
    limits_.fill(INT64_MAX);
    if (rank() == 0 && options_.mode == CollateMode::stack) return;
    if (rank() == 0 && !options_.ragged_axes.empty())
      fail("collate: sample 0 has shape [], with no axis to pad; use CollateMode::stack");
    const PerAxis& limits = options_.max_length;
    for (const std::int64_t entry : options_.ragged_axes) {
      const int axis = first.resolve_axis(entry, "collate");
      if (is_ragged(axis))
        fail("collate: ragged_axes {} names axis {} twice", options_.ragged_axes, axis);
      if (!limits.empty()) limits_[axis] = limits[limits.size() == 1 ? 0 : axes_.size()];
      axes_.push_back(axis);
    }
  }

  void check_sample(std::size_t i) const {
    const View& sample = *samples_[i];
    const View& first = *samples_.front();
    const auto mismatch = [&](std::string_view expected) {
      fail("collate: sample {} is {}{}, but sample 0 is {}{}; expected {}", i, sample.dtype(),
           sample.shape(), first.dtype(), first.shape(), expected);
    };
    if (sample.device() != device())
      fail("collate: sample {} is on {}, but sample 0 is on {}", i, sample.device(), device());
    if (sample.dtype() != first.dtype()) mismatch("one type");
    if (sample.rank() != first.rank()) mismatch("one rank");
    for (int axis = 0; axis < rank(); ++axis) {
      if (is_padded(axis) || sample.shape()[axis] == first.shape()[axis]) continue;
      if (options_.mode == CollateMode::stack) mismatch("one shape, or a mode that pads");
      mismatch(fmt::format("one extent along axis {}, which is not in ragged_axes", axis));
    }
  }

  std::int64_t padded_extent(int axis, CollateMode mode) const {
    if (!is_padded(axis)) return length(0, axis);
    std::int64_t extent = mode == CollateMode::pad_to_fixed ? limits_[axis] : 0;
    for (std::int64_t i = 0; i < count(); ++i) extent = std::max(extent, length(i, axis));
    return extent > max_elements ? extent : runtime::round_up(extent, options_.multiple_of);
  }

  /// A sample that never steps along `axis` agrees with any stride, so that it changes no
  /// signature.
  std::optional<std::int64_t> shared_stride(int axis) const {
    std::optional<std::int64_t> shared;
    for (std::int64_t i = 0; i < count(); ++i) {
      if (samples_[i]->shape().elements() == 0 || length(i, axis) <= 1) continue;
      const std::int64_t stride = samples_[i]->layout().stride(axis);
      if (shared.value_or(stride) != stride) return std::nullopt;
      shared = stride;
    }
    return shared ? *shared : Layout::dense(shape_).stride(axis + 1);
  }

  const CollateOptions& options_;
  std::shared_ptr<Table> table_ = std::make_shared<Table>();
  std::vector<const View*> samples_;
  /// `ragged_axes`, with none negative.
  PerAxis axes_;
  std::array<std::int64_t, max_rank> limits_{};
  /// Of the batch.
  Shape shape_;
};

Tensor materialize(const View& batch, std::byte* target, std::shared_ptr<void> owner,
                   const runtime::Threading& threading) {
  const std::int64_t rows = runtime::ragged_rows(batch.shape());
  const std::int64_t cycles = batch.shape().elements() * size_of(batch.dtype()) / bytes_per_cycle;
  runtime::for_each_tile(threading, threading.threads_for(rows, cycles), rows,
                         [&](int /*thread*/, std::int64_t begin, std::int64_t end) {
                           runtime::copy_ragged_rows(batch, begin, end, target);
                         });
  return {MutableView(target, batch.dtype(), Layout::dense(batch.shape())), std::move(owner)};
}

}  // namespace

struct Collator::State {
  CollateOptions options;
  runtime::Threading threading;
  std::shared_ptr<runtime::BufferPool> pool;
  std::atomic<bool> is_warm = false;
};

Collator::Collator(CollateOptions options) : state_(std::make_shared<State>()) {
  validate(options);
  state_->threading = {.threads = options.threads, .parallel_for = options.parallel_for};
  state_->threading.validate("Collator");
  state_->pool = std::make_shared<runtime::BufferPool>(options.pool_size);
  state_->options = std::move(options);
}

Batch Collator::operator()(Arguments samples) const {
  const CollateOptions& options = state_->options;
  const Plan plan(options, samples);
  if (plan.device() != Device::cpu)
    fail("collate: the samples are on {}; expected the cpu, or use borrow", plan.device());
  if (options.batch_size_hint > 0 && !state_->is_warm.exchange(true))
    state_->pool->warm(plan.hinted_bytes());

  const Tensor values = plan.values();
  const Tensor mask = options.mask ? plan.mask() : Tensor();
  const std::size_t mask_offset = Plan::mask_offset(values.shape(), values.dtype());
  const std::shared_ptr<std::byte> buffer =
      state_->pool->acquire(mask_offset + mask.shape().elements());

  Batch batch = {.values = materialize(values, buffer.get(), buffer, state_->threading),
                 .lengths = plan.lengths()};
  if (options.mask)
    batch.mask = materialize(mask, buffer.get() + mask_offset, buffer, state_->threading);
  return batch;
}

RaggedBatch Collator::borrow(Arguments samples) const {
  const Plan plan(state_->options, samples);
  // The copies of tiled samples must be ready for any stream. Uploading the table waits for them.
  return {plan.values(), plan.lengths()};
}

}  // namespace braze
