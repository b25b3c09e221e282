// A merge sort whose unit is a vector of keys. A bitonic network first sorts each vector. A merge
// then holds one vector back, takes another from the run whose next key is less, and lets the
// lesser half of the two go.

#include "codegen/cpu/merge_sort.h"

#include "ir/dialect/tensors.h"

namespace braze::codegen::cpu {
namespace {

using math::Lanes;
using mlir::Value;

/// A step of a network waits for the step before, so it needs this many keys to fill the time.
constexpr std::int64_t keys_in_a_vector = 16;
/// Registers of two keys take too many shuffles for that, and so a vector has only two of them.
constexpr std::int64_t keys_in_narrow_registers = 4;

/// A sorting network on the keys of two vectors. It moves keys only to pair them up, and so must
/// note where each is. Meanwhile their top bits are flipped, since AVX2 compares only signed keys.
class Network {
 public:
  Network(LaneBuilder& builder, const Lanes& first, const Lanes& second)
      : builder_(builder),
        first_(first.bits() ^ INT64_MIN),
        second_(second.bits() ^ INT64_MIN),
        lane_of_(llvm::to_vector<64>(llvm::seq(2 * width_of(first.value())))) {}

  /// Merges neighbouring runs, which are sorted, into runs of `length`.
  void merge(std::int64_t length) {
    exchange(length - 1);
    // The greater half of each run is bitonic from either end, and so can stay in its lanes.
    for (auto* run = lane_of_.begin(); run != lane_of_.end(); run += length)
      std::reverse(run + (length / 2), run + length);
    for (std::int64_t distance = length / 4; distance > 0; distance /= 2) exchange(distance);
  }

  Lanes keys(std::int64_t from, std::int64_t count) const {
    return (pick(llvm::ArrayRef(lane_of_).slice(from, count)) ^ INT64_MIN).unsigned_bits();
  }

 private:
  Lanes pick(llvm::ArrayRef<std::int64_t> lanes) const {
    return first_.with(builder_.shuffle(first_.value(), second_.value(), lanes));
  }

  /// Puts in order each two keys whose positions differ in just the `bits`.
  void exchange(std::int64_t bits) {
    Offsets earlier;
    Offsets later;
    for (const std::int64_t i : llvm::seq(std::ssize(lane_of_))) {
      if ((i ^ bits) < i) continue;
      const std::int64_t lane = std::ssize(earlier);
      earlier.push_back(std::exchange(lane_of_[i], lane));
      later.push_back(std::exchange(lane_of_[i ^ bits], lane + (std::ssize(lane_of_) / 2)));
    }
    const Lanes a = pick(earlier);
    const Lanes b = pick(later);
    const Lanes is_in_order = a < b;
    first_ = select(is_in_order, a, b);
    second_ = select(is_in_order, b, a);
  }

  LaneBuilder& builder_;
  Lanes first_;
  Lanes second_;
  Offsets lane_of_;
};

class MergeSort {
 public:
  MergeSort(VectorBuilder& builder, ir::StageOp stage, const Iteration& row,
            const OwnElements& elements)
      : builder_(builder),
        axis_(stage.getShape().size() - 1),
        row_(row),
        elements_(elements),
        passes_(builder, builder.target().arithmetic, stage, elements, 64),
        key_(ir::element_of(stage.getResult())),
        lanes_(builder.target().register_bytes / ir::element_bytes(key_)),
        width_(lanes_ > 2 ? keys_in_a_vector : keys_in_narrow_registers) {}

  void emit() {
    const Lanes& length = passes_.length();
    const Lanes first_pass = least(passes_.count(), llvm::Log2_64(width_));
    const Lanes copy = passes_.source(first_pass);
    for_each(splat(0, length), length, splat(width_, length),
             [&](const Lanes& position) { store(copy, position, sorted(load(copy, position))); });
    for_each(first_pass, passes_.count(), splat(1, length), [&](const Lanes& pass) {
      const Lanes run = 1 << pass;
      for_each(splat(0, length), length, run + run, [&](const Lanes& begin) {
        merge(passes_.source(pass), begin, least(begin + run, length),
              least(begin + run + run, length));
      });
    });
  }

 private:
  static Lanes least(const Lanes& a, const math::Operand& b) { return select(a < b, a, b); }

