#include "compiler/export/cover.h"

#include <braze/threads.h>

#include <algorithm>
#include <numeric>

#include "runtime/fail.h"

namespace braze::compiler {
namespace {

using runtime::Interval;
using runtime::Operation;
using runtime::Step;

/// An export is refused after this many steps of interval arithmetic, which take about half a
/// minute.
constexpr std::size_t most_steps = 1 << 30;
/// The fixed cost of evaluating a region's tests, in those steps.
constexpr std::size_t steps_to_start = 8;

std::size_t first_step_slot(const Box& box) { return box.size() + 2; }

/// The width of a range relative to its values. Formulas are mostly products, so the relative width
/// is what loosens their bounds.
double width(Interval range) {
  return static_cast<double>(range.most - range.least) / static_cast<double>(range.most + 1);
}

/// The first part ends with `last` along `symbol`.
struct Cut {
  std::size_t symbol = 0;
  std::int64_t last = 0;
};

/// A cut that helps to decide `doubt`, which is one of `steps`.
Cut choose_cut(const Box& box, std::span<const Step> steps, const Step& doubt) {
  const std::size_t first = first_step_slot(box);
  if (doubt.is_test() && doubt.lhs.slot > 0 && doubt.lhs.slot < first && doubt.rhs.slot == 0) {
    const std::size_t symbol = doubt.lhs.slot - 1;
    const std::int64_t bound = doubt.rhs.constant - doubt.lhs.constant;
    return {symbol, std::clamp(bound - 1, box[symbol].least, box[symbol].most - 1)};
  }
  std::vector<bool> is_needed(first + steps.size());
  is_needed[first + (&doubt - steps.data())] = true;
  for (std::size_t slot = is_needed.size() - 1; slot >= first; --slot) {
    if (!is_needed[slot]) continue;
    is_needed[steps[slot - first].lhs.slot] = true;
    is_needed[steps[slot - first].rhs.slot] = true;
  }
  const auto gain = [&](std::size_t symbol) {
    return is_needed[1 + symbol] ? width(box[symbol]) : 0;
  };
  std::size_t widest = 0;
  for (std::size_t symbol = 1; symbol < box.size(); ++symbol) {
    if (gain(symbol) > gain(widest)) widest = symbol;
  }
  return {widest, std::midpoint(box[widest].least, box[widest].most)};
}

/// Whether `step`, which may fail somewhere in a box, fails everywhere in it. `values` are the
/// intervals of the steps before it.
bool is_hopeless(const Step& step, const std::vector<Interval>& values) {
  Interval a;
  Interval b;
  if (!read(step.lhs, values.data(), a) || !read(step.rhs, values.data(), b)) return false;
  if (!step.is_test()) return a.is_point() && b.is_point();
  Interval unused;
  return apply(opposite_of(step.operation), a, b, unused);
}

}  // namespace

Operation opposite_of(Operation test) {
  switch (test) {
  case Operation::equal: return Operation::not_equal;
  case Operation::not_equal: return Operation::equal;
  case Operation::less: return Operation::at_least;
  default: return Operation::less;
  }
}

Box box_of(const Point& point) {
  Box box;
  for (const std::int64_t value : point) box.push_back({value, value});
  return box;
}

Box hull(Box a, const Box& b) {
  for (std::size_t i = 0; i < a.size(); ++i) a[i] = runtime::hull(a[i], b[i]);
  return a;
}

std::size_t run_over(const Box& box, std::span<const Step> steps, std::vector<Interval>& values) {
  values.resize(first_step_slot(box) + steps.size());
  values.front() = {};
  *std::ranges::copy(box, values.begin() + 1).out = {1, max_threads};
  return run_steps(steps, values.data(), first_step_slot(box));
}

const Step* Cover::first_doubt(const Region& region, const Box& box) {
  const std::size_t sure = run_over(box, region.tests, values_);
  steps_taken_ += steps_to_start + sure;
  return sure < region.tests.size() ? &region.tests[sure] : nullptr;
}

std::size_t Cover::region_at(const Point& point) {
  const Box box = box_of(point);
  for (const bool is_doubtful : {false, true}) {
    const auto found = std::ranges::find_if(by_recency_, [&](std::size_t i) {
      return regions_[i].is_doubtful == is_doubtful && first_doubt(regions_[i], box) == nullptr;
    });
    if (found == by_recency_.end()) continue;
    std::rotate(by_recency_.begin(), found, found + 1);
    return by_recency_.front();
  }
  by_recency_.insert(by_recency_.begin(), regions_.size());
  regions_.push_back(make_region_(point));
  if (first_doubt(regions_.back(), box) != nullptr)
    fail<InternalError>("a plan does not serve the sizes that it was made for");
  return regions_.size() - 1;
}

/// A region that would prevail over `region`, and may hold somewhere in `box`.
const Region* Cover::rival_of(const Region& region, const Box& box) {
  if (!region.is_doubtful) return nullptr;
  for (const Region& other : regions_) {
    if (!other.is_doubtful && !is_hopeless(*first_doubt(other, box), values_)) return &other;
  }
  return nullptr;
}

void Cover::extend_over(const Box& box) {
  if (steps_taken_ > most_steps) {
    fail(
        "export: the ranges have too many combinations of sizes to check that each has a plan; "
        "narrow them, or fix some of the lengths");
  }
  Point centre;
  for (const auto [least, most] : box) centre.push_back(std::midpoint(most, least));
  const std::size_t position = region_at(centre);
  const Region* undecided = &regions_[position];
  const Step* doubt = first_doubt(*undecided, box);
  if (doubt == nullptr) undecided = rival_of(*undecided, box);
  if (undecided == nullptr) return visit_(box, position);

  const auto [symbol, last] =
      choose_cut(box, undecided->tests, doubt != nullptr ? *doubt : *first_doubt(*undecided, box));
  for (const Interval part : {Interval{box[symbol].least, last}, {last + 1, box[symbol].most}}) {
    Box half = box;
    half[symbol] = part;
    extend_over(half);
  }
}

}  // namespace braze::compiler
