// A plan serves the sizes that meet its conditions, and the JIT makes another when a call does not.
// An export cannot, so it must show beforehand that each size in its ranges has a plan.
//
// A box of sizes is given to the region that holds at its centre, if interval arithmetic shows that
// the region holds throughout it. Otherwise the box is cut in two.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "runtime/standalone/interval.h"

namespace braze::compiler {

/// A range for each symbol.
using Box = std::vector<runtime::Interval>;
using Point = std::vector<std::int64_t>;

/// The test that passes where `test` fails.
runtime::Operation opposite_of(runtime::Operation test);

Box box_of(const Point& point);
Box hull(Box a, const Box& b);

/// Fills the slots of `steps` over `box`, and returns how many of the steps are sure to succeed. As
/// in an export's tables, the slot after the symbols is for the number of threads.
std::size_t run_over(const Box& box, std::span<const runtime::Step> steps,
                     std::vector<runtime::Interval>& values);

/// The sizes that pass some tests.
struct Region {
  std::vector<runtime::Step> tests;
  /// Set for sizes that the function rejects. A trace that threw may not have recorded all its
  /// tests, so any other region wins where the two overlap.
  bool is_doubtful = false;
};

class Cover {
 public:
  /// Gives a region that holds at a point where no earlier one does.
  using MakeRegion = std::function<Region(const Point&)>;
  /// Takes a box, and the position of its region in the order that they were made.
  using Visit = std::function<void(const Box&, std::size_t region)>;

  Cover(MakeRegion make_region, Visit visit)
      : make_region_(std::move(make_region)), visit_(std::move(visit)) {}

  /// Visits boxes that make up `box`. Throws if that takes too long.
  void extend_over(const Box& box);

 private:
  std::size_t region_at(const Point& point);
  /// The first of the region's steps that may fail somewhere in `box`, or null.
  const runtime::Step* first_doubt(const Region& region, const Box& box);
  const Region* rival_of(const Region& region, const Box& box);

  MakeRegion make_region_;
  Visit visit_;
  std::vector<Region> regions_;
  /// Their positions, the latest to be used first.
  std::vector<std::size_t> by_recency_;
  std::vector<runtime::Interval> values_;
  std::size_t steps_taken_ = 0;
};

}  // namespace braze::compiler
