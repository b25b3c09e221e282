// Every order is one of unsigned keys. A key and its position share a 64-bit word, so sorting the
// words is stable, and gives the positions. A sort takes one row at a time, so short rows and the
// first few of a row are ordered by reductions instead.

#include "frontend/graph_builder.h"

namespace braze {

using namespace frontend;

namespace {

constexpr std::int64_t longest_axis = std::int64_t{1} << 32;
/// `top_k` cuts a row into blocks only if it has this many elements.
constexpr std::int64_t shortest_row_in_blocks = 128;
/// Up to this many of a row are found one after another. Blocks then pay only in longer rows.
constexpr std::int64_t most_found_in_turn = 8;
constexpr std::int64_t shortest_row_in_blocks_for_few = 512;
/// In a row of up to this many keys, each is compared with all the others.
constexpr std::int64_t longest_counted_row = 32;
/// Comparing a row with this many keys takes as long as finding its next least.
constexpr std::int64_t keys_worth_a_turn = 8;

Expr sorted_words(const Expr& words) {
  GraphBuilder builder("sort", Operand(words));
  const Value rows = builder.tensor(words);
  return builder.finish(ir::SortOp::create(builder, rows.getType(), rows));
}

/// `u32` or `u64` keys that ascend in the `order` of `x`.
Expr keys_of(const Expr& given, SortOrder order) {
  const Expr x = widened(given);
  const bool is_wide = size_of(x.dtype()) == 8;
  const DType word = is_wide ? DType::u64 : DType::u32;
  const Scalar top_bit = is_wide ? std::uint64_t{1} << 63 : std::uint64_t{1} << 31;
  Expr keys;
  if (is_float(x.dtype())) {
    // Adding zero makes the two zeros one.
    const Expr bits = bitcast(x + 0, is_wide ? DType::i64 : DType::i32);
    const Expr ordered =
        where(is_nan(x), is_wide ? INT64_MAX : INT32_MAX,
              bits ^ ((bits >> (is_wide ? 63 : 31)) & (is_wide ? INT64_MAX : INT32_MAX)));
    keys = cast(ordered, word) ^ top_bit;
  } else {
    keys = is_signed_integer(x.dtype()) ? cast(x, word) ^ top_bit : as_type(x, word);
  }
  return order == SortOrder::descending ? ~keys : keys;
}

Expr take(const Expr& rows, const Expr& positions) {
  return take_along_axis(rows, positions, -1, {.out_of_range = OutOfRange::clamp});
}

Scalar greatest(const Expr& keys) { return keys.dtype() == DType::u64 ? UINT64_MAX : UINT32_MAX; }

/// The positions that order each row of `keys`.
Expr ordering(const Composition& c, const Expr& keys) {
  if (keys.dtype() == DType::u64) {
    const Expr by_low = ordering(c, cast(keys, DType::u32));
    return take(by_low, ordering(c, cast(take(keys, by_low) >> 32, DType::u32)));
  }
  const Expr words = (cast(keys, DType::u64) << 32) | c.range(length_of(keys, -1), DType::u64);
  return cast(sorted_words(words) & UINT32_MAX, DType::i64);
}

/// The first `k` of `ordering`, each as the least key that comes after the one before.
Expr least_in_turn(const Composition& c, const Expr& keys, std::int64_t k) {
  constexpr ReduceOptions kept{.keep_dims = true};
  const Expr positions = c.range(length_of(keys, -1), keys.dtype());
  Expr is_left = c.filled(true, DType::boolean);
  std::vector<Expr> found;
  while (std::ssize(found) < k) {
    const Expr key = reduce_min(where(is_left, keys, greatest(keys)), -1, kept);
    const Expr ties = keys == key;
    found.push_back(reduce_min(where(is_left & ties, positions, greatest(keys)), -1, kept));
    is_left = (keys > key) | (ties & (positions > found.back()));
  }
  return cast(concat(found, -1), DType::i64);
}

/// The first `k` of `ordering`. The place of a key is the number of keys that come before it.
Expr least_by_counting(const Composition& c, const Expr& keys, const Dim& k) {
  const Expr positions = c.range(length_of(keys, -1), DType::i32);
  const Expr own = unsqueeze(keys, {-2});
  const Expr other = with_trailing_axes(keys, 1);
  const Expr comes_before =
      (other < own) | ((other == own) & (with_trailing_axes(positions, 1) < positions));
  const Expr places = with_trailing_axes(sum(cast(comes_before, DType::i32), -2), 1);
  return cast(sum(where(places == c.range(k, DType::i32), with_trailing_axes(positions, 1), 0), -2),
              DType::i64);
}

/// The first `k` of `ordering`. In a long row they lie in the `k` blocks whose least keys are
/// least, so only those blocks need a closer look. Each of the `levels` of blocks doubles the code.
Expr least(const Composition& c, const Expr& keys, const Dim& k, int levels = 2) {
  const Dim length = length_of(keys, -1);
  const bool is_short = length.is_constant() && length <= longest_counted_row;
  const bool are_few = k.is_constant() && k >= 1 && k <= most_found_in_turn;
  if (is_short && (!are_few || length < keys_worth_a_turn * k))
    return least_by_counting(c, keys, k);
  if (are_few &&
      (k == 1 || levels == 0 || !c.may_compare(length) || length < shortest_row_in_blocks_for_few))
    return least_in_turn(c, keys, k.value());
  for (const std::int64_t block : {32, 4}) {
    if (levels == 0 || !c.may_compare(k) || !c.may_compare(length) || k < 1 ||
        length < 2 * block * k || length < shortest_row_in_blocks)
      continue;
    const Dim blocks = (length + block - 1) / block;
    Dims end(keys.rank());
    end.back() = (blocks * block) - length;
    const Expr padded = symbolic::pad(keys, Dims(keys.rank()), end, {.value = greatest(keys)});
    const Expr best =
        least(c, reduce_min(reshape_last(padded, 1, {blocks, block}), -1), k, levels - 1);
    const Expr starts = cast(sorted_words(cast(best, DType::u64)), DType::i64) * block;
    const Expr candidates = flatten(with_trailing_axes(starts, 1) + c.range(block), -2);
    return take(candidates, least(c, take(padded, candidates), k, levels - 1));
  }
  return symbolic::slice(ordering(c, keys), -1, 0, k);
}

TopKResult first_in_order(const char* name, const Operand& given, const std::optional<Dim>& k,
                          std::int64_t axis, SortOrder order) {
  const Composition c(name, given);
  const Expr x = c.tensor(given);
  const int along = c.axis(axis, x);
  const Dim length = length_of(x, along);
  if (length > longest_axis)
    c.fail("axis {} of shape {} is past the limit of 2^32 for an order", along, describe(x));
  if (k && (*k < 0 || *k > length))
    c.fail("k is {}, for axis {} of shape {}; expected 0 to {}", k->example(), along, describe(x),
           length.example());
  const Expr rows = transpose(x, along, -1);
  const Expr keys = keys_of(rows, order);
  const Dim count = k.value_or(length);
  const Expr positions = x.rank() < max_rank && (k || length.is_constant())
                             ? least(c, keys, count)
                             : symbolic::slice(ordering(c, keys), -1, 0, count);
  return {transpose(take(rows, positions), along, -1), transpose(positions, along, -1)};
}

}  // namespace

Expr sort(const Operand& x, std::int64_t axis, SortOrder order) {
  return first_in_order("sort", x, std::nullopt, axis, order).values;
}

Expr argsort(const Operand& x, std::int64_t axis, SortOrder order) {
  return first_in_order("argsort", x, std::nullopt, axis, order).indices;
}

TopKResult top_k(const Operand& x, const Dim& k, std::int64_t axis, SortOrder order) {
  return first_in_order("top_k", x, k, axis, order);
}

}  // namespace braze