  void for_each(const Lanes& begin, const Lanes& end, const Lanes& step,
                llvm::function_ref<void(const Lanes&)> body) {
    builder_.for_each(
        begin.value(), end.value(), [&](Value index) { body(passes_.index(index)); }, step.value());
    builder_.tag(in_order_tag);
  }

  Lanes sorted(const Lanes& keys) {
    const auto half = [&](std::int64_t first) {
      return keys.with(builder_.slice(keys.value(), first, width_ / 2));
    };
    Network network(builder_, half(0), half(width_ / 2));
    for (std::int64_t length = 2; length <= width_; length *= 2) network.merge(length);
    return network.keys(0, width_);
  }

  /// Merges the runs `[begin, middle)` and `[middle, end)` of the copy `from` into the other copy.
  void merge(const Lanes& from, const Lanes& begin, const Lanes& middle, const Lanes& end) {
    const Lanes first = load(from, begin);
    const auto head = [&](const Lanes& i) { return passes_.load(row_, from, least(i, end - 1)); };
    const auto step = [&](Value place, const Values& state) -> Values {
      const Lanes left = passes_.index(state[0]);
      const Lanes right = passes_.index(state[1]);
      // A select would become a branch, which the processor cannot predict.
      const Lanes takes_left =
          -((right >= end) | ((left < middle) & (head(left) <= head(right)))).to(left.element());
      Network network(builder_, first.with(state[2]),
                      load(from, right ^ ((left ^ right) & takes_left)));
      network.merge(2 * width_);
      elements_.store(vector_at(from ^ 1, passes_.index(place)), network.keys(0, width_).value());
      return {(left + (takes_left & width_)).value(), (right + (~takes_left & width_)).value(),
              network.keys(width_, width_).value()};
    };
    const Lanes last = (end - 1) & -width_;
    const Values state = builder_.loop(begin.value(), last.value(),
                                       {(begin + width_).value(), middle.value(), first.value()},
                                       step, builder_.integer(width_));
    builder_.tag(in_order_tag);
    store(from ^ 1, last, first.with(state[2]));
  }

  Iteration vector_at(const Lanes& copy, const Lanes& position) const {
    Iteration vector = row_;
    vector.bind(axis_ - 1, copy.value());
    vector.vectorize(axis_, vector.add_symbol({0, any_extent_bound}, position.value()), width_, {},
                     lanes_);
    return vector;
  }

  /// Runs `body` on a vector, whose lanes past the end of the row are off.
  Values inside_row(const Lanes& copy, const Lanes& position,
                    llvm::function_ref<Values(const Iteration&)> body) {
    Iteration vector = vector_at(copy, position);
    const Lanes left = passes_.length() - position;
    return builder_.branch_with((left >= width_).value(), [&] { return body(vector); },
                                [&] {
                                  vector.set_mask(builder_.first_lanes(left.value(), width_));
                                  return body(vector);
                                });
  }

  /// Past the end of the row are keys that no other exceeds.
  Lanes load(const Lanes& copy, const Lanes& position) {
    const auto keys = [&](Value value) { return copy.with(value, key_); };
    const auto load_vector = [&](const Iteration& vector) -> Values {
      const Lanes loaded = keys(elements_.load(vector));
      const Value mask = vector.run_time_mask();
      return {mask ? builder_.select(mask, loaded.value(), splat(-1, loaded).value())
                   : loaded.value()};
    };
    return keys(inside_row(copy, position, load_vector).front());
  }

  void store(const Lanes& copy, const Lanes& position, const Lanes& keys) {
    inside_row(copy, position, [&](const Iteration& vector) {
      elements_.store(vector, keys.value());
      return Values();
    });
  }

  VectorBuilder& builder_;
  unsigned axis_;
  const Iteration& row_;
  OwnElements elements_;
  MergePasses passes_;
  mlir::Type key_;
  std::int64_t lanes_;
  std::int64_t width_;
};

}  // namespace

void emit_merge_sort(VectorBuilder& builder, ir::StageOp stage, const Iteration& row,
                     const OwnElements& elements) {
  MergeSort(builder, stage, row, elements).emit();
}

}  // namespace braze::codegen::cpu
