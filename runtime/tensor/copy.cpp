#include "runtime/tensor/copy.h"

#include <algorithm>

#include "runtime/tensor/layout_builder.h"
#include "runtime/tensor/ragged.h"

namespace braze::runtime {
namespace {

/// Appends elements to a dense buffer. `Word` is an unsigned integer of the element's size.
template <class Word>
class Writer {
 public:
  Writer(DType dtype, std::byte* target) : boolean_(dtype == DType::boolean), next_(target) {}

  void copy(const std::byte* source, std::int64_t count, std::int64_t stride) {
    if (stride == 1) {
      std::memcpy(next_, source, count * size);
    } else if (stride == 0 && size == 1) {
      std::memset(next_, std::to_integer<int>(*source), count);
    } else {
      for (std::int64_t i = 0; i < count; ++i)
        std::memcpy(next_ + (i * size), source + (i * stride * size), size);
    }
    if (boolean_) std::transform(next_, next_ + count, next_, to_zero_or_one);
    next_ += count * size;
  }

  void fill(const std::byte* value, std::int64_t count) {
    if (std::count(value, value + size, *value) == size) {
      std::memset(next_, std::to_integer<int>(*value), count * size);
    } else {
      Word word;
      std::memcpy(&word, value, size);
      std::fill_n(reinterpret_cast<Word*>(next_), count, word);
    }
    next_ += count * size;
  }

  /// Appends the part of a strided or tiled view that lies at `source`, from `axis` inwards.
  void copy(const Layout& layout, const std::byte* source, int axis) {
    const LayoutAxis along = LayoutAxis::of(layout, axis);
    if (axis + 1 < layout.rank()) {
      for (std::int64_t i = 0; i < along.extent; ++i)
        copy(layout, source + (along.offset(i) * size), axis + 1);
    } else if (along.tile == 1) {
      copy(source, along.extent, along.stride);
    } else {
      for (std::int64_t i = 0; i < along.extent; i += along.tile) {
        copy(source + (along.offset(i) * size), std::min(along.tile, along.extent - i),
             along.stride_in_tile);
      }
    }
  }

  static constexpr std::int64_t size = sizeof(Word);

 private:
  static std::byte to_zero_or_one(std::byte byte) { return std::min(byte, std::byte{1}); }

  bool boolean_;
  std::byte* next_;
};

/// Appends one sample's slot of a ragged batch, padding included. Axes are the sample's.
template <class Word>
class SlotWriter {
 public:
  SlotWriter(Writer<Word>& writer, const View& batch, std::int64_t index)
      : writer_(writer),
        sample_(batch, index),
        extents_(batch.shape().data() + 1),
        rank_(batch.rank() - 1) {}

  /// Writes the indices from `first` up to `last` of `axis`.
  void write(const std::byte* source, int axis, std::int64_t first, std::int64_t last) {
    std::int64_t inner = 1;
    bool contiguous = true;
    for (int i = rank_ - 1; i > axis; --i) {
      contiguous &=
          sample_.length(i) == extents_[i] && (extents_[i] == 1 || sample_.stride(i) == inner);
      inner *= extents_[i];
    }
    const std::int64_t origin = sample_.begin(axis);
    const std::int64_t stride = sample_.stride(axis);
    const std::int64_t begin = std::clamp(origin, first, last);
    const std::int64_t end = std::clamp(origin + sample_.length(axis), first, last);
    const auto at = [&](std::int64_t i) { return source + ((i - origin) * stride * writer_.size); };

    writer_.fill(sample_.pad_value(), (begin - first) * inner);
    if (begin < end && contiguous && (inner == 1 || stride == inner)) {
      writer_.copy(at(begin), (end - begin) * inner, inner == 1 ? stride : 1);
    } else {
      for (std::int64_t i = begin; i < end; ++i) write(at(i), axis + 1, 0, extents_[axis + 1]);
    }
    writer_.fill(sample_.pad_value(), (last - end) * inner);
  }

  void write_rows(std::int64_t first, std::int64_t last) {
    if (rank_ == 0) {
      writer_.copy(sample_.data(), 1, 1);
    } else {
      write(sample_.data(), 0, first, last);
    }
  }

 private:
  Writer<Word>& writer_;
  RaggedSample sample_;
  const std::int64_t* extents_;
  int rank_;
};

template <class Action>
void with_writer(DType dtype, std::byte* target, const Action& action) {
  switch (size_of(dtype)) {
  case 1: return action(Writer<std::uint8_t>(dtype, target));
  case 2: return action(Writer<std::uint16_t>(dtype, target));
  case 4: return action(Writer<std::uint32_t>(dtype, target));
  default: return action(Writer<std::uint64_t>(dtype, target));
  }
}

}  // namespace

void copy_to_dense(const View& source, std::byte* target) {
  const std::int64_t elements = source.shape().elements();
  if (elements == 0) return;
  if (source.layout().is_ragged()) {
    copy_ragged_rows(source, 0, ragged_rows(source.shape()), target);
    return;
  }
  with_writer(source.dtype(), target, [&](auto writer) {
    const auto* data = static_cast<const std::byte*>(source.data());
    if (source.layout().is_dense()) {
      writer.copy(data, elements, 1);
    } else {
      writer.copy(source.layout(), data, 0);
    }
  });
}

void copy_ragged_rows(const View& batch, std::int64_t begin, std::int64_t end, std::byte* target) {
  const Shape& shape = batch.shape();
  if (shape.elements() == 0) return;
  const std::int64_t rows_per_sample = ragged_rows(shape) / shape[0];
  const std::size_t row_bytes = shape.elements() / ragged_rows(shape) * size_of(batch.dtype());
  with_writer(batch.dtype(), target + (begin * row_bytes), [&](auto writer) {
    for (std::int64_t sample = begin / rows_per_sample; sample * rows_per_sample < end; ++sample) {
      const std::int64_t first_row = sample * rows_per_sample;
      SlotWriter(writer, batch, sample)
          .write_rows(std::max<std::int64_t>(begin - first_row, 0),
                      std::min(end - first_row, rows_per_sample));
    }
  });
}

}  // namespace braze::runtime
