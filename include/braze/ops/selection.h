// Ordering elements, and picking some of them.
//
// Orders are stable: equal elements keep theirs. NaN is the largest value, and the two zeros are
// equal. An ordered axis has at most 2^32 elements.
#pragma once

#include <braze/symbolic.h>

#include <cstdint>
#include <optional>

namespace braze {

enum class SortOrder : std::uint8_t { ascending, descending };

/// The elements of `x`, in `order` along `axis`. It takes every type.
BRAZE_API Expr sort(const Operand& x, std::int64_t axis = -1,
                    SortOrder order = SortOrder::ascending);
/// The `i64` positions that `sort` takes its elements from.
BRAZE_API Expr argsort(const Operand& x, std::int64_t axis = -1,
                       SortOrder order = SortOrder::ascending);

/// The results of `top_k`. The indices are `i64`.
struct TopKResult {
  Expr values;
  Expr indices;
};

/// The first `k` of `sort` and of `argsort`, without ordering the rest.
BRAZE_API TopKResult top_k(const Operand& x, const symbolic::Dim& k, std::int64_t axis = -1,
                           SortOrder order = SortOrder::descending);

// The rest give a length that depends on data, as `symbolic::measure` does.

/// The `i64` coordinates of the elements that are not zero, in row-major order, as `[rank, count]`.
BRAZE_API Expr nonzero(const Operand& x);

/// The parts of `x` along `axis` for which the `bool` vector `keep` is true. It may be shorter than
/// the axis, and then leaves out the rest.
BRAZE_API Expr compress(const Operand& x, const Operand& keep, std::int64_t axis = 0);

/// The options of `non_max_suppression`. A threshold is a number, or a float with one element.
struct NmsOptions {
  /// A box is dropped if its intersection over union with a kept box is above this.
  Operand iou_threshold = 0.5;
  /// A box counts only if its score is above this, and is not NaN.
  std::optional<Operand> score_threshold = {};
  /// The most boxes to keep for each sample and class.
  symbolic::Dim max_boxes = INT64_MAX;
};

/// Greedy non-maximum suppression. `boxes` is `[batch, count, 4]`, with two opposite corners, and
/// `scores` is `[batch, classes, count]`. Each row of the `i64` result has the sample, class and
/// box of one that is kept. They are in that order, and then by falling score.
BRAZE_API Expr non_max_suppression(const Operand& boxes, const Operand& scores,
                                   const NmsOptions& options = {});

}  // namespace braze
